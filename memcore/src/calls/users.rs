//! The operations that export and remove a user, and drop a workspace.

use std::path::PathBuf;

use super::table::family;
use crate::ledger::admin::RemovalReport;
use crate::model::Scope;

family! {
    /// Writes all that is stored of a user to a file, and returns the user's own scopes.
    fn export_user(user: String, file: PathBuf, workspace: Option<String>) -> Vec<Scope>,
    on [Admin], needs Operator + LocalFiles,
    |admin| admin.export_user_file(&user, file, workspace.as_deref());

    /// Drops a user's scopes, in one workspace or in all, and reports what remains.
    fn remove_user(user: String, workspace: Option<String>) -> RemovalReport,
    on [Admin], needs Operator + Served,
    |admin| admin.remove_user(&user, workspace.as_deref());

    /// Drops every scope of a workspace, and returns them.
    fn drop_workspace(workspace: String) -> Vec<Scope>,
    on [Admin], needs Operator + Served,
    |admin| admin.drop_workspace(&workspace);
}
