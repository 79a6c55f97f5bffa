//! The end of a user's or a tenant's time in the store.

use std::io::Write;
use std::path::Path;

use super::Admin;
use super::upkeep::write_new_file;
use crate::ledger::access;
use crate::ledger::admin::{self, RemovalReport, User};
use crate::model::{Result, Scope, check_name};

impl Admin {
    /// Writes all that is stored of a user, in one workspace or in all, and returns the user's own
    /// scopes. It is a [`dump`](Self::dump) of those, with a line for each record, proposal and
    /// reason that the user wrote in a shared scope. A restore brings back only the former.
    ///
    /// # Errors
    /// `InvalidInput` if a name is malformed.
    pub fn export_user(
        &self,
        user: &str,
        mut out: impl Write,
        workspace: Option<&str>,
    ) -> Result<Vec<Scope>> {
        let user = User::new(user, workspace)?;
        self.store.read(|rows| user.export(rows, self.store.now(), &mut out))
    }

    /// Runs [`export_user`](Self::export_user) into a new file that only its owner can read.
    ///
    /// # Errors
    /// As for [`export_user`](Self::export_user), and `Exists` if there is a file there already.
    pub fn export_user_file(
        &self,
        user: &str,
        file: impl AsRef<Path>,
        workspace: Option<&str>,
    ) -> Result<Vec<Scope>> {
        write_new_file(file.as_ref(), |file| self.export_user(user, file, workspace))
    }

    /// Deletes a user's own scopes, rejects their proposals, and revokes their tokens and the
    /// grants made to them, in one workspace or in all. What they wrote in shared scopes stays, and
    /// the report names it. The deleted bytes stay in the file until a [`purge`](Self::purge).
    ///
    /// # Errors
    /// `InvalidInput` if a name is malformed.
    pub fn remove_user(&self, user: &str, workspace: Option<&str>) -> Result<RemovalReport> {
        let user = User::new(user, workspace)?;
        self.store.write(|commit| user.remove(commit))
    }

    /// Deletes every scope of a workspace, private ones included, and returns them. Its tokens are
    /// revoked.
    ///
    /// # Errors
    /// `InvalidInput` if the name is malformed.
    pub fn drop_workspace(&self, workspace: &str) -> Result<Vec<Scope>> {
        check_name("workspace", workspace)?;
        let is_in_it = |scope: &Scope| scope.workspace() == Some(workspace);
        self.store.write(|commit| {
            let dropped = admin::drop_scopes(commit, &is_in_it, &|_| false)?;
            access::revoke_all(commit, None, Some(workspace)).map(|()| dropped)
        })
    }
}
