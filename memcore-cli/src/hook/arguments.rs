//! What must be known of the arguments even when they do not parse.

use std::ffi::OsString;

use clap::error::ContextKind;
use memcore::{Error, Location, Result, Store};

use crate::failure::invalid;

fn arguments() -> Vec<OsString> {
    std::env::args_os().skip(1).collect()
}

/// Whether this run is meant as a hook, whatever flags stand before that word. `whole` makes the
/// parser of every verb, which is slow and seldom needed.
pub fn is_invoked(whole: fn() -> clap::Command) -> bool {
    let arguments = arguments();
    let words: Vec<_> = arguments.iter().map(|word| word.to_string_lossy()).collect();
    let Some(at) = words.iter().position(|word| word == "hook") else { return false };
    if at == 0 {
        return true;
    }
    let command = whole();
    let takes_value = |flag: &str| {
        let mut known = command.get_arguments();
        known.any(|known| {
            known.get_long().is_some_and(|long| Some(long) == flag.strip_prefix("--"))
                && known.get_action().takes_values()
        })
    };
    let mut previous = "";
    for word in &words {
        if !takes_value(previous) && !word.starts_with('-') {
            // Any other word may be the value of an unknown flag.
            if word == "help"
                || command.find_subcommand(&**word).is_some()
                || !previous.starts_with('-')
            {
                return word == "hook";
            }
        }
        previous = word;
    }
    // A flag that lacks its value has taken the word.
    true
}

/// The store that this run names by flag, by variable or by default.
pub fn store_location() -> Result<Location> {
    let arguments = arguments();
    let flags = arguments.iter().take_while(|word| *word != "--");
    let named = flags.enumerate().find_map(|(at, word)| match word.to_str()? {
        "--store" => arguments.get(at + 1).filter(|value| *value != "hook").map(Location::from),
        word => word.strip_prefix("--store=").map(Location::from),
    });
    named.filter(|location| !location.expose().is_empty()).map_or_else(Store::default_location, Ok)
}

/// Names a flag but never a value, which may hold a password.
pub fn describe(error: &clap::Error) -> Error {
    let argument = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    let flag = argument
        .split(['=', ' '])
        .next()
        .filter(|flag| flag.starts_with('-'))
        .unwrap_or("an argument");
    invalid(format!("the hook did nothing, since {flag} is unknown or misused"))
        .with_hint("run `memcore init` to mend the settings")
}
