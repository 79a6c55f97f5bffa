//! Running the program, with a scratch home.

use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Home(TempDir);

impl Home {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_memcore-embed"));
        command.args(arguments).current_dir(self.0.path());
        command.env("HOME", self.0.path()).env("MEMCORE_MODELS", self.path("models"));
        command
    }

    /// Returns the lines that the model in `folder` prints for these requests.
    pub fn serve(&self, folder: &str, requests: &[Value]) -> Vec<Value> {
        serve(&mut self.command(&["--model", folder]), requests)
    }
}

pub fn request(kind: &str, texts: &[&str]) -> Value {
    json!({"kind": kind, "texts": texts})
}

pub fn serve(command: &mut Command, requests: &[Value]) -> Vec<Value> {
    serve_bytes(command, requests.iter().map(|it| format!("{it}\n")).collect::<String>().as_bytes())
}

pub fn serve_bytes(command: &mut Command, input: &[u8]) -> Vec<Value> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).unwrap();
    file.rewind().unwrap();
    let output = command.stdin(file).output().unwrap();
    assert_eq!(said(&output), "");
    let lines = String::from_utf8(output.stdout).unwrap();
    let lines: Vec<Value> = lines.lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!(output.status.success(), lines[0]["model"].is_string(), "{}", lines[0]);
    lines
}

pub fn said(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

pub fn vectors(answer: &Value) -> Vec<Vec<f64>> {
    serde_json::from_value(answer["vectors"].clone()).unwrap_or_else(|_| panic!("{answer}"))
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}
