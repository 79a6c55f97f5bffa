//! Translating a step into a conversation's events.

use std::path::Path;

use memcore::agent::{Event, ToolCall, ToolClass};

use super::dialect::{Dialect, Kind, Moment, Step, Tool};
use crate::clients::{arguments, web};

/// Returns the event, and before it any whose text the client could not take when it happened.
pub fn translate(
    dialect: &dyn Dialect,
    step: &Step<'_>,
    cwd: &Path,
) -> Option<(Option<Event>, Event)> {
    let overdue = |call: &ToolCall| {
        let is_owed = !dialect.profile().takes_early_text && !step.drops_text;
        is_owed.then(|| Event::BeforeTool { call: call.clone().harmless() })
    };
    Some(match &step.moment {
        Moment::Start => (None, Event::Started),
        Moment::Reset => (None, Event::Compacted),
        Moment::Prompt(task) if step.subagent.is_some() => {
            (None, Event::Assigned { tasks: vec![(*task).to_owned()] })
        }
        Moment::Prompt(text) => (None, Event::Prompt { text: (*text).to_owned() }),
        Moment::Before(tool) => (None, Event::BeforeTool { call: call(tool, cwd)? }),
        Moment::After(tool, output) => {
            let call = call(tool, cwd)?;
            (overdue(&call), Event::AfterTool { call, output: arguments::words(output) })
        }
        Moment::Failed(tool, output) => {
            let call = call(tool, cwd)?;
            (overdue(&call), Event::Failed { call, output: arguments::words(output) })
        }
        // An agent that has been given another turn already is not given a second.
        Moment::Stop(_) if step.fields["stop_hook_active"] == true => return None,
        Moment::Stop(answer) => {
            let text = answer.map(str::to_owned).or_else(|| dialect.last_answer(step));
            (None, Event::Answering { text: text.unwrap_or_default() })
        }
        Moment::OwnCall(_) | Moment::Other => return None,
    })
}

/// Returns `None` for memcore's own tools.
fn call(tool: &Tool<'_>, cwd: &Path) -> Option<ToolCall> {
    if tool.is_own() {
        return None;
    }
    let Tool { name, kind, input } = tool;
    let is_web = match kind {
        Kind::WebFetch | Kind::WebSearch => !web::is_exempt(name),
        _ => web::is_web_tool(name),
    };
    let class = match kind {
        Kind::Shell => ToolClass::Shell,
        Kind::Wordless | Kind::Search => ToolClass::Read,
        Kind::Edit => ToolClass::Edit,
        Kind::Message => ToolClass::Message,
        Kind::Delegate => ToolClass::Delegate,
        _ if is_web => ToolClass::Web,
        _ => ToolClass::Other,
    };
    let text = match (kind, name.strip_prefix("mcp__")) {
        (Kind::Shell, _) => arguments::words(&input["command"]),
        (Kind::Wordless, _) => String::new(),
        (Kind::Edit, _) => arguments::new_content(input).join("\n"),
        (_, Some(name)) => format!("{}\n{}", name.replace("__", "\n"), arguments::words(input)),
        (_, None) => arguments::words(input),
    };
    let call = ToolCall::new(class, text).files(arguments::files(input, cwd));
    let call = if is_web || web::is_web_command(&call) { call.untrusted() } else { call };
    Some(if *kind == Kind::WebSearch { call.harmless() } else { call })
}
