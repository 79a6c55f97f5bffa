//! Checks that a server answers in time for a hook, and takes the token for this repository.

use std::time::{Duration, Instant};

use memcore::{Location, Result, Timestamp};
use memcore_host::remote::Remote;
use memcore_host::{Access, Check};
use serde_json::json;

use crate::commands::token;
use crate::context::Context;
use crate::display;

/// A hook has under a second, and connects afresh each time.
const SLOW: Duration = Duration::from_millis(500);
const SOON: Duration = Duration::from_secs(3 * 86_400);

pub fn examine(check: &mut Check<'_>, context: &Context, location: &Location) -> Result<String> {
    let began = Instant::now();
    let Some(server) = Remote::at(location)? else { return Ok(String::new()) };
    let token = server.token()?;
    let time = began.elapsed();
    let mut identity = context.identity(Access::Read)?;
    if context.who().agent.is_none() {
        identity = token.agents.iter().take(1).fold(identity, memcore::Identity::agent);
    }
    server.read(&identity, "memory/identity", &json!({}))?;

    let millis = time.as_millis();
    if time > SLOW {
        check.warning(
            format!("the server took {millis} ms to answer, so hooks may run out of time"),
            "run a server nearer to this machine",
        );
    }
    if token.expires < Timestamp::now() + SOON {
        let when = display::utc_time(token.expires);
        check.warning(format!("the token expires at {when}"), "ask the operator for another");
    }
    if !token.any_agent {
        check.warning(
            "the token names its agents, so any other agent or subagent gets no memory",
            "if that is not meant, ask for a token that was made with --any-agent",
        );
    }
    Ok(format!("answers in {millis} ms, to the token for {}", token::describe(&token)))
}
