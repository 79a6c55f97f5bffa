//! The flags that every verb takes.

use clap::builder::FalseyValueParser;
use clap::{Args, FromArgMatches};
use memcore::{Location, Result, ScopeKind};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::prelude::*;

use crate::failure::invalid;

pub const HELP_WIDTH: usize = 110;

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Global options")]
pub struct Options {
    /// The store's folder, postgres:// URL or server's https:// URL [default: memcore in your data directory]
    #[arg(
        long,
        global = true,
        env = "MEMCORE_STORE",
        hide_env_values = true,
        value_name = "LOCATION"
    )]
    pub store: Option<Location>,
    /// The user to act as [default: me, but none on PostgreSQL]
    #[arg(long, global = true, env = "MEMCORE_USER", value_name = "NAME")]
    pub user: Option<String>,
    /// The workspace [default: this git repository's]
    #[arg(long, global = true, env = "MEMCORE_WORKSPACE", value_name = "NAME")]
    pub workspace: Option<String>,
    /// The branch [default: this worktree's; none on the trunk]
    #[arg(long, global = true, env = "MEMCORE_BRANCH", value_name = "NAME")]
    pub branch: Option<String>,
    /// The directory, from the top of the workspace [default: the current one]
    #[arg(long, global = true, env = "MEMCORE_DIR", value_name = "PATH")]
    pub dir: Option<String>,
    /// The agent to act as
    #[arg(long, global = true, env = "MEMCORE_AGENT", value_name = "NAME")]
    pub agent: Option<String>,
    /// The session to act in
    #[arg(long, global = true, env = "MEMCORE_SESSION", value_name = "NAME")]
    pub session: Option<String>,
    /// The fleet, whose notes span workspaces [default: the one that this repository has joined]
    #[arg(long, global = true, env = "MEMCORE_FLEET", value_name = "NAME")]
    pub fleet: Option<String>,
    /// See only these kinds of scope, such as agent,workspace
    #[arg(long, global = true, env = "MEMCORE_SEES", value_name = "KINDS", value_parser = kinds)]
    pub sees: Option<Kinds>,
    /// Write only in these kinds of scope, or in none
    #[arg(long, global = true, env = "MEMCORE_WRITES", value_name = "KINDS", value_parser = kinds)]
    pub writes: Option<Kinds>,
    /// Read no fields from a text's frontmatter
    #[arg(long, global = true, env = "MEMCORE_NO_FRONTMATTER")]
    #[arg(value_parser = FalseyValueParser::new())]
    pub no_frontmatter: bool,
    /// A program that embeds text, to recall by meaning, or none [default: what `init` set up]
    #[arg(
        long,
        global = true,
        env = "MEMCORE_EMBEDDER",
        hide_env_values = true,
        value_name = "COMMAND"
    )]
    pub embedder: Option<String>,
    /// Print JSON, for programs
    #[arg(long, global = true)]
    pub json: bool,
    /// Print commits, lock waits and searches, with their times, on standard error
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

/// With a name of its own, clap takes the list for one value.
type Kinds = Vec<ScopeKind>;

fn kinds(list: &str) -> Result<Kinds> {
    match list.trim() {
        "" | "none" => Ok(Vec::new()),
        list => list.split(',').map(|kind| kind.trim().parse()).collect(),
    }
}

impl Options {
    /// The options that the environment alone gives.
    pub fn from_environment() -> Result<Self> {
        let matches =
            Self::augment_args(clap::Command::new("memcore")).try_get_matches_from(["memcore"]);
        matches.and_then(|matches| Self::from_arg_matches(&matches)).map_err(|_| {
            invalid("one of the MEMCORE_ variables is malformed or not Unicode")
                .with_hint("correct it or unset it")
        })
    }

    /// Returns the flags that say which store to use, and who to act as.
    pub fn for_host(&self) -> memcore_host::Options {
        let mut options = memcore_host::Options::default();
        options.store.clone_from(&self.store);
        options.user.clone_from(&self.user);
        options.workspace.clone_from(&self.workspace);
        options.branch.clone_from(&self.branch);
        options.dir.clone_from(&self.dir);
        options.agent.clone_from(&self.agent);
        options.session.clone_from(&self.session);
        options.fleet.clone_from(&self.fleet);
        options.sees.clone_from(&self.sees);
        options.writes.clone_from(&self.writes);
        options.frontmatter = self.no_frontmatter.then_some(false);
        options.embedder.clone_from(&self.embedder);
        options
    }

    pub fn store_location(&self) -> Result<Location> {
        self.for_host().store_location()
    }

    /// Prints a line for each request on standard error, with its time, as a server's log.
    pub fn start_logging(&self) {
        if self.verbose {
            return self.start_tracing();
        }
        let lines = tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false);
        let ours = Targets::new().with_target("memcore", LevelFilter::INFO);
        let _ = lines.finish().with(ours).try_init();
    }

    /// Prints the library's warnings on standard error, and its spans if `--verbose` was given.
    pub fn start_tracing(&self) {
        let lines = tracing_subscriber::fmt().with_writer(std::io::stderr);
        // Other crates' events may quote a query or a message.
        let ours = |level| Targets::new().with_target("memcore", level);
        let _ = if self.verbose {
            let lines = lines.with_max_level(LevelFilter::DEBUG).with_span_events(FmtSpan::CLOSE);
            lines.finish().with(ours(LevelFilter::DEBUG)).try_init()
        } else {
            lines
                .without_time()
                .with_target(false)
                .finish()
                .with(ours(LevelFilter::WARN))
                .try_init()
        };
    }
}
