//! The report that `init` prints.

use std::io::{self, Write};

use memcore::{ExportReport, ImportReport, Skipped};
use memcore_host::{FileChange, Findings, MemoryFolder, clients};
use serde::Serialize;

use super::meaning::Meaning;
use crate::commands::doctor::describe_findings;
use crate::output::{BAD, FAINT, GOOD, NOTE, Out, count, line, paint, row};

#[derive(Serialize)]
pub struct SetUp {
    pub dry_run: bool,
    pub clients: Vec<&'static str>,
    pub workspace: String,
    /// True if a dry run generated the name's random suffix, so the real run will get another.
    #[serde(skip)]
    pub is_name_provisional: bool,
    pub former_workspace: Option<String>,
    pub fleet: Option<String>,
    /// The fleet that it has left.
    pub former_fleet: Option<String>,
    pub auto_merge: bool,
    pub store: String,
    pub command: String,
    pub capture: bool,
    pub eagerness: memcore::Eagerness,
    pub meaning: Option<Meaning>,
    pub files: Vec<FileChange>,
    pub imports: Vec<Imported>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub team: Option<super::team::Team>,
    /// What is left for the user to do, or to know.
    #[serde(flatten)]
    pub cautions: Findings,
}

#[derive(Serialize)]
pub struct Undone {
    pub dry_run: bool,
    /// The fleet that it has left.
    pub former_fleet: Option<String>,
    pub files: Vec<FileChange>,
    pub exports: Vec<Exported>,
    /// The command that would export, if this run did not.
    #[serde(skip)]
    pub hand_back: Option<String>,
}

#[derive(Serialize)]
pub struct Exported {
    #[serde(flatten)]
    pub target: MemoryFolder,
    /// `None` in a dry run.
    pub report: Option<ExportReport>,
}

#[derive(Serialize)]
pub struct Imported {
    #[serde(flatten)]
    pub source: MemoryFolder,
    /// `None` in a dry run, or if it was left out.
    pub report: Option<ImportReport>,
    /// The other scope that it was imported into, because of which it was left out.
    pub imported_into: Option<String>,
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
    done.fleet.iter().try_for_each(|name| row(out, "fleet", name))?;
    describe_leaving(out, done.former_fleet.as_deref())?;
    if done.auto_merge {
        row(out, "branches", "a merged branch's notes are merged too, unless they clash")?;
    }
    row(out, "store", &done.store)?;
    row(out, "capture", if done.capture { "on" } else { "off" })?;
    row(out, "eagerness", done.eagerness.as_str())?;
    row(out, "meaning", done.meaning.as_ref().map_or("off", |it| &it.embedder))?;
    if let Some(report) = done.meaning.as_ref().and_then(|it| it.report.as_ref()) {
        let embedded = count(report.embedded, "record");
        row(out, "", &format!("{embedded} embedded with {}", report.model))?;
    }
    for FileChange { file, change, purpose, .. } in &done.files {
        row(out, change, &file.to_string_lossy())?;
        writeln!(out, "{:9} {}", "", paint(FAINT, purpose))?;
    }
    for Imported { source, report, imported_into } in &done.imports {
        if let Some(scope) = imported_into {
            row(out, "left out", &source.folder.to_string_lossy())?;
            row(out, "", &format!("It went into {scope}, so its files may be out of date."))?;
            row(out, "", "To bring the notes along, `memcore export` there and `import` here.")?;
            continue;
        }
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
    done.team.iter().try_for_each(|team| team.describe(out))?;
    writeln!(out)?;
    describe_findings(out, &done.cautions)?;
    if done.dry_run {
        return writeln!(out, "\n{DRY_RUN}");
    }
    let names: Vec<_> =
        done.clients.iter().filter_map(|id| Some(clients::named(id)?.name())).collect();
    writeln!(
        out,
        "\n{} Start or restart {} in any worktree of this repository.",
        paint(GOOD, "Ready."),
        names.join(" or ")
    )?;
    writeln!(
        out,
        "`memcore doctor` checks the set-up, and `memcore init --undo` puts the settings back."
    )
}

fn describe_leaving(out: &mut Out, fleet: Option<&str>) -> io::Result<()> {
    let Some(name) = fleet else { return Ok(()) };
    row(out, "leave", &format!("the fleet {name}, whose notes stay in the store"))
}

pub fn describe_undone(out: &mut Out, done: &Undone) -> io::Result<()> {
    describe_leaving(out, done.former_fleet.as_deref())?;
    for Exported { target, report } in &done.exports {
        row(out, "export", &target.folder.to_string_lossy())?;
        let Some(report) = report else { continue };
        let (written, removed) = (count(report.written.len(), "file"), report.removed.len());
        row(out, "", &format!("{written} written, {removed} removed"))?;
        for Skipped { path, reason, .. } in &report.skipped {
            writeln!(out, "{:9} {} {}: {}", "", paint(BAD, "skipped"), line(path), line(reason))?;
        }
    }
    if done.files.is_empty() && done.exports.is_empty() && done.former_fleet.is_none() {
        return writeln!(out, "There is nothing to undo in this repository.");
    }
    for FileChange { file, change, purpose, .. } in &done.files {
        row(out, change, &file.to_string_lossy())?;
        if matches!(*change, "left" | "kept") {
            row(out, "", purpose)?;
        }
    }
    if done.dry_run {
        return writeln!(out, "\n{DRY_RUN}");
    }
    let is_whole = done.files.iter().all(|file| !matches!(file.change, "left" | "kept"));
    let settings = if is_whole { "The settings" } else { "The other settings" };
    writeln!(out, "\n{settings} are back. The store and the workspace's name stay.")?;
    done.hand_back.iter().try_for_each(|command| {
        let stale = "Auto memory is as it was before `init`";
        writeln!(out, "{stale}. `{}` hands the current notes back to it.", line(command))
    })
}
