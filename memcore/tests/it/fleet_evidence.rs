//! A fleet's record cites the files of one workspace, and is checked against no other's.

use memcore::FreshnessState::{self, Fresh, Stale, Unchecked};
use memcore::ScopeKind::{Fleet, Workspace};
use memcore::internal::{self, Survey};
use memcore::{Draft, Evidence, Memory, Record};
use serde_json::json;
use tempfile::TempDir;

use crate::fleet_scope::member;
use crate::support::*;

/// Two members whose files have the same name and differ.
struct Pair {
    fixture: Fixture,
    roots: [TempDir; 2],
    shop: Memory,
    blog: Memory,
}

impl Pair {
    fn new() -> Self {
        let fixture = Fixture::new();
        let roots = ["node 22", "node 18"].map(|text| folder_with(&[(".nvmrc", text)]));
        let shop = fixture.memory(member("shop").root(roots[0].path()));
        let blog = fixture.memory(member("blog").root(roots[1].path()));
        Self { fixture, roots, shop, blog }
    }

    fn states(&self, record: &Record) -> [FreshnessState; 2] {
        [&self.shop, &self.blog].map(|memory| memory.freshness(record).unwrap().state)
    }
}

fn citing(evidence: Evidence) -> Draft {
    Draft::new("We are on Node 22.").evidence([evidence])
}

#[test]
fn a_file_is_checked_only_where_it_was_cited() {
    for (evidence, scope) in
        [(Evidence::file(".nvmrc"), Workspace), (Evidence::quote(".nvmrc", "22"), Fleet)]
    {
        let pair = Pair::new();
        let Pair { shop, blog, fixture, roots } = &pair;
        let mut record = shop.remember(citing(evidence).scope(scope)).unwrap();
        if scope == Workspace {
            record = shop.promote(&record, Fleet).unwrap();
        }
        assert_eq!(pair.states(&record), [Fresh, Unchecked]);
        put(roots[0].path(), ".nvmrc", "node 24");
        assert_eq!(pair.states(&record), [Stale, Unchecked]);
        assert_eq!([shop, blog].map(|it| it.concerns().unwrap().len()), [1, 0]);
        let surveyed = [("shop", shop), ("blog", blog)].map(|(name, memory)| {
            let survey = Survey::new().workspace(name).checkout(memory.identity().clone());
            internal::survey(&fixture.store.admin(), &survey).unwrap().len()
        });
        assert_eq!(surveyed, [1, 0]);

        let seen = json!([blog.recall("Node").unwrap()]).to_string()
            + &blog.feed().briefing().unwrap().text;
        assert!(seen.contains("another workspace") && !seen.contains("shop"), "{seen}");

        let mut dump = Vec::new();
        fixture.store.admin().dump(&mut dump).unwrap();
        let copy = Pair::new();
        copy.fixture.store.admin().restore(&dump[..]).unwrap();
        assert_eq!(copy.states(&record), [Fresh, Unchecked]);
        assert_sound(&copy.fixture.store);
    }
}

#[test]
fn it_stays_with_its_workspace_until_another_cites_its_own() {
    let pair = Pair::new();
    let blog = &pair.blog;
    let first = pair.shop.remember(citing(Evidence::file(".nvmrc")).scope(Fleet)).unwrap();
    let pinned = blog.supersede(&first, Draft::new(first.text()).pinned(true)).unwrap();
    assert_eq!(pair.states(&pinned), [Fresh, Unchecked]);
    let reworded = Draft::new("Node 22 it is.").evidence(pinned.evidence().to_vec());
    let reworded = blog.supersede(&pinned, reworded).unwrap();
    assert_eq!(pair.states(&reworded), [Fresh, Unchecked]);

    let overlay = Draft::new(reworded.text()).path("node.md").scope(Workspace);
    let overlay = blog.supersede(&reworded, overlay).unwrap();
    assert_eq!(blog.freshness(&overlay).unwrap().state, Unchecked);
    let moved = blog.promote(&overlay, Fleet).unwrap();
    assert_eq!(pair.states(&moved), [Fresh, Unchecked]);

    let own = Draft::new("We are on Node 18.").evidence([Evidence::file(".nvmrc")]);
    assert_eq!(pair.states(&blog.supersede(&moved, own).unwrap()), [Unchecked, Fresh]);
}

#[test]
fn an_edit_elsewhere_keeps_what_the_frontmatter_cites() {
    let pair = Pair::new();
    let text = |body| format!("---\nevidence:\n  - file: .nvmrc\n---\n{body}");
    let first = pair.shop.remember(within(Fleet, &text("Node 22."))).unwrap();
    let edited = pair.blog.supersede(&first, text("Node 22, by nvm.")).unwrap();
    assert_eq!(pair.states(&edited), [Fresh, Unchecked]);
}

#[test]
fn a_confirmation_elsewhere_says_nothing_of_the_file() {
    let pair = Pair::new();
    let record = pair.shop.remember(citing(Evidence::file(".nvmrc")).scope(Fleet)).unwrap();
    put(pair.roots[0].path(), ".nvmrc", "node 18");
    pair.blog.confirm(&record).unwrap();
    assert_eq!(pair.states(&record), [Stale, Fresh]);
    pair.shop.confirm(&record).unwrap();
    pair.blog.confirm(&record).unwrap();
    assert_eq!(pair.states(&record), [Fresh, Fresh]);
}

#[test]
fn a_sync_elsewhere_leaves_it_with_its_workspace() {
    let (pair, folder) = (Pair::new(), folder_with(&[]));
    let draft = citing(Evidence::file(".nvmrc")).path("node.md").scope(Fleet);
    let record = pair.shop.remember(draft).unwrap();
    let sync = || pair.blog.sync_dir(folder.path(), Fleet).unwrap();
    sync();
    assert_eq!(sync().written, [""; 0]);
    let file = std::fs::read_to_string(folder.path().join("node.md")).unwrap();
    assert!(!file.contains("citations"), "{file}");
    put(folder.path(), "node.md", file.replace("Node 22.", "Node 22, by nvm."));
    sync();
    let edited = pair.blog.get(record.fact()).unwrap();
    assert!(edited.text().contains("by nvm"));
    assert_eq!(pair.states(&edited), [Fresh, Unchecked]);
}
