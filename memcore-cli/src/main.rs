//! The `memcore` command. It translates arguments and output; every rule is the library's.

mod claude;
mod commands;
mod context;
mod display;
mod failure;
mod git;
mod mcp;
mod output;
mod prompt;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::context::{Context, Options};

const HELP_WIDTH: usize = 110;

/// Memory for fleets of AI agents: private where it should be, shared in one copy.
#[derive(Parser)]
#[command(name = "memcore", version, after_long_help = failure::EXIT_CODES, max_term_width = HELP_WIDTH)]
#[command(subcommands = [claude::hook::verb()])]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    if claude::hook::is_invoked() {
        return claude::hook::main();
    }
    let Cli { command, options } = Cli::try_parse().unwrap_or_else(|error| failure::exit_for_usage(&error));
    let as_json = options.json;
    let outcome = Context::new(options).map_err(Into::into).and_then(|context| command.run(&context));
    outcome.map_or_else(|failure| failure.report(as_json), |()| ExitCode::SUCCESS)
}
