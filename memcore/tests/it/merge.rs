use memcore::ScopeKind::*;
use memcore::{ChangeKind, ClashReason, ErrorKind, Memory, Merge, Record, Resolution};

use crate::support::*;

fn trunk_with(fixture: &Fixture, names: &[&str]) -> (Memory, Vec<Record>) {
    let trunk = fixture.agent("trunk");
    let records = remember_all(&trunk, names.iter().map(|name| shared(name, name)));
    (trunk, records)
}

#[test]
fn merging_one_of_three_branches_brings_exactly_its_changes() {
    let fixture = Fixture::new();
    let (trunk, base) = trunk_with(&fixture, &["layout", "obsolete", "port", "retired", "timeout"]);
    let [refactor, hotfix, spike] =
        ["refactor", "hotfix", "spike"].map(|name| fixture.on_branch(name));
    refactor.supersede(&base[0], within(Branch, "new layout")).unwrap();
    refactor.forget(&base[1], Branch).unwrap();
    refactor.remember(at("added", "added").scope(Branch)).unwrap();
    refactor.forget(&refactor.remember(within(Branch, "came and went")).unwrap(), None).unwrap();
    hotfix.supersede(&base[4], within(Branch, "longer timeout")).unwrap();
    spike.remember(within(Branch, "an idea")).unwrap();
    trunk.supersede(&base[2], "corrected port").unwrap();
    trunk.forget(&base[3], None).unwrap();
    assert_eq!(texts(&refactor), ["added", "corrected port", "new layout", "timeout"]);
    assert_eq!(texts(&hotfix), ["corrected port", "layout", "longer timeout", "obsolete"]);
    assert_eq!(texts(&spike), ["an idea", "corrected port", "layout", "obsolete", "timeout"]);

    let before = texts(&trunk);
    let planned = refactor.merge(Merge::new().dry_run(true)).unwrap();
    let changes: Vec<_> =
        planned.changes.iter().map(|change| (change.kind, change.path.as_str())).collect();
    assert_eq!(
        changes,
        [
            (ChangeKind::Added, "added"),
            (ChangeKind::Changed, "layout"),
            (ChangeKind::Forgotten, "obsolete")
        ]
    );
    assert_eq!(
        (planned.changes[1].diff.as_str(), texts(&trunk)),
        ("@@ -1 +1 @@\n-layout\n+new layout\n", before)
    );

    assert_eq!(refactor.merge(Merge::new()).unwrap().changes, planned.changes);
    assert_eq!(texts(&trunk), ["added", "corrected port", "new layout", "timeout"]);
    assert_eq!((texts(&refactor), refactor.list(Branch).unwrap().len()), (texts(&trunk), 0));
    assert_eq!(texts(&hotfix), ["added", "corrected port", "longer timeout", "new layout"]);
    assert!(refactor.merge(Merge::new()).unwrap().changes.is_empty());

    let admin = fixture.store.admin();
    admin.merge(&hotfix.identity().scope(Branch).unwrap(), Merge::new()).unwrap();
    admin.drop_scope(&spike.identity().scope(Branch).unwrap()).unwrap();
    assert_eq!(texts(&spike), ["added", "corrected port", "longer timeout", "new layout"]);
    assert_eq!(kind(trunk.merge(Merge::new())), ErrorKind::InvalidInput);
    assert_sound(&fixture.store);
}

#[test]
fn a_true_conflict_stops_the_whole_merge_until_each_is_resolved() {
    let fixture = Fixture::new();
    let (trunk, base) = trunk_with(&fixture, &["a", "b", "c", "d"]);
    let branch = fixture.on_branch("b");
    for (record, text) in [(&base[0], "our a"), (&base[1], "our b"), (&base[3], "same d")] {
        branch.supersede(record, within(Branch, text)).unwrap();
    }
    branch.forget(&base[2], Branch).unwrap();
    remember_all(&branch, [at("e", "our e").scope(Branch), at("f", "harmless").scope(Branch)]);
    let theirs = [
        trunk.supersede(&base[0], "their a"),
        trunk.forget(&base[1], None),
        trunk.supersede(&base[2], "their c"),
        trunk.remember(shared("e", "their e")),
    ]
    .map(Result::unwrap);
    trunk.supersede(&base[3], "same d").unwrap();

    let before = (texts(&trunk), texts(&branch));
    let error = branch.merge(Merge::new()).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Conflict
            && error.clashes().iter().map(|clash| clash.id).eq(theirs.iter().map(Record::id)),
        "{error}"
    );
    assert_eq!(error.clashes()[3].reason, ClashReason::PathTaken);
    assert_eq!(branch.merge(Merge::new().dry_run(true)).unwrap().clashes, error.clashes());

    let partly = Merge::new()
        .resolve(&theirs[0], Resolution::Ours)
        .resolve(&theirs[1], Resolution::Theirs)
        .resolve(&theirs[2], Resolution::Theirs);
    assert_eq!(kind(branch.merge(partly.clone())), ErrorKind::Conflict);
    assert_eq!((texts(&trunk), texts(&branch)), before);
    branch.merge(partly.resolve(&theirs[3], Resolution::Ours)).unwrap();
    assert_eq!(texts(&trunk), ["harmless", "our a", "our e", "same d", "their c"]);
    assert_eq!(texts(&branch), texts(&trunk));
}

#[test]
fn a_merge_carries_swapped_paths_and_combined_facts() {
    let fixture = Fixture::new();
    let (trunk, base) = trunk_with(&fixture, &["a", "b", "c", "d", "e", "f"]);
    let branch = fixture.on_branch("b");
    branch.supersede(&base[0], at("b", "a").scope(Branch)).unwrap();
    branch.supersede(&base[1], at("a", "b").scope(Branch)).unwrap();
    branch.supersede([&base[2], &base[3]], within(Branch, "c and d")).unwrap();
    branch.forget([&base[4], &base[5]], Branch).unwrap();
    branch.merge(Merge::new()).unwrap();
    for reader in [trunk, branch] {
        assert_eq!(texts_of(&reader.list(memcore::Filter::new()).unwrap()), ["b", "a", "c and d"]);
    }
    assert_sound(&fixture.store);
}

#[test]
fn a_merge_reports_every_record_that_it_removes() {
    let fixture = Fixture::new();
    let ((trunk, base), branch) = (trunk_with(&fixture, &["p/y", "p/z"]), fixture.on_branch("b"));
    branch.remember(at("p", "a file").scope(Branch)).unwrap();
    let report = branch
        .merge(Merge::new().resolve(&base[0], Resolution::Ours).resolve(&base[1], Resolution::Ours))
        .unwrap();
    assert!(report.changes.iter().map(|change| change.theirs.as_ref().unwrap()).eq(&base));
    assert_eq!(texts(&trunk), ["a file"]);
}
