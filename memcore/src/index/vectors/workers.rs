//! The threads that call an embedder, so that its caller can stop waiting for it.

use std::process::Child;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::embedder::{Kind, Model};
use super::program;
use crate::model::{Error, ErrorKind, Result, one_line};
use crate::policy::secrets;
use crate::storage::{WaitOptions, catch_panic, lock};

/// The most copies of a program that run at once, and the most threads that are kept idle.
const MOST_KEPT: usize = 4;
/// While this many answers are overdue, no call that can do without one asks for another.
const MOST_LATE: usize = 3;
/// A worker that has not answered after this long is ended. Until then it may be loading a model.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(20);
const MESSAGE_CHARS: usize = 400;

/// How long a call waits for the embedder.
pub(crate) struct Patience {
    started: Instant,
    /// The limit for the whole call, and what may end it early.
    call: WaitOptions,
    each: Duration,
    /// Whether the call is of no use without an answer.
    insists: bool,
}

impl Patience {
    /// For a call that can go on with words alone.
    pub(crate) fn within(call: &WaitOptions, each: Duration) -> Self {
        Self { started: Instant::now(), call: call.clone(), each, insists: false }
    }

    /// For a call whose work is to embed, however long all of it takes.
    pub(crate) fn insisting(call: &WaitOptions, each: Duration) -> Self {
        let call = WaitOptions { timeout: Duration::MAX, ..call.clone() };
        Self { insists: true, ..Self::within(&call, each) }
    }

    pub(super) fn for_each(each: Duration) -> Self {
        Self::insisting(&WaitOptions::default(), each)
    }

    /// Returns how much longer to wait for what was asked at `asked`, or `Busy` if no longer.
    fn left(&self, asked: Instant) -> Result<Duration> {
        if self.call.interrupted.as_ref().is_some_and(|interrupted| interrupted()) {
            let cause = "interrupted while waiting for the embedder";
            return Err(Error::new(ErrorKind::Busy, cause).with_hint("retry when ready"));
        }
        let limits = [(self.each, asked), (self.call.timeout, self.started)];
        limits.into_iter().try_fold(POLL, |least, (limit, since)| {
            let left = limit.checked_sub(since.elapsed());
            left.map(|left| left.min(least)).ok_or_else(|| slow(format!("took over {limit:?}")))
        })
    }

    fn longest(&self) -> Duration {
        self.each.min(self.call.timeout)
    }
}

fn slow(how: String) -> Error {
    Error::new(ErrorKind::Busy, format!("the embedder {how}"))
        .with_hint("check it, or give it a longer timeout")
}

/// Texts to embed. With none, it asks only for the model's name.
#[derive(Clone, serde::Serialize)]
pub(super) struct Request {
    pub(super) kind: Kind,
    pub(super) texts: Vec<String>,
}

pub(super) struct Answer {
    pub(super) name: String,
    pub(super) vectors: Vec<Vec<f32>>,
}

/// Why there is no answer, as a phrase whose subject is the embedder. It may quote a text.
pub(super) enum Failure {
    /// It can be asked again.
    Refused(String),
    /// The worker is of no more use.
    Ended(String),
}

pub(super) type Reply = std::result::Result<Answer, Failure>;

type Answerer = Box<dyn FnMut(&Request) -> Reply + Send>;

struct Worker {
    requests: Sender<Request>,
    replies: Receiver<Reply>,
    child: Option<Child>,
    /// Counts the workers that exist.
    _ticket: Arc<()>,
}

