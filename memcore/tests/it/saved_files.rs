//! Files as people really save them give what clean ones do, or a message that names the cause.

use memcore::{AdviceKind, ErrorKind, ImportReport, ScopeKind};
use serde_json::{Value, json};

use crate::support::*;

const TOPIC: &str = "---
description: Restarts are safe – even at the café
triggers:
  - fleetup
  - \"*.sql\"
pinned: true
expires: 2099-03-01
metadata:
  type: feedback
  modified: 2026-03-01
---
Brokers survive.
";
const INDEX: &str = "# Memory\n\n- [Bare](bare.md) — a hook\n\n## Build\nRun make.\n";

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// Each record's path and fields, and the report.
fn imported(topic: impl AsRef<[u8]>, index: impl AsRef<[u8]>) -> (Value, ImportReport) {
    let (fixture, folder) = (Fixture::new(), folder_with(&[("bare.md", "Bare.")]));
    put(folder.path(), "topic.md", topic);
    put(folder.path(), "MEMORY.md", index);
    let agent = fixture.agent("a");
    let report = agent.import_dir(folder.path(), None).unwrap();
    let records = agent.list(ScopeKind::Agent).unwrap().into_iter().map(|record| {
        let learned = (record.path() == "topic.md").then(|| record.at());
        json!([
            record.path(),
            record.summary(),
            record.kind(),
            record.triggers(),
            record.pinned(),
            record.expires(),
            learned
        ])
    });
    (records.collect(), report)
}

#[test]
fn a_folder_means_the_same_however_it_was_saved() {
    let clean = imported(TOPIC, INDEX);
    assert_eq!(clean.1.added, ["MEMORY/build.md", "bare.md", "topic.md"]);
    assert_eq!(clean.0[1][1], "a hook");
    assert_eq!(
        (&clean.0[2][2], &clean.0[2][5]),
        (&json!("feedback"), &json!("2099-03-01T00:00:00Z"))
    );

    let savings: [fn(&str) -> Vec<u8>; 7] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| text.replace('\n', "  \n\n").into(),
        |text| format!("\u{feff}\n{}", text.trim_end()).into(),
        |text| text.replace("\n  ", "\n\t").into(),
        |text| encoding_rs::WINDOWS_1252.encode(text).0.into(),
        utf16,
    ];
    for (number, save) in savings.iter().enumerate() {
        assert_eq!(imported(save(TOPIC), save(INDEX)), clean, "saving {number}");
    }
    for (usual, typed) in [
        ("expires:", "Expires :"),
        ("true", "Yes"),
        ("  type", "\ttype"),
        ("  - fleetup", "\t- fleetup"),
        ("2099-03-01", "2099/03/01"),
        ("2099-03-01", "1 Mar 2099"),
    ] {
        assert_eq!(imported(TOPIC.replace(usual, typed), INDEX), clean, "{typed}");
    }
}

#[test]
fn a_field_that_cannot_be_read_is_named() {
    let fixture = Fixture::new();
    let too_many: String = (0..300).map(|number| format!("word{number}\n  - ")).collect();
    for (usual, typed, field, cause) in [
        ("2099-03-01", "01/03/2099", "`expires`", "\"01/03/2099\""),
        ("2026-03-01", "01.03.2026", "`modified`", "write it as 2026-03-01"),
        ("true", "always", "`pinned`", "true or false"),
        ("*.sql", "*.{sql", "`triggers`", "not a valid glob"),
        ("fleetup", &format!("{too_many}fleetup"), "`triggers`", "limit of 256"),
        ("feedback", &"x".repeat(200), "`type`", "limit of 128"),
    ] {
        let text = TOPIC.replace(usual, typed);
        let (_, report) = imported(&text, INDEX);
        let [unread] = &report.unread_fields[..] else { panic!("{report:?}") };
        assert!(
            report.added.contains(&unread.path)
                && unread.reason.contains(field)
                && unread.reason.contains(cause),
            "{unread:?}"
        );

        let advice = fixture.agent("a").advise(text).unwrap();
        assert!(
            advice
                .iter()
                .any(|remark| remark.kind == AdviceKind::UnreadField
                    && remark.message.contains(field))
        );
    }
}

#[test]
fn a_note_called_memory_is_not_taken_for_an_index() {
    let fixture = Fixture::new();
    let (first, second) = (fixture.agent("a"), fixture.agent("b"));
    let given = folder_with(&[
        ("MEMORY.md", "# Memory\nA fact.\n"),
        ("ops/Memory.md", "# Leaks\nOne.\n# Caps\nTwo.\n"),
    ]);
    first.import_dir(given.path(), None).unwrap();
    assert_eq!(paths(&first), ["MEMORY/memory.md", "ops/Memory.md"]);

    let exported = folder_with(&[]);
    first.export_dir(exported.path(), None).unwrap();
    second.import_dir(exported.path(), None).unwrap();
    assert_eq!((paths(&second), texts(&second)), (paths(&first), texts(&first)));

    let alone = folder_with(&[("memory.md", "## Build\nRun make.\n")]);
    assert_eq!(
        fixture.agent("c").import_dir(alone.path(), None).unwrap().added,
        ["MEMORY/build.md"]
    );
}

#[test]
fn a_dump_that_cannot_be_read_says_why() {
    let (fixture, mut bytes) = (Fixture::new(), Vec::new());
    fixture.agent("a").remember("At the café.").unwrap();
    fixture.store.admin().dump(&mut bytes).unwrap();
    let dump = String::from_utf8(bytes).unwrap();
    for (saved, cause) in [
        (utf16(&dump), "not UTF-8 on line 1"),
        (encoding_rs::WINDOWS_1252.encode(&dump).0.into(), "not UTF-8 on line 3"),
        (dump.replace('\n', "\r").into(), "carriage returns"),
        (dump.replace('é', "e\u{301}").into(), "altered"),
        (format!("```\n{dump}```\n").into(), "line 1, column 1"),
        (Vec::new(), "is empty"),
    ] {
        let error = Fixture::new().store.admin().restore(&saved[..]).unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidInput && error.message().contains(cause),
            "{cause}: {error}"
        );
    }
}
