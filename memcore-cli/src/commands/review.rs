//! Proposals and policies.

use std::io::Write;

use clap::{Args, Subcommand};
use memcore::{Memory, Mode, OnSecret, Proposal, Record, Reviewer, ScopeKind, internal};
use memcore_host::Access;

use super::target::is_operator;
use crate::context::Context;
use crate::display;
use crate::failure::Outcome;
use crate::output::{HEADING, ID, Out, count, emit, emit_rendered, line, paint};

/// Show the proposals that wait, with their diffs, or decide on one
#[derive(Args)]
pub struct Review {
    #[command(subcommand)]
    decision: Option<Decision>,
    /// Also those for fleets that this repository has not joined
    #[arg(long)]
    all: bool,
}

#[derive(Subcommand)]
enum Decision {
    /// Apply a proposal, or lift the mark from an untrusted record
    Approve { id: String },
    /// Discard a proposal
    Reject {
        id: String,
        /// Why, for the log
        #[arg(long, default_value = "", hide_default_value = true)]
        reason: String,
    },
}

impl Review {
    pub fn run(self, context: &Context) -> Outcome {
        let memory = context.memory(Access::Read)?;
        let as_json = context.options.json;
        let admin = is_operator(context).then(|| context.admin(Access::Read)).transpose()?;
        match self.decision {
            None => {
                let mut proposals =
                    admin.as_ref().map_or_else(|| memory.proposals(), |admin| admin.proposals())?;
                let joined = memory.identity().scope(ScopeKind::Fleet).ok();
                proposals.retain(|Proposal { scope, .. }| {
                    self.all || scope.kind() != ScopeKind::Fleet || joined.as_ref() == Some(scope)
                });
                if context.is_read_by_model() && !proposals.is_empty() {
                    return emit_rendered(&render_proposals(&memory, &proposals)?);
                }
                let get =
                    |id| admin.as_ref().map_or_else(|| memory.get(id), |admin| admin.get(id)).ok();
                emit(as_json, &proposals, |out, proposals| {
                    proposals
                        .iter()
                        .try_for_each(|proposal| print_proposal(out, proposal, &get))?;
                    let next = if proposals.is_empty() {
                        "No proposal is waiting."
                    } else {
                        "Decide with `memcore review approve ID` or `memcore review reject ID`."
                    };
                    writeln!(out, "{next}")
                })
            }
            Some(Decision::Approve { id }) => {
                let records =
                    admin.map_or_else(|| memory.approve(&id), |admin| admin.approve(&id))?;
                if context.is_read_by_model() {
                    let ids: Vec<_> = records.iter().map(display::id).collect();
                    return emit_rendered(&format!("Approved {}.", ids.join(", ")));
                }
                emit(as_json, &records, |out, records| {
                    writeln!(out, "Approved.").and_then(|()| display::rows(out, records))
                })
            }
            Some(Decision::Reject { id, reason }) => {
                admin.map_or_else(
                    || memory.reject(&id, &reason),
                    |admin| admin.reject(&id, &reason),
                )?;
                emit(as_json, &(), |out, ()| writeln!(out, "Rejected."))
            }
        }
    }
}

/// Renders proposals for an agent. What they would replace is named by its id alone.
fn render_proposals(memory: &Memory, proposals: &[Proposal]) -> memcore::Result<String> {
    let mut lines = Vec::new();
    for proposal in proposals {
        let scope = proposal.scope.kind();
        lines.push(format!("Proposal {}, for the {scope} scope:", proposal.id.short()));
        for record in &proposal.records {
            let verb = if record.has_content() { "replaces" } else { "removes" };
            lines.extend(record.supersedes().iter().map(|id| format!("It {verb} {}.", id.short())));
            if record.has_content() {
                lines.push(memory.render_record(record, 1)?);
            }
        }
    }
    lines.push("`memcore show ID --page N` gives the rest of a long one.".to_owned());
    Ok(lines.join("\n"))
}

/// Prints everything that approving the proposal would show to other agents.
fn print_proposal(
    out: &mut Out,
    proposal: &Proposal,
    get: &dyn Fn(memcore::RecordId) -> Option<Record>,
) -> std::io::Result<()> {
    let heading = format!(
        "by {} for {}, {}",
        proposal.author,
        display::scope(&proposal.scope),
        display::ago(proposal.proposed)
    );
    writeln!(out, "{} {}", paint(ID, proposal.id.short()), paint(HEADING, heading))?;
    for record in &proposal.records {
        let replaced: Vec<_> = record.supersedes().iter().filter_map(|id| get(*id)).collect();
        replaced.iter().try_for_each(|old| {
            writeln!(
                out,
                "{} {}",
                if record.has_content() { "replaces" } else { "removes" },
                display::label(old)
            )
        })?;
        if record.has_content() {
            super::read::print_fields(out, record, None)?;
        }
        write!(out, "{}", display::diff(&internal::diff(record, replaced.first())))?;
    }
    writeln!(out)
}

