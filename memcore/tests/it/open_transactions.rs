//! The space that an open transaction holds, and who is said to hold it.

use memcore::Store;

use crate::support::*;

#[test]
fn the_space_is_used_again_once_the_transaction_ends() {
    let fixture = Fixture::in_folder();
    let memory = fixture.agent("a");
    let file = fixture.store.location().folder().unwrap().join("store.redb");
    let mut count = 0;
    let mut largest_over_writes = || {
        let write = |_| {
            count += 1;
            memory.remember(format!("Note {count}.")).unwrap();
            file.metadata().unwrap().len()
        };
        (0..150).map(write).max().unwrap()
    };
    let alone = largest_over_writes();

    let elsewhere = Store::open(fixture.store.location()).unwrap().memory(in_shop("a")).unwrap();
    let mut idle = elsewhere.transaction().unwrap();
    let beside = largest_over_writes();
    assert!(beside > 3 * alone, "{alone} and {beside}");
    assert_eq!(idle.list(memcore::Filter::new()).unwrap().len(), 150);
    drop(idle);

    // A commit frees the pages. Without that, the same load again would double the file.
    memory.remember("It has ended.").unwrap();
    let idle = elsewhere.transaction().unwrap();
    let again = largest_over_writes();
    drop(idle);
    let later = largest_over_writes();
    assert!(again.max(later) <= beside, "{beside}, {again} and {later}");
}

#[test]
fn a_folder_names_each_process_by_its_oldest_transaction() {
    let fixture = Fixture::in_folder();
    let memory = fixture.agent("a");
    let hours = || {
        let open = memcore::internal::open_transactions(&fixture.store.admin()).unwrap();
        assert!(open.iter().all(|(who, _)| *who == format!("process {}", std::process::id())));
        open.iter().map(|(_, age)| age.unwrap().as_secs() / 3600).collect::<Vec<_>>()
    };
    let (first, twin) = (memory.transaction().unwrap(), memory.transaction().unwrap());
    fixture.skip(2 * HOUR);
    let mut later = memory.transaction().unwrap();
    fixture.skip(HOUR);
    assert_eq!(hours(), [3]);
    drop(first);
    assert_eq!(hours(), [3]);
    drop(twin);
    assert_eq!(hours(), [1]);
    fixture.rewind(DAY);
    assert_eq!(hours(), [0]);
    later.remember("Done.").unwrap();
    later.commit().unwrap();
    assert_eq!(hours(), [0; 0]);
}

#[cfg(all(feature = "postgres", unix))]
#[test]
fn postgres_names_the_server_process() {
    let Some(location) = new_schema() else { return eprintln!("skipped: no PostgreSQL") };
    let name = format!("idle_{:x}", fastrand::u64(..));
    let url = format!("{}&application_name={name}", location.expose().to_str().unwrap());
    let idle = Store::open(url).unwrap().memory(in_shop("a")).unwrap().transaction().unwrap();
    let find = format!(
        "SELECT pid FROM pg_stat_activity WHERE application_name = '{name}' AND xact_start IS NOT NULL"
    );
    let holder =
        format!("server process {} of role ", crate::postgres::server::sql(&location, &find));
    let open =
        memcore::internal::open_transactions(&Store::open(&location).unwrap().admin()).unwrap();
    assert!(open.iter().any(|(who, age)| who.starts_with(&holder) && age.is_some()), "{open:?}");
    drop(idle);
}
