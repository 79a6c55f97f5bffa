//! Shell completions.

use std::io::Write;

use clap::{Args, CommandFactory};

use super::Cli;
use crate::context::Context;
use crate::failure::Outcome;

/// Print a script that completes this command in your shell
#[derive(Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, _: &Context) -> Outcome {
        // The generator panics if it cannot write, as on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "memcore", &mut script);
        Ok(std::io::stdout().write_all(&script)?)
    }
}
