//! The caller's model, as functions or as a program.

use std::ffi::OsString;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::calibration::Calibration;
use super::program;
use super::shelf::Cache;
use super::workers::{Patience, Request, Workers};
use crate::model::{Error, Result, limits};
use crate::policy::secrets;
use crate::storage::{PerProcess, lock};

/// The most texts in one request, and the bytes after which it takes no more.
const BATCH_TEXTS: usize = 32;
const BATCH_BYTES: usize = 6 << 10;

type Embedded = std::result::Result<Vec<Vec<f32>>, Box<dyn std::error::Error + Send + Sync>>;
pub(super) type Function = Arc<dyn Fn(&[String]) -> Embedded + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Passage,
    Query,
}

#[derive(Clone)]
pub(super) enum Model {
    Functions { name: String, passages: Function, queries: Function },
    Program(Arc<[OsString]>),
}

/// A model that turns texts into vectors, so that a [`Store`](crate::Store) can recall by meaning.
///
/// It is called on threads of its own, perhaps several at once, and never under a lock. If it fails
/// or is slow, the store's call warns through `tracing` and goes on with words alone. Clones share
/// their programs, and the vectors that they have read.
///
/// ```
/// use memcore::{Embedder, Identity, Store};
///
/// // A real model knows more than two subjects.
/// let subjects = [["money", "Refund"], ["parcel", "Deliver"]];
/// let embedder = Embedder::new("two-subjects", move |texts| {
///     let about = |text: &String, words: [&str; 2]| words.iter().any(|it| text.contains(it));
///     Ok(texts.iter().map(|it| subjects.map(|words| about(it, words).into()).into()).collect())
/// });
/// let store = Store::options().embedder(embedder).in_memory()?;
/// let memory = store.memory(Identity::new().agent("support"))?;
/// memory.remember("Refunds are issued within 14 days.")?;
/// assert_eq!(memory.recall("When do I get my money back?")?[0].why, "is close in meaning");
/// # Ok::<(), memcore::Error>(())
/// ```
#[derive(Clone)]
pub struct Embedder {
    model: Model,
    timeout: Duration,
    state: Arc<PerProcess<State>>,
}

#[derive(Default)]
struct State {
    workers: Workers,
    name: Mutex<Option<String>>,
    calibration: Mutex<Option<Calibration>>,
    cache: Cache,
}

// The model runs on threads of its own, so a caller's panic cannot leave it half changed.
impl std::panic::UnwindSafe for Embedder {}
impl std::panic::RefUnwindSafe for Embedder {}

impl Embedder {
    /// Wraps a function that gives one vector for each text. Vectors are filed under `name`, so it
    /// must change whenever they would.
    pub fn new(
        name: impl Into<String>,
        embed: impl Fn(&[String]) -> Embedded + Send + Sync + 'static,
    ) -> Self {
        let passages: Function = Arc::new(embed);
        Self::of(Model::Functions { name: name.into(), queries: passages.clone(), passages })
    }

    /// Wraps a program that speaks JSON Lines, given with its arguments. It is started when it is
    /// first needed, and says its model's name.
    pub fn program(command: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self::of(Model::Program(command.into_iter().map(Into::into).collect()))
    }

    /// Runs the program `memcore-embed`, from beside this one or else from `PATH`.
    pub fn local() -> Self {
        Self::program([program::LOCAL])
    }

    fn of(model: Model) -> Self {
        Self { model, timeout: Duration::from_secs(10), state: Arc::default() }
    }

    /// Sets the function for queries, if the model treats them unlike passages. It has no effect
    /// on a program, which is told the kind of each text.
    pub fn queries(
        mut self,
        embed: impl Fn(&[String]) -> Embedded + Send + Sync + 'static,
    ) -> Self {
        if let Model::Functions { queries, .. } = &mut self.model {
            (*queries, self.state) = (Arc::new(embed), Arc::default());
        }
        self
    }

    /// Sets how long to wait for one answer. The default is 10 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Returns the name of the model. A program is started to learn it.
    ///
    /// # Errors
    /// `Storage` if the embedder fails, `Busy` if it is too slow, and `InvalidInput` or `TooLarge`
    /// if it has no command or a bad name.
    pub fn name(&self) -> Result<String> {
        self.name_within(&Patience::for_each(self.timeout))
    }

