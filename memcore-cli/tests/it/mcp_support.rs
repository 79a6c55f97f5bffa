use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::Shell;

/// The real server, spoken to line by line.
pub struct Server {
    pub process: Child,
    output: BufReader<ChildStdout>,
}

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

pub fn call(id: impl Into<Value>, tool: &str, arguments: Value) -> Value {
    request(id, "tools/call", json!({"name": tool, "arguments": arguments}))
}

pub fn opening() -> Value {
    let client = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    request("opening", "initialize", params)
}

impl Server {
    pub fn spawn(shell: &Shell, flags: &[&str]) -> Self {
        let mut command = shell.command(env!("CARGO_BIN_EXE_memcore"));
        command.arg("mcp").args(flags).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        Self { output: BufReader::new(process.stdout.take().unwrap()), process }
    }

    #[track_caller]
    pub fn start(shell: &Shell, flags: &[&str]) -> Self {
        let mut server = Self::spawn(shell, flags);
        assert_eq!(server.ask(opening())["result"]["serverInfo"]["name"], "memcore");
        server
    }

    pub fn send(&mut self, line: impl ToString) {
        let line = line.to_string() + "\n";
        self.process.stdin.as_mut().unwrap().write_all(line.as_bytes()).unwrap();
    }

    /// Sends a line, and gives the next answer.
    #[track_caller]
    pub fn ask(&mut self, line: impl ToString) -> Value {
        self.send(line);
        let mut answer = String::new();
        self.output.read_line(&mut answer).unwrap();
        serde_json::from_str(&answer).unwrap()
    }

    /// The text of a tool's result.
    #[track_caller]
    pub fn text(&mut self, request: Value) -> String {
        self.ask(request)["result"]["content"][0]["text"].as_str().unwrap().to_owned()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
