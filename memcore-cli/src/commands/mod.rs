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
    Init(init::Init),
    Doctor(doctor::Doctor),
    Status(status::Status),
    Ui(ui::Ui),
    Concerns(concerns::Concerns),
    Dismiss(concerns::Dismiss),
    Sessions(sessions::Sessions),
    Shown(shown::Shown),
    Tidy(tidy::Tidy),
    Remember(write::Remember),
    Recall(read::Recall),
    Show(read::Show),
    List(read::List),
    Count(pages::Count),
    Edit(edit::Edit),
    Supersede(write::Supersede),
    CorrectionsTo(corrections::CorrectionsTo),
    Forget(forget::Forget),
    Withdraw(write::Withdraw),
    Confirm(write::Confirm),
    Dispute(write::Dispute),
    Check(check::Check),
    History(history::History),
    Briefing(read::Briefing),
    Why(read::Why),
    Promote(share::Promote),
    Merge(share::Merge),
    Grant(grant::Grant),
    Revoke(grant::Revoke),
    Visit(grant::Visit),
    Review(review::Review),
    Policy(review::Policy),
    Import(folders::Import),
    Export(folders::Export),
    Sync(sync::SyncFolder),
    Scopes(audit::Scopes),
    Log(audit::Log),
    Revert(audit::Revert),
    Erase(erase::Erase),
    Purge(erase::Purge),
    Drop(erase::Drop),
    ExportUser(users::ExportUser),
    RemoveUser(users::RemoveUser),
    DropWorkspace(users::DropWorkspace),
    Gc(erase::Gc),
    Verify(upkeep::Verify),
    Reindex(upkeep::Reindex),
    Embed(embed::Embed),
    Upgrade(upgrade::Upgrade),
    Backup(upkeep::Backup),
    Copy(upkeep::Copy),
    Dump(upkeep::Dump),
    Restore(upkeep::Restore),
    Serve(serve::Serve),
    Token(token::Token),
    Mcp(mcp::Mcp),
    Completions(completions::Completions),
}
