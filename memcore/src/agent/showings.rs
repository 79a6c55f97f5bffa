//! A conversation's account of its last step.

use super::Event;
use super::memory_tool::ToolResult;
use crate::api::Feed;
use crate::feed::{Occasion, Showing, ShownAs};

/// Takes the account of what `feed` delivered for `event`.
pub(super) fn of_event(feed: &mut Feed, event: &Event) -> Vec<Showing> {
    let occasion = match event {
        Event::Started | Event::Compacted => None,
        Event::Prompt { .. } => Some(Occasion::Prompt),
        Event::BeforeTool { call } if call.command().is_some() => Some(Occasion::Command),
        Event::BeforeTool { .. } => Some(Occasion::Call),
        Event::AfterTool { .. } | Event::Failed { .. } => Some(Occasion::Output),
        Event::Assigned { .. } | Event::Delegating { .. } => Some(Occasion::Task),
        Event::Answering { .. } => Some(Occasion::Answer),
    };
    let account = feed.account.take().unwrap_or_default().into_iter();
    account.map(|showing| Showing { occasion, ..showing }).collect()
}

/// Accounts for a tool's result. A write that fails shows the record that stood in its way.
pub(super) fn of_result(result: &ToolResult, writes: bool) -> Vec<Showing> {
    let how = if writes && !result.is_error { ShownAs::Wrote } else { ShownAs::Read };
    result.records.iter().map(|record| Showing::new(record, how, None)).collect()
}
