//! The subcommands. Each is its arguments, with a `run` that carries it out.

mod completions;

use clap::Subcommand;

use crate::context::Context;
use crate::failure::Outcome;

macro_rules! commands {
    ($($name:ident($arguments:ty),)*) => {
        /// Each one's help is the comment on its arguments.
        #[derive(Subcommand)]
        pub enum Command {
            $($name($arguments),)*
        }

        impl Command {
            pub fn run(self, context: &Context) -> Outcome {
                match self {
                    $(Self::$name(arguments) => arguments.run(context),)*
                }
            }
        }
    };
}

commands! {
    Completions(completions::Completions),
}
