//! The committed file that names a team's workspace, and when a clone may use that name.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};

use memcore::{Error, ErrorKind, Identity, Location, Result, ScopeKind, Store};
use serde_json::{Value, json};

use crate::failure::invalid;
use crate::git::Repository;
use crate::options::UNNAMED;
use crate::state::{Folder, Slot};
use crate::workspace::Workspace;

const FILE: &str = ".memcore/team.json";
const LARGEST: u64 = 1 << 16;

/// What `.memcore/team.json` says.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Manifest {
    /// The name that the team gives its workspace.
    pub workspace: String,
    /// Its other keys, such as `store` or `fleet`, which are never obeyed.
    pub ignored: Vec<String>,
}

impl Manifest {
    /// Reads it from the worktree, or else from the trunk. `None` if the repository has no team.
    ///
    /// # Errors
    /// `InvalidInput`, `Denied` or `Storage` if it is damaged, a link, or cannot be read.
    pub fn read(repository: &Repository) -> Result<Option<Self>> {
        let file = super::without_links(repository, FILE)?;
        let bytes = if file.is_file() {
            let mut bytes = Vec::new();
            let read =
                fs::File::open(&file).and_then(|it| it.take(LARGEST).read_to_end(&mut bytes));
            Some(read.map(|_| bytes).map_err(|cause| failure("read", &cause)))
        } else {
            Self::on_the_trunk(repository)
        };
        bytes.map(|bytes| Self::parse(&bytes?)).transpose()
    }

    /// A repository in which git cannot be run is taken to have no team.
    fn on_the_trunk(repository: &Repository) -> Option<Result<Vec<u8>>> {
        let workspace =
            Workspace { trunk: repository.likely_trunk().ok()?, ..Workspace::default() };
        let (_, tip) = super::trunk(repository, &workspace).ok()??;
        Some(repository.committed(&tip, Some(FILE)).ok()?.pop()?.1)
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        let damaged = |cause: &str| {
            invalid(format!("{FILE} {cause}")).with_hint(r#"make it say {"workspace": "NAME"}"#)
        };
        let text = memcore::internal::decode_text(bytes).map_err(|_| damaged("is not text"))?;
        let mut members: BTreeMap<String, Value> = serde_json::from_str(&text)
            .map_err(|cause| damaged(&format!("is damaged at line {}", cause.line())))?;
        let is_a_name = |name: &String| {
            name != UNNAMED && Identity::new().workspace(name).scope(ScopeKind::Workspace).is_ok()
        };
        match members.remove("workspace") {
            Some(Value::String(workspace)) if is_a_name(&workspace) => {
                Ok(Self { workspace, ignored: members.into_keys().collect() })
            }
            _ => Err(damaged("names no workspace")),
        }
    }

    /// Writes the file, for the user to commit.
    ///
    /// # Errors
    /// `Denied` if its place is a symbolic link, and `Storage` if it cannot be written.
    pub fn create(repository: &Repository, workspace: &str) -> Result<()> {
        let file = super::without_links(repository, FILE)?;
        fs::create_dir_all(repository.root.join(super::FOLDER))
            .and_then(|()| fs::write(file, format!("{:#}\n", json!({"workspace": workspace}))))
            .map_err(|cause| failure("written", &cause))
    }
}

fn failure(action: &str, cause: &io::Error) -> Error {
    Error::new(ErrorKind::Storage, format!("{FILE} cannot be {action}: {cause}"))
        .with_hint("check its permissions")
}

fn claim(store: &Location, workspace: &str) -> Result<Slot<()>> {
    Ok(Folder::of(store)?.slot("workspace", &[workspace]))
}

/// Records that a repository uses this name, so that no clone takes it while it has no notes.
///
/// # Errors
/// `Storage` if the store's folder cannot be written.
pub fn claim_name(store: &Location, workspace: &str) -> Result<()> {
    claim(store, workspace)?.mark()
}

/// Returns true if the store has no workspace of this name, so that a clone may take it.
///
/// # Errors
/// Whatever reading the store fails with.
pub fn is_name_free(store: &Location, workspace: &str) -> Result<bool> {
    let scopes = match Store::options().create(false).open(store) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        opened => opened?.admin().scopes()?,
    };
    let is_used = scopes.iter().any(|info| info.scope.workspace() == Some(workspace));
    Ok(!is_used && !claim(store, workspace)?.may_exist())
}
