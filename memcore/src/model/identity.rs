//! Who a handle acts as, and the view that follows from it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Arrange, Author, Error, Result, Scope, ScopeKind, limits, quoted};

pub(crate) const DEFAULT_USER: &str = "me";

/// Who a [`Memory`](crate::Memory) acts as. The host binds it; nothing a model sends can change it.
///
/// A name is any non-empty text without control characters, compared byte for byte.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Identity {
    pub(crate) user: Option<String>,
    pub(crate) workspace: Option<String>,
    pub(crate) branch: Option<String>,
    pub(crate) dir: Option<String>,
    pub(crate) agent: Option<String>,
    pub(crate) session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fleet: Option<String>,
    pub(crate) home: Option<ScopeKind>,
    pub(crate) root: Option<PathBuf>,
    pub(crate) untrusted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) sees: Option<Vec<ScopeKind>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) writes: Option<Vec<ScopeKind>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) frontmatter: Option<bool>,
}

impl Identity {
    /// Creates an identity with the user `me` and no other names.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the person or tenant that the agent works for.
    pub fn user(mut self, name: impl Into<String>) -> Self {
        self.user = Some(name.into());
        self
    }

    /// Sets the project that agents share.
    pub fn workspace(mut self, name: impl Into<String>) -> Self {
        self.workspace = Some(name.into());
        self
    }

    /// Sets the branch of the workspace. Leave it out on the trunk.
    pub fn branch(mut self, name: impl Into<String>) -> Self {
        self.branch = Some(name.into());
        self
    }

    /// Sets the directory, relative to the top of the workspace, with `/` between segments. `.`
    /// means no directory.
    pub fn dir(mut self, dir: impl Into<String>) -> Self {
        self.dir = Some(dir.into());
        self
    }

    /// Sets the agent's name, which stays the same from run to run.
    pub fn agent(mut self, name: impl Into<String>) -> Self {
        self.agent = Some(name.into());
        self
    }

    /// Sets the name of this run.
    pub fn session(mut self, name: impl Into<String>) -> Self {
        self.session = Some(name.into());
        self
    }

    /// Sets the fleet, whose notes are shared across workspaces and users.
    pub fn fleet(mut self, name: impl Into<String>) -> Self {
        self.fleet = Some(name.into());
        self
    }

    /// Sets the scope of writes that name none. The default is `agent`, or else `session`.
    pub fn home(mut self, scope: ScopeKind) -> Self {
        self.home = Some(scope);
        self
    }

    /// Sets the only folder in which file evidence is read.
    pub fn root(mut self, folder: impl Into<PathBuf>) -> Self {
        self.root = Some(folder.into());
        self
    }

    /// Marks every write as untrusted, as after reading a web page.
    pub fn untrusted(mut self, untrusted: bool) -> Self {
        self.untrusted = untrusted;
        self
    }

    /// Returns the identity's scope of this kind. Without a workspace, `agent` means
    /// `agent-global`.
    ///
    /// # Errors
    /// `InvalidInput` if a name is malformed, or one that the scope is keyed by is missing.
    pub fn scope(&self, kind: ScopeKind) -> Result<Scope> {
        Caller::new(self.clone())?.scope(kind).cloned()
    }
}

pub(crate) fn check_name(what: &str, name: &str) -> Result<()> {
    limits::check(&format!("the {what} name"), name.len(), limits::NAME_BYTES, "bytes")?;
    if name.is_empty() {
        return Err(Error::invalid(format!("the {what} name is empty"))
            .with_hint("give a name or leave it out"));
    }
    if name.contains(char::is_control) {
        return Err(Error::invalid(format!(
            "the {what} name {} has a control character",
            quoted(name)
        ))
        .with_hint("remove it"));
    }
    Ok(())
}

/// Returns the directory and each of its parents, deepest first.
fn dir_and_parents(dir: &str) -> Result<Vec<String>> {
    let segments: Vec<_> = dir.split('/').filter(|segment| !matches!(*segment, "" | ".")).collect();
    limits::check("the dir name", segments.len(), limits::PATH_SEGMENTS, "segments")?;
    if segments.contains(&"..") {
        return Err(Error::invalid(format!("the dir {} has a `..` segment", quoted(dir)))
            .with_hint("name it from the top of the workspace"));
    }
    Ok((1..=segments.len()).rev().map(|depth| segments[..depth].join("/")).collect())
}

/// A validated identity, with the scopes that it can see.
#[derive(Clone, Debug)]
pub(crate) struct Caller {
    pub(crate) identity: Identity,
    pub(crate) author: Author,
    /// The visible scopes. A narrower scope always comes before a wider one.
    pub(crate) view: Vec<Scope>,
}

fn narrowest_first(mut scopes: Vec<Scope>) -> Vec<Scope> {
    scopes.arrange_by(|one, other| {
        one.kind.cmp(&other.kind).then_with(|| other.dir.cmp(&one.dir)).then_with(|| one.cmp(other))
    });
    scopes.dedup();
    scopes
}

