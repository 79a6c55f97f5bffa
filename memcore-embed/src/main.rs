//! `memcore-embed` runs a small embedding model on this machine, for memcore's recall by meaning.

mod download;
mod hub;
mod model;
mod recipe;
mod serve;
mod source;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use clap::{Parser, Subcommand};

use crate::model::Model;
use crate::source::Source;

/// Every step of the model allocates its result. With glibc's allocator, a third of the time goes
/// on handing that memory to the system and getting it back.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Turn texts into vectors for memcore, on this machine
///
/// With no command, it answers memcore's requests on standard input and output, and uses no network.
#[derive(Parser)]
#[command(version, after_help = VARIABLES)]
struct Arguments {
    /// OWNER/NAME on huggingface.co, or a folder whose path starts with / or ./
    #[arg(long, global = true, default_value = source::DEFAULT)]
    model: Source,
    /// Where downloads are kept [default: memcore/models in your cache directory]
    #[arg(long, global = true, value_name = "FOLDER")]
    models: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Command>,
}

const VARIABLES: &str = "Environment:
  MEMCORE_MODELS  Stands in for --models
  HF_ENDPOINT     A mirror of huggingface.co";

#[derive(Subcommand)]
enum Command {
    /// Download the model, unless it is here already
    Download {
        /// Say what would be downloaded, and how much
        #[arg(long)]
        dry_run: bool,
    },
}

fn main() -> ExitCode {
    let Arguments { model, models, command } = Arguments::parse();
    let outcome = match (command, &model) {
        (Some(Command::Download { dry_run }), Source::Hub(name)) => model
            .folder(models)
            .and_then(|folder| download::run(name, &folder, dry_run))
            .with_context(|| format!("{name} cannot be downloaded")),
        // A folder needs no download, but whoever asks is about to rely on it.
        (Some(Command::Download { .. }), Source::Folder(_)) => load(&model, models).map(drop),
        (None, _) => match load(&model, models) {
            Ok(model) => serve::run(&model),
            Err(error) => {
                // memcore reads only standard output.
                let _ = serve::say_error(&error);
                return ExitCode::FAILURE;
            }
        },
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    let _ = writeln!(io::stderr(), "error: {error:#}");
    ExitCode::FAILURE
}

fn load(source: &Source, models: Option<PathBuf>) -> Result<Model> {
    let folder = source.folder(models)?;
    let Source::Hub(name) = source else {
        ensure!(folder.is_dir(), "the model {source} is not a folder");
        return Model::load(&folder).with_context(|| format!("the model {source} cannot be run"));
    };
    let flag = if name == source::DEFAULT { String::new() } else { format!(" --model {name}") };
    let remedy = format!("run `memcore-embed download{flag}`");
    ensure!(folder.is_dir(), "{name} has not been downloaded; {remedy}");
    Model::load(&folder).map_err(|cause| anyhow!("{name} is damaged ({cause:#}); {remedy}"))
}
