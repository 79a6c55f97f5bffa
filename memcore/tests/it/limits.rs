//! Every limit holds, and is documented.

use memcore::limits::*;
use memcore::{
    Cue, Draft, Error, ErrorKind, Evidence, Filter, Memory, Query, Result, Reviewer, Store, Terms,
    Trigger,
};
use serde_json::{Value, json};

use crate::support::*;

/// Tries something with this many bytes or items.
type Attempt = fn(&Fixture, &Memory, usize) -> Result<()>;

/// How far past a limit on bytes, and on items, the last attempt goes.
const BYTES: usize = 65 << 20;
const ITEMS: usize = 200_000;

fn x(bytes: usize) -> String {
    "x".repeat(bytes)
}

fn folders(count: usize) -> String {
    vec!["d"; count].join("/")
}

fn write(agent: &Memory, dress: impl FnOnce(Draft) -> Draft) -> Result<()> {
    agent.transaction()?.remember(dress(Draft::new("text"))).map(drop)
}

fn tool(agent: &Memory, command: Value) -> Result<()> {
    let result = agent.tool().run(&command);
    result.error_kind.map_or(Ok(()), |kind| Err(Error::new(kind, result.text)))
}

fn nested(levels: usize) -> Value {
    (1..levels)
        .fold(json!({}), |inner, _| Value::Object([("k".to_owned(), inner)].into_iter().collect()))
}

