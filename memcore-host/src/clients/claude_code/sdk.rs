//! Telling an app that is built on the Agent SDK from the developer's own Claude Code.
//!
//! The SDK runs the same program, which reads the settings of whichever repository the app starts
//! in. But the app's agent talks to the app's users, so the developer's notes are not for it.

use memcore::Result;

use super::variable;
use crate::failure::denied;

/// Lets in an app that is the developer's own tool, such as an editor or an orchestrator.
const ALLOW: &str = "MEMCORE_ALLOW_SDK";
/// How the entry points begin of Claude Code's own editors and hosts, which use the SDK too.
const OWN_SURFACES: [&str; 3] = ["claude-", "remote", "local-agent"];

pub fn is_app() -> bool {
    let entry = variable("CLAUDE_CODE_ENTRYPOINT").unwrap_or_default();
    // `sdk-cli` is `claude -p`. An app can set or inherit any entry point, but it always gives the
    // SDK's version.
    let uses_sdk = (entry.starts_with("sdk-") && entry != "sdk-cli")
        || variable("CLAUDE_AGENT_SDK_VERSION").is_some();
    uses_sdk
        && !OWN_SURFACES.iter().any(|surface| entry.starts_with(surface))
        && !matches!(variable(ALLOW).as_deref(), Some("1" | "true"))
}

pub fn refuse_app() -> Result<()> {
    if is_app() {
        return Err(denied("this is an Agent SDK app, and the memory here is its developer's")
            .with_hint(format!("its developer can share it by starting the app with {ALLOW}=1")));
    }
    Ok(())
}