impl Worker {
    fn start(model: &Model, ticket: Arc<()>) -> Result<Self> {
        let (child, mut answer): (_, Answerer) = match model.clone() {
            Model::Program(command) => {
                let (child, mut pipes) = program::start(&command)?;
                (Some(child), Box::new(move |request: &Request| pipes.ask(request)))
            }
            Model::Functions { name, passages, queries } => {
                let call = move |request: &Request| {
                    let embed = if request.kind == Kind::Query { &queries } else { &passages };
                    let run = || embed(&request.texts).map_err(|it| Error::storage(it.to_string()));
                    match catch_panic(run, &|panic| Error::storage(panic)) {
                        Ok(vectors) => Ok(Answer { name: name.clone(), vectors }),
                        Err(cause) => Err(Failure::Refused(format!("failed: {cause}"))),
                    }
                };
                (None, Box::new(call))
            }
        };
        let ((requests, inbox), (outbox, replies)) = (mpsc::channel(), mpsc::channel());
        let worker = Self { requests, replies, child, _ticket: ticket };
        let serve = move || inbox.iter().try_for_each(|it| outbox.send(answer(&it))).is_ok();
        // A Python function needs more stack than a thread has by default.
        let thread =
            std::thread::Builder::new().name("memcore-embedder".into()).stack_size(8 << 20);
        thread.spawn(serve).map(|_| worker).map_err(|cause| {
            Error::storage(format!("no thread could be started for the embedder: {cause}"))
                .with_hint("retry")
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            // It may have ended by itself.
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

/// A worker whose caller has stopped waiting.
struct Left {
    worker: Worker,
    since: Instant,
    /// Whether it had all the time that one answer may take.
    is_late: bool,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Worker>,
    left: Vec<Left>,
    tickets: Arc<()>,
}

impl Pool {
    /// Takes back the workers that have answered at last, and ends those that never will.
    fn settle(&mut self) {
        for left in std::mem::take(&mut self.left) {
            match left.worker.replies.try_recv() {
                Ok(Ok(_) | Err(Failure::Refused(_))) => self.idle.push(left.worker),
                Err(TryRecvError::Empty) if left.since.elapsed() < ABANDONED_AFTER => {
                    self.left.push(left);
                }
                _ => {}
            }
        }
    }

    /// Returns true if asking again now would most likely only be another wait.
    fn is_stuck(&self, patience: &Patience) -> bool {
        let mut late = self.left.iter().filter(|left| left.is_late);
        late.clone().count() >= MOST_LATE || late.any(|it| it.since.elapsed() < patience.longest())
    }
}

/// Each call has a worker to itself, so that none waits for another's texts.
#[derive(Default)]
pub(super) struct Workers(Mutex<Pool>);

impl Workers {
    pub(super) fn ask(
        &self,
        model: &Model,
        request: &Request,
        patience: &Patience,
    ) -> Result<Answer> {
        let asked = Instant::now();
        loop {
            let (worker, was_idle) = self.take(model, patience, asked)?;
            // If its thread has gone, the wait below says so.
            let _ = worker.requests.send(request.clone());
            let reply = loop {
                match patience.left(asked).map(|left| worker.replies.recv_timeout(left)) {
                    Ok(Ok(reply)) => break reply,
                    Ok(Err(RecvTimeoutError::Timeout)) => {}
                    Ok(Err(_)) => break Err(Failure::Ended("stopped".to_owned())),
                    Err(error) => {
                        let is_late = asked.elapsed() + POLL >= patience.longest();
                        lock(&self.0).left.push(Left { worker, since: Instant::now(), is_late });
                        return Err(error);
                    }
                }
            };
            if !matches!(reply, Err(Failure::Ended(_))) {
                let mut pool = lock(&self.0);
                if pool.idle.len() < MOST_KEPT {
                    pool.idle.push(worker);
                }
            }
            match reply {
                Ok(answer) => return Ok(answer),
                // A program may have died while it was idle.
                Err(Failure::Ended(_)) if was_idle => {}
                Err(Failure::Ended(how) | Failure::Refused(how)) => {
                    let how = fit_to_log(&how, &request.texts);
                    return Err(Error::storage(format!("the embedder {how}"))
                        .with_hint("mend it, and then embed what lacks a vector"));
                }
            }
        }
    }

    /// Returns a worker, and whether it has worked before.
    fn take(&self, model: &Model, patience: &Patience, asked: Instant) -> Result<(Worker, bool)> {
        loop {
            let wait = patience.left(asked)?;
            let mut pool = lock(&self.0);
            pool.settle();
            if let Some(worker) = pool.idle.pop() {
                return Ok((worker, true));
            }
            if !patience.insists && pool.is_stuck(patience) {
                return Err(slow("has not yet answered an earlier call".to_owned()));
            }
            let is_full = |pool: &Pool| {
                matches!(model, Model::Program(_)) && Arc::strong_count(&pool.tickets) > MOST_KEPT
            };
            if is_full(&pool) && !pool.left.is_empty() {
                pool.left.remove(0);
            }
            let ticket = (!is_full(&pool)).then(|| pool.tickets.clone());
            drop(pool);
            match ticket {
                Some(ticket) => return Ok((Worker::start(model, ticket)?, false)),
                None => std::thread::sleep(wait / 4),
            }
        }
    }
}

/// Returns an embedder's message without any secret, or any word of the texts that it was sent.
fn fit_to_log(message: &str, texts: &[String]) -> String {
    let mut message = message.to_owned();
    for finding in secrets::scan(&message).into_iter().rev() {
        message.replace_range(finding.range, "…");
    }
    let message = one_line(&message, MESSAGE_CHARS);
    // What comes before the first colon is memcore's own.
    let Some((own, theirs)) = message.split_once(':') else { return message };
    let mut fit = format!("{own}:");
    for piece in theirs.split_inclusive(|c: char| !c.is_alphanumeric()) {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
        let is_quoted = word.len() > 2 && texts.iter().any(|text| text.contains(word));
        fit.extend([if is_quoted { "…" } else { word }, &piece[word.len()..]]);
    }
    fit
}
