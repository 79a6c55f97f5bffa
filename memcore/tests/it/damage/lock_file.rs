//! The lock file holds no data, so no damage to it may cost any.

use std::thread;

use memcore::Store;

use crate::seeded;
use crate::support::*;

#[test]
fn any_bytes_will_do() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), seeded::random());
    let open = || Store::open(folder.path()).unwrap().memory(in_shop("a")).unwrap();
    let early = open();
    let mut contents = vec![
        vec![],
        vec![0xff; 3],
        vec![0xff; 16],
        [[0xff; 8], [0; 8]].concat(),
        [[0; 8], [0xff; 8]].concat(),
    ];
    contents.extend((0..5).map(|_| (0..5000).map(|_| random.u8(..)).collect()));
    for (number, bytes) in contents.iter().enumerate() {
        put(folder.path(), "lock", bytes);
        thread::scope(|scope| {
            scope.spawn(|| early.remember(format!("early {number}")).unwrap());
            open().remember(format!("late {number}")).unwrap();
        });
    }
    assert_eq!(texts(&open()).len(), 2 * contents.len());
}

/// Without it, a purge cannot see who has the store open.
#[cfg(unix)]
#[test]
fn deleting_it_loses_no_write_to_a_purge() {
    use std::fs;
    use std::sync::atomic::{AtomicBool, Ordering};

    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    let (agent, is_over) = (store.memory(in_shop("a")).unwrap(), AtomicBool::new(false));
    let written = thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let numbers = (0..).take_while(|_| !is_over.load(Ordering::Relaxed));
            // The pause lets the purge, which is in no queue with it, have the lock.
            let write = |number| {
                agent
                    .remember(format!("note {number}"))
                    .map(|_| thread::sleep(std::time::Duration::from_millis(5)))
            };
            numbers.map(write).collect::<Result<Vec<_>, _>>()
        });
        let purges = (0..5).map(|_| {
            let purger = Store::options()
                .timeout(std::time::Duration::from_millis(500))
                .open(folder.path())?;
            let _ = fs::remove_file(folder.path().join("lock"));
            purger.admin().purge()
        });
        let failures: Vec<_> = purges.filter_map(Result::err).collect();
        is_over.store(true, Ordering::Relaxed);
        assert!(
            failures.iter().all(|error| error.kind() == memcore::ErrorKind::Busy),
            "{failures:?}"
        );
        writer.join().unwrap().unwrap().len()
    });
    assert_eq!(texts(&agent).len(), written);
    assert_sound(&store);
}
