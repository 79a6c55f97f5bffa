//! The `memcore` command. It translates arguments and output; every rule is the library's.

mod commands;
mod context;
mod display;
mod exit;
mod failure;
mod help;
mod hook;
mod launcher;
mod options;
mod output;
mod prompt;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::commands::{Cli, Command};
use crate::context::Context;

fn main() -> ExitCode {
    if hook::is_invoked(Cli::command) {
        return hook::main();
    }
    if hook::answered_without_arguments() {
        return ExitCode::SUCCESS;
    }
    let Cli { command, options } =
        Cli::try_parse().unwrap_or_else(|error| exit::for_usage(&help::explain(error)));
    match command {
        Command::Serve(_) => options.start_logging(),
        _ => options.start_tracing(),
    }
    let as_json = options.json;
    let serves = matches!(command, Command::Mcp(_));
    let outcome =
        Context::new(options, serves).map_err(Into::into).and_then(|context| command.run(&context));
    outcome.map_or_else(|failure| exit::report(failure, as_json), |()| ExitCode::SUCCESS)
}
