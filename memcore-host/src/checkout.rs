//! Where the operator is: which workspace's files and branches are at hand.

use std::path::{Path, PathBuf};

use memcore::internal::{self, Survey};
use memcore::{Admin, Concern, Identity, Result, Scope, ScopeInfo, ScopeKind};

use crate::finished::{FinishedBranch, finished_branches};
use crate::git::Repository;
use crate::instructions::instructions;
use crate::workspace::Workspace;

/// The directory that the operator works in, and what git says of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Checkout {
    /// Its repository.
    pub repository: Option<Repository>,
    /// Its workspace.
    pub workspace: Option<String>,
    /// The fleet that the workspace is in.
    pub fleet: Option<String>,
    /// The name of the branch scope that this worktree sees.
    pub branch: Option<String>,
    /// The operator's user.
    pub user: String,
    cwd: PathBuf,
}

impl Checkout {
    /// Looks at `cwd`, where the operator has this identity.
    ///
    /// # Errors
    /// Whatever finding the repository, or reading its workspace, fails with.
    pub fn at(cwd: &Path, identity: &Identity) -> Result<Self> {
        let name = |kind, name: fn(&Scope) -> Option<&str>| {
            identity.scope(kind).map(|scope| name(&scope).unwrap_or_default().to_owned())
        };
        let repository = Repository::discover(cwd)?;
        let branch = match &repository {
            Some(it) => Workspace::read(it)?.unwrap_or_default().branch(it)?,
            None => None,
        };
        Ok(Self {
            repository,
            workspace: name(ScopeKind::Workspace, Scope::workspace).ok(),
            fleet: name(ScopeKind::Fleet, Scope::fleet).ok(),
            branch,
            user: name(ScopeKind::User, Scope::user)?,
            cwd: cwd.to_owned(),
        })
    }

    /// Returns true for the scopes of this workspace and its fleet, and the user's that are in no
    /// workspace.
    pub fn has(&self, scope: &Scope) -> bool {
        match (scope.fleet(), scope.workspace()) {
            (Some(fleet), _) => self.fleet.as_deref() == Some(fleet),
            (_, Some(workspace)) => self.workspace.as_deref() == Some(workspace),
            _ => scope.user() == Some(&self.user),
        }
    }

    /// Returns the least identity that sees these scopes, with the first as its home. Evidence
    /// files are read from this worktree, so it has no root if they are of another workspace or
    /// branch, whose files differ.
    pub fn identity_over(&self, scopes: &[&Scope]) -> Identity {
        let name = |name: fn(&Scope) -> Option<&str>| scopes.iter().find_map(|scope| name(scope));
        let (workspace, branch) = (name(Scope::workspace), name(Scope::branch));
        let is_here = workspace.is_none() || workspace == self.workspace.as_deref();
        let is_checked_out = branch.is_none() || branch == self.branch.as_deref();
        let is_fleets = scopes.iter().all(|scope| scope.kind() == ScopeKind::Fleet);
        type Setter = fn(Identity, String) -> Identity;
        let names: [(Option<&str>, Setter); 7] = [
            (name(Scope::user), Identity::user),
            (workspace.or(self.workspace.as_deref().filter(|_| is_fleets)), Identity::workspace),
            (branch, Identity::branch),
            (scopes.iter().filter_map(|it| it.dir()).max_by_key(|dir| dir.len()), Identity::dir),
            (name(Scope::agent), Identity::agent),
            (name(Scope::session), Identity::session),
            (name(Scope::fleet).or(self.fleet.as_deref().filter(|_| is_here)), Identity::fleet),
        ];
        let identity = scopes.first().map(|scope| scope.identity()).unwrap_or_default();
        let identity = (names.into_iter())
            .fold(identity, |it, (name, set)| name.map(str::to_owned).into_iter().fold(it, set));
        let repository = self.repository.iter().filter(|_| is_here && is_checked_out);
        repository.map(|repository| &repository.root).fold(identity, Identity::root)
    }

    /// Returns the operator's concerns, here or with `all` everywhere, and the branches that git
    /// has finished with. `scopes` has at least those that it [`has`](Self::has).
    ///
    /// # Errors
    /// Whatever reading the store, or the repository's files, fails with.
    pub fn concerns(
        &self,
        admin: &Admin,
        scopes: &[ScopeInfo],
        all: bool,
    ) -> Result<(Vec<Concern>, Vec<FinishedBranch>)> {
        let mut survey = Survey::new();
        if !all {
            survey = self.workspace.iter().fold(survey, Survey::workspace).user(&self.user);
        }
        let own = self.workspace.iter().fold(Identity::new().user(&self.user), Identity::workspace);
        let own = self.fleet.iter().fold(own, Identity::fleet);
        if self.fleet.is_some() {
            survey = survey.checkout(own.clone());
        }
        if let Some(repository) = &self.repository {
            let own = self.branch.iter().fold(own, Identity::branch);
            survey = survey.checkout(own.root(&repository.root));
            let here = self.cwd.strip_prefix(&repository.root).ok();
            let scopes = scopes.iter().map(|info| &info.scope).filter(|scope| self.has(scope));
            let dirs = scopes.filter_map(Scope::dir).map(Path::new);
            // With no workspace here, the files would be compared with the notes of every other.
            if self.workspace.is_some() || !all {
                for (file, text) in instructions(repository, dirs.chain(here)) {
                    survey = survey.instructions(file, text);
                }
            }
        }
        let finished = self.finished_branches(admin, scopes)?;
        let survey = finished.iter().fold(survey, |survey, done| survey.ended(done.scope.clone()));
        Ok((internal::survey(admin, &survey)?, finished))
    }

    /// Returns the branches that git has finished with, unless the workspace is not this
    /// repository's own.
    ///
    /// # Errors
    /// Whatever reading the store, or the repository's files, fails with.
    pub fn finished_branches(
        &self,
        admin: &Admin,
        scopes: &[ScopeInfo],
    ) -> Result<Vec<FinishedBranch>> {
        let Some(repository) = &self.repository else { return Ok(Vec::new()) };
        match Workspace::read(repository)?.filter(|own| Some(&own.name) == self.workspace.as_ref())
        {
            Some(own) => finished_branches(admin, repository, &own, scopes),
            None => Ok(Vec::new()),
        }
    }
}
