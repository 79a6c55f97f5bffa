//! A process that takes numbered steps of one job, as many as it is told to, and acknowledges each.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use fastrand::Rng;

const DONE: &str = "steps done: ";

/// Killed when dropped.
pub struct Worker {
    child: Child,
    output: Lines<BufReader<ChildStdout>>,
    /// The steps that it has acknowledged, counting those that were done before it began.
    pub done: usize,
    ordered: usize,
}

impl Worker {
    pub fn start(folder: &Path, job: &str, name: &str, done: usize) -> Self {
        let mut child = Command::new(env::current_exe().unwrap())
            .args(["--exact", "crash::worker::main", "--ignored", "--nocapture"])
            .env("WORKER", serde_json::to_string(&(folder, job, name, done)).unwrap())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            output: BufReader::new(child.stdout.take().unwrap()).lines(),
            child,
            done,
            ordered: done,
        }
    }

    pub fn order(&mut self, steps: usize) {
        self.ordered += steps;
        writeln!(self.child.stdin.as_mut().unwrap(), "{steps}").unwrap();
    }

    /// Waits for the next acknowledgement. False once there can be none.
    pub fn hear(&mut self) -> bool {
        let heard = self.output.find_map(|line| line.unwrap().split_once(DONE)?.1.parse().ok());
        self.done = heard.unwrap_or(self.done);
        heard.is_some()
    }

    pub fn finish(&mut self) {
        while self.done < self.ordered {
            assert!(self.hear(), "a worker failed");
        }
    }

    /// Orders some steps, and returns at a random moment among them. One is timed first, to suit
    /// any machine.
    pub fn reach_a_random_moment(&mut self, random: &mut Rng) {
        let began = Instant::now();
        self.order(1);
        self.finish();
        let step = began.elapsed();
        self.order(4);
        thread::sleep(Duration::mul_f64(step, random.f64()));
    }

    /// Kills it as `kill -9` does, and hears its last words.
    pub fn kill(&mut self) {
        assert!(self.child.try_wait().unwrap().is_none(), "a worker failed");
        self.child.kill().unwrap();
        self.child.wait().unwrap();
        while self.hear() {}
    }

    #[cfg(unix)]
    #[allow(unsafe_code)]
    pub fn signal(&self, signal: i32) {
        // SAFETY: it takes no pointers, and the id is that of our own child, not yet reaped.
        assert_eq!(unsafe { libc::kill(self.child.id() as i32, signal) }, 0);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

pub fn acknowledge(done: usize) {
    println!("{DONE}{done}");
}

#[test]
#[ignore = "run by other tests, as a child process"]
fn main() {
    let (folder, job, name, mut done): (String, String, String, usize) =
        serde_json::from_str(&env::var("WORKER").unwrap()).unwrap();
    let mut step = super::jobs::named(&job, Path::new(&folder), &name);
    for order in std::io::stdin().lines() {
        for _ in 0..order.unwrap().parse().unwrap() {
            step(done);
            done += 1;
            acknowledge(done);
        }
    }
}
