//! What a product with many tenants needs: narrow handles, quotas, and the end of a user.

mod crossing;
mod narrowing;
mod plain;
mod quotas;
mod removal;

use memcore::{Identity, ScopeKind};

/// An end user's agent, which stays inside its tenant.
fn customer(tenant: &str, user: &str) -> Identity {
    let inside = [ScopeKind::Session, ScopeKind::Agent, ScopeKind::Workspace];
    Identity::new().workspace(tenant).user(user).agent("support").sees(inside)
}
