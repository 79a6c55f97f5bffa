//! The operations that only the operator's handle has.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::{Arguments, Group};
use super::recall::search;
use super::records::paged;
use super::table::family;
use crate::api::{Admin, Embed, EmbedReport, UpgradeReport};
use crate::attention::{Duplicates, Hit};
use crate::ledger::admin::{
    EraseReport, Gc, GcReport, LogEntry, LogFilter, RevertReport, ScopeFilter, ScopeInfo,
    Verification,
};
use crate::ledger::{Grant, Merge, MergeReport, Terms};
use crate::model::{Filter, Id, ListPosition, Order, Record, Result, Scope};
use crate::policy::rules::{Mode, OnSecret, Policy, Reviewer};

family! {
    /// Returns the scopes, each with its size and policy.
    fn scopes(; filter: ScopeFilter) -> Vec<ScopeInfo>,
    on [Admin], needs Operator + Served,
    |admin| admin.scopes_matching(filter);

    /// Returns a scope's live records, by path or in another order.
    fn list(
        scope: Scope, order: Option<Order>, limit: Option<usize>, after: Option<ListPosition>;
        filter: Filter
    ) -> Vec<Record>,
    on [Admin], needs Operator + Served,
    |admin| admin.list(&scope, paged(filter, order, limit, after));

    /// Returns the number of a scope's live records.
    fn count(scope: Scope; filter: Filter) -> usize,
    on [Admin], needs Operator + Served,
    |admin| admin.count(&scope, filter);

    /// Returns the records of every scope that best match some text, best first.
    fn recall(limit: Option<usize>, offset: Option<usize>, query: String; filter: Filter) -> Vec<Hit>,
    on [Admin], needs Operator + Served,
    |admin| admin.recall(search(query, limit, filter).offset(offset.unwrap_or(0)));

    /// Returns entries of the audit log.
    fn log(; filter: LogFilter) -> Vec<LogEntry>,
    on [Admin], needs Operator + Served,
    |admin| admin.log(filter);

    /// Returns the groups of records that say much the same.
    fn duplicates() -> Vec<Duplicates>,
    on [Admin], needs Operator + Served,
    |admin| admin.duplicates();

    /// Changes the settings that are given, if any, and returns the scope's policy.
    fn policy(scope: Scope; change: PolicyChange) -> Policy,
    on [Admin], needs Operator + Served,
    |admin| change.apply(admin, &scope);

    /// Lets a scope hold a text that was taken for a secret.
    fn allow_secret(scope: Scope, fingerprint: String) -> Policy,
    on [Admin], needs Operator + Served,
    |admin| admin.allow_secret(&scope, &fingerprint);

    /// Lets an agent read a private scope, by visiting it.
    fn grant(scope: Scope; terms: Terms) -> Grant,
    on [Admin], needs Operator + Served,
    |admin| admin.grant(&scope, terms);

    /// Promotes all of a branch into its workspace, or nothing.
    fn merge(branch: Scope; options: Merge) -> MergeReport,
    on [Admin], needs Operator + Served,
    |admin| admin.merge(&branch, options);

    /// Undoes the change that wrote the record `id`, or else an agent's changes in a period.
    fn revert(; target: Reverted) -> RevertReport,
    on [Admin], needs Operator + Served,
    |admin| match target.id {
        Some(id) => admin.revert(id),
        None => admin.revert_all(target.filter),
    };

    /// Erases the content of every version of a fact.
    fn erase(id: Id) -> EraseReport,
    on [Admin], needs Operator + Served,
    |admin| admin.erase(id);

    /// Removes what erased and dropped records left in the store's free space.
    fn purge() -> (),
    on [Admin], needs Operator + Served + Repeatable,
    |admin| admin.purge();

    /// Drops a scope and all that it holds.
    fn drop_scope(scope: Scope) -> (),
    on [Admin], needs Operator + Served,
    |admin| admin.drop_scope(&scope);

    /// Drops a user's scopes, and returns them.
    fn drop_user(user: String) -> Vec<Scope>,
    on [Admin], needs Operator + Served,
    |admin| admin.drop_user(&user);

    /// Drops an agent's scopes, and returns them.
    fn drop_agent(user: String, agent: String) -> Vec<Scope>,
    on [Admin], needs Operator + Served,
    |admin| admin.drop_agent(&user, &agent);

    /// Drops idle sessions, and the text of old versions if asked.
    fn gc(; options: Gc) -> GcReport,
    on [Admin], needs Operator + Served,
    |admin| admin.gc(options);

    /// Checks the whole store.
    fn verify() -> Verification,
    on [Admin], needs Operator + Served,
    |admin| admin.verify();

    /// Rebuilds the derived tables.
    fn reindex() -> (),
    on [Admin], needs Operator + Served + Repeatable,
    |admin| admin.reindex();

    /// Embeds the live records that lack vectors of the store's embedder.
    fn embed(dry_run: Option<bool>, prune: Option<bool>) -> EmbedReport,
    on [Admin], needs Operator + Served + Repeatable,
    |admin| admin.embed(Embed::new().dry_run(dry_run == Some(true)).prune(prune == Some(true)));

    /// Brings the store up to this version's format.
    fn upgrade() -> UpgradeReport,
    on [Admin], needs Operator + Served + Repeatable,
    |admin| admin.upgrade();

    /// Writes a snapshot of the store to a new location.
    fn backup(location: String) -> (),
    on [Admin], needs Operator + LocalFiles,
    |admin| admin.backup(location);

    /// Copies the store to a new location, and verifies the copy.
    fn copy(location: String) -> Verification,
    on [Admin], needs Operator + LocalFiles,
    |admin| admin.copy(location);

    /// Writes the store to a file, as JSON Lines.
    fn dump(file: PathBuf) -> (),
    on [Admin], needs Operator + LocalFiles,
    |admin| admin.dump_file(file);

    /// Restores a dump, and returns the scopes restored.
    fn restore(file: PathBuf) -> Vec<Scope>,
    on [Admin], needs Operator + LocalFiles,
    |admin| admin.restore_file(file);
}

