//! Which scopes the operator lists.

use serde::Deserialize;

use super::scopes;
use crate::ledger::Place;
use crate::model::{Result, Scope, ScopeKind, check_name};
use crate::storage::Reader;

/// Which scopes to list. The default is all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ScopeFilter {
    kind: Option<ScopeKind>,
    user: Option<String>,
    workspace: Option<String>,
    agent: Option<String>,
    limit: Option<usize>,
    after: Option<Scope>,
}

impl ScopeFilter {
    /// Creates a filter that matches every scope.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps only the scopes of this kind.
    pub fn kind(mut self, kind: ScopeKind) -> Self {
        self.kind = Some(kind);
        self
    }

    /// Keeps only the scopes that belong to this user.
    pub fn user(mut self, name: impl Into<String>) -> Self {
        self.user = Some(name.into());
        self
    }

    /// Keeps only the scopes in this workspace.
    pub fn workspace(mut self, name: impl Into<String>) -> Self {
        self.workspace = Some(name.into());
        self
    }

    /// Keeps only the scopes that belong to agents of this name.
    pub fn agent(mut self, name: impl Into<String>) -> Self {
        self.agent = Some(name.into());
        self
    }

    /// Keeps only the first `limit` scopes.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = Some(limit);
        self
    }

    /// Starts after this scope, the last of the page before. It need not exist any more.
    pub fn after(mut self, scope: Scope) -> Self {
        self.after = Some(scope);
        self
    }

    pub(crate) fn places(&self, rows: &dyn Reader) -> Result<Vec<Place>> {
        let names = [("user", &self.user), ("workspace", &self.workspace), ("agent", &self.agent)];
        for (what, name) in names {
            name.iter().try_for_each(|name| check_name(what, name))?;
        }
        let mut places = scopes::places(rows)?;
        places.retain(|Place { scope, .. }| {
            self.kind.is_none_or(|kind| kind == scope.kind)
                && (self.user.is_none() || self.user == scope.user)
                && (self.workspace.is_none() || self.workspace == scope.workspace)
                && (self.agent.is_none() || self.agent == scope.agent)
                && self.after.as_ref().is_none_or(|after| after < scope)
        });
        places.truncate(self.limit.unwrap_or(usize::MAX));
        Ok(places)
    }
}