const REFUSED: &[(usize, usize, Attempt)] = &[
    (TEXT_BYTES, BYTES, |_, agent, n| write(agent, |_| Draft::new(x(n)))),
    (TEXT_BYTES, BYTES, |_, agent, n| {
        tool(agent, json!({"command": "str_replace", "path": "/memories/none", "old_str": x(n)}))
            .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
    }),
    (TEXT_BYTES_CEILING, usize::MAX, |fixture, _, n| {
        Store::options().max_text_bytes(n).open(fixture.store.location()).map(drop)
    }),
    (PATH_BYTES, BYTES, |_, agent, n| write(agent, |draft| draft.path(x(n)))),
    (PATH_BYTES, BYTES, |_, agent, n| agent.list(Filter::new().prefix(x(n))).map(drop)),
    (PATH_BYTES, BYTES, |_, agent, n| {
        tool(
            agent,
            json!({"command": "create", "path": format!("/memories/{}", x(n)), "file_text": ""}),
        )
    }),
    (PATH_SEGMENTS, ITEMS, |_, agent, n| write(agent, |draft| draft.path(folders(n)))),
    (PATH_SEGMENTS, ITEMS, |fixture, _, n| {
        fixture.store.memory(in_shop("a").dir(folders(n))).map(drop)
    }),
    (NAME_BYTES, BYTES, |fixture, _, n| fixture.store.memory(in_shop(&x(n))).map(drop)),
    (NAME_BYTES, BYTES, |_, agent, n| agent.grant(Terms::to(x(n))).map(drop)),
    (SUMMARY_BYTES, BYTES, |_, agent, n| write(agent, |draft| draft.summary(x(n)))),
    (KIND_BYTES, BYTES, |_, agent, n| write(agent, |draft| draft.kind(x(n)))),
    (SITUATIONS, ITEMS, |_, agent, n| write(agent, |draft| draft.situations(vec!["why?"; n]))),
    (SITUATION_BYTES, BYTES, |_, agent, n| write(agent, |draft| draft.situations([x(n)]))),
    (TRIGGERS, ITEMS, |_, agent, n| write(agent, |draft| draft.triggers(vec!["word"; n]))),
    (TRIGGER_BYTES, BYTES, |_, agent, n| {
        write(agent, |draft| draft.triggers([Trigger::glob(x(n))]))
    }),
    (EVIDENCE, ITEMS, |_, agent, n| {
        write(agent, |draft| draft.evidence(vec![Evidence::command("make", ""); n]))
    }),
    (EVIDENCE_BYTES, BYTES, |_, agent, n| {
        write(agent, |draft| draft.evidence([Evidence::command("make", x(n))]))
    }),
    (METADATA_BYTES, BYTES, |_, agent, n| {
        write(agent, |draft| draft.metadata(json!({"k": x(n - r#"{"k":""}"#.len())})))
    }),
    (METADATA_DEPTH, 500, |_, agent, n| write(agent, |draft| draft.metadata(nested(n)))),
    (REASON_BYTES, BYTES, |_, agent, n| {
        agent.transaction()?.dispute(&agent.read("a.md", None)?, x(n)).map(drop)
    }),
    (REASON_BYTES, BYTES, |_, agent, n| agent.grant(Terms::to("b").reason(x(n))).map(drop)),
    (SUPERSEDED, ITEMS, |_, agent, n| {
        agent.transaction()?.forget(vec![agent.read("a.md", None)?.id(); n], None).map(drop)
    }),
    (HITS, usize::MAX, |_, agent, n| agent.recall(Query::new("text").limit(n)).map(drop)),
    (FILES_IN_PLAY, ITEMS, |_, agent, n| {
        agent.feed().surface(Cue::new("").files(vec!["a.rs"; n])).map(drop)
    }),
    (4 * PATH_BYTES, BYTES, |_, agent, n| {
        agent.feed().surface(Cue::new("").files([x(n)])).map(drop)
    }),
    (POLICY_ENTRIES, ITEMS, |fixture, _, n| {
        let reviewers: Vec<_> =
            (0..n).map(|number| Reviewer::new("me", number.to_string())).collect();
        fixture
            .store
            .admin()
            .update_policy(&workspace(), |policy| policy.reviewers.clone_from(&reviewers))
            .map(drop)
    }),
];

/// These take an unoptimised build seconds at the limit itself, so they are only passed.
const ONLY_PASSED: &[(usize, usize, Attempt)] = &[
    (TEXT_BYTES, BYTES, |_, agent, n| agent.advise(x(n)).map(drop)),
    (QUERY_BYTES, BYTES, |_, agent, n| agent.recall(x(n)).map(drop)),
    (QUERY_BYTES, BYTES, |_, agent, n| agent.feed().surface(x(n)).map(drop)),
    (64 * FEED_RECORDS, BYTES, |_, agent, n| agent.resume_feed(&x(n)).map(drop)),
    (BATCH_BYTES, BATCH_BYTES + 2, |_, agent, n| write(agent, |_| Draft::new(x(n)))),
    (2 * TEXT_BYTES + 2, 8 << 30, |_, agent, n| {
        let folder = folder_with(&[]);
        std::fs::File::create(folder.path().join("sparse.md")).unwrap().set_len(n as u64).unwrap();
        let skipped = agent.import_dir(folder.path(), None)?.skipped.remove(0);
        Err(Error::new(skipped.kind, skipped.reason))
    }),
];

#[cfg(target_os = "linux")]
#[test]
fn each_limit_is_refused_within_a_cap_on_memory_and_processor_time() {
    let output = std::process::Command::new("sh")
        .args([
            "-c",
            "ulimit -v 1000000 && ulimit -t 60 \
             && exec \"$0\" --exact limits::under_the_cap --ignored",
        ])
        .arg(std::env::current_exe().unwrap())
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(
        said.contains("1 passed"),
        "{}\n{said}{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
}

#[test]
#[ignore = "run by another test, as a child process"]
fn under_the_cap() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    agent.remember(at("a.md", "known")).unwrap();
    for (row, (limit, _, attempt)) in REFUSED.iter().enumerate() {
        attempt(&fixture, &agent, *limit).unwrap_or_else(|error| panic!("row {row}: {error}"));
    }
    let before = texts(&agent);
    for (row, (limit, far, attempt)) in REFUSED.iter().chain(ONLY_PASSED).enumerate() {
        let [just_over, far_over] =
            [limit + 1, *far].map(|amount| attempt(&fixture, &agent, amount).unwrap_err());
        assert!(
            just_over.message().contains(&format!("limit of {limit};")),
            "row {row}: {just_over}"
        );
        for error in [just_over, far_over] {
            assert!(
                error.kind() == ErrorKind::TooLarge && error.message().len() < 300,
                "row {row}: {error}"
            );
        }
    }
    assert_eq!(texts(&agent), before);

    let mut transaction = agent.transaction().unwrap();
    let refused = (0..)
        .find_map(|done| Some((done, transaction.remember(at("a.md", "known")).err()?.kind())));
    assert_eq!(refused, Some((BATCH_WRITES, ErrorKind::TooLarge)));

    let mut transaction = agent.transaction().unwrap();
    let facts: Vec<_> = (0..=MERGED_FACTS)
        .map(|number| transaction.remember(number.to_string()).unwrap().id())
        .collect();
    let all = facts[2..].chunks(SUPERSEDED - 1).fold(facts[1], |all, more| {
        transaction.supersede([&[all], more].concat(), "all").unwrap().id()
    });
    assert_eq!(kind(transaction.supersede([all, facts[0]], "one more")), ErrorKind::TooLarge);

    let endless = std::io::BufReader::new(std::io::repeat(b'x'));
    assert_eq!(kind(fixture.store.admin().restore(endless)), ErrorKind::InvalidInput);

    let root = folder_with(&[]);
    let citing = fixture.memory(in_shop("a").root(root.path()));
    for (bytes, is_read) in
        [(EVIDENCE_FILE_BYTES, true), (EVIDENCE_FILE_BYTES + 1, false), (8 << 30, false)]
    {
        std::fs::File::create(root.path().join("cited")).unwrap().set_len(bytes as u64).unwrap();
        assert_eq!(
            write(&citing, |draft| draft.evidence([Evidence::file("cited")])).is_ok(),
            is_read
        );
    }
}

#[test]
fn a_folder_of_too_many_files_is_not_deleted() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    remember_all(&agent, (0..BATCH_WRITES).map(|number| at(&format!("d/{number}"), "")));
    agent.remember(at("d/last", "")).unwrap();
    assert_eq!(
        kind(tool(&agent, json!({"command": "delete", "path": "/memories/d"}))),
        ErrorKind::TooLarge
    );
}

#[test]
fn a_passage_is_short_even_in_unbroken_text() {
    let fixture = Fixture::new();
    for (name, filler) in [("word", "x"), ("rule", "="), ("blank", "\n"), ("wide", "𝔵")] {
        let (agent, filler) = (fixture.agent(name), filler.repeat(3 * PASSAGE_BYTES));
        agent.remember(format!("start {filler} needle {filler} end")).unwrap();
        for word in ["start", "needle", "end"] {
            let passage = agent.recall(word).unwrap().remove(0).passage;
            assert!(
                passage.contains(word) && passage.len() <= PASSAGE_BYTES,
                "{name}: {} bytes",
                passage.len()
            );
        }
    }
}

#[test]
fn the_largest_globs_do_not_stop_a_feed() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let globs =
        (0..TRIGGERS).map(|number| format!("{number:03}{}", "?*".repeat(TRIGGER_BYTES / 2 - 2)));
    agent.remember(Draft::new("Never fires.").triggers(globs)).unwrap();
    let wanted = agent.remember(Draft::new("Fires.").triggers(["*.r?"])).unwrap();
    assert_eq!(agent.feed().surface(Cue::new("").files(["a.rs"])).unwrap().records, [wanted]);
}

#[test]
fn the_manual_gives_each_limit() {
    let rows: Vec<_> = include_str!("../../../docs/limits.md").lines().collect();
    let constants = include_str!("../../src/model/limits.rs")
        .lines()
        .filter_map(|line| line.strip_prefix("pub const "));
    let mut count = 0;
    for (name, value) in constants.map(|line| line.split_once(": usize = ").unwrap()) {
        let value =
            value.replace(" << 10", " KiB").replace(" << 20", " MiB").replace(['_', ';'], "");
        let is_its =
            |row: &&str| row.replace(',', "").ends_with(&format!("| {value} | `{name}` |"));
        assert!(rows.iter().any(is_its), "{name} is {value}");
        count += 1;
    }
    assert_eq!(count, rows.iter().filter(|row| row.ends_with("` |")).count());
}
