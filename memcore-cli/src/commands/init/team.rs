//! Starting a team's folder, or joining the one that a clone has brought.

use std::io;

use memcore::{Location, Memory, Result, ScopeKind, SyncReport};
use memcore_host::team::{self, Checkout, Manifest, Position};
use memcore_host::{Options, Repository, Workspace};
use serde::Serialize;

use crate::commands::sync::{list_attention, summary};
use crate::output::{Out, row, with_progress};

/// What `init` does about the team, and has done.
#[derive(Serialize)]
pub struct Team {
    /// Whether the workspace's notes go out, as `--team` asks.
    writes: bool,
    /// Whether the folder is new.
    is_new: bool,
    /// The team's name for the workspace, if this clone takes it.
    #[serde(skip)]
    pub name: Option<String>,
    warnings: Vec<String>,
    /// `None` in a dry run, or if the trunk has no notes.
    report: Option<SyncReport>,
}

impl Team {
    /// Returns `None` if there is no team, and none is asked for. `has_name` says that the
    /// repository's workspace is named already, by the operator or by an earlier run.
    pub fn plan(
        writes: bool,
        repository: &Repository,
        store: &Location,
        has_name: bool,
    ) -> Result<Option<Self>> {
        let mut plan =
            Self { writes, is_new: false, name: None, warnings: Vec::new(), report: None };
        if writes {
            team::notes_folder(repository)?;
        }
        match Manifest::read(repository) {
            Ok(None) if writes => plan.is_new = true,
            Ok(None) => return Ok(None),
            // The notes can come in without it.
            Err(error) => plan.warnings.push(error.to_string()),
            Ok(Some(Manifest { workspace, ignored, .. })) => {
                if !ignored.is_empty() {
                    plan.warnings.push(format!(
                        "team.json also has {ignored:?}, which only your own flags can set"
                    ));
                }
                if has_name {
                    // The notes come into the workspace that it has.
                } else if team::is_name_free(store, &workspace)? {
                    plan.name = Some(workspace);
                } else {
                    plan.warnings.push(format!(
                        "the store has a workspace {workspace:?} already, so this clone has its \
                         own; if they are one project, run `memcore init --workspace={}`",
                        shell_words::quote(&workspace)
                    ));
                }
            }
        }
        Ok(Some(plan))
    }

    /// Takes in the trunk's notes, and with `--team` writes the folder.
    pub fn carry_out(
        &mut self,
        repository: &Repository,
        workspace: &Workspace,
        memory: &Memory,
        store: &Location,
    ) -> Result<()> {
        if self.is_new {
            Manifest::create(repository, &workspace.name)?;
        }
        if self.writes {
            let folder = team::notes_folder(repository)?;
            let checkout = Checkout::of(&folder, store)?;
            if checkout.position == Position::Detached {
                self.warnings.push(Checkout::DETACHED.to_owned());
                return Ok(());
            }
            let options = checkout.limit(ScopeKind::Workspace.into());
            self.report = Some(with_progress("Syncing", |_| memory.sync_dir(&folder, options))?);
            checkout.note_synced()?;
            self.warnings.extend(team::uncommitted(repository).err().map(|it| it.to_string()));
            return Ok(());
        }
        let mut options = Options::default();
        options.store = Some(store.clone());
        match with_progress("Syncing", |_| team::catch_up(&options, &repository.root, true)) {
            Ok(report) => self.report = report,
            // The rest is set up, and the next session's start tries again.
            Err(error) => self.warnings.push(format!("the team's notes did not come in: {error}")),
        }
        Ok(())
    }

    pub fn describe(&self, out: &mut Out) -> io::Result<()> {
        let what = if self.writes {
            ".memcore has the workspace's name and its shared notes. Read it, then commit it."
        } else {
            "The notes in .memcore come in as they are committed on the trunk."
        };
        row(out, "team", what)?;
        if let Some(report) = &self.report {
            row(out, "", &summary(report))?;
            list_attention(out, report, true)?;
        }
        self.warnings.iter().try_for_each(|warning| row(out, "warning", warning))
    }
}
