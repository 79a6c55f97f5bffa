use std::fs;
use std::path::{Path, PathBuf};

use memcore::{ErrorKind, Filter, Store};

use crate::support::*;

/// The file of a closed store that holds a few records.
fn filled(folder: &Path) -> PathBuf {
    let agent = Store::open(folder).unwrap().memory(in_shop("a")).unwrap();
    for number in 0..20 {
        agent.remember(at(&format!("{number}.md"), &format!("the text of note {number}"))).unwrap();
    }
    folder.join("store.redb")
}

fn read_all(folder: &Path) -> memcore::Result<Vec<memcore::Record>> {
    Store::open(folder)?.memory(in_shop("a"))?.list(Filter::new())
}

#[test]
fn a_truncated_or_overwritten_store_is_corrupt_and_is_left_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let file = filled(folder.path());
    let whole = fs::read(&file).unwrap();
    let garbage = vec![b'x'; whole.len()];
    for damaged in [&[], &whole[..5], &whole[..100], &whole[..4096], &whole[..8192], &garbage[..]] {
        fs::write(&file, damaged).unwrap();
        assert_eq!(kind(read_all(folder.path())), ErrorKind::Corrupt, "{} bytes", damaged.len());
        assert!(fs::read(&file).unwrap() == damaged, "{} bytes", damaged.len());
    }
}

#[test]
fn a_changed_byte_of_text_or_path_is_corrupt_and_never_served() {
    for word in ["text of note 7", "17.md"] {
        let folder = tempfile::tempdir().unwrap();
        let file = filled(folder.path());
        let mut bytes = fs::read(&file).unwrap();
        for start in 0..bytes.len() {
            if bytes[start..].starts_with(word.as_bytes()) {
                bytes[start] ^= 1;
            }
        }
        fs::write(&file, bytes).unwrap();
        assert_eq!(kind(read_all(folder.path())), ErrorKind::Corrupt, "{word}");
    }
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let file = filled(folder.path());
    let already_open = Store::open(folder.path()).unwrap().memory(in_shop("a")).unwrap();
    already_open.remember("early").unwrap();

    let database = redb::Builder::new()
        .set_concurrency_mode(redb::ConcurrencyMode::MultiWriter)
        .open(file)
        .unwrap();
    let transaction = database.begin_write().unwrap();
    transaction
        .open_table(redb::TableDefinition::<&str, u64>::new("memcore"))
        .unwrap()
        .insert("format", 99)
        .unwrap();
    transaction.commit().unwrap();

    let error = Store::open(folder.path()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::UnsupportedFormat);
    assert!(
        error.message().contains("format 99") && error.message().contains("upgrade"),
        "{error}"
    );
    assert_eq!(kind(already_open.remember("late")), ErrorKind::UnsupportedFormat);
}

#[cfg(unix)]
#[test]
fn the_store_is_readable_by_its_owner_alone() {
    use std::os::unix::fs::PermissionsExt;
    let parent = tempfile::tempdir().unwrap();
    let made_by_hand = parent.path().join("by-hand");
    fs::create_dir(&made_by_hand).unwrap();
    fs::set_permissions(&made_by_hand, fs::Permissions::from_mode(0o755)).unwrap();

    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    for folder in [parent.path().join("new/store"), made_by_hand] {
        filled(&folder);
        assert_eq!(mode(&folder), 0o700);
        let files: Vec<_> =
            fs::read_dir(&folder).unwrap().map(|entry| mode(&entry.unwrap().path())).collect();
        assert_eq!(files, [0o600, 0o600]);
    }
}

#[test]
fn reading_does_not_write() {
    let folder = tempfile::tempdir().unwrap();
    let file = filled(folder.path());
    let before = fs::read(&file).unwrap();
    assert_eq!(read_all(folder.path()).unwrap().len(), 20);
    assert!(fs::read(&file).unwrap() == before);
}

#[cfg(unix)]
#[test]
fn a_write_to_a_deleted_store_is_not_acknowledged() {
    let folder = tempfile::tempdir().unwrap();
    let agent = Store::open(folder.path()).unwrap().memory(in_shop("a")).unwrap();
    agent.remember("one").unwrap();
    fs::remove_file(folder.path().join("store.redb")).unwrap();
    assert_eq!(kind(agent.remember("two")), ErrorKind::NotFound);
}

#[test]
fn a_write_goes_to_the_file_that_has_replaced_the_store_s_or_is_not_acknowledged() {
    let folder = tempfile::tempdir().unwrap();
    let (file, spare) = (filled(folder.path()), folder.path().join("spare"));
    let backup = fs::read(&file).unwrap();
    fs::write(&spare, &backup).unwrap();
    let (from, to) = (spare.clone(), file.clone());
    // The clock is read under the write lock.
    let clock = move || {
        let _ = fs::rename(&from, &to);
        memcore::Timestamp::now()
    };
    let store = Store::options().clock(clock).open(folder.path()).unwrap();
    let agent = store.memory(in_shop("a")).unwrap();
    let error = agent.remember("during").unwrap_err();
    assert!(error.kind() == ErrorKind::Storage && error.message().contains("replaced"), "{error}");
    agent.remember("before the next replacement").unwrap();

    fs::write(&spare, &backup).unwrap();
    fs::rename(&spare, &file).unwrap();
    agent.remember(at("after.md", "after")).unwrap();
    let stored = read_all(folder.path()).unwrap();
    assert_eq!((stored.len(), stored[20].text()), (21, "after"));
}

#[test]
fn a_bad_location_is_named() {
    let folder = folder_with(&[("file", "text")]);
    assert_eq!(kind(Store::open(folder.path().join("file"))), ErrorKind::InvalidInput);
    assert_eq!(kind(Store::open("")), ErrorKind::InvalidInput);
    assert_eq!(
        kind(Store::options().create(false).open(folder.path().join("absent"))),
        ErrorKind::NotFound
    );
    assert!(!folder.path().join("absent").exists());

    let error = Store::open("mysql://user:hunter2@host/db").unwrap_err();
    assert!(
        error.kind() == ErrorKind::InvalidInput && !error.message().contains("hunter2"),
        "{error}"
    );
}
