//! The files of a commit, read without checking it out.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use memcore::{Error, ErrorKind, Result, limits};

use super::Repository;
use crate::failure::{denied, invalid};

/// More than a note can have, so that the library says what its limit is.
const LARGEST_FILE: usize = 4 * limits::TEXT_BYTES;

/// A file's name, and its bytes or why it has none.
pub(crate) type Committed = (String, Result<Vec<u8>>);

impl Repository {
    /// Returns the id of what a revision names, such as `HEAD` or `COMMIT:PATH`.
    pub(crate) fn resolve(&self, revision: &str) -> Result<Option<String>> {
        self.run(&["rev-parse", "--verify", "--quiet", revision])
    }

    /// Returns true if `later` is `commit` or comes after it. A commit that has gone is in none.
    pub(crate) fn contains(&self, later: &str, commit: &str) -> bool {
        matches!(self.run(&["merge-base", "--is-ancestor", commit, later]), Ok(Some(_)))
    }

    /// Runs git from the top of the worktree.
    fn run_at_top(&self, arguments: &[&str]) -> Result<Option<String>> {
        let top = self.root.to_string_lossy();
        self.run(&[&["--no-optional-locks", "-C", &top], arguments].concat())
    }

    pub(crate) fn ignores(&self, folder: &Path) -> bool {
        let inside = folder.join("note.md");
        matches!(self.run_at_top(&["check-ignore", "--", &inside.to_string_lossy()]), Ok(Some(_)))
    }

    /// Returns the files under `folder` that differ from the last commit, by their names within it.
    /// `folder` is a path from the top. With `ignored`, the files that git ignores are among them.
    pub(crate) fn uncommitted(&self, folder: &Path, ignored: bool) -> Result<Vec<String>> {
        let parts = folder.iter().map(|part| format!("{}/", part.to_string_lossy()));
        let prefix: String = parts.collect();
        let (only, ignored) =
            (format!(":(top,literal){prefix}"), if ignored { "--ignored" } else { "--ignored=no" });
        let status = [
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            ignored,
            "--",
            &only,
        ];
        let listing = self.run_at_top(&status)?.unwrap_or_default();
        let names = listing.split('\0').filter_map(|entry| entry.get(3..)?.strip_prefix(&prefix));
        Ok(names.map(str::to_owned).collect())
    }

    /// Returns the files of a commit or a tree, or only those at or under `path`.
    pub(crate) fn committed(&self, tree: &str, path: Option<&str>) -> Result<Vec<Committed>> {
        let list = ["ls-tree", "-r", "-l", "-z", "--full-tree", tree].into_iter().chain(path);
        let listing = self.run(&list.collect::<Vec<_>>())?.unwrap_or_default();
        let (mut files, mut wanted, mut total) = (Vec::new(), Vec::new(), 0);
        for (about, name) in listing.split('\0').filter_map(|entry| entry.split_once('\t')) {
            let [mode, _, id, size] = about.split_whitespace().collect::<Vec<_>>()[..] else {
                continue;
            };
            let size = size.parse().unwrap_or(usize::MAX);
            let refusal = if mode == "120000" {
                denied("it is a symbolic link").with_hint("commit a copy of the file")
            } else if !mode.starts_with("100") {
                invalid("it is a submodule").with_hint("move it out of the folder")
            } else if name.contains(char::REPLACEMENT_CHARACTER) {
                invalid("its name is not valid Unicode").with_hint("rename it")
            } else if size > LARGEST_FILE || total + size > limits::BATCH_BYTES {
                let cause = format!("the file has {size} bytes, for which there is no room");
                Error::new(ErrorKind::TooLarge, cause).with_hint("shorten or remove it")
            } else {
                total += size;
                wanted.push((name, id, size));
                continue;
            };
            files.push((name.to_owned(), Err(refusal)));
        }
        let blobs = self.blobs(&wanted).map_err(|cause| {
            Error::new(ErrorKind::Storage, format!("git cannot read the files of {tree}: {cause}"))
                .with_hint("check the repository with `git fsck`")
        })?;
        files.extend(wanted.iter().zip(blobs).map(|(it, bytes)| (it.0.to_owned(), Ok(bytes))));
        Ok(files)
    }

    /// Reads each blob, given with its name, id and size.
    fn blobs(&self, wanted: &[(&str, &str, usize)]) -> io::Result<Vec<Vec<u8>>> {
        let mut git = Command::new("git");
        git.env_remove("GIT_COMMON_DIR").arg("--git-dir").arg(&self.git_dir);
        git.args(["cat-file", "--batch", "--buffer"]).stderr(Stdio::null());
        let mut child = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (mut input, output) = pipes.ok_or_else(|| io::Error::other("it has no pipes"))?;
        let ids: String = wanted.iter().flat_map(|(_, id, _)| [*id, "\n"]).collect();
        let blobs = std::thread::scope(|scope| {
            // Git answers before it has read all, so one thread cannot both ask and listen.
            std::thread::Builder::new()
                .spawn_scoped(scope, move || input.write_all(ids.as_bytes()))?;
            let mut output = BufReader::new(output);
            let read = |(name, _, size): &(&str, &str, usize)| {
                let (mut heading, mut bytes) = (String::new(), vec![0; size + 1]);
                output.read_line(&mut heading)?;
                if !heading.ends_with(&format!(" blob {size}\n")) {
                    return Err(io::Error::other(format!("{name:?} is missing")));
                }
                output.read_exact(&mut bytes)?;
                bytes.pop();
                Ok(bytes)
            };
            wanted.iter().map(read).collect::<io::Result<Vec<_>>>()
        });
        child.wait()?;
        blobs
    }
}
