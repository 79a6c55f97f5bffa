//! The arguments that make a draft.

use std::io::{IsTerminal, Read};

use clap::Args;
use memcore::{Draft, Evidence, ScopeKind, Timestamp, Trigger, When, internal, limits};
use serde::de::DeserializeOwned;

use crate::failure::{Outcome, invalid};

#[derive(Args)]
pub struct Fields {
    /// Where it is filed, such as infra/brokers.md
    #[arg(long)]
    path: Option<String>,
    /// session, agent, agent-global, dir, branch, workspace, user or fleet
    #[arg(long, short)]
    scope: Option<ScopeKind>,
    /// The fact in one line
    #[arg(long)]
    summary: Option<String>,
    /// A label of your own, such as decision
    #[arg(long)]
    kind: Option<String>,
    /// Words or a file glob that bring it up (repeatable)
    #[arg(long = "trigger", short, value_name = "TEXT")]
    triggers: Vec<String>,
    /// A trigger that also pauses the action once (repeatable)
    #[arg(long = "intercept", value_name = "TEXT")]
    intercepts: Vec<String>,
    /// What a user might say just before it matters: a task, a symptom, a question (up to 5)
    #[arg(long = "situation", value_name = "TEXT")]
    situations: Vec<String>,
    /// Lead every briefing with it
    #[arg(long, conflicts_with = "unpin")]
    pin: bool,
    /// Stop leading briefings with it
    #[arg(long)]
    unpin: bool,
    /// A file, from the top of the repository, whose change makes it stale (repeatable)
    #[arg(long = "cite", value_name = "FILE")]
    cited: Vec<String>,
    /// A file and words that must stay in it (repeatable)
    #[arg(
        long = "quote",
        num_args = 2,
        value_names = ["FILE", "WORDS"],
        allow_hyphen_values = true
    )]
    quotes: Vec<String>,
    /// A command and what its output should contain, for `memcore check` (repeatable)
    #[arg(
        long = "check",
        num_args = 2,
        value_names = ["COMMAND", "EXPECTED"],
        allow_hyphen_values = true
    )]
    checks: Vec<String>,
    /// When it stops being live: a date (in UTC), or a span such as 30d
    #[arg(long, value_name = "WHEN")]
    expires: Option<When>,
    /// When it is due for a check: a date (in UTC), or a span such as 30d
    #[arg(long, value_name = "WHEN")]
    recheck_after: Option<When>,
    /// When it was learned, if not now
    #[arg(long, value_name = "TIME")]
    at: Option<Timestamp>,
    /// When the fact became true: a time, or a date (in UTC)
    #[arg(long, value_name = "TIME")]
    valid_from: Option<Timestamp>,
    /// The first time or date (in UTC) at which the fact is not true
    #[arg(long, value_name = "TIME")]
    valid_until: Option<Timestamp>,
    /// A JSON object of your own
    #[arg(
        long,
        value_name = "JSON",
        value_parser = |text: &str| serde_json::from_str::<serde_json::Value>(text)
    )]
    metadata: Option<serde_json::Value>,
    /// Mark it as untrusted
    #[arg(long)]
    untrusted: bool,
}

impl Fields {
    pub fn scope(&self) -> Option<ScopeKind> {
        self.scope
    }

    pub fn draft(self, text: String) -> Draft {
        self.apply(Draft::new(text), &[], &[], &[])
    }

    /// Sets the fields on `draft`. Those that are lists are added to the ones that are kept.
    pub fn apply(
        self,
        draft: Draft,
        kept: &[Trigger],
        kept_situations: &[String],
        kept_evidence: &[Evidence],
    ) -> Draft {
        let intercepts = self.intercepts.into_iter().map(|text| Trigger::from(text).intercepting());
        let triggers: Vec<_> =
            self.triggers.into_iter().map(Trigger::from).chain(intercepts).collect();
        let quotes =
            self.quotes.as_chunks().0.iter().map(|[file, words]| Evidence::quote(file, words));
        let checks = self
            .checks
            .as_chunks()
            .0
            .iter()
            .map(|[command, expected]| Evidence::command(command, expected));
        let evidence: Vec<_> =
            self.cited.iter().map(Evidence::file).chain(quotes).chain(checks).collect();

        let mut draft = draft.scope(self.scope).untrusted(self.untrusted);
        macro_rules! set {
            ($($field:ident: $value:expr),*) => {$(
                if let Some(value) = $value {
                    draft = draft.$field(value);
                }
            )*};
        }
        set!(path: self.path, summary: self.summary, kind: self.kind, metadata: self.metadata);
        set!(expires: self.expires, recheck_after: self.recheck_after, at: self.at);
        set!(valid_from: self.valid_from, valid_until: self.valid_until);
        set!(pinned: (self.pin || self.unpin).then_some(self.pin));
        set!(triggers: added(kept, triggers, |old, new| old.pattern == new.pattern));
        set!(situations: added(kept_situations, self.situations, String::eq));
        set!(evidence: added(kept_evidence, evidence, is_same_source));
        draft
    }
}

/// Returns what is kept and then what is new, which replaces its like. `None` if nothing is new.
fn added<T: Clone>(kept: &[T], new: Vec<T>, is_like: fn(&T, &T) -> bool) -> Option<Vec<T>> {
    let mut all = kept.to_vec();
    all.retain(|old| !new.iter().any(|new| is_like(old, new)));
    (!new.is_empty()).then(|| all.into_iter().chain(new).collect())
}

fn is_same_source(old: &Evidence, new: &Evidence) -> bool {
    match (old, new) {
        (Evidence::File { file, quote, .. }, Evidence::File { file: same, quote: words, .. }) => {
            file == same && quote == words
        }
        (Evidence::Command { command, .. }, Evidence::Command { command: same, .. }) => {
            command == same
        }
        _ => false,
    }
}

/// Returns the argument, or reads standard input if the argument is `-`, or if it is missing and
/// standard input is not a terminal.
pub fn text_or_input(argument: Option<String>) -> Outcome<String> {
    let stdin = std::io::stdin();
    let text = match argument {
        None if stdin.is_terminal() => String::new(),
        Some(text) if text != "-" => text,
        _ => {
            let mut bytes = Vec::new();
            // Read only enough for oversized input to be rejected as too large.
            stdin.take(2 * limits::TEXT_BYTES as u64 + 4).read_to_end(&mut bytes)?;
            internal::decode_text(&bytes).or_else(|error| {
                if bytes.len() > limits::TEXT_BYTES {
                    Ok(String::from_utf8_lossy(&bytes).into_owned())
                } else {
                    Err(error)
                }
            })?
        }
    };
    if text.trim().is_empty() {
        Err(invalid("there is no text").with_hint("give it as an argument, or pipe it in").into())
    } else {
        Ok(text)
    }
}

/// Converts `when` to a timestamp, counting a span back from now.
pub fn past(when: When) -> Timestamp {
    internal::before(when, Timestamp::now())
}

/// Parses `--until`, for which a bare date includes its whole day.
pub fn until(text: &str) -> memcore::Result<When> {
    match text.parse()? {
        When::At(_) => internal::end_of(text).map(When::At),
        span => Ok(span),
    }
}

/// Reads an option's value from JSON.
pub fn json<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let value = serde_json::from_str(text).map_err(|cause| format!("it is not JSON: {cause}"))?;
    internal::from_json(value, "it").map_err(|error| error.to_string())
}
