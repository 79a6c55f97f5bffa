//! A simulated disk that records every call, fails on request, and computes what a power cut could
//! leave.
//!
//! Calls go through to real files, whose locks are real too. A folder with no `Disk` is left alone.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

use super::database::{FILE, UNFINISHED};
use super::lock;
use crate::storage::files;

const SECTOR: usize = 512;

static DISKS: Mutex<Vec<(PathBuf, Weak<Mutex<State>>)>> = Mutex::new(Vec::new());

/// How the disk goes wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    /// One call fails.
    Once,
    /// Every call fails until the fault is cleared.
    Outage,
    /// No page can be written and no file can grow until the fault is cleared.
    Full,
    /// The call after a rename fails.
    AfterRename,
}

/// What a power cut does to the writes since the last sync.
#[derive(Clone, Copy, Debug)]
pub(super) enum Loss {
    All,
    SomeWrites,
    SomeSectors,
}

enum Event {
    Write(usize, Vec<u8>),
    Resize(usize),
    Sync,
    /// As on Linux, the writes can still be read, but no later sync stores them.
    FailedSync,
    Rename,
    SyncFolder,
}

#[derive(Default)]
struct State {
    /// File 0, if the store existed at the start.
    original: Option<Vec<u8>>,
    /// The numbers of the file that has the store's name, and of the newest file.
    named: usize,
    newest: usize,
    events: Vec<(usize, Event)>,
    calls: usize,
    /// The fault to inject, and the number of the call at which it starts.
    fault: Option<(Fault, usize)>,
    failures: usize,
}

#[derive(Clone)]
pub(super) struct Disk(Arc<Mutex<State>>);

impl Disk {
    /// Watches the folder until the `Disk` is dropped. The folder's current contents count as
    /// synced.
    pub(super) fn under(folder: &Path) -> Self {
        let state = Arc::new(Mutex::new(State {
            original: fs::read(folder.join(FILE)).ok(),
            ..State::default()
        }));
        let mut disks = lock(&DISKS);
        disks.retain(|(known, state)| known != folder && state.strong_count() > 0);
        disks.push((folder.to_owned(), Arc::downgrade(&state)));
        Self(state)
    }

    /// Returns the current time, measured as the number of events so far.
    pub(super) fn now(&self) -> usize {
        lock(&self.0).events.len()
    }

    /// Returns the time just before each sync, when the most writes were unsynced.
    pub(super) fn times_before_syncs(&self) -> Vec<usize> {
        let state = lock(&self.0);
        (0..state.events.len())
            .filter(|time| matches!(state.events[*time].1, Event::Sync))
            .collect()
    }

    pub(super) fn calls(&self) -> usize {
        lock(&self.0).calls
    }

    pub(super) fn failures(&self) -> usize {
        lock(&self.0).failures
    }

    pub(super) fn fail(&self, fault: Fault, from_call: usize) {
        lock(&self.0).fault = Some((fault, from_call));
    }

    pub(super) fn clear_fault(&self) {
        lock(&self.0).fault = None;
    }

    /// Rewrites `folder` to a state that a power cut at `time` could have left.
    pub(super) fn cut_power(
        self,
        folder: &Path,
        time: usize,
        loss: Loss,
        random: &mut fastrand::Rng,
    ) {
        let state = lock(&self.0);
        let past = &state.events[..time];
        let synced =
            past.iter().rposition(|(_, event)| matches!(event, Event::SyncFolder)).unwrap_or(0);
        let mut renames =
            past.iter().enumerate().filter(|(_, (_, event))| matches!(event, Event::Rename));
        let named = renames
            .rfind(|(at, _)| *at < synced || loss.keeps_write(random))
            .map(|(_, (file, _))| *file);
        let named = named.or(state.original.as_ref().map(|_| 0));
        let unfinished =
            past.iter().map(|(file, _)| *file).max().filter(|file| *file > named.unwrap_or(0));
        for (name, file) in [(FILE, named), (UNFINISHED, unfinished)] {
            let _ = fs::remove_file(folder.join(name));
            if let Some(file) = file {
                let start = state.original.clone().filter(|_| file == 0).unwrap_or_default();
                let events: Vec<_> =
                    past.iter().filter(|(of, _)| *of == file).map(|(_, event)| event).collect();
                fs::write(folder.join(name), replay(start, &events, loss, random)).unwrap();
            }
        }
    }
}

impl Loss {
    pub(super) const EACH: [Self; 3] = [Self::All, Self::SomeWrites, Self::SomeSectors];

    fn keeps_write(self, random: &mut fastrand::Rng) -> bool {
        !matches!(self, Self::All) && random.bool()
    }
}

