//! The clients that one run of `init` is about.

use memcore::Result;
use memcore_host::clients::{ALL, ClaudeCode};
use memcore_host::{Client, FileChange, Findings, InitOptions, MemoryFolder, Repository};

use crate::commands::doctor::name_other_clients;

pub struct Clients(Vec<&'static dyn Client>);

fn is_among(client: &dyn Client, named: &[&dyn Client]) -> bool {
    named.iter().any(|it| it.id() == client.id())
}

impl Clients {
    fn those(is_meant: impl Fn(&dyn Client) -> bool) -> Self {
        Self(ALL.iter().copied().filter(|client| is_meant(*client)).collect())
    }

    /// Returns those that are named, or else Claude Code, with any that are set up already. A
    /// repository has one store and one user, so a new choice must reach them all.
    pub fn to_set_up(named: &[&dyn Client], repository: &Repository) -> Self {
        let named = if named.is_empty() { &[&ClaudeCode as &dyn Client] } else { named };
        Self::those(|client| is_among(client, named) || client.is_wired(repository))
    }

    /// Returns those that are named, or else all.
    pub fn to_undo(named: &[&dyn Client], repository: &Repository) -> Self {
        if named.is_empty() {
            return Self::to_set_up(named, repository);
        }
        Self::those(|client| is_among(client, named))
    }

    /// Returns true if the repository is set up for no other client.
    pub fn are_all(&self, repository: &Repository) -> bool {
        ALL.iter().all(|client| is_among(*client, &self.0) || !client.is_wired(repository))
    }

    pub fn ids(&self) -> Vec<&'static str> {
        self.0.iter().map(|client| client.id()).collect()
    }

    fn gather<T>(&self, each: impl Fn(&dyn Client) -> Result<Vec<T>>) -> Result<Vec<T>> {
        let all = self.0.iter().map(|client| each(*client)).collect::<Result<Vec<_>>>()?;
        Ok(all.into_iter().flatten().collect())
    }

    pub fn wired_options(&self, repository: &Repository) -> Result<InitOptions> {
        let all = self.gather(|client| Ok(vec![client.wired_options(repository)?]))?;
        Ok(all.into_iter().find(|it| *it != InitOptions::default()).unwrap_or_default())
    }

    pub fn memory_folders(&self, repository: &Repository) -> Result<Vec<MemoryFolder>> {
        self.gather(|client| client.memory_folders(repository))
    }

    pub fn wire(
        &self,
        repository: &Repository,
        program: &str,
        options: &InitOptions,
        dry_run: bool,
    ) -> Result<Vec<FileChange>> {
        self.gather(|client| client.wire(repository, program, options, dry_run)).map(each_once)
    }

    /// Every client is planned first, so that one unusable file leaves all as they were.
    pub fn unwire(&self, repository: &Repository, dry_run: bool) -> Result<Vec<FileChange>> {
        let planned = self.gather(|client| client.unwire(repository, true))?;
        let done = if dry_run { planned } else { self.gather(|it| it.unwire(repository, false))? };
        Ok(each_once(done))
    }

    pub fn cautions(&self, repository: &Repository, findings: &mut Findings) {
        self.0.iter().for_each(|client| client.cautions(repository, findings));
        name_other_clients(&self.0, findings);
    }
}

/// Several clients share one file, whose changes are reported as one.
fn each_once(changes: Vec<FileChange>) -> Vec<FileChange> {
    let mut kept: Vec<FileChange> = Vec::new();
    for change in changes {
        match kept.iter_mut().find(|earlier| earlier.file == change.file) {
            Some(earlier) if earlier.change == "unchanged" || change.change == "removed" => {
                *earlier = change;
            }
            Some(_) => {}
            None => kept.push(change),
        }
    }
    kept
}