/// Show or change a scope's policy
#[derive(Args)]
pub struct Policy {
    /// open, review or read-only
    mode: Option<Mode>,
    /// The scope
    #[arg(long, short, default_value = "workspace")]
    scope: ScopeKind,
    /// Let this agent approve and reject proposals (repeatable)
    #[arg(long = "reviewer", value_name = "AGENT")]
    reviewers: Vec<String>,
    /// Stop letting it (repeatable)
    #[arg(long = "remove-reviewer", value_name = "AGENT")]
    removed: Vec<String>,
    /// refuse, redact, or inherit to follow the next wider scope
    #[arg(long, value_name = "ACTION", value_parser = on_secret)]
    on_secret: Option<OwnOrInherited>,
    /// Let one finding be stored, by the fingerprint that its refusal gave
    #[arg(long, value_name = "FINGERPRINT")]
    allow_secret: Option<String>,
    /// Stop letting it
    #[arg(long, value_name = "FINGERPRINT")]
    disallow_secret: Option<String>,
    /// The most live records in this scope and in each narrower one, or inherit
    #[arg(long, value_name = "N", value_parser = quota)]
    max_records: Option<Quota>,
    /// The most bytes of text in them, or inherit
    #[arg(long, value_name = "N", value_parser = quota)]
    max_bytes: Option<Quota>,
}

type OwnOrInherited = Option<OnSecret>;

fn on_secret(text: &str) -> memcore::Result<OwnOrInherited> {
    (text != "inherit").then(|| text.parse()).transpose()
}

type Quota = Option<u64>;

fn quota(text: &str) -> Result<Quota, &'static str> {
    let limit = (text != "inherit").then(|| text.parse()).transpose();
    limit.map_err(|_| "give a whole number from 0, or inherit")
}

impl Policy {
    pub fn run(self, context: &Context) -> Outcome {
        context.require_operator()?;
        let is_change = self.mode.is_some()
            || self.on_secret.is_some()
            || self.max_records.or(self.max_bytes).is_some()
            || self
                .reviewers
                .iter()
                .chain(&self.removed)
                .chain(&self.allow_secret)
                .chain(&self.disallow_secret)
                .next()
                .is_some();
        let access = if is_change { Access::Write } else { Access::Read };
        let admin = context.admin(access)?;
        let scope = context.identity(access)?.scope(self.scope)?;
        let reviewer = |agent: &String| {
            context
                .options
                .user
                .as_ref()
                .map_or_else(|| agent.as_str().into(), |user| Reviewer::new(user, agent))
        };
        let change = |policy: &mut memcore::Policy| {
            policy.mode = self.mode.unwrap_or(policy.mode);
            policy.on_secret = self.on_secret.unwrap_or(policy.on_secret);
            policy.max_records = self.max_records.unwrap_or(policy.max_records);
            policy.max_bytes = self.max_bytes.unwrap_or(policy.max_bytes);
            policy.reviewers.retain(|known| {
                self.reviewers.iter().chain(&self.removed).all(|agent| reviewer(agent) != *known)
            });
            policy.reviewers.extend(self.reviewers.iter().map(reviewer));
            policy.allowed_secrets.retain(|known| {
                [&self.allow_secret, &self.disallow_secret]
                    .iter()
                    .all(|named| named.as_ref() != Some(known))
            });
            policy.allowed_secrets.extend(self.allow_secret.clone());
        };
        let policy =
            if is_change { admin.update_policy(&scope, change) } else { admin.policy(&scope) }?;
        emit(context.options.json, &policy, |out, policy| {
            let or_none = |names: Vec<&str>| {
                if names.is_empty() { "none".to_owned() } else { line(names.join(", ")) }
            };
            writeln!(out, "{} is {}", line(&scope), paint(HEADING, policy.mode))?;
            writeln!(
                out,
                "  reviewers: {}",
                or_none(policy.reviewers.iter().map(|reviewer| reviewer.agent.as_str()).collect())
            )?;
            writeln!(
                out,
                "  secrets: {}",
                policy.on_secret.map_or("as in wider scopes, else refuse", OnSecret::as_str)
            )?;
            writeln!(
                out,
                "  allowed: {}",
                or_none(policy.allowed_secrets.iter().map(String::as_str).collect())
            )?;
            let quotas =
                [policy.max_records.zip(Some("record")), policy.max_bytes.zip(Some("byte"))];
            let mut quotas = quotas.into_iter().flatten();
            quotas.try_for_each(|(limit, unit)| writeln!(out, "  quota: {}", count(limit, unit)))
        })
    }
}
