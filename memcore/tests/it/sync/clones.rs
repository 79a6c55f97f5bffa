//! Three real clones, each with a store of its own.

mod by_hand;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use memcore::SyncOptions;
use tempfile::TempDir;

use super::Member;
use crate::seeded::{self, Case};
use crate::support::*;

struct Checkout {
    member: Member,
    /// The commits at which it has synced.
    visited: Vec<String>,
}

/// Returns what git printed, or `None` if it failed.
fn try_git(dir: &Path, arguments: &[&str]) -> Option<String> {
    let mut git = Command::new("git");
    git.current_dir(dir).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    git.env("GIT_CONFIG_NOSYSTEM", "1").env("HOME", dir);
    for setting in ["user.name=Test", "user.email=test@example.invalid", "maintenance.auto=false"] {
        git.args(["-c", setting]);
    }
    let output = git.args(arguments).output().unwrap();
    output.status.success().then(|| String::from_utf8(output.stdout).unwrap().trim().to_owned())
}

fn clones() -> ([Checkout; 3], TempDir) {
    let top = tempfile::tempdir().unwrap();
    let git = |dir: &str, arguments: &[&str]| try_git(&top.path().join(dir), arguments).unwrap();
    git(".", &["init", "--bare", "--initial-branch=main", "origin"]);
    let clones = ["ann", "bob", "cy"].map(|name| {
        git(".", &["clone", "origin", name]);
        if name == "ann" {
            git(name, &["checkout", "-B", "main"]);
            git(name, &["commit", "--allow-empty", "--message=Begin"]);
            git(name, &["push", "origin", "main"]);
        }
        Checkout { member: Member::new(&top.path().join(name).join("notes")), visited: Vec::new() }
    });
    (clones, top)
}

impl Checkout {
    fn try_git(&self, arguments: &[&str]) -> Option<String> {
        try_git(self.member.folder.parent().unwrap(), arguments)
    }

    #[track_caller]
    fn git(&self, arguments: &[&str]) -> String {
        self.try_git(arguments).unwrap_or_else(|| panic!("git {arguments:?} failed"))
    }

    fn commit(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--allow-empty", "--message=Notes"]);
    }

    fn sync_and_commit(&mut self) {
        self.member.sync();
        self.commit();
        self.visited.push(self.git(&["rev-parse", "HEAD"]));
    }

    /// Merges the remote and pushes. Returns true if git reported a conflict, which is then
    /// resolved for one side without a look.
    fn exchange(&self, side: &str) -> bool {
        let is_clean =
            self.try_git(&["pull", "--no-rebase", "--no-edit", "origin", "main"]).is_some();
        if !is_clean {
            let unmerged = self.git(&["diff", "--name-only", "--diff-filter=U"]);
            for file in unmerged.lines() {
                let commit = if side == "ours" { "HEAD" } else { "MERGE_HEAD" };
                if self.try_git(&["checkout", commit, "--", file]).is_none() {
                    self.git(&["rm", "--force", "--", file]);
                }
            }
            self.commit();
        }
        self.git(&["push", "origin", "main"]);
        !is_clean
    }
}

/// Every text is written once, so the texts that must be live in the end are known exactly.
#[derive(Default)]
struct World {
    live: BTreeSet<String>,
    written: usize,
    /// The texts that each clone has had and lost.
    lost: [BTreeSet<String>; 3],
    conflicts: usize,
    divergences: usize,
    checkouts: usize,
}

impl World {
    fn text(&mut self) -> String {
        self.written += 1;
        let text = format!("Fact number {}.", self.written);
        self.live.insert(text.clone());
        text
    }

    fn step(&mut self, random: &mut Rng, clone: &mut Checkout) {
        let action = random.usize(..12);
        if (6..=8).contains(&action) {
            clone.sync_and_commit();
        }
        let member = &clone.member;
        let records = member.records();
        let path = format!("{}{}.md", ["", "infra/", "ci/"][random.usize(..3)], random.usize(..4));
        let is_free = records.iter().all(|record| record.path() != path);
        match (action, random.choice(&records)) {
            (0 | 1, _) if is_free => drop(member.write(&path, &self.text())),
            (2 | 3, Some(old)) => {
                self.live.remove(old.text());
                member.memory.supersede(old, self.text()).unwrap();
            }
            (4, Some(old)) => {
                self.live.remove(old.text());
                member.memory.forget(old, None).unwrap();
            }
            (5, Some(old)) => {
                let rivals = old.rivals().iter().map(|id| member.memory.get(id).unwrap());
                let sides: Vec<_> = [old.clone()].into_iter().chain(rivals).collect();
                self.live.retain(|text| sides.iter().all(|side| side.text() != text));
                member.memory.supersede(sides.iter().collect::<Vec<_>>(), self.text()).unwrap();
            }
            (6 | 7, Some(old)) => self.edit_by_hand(random, clone, old, is_free.then_some(&path)),
            (6 | 7, None) => {
                put(&member.folder, &path, self.text());
                member.sync();
            }
            (8, _) => {
                self.checkouts += 1;
                let before = member.records();
                clone.git(&["checkout", random.choice(&clone.visited).unwrap()]);
                member.sync();
                assert_eq!(member.records(), before);
                clone.git(&["checkout", "--force", "main"]);
                clone.git(&["clean", "--force", "-d"]);
            }
            _ => {
                // A change that has not gone out yet meets the others' in the store, not in git.
                if random.bool() {
                    member.sync();
                }
                clone.commit();
                self.conflicts +=
                    usize::from(clone.exchange(["ours", "theirs"][random.usize(..2)]));
                self.divergences += usize::from(!clone.member.sync().divergent.is_empty());
                clone.member.assert_at_rest();
            }
        }
    }

