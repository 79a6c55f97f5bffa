//! A history in pages, and its outline.

use memcore::{ErrorKind, Id, Order, Record, RecordId, Result, ScopeKind};

use crate::support::*;

fn walk(size: usize, mut page: impl FnMut(Option<Id>) -> Result<Vec<Record>>) -> Vec<Record> {
    let mut all: Vec<Record> = Vec::new();
    loop {
        let found = page(all.last().map(Id::from)).unwrap();
        assert!(found.len() <= size);
        let is_last = found.len() < size;
        all.extend(found);
        if is_last {
            return all;
        }
    }
}

/// Writes a history with a merge, an overlay, a promotion and a forgetting. Returns its ids.
fn tangle(fixture: &Fixture) -> Vec<RecordId> {
    let (trunk, branch) = (fixture.agent("builder"), fixture.on_branch("spike"));
    let first = trunk.remember(shared("a.md", "One.")).unwrap();
    let other = trunk.remember(shared("b.md", "Two.")).unwrap();
    let merged = trunk.supersede([&first, &other], "Both.").unwrap();
    let overlay = branch.supersede(&merged, within(ScopeKind::Branch, "Ours.")).unwrap();
    let promoted = branch.promote(&overlay, ScopeKind::Workspace).unwrap();
    let forgetting = trunk.forget(&promoted, ScopeKind::Workspace).unwrap();
    [first, other, merged, overlay, promoted, forgetting].iter().map(Record::id).collect()
}

#[test]
fn pages_add_up_to_the_history_on_every_handle() {
    let fixture = Fixture::new();
    let ids = tangle(&fixture);
    let (memory, admin, id) = (fixture.on_branch("spike"), fixture.store.admin(), ids[1]);
    let mut transaction = memory.transaction().unwrap();
    let (mut own, mut all) = (memory.history(id).unwrap(), admin.history(id).unwrap());
    assert_eq!(own.iter().map(Record::id).collect::<Vec<_>>(), ids);
    for order in [Order::Oldest, Order::Newest] {
        for size in [1, 4, 6] {
            assert_eq!(walk(size, |after| memory.history_page(id, order, size, after)), own);
            assert_eq!(walk(size, |after| transaction.history_page(id, order, size, after)), own);
            assert_eq!(walk(size, |after| admin.history_page(id, order, size, after)), all);
        }
        own.reverse();
        all.reverse();
    }
}

#[test]
fn a_page_starts_only_after_a_version_of_that_history_in_the_view() {
    let fixture = Fixture::new();
    let ids = tangle(&fixture);
    let trunk = fixture.agent("builder");
    let after = |id: RecordId| trunk.history_page(ids[0], Order::Oldest, 1, Some(id.into()));
    assert_eq!(kind(after(trunk.remember("Unrelated.").unwrap().id())), ErrorKind::InvalidInput);
    assert_eq!(kind(after(ids[3])), ErrorKind::NotFound);
    assert_eq!(kind(trunk.history_page(ids[0], Order::Path, 1, None)), ErrorKind::InvalidInput);
    assert_eq!(trunk.history_page(ids[0], Order::Newest, 0, None).unwrap(), []);
    fixture.store.admin().erase(ids[0]).unwrap();
    assert_eq!(after(ids[2]).unwrap()[0].id(), ids[4]);
}

#[test]
fn an_outline_has_each_versions_parents() {
    let fixture = Fixture::new();
    let ids = tangle(&fixture);
    let admin = fixture.store.admin();
    let outline = memcore::internal::outline(&admin, ids[0]).unwrap();
    let parents: Vec<_> = outline.versions.iter().map(|it| it.parents.clone()).collect();
    assert_eq!(parents, [vec![], vec![], vec![0, 1], vec![2], vec![2, 3], vec![4]]);
    assert_eq!(outline.load(&[0, 1, 2, 3, 4, 5]).unwrap(), admin.history(ids[0]).unwrap());
    assert_eq!(outline.page(Order::Newest, 2, Some(ids[3].into())).unwrap(), [2, 1]);
}
