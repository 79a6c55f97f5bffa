//! Taking a client's own memory folders in, and handing the notes back to them.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use memcore::{Error, ErrorKind, Identity, Location, Result, Scope, Store, internal};
use memcore_host::{InitOptions, MemoryFolder, Repository, Workspace};
use tempfile::TempDir;

use super::report::{Exported, Imported};
use crate::output::with_progress;

/// Where a repository's notes are kept.
pub struct Place {
    pub location: Location,
    user: Option<String>,
    workspace: String,
    root: PathBuf,
}

/// Names a folder by its owner, since its path changes when the repository is moved.
fn key(folder: &MemoryFolder) -> String {
    let owners = folder.agent.iter().chain(&folder.under);
    owners.fold(folder.scope.to_string(), |kind, owner| format!("{kind}/{owner}"))
}

/// Returns a folder that has the notes of `source` at the path `under`, with their times.
fn staged(source: &Path, under: &str) -> Result<TempDir> {
    let stage = || -> io::Result<TempDir> {
        let top = tempfile::tempdir()?;
        let folder = top.path().join(under);
        fs::create_dir_all(&folder)?;
        for entry in fs::read_dir(source)? {
            let entry = entry?;
            let about = entry.metadata()?;
            if about.is_file() && entry.path().extension().is_some_and(|it| it == "md") {
                let mut copy = File::create(folder.join(entry.file_name()))?;
                io::copy(&mut File::open(entry.path())?, &mut copy)?;
                copy.set_modified(about.modified()?)?;
            }
        }
        Ok(top)
    };
    stage().map_err(|cause| {
        Error::new(ErrorKind::Storage, format!("cannot copy the notes in {source:?}: {cause}"))
            .with_hint("check their permissions, and TMPDIR")
    })
}

impl Place {
    pub fn new(repository: &Repository, choices: &InitOptions, of: &Workspace) -> Result<Self> {
        Ok(Self {
            location: super::location(choices)?,
            user: choices.user.clone(),
            workspace: of.name.clone(),
            root: repository.root.clone(),
        })
    }

    pub fn identity(&self, agent: Option<&String>) -> Identity {
        let identity = Identity::new().root(&self.root).workspace(&self.workspace);
        agent.into_iter().fold(self.user.iter().fold(identity, Identity::user), Identity::agent)
    }

    /// Imports the folders, or with no store only plans to, and records that in `workspace`.
    ///
    /// A folder that was imported elsewhere is left out. Its notes were corrected there, and only
    /// that scope's history can tell that its files are out of date.
    pub fn import(
        &self,
        store: Option<&Store>,
        folders: Vec<MemoryFolder>,
        former: Option<&Self>,
        workspace: &mut Workspace,
    ) -> Result<Vec<Imported>> {
        let mut imports = Vec::new();
        for source in folders.into_iter().filter(|source| source.folder.is_dir()) {
            let here = self.describe(&source)?;
            let mut first = workspace.imported.get(&key(&source)).cloned();
            // Neither the first release nor `memcore import` records where a folder went.
            if let Some(former) = former.filter(|_| first.is_none() && source.under.is_none()) {
                first = Some(former.describe(&source)?)
                    .filter(|there| *there != here && former.may_have_imported(&source));
            }
            let imported_into = first.filter(|first| *first != here);
            let mut report = None;
            if let Some(store) = store.filter(|_| imported_into.is_none()) {
                let memory = store.memory(self.identity(source.agent.as_ref()))?;
                let stage =
                    source.under.as_ref().map(|it| staged(&source.folder, it)).transpose()?;
                let folder = stage.as_ref().map_or(source.folder.as_path(), TempDir::path);
                report = Some(with_progress("Importing", |progress| {
                    memory.import_dir_with_progress(folder, source.scope, progress)
                })?);
            }
            workspace.imported.insert(key(&source), imported_into.clone().unwrap_or(here));
            imports.push(Imported { source, report, imported_into });
        }
        Ok(imports)
    }

    /// Writes each folder's scope back to it.
    pub fn export(
        &self,
        mut folders: Vec<MemoryFolder>,
        dry_run: bool,
        workspace: &mut Workspace,
    ) -> Result<Vec<Exported>> {
        folders.retain(|folder| folder.under.is_none());
        // Of an agent's two folders only the later gets its notes, since the earlier is committed.
        let keys: Vec<_> = folders.iter().map(key).collect();
        let mut is_last = (0..keys.len()).map(|at| !keys[at + 1..].contains(&keys[at]));
        folders.retain(|_| is_last.next() == Some(true));

        let store = Store::options().create(false).open(&self.location)?;
        let mut exports = Vec::new();
        for target in folders {
            let mut report = None;
            if !dry_run {
                let memory = store.memory(self.identity(target.agent.as_ref()))?;
                let export = memory.export_dir(&target.folder, target.scope)?;
                if export.skipped.is_empty() {
                    workspace.imported.insert(key(&target), self.describe(&target)?);
                }
                report = Some(export);
            }
            exports.push(Exported { target, report });
        }
        Ok(exports)
    }

    fn scope(&self, folder: &MemoryFolder) -> Result<Scope> {
        self.identity(folder.agent.as_ref()).scope(folder.scope)
    }

    fn describe(&self, folder: &MemoryFolder) -> Result<String> {
        Ok(format!("{} in {}", self.scope(folder)?, self.location))
    }

    /// Returns true if the folder's scope has held one of its files, or if the store cannot say.
    fn may_have_imported(&self, source: &MemoryFolder) -> bool {
        let look = || -> Result<bool> {
            let store = Store::options().create(false).open(&self.location)?;
            let (scope, memory) =
                (self.scope(source)?, store.memory(self.identity(source.agent.as_ref()))?);
            let mut files = fs::read_dir(&source.folder).into_iter().flatten().flatten();
            let is_known = files.any(|file| {
                let last = internal::last_at_path(&memory, &file.file_name().to_string_lossy());
                last.is_ok_and(|last| last.is_some_and(|record| *record.scope() == scope))
            });
            Ok(is_known)
        };
        look().unwrap_or_else(|error| error.kind() != ErrorKind::NotFound)
    }
}