    fn edit_by_hand(
        &mut self,
        random: &mut Rng,
        clone: &Checkout,
        old: &memcore::Record,
        free: Option<&String>,
    ) {
        let member = &clone.member;
        let file = member.folder.join(old.path());
        self.live.remove(old.text());
        let way = random.usize(..4);
        if way == 0 {
            fs::remove_file(file).unwrap();
            assert_eq!(member.sync_with(SyncOptions::new().prune(true)).forgotten, [old.path()]);
            return;
        }
        member.edit(old.path(), old.text(), &self.text());
        if let Some(path) = free.filter(|_| way == 1) {
            put(&member.folder, path, member.file(old.path()));
            fs::remove_file(file).unwrap();
        } else if way == 2 {
            // The others get the edit as it was typed, if the remote takes it.
            clone.commit();
            clone.try_git(&["push", "origin", "main"]);
        }
        member.sync();
    }
}

#[test]
fn random_work_converges_with_no_edit_lost_and_no_text_revived() {
    let (first, mut totals) = (seeded::random().get_seed(), [0; 4]);
    let (seeds, steps) = (seeded::size(2, 100) as u64, seeded::size(60, 100));
    for seed in first..first + seeds {
        let _case = Case(format!("MEMCORE_SEED={seed}"));
        let (mut random, mut world) = (Rng::with_seed(seed), World::default());
        let (mut clones, _top) = clones();
        for _ in 0..steps {
            let who = random.usize(..3);
            let before = clones[who].member.texts();
            world.step(&mut random, &mut clones[who]);
            let after = clones[who].member.texts();
            assert_eq!(after.iter().find(|text| world.lost[who].contains(*text)), None);
            world.lost[who].extend(before.into_iter().filter(|text| !after.contains(text)));
        }
        for who in [0, 1, 2].repeat(3) {
            clones[who].sync_and_commit();
            clones[who].exchange("theirs");
            clones[who].sync_and_commit();
            clones[who].git(&["push", "origin", "main"]);
        }
        let state = |member: &Member| {
            let notes = member.records().into_iter();
            let notes =
                notes.map(|it| (it.path().to_owned(), it.text().to_owned(), it.rivals().len()));
            (notes.collect::<Vec<_>>(), member.files())
        };
        for Checkout { member, .. } in &clones {
            assert_eq!(member.texts(), Vec::from_iter(world.live.iter().cloned()));
            assert_eq!(state(member), state(&clones[0].member));
            member.assert_at_rest();
            assert_sound(&member.fixture.store);
        }
        let newcomer = Member::new(&clones[0].member.folder);
        newcomer.sync();
        assert_eq!(state(&newcomer).0, state(&clones[0].member).0);
        let counts = [world.written, world.conflicts, world.divergences, world.checkouts];
        totals = std::array::from_fn(|at| totals[at] + counts[at]);
    }
    println!("{seeds} seeds: texts, conflicts in git, divergent syncs, old checkouts: {totals:?}");
    assert!(totals.iter().all(|total| *total > 0), "{totals:?}");
}

#[test]
fn changes_to_different_facts_never_conflict_in_git() {
    let (mut clones, _top) = clones();
    let path =
        |who: usize, round: usize, name: &str| format!("{}/{name}{round}.md", (who + round) % 3);
    for round in 0..seeded::size(4, 30) {
        for (who, clone) in clones.iter_mut().enumerate() {
            let member = &clone.member;
            // Each empties a folder to which another is adding.
            if round > 0 {
                let [kept, doomed] =
                    ["a", "b"].map(|name| member.read(&path(who, round - 1, name)));
                let moved = at(&format!("kept/{who}-{round}.md"), kept.text());
                member.memory.supersede(&kept, moved).unwrap();
                if round % 2 == 0 {
                    member.memory.forget(&doomed, None).unwrap();
                } else {
                    member.fixture.store.admin().erase(&doomed).unwrap();
                }
            }
            if round > 1 {
                member.correct(&format!("kept/{who}-{}.md", round - 1), "Corrected.");
            }
            for name in ["a", "b"] {
                member.write(&path(who, round, name), &"Notes that are much alike.\n".repeat(20));
            }
            clone.sync_and_commit();
        }
        for who in [0, 1, 2, 0, 1] {
            assert!(!clones[who].exchange("ours"), "round {round}");
            clones[who].member.sync();
            assert_eq!(clones[who].git(&["status", "--porcelain"]), "");
        }
    }
}
