//! The scopes that belong to the current workspace and user.

use memcore::{Admin, Identity, Memory, Result, Scope, ScopeInfo, ScopeKind};
use memcore_host::{Access, Repository, Workspace};

use crate::context::Context;

/// The current workspace's scopes, its fleet's, and those of the user that are in no workspace.
pub struct Fleet {
    pub admin: Admin,
    pub repository: Option<Repository>,
    workspace: Option<String>,
    /// The name of the fleet that the workspace is in.
    pub joined: Option<String>,
    /// The name of the branch scope that this worktree sees.
    pub branch: Option<String>,
    pub scopes: Vec<ScopeInfo>,
    /// The other workspaces in the store.
    pub elsewhere: Vec<String>,
}

impl Fleet {
    pub fn of(context: &Context) -> Result<Self> {
        let admin = context.admin(Access::Read)?;
        let identity = context.identity(Access::Read)?;
        let workspace = identity.scope(ScopeKind::Workspace).ok();
        let user = identity.scope(ScopeKind::User)?;
        let joined = identity.scope(ScopeKind::Fleet).ok();
        let is_here = |scope: &Scope| {
            if scope.kind() == ScopeKind::Fleet {
                return joined.as_ref() == Some(scope);
            }
            scope.workspace().map_or(scope.user() == user.user(), |name| {
                workspace.as_ref().is_some_and(|own| own.workspace() == Some(name))
            })
        };
        let (scopes, others): (Vec<_>, Vec<_>) =
            admin.scopes()?.into_iter().partition(|info| is_here(&info.scope));
        let mut elsewhere: Vec<_> =
            others.iter().filter_map(|info| info.scope.workspace().map(str::to_owned)).collect();
        elsewhere.sort();
        elsewhere.dedup();
        let workspace = workspace.and_then(|scope| scope.workspace().map(str::to_owned));
        let joined = joined.and_then(|scope| scope.fleet().map(str::to_owned));
        let repository = Repository::discover(&context.cwd)?;
        let branch = match &repository {
            Some(it) => Workspace::read(it)?.unwrap_or_default().branch(it)?,
            None => None,
        };
        Ok(Self { admin, repository, workspace, joined, branch, scopes, elsewhere })
    }

    /// Returns the operator's handle on `scope` and the scopes wider than it. Evidence files are
    /// read from this worktree, so they are not read for another workspace or branch, whose files
    /// differ.
    pub fn memory(&self, scope: &Scope) -> Result<Memory> {
        let is_here = scope.workspace().is_none_or(|name| Some(name) == self.workspace.as_deref());
        let is_checked_out = scope.branch().is_none() || scope.branch() == self.branch.as_deref();
        let repository = self.repository.as_ref().filter(|_| is_here && is_checked_out);
        let root = repository.map(|repository| &repository.root);
        let mut identity = root.into_iter().fold(scope.identity(), Identity::root);
        if scope.kind() == ScopeKind::Fleet {
            identity = self.workspace.iter().fold(identity, Identity::workspace);
        } else if is_here {
            identity = self.joined.iter().fold(identity, Identity::fleet);
        }
        self.admin.memory(identity)
    }
}
