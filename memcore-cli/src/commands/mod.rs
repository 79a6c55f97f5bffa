//! The subcommands. Each is a struct of its arguments, with a `run` method.

mod audit;
mod check;
mod completions;
mod concerns;
mod corrections;
mod doctor;
mod edit;
mod embed;
mod erase;
mod fields;
mod fleet;
mod folders;
mod forget;
mod grant;
mod history;
mod id_or_path;
mod init;
mod mcp;
mod merged;
mod pages;
mod read;
mod review;
mod selection;
mod serve;
mod served;
mod sessions;
mod share;
mod shown;
mod status;
mod sync;
mod target;
mod team;
mod tidy;
mod token;
mod ui;
mod upgrade;
mod upkeep;
mod users;
mod write;

use clap::{Parser, Subcommand};

use crate::context::Context;
use crate::exit::CODES;
use crate::failure::Outcome;
use crate::options::{HELP_WIDTH, Options};

/// Memory for fleets of AI agents: private where it should be, shared in one copy.
#[derive(Parser)]
#[command(name = "memcore", version, after_long_help = CODES, max_term_width = HELP_WIDTH)]
#[command(subcommands = [crate::hook::verb()])]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub options: Options,
}

macro_rules! commands {
    ($($heading:literal { $($name:ident($arguments:ty),)* } $(+ $other:ident)?)*) => {
        /// The headings of the help, each with its verbs as they are spelled here.
        pub const GROUPS: &[(&str, &[&str])] =
            &[$(($heading, &[$(stringify!($name),)* $(stringify!($other))?])),*];

        /// Each one's help is the comment on its arguments.
        #[derive(Subcommand)]
        pub enum Command {
            $($($name($arguments),)*)*
        }

        impl Command {
            pub fn run(self, context: &Context) -> Outcome {
                match self {
                    $($(Self::$name(arguments) => arguments.run(context),)*)*
                }
            }
        }
    };
}

// `hook` has a parser of its own, so that it starts quickly.
commands! {
    "Everyday" {
        Remember(write::Remember),
        Recall(read::Recall),
        List(read::List),
        Count(pages::Count),
        Show(read::Show),
        Edit(edit::Edit),
        Supersede(write::Supersede),
        Forget(forget::Forget),
        History(history::History),
        Status(status::Status),
        Ui(ui::Ui),
    }
    "Setting up" {
        Init(init::Init),
        Doctor(doctor::Doctor),
        Import(folders::Import),
        Export(folders::Export),
        Completions(completions::Completions),
        Mcp(mcp::Mcp),
    } + Hook
    "Keeping notes true" {
        Concerns(concerns::Concerns),
        Dismiss(concerns::Dismiss),
        CorrectionsTo(corrections::CorrectionsTo),
        Check(check::Check),
        Confirm(write::Confirm),
        Dispute(write::Dispute),
        Withdraw(write::Withdraw),
        Tidy(tidy::Tidy),
    }
    "Sharing" {
        Promote(share::Promote),
        Merge(share::Merge),
        Sync(sync::SyncFolder),
        Review(review::Review),
        Policy(review::Policy),
        Grant(grant::Grant),
        Visit(grant::Visit),
        Revoke(grant::Revoke),
    }
    "Watching agents" {
        Briefing(read::Briefing),
        Why(read::Why),
        Sessions(sessions::Sessions),
        Shown(shown::Shown),
        Scopes(audit::Scopes),
        Log(audit::Log),
        Revert(audit::Revert),
    }
    "Serving" {
        Serve(serve::Serve),
        Token(token::Token),
    }
    "Removing data" {
        Erase(erase::Erase),
        Purge(erase::Purge),
        Drop(erase::Drop),
        RemoveUser(users::RemoveUser),
        DropWorkspace(users::DropWorkspace),
        Gc(erase::Gc),
    }
    "Maintaining the store" {
        Verify(upkeep::Verify),
        Reindex(upkeep::Reindex),
        Embed(embed::Embed),
        Upgrade(upgrade::Upgrade),
        Backup(upkeep::Backup),
        Copy(upkeep::Copy),
        Dump(upkeep::Dump),
        Restore(upkeep::Restore),
        ExportUser(users::ExportUser),
    }
}
