//! Paging through records, and counting them.

use std::io::Write;

use clap::Args;
use memcore::{Filter, Id, ListPosition, Order, ScopeFilter, When};
use memcore_host::Access;

use super::fields::{json, past};
use super::selection::Selection;
use super::served::Served;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::emit;

fn after(text: &str) -> Result<ListPosition, String> {
    if text.trim_start().starts_with('{') { json(text) } else { Ok(Id::from(text).into()) }
}

#[derive(Args)]
pub struct Page {
    /// By path, or by when each was learned: path, newest or oldest [default: path]
    #[arg(long)]
    order: Option<Order>,
    /// The most records
    #[arg(long, short = 'n')]
    limit: Option<usize>,
    /// Start after this record, the last of the page before: its id, or its JSON
    #[arg(long, value_name = "RECORD", value_parser = after)]
    after: Option<ListPosition>,
}

impl Page {
    /// Returns the page as the arguments of a JSON call.
    pub fn arguments(&self) -> serde_json::Value {
        serde_json::json!({"order": self.order, "limit": self.limit, "after": self.after})
    }

    pub fn of(&self, filter: Filter) -> Filter {
        let filter = self.order.into_iter().fold(filter, Filter::order);
        let filter = self.limit.into_iter().fold(filter, Filter::limit);
        self.after.clone().into_iter().fold(filter, Filter::after)
    }
}

/// Count the live records in view
#[derive(Args)]
pub struct Count {
    #[command(flatten)]
    selection: Selection,
    /// As they stood at this time, or this long ago
    #[arg(long, value_name = "WHEN")]
    as_of: Option<When>,
    /// Those of every scope in the store (the operator only)
    #[arg(long, conflicts_with = "as_of")]
    all: bool,
}

impl Count {
    pub fn run(self, context: &Context) -> Outcome {
        if !self.all
            && let Some(server) = Served::of(context)?
        {
            return server.count(self.selection.arguments(self.as_of));
        }
        let filter = self.selection.filter();
        let count = if self.all {
            let admin = context.admin(Access::Read)?;
            let kind = self.selection.scope.into_iter().fold(ScopeFilter::new(), ScopeFilter::kind);
            let scopes = admin.scopes_matching(kind)?;
            let counts = scopes.iter().map(|info| admin.count(&info.scope, filter.clone()));
            counts.sum::<memcore::Result<usize>>()?
        } else {
            let memory = context.memory(Access::Read)?;
            match self.as_of {
                Some(when) => memory.as_of(past(when)).count(filter)?,
                None => memory.count(filter)?,
            }
        };
        emit(context.options.json, &count, |out, count| writeln!(out, "{count}"))
    }
}
