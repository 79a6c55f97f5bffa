//! A client that ignores a hook's `args` runs plain `memcore`, whose exit code of 2 would block.

use std::env;
use std::io::{self, IsTerminal, Read};

use memcore::Store;
use memcore_host::diagnostics;

use super::{REPORT, WORK, within};
use crate::failure::invalid;

/// Returns true if this run has no arguments and is a client's hook, which `doctor` will then
/// report. Such a client is too old, or another one, so it is given no notes.
pub fn answered_without_arguments() -> bool {
    if env::args_os().len() > 1 || io::stdin().is_terminal() {
        return false;
    }
    let starts_an_object = || {
        let bytes = io::stdin().lock().bytes().map_while(Result::ok);
        // This passes over spaces and a byte order mark.
        bytes.take(64).find(u8::is_ascii_graphic) == Some(b'{')
    };
    let is_hook =
        within(WORK / 2, starts_an_object).unwrap_or(env::var_os("CLAUDE_PROJECT_DIR").is_some());
    if is_hook {
        // A client may count a closed pipe as a failure.
        let _ = within(WORK / 2, || io::copy(&mut io::stdin(), &mut io::sink()));
        super::finish_output();
    }
    // These clients run Claude Code's hooks unasked, and their users have nothing to mend.
    if is_hook && ["CURSOR_VERSION", "COPILOT_CLI"].iter().all(|name| env::var_os(name).is_none()) {
        let error = invalid("a client ran the hook without its arguments, so it did nothing")
            .with_hint("use a current Claude Code; older ones and other clients ignore `args`");
        let _ = within(REPORT, move || {
            Store::default_location().map(|store| diagnostics::record(&store, "unknown", &error))
        });
    }
    is_hook
}
