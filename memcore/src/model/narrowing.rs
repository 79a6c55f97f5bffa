//! Least authority: which of its identity's scopes a handle sees and writes.

use super::{Arrange, Caller, Error, Identity, Result, Scope, ScopeKind};

impl Identity {
    /// Narrows the view to these kinds of scope. A kind that the identity lacks is ignored. The
    /// policies of the wider scopes still apply.
    ///
    /// ```
    /// use memcore::{Identity, ScopeKind};
    ///
    /// // Another tenant's user "42" shares nothing with this one.
    /// let customer = Identity::new().workspace("acme").user("42").agent("support")
    ///     .sees([ScopeKind::Agent, ScopeKind::Workspace])
    ///     .writes([ScopeKind::Agent])
    ///     .frontmatter(false);
    /// ```
    pub fn sees(mut self, kinds: impl IntoIterator<Item = ScopeKind>) -> Self {
        self.sees = Some(sorted(kinds));
        self
    }

    /// Lets the handle change only these kinds of scope, which it must see. With none, it only
    /// reads. Any other change is `Denied`, and is not proposed either.
    pub fn writes(mut self, kinds: impl IntoIterator<Item = ScopeKind>) -> Self {
        self.writes = Some(sorted(kinds));
        self
    }

    /// Sets whether a record's fields are read from its text's frontmatter, as they are by default.
    /// Turn it off for text that an end user controls.
    pub fn frontmatter(mut self, is_read: bool) -> Self {
        self.frontmatter = (!is_read).then_some(false);
        self
    }

    /// Returns the kind that `kind` stands for. Without a workspace, `agent` means `agent-global`.
    pub(super) fn meaning_of(&self, kind: ScopeKind) -> ScopeKind {
        match kind {
            ScopeKind::Agent if self.workspace.is_none() => ScopeKind::AgentGlobal,
            other => other,
        }
    }

    fn allows(&self, kinds: &Option<Vec<ScopeKind>>, kind: ScopeKind) -> bool {
        let is_it = |listed: &ScopeKind| self.meaning_of(*listed) == self.meaning_of(kind);
        kinds.as_ref().is_none_or(|kinds| kinds.iter().any(is_it))
    }

    pub(crate) fn may_see(&self, kind: ScopeKind) -> bool {
        self.allows(&self.sees, kind)
    }

    pub(crate) fn may_write(&self, kind: ScopeKind) -> bool {
        self.allows(&self.writes, kind)
    }

    pub(crate) fn reads_frontmatter(&self) -> bool {
        self.frontmatter.unwrap_or(true)
    }

    /// Takes the scopes that this identity may not see out of its `view`.
    pub(super) fn narrow(&self, view: &mut Vec<Scope>) -> Result<()> {
        if let Some(kind) = self.writes.iter().flatten().find(|kind| !self.may_see(**kind)) {
            return Err(Error::invalid(format!("`writes` has {kind}, and `sees` does not"))
                .with_hint("a handle writes only where it sees"));
        }
        view.retain(|scope| self.may_see(scope.kind));
        if view.is_empty() {
            return Err(Error::invalid("`sees` leaves this identity with no scope")
                .with_hint("list a kind of scope that it has"));
        }
        Ok(())
    }
}

fn sorted(kinds: impl IntoIterator<Item = ScopeKind>) -> Vec<ScopeKind> {
    let mut kinds: Vec<_> = kinds.into_iter().collect();
    kinds.arrange();
    kinds.dedup();
    kinds
}

impl Caller {
    /// Returns the scopes of the view that this caller may change.
    pub(crate) fn writable(&self) -> impl Iterator<Item = &Scope> {
        self.view.iter().filter(|scope| self.identity.may_write(scope.kind))
    }

    /// Fails unless this caller may change `scope`.
    pub(crate) fn check_writes(&self, scope: &Scope) -> Result<()> {
        if self.identity.may_write(scope.kind) {
            return Ok(());
        }
        let mut kinds: Vec<_> = self.writable().map(|scope| scope.kind.as_str()).collect();
        kinds.dedup();
        let hint = match kinds[..] {
            [] => "it only reads".to_owned(),
            _ => format!("it writes only in: {}", kinds.join(", ")),
        };
        Err(Error::denied(format!("this handle may not write in the {} scope", scope.kind))
            .with_hint(hint))
    }
}

impl Scope {
    /// Returns this scope and those that are wider.
    pub(crate) fn and_wider(&self) -> Result<Vec<Self>> {
        let mut scopes = Caller::new(self.identity())?.view;
        scopes.retain(|wider| self.is_within(wider));
        Ok(scopes)
    }
}
