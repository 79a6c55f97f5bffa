//! Writing and correcting records.

use std::io::Write;

use clap::Args;
use memcore::{Freshness, FreshnessState, Record};
use serde_json::json;

use super::fields::{Fields, text_or_input};
use super::served::joined;
use super::target::Authority;
use crate::context::Context;
use crate::display;
use crate::failure::Outcome;
use crate::output::{emit, line};

pub fn report(context: &Context, verb: &str, record: &Record) -> Outcome {
    emit(context.options.json, record, |out, record| display::written(out, verb, record, &[]))
}

/// Save a new fact
///
/// It goes to the agent's own scope. With no agent, it goes to the branch, else the workspace, else
/// the user.
#[derive(Args)]
pub struct Remember {
    /// The text, or - for standard input
    text: Option<String>,
    /// Save it as a new fact even if the scope already has this text
    #[arg(long)]
    repeat: bool,
    #[command(flatten)]
    fields: Fields,
    #[command(flatten)]
    authority: Authority,
}

impl Remember {
    pub fn run(self, context: &Context) -> Outcome {
        let draft = self.fields.draft(text_or_input(self.text)?).repeat(self.repeat);
        if let Some(server) = self.authority.served(context)? {
            return server.remember(json!(draft));
        }
        let memory = self.authority.memory(context)?;
        emit(context.options.json, &memory.remember_with_advice(draft)?, |out, saved| {
            display::written(out, "Remembered", &saved.record, &saved.advice)
        })
    }
}

/// Replace a record with a corrected version
#[derive(Args)]
pub struct Supersede {
    /// The record's id. Several, with commas between, become one
    #[arg(value_name = "ID")]
    ids: String,
    /// The new text, or - for standard input
    text: Option<String>,
    /// It only rewords, so repeating the old text is no relapse
    #[arg(long)]
    minor: bool,
    #[command(flatten)]
    fields: Fields,
    #[command(flatten)]
    authority: Authority,
}

impl Supersede {
    pub fn run(self, context: &Context) -> Outcome {
        let ids: Vec<_> = self.ids.split(',').map(str::trim).collect();
        if let Some(server) = self.authority.served(context)? {
            let draft = self.fields.draft(text_or_input(self.text)?).minor(self.minor);
            let arguments = joined(json!(draft), json!({"ids": ids}));
            return server.write("Corrected:", "supersede_with_advice", arguments);
        }
        let (memory, _) = self.authority.find_for_write(context, ids[0])?;
        let draft = self.fields.draft(text_or_input(self.text)?).minor(self.minor);
        emit(context.options.json, &memory.supersede_with_advice(ids, draft)?, |out, saved| {
            let is_apart =
                saved.record.supersedes().is_empty() && saved.record.valid_until().is_some();
            let verb = if is_apart { "Saved as a fact of the past:" } else { "Corrected:" };
            display::written(out, verb, &saved.record, &saved.advice)
        })
    }
}

/// Remove an overlay, or take back a proposal
#[derive(Args)]
pub struct Withdraw {
    /// The record's id or path
    record: String,
    #[command(flatten)]
    authority: Authority,
}

impl Withdraw {
    pub fn run(self, context: &Context) -> Outcome {
        if let Some(server) = self.authority.served(context)? {
            return server.change("Withdrew", "withdraw", &self.record, json!({}));
        }
        let (memory, record) = self.authority.find_for_write(context, &self.record)?;
        report(context, "Withdrew", &memory.withdraw(&record)?)
    }
}

/// Say that a record was checked and holds
#[derive(Args)]
pub struct Confirm {
    /// The record's id or path
    record: String,
    #[command(flatten)]
    authority: Authority,
}

impl Confirm {
    pub fn run(self, context: &Context) -> Outcome {
        if let Some(server) = self.authority.served(context)? {
            return server.change("Confirmed", "confirm", &self.record, json!({}));
        }
        let (memory, record) = self.authority.find_for_write(context, &self.record)?;
        let confirmed = memory.confirm(&record)?;
        report(context, "Confirmed", &confirmed)?;
        let Freshness { state, reason, .. } = memory.freshness(&record)?;
        if state != FreshnessState::Fresh {
            writeln!(anstream::stderr(), "But it is {state}: {}.", line(reason))?;
        }
        Ok(())
    }
}

/// Say that a record seems wrong, so that it is shown as stale
#[derive(Args)]
pub struct Dispute {
    /// The record's id or path
    record: String,
    /// What shows it to be wrong
    reason: String,
    #[command(flatten)]
    authority: Authority,
}

impl Dispute {
    pub fn run(self, context: &Context) -> Outcome {
        if let Some(server) = self.authority.served(context)? {
            return server.change(
                "Disputed",
                "dispute",
                &self.record,
                json!({"reason": self.reason}),
            );
        }
        let (memory, record) = self.authority.find_for_write(context, &self.record)?;
        report(context, "Disputed", &memory.dispute(&record, self.reason)?)
    }
}
