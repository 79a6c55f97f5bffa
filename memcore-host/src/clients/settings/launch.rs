//! The command lines in a client's settings.

use serde_json::Value;

use crate::findings::Check;
use crate::program::locate;

/// A command line, as a hook or a server's entry gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct LaunchCommand {
    pub program: String,
    arguments: Vec<String>,
}

impl LaunchCommand {
    pub fn of(entry: &Value) -> Option<Self> {
        let command = entry["command"].as_str()?;
        let mut words = match entry["args"].as_array() {
            Some(arguments) => [command]
                .into_iter()
                .chain(arguments.iter().filter_map(Value::as_str))
                .map(str::to_owned)
                .collect(),
            None => shell_words::split(command).ok()?,
        }
        .into_iter();
        Some(Self { program: words.next()?, arguments: words.collect() })
    }

    pub fn has(&self, word: &str) -> bool {
        self.arguments.iter().any(|argument| argument == word)
    }

    pub fn flag(&self, name: &str) -> Option<String> {
        let joined = self
            .arguments
            .iter()
            .find_map(|argument| argument.strip_prefix(name)?.strip_prefix('='));
        joined.map(str::to_owned).or(self
            .arguments
            .iter()
            .skip_while(|argument| *argument != name)
            .nth(1)
            .cloned())
    }
}

/// Checks that `program` can be run, and is this command.
pub fn check_program(check: &mut Check<'_>, program: &str, remedy: &str) {
    match locate(program) {
        None => {
            check.problem(format!("the command {program:?} is not there, or cannot be run"), remedy)
        }
        Some(file)
            if dunce::canonicalize(&file).ok()
                != std::env::current_exe().and_then(dunce::canonicalize).ok() =>
        {
            check.warning(
                format!("{program:?} is another copy of memcore than this one"),
                "run `memcore init` with the one to use",
            );
        }
        Some(_) => {}
    }
}
