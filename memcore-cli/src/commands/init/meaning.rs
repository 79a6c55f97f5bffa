//! Choosing the embedder that a repository's agents use.

use std::path::Path;
use std::process::{Command, Stdio};

use clap::Args;
use memcore::{
    Embed, EmbedReport, Embedder, Error, ErrorKind, Location, Result, Store, StoreOptions,
};
use memcore_host::{Findings, program_path};
use serde::Serialize;

use crate::commands::embed::{catch_up, embedder};
use crate::failure::invalid;

const LOCAL: &str = "memcore-embed";

#[derive(Args, Clone)]
pub struct MeaningFlags {
    /// Recall by meaning too, with the program memcore-embed. Downloads MODEL, which is OWNER/NAME
    /// on huggingface.co or a folder [default: the earlier one, or memcore-embed's own]
    #[arg(long, value_name = "MODEL", conflicts_with = "undo")]
    meaning: Option<Option<String>>,
    /// Recall by words alone
    #[arg(long, conflicts_with_all = ["meaning", "undo"])]
    no_meaning: bool,
}

/// The embedder that was set up.
#[derive(Serialize)]
pub struct Meaning {
    pub embedder: String,
    /// `None` in a dry run, or if embedding failed.
    pub report: Option<EmbedReport>,
}

impl MeaningFlags {
    pub fn is_asked_for(&self) -> bool {
        self.meaning.is_some()
    }

    /// Returns the embedder's command line. One that is newly chosen is made ready, and tried.
    pub fn choose(
        &self,
        given: Option<&str>,
        earlier: Option<&str>,
        dry_run: bool,
    ) -> Result<Option<String>> {
        let command = match (&self.meaning, given) {
            _ if self.no_meaning => return Ok(None),
            (None, None) => return Ok(earlier.map(str::to_owned)),
            (None, Some(given)) if embedder(given)?.is_none() => return Ok(None),
            (None, Some(given)) => {
                let mut command = shell_words::split(given).unwrap_or_default();
                for program in command.iter_mut().take(1) {
                    *program = program_path(program)?;
                }
                command
            }
            (Some(model), _) => {
                let command = local(model.as_deref(), earlier)?;
                download(&command, dry_run)?;
                command
            }
        };
        if !dry_run {
            Embedder::program(&command).embed_query("Does the embedder work?")?;
        }
        Ok(Some(shell_words::join(command)))
    }
}

impl Meaning {
    /// Embeds what the store already holds. The set-up works without that, so a failure only warns.
    pub fn start(command: String, store: Option<&Location>, cautions: &mut Findings) -> Self {
        let run = |store: &Location| {
            let options =
                embedder(&command)?.into_iter().fold(Store::options(), StoreOptions::embedder);
            catch_up(&options.open(store)?.admin(), Embed::new())
        };
        let outcome = store.map(run).transpose();
        if let Err(error) = &outcome {
            cautions.check("meaning", |check| {
                let message = format!("the notes were not embedded: {}", error.cause_text());
                check.warning(message, "mend that, and run `memcore embed`");
                Ok(String::new())
            });
        }
        Self { report: outcome.ok().flatten(), embedder: command }
    }
}

/// Returns `memcore-embed` and its flags. Paths are absolute and variables are spelled out, since
/// the server runs in other directories and in the client's environment.
fn local(model: Option<&str>, earlier: Option<&str>) -> Result<Vec<String>> {
    let program = program_path(LOCAL).map_err(|error| {
        error.with_hint("install memcore-embed, which is a package of its own, with pip or cargo")
    })?;
    let earlier = earlier.and_then(|it| shell_words::split(it).ok()).unwrap_or_default();
    let was_local =
        earlier.first().and_then(|it| Path::new(it).file_stem()) == Some(LOCAL.as_ref());
    let kept = |flag: &str| {
        let pair = earlier.windows(2).find(|pair| was_local && pair[0] == flag);
        pair.map(|pair| pair[1].clone())
    };
    let model = match model {
        Some(folder) if folder.starts_with('.') => Some(absolute(folder.as_ref())?),
        name => name.map(str::to_owned),
    };
    let models = std::env::var_os("MEMCORE_MODELS").filter(|folder| !folder.is_empty());
    let models = models.map(|folder| absolute(folder.as_ref())).transpose()?;
    let mut command = vec![program];
    for (flag, value) in [("--model", model), ("--models", models)] {
        command.extend(value.or_else(|| kept(flag)).into_iter().flat_map(|it| [flag.into(), it]));
    }
    Ok(command)
}

fn absolute(path: &Path) -> Result<String> {
    let resolved = crate::commands::doctor::resolved(path);
    resolved.into_os_string().into_string().map_err(|path| {
        invalid(format!("{path:?} is not Unicode, so settings cannot name it"))
            .with_hint("rename it")
    })
}

/// The program says for itself, on standard error, what it fetches and why it fails.
fn download(command: &[String], dry_run: bool) -> Result<()> {
    let mut download = Command::new(&command[0]);
    download.args(&command[1..]).arg("download").args(dry_run.then_some("--dry-run"));
    let cause = match download.stdin(Stdio::null()).stdout(Stdio::null()).status() {
        Ok(status) if status.success() => return Ok(()),
        Ok(_) => "could not get the model".to_owned(),
        Err(cause) => format!("could not be started ({cause})"),
    };
    Err(Error::new(ErrorKind::Storage, format!("{LOCAL} {cause}, so nothing was changed"))
        .with_hint("mend that and run this again, or leave --meaning out"))
}
