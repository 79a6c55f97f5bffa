//! The scopes that belong to the current workspace and user.

use memcore::{Admin, Memory, Result, Scope, ScopeInfo};
use memcore_host::{Access, Checkout};

use crate::context::Context;

/// The current workspace's scopes, its fleet's, and those of the user that are in no workspace.
pub struct Fleet {
    pub admin: Admin,
    pub checkout: Checkout,
    pub scopes: Vec<ScopeInfo>,
    /// The other workspaces in the store.
    pub elsewhere: Vec<String>,
}

impl Fleet {
    pub fn of(context: &Context) -> Result<Self> {
        let admin = context.admin(Access::Read)?;
        let checkout = Checkout::at(&context.cwd, &context.identity(Access::Read)?)?;
        let (scopes, others): (Vec<_>, Vec<_>) =
            admin.scopes()?.into_iter().partition(|info| checkout.has(&info.scope));
        let mut elsewhere: Vec<_> =
            others.iter().filter_map(|info| info.scope.workspace().map(str::to_owned)).collect();
        elsewhere.sort();
        elsewhere.dedup();
        Ok(Self { admin, checkout, scopes, elsewhere })
    }

    /// Returns the operator's handle on `scope` and the scopes wider than it.
    pub fn memory(&self, scope: &Scope) -> Result<Memory> {
        self.admin.memory(self.checkout.identity_over(&[scope]))
    }
}
