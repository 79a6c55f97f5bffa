use memcore::ScopeKind::*;
use memcore::{ClashReason, ErrorKind, Origin, Promotion, Resolution, Status};

use crate::support::*;

#[test]
fn a_promoted_record_moves_and_its_drafts_stay_private() {
    let fixture = Fixture::new();
    let (author, other) = (fixture.agent("author"), fixture.agent("other"));
    let draft = author.remember(at("a.md", "rough draft")).unwrap();
    let source = author.supersede(&draft, "finished").unwrap();
    let promoted = author.promote(&source, Workspace).unwrap();

    assert_eq!(
        (promoted.origin(), promoted.fact(), promoted.at()),
        (Origin::Promoted(Agent), source.fact(), source.at())
    );
    assert_eq!(
        (author.get(&source).unwrap().status(), texts(&author)),
        (Status::Withdrawn, vec!["finished".into()])
    );
    assert_eq!(other.history(&promoted).unwrap(), std::slice::from_ref(&promoted));
    assert!(promoted.supersedes().is_empty());
    assert_eq!(kind(author.promote(&promoted, Agent)), ErrorKind::InvalidInput);
    assert_eq!(kind(author.promote(&source, Workspace)), ErrorKind::Conflict);
}

#[test]
fn a_promoted_overlay_supersedes_all_that_it_overlaid_and_keeps_their_rename() {
    let fixture = Fixture::new();
    let (run, other) = (fixture.memory(in_shop("a").session("s")), fixture.agent("other"));
    let base = other.remember(shared("old.md", "base")).unwrap();
    let middle = run.supersede(&base, within(Agent, "middle")).unwrap();
    let top = run.supersede(&middle, within(Session, "top")).unwrap();
    let renamed = other.supersede(&base, at("new.md", "base")).unwrap();

    assert_eq!(kind(run.promote(&top, User)), ErrorKind::InvalidInput);
    let promoted = run.promote(&top, Workspace).unwrap();
    assert_eq!((promoted.path(), promoted.supersedes()), ("new.md", &[renamed.id()][..]));
    for reader in [run, fixture.agent("a"), other] {
        assert_eq!(texts(&reader), ["top"]);
    }
}

#[test]
fn a_clash_changes_nothing_and_is_resolved_against_the_record_reported() {
    let fixture = Fixture::new();
    let (author, other) = (fixture.agent("author"), fixture.agent("other"));
    let base = other.remember(shared("a.md", "base")).unwrap();
    let ours = author.supersede(&base, within(Agent, "ours")).unwrap();
    let theirs = other.supersede(&base, "theirs").unwrap();

    let error = author.promote(&ours, Workspace).unwrap_err();
    let [clash] = error.clashes() else { panic!("{error}") };
    assert_eq!(
        (error.kind(), clash.id, clash.reason),
        (ErrorKind::Conflict, theirs.id(), ClashReason::Divergent)
    );

    let newer = other.supersede(&theirs, "newer").unwrap();
    let ours_over = |id| Promotion::to(Workspace).resolve(id, Resolution::Ours);
    assert_eq!(kind(author.promote(&ours, ours_over(clash.id))), ErrorKind::Conflict);
    assert_eq!(texts(&other), ["newer"]);
    author.promote(&ours, ours_over(newer.id())).unwrap();
    assert_eq!((texts(&author), texts(&other)), (vec!["ours".into()], vec!["ours".into()]));
}

#[test]
fn a_taken_path_is_a_clash_unless_the_text_is_the_same() {
    let fixture = Fixture::new();
    let author = fixture.agent("author");
    let theirs = author.remember(shared("a.md", "theirs")).unwrap();
    let resolved = |resolution| Promotion::to(Workspace).resolve(&theirs, resolution);

    assert_eq!(
        author.promote(&author.remember(at("a.md", "theirs")).unwrap(), Workspace).unwrap(),
        theirs
    );
    let ours = author.remember(at("a.md", "yields")).unwrap();
    assert_eq!(
        author.promote(&ours, Workspace).unwrap_err().clashes()[0].reason,
        ClashReason::PathTaken
    );
    assert_eq!(author.promote(&ours, resolved(Resolution::Theirs)).unwrap(), theirs);
    assert_eq!(texts(&author), ["theirs"]);

    let ours = author.remember(at("a.md", "wins")).unwrap();
    assert_eq!(
        author.promote(&ours, resolved(Resolution::Ours)).unwrap().supersedes(),
        [theirs.id()]
    );
    assert_eq!(texts(&author), ["wins"]);
}

#[test]
fn a_clash_is_resolved_by_a_provisional_id() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let ours = agent.remember(at("a.md", "ours")).unwrap();
    let mut tx = agent.transaction().unwrap();
    let theirs = tx.remember(shared("a.md", "theirs")).unwrap();
    tx.promote(&ours, Promotion::to(Workspace).resolve(&theirs, Resolution::Ours)).unwrap();
    tx.commit().unwrap();
    assert_eq!(texts(&fixture.agent("other")), ["ours"]);
}
