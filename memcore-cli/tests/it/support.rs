use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// A scratch home, which also holds the default store and any repositories.
pub struct Home(TempDir);

/// Where a command runs, and with what added to its cleared environment.
#[derive(Clone)]
pub struct Shell {
    pub dir: PathBuf,
    pub home: PathBuf,
    variables: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn short_id(record: &Value) -> String {
    record["id"].as_str().unwrap()[..12].to_owned()
}

impl Home {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A shell in the home itself, which is no repository.
    pub fn shell(&self) -> Shell {
        let home = self.0.path().canonicalize().unwrap();
        Shell { dir: home.clone(), home, variables: Vec::new() }
    }

    /// A shell in a new repository with one commit on `main`.
    pub fn repository(&self, path: &str) -> Shell {
        let shell = self.shell().cd(path);
        shell.git(&["init", "--initial-branch=main"]);
        shell.commit("first.txt", "first");
        shell
    }
}

impl Shell {
    /// A shell in another directory, which is made if need be.
    pub fn cd(&self, path: impl AsRef<Path>) -> Self {
        fs::create_dir_all(self.dir.join(&path)).unwrap();
        Self { dir: self.dir.join(path).canonicalize().unwrap(), ..self.clone() }
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut shell = self.clone();
        shell.variables.push((name.to_owned(), value.to_owned()));
        shell
    }

    /// A shell in which the program `name` is this script.
    pub fn with_program(&self, name: &str, script: &str) -> Self {
        let bin = self.cd(self.home.join("bin"));
        // A child writes it, since a file that this process has open for writing cannot be run.
        let write =
            ["-c", "printf '#!/bin/sh\\n%s\\n' \"$1\" > \"$0\" && chmod 755 \"$0\"", name, script];
        assert!(bin.command("sh").args(write).status().unwrap().success());
        self.with("PATH", &format!("{}:{}", bin.dir.display(), std::env::var("PATH").unwrap()))
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.dir)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", &self.home);
        command.env("GIT_CONFIG_NOSYSTEM", "1").envs(self.variables.iter().cloned());
        command
    }

    pub fn write(&self, path: &str, text: &str) {
        let file = self.dir.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }

    /// Runs git, and gives whether it succeeded.
    pub fn try_git(&self, arguments: &[&str]) -> bool {
        let author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
        self.command("git").args(author).args(arguments).output().unwrap().status.success()
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) {
        assert!(self.try_git(arguments), "git {arguments:?}");
    }

    pub fn commit(&self, path: &str, text: &str) {
        self.write(path, text);
        self.git(&["add", path]);
        self.git(&["commit", "--message", text]);
    }

    /// A shell in a new linked worktree, beside this one, on a new branch.
    pub fn worktree(&self, branch: &str) -> Self {
        let path = format!("../{}", branch.replace('/', "-"));
        self.git(&["worktree", "add", "-b", branch, &path]);
        self.cd(path)
    }

    pub fn run_with_input(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
        let mut command = self.command(env!("CARGO_BIN_EXE_memcore"));
        let mut child = command
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // It may exit without reading.
        let _ = child.stdin.take().unwrap().write_all(input.as_ref());
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.run_with_input(arguments, "")
    }

    /// The output of a run that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.code, 0, "memcore {arguments:?}: {ran:?}");
        ran.stdout
    }

    /// Remembers, and gives the short id.
    #[track_caller]
    pub fn remember(&self, arguments: &[&str]) -> String {
        short_id(&self.json(&[&["remember"], arguments].concat()))
    }

    /// The texts that it lists, sorted.
    #[track_caller]
    pub fn texts(&self) -> Vec<String> {
        let mut texts: Vec<_> = self
            .json(&["list"])
            .as_array()
            .unwrap()
            .iter()
            .map(|record| record["text"].as_str().unwrap().to_owned())
            .collect();
        texts.sort();
        texts
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[&["--json"], arguments].concat())).unwrap()
    }
}
