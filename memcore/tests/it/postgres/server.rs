//! A server that one test has to itself, and `psql`.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use memcore::Location;
use tempfile::TempDir;

pub const PASSWORD: &str = "hunter2";

fn script() -> Command {
    Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/throwaway-postgres"))
}

#[track_caller]
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// One of PostgreSQL's programs, which reads none of the user's settings.
pub fn program(name: &str) -> Command {
    let mut command = Command::new(PathBuf::from(output(script().arg("find"))).join(name));
    command.env_clear().env("HOME", "/nonexistent");
    command
}

/// The URL for PostgreSQL's own programs, and the schema.
pub fn url_and_schema(location: &Location) -> (&str, &str) {
    let url = location.expose().to_str().unwrap();
    url.split_once("&schema=").unwrap_or((url, "memcore"))
}

/// A `psql` whose tables are the store's.
pub fn psql(location: &Location) -> Command {
    let (url, schema) = url_and_schema(location);
    let mut psql = program("psql");
    psql.args(["-XqAt", "-v", "ON_ERROR_STOP=1", url])
        .env("PGOPTIONS", format!("-c search_path={schema}"));
    psql
}

#[track_caller]
pub fn sql(location: &Location, statement: &str) -> String {
    output(psql(location).args(["-c", statement]))
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Killed when dropped.
pub struct Server {
    pub port: u16,
    folder: TempDir,
    process: Option<Child>,
}

impl Server {
    /// Not yet started.
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        output(script().arg("init").arg(folder.path()).arg(PASSWORD));
        Self { port: free_port(), folder, process: None }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn location(&self) -> Location {
        format!("postgres://tester:{PASSWORD}@127.0.0.1:{}/postgres?sslmode=disable", self.port)
            .into()
    }

    pub fn start(&mut self, settings: &[&str]) {
        let (port, mut is_ready) = (self.port.to_string(), program("pg_isready"));
        is_ready.args(["-q", "-h", "127.0.0.1", "-p", &port, "-U", "tester"]);
        for _ in 0..1200 {
            // It refuses to start while any process of the last server is still dying.
            if self.process.as_mut().is_none_or(|process| process.try_wait().unwrap().is_some()) {
                let mut run = script();
                run.arg("run")
                    .arg(self.folder())
                    .arg(&port)
                    .args(settings.iter().flat_map(|setting| ["-c", setting]));
                self.process = Some(run.stderr(Stdio::null()).spawn().unwrap());
            }
            if is_ready.status().unwrap().success() {
                return;
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        panic!("the server did not start");
    }

    /// `kill -9` for the server and all its children.
    pub fn kill(&mut self) {
        let Some(mut process) = self.process.take() else { return };
        let script = "kill -STOP $0; kill -KILL $(pgrep -P $0) $0";
        Command::new("sh").args(["-c", script, &process.id().to_string()]).status().unwrap();
        process.wait().unwrap();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Unlike a kill, this frees its shared memory.
        if let Some(mut process) = self.process.take() {
            let _ = Command::new("sh")
                .args(["-c", "kill -QUIT $0", &process.id().to_string()])
                .status();
            let _ = process.wait();
        }
    }
}
