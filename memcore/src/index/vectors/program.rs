//! An embedder that is a program. `docs/meaning.md` has its protocol.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde::Deserialize;

use super::workers::{Answer, Failure, Reply, Request};
use crate::model::{Error, Result};

pub(super) const LOCAL: &str = "memcore-embed";
const LINE_BYTES: u64 = 32 << 20;

/// One line of a program's output.
#[derive(Deserialize)]
struct Line {
    model: Option<String>,
    vectors: Option<Vec<Vec<f32>>>,
    error: Option<String>,
}

pub(super) struct Pipes {
    input: Box<dyn Write + Send>,
    output: BufReader<ChildStdout>,
    name: Option<String>,
}

pub(super) fn start(command: &[OsString]) -> Result<(Child, Pipes)> {
    let Some((program, arguments)) = command.split_first() else {
        return Err(Error::invalid("the embedder's command is empty").with_hint("name a program"));
    };
    let is_local = program == LOCAL;
    let path = is_local.then(beside_this_program).flatten().unwrap_or_else(|| program.into());
    let mut command = Command::new(path);
    command.args(arguments).stdout(Stdio::piped()).stderr(Stdio::null());
    let (mut child, input) = spawn(command).map_err(|cause| {
        Error::storage(format!("the embedder {program:?} could not be started: {cause}")).with_hint(
            if is_local { "install the package memcore-embed" } else { "check its path" },
        )
    })?;
    let output = BufReader::new(child.stdout.take().expect("its output is piped"));
    Ok((child, Pipes { input, output, name: None }))
}

fn beside_this_program() -> Option<PathBuf> {
    let name = format!("{LOCAL}{}", std::env::consts::EXE_SUFFIX);
    Some(std::env::current_exe().ok()?.with_file_name(name)).filter(|path| path.is_file())
}

/// Its input is a socket, because writing to a dead program's pipe would kill a C host by a signal.
#[cfg(unix)]
fn spawn(mut command: Command) -> io::Result<(Child, Box<dyn Write + Send>)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    Ok((command.stdin(std::os::fd::OwnedFd::from(theirs)).spawn()?, Box::new(ours)))
}

#[cfg(not(unix))]
fn spawn(mut command: Command) -> io::Result<(Child, Box<dyn Write + Send>)> {
    let (theirs, ours) = io::pipe()?;
    Ok((command.stdin(theirs).spawn()?, Box::new(ours)))
}

impl Pipes {
    pub(super) fn ask(&mut self, request: &Request) -> Reply {
        let name = match self.name.clone() {
            Some(name) => name,
            None => {
                let name = self.greeting()?;
                self.name.insert(name).clone()
            }
        };
        if request.texts.is_empty() {
            return Ok(Answer { name, vectors: Vec::new() });
        }
        // If it has stopped reading, its last line may say why.
        let _ = self.input.write_all(format!("{}\n", serde_json::json!(request)).as_bytes());
        match self.read()? {
            Line { error: Some(cause), .. } => Err(Failure::Refused(format!("failed: {cause}"))),
            Line { vectors: Some(vectors), .. } => Ok(Answer { name, vectors }),
            _ => Err(Failure::Ended("answered with neither vectors nor an error".to_owned())),
        }
    }

    fn greeting(&mut self) -> std::result::Result<String, Failure> {
        match self.read()? {
            Line { error: Some(cause), .. } => Err(Failure::Ended(format!("cannot run: {cause}"))),
            Line { model: Some(name), .. } => Ok(name),
            _ => Err(Failure::Ended("did not name its model in its first line".to_owned())),
        }
    }

    fn read(&mut self) -> std::result::Result<Line, Failure> {
        let mut line = Vec::new();
        match self.output.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line) {
            Ok(1..) => serde_json::from_slice(&line).map_err(|cause| {
                Failure::Ended(format!("printed a line that is not in the protocol: {cause}"))
            }),
            _ => Err(Failure::Ended("ended without answering".to_owned())),
        }
    }
}