impl Caller {
    pub(crate) fn new(identity: Identity) -> Result<Self> {
        let Identity { workspace, branch, dir, agent, session, fleet, .. } = &identity;
        let user = identity.user.clone().unwrap_or_else(|| DEFAULT_USER.to_owned());
        check_name("user", &user)?;
        for (what, name) in [
            ("workspace", workspace),
            ("branch", branch),
            ("dir", dir),
            ("agent", agent),
            ("session", session),
            ("fleet", fleet),
        ] {
            if let Some(name) = name {
                check_name(what, name)?;
                if workspace.is_none() && matches!(what, "branch" | "dir") {
                    return Err(Error::invalid(format!("a {what} belongs to a workspace"))
                        .with_hint("name the workspace too"));
                }
            }
        }

        let blank = |kind| Scope {
            kind,
            user: None,
            workspace: None,
            branch: None,
            dir: None,
            agent: None,
            session: None,
            fleet: None,
        };
        let of_user = |kind| Scope { user: Some(user.clone()), ..blank(kind) };
        let of_agent = |kind| Scope { agent: agent.clone(), ..of_user(kind) };
        let of_workspace = |kind| Scope { workspace: workspace.clone(), ..blank(kind) };
        let mut view = Vec::new();
        if session.is_some() {
            view.push(Scope {
                workspace: workspace.clone(),
                session: session.clone(),
                ..of_agent(ScopeKind::Session)
            });
        }
        if agent.is_some() {
            if workspace.is_some() {
                view.push(Scope { workspace: workspace.clone(), ..of_agent(ScopeKind::Agent) });
            }
            view.push(of_agent(ScopeKind::AgentGlobal));
        }
        for dir in dir_and_parents(dir.as_deref().unwrap_or_default())? {
            view.push(Scope { dir: Some(dir), ..of_workspace(ScopeKind::Dir) });
        }
        if branch.is_some() {
            view.push(Scope { branch: branch.clone(), ..of_workspace(ScopeKind::Branch) });
        }
        if workspace.is_some() {
            view.push(of_workspace(ScopeKind::Workspace));
        }
        view.push(of_user(ScopeKind::User));
        if fleet.is_some() {
            view.push(Scope { fleet: fleet.clone(), ..blank(ScopeKind::Fleet) });
        }

        identity.narrow(&mut view)?;
        let author = Author { user, agent: agent.clone(), operator: false };
        let caller = Self { identity, author, view };
        if let Some(home) = caller.identity.home {
            caller.scope(home)?;
        }
        Ok(caller)
    }

    /// Creates a caller whose view is exactly these scopes. It serves the operator, and visits to
    /// scopes outside an identity's own view.
    pub(crate) fn across(author: Author, scopes: impl IntoIterator<Item = Scope>) -> Self {
        Self { identity: Identity::new(), author, view: narrowest_first(Vec::from_iter(scopes)) }
    }

    /// Returns the caller's scope of this kind. For `dir` that is the bound directory, not its
    /// parents.
    pub(crate) fn scope(&self, kind: ScopeKind) -> Result<&Scope> {
        let kind = self.identity.meaning_of(kind);
        if !self.identity.may_see(kind) {
            return Err(Error::invalid(format!("this handle does not see the {kind} scope"))
                .with_hint("use another scope"));
        }
        self.view.iter().find(|scope| scope.kind == kind).ok_or_else(|| {
            let needed = if kind == ScopeKind::AgentGlobal { ScopeKind::Agent } else { kind };
            Error::invalid(format!("this identity has no {needed} scope"))
                .with_hint(format!("name its {needed}, or use another scope"))
        })
    }

    pub(crate) fn home(&self) -> Result<&Scope> {
        if let Some(home) = self.identity.home {
            return self.scope(home);
        }
        let own = [self.identity.meaning_of(ScopeKind::Agent), ScopeKind::Session].into_iter();
        let own = own.filter_map(|kind| self.view.iter().find(|scope| scope.kind == kind));
        own.min_by_key(|scope| !self.identity.may_write(scope.kind)).ok_or_else(|| {
            let lack = if self.identity.sees.is_some() { "sees" } else { "has" };
            Error::invalid(format!(
                "this identity {lack} no agent or session, so it has no home scope"
            ))
            .with_hint("name a scope, or give it a home")
        })
    }

    pub(crate) fn scope_or_home(&self, kind: Option<ScopeKind>) -> Result<&Scope> {
        kind.map_or_else(|| self.home(), |kind| self.scope(kind))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// "Narrower" is defined by who sees what, so check it against every identity over a few names.
    #[test]
    fn narrower_means_that_everyone_who_sees_one_sees_the_other() {
        let options = |names: &[&str]| {
            [vec![None], names.iter().map(|name| Some(name.to_string())).collect()].concat()
        };
        let mut views = Vec::new();
        for user in options(&["u"]) {
            for workspace in options(&["w", "x"]) {
                for branch in options(&["b"]) {
                    for dir in options(&["a", "a/b", "ab"]) {
                        for agent in options(&["p", "q"]) {
                            for session in options(&["s"]) {
                                let (user, workspace, branch) =
                                    (user.clone(), workspace.clone(), branch.clone());
                                let (dir, agent) = (dir.clone(), agent.clone());
                                let identity = Identity {
                                    user,
                                    workspace,
                                    branch,
                                    dir,
                                    agent,
                                    session,
                                    ..Identity::new()
                                };
                                for fleet in options(&["f", "g"]) {
                                    let caller =
                                        Caller::new(Identity { fleet, ..identity.clone() });
                                    views.extend(caller.map(|caller| caller.view));
                                }
                            }
                        }
                    }
                }
            }
        }
        let scopes: std::collections::BTreeSet<_> = views.iter().flatten().collect();
        for &x in &scopes {
            for &y in &scopes {
                let implied =
                    x != y && views.iter().all(|view| !view.contains(x) || view.contains(y));
                assert_eq!(x.is_narrower_than(y), implied, "{x} and {y}");
            }
        }
    }
}
