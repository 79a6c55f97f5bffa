//! The report that `init` prints.

use std::io::{self, Write};

use memcore::ImportReport;
use memcore_host::{FileChange, MemoryFolder};
use serde::Serialize;

use crate::output::{BAD, FAINT, GOOD, HEADING, NOTE, Out, count, line, paint};

#[derive(Serialize)]
pub struct SetUp {
    pub dry_run: bool,
    pub workspace: String,
    /// True if a dry run generated the name's random suffix, so the real run will get another.
    #[serde(skip)]
    pub is_name_provisional: bool,
    pub former_workspace: Option<String>,
    pub store: String,
    pub command: String,
    pub capture: bool,
    pub files: Vec<FileChange>,
    pub imports: Vec<Imported>,
}

#[derive(Serialize)]
pub struct Undone {
    pub dry_run: bool,
    pub files: Vec<FileChange>,
}

#[derive(Serialize)]
pub struct Imported {
    #[serde(flatten)]
    pub source: MemoryFolder,
    /// `None` in a dry run.
    pub report: Option<ImportReport>,
}

fn row(out: &mut Out, label: &str, text: &str) -> io::Result<()> {
    writeln!(out, "{} {}", paint(HEADING, format!("{label:>9}")), line(text))
}

const DRY_RUN: &str = "This was a dry run: nothing has been changed.";

pub fn describe_set_up(out: &mut Out, done: &SetUp) -> io::Result<()> {
    row(out, "workspace", &done.workspace)?;
    if done.is_name_provisional {
        row(out, "", "The suffix is random, and will differ. --workspace chooses the name.")?;
    }
    if let Some(former) = &done.former_workspace {
        row(
            out,
            "",
            &format!("It was {former}, whose memory stays in the store under that name."),
        )?;
    }
    row(out, "store", &done.store)?;
    row(out, "capture", if done.capture { "on" } else { "off" })?;
    for FileChange { file, change, purpose, .. } in &done.files {
        row(out, change, &file.to_string_lossy())?;
        writeln!(out, "{:9} {}", "", paint(FAINT, purpose))?;
    }
    for Imported { source, report } in &done.imports {
        let owner = source.agent.as_ref().map(|agent| format!(" of {agent}")).unwrap_or_default();
        row(
            out,
            "import",
            &format!("{} into the {} scope{owner}", source.folder.display(), source.scope),
        )?;
        let Some(report) = report else { continue };
        let others = [
            (&report.updated, "updated"),
            (&report.proposed, "waiting for review"),
            (&report.unchanged, "already there"),
            (&report.stale, "older than the store's"),
        ];
        let others = others.iter().filter(|(paths, _)| !paths.is_empty());
        let others: String =
            others.map(|(paths, outcome)| format!(", {} {outcome}", paths.len())).collect();
        row(out, "", &format!("{} added{others}", count(report.added.len(), "note")))?;
        for (style, word, files) in
            [(BAD, "skipped", &report.skipped), (NOTE, "warning", &report.unread_fields)]
        {
            for file in files {
                writeln!(
                    out,
                    "{:9} {} {}: {}",
                    "",
                    paint(style, word),
                    line(&file.path),
                    line(&file.reason)
                )?;
            }
        }
    }
    if done.imports.is_empty() {
        row(out, "import", "no auto memory was found")?;
    }
    if done.dry_run {
        return writeln!(out, "\n{DRY_RUN}");
    }
    writeln!(
        out,
        "\n{} Start or restart Claude Code in any worktree of this repository.",
        paint(GOOD, "Ready.")
    )?;
    writeln!(
        out,
        "`memcore doctor` checks the set-up, and `memcore init --undo` puts the settings back."
    )
}

pub fn describe_undone(out: &mut Out, done: &Undone) -> io::Result<()> {
    if done.files.is_empty() {
        return writeln!(out, "There is nothing to undo in this repository.");
    }
    done.files
        .iter()
        .try_for_each(|changed| row(out, changed.change, &changed.file.to_string_lossy()))?;
    let closing =
        "The settings are back. The store, the workspace's name and your memory files stay.";
    writeln!(out, "\n{}", if done.dry_run { DRY_RUN } else { closing })
}