    /// Returns the vector of each passage, as the model gives it.
    ///
    /// # Errors
    /// As for [`name`](Self::name). `SecretDetected` if a text holds a credential, and then nothing
    /// is sent.
    pub fn embed_passages(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Vec<f32>>> {
        let texts: Vec<_> = texts.iter().map(|text| text.as_ref().to_owned()).collect();
        self.embed(Kind::Passage, &texts, &Patience::for_each(self.timeout))
    }

    /// Returns the vector of a query, as the model gives it.
    ///
    /// # Errors
    /// As for [`embed_passages`](Self::embed_passages).
    pub fn embed_query(&self, text: &str) -> Result<Vec<f32>> {
        let patience = Patience::for_each(self.timeout);
        Ok(self.embed(Kind::Query, &[text.to_owned()], &patience)?.concat())
    }

    pub(crate) fn longest_wait(&self) -> Duration {
        self.timeout
    }

    fn with_state<T>(&self, work: impl FnOnce(&State) -> T) -> T {
        self.state.with(|state, _| work(state))
    }

    pub(super) fn with_cache<T>(&self, work: impl FnOnce(&Cache) -> T) -> T {
        self.with_state(|state| work(&state.cache))
    }

    pub(crate) fn name_within(&self, patience: &Patience) -> Result<String> {
        match (&self.model, self.with_state(|state| lock(&state.name).clone())) {
            (_, Some(name)) => Ok(name),
            (Model::Functions { name, .. }, None) => self.adopt(name.clone()),
            (Model::Program(_), None) => Ok(self.ask(Kind::Passage, &[], patience)?.0),
        }
    }

    /// Returns `name` if it is fit to file vectors under, and is the first that was given.
    fn adopt(&self, name: String) -> Result<String> {
        limits::check("the embedder's name", name.len(), limits::NAME_BYTES, "bytes")?;
        if name.is_empty() || name.contains(char::is_control) || !secrets::scan(&name).is_empty() {
            let cause = "the embedder's name is empty, or holds a control character or a secret";
            return Err(Error::invalid(cause).with_hint("name it after its model"));
        }
        let first = self.with_state(|state| lock(&state.name).get_or_insert(name.clone()).clone());
        if first != name {
            let cause = format!("the embedder's model has changed from {first:?} to {name:?}");
            return Err(Error::storage(cause).with_hint("start the program that uses it again"));
        }
        Ok(name)
    }

    fn ask(
        &self,
        kind: Kind,
        texts: &[String],
        patience: &Patience,
    ) -> Result<(String, Vec<Vec<f32>>)> {
        let request = Request { kind, texts: texts.to_vec() };
        let answer = self.with_state(|state| state.workers.ask(&self.model, &request, patience))?;
        Ok((self.adopt(answer.name)?, answer.vectors))
    }

    /// Returns a vector for each text, all of one size. Every text is sent from here.
    pub(crate) fn embed(
        &self,
        kind: Kind,
        mut texts: &[String],
        patience: &Patience,
    ) -> Result<Vec<Vec<f32>>> {
        texts.iter().try_for_each(|text| super::inputs::check_free_of_secrets(text))?;
        let mut all = Vec::with_capacity(texts.len());
        while !texts.is_empty() {
            let mut bytes = 0;
            let has_room = |text: &&String| {
                bytes += text.len();
                bytes <= BATCH_BYTES
            };
            let count = texts.iter().take(BATCH_TEXTS).take_while(has_room).count().max(1);
            let (_, vectors) = self.ask(kind, &texts[..count], patience)?;
            if vectors.len() != count {
                return Err(misfit(format!("{} vectors for {count} texts", vectors.len())));
            }
            all.extend(vectors);
            texts = &texts[count..];
        }
        for vector in &all {
            if !(1..=limits::DIMENSIONS).contains(&vector.len()) {
                let most = limits::DIMENSIONS;
                return Err(misfit(format!(
                    "a vector of {} dimensions, not 1 to {most}",
                    vector.len()
                )));
            }
            check_size(vector.len(), all[0].len())?;
            if !vector.iter().all(|value| value.is_finite()) {
                return Err(misfit("a vector with a value that is not a finite number".to_owned()));
            }
        }
        Ok(all)
    }

    /// Returns the model's calibration, which is measured once in a process.
    pub(crate) fn calibration(&self, patience: &Patience) -> Result<Calibration> {
        if let Some(known) = self.with_state(|state| lock(&state.calibration).clone()) {
            return Ok(known);
        }
        let size = std::cell::OnceCell::new();
        let measured = Calibration::measure(|kind, texts| {
            let vectors = self.embed(kind, texts, patience)?;
            check_size(vectors[0].len(), *size.get_or_init(|| vectors[0].len())).map(|()| vectors)
        })?;
        self.with_state(|state| *lock(&state.calibration) = Some(measured.clone()));
        Ok(measured)
    }
}

fn check_size(found: usize, others: usize) -> Result<()> {
    if found == others {
        return Ok(());
    }
    Err(misfit(format!("vectors of both {others} and {found} dimensions")))
}

fn misfit(what: String) -> Error {
    Error::storage(format!("the embedder gave {what}"))
        .with_hint("have it give one vector for each text, all of one size")
}

/// A program's arguments may hold a key, so they are not shown.
impl fmt::Debug for Embedder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = f.debug_struct("Embedder");
        match &self.model {
            Model::Functions { name, .. } => shown.field("name", name),
            Model::Program(command) => shown.field("program", &command.first()),
        };
        shown.field("timeout", &self.timeout).finish_non_exhaustive()
    }
}
