//! Finding the repository that a directory belongs to.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use memcore::Result;

use super::{Repository, WORKSPACE_FILE, first_line, output_of, unreadable};
use crate::failure::{denied, invalid};

impl Repository {
    /// Returns the worktree whose memory is used in `dir`, if any. A submodule, or a clone inside a
    /// project, belongs to that project unless it has a workspace of its own.
    ///
    /// # Errors
    /// As for [`innermost`](Self::innermost).
    pub fn discover(dir: &Path) -> Result<Option<Self>> {
        let Some(mut project) = Self::innermost(dir)? else { return Ok(None) };
        let mut inner = project.root.clone();
        while !project.has_workspace()
            && let Some(outer) = inner.parent().and_then(|above| Self::search(above).ok()?)
        {
            inner.clone_from(&outer.root);
            let is_submodule = project.common_dir.starts_with(&outer.common_dir)
                && project.common_dir != outer.common_dir;
            if is_submodule || (outer.has_workspace() && !outer.holds_home()) {
                project = outer;
            }
        }
        Ok(Some(project))
    }

    /// Returns the worktree that git, or jj, would use in `dir`, if any.
    ///
    /// # Errors
    /// `InvalidInput` or `Storage` if there is one that cannot be read. `Denied` if it belongs to
    /// another user, and git's `safe.directory` does not allow it.
    pub fn innermost(dir: &Path) -> Result<Option<Self>> {
        let Ok(dir) = dunce::canonicalize(dir) else { return Ok(None) };
        if env::var_os("GIT_DIR").is_some() {
            return Self::ask_git(&dir).map(Some);
        }
        match Self::search(&dir)? {
            Some(_) if env::var_os("GIT_WORK_TREE").is_some() => Self::ask_git(&dir).map(Some),
            found => Ok(found),
        }
    }

    fn has_workspace(&self) -> bool {
        self.common_dir.join(WORKSPACE_FILE).exists()
    }

    /// A repository of dotfiles has every project inside it, and they are not parts of it.
    fn holds_home(&self) -> bool {
        let home = env::home_dir().and_then(|home| dunce::canonicalize(home).ok());
        home.is_some_and(|home| home.starts_with(&self.root))
    }

    /// A clone cannot bring a `.git` of its own, so whatever is there was made on this machine. It
    /// can bring a `.jj` or a bare repository, so inside a worktree those lead to no other.
    fn search(dir: &Path) -> Result<Option<Self>> {
        let git = dir.ancestors().find_map(|root| Self::at(root).transpose()).transpose()?;
        let found = match git {
            Some(git) => {
                let mut within = dir.ancestors().take_while(|root| *root != git.root);
                let jj = within.find_map(Self::at_jj).filter(|jj| jj.common_dir == git.common_dir);
                Some(jj.unwrap_or(git))
            }
            None => dir.ancestors().find_map(|root| Self::at_jj(root).or_else(|| Self::bare(root))),
        };
        found.iter().try_for_each(Self::check_owner)?;
        Ok(found)
    }

    /// Like git, this passes over a `.git` folder that is no repository, but not such a file.
    pub(super) fn at(root: &Path) -> Result<Option<Self>> {
        let dot_git = root.join(".git");
        let Ok(about) = fs::metadata(&dot_git) else { return Ok(None) };
        if about.is_dir() {
            return Self::new(root, &dot_git);
        }
        let line = about.is_file().then(|| first_line(&dot_git)).flatten().unwrap_or_default();
        let target = line.strip_prefix("gitdir:").map(|target| root.join(target.trim()));
        let found = target.map(|target| Self::new(root, &target)).transpose()?.flatten();
        found.map(Some).ok_or_else(|| {
            invalid(format!("{dot_git:?} does not lead to a git repository"))
                .with_hint("if either was moved, run `git worktree repair`")
        })
    }

    /// In every workspace but the first, `.jj/repo` is a file that holds the path of the first's.
    pub(super) fn at_jj(root: &Path) -> Option<Self> {
        let dot_jj = root.join(".jj");
        let own = dot_jj.join("repo");
        let store = if own.is_file() { dot_jj.join(first_line(&own)?) } else { own }.join("store");
        let git_dir = store.join(first_line(&store.join("git_target"))?);
        let Self { root, common_dir, .. } = Self::new(root, &git_dir).ok()??;
        Some(Self { root, git_dir: common_dir.clone(), common_dir, is_jj: true })
    }

    pub(super) fn bare(dir: &Path) -> Option<Self> {
        let is_git_dir = dir.join("objects").is_dir() && dir.join("refs").is_dir();
        is_git_dir.then(|| Self::new(dir, dir).ok())??
    }

    fn new(root: &Path, git_dir: &Path) -> Result<Option<Self>> {
        let head = git_dir.join("HEAD");
        match fs::symlink_metadata(&head) {
            Ok(_) => {}
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(cause) => return Err(unreadable(&head, &cause)),
        }
        let real = |dir: &Path| dunce::canonicalize(dir).map_err(|cause| unreadable(dir, &cause));
        let git_dir = real(git_dir)?;
        let common_dir = match first_line(&git_dir.join("commondir")) {
            Some(common) => real(&git_dir.join(common))?,
            None => git_dir.clone(),
        };
        Ok(Some(Self { root: root.to_owned(), git_dir, common_dir, is_jj: false }))
    }

    /// Asks git, which alone knows how its variables and settings combine.
    fn ask_git(dir: &Path) -> Result<Self> {
        let ask = |question: &str| {
            let mut git = Command::new("git");
            let answer = output_of(git.current_dir(dir).args(["rev-parse", question]), dir);
            answer.map(|answer| answer.map(PathBuf::from))
        };
        let git_dir = ask("--absolute-git-dir")?.unwrap_or_default();
        // A bare repository has no top.
        let top = ask("--show-toplevel").ok().flatten();
        let root = top.and_then(|top| dunce::canonicalize(top).ok());
        Self::new(root.as_ref().unwrap_or(&git_dir), &git_dir)?.ok_or_else(|| {
            invalid(format!("{git_dir:?} is not a git repository")).with_hint("check GIT_DIR")
        })
    }

    /// The repository's files name the workspace and the store, so another user's are believed only
    /// where git would believe them.
    fn check_owner(&self) -> Result<()> {
        if [&self.root, &self.git_dir, &self.common_dir].into_iter().all(|dir| is_own(dir)) {
            return Ok(());
        }
        let dir = if self.is_jj { &self.common_dir } else { &self.root };
        let mut git = Command::new("git");
        git.current_dir(dir).env_remove("GIT_DIR").args(["rev-parse", "--git-dir"]);
        output_of(&mut git, dir).map(drop).map_err(|error| {
            denied(format!("another user owns this repository, and {}", error.cause_text()))
                .with_hint("if you trust it, add it to git's safe.directory")
        })
    }
}

#[cfg(unix)]
fn is_own(dir: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    fs::metadata(dir).is_ok_and(|about| about.uid() == rustix::process::geteuid().as_raw())
}

#[cfg(not(unix))]
fn is_own(_: &Path) -> bool {
    true
}
