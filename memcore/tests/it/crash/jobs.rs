//! What workers do, and what it should leave in the store.

use std::cell::LazyCell;
use std::path::Path;

use memcore::{ErrorKind, Filter, Memory, Result, ScopeKind, Store};

use crate::support::*;

pub fn named<'a>(job: &str, folder: &'a Path, name: &'a str) -> Box<dyn FnMut(usize) + 'a> {
    let store = LazyCell::new(move || Store::open(folder).unwrap());
    let commit_to = move |store: &Store, step| commit(&agent(store, name), step).unwrap();
    match job {
        "commit" => Box::new(move |step| commit_to(&store, step)),
        "open, commit and close" => {
            Box::new(move |step| commit_to(&Store::open(folder).unwrap(), step))
        }
        "commit and purge" => Box::new(move |step| {
            commit_to(&store, step);
            store.admin().purge().unwrap();
        }),
        "create" => Box::new(move |step| {
            commit_to(&Store::open(folder.join(format!("{step}/store"))).unwrap(), 0)
        }),
        "import" => Box::new(move |step| {
            drop(agent(&store, &step.to_string()).import_dir(name, None).unwrap())
        }),
        #[cfg(unix)]
        "fork" => Box::new(move |_| fork_beside_a_hung_writer(folder, name)),
        other => panic!("no such job: {other}"),
    }
}

pub fn agent(store: &Store, name: &str) -> Memory {
    store.memory(in_shop(name)).unwrap()
}

fn note(step: usize) -> String {
    // Some take pages of their own, and make the file grow.
    format!(
        "{step:04} {}",
        "the brokers drain. ".repeat(if step % 7 == 3 { 400 } else { step % 7 })
    )
}

fn counter(memory: &Memory) -> String {
    format!("steps/{}", memory.home().unwrap().agent().unwrap())
}

/// One transaction over two scopes: a private note, and the count of them in the workspace.
pub fn commit(memory: &Memory, step: usize) -> Result<()> {
    let (mut transaction, count) = (memory.transaction()?, (step + 1).to_string());
    transaction.remember(at(&format!("{step}.md"), &note(step)))?;
    if step == 0 {
        transaction.remember(shared(&counter(memory), &count))?;
    } else {
        let old = transaction.read(&counter(memory), ScopeKind::Workspace)?;
        transaction.supersede(&old, count)?;
    }
    transaction.commit().map(drop)
}

/// How many of the agent's commits are stored. Each must be whole.
pub fn commits(memory: &Memory) -> usize {
    let count = match memory.read(&counter(memory), ScopeKind::Workspace) {
        Err(error) if error.kind() == ErrorKind::NotFound => 0,
        record => record.unwrap().text().parse().unwrap(),
    };
    let notes = memory.list(Filter::new().scope(ScopeKind::Agent)).unwrap();
    let mut notes = texts_of(&notes);
    notes.sort();
    assert!(
        notes == (0..count).map(note).collect::<Vec<_>>(),
        "{} notes against a count of {count}",
        notes.len()
    );
    count
}

/// The child inherits a store whose write lock is held. It commits once its parent is dead.
#[cfg(unix)]
#[allow(unsafe_code)]
fn fork_beside_a_hung_writer(folder: &Path, name: &str) {
    use std::os::unix::process::parent_id;
    use std::sync::mpsc;
    use std::thread;
    use std::time::Duration;

    // The clock is read under the write lock.
    let (holding, is_held) = mpsc::channel();
    let clock = move || {
        while thread::current().name() == Some("hung") {
            let _ = holding.send(());
            thread::park();
        }
        memcore::Timestamp::now()
    };
    let store = Store::options().clock(clock).open(folder).unwrap();
    let hung = agent(&store, "hung");
    thread::Builder::new()
        .name("hung".into())
        .spawn(move || hung.remember("never stored"))
        .unwrap();
    is_held.recv().unwrap();

    let parent = std::process::id();
    // SAFETY: the other threads are parked, and the child leaves by `_exit`.
    if unsafe { libc::fork() } == 0 {
        while parent_id() == parent {
            thread::sleep(Duration::from_millis(5));
        }
        if commit(&agent(&store, name), 0).is_ok() {
            super::worker::acknowledge(2);
        }
        // SAFETY: it ends the process.
        unsafe { libc::_exit(0) };
    }
    // Closing the store is no part of being killed.
    std::mem::forget(store);
}