fn replay(
    mut bytes: Vec<u8>,
    events: &[&Event],
    loss: Loss,
    random: &mut fastrand::Rng,
) -> Vec<u8> {
    let resize = |bytes: &mut Vec<u8>, length: usize| {
        bytes.truncate(length);
        bytes.extend_from_slice(&vec![0; length - bytes.len()]);
    };
    let last_sync = events.iter().rposition(|event| matches!(event, Event::Sync)).unwrap_or(0);
    for (at, event) in events.iter().enumerate() {
        match event {
            Event::Resize(length) if at < last_sync || loss.keeps_write(random) => {
                resize(&mut bytes, *length)
            }
            Event::Write(offset, data) => {
                let next_sync = events[at..]
                    .iter()
                    .find(|event| matches!(event, Event::Sync | Event::FailedSync));
                let unit = if matches!(loss, Loss::SomeSectors) { SECTOR } else { data.len() };
                for (start, part) in (*offset..).step_by(unit).zip(data.chunks(unit)) {
                    if matches!(next_sync, Some(Event::Sync)) || loss.keeps_write(random) {
                        let length = bytes.len().max(start + part.len());
                        resize(&mut bytes, length);
                        bytes[start..][..part.len()].copy_from_slice(part);
                    }
                }
            }
            _ => {}
        }
    }
    bytes
}

/// Records calls and injects faults for one file. It does nothing if no `Disk` watches the folder.
#[derive(Default)]
struct Recorder {
    state: Weak<Mutex<State>>,
    file: usize,
}

impl Recorder {
    fn on(folder: &Path, file: impl FnOnce(&mut State) -> usize) -> Self {
        let state = lock(&DISKS)
            .iter()
            .find(|(known, _)| known == folder)
            .and_then(|(_, state)| state.upgrade());
        state.map_or_else(Self::default, |state| Self {
            file: file(&mut lock(&state)),
            state: Arc::downgrade(&state),
        })
    }

    fn is_live(&self) -> bool {
        self.state.strong_count() > 0
    }

    fn call(&self, needs_space: bool) -> io::Result<()> {
        let Some(state) = self.state.upgrade() else { return Ok(()) };
        let mut state = lock(&state);
        let call = state.calls;
        state.calls += 1;
        let error = match state.fault {
            Some((Fault::Once, at)) if call == at => io::Error::other("simulated I/O error"),
            Some((Fault::Outage, from)) if call >= from => io::Error::other("simulated outage"),
            Some((Fault::Full, from)) if call >= from && needs_space => {
                io::ErrorKind::StorageFull.into()
            }
            Some((Fault::AfterRename, _))
                if matches!(state.events.last(), Some((_, Event::Rename))) =>
            {
                io::Error::other("simulated death")
            }
            _ => return Ok(()),
        };
        state.failures += 1;
        Err(error)
    }

    fn record(&self, event: Event) {
        if let Some(state) = self.state.upgrade() {
            let mut state = lock(&state);
            if matches!(event, Event::Rename) {
                state.named = self.file;
            }
            state.events.push((self.file, event));
        }
    }
}

pub(super) struct DataFile(FileBackend, Recorder);

pub(super) fn data_file(file: File, path: &Path) -> DataFile {
    let number = |state: &mut State| {
        if path.ends_with(FILE) {
            return state.named;
        }
        state.newest += 1;
        state.newest
    };
    DataFile(FileBackend::new(file), Recorder::on(path.parent().unwrap(), number))
}

pub(super) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let recorder = Recorder::on(to.parent().unwrap(), |state| state.newest);
    recorder.call(false)?;
    fs::rename(from, to).map(|()| recorder.record(Event::Rename))
}

pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    let recorder = Recorder::on(folder, |state| state.named);
    recorder.call(false)?;
    recorder.record(Event::SyncFolder);
    if recorder.is_live() { Ok(()) } else { files::sync_folder(folder) }
}

impl DataFile {
    pub(super) fn len(&self) -> Result<u64, BackendError> {
        self.1.call(false)?;
        self.0.len()
    }

    pub(super) fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.1.call(false)?;
        self.0.read(offset, out)
    }

    pub(super) fn set_len(&self, length: u64) -> Result<(), BackendError> {
        self.1.call(length > self.0.len()?)?;
        self.0.set_len(length).map(|()| self.1.record(Event::Resize(length as usize)))
    }

    /// Writes `data`. A failed write stores either half of its sectors, rounded up, or none.
    pub(super) fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let outcome = self.1.call(offset > 0);
        let written = match &self.1.state.upgrade() {
            Some(state) if outcome.is_err() => {
                lock(state).calls % 2 * data.len().div_ceil(2 * SECTOR) * SECTOR
            }
            _ => data.len(),
        };
        if written > 0 {
            let data = &data[..written.min(data.len())];
            self.0.write(offset, data)?;
            self.1.record(Event::Write(offset as usize, data.to_vec()));
        }
        Ok(outcome?)
    }

    pub(super) fn sync_data(&self) -> Result<(), BackendError> {
        self.1.call(false).inspect_err(|_| self.1.record(Event::FailedSync))?;
        self.1.record(Event::Sync);
        if self.1.is_live() { Ok(()) } else { self.0.sync_data() }
    }
}

/// Exposes the real file's lock methods.
impl std::ops::Deref for DataFile {
    type Target = FileBackend;

    fn deref(&self) -> &FileBackend {
        &self.0
    }
}

impl std::fmt::Debug for DataFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