#[derive(JsonSchema)]
struct Reverted {
    /// A record whose change is undone. It goes with no other argument.
    id: Option<Id>,
    #[serde(flatten)]
    filter: LogFilter,
}

impl Group for Reverted {
    fn read(arguments: &mut Arguments) -> Result<Self> {
        let id: Option<Id> = arguments.take("id")?;
        let filter = if id.is_some() { LogFilter::default() } else { Group::read(arguments)? };
        Ok(Self { id, filter })
    }
}

#[derive(JsonSchema)]
struct PolicyChange {
    mode: Option<Mode>,
    reviewers: Option<Vec<Reviewer>>,
    allowed_secrets: Option<Vec<String>>,
    #[schemars(extend("enum" = ["refuse", "redact", "inherit", None::<&str>]))]
    on_secret: Option<String>,
    max_records: Option<Limit>,
    max_bytes: Option<Limit>,
}

/// A quota, or `"inherit"` to follow the next wider scope.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a quota is a whole number from 0, or \"inherit\"")]
enum Limit {
    Own(u64),
    Inherited(Inherit),
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Inherit {
    Inherit,
}

impl Limit {
    fn own(self) -> Option<u64> {
        match self {
            Self::Own(limit) => Some(limit),
            Self::Inherited(Inherit::Inherit) => None,
        }
    }
}

impl Group for PolicyChange {
    fn read(arguments: &mut Arguments) -> Result<Self> {
        Ok(Self {
            mode: arguments.take("mode")?,
            reviewers: arguments.take("reviewers")?,
            allowed_secrets: arguments.take("allowed_secrets")?,
            on_secret: arguments.take("on_secret")?,
            max_records: arguments.take("max_records")?,
            max_bytes: arguments.take("max_bytes")?,
        })
    }
}

impl PolicyChange {
    fn apply(self, admin: &Admin, scope: &Scope) -> Result<Policy> {
        let Self { mode, reviewers, allowed_secrets: allowed, on_secret, max_records, max_bytes } =
            self;
        let on_secret = match on_secret.as_deref() {
            Some("inherit") => Some(None),
            named => named.map(str::parse::<OnSecret>).transpose()?.map(Some),
        };
        if mode.is_none()
            && reviewers.is_none()
            && allowed.is_none()
            && on_secret.is_none()
            && max_records.or(max_bytes).is_none()
        {
            return admin.policy(scope);
        }
        admin.update_policy(scope, |policy| {
            policy.mode = mode.unwrap_or(policy.mode);
            policy.on_secret = on_secret.unwrap_or(policy.on_secret);
            policy.max_records = max_records.map_or(policy.max_records, Limit::own);
            policy.max_bytes = max_bytes.map_or(policy.max_bytes, Limit::own);
            reviewers.iter().for_each(|given| policy.reviewers.clone_from(given));
            allowed.iter().for_each(|given| policy.allowed_secrets.clone_from(given));
        })
    }
}
