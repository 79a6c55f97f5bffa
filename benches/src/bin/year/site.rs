//! One filled store, with a git repository in which to run the command on it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use memcore::Location;
use tempfile::TempDir;

use crate::Result;
use crate::fleet::Targets;
use crate::relay::Relay;

pub struct Site {
    pub location: Location,
    pub records: usize,
    pub targets: Targets,
    pub repository: TempDir,
    program: PathBuf,
}

impl Site {
    pub fn new(
        within: &Path,
        location: Location,
        records: usize,
        targets: Targets,
    ) -> Result<Self> {
        let repository = tempfile::tempdir_in(within)?;
        let init = ["init", "--quiet", "--initial-branch=main"];
        Command::new("git").args(init).current_dir(&repository).status()?;
        let settings = r#"{"workspace": "shop", "trunk": "main"}"#;
        std::fs::write(repository.path().join(".git/memcore.json"), settings)?;
        let program = std::env::current_exe()?.with_file_name("memcore");
        Ok(Self { location, records, targets, repository, program })
    }

    pub fn is_remote(&self) -> bool {
        self.location.folder().is_none()
    }

    pub fn name(&self, distance: Duration) -> String {
        match (self.is_remote(), distance.as_millis()) {
            (false, _) => "a folder".to_owned(),
            (true, 0) => "PostgreSQL".to_owned(),
            (true, millis) => format!("PostgreSQL at {millis} ms"),
        }
    }

    /// Returns a line to the server that adds `distance` to each round trip, if there is a server.
    pub fn relay(&self, to: &Location, distance: Duration) -> Option<Relay> {
        self.is_remote().then(|| Relay::to(to)).inspect(|relay| relay.delay(distance))
    }

    /// Returns `memcore` with these arguments, for the first user in the repository.
    pub fn command(&self, store: &Location, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(arguments).current_dir(&self.repository).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("HOME", self.repository.path()).env("MEMCORE_USER", "user-0");
        command.env("MEMCORE_STORE", store.expose()).stdin(Stdio::null());
        command
    }
}
