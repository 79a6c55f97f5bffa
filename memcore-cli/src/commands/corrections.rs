//! Checking a text against what has been retracted.

use std::io::Write;

use clap::Args;
use memcore_host::Access;

use super::fields::text_or_input;
use super::served::Served;
use crate::context::Context;
use crate::display;
use crate::failure::Outcome;
use crate::output::{emit, emit_rendered, line};

/// List the corrections whose retracted claims a text repeats
#[derive(Args)]
pub struct CorrectionsTo {
    /// The text, or - for standard input
    text: Option<String>,
}

impl CorrectionsTo {
    pub fn run(self, context: &Context) -> Outcome {
        if let Some(server) = Served::of(context)? {
            return server.corrections_to(&text_or_input(self.text)?);
        }
        let memory = context.memory(Access::Read)?;
        let corrections = memory.corrections_to(&text_or_input(self.text)?)?;
        if corrections.is_empty() && !context.options.json {
            return Ok(writeln!(std::io::stderr(), "It repeats no retracted claim.")?);
        }
        if context.is_agents_shell() && !context.options.json {
            // The text of a version that is not live is withheld.
            let records = corrections.into_iter().flat_map(|it| [Some(it.old), it.current]);
            return emit_rendered(&memory.render_list(&records.flatten().collect::<Vec<_>>())?);
        }
        emit(context.options.json, &corrections, |out, corrections| {
            corrections.iter().try_for_each(|it| {
                let (by, when) = (line(&it.by), display::ago(it.at));
                writeln!(out, "{}", display::row(&it.old))?;
                match &it.current {
                    Some(now) => {
                        writeln!(out, "    corrected by {by}, {when}: {}", display::row(now))
                    }
                    None => writeln!(out, "    retracted by {by}, {when}"),
                }
            })
        })
    }
}
