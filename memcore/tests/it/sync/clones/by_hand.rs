//! The three clones again, with people who commit what they type, and readers who miss commits.

use std::fs;

use fastrand::Rng;
use memcore::{SyncOptions, internal};

use super::{Checkout, clones};
use crate::seeded::{self, Case};
use crate::support::*;

impl Checkout {
    fn pull(&self) {
        self.git(&["pull", "--ff-only", "origin", "main"]);
    }

    /// The paths and texts of the notes' files.
    fn notes(&self) -> Vec<(String, String)> {
        let names = self.member.files().into_keys().filter(|name| !name.starts_with('.'));
        let text = |name: &str| self.member.file(name).lines().last().unwrap().to_owned();
        names.map(|name| (name.clone(), text(&name))).collect()
    }

    /// Takes the commit in, as the hook does or as the command does. The store must then say just
    /// what the files say, and no file may have changed.
    fn follow(&self, by_hook: bool) {
        let (member, files) = (&self.member, self.member.files());
        let report = if by_hook {
            let files = files.clone().into_iter().map(|(name, bytes)| (name, Ok(bytes)));
            internal::sync_files(&member.memory, &member.folder, files, None).unwrap()
        } else {
            member.sync_with(internal::uncommitted(SyncOptions::new(), []))
        };
        let records = member.records().into_iter();
        let mut notes: Vec<_> =
            records.map(|it| (it.path().to_owned(), it.text().trim().to_owned())).collect();
        notes.sort();
        assert_eq!(notes, self.notes(), "{report:?}");
        assert!(member.files() == files && report.skipped.is_empty(), "{report:?}");
    }
}

#[test]
fn stores_follow_hand_edits_that_nobody_syncs_and_no_reader_gets_a_changed_file() {
    let (first, mut conflicts) = (seeded::random().get_seed(), 0);
    for seed in first..first + seeded::size(2, 100) as u64 {
        let _case = Case(format!("MEMCORE_SEED={seed}"));
        let mut random = Rng::with_seed(seed);
        let (clones, _top) = clones();
        // Ann never runs a sync, and Bob mostly reads. Cy's agents write too.
        let [ann, bob, cy] = &clones;
        put(&ann.member.folder, ".gitkeep", "");
        ann.commit();
        ann.exchange("ours");
        for step in 0..seeded::size(40, 100) {
            let (text, action) = (format!("Fact number {step}."), random.usize(..10));
            let author = if action < 2 { cy } else { ann };
            author.pull();
            let (member, notes) = (&author.member, author.notes());
            let free = format!("{}.md", random.usize(..8));
            let is_free = notes.iter().all(|(name, _)| *name != free);
            let file = |name: &str| member.folder.join(name);
            match (action, random.choice(&notes)) {
                (0 | 1, old) => {
                    cy.follow(true);
                    match old.filter(|_| action == 0 || !is_free) {
                        Some((name, _)) if step % 4 == 0 => {
                            member.memory.forget(&member.read(name), None).unwrap();
                        }
                        Some((name, _)) => drop(member.correct(name, &text)),
                        None => drop(member.write(&free, &text)),
                    }
                    member.sync_with(internal::uncommitted(SyncOptions::new(), []));
                }
                (2, _) | (_, None) if is_free => put(&member.folder, &free, &text),
                (3 | 4, Some((name, old))) if is_free => {
                    if action == 4 {
                        member.edit(name, old, &text);
                    }
                    fs::rename(file(name), file(&free)).unwrap();
                }
                (5, Some((name, old))) if member.file(name) == *old => {
                    fs::remove_file(file(name)).unwrap();
                }
                (6, Some((name, old))) => {
                    // Each one's hook takes in their own edit, and then Bob decides in git.
                    bob.pull();
                    for (clone, text) in [(ann, &text), (bob, &format!("Not number {step}."))] {
                        clone.member.edit(name, old, text);
                        clone.commit();
                        clone.follow(true);
                    }
                    ann.exchange("ours");
                    conflicts += usize::from(bob.exchange(["ours", "theirs"][random.usize(..2)]));
                    ann.pull();
                }
                (_, Some((name, old))) => member.edit(name, old, &text),
                (_, None) => unreachable!("every path is free"),
            }
            author.commit();
            author.git(&["push", "origin", "main"]);
            let who = random.usize(..5);
            if let Some(reader) = clones.get(who) {
                reader.pull();
                reader.follow(who != 1 || random.usize(..3) == 0);
            }
        }
        for clone in &clones {
            clone.pull();
            clone.follow(true);
            clone.follow(false);
            assert_sound(&clone.member.fixture.store);
        }
    }
    assert!(conflicts > 0);
}
