//! The file that says for which clients a repository is set up.
//!
//! It is in git's common directory, so worktrees share it and no clone can bring one.

use std::collections::BTreeMap;
use std::path::Path;

use memcore::Result;
use serde::{Deserialize, Serialize};

use crate::clients::settings::files::{self, Rewrite, unusable_file};
use crate::git::{CLIENTS_FILE, Repository};

/// What `init` was asked for, apart from what the workspace's file holds.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Enrolment {
    pub capture: bool,
}

fn read(file: &Path) -> Result<(Option<String>, BTreeMap<String, Enrolment>)> {
    let text = files::read(file)?;
    let all = serde_json::from_str(text.as_deref().unwrap_or("{}"));
    Ok((text, all.map_err(|cause| unusable_file(file, &cause.to_string()))?))
}

pub fn of(repository: &Repository, client: &str) -> Result<Option<Enrolment>> {
    in_git_dir(&repository.common_dir, client)
}

pub fn in_git_dir(common_dir: &Path, client: &str) -> Result<Option<Enrolment>> {
    Ok(read(&common_dir.join(CLIENTS_FILE))?.1.remove(client))
}

/// Returns the rewrite that enrols the repository, or with `None` takes it out.
pub fn set(repository: &Repository, client: &str, new: Option<Enrolment>) -> Result<Rewrite> {
    let file = repository.common_dir.join(CLIENTS_FILE);
    let (before, mut all) = read(&file)?;
    match new {
        Some(enrolment) => all.insert(client.to_owned(), enrolment),
        None => all.remove(client),
    };
    let after = (!all.is_empty()).then(|| format!("{:#}\n", serde_json::json!(all)));
    Ok(Rewrite { file, before, after })
}
