//! A store in memory behaves as one in a folder does.

use std::sync::Mutex;
use std::sync::mpsc::channel;
use std::time::Duration;

use memcore::{ErrorKind, Store, Timestamp};

use crate::support::{assert_sound, at, in_shop, kind, recalled, shared, texts};

#[test]
fn clones_share_a_store_and_two_stores_share_nothing() {
    let store = Store::in_memory();
    store.memory(in_shop("a")).unwrap().remember("Brokers survive.").unwrap();
    assert_eq!(texts(&store.clone().memory(in_shop("a")).unwrap()), ["Brokers survive."]);
    assert_eq!(Store::in_memory().admin().scopes().unwrap(), []);

    assert_eq!(store.location().folder(), None);
    let reopened = Store::open(store.location()).unwrap_err();
    assert_eq!(reopened.kind(), ErrorKind::InvalidInput);
    assert!(reopened.to_string().contains("in memory"), "{reopened}");
    assert_eq!(kind(store.admin().backup(store.location())), ErrorKind::InvalidInput);
}

#[test]
fn a_transaction_reads_one_snapshot_and_fails_if_it_went_stale() {
    let memory = Store::in_memory().memory(in_shop("a")).unwrap();
    let first = memory.remember(at("port.md", "The port is 8080.")).unwrap();
    let mut transaction = memory.transaction().unwrap();
    memory.supersede(&first, "The port is 9090.").unwrap();
    transaction.supersede(&first, "The port is 7070.").unwrap();
    assert_eq!(kind(transaction.commit()), ErrorKind::Conflict);
    assert_eq!(texts(&memory), ["The port is 9090."]);
}

#[test]
fn threads_lose_no_write() {
    let store = Store::in_memory();
    std::thread::scope(|threads| {
        for writer in 0..4 {
            let memory = store.memory(in_shop("a")).unwrap();
            threads.spawn(move || {
                for note in 0..40 {
                    let text = format!("note w{writer}n{note}");
                    memory.remember(shared(&format!("{writer}/{note}.md"), &text)).unwrap();
                }
            });
        }
    });
    let reader = store.memory(in_shop("b")).unwrap();
    assert_eq!(texts(&reader).len(), 160);
    assert_eq!(recalled(&reader, "w2n7")[0], "note w2n7");
    assert_sound(&store);
}

#[test]
fn a_writer_waits_only_until_its_timeout_and_a_reader_not_at_all() {
    let ((entered, has_entered), (release, released)) = (channel(), channel::<()>());
    let released = Mutex::new(released);
    // The clock is read under the write lock, so a clock that waits holds the lock.
    let clock = move || {
        if std::thread::current().name() == Some("holder") {
            entered.send(()).unwrap();
            let _ = released.lock().unwrap().recv();
        }
        Timestamp::now()
    };
    let store = Store::options().timeout(Duration::from_millis(30)).clock(clock);
    let store = store.in_memory().unwrap();
    let admin = store.admin();
    let holder = std::thread::Builder::new().name("holder".to_owned());
    let holder = holder.spawn(move || admin.drop_user("nobody")).unwrap();
    has_entered.recv().unwrap();

    let memory = store.memory(in_shop("a")).unwrap();
    assert_eq!(kind(memory.remember("too soon")), ErrorKind::Busy);
    assert_eq!(texts(&memory), [""; 0]);
    drop(release);
    holder.join().unwrap().unwrap();
    memory.remember("in time").unwrap();
}

#[test]
fn it_is_erased_from_copied_and_dumped_like_any_other() {
    let store = Store::in_memory();
    let (admin, memory) = (store.admin(), store.memory(in_shop("a")).unwrap());
    memory.remember(shared("kept.md", "Brokers survive.")).unwrap();
    admin.erase(&memory.remember("A lemur lives here.").unwrap()).unwrap();
    admin.purge().unwrap();
    let dump = |store: &Store| {
        let mut dump = Vec::new();
        store.admin().dump(&mut dump).unwrap();
        String::from_utf8(dump).unwrap()
    };
    let whole = dump(&store);
    assert!(whole.contains("Brokers") && !whole.contains("lemur"));

    let folder = tempfile::tempdir().unwrap();
    assert_eq!(admin.copy(folder.path()).unwrap().problems, []);
    assert_eq!(dump(&Store::open(folder.path()).unwrap()), whole);
    let restored = Store::in_memory();
    restored.admin().restore(whole.as_bytes()).unwrap();
    assert_eq!(dump(&restored), whole);
}
