//! Embedding the records that lack vectors.

use std::io::Write;

use clap::Args;
use memcore::{Admin, EmbedReport, Embedder, Result};
use memcore_host::Access;

use crate::context::Context;
use crate::failure::{Outcome, invalid};
use crate::output::{count, emit, line, with_progress};

/// Embed the records that lack vectors, so that they can be recalled by meaning
///
/// Writers go on meanwhile. What is done stays done if you stop it.
#[derive(Args)]
pub struct Embed {
    /// Only count the records that lack vectors
    #[arg(long)]
    dry_run: bool,
    /// First delete the vectors of every other model
    #[arg(long)]
    prune: bool,
}

impl Embed {
    pub fn run(self, context: &Context) -> Outcome {
        context.require_operator()?;
        if context.options.for_host().embedder()?.is_none() {
            let hint = "run `memcore init --meaning`, or pass --embedder";
            return Err(invalid("no embedder is set up").with_hint(hint).into());
        }
        let options = memcore::Embed::new().dry_run(self.dry_run).prune(self.prune);
        let report = catch_up(&context.admin(Access::Read)?, options)?;
        emit(context.options.json, &report, |out, report| {
            let model = line(&report.model);
            if self.dry_run {
                writeln!(out, "Would embed {} with {model}.", count(report.remaining, "record"))?;
            } else {
                writeln!(out, "Embedded {} with {model}.", count(report.embedded, "record"))?;
            }
            if report.remaining > 0 && !self.dry_run {
                writeln!(out, "The embedder refused {}.", count(report.remaining, "record"))?;
            }
            if report.withheld > 0 {
                let records = count(report.withheld, "record");
                writeln!(out, "Withheld {records} with what looks like a secret.")?;
            }
            Ok(())
        })
    }
}

/// Embeds under a progress bar.
pub fn catch_up(admin: &Admin, options: memcore::Embed) -> Result<EmbedReport> {
    with_progress("Embedding", |progress| admin.embed_with_progress(options, progress))
}

/// Returns the embedder that `command` starts, unless that is `none`.
pub fn embedder(command: &str) -> Result<Option<Embedder>> {
    let mut options = memcore_host::Options::default();
    options.embedder = Some(command.to_owned());
    options.embedder()
}
