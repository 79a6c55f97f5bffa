//! The arguments that say which records to take.

use clap::Args;
use memcore::{Filter, ScopeKind, When};
use serde_json::json;

use super::fields::{self, past};

#[derive(Args)]
pub struct Selection {
    /// Only this scope
    #[arg(long, short)]
    pub(super) scope: Option<ScopeKind>,
    /// Only paths that start with this
    #[arg(long)]
    prefix: Option<String>,
    /// Only this kind
    #[arg(long)]
    kind: Option<String>,
    /// Only what was true at this time or date (in UTC), or this long ago. 0s is now
    #[arg(long, value_name = "WHEN")]
    valid_at: Option<When>,
    /// Only what was learned since this date (in UTC), or within a span such as 7d
    #[arg(long, value_name = "WHEN")]
    since: Option<When>,
    /// Only what was learned by the end of this date (in UTC), or at least this long ago
    #[arg(long, value_name = "WHEN", value_parser = fields::until)]
    until: Option<When>,
    /// Only records whose metadata matches, as in '{"topic": "billing", "total": {"$gt": 100}}'
    #[arg(long = "where", value_name = "JSON", value_parser = fields::json::<serde_json::Value>)]
    conditions: Option<serde_json::Value>,
}

impl Selection {
    /// Returns the filter as the arguments of a JSON call.
    pub fn arguments(&self, as_of: Option<When>) -> serde_json::Value {
        let [valid_at, since, until, as_of] =
            [self.valid_at, self.since, self.until, as_of].map(|when| when.map(past));
        json!({
            "scope": self.scope, "prefix": self.prefix, "kind": self.kind, "where": self.conditions,
            "valid_at": valid_at, "since": since, "until": until, "as_of": as_of,
        })
    }

    pub fn filter(&self) -> Filter {
        let mut filter = Filter::new().scope(self.scope);
        if let Some(prefix) = &self.prefix {
            filter = filter.prefix(prefix);
        }
        if let Some(kind) = &self.kind {
            filter = filter.kind(kind);
        }
        if let Some(time) = self.valid_at {
            filter = filter.valid_at(past(time));
        }
        if let Some(since) = self.since {
            filter = filter.since(past(since));
        }
        if let Some(until) = self.until {
            filter = filter.until(past(until));
        }
        self.conditions.clone().into_iter().fold(filter, Filter::r#where)
    }
}
