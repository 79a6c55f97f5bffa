//! Keeping a scope and a folder in step.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use memcore::{Error, ErrorKind, Result, ScopeKind, SyncOptions, SyncReport};
use memcore_host::Access;
use memcore_host::team::{self, Checkout, Position};

use super::target::Authority;
use crate::context::Context;
use crate::failure::{Failure, Outcome, invalid};
use crate::output::{BAD, NOTE, Out, count, emit, line, paint, with_progress};

/// The most paths of one kind that are listed, but for those that need attention.
const MOST_LISTED: usize = 20;

/// Keep the notes and a folder of Markdown in step, both ways
///
/// Each note is a file, which you can edit, rename and commit. On another branch than the trunk,
/// notes only go out, so that it changes nobody's memory. On an old commit, nothing is synced.
#[derive(Args)]
pub struct SyncFolder {
    /// The folder [default: the team's, which `memcore init --team` makes]
    folder: Option<PathBuf>,
    /// The scope to sync [default: the workspace]
    #[arg(long, short, requires = "folder")]
    scope: Option<ScopeKind>,
    /// Say what would be done, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Forget the notes whose files you have deleted. In git, only on the trunk's tip
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    authority: Authority,
}

impl SyncFolder {
    pub fn run(self, context: &Context) -> Outcome {
        let folder = self.folder.clone().map_or_else(|| team_folder(context), Ok)?;
        let checkout = Checkout::of(&folder, &context.options.store_location()?)?;
        if self.prune && checkout.position != Position::Tip {
            let cause =
                "this is not the trunk's tip, so a missing file may never have been deleted";
            let refusal = Error::new(ErrorKind::Denied, cause);
            return Err(refusal
                .with_hint("switch to the trunk and pull, or leave out --prune")
                .into());
        }
        if checkout.position == Position::Detached {
            let explain = |out: &mut Out, _: &SyncReport| writeln!(out, "{}", Checkout::DETACHED);
            return emit(context.options.json, &SyncReport::default(), explain);
        }
        let memory = if self.dry_run {
            match self.authority.memory_for(context, Access::Read) {
                // A dry run makes no store, and an empty one would take in the same.
                Err(error) if error.kind() == ErrorKind::NotFound && !context.is_agents_shell() => {
                    memcore::Store::in_memory().memory(context.identity(Access::Read)?)?
                }
                memory => memory?,
            }
        } else {
            self.authority.memory(context)?
        };
        let has_workspace = memory.identity().scope(ScopeKind::Workspace).is_ok();
        let scope = self.scope.or(has_workspace.then_some(ScopeKind::Workspace));
        let options = SyncOptions::from(scope).prune(self.prune);
        let options =
            if scope == Some(ScopeKind::Branch) { options } else { checkout.limit(options) };
        let report =
            with_progress("Syncing", |_| memory.sync_dir(&folder, options.dry_run(self.dry_run)))?;
        if !self.dry_run {
            checkout.note_synced()?;
        }
        emit(context.options.json, &report, |out, report| {
            list_changes(out, report)?;
            // What a note says reaches a model only through the fence.
            list_attention(out, report, !context.is_read_by_model())?;
            let lead = if self.dry_run { "Would sync" } else { "Synced" };
            writeln!(out, "{lead}: {}.", summary(report))
        })?;
        report.skipped.first().map_or(Ok(()), |file| Err(Failure::Reported(file.kind)))
    }
}

fn team_folder(context: &Context) -> Result<PathBuf> {
    let repository = super::team::joined(context)?.ok_or_else(|| {
        invalid("this workspace has no team folder here").with_hint(
            "name a folder, run `memcore init --team` to make one, or `memcore init` to join one",
        )
    })?;
    team::notes_folder(&repository)
}

fn changes(report: &SyncReport) -> [(&'static str, &[String]); 6] {
    [
        ("added", &report.added),
        ("updated", &report.updated),
        ("forgotten", &report.forgotten),
        ("proposed", &report.proposed),
        ("written", &report.written),
        ("removed", &report.removed),
    ]
}

fn list_changes(out: &mut Out, report: &SyncReport) -> io::Result<()> {
    for (what, paths) in changes(report) {
        let most = if what == "forgotten" { usize::MAX } else { MOST_LISTED };
        paths.iter().take(most).try_for_each(|path| writeln!(out, "{what} {}", line(path)))?;
        if paths.len() > most {
            writeln!(out, "{what} {} more", paths.len() - most)?;
        }
    }
    Ok(())
}

/// Lists what a person should look at. With `quotes`, that includes what the directives say.
pub fn list_attention(out: &mut Out, report: &SyncReport, quotes: bool) -> io::Result<()> {
    let mut tell = |style, what: &str, subject: &str, why: &str| {
        writeln!(out, "{} {}: {}", paint(style, what), line(subject), line(why))
    };
    for it in &report.directives {
        tell(NOTE, it.kind.as_str(), &it.path, if quotes { &it.text } else { "see the note" })?;
    }
    for path in &report.divergent {
        tell(NOTE, "divergent", path, "both sides changed it, and nothing was lost")?;
    }
    for path in &report.left {
        tell(NOTE, "left", path, "it comes in once it is on the trunk")?;
    }
    for id in report.erased.iter().map(|id| id.short()) {
        tell(NOTE, "erased", &id, &format!("`memcore erase {id}` removes it from this store too"))?;
    }
    report.unread_fields.iter().try_for_each(|it| tell(NOTE, "warning", &it.path, &it.reason))?;
    report.skipped.iter().try_for_each(|it| tell(BAD, "skipped", &it.path, &it.reason))
}

pub fn summary(report: &SyncReport) -> String {
    let counted = changes(report).into_iter().filter(|(_, paths)| !paths.is_empty());
    let mut parts: Vec<_> = counted
        .map(|(what, paths)| {
            let noun = if matches!(what, "written" | "removed") { "file" } else { "note" };
            format!("{} {what}", count(paths.len(), noun))
        })
        .collect();
    if !report.skipped.is_empty() {
        parts.push(format!("{} skipped", count(report.skipped.len(), "file")));
    }
    if parts.is_empty() { "nothing has changed".to_owned() } else { parts.join(", ") }
}
