//! Sequences that random runs have found, with the result that the manual's rules give.

use memcore::ScopeKind::{self, Agent, Branch, Session, Workspace};

use super::compare::Pair;
use super::step::{Call, Name, Note, Question, Step};

fn note(text: &str, scope: impl Into<Option<ScopeKind>>) -> Note {
    Note { text: text.to_owned(), scope: scope.into(), ..Note::default() }
}

/// The first record that a step wrote. Steps are counted from 1.
fn of(step: usize) -> Name {
    Name(step, 0)
}

fn supersede(steps: &[usize], text: &str, scope: impl Into<Option<ScopeKind>>) -> Call {
    Call::Supersede(steps.iter().copied().map(of).collect(), note(text, scope))
}

/// Makes the calls on the store and the model. After each, both must list these texts, where `!`
/// marks a divergent one.
fn play(calls: Vec<(Call, &str)>) {
    let mut pair = Pair::new();
    for (number, (call, expected)) in (1..).zip(calls) {
        let mut run = |call| {
            let step = Step { number, who: "your-ann", in_transaction: false, call };
            let answer = pair.run(&step).unwrap_or_else(|fault| panic!("{step}\n  {fault}"));
            answer.unwrap_or_else(|refusal| panic!("{step}\n  {refusal:?}"))
        };
        run(call);
        let listed = run(Call::Ask(Question::List(None, None)))
            .into_iter()
            .map(|seen| seen.content.unwrap().text + if seen.rivals.is_empty() { "" } else { "!" });
        assert_eq!(listed.collect::<Vec<_>>().join(" "), expected, "after step {number}");
    }
}

#[test]
fn a_reverted_promotion_does_not_revive_what_it_corrected_under_a_branchs_overlay() {
    let at_f = |note| Note { path: Some("f".to_owned()), ..note };
    let ours = vec![(of(1), memcore::Resolution::Ours)];
    play(vec![
        (Call::Remember(at_f(note("bison", Workspace))), "bison"),
        (Call::Remember(note("quail", Agent)), "bison quail"),
        (Call::Supersede(vec![of(2)], at_f(note("koala", Session))), "bison koala"),
        (Call::Promote(of(3), Workspace, None, ours), "koala"),
        (supersede(&[4], "heron", Branch), "heron"),
        (Call::Revert(of(3)), "heron bison"),
    ]);
}

#[test]
fn a_promotion_that_is_reverted_over_and_over_leaves_no_rival_behind() {
    play(vec![
        (Call::Remember(note("heron", Agent)), "heron"),
        (supersede(&[1], "lemur", Session), "lemur"),
        (Call::Promote(of(1), Workspace, Some("f/x"), Vec::new()), "lemur"),
        (Call::Revert(of(3)), "lemur"),
        (Call::Revert(of(4)), "lemur"),
        (Call::Revert(of(5)), "lemur"),
        (Call::Revert(of(6)), "lemur"),
        (supersede(&[2], "otter", None), "otter"),
        (Call::Withdraw(of(8)), "heron"),
    ]);
}

#[test]
fn superseding_every_side_uncovers_no_other() {
    play(vec![
        (Call::Remember(note("heron", Agent)), "heron"),
        (supersede(&[1], "lemur", Session), "lemur"),
        (Call::Promote(of(1), Workspace, None, Vec::new()), "lemur"),
        (supersede(&[3], "gecko", Workspace), "lemur! gecko!"),
        (supersede(&[4], "tapir", Agent), "lemur! tapir!"),
        (Call::Revert(of(4)), "lemur! tapir!"),
        (supersede(&[2, 5], "otter", None), "otter"),
    ]);
}

#[test]
fn a_forgetting_can_be_proposed_again_in_the_transaction_that_took_it_back() {
    let forget = || Call::Forget(vec![of(1)], Some(Branch));
    let steps = [
        ("ann", false, Call::Remember(note("lemur", Branch))),
        ("ann-untrusted", false, Call::Begin),
        ("ann-untrusted", true, forget()),
        ("ann-untrusted", true, Call::Withdraw(of(3))),
        ("ann-untrusted", true, forget()),
        ("ann-untrusted", false, Call::Commit),
        ("operator", false, Call::Approve(of(3))),
    ];
    let mut pair = Pair::new();
    for (number, (who, in_transaction, call)) in (1..).zip(steps) {
        let answer = pair.run(&Step { number, who, in_transaction, call });
        assert!(matches!(answer, Ok(Ok(_))), "step {number}: {answer:?}");
    }
}
