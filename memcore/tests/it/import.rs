use std::fs;
use std::path::Path;
use std::time::SystemTime;

use memcore::{ErrorKind, Timestamp};

use crate::support::*;

fn put_at(folder: &Path, path: &str, text: &str, time: Timestamp) {
    put(folder, path, text);
    fs::File::options()
        .write(true)
        .open(folder.join(path))
        .unwrap()
        .set_modified(SystemTime::from(time))
        .unwrap();
}

#[test]
fn files_become_records_with_their_fields() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let rule = "---\nname: \"\"\ndescription: rule: lint first # always\n\
                metadata:\n  type: feedback\n  modified: 2026-03-01T10:00:00Z\n---\nBody\n";
    let index = "<!-- - [Title](sub/bare.md) — in a comment -->\n# Index\n\n\
                 - [Rule](rule.md) — a hook\n- [Bare](sub/bare.md) — from the index\n";
    let folder =
        folder_with(&[("rule.md", rule), ("unlisted.txt", "unlisted"), ("MEMORY.md", index)]);
    let last_week = Timestamp::from_micros(1_700_000_000_000_000);
    put_at(folder.path(), "sub/bare.md", "no frontmatter", last_week);

    assert_eq!(
        agent.import_dir(folder.path(), None).unwrap().added,
        ["rule.md", "sub/bare.md", "unlisted.txt"]
    );
    let record = agent.read("rule.md", None).unwrap();
    assert_eq!(
        (record.text(), record.summary(), record.kind()),
        (rule, Some("rule: lint first # always"), Some("feedback"))
    );
    assert_eq!(record.at().to_string(), "2026-03-01T10:00:00Z");
    let bare = agent.read("sub/bare.md", None).unwrap();
    assert_eq!((bare.summary(), bare.at()), (Some("from the index"), last_week));

    let again = agent.import_dir(folder.path(), None).unwrap();
    assert_eq!((again.unchanged.len(), again.added.len(), again.updated.len()), (3, 0, 0));
}

#[test]
fn facts_written_in_an_index_are_kept_to_its_last_line() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let mut lines: Vec<_> = (1..=200).map(|number| format!("- fact number {number}")).collect();
    lines[4] = "- [Port](port.md) — the port is 80".to_owned();
    lines[100] = "## Later\n- [Gone](gone.md) — only this hook is left".to_owned();
    lines.push("- [Port](port.md) — correction: the port is 8080".to_owned());
    let folder = folder_with(&[("MEMORY.md", &lines.join("\n")), ("port.md", "About the port.")]);

    agent.import_dir(folder.path(), None).unwrap();
    assert_eq!(paths(&agent), ["MEMORY/later.md", "MEMORY/notes.md", "port.md"]);
    assert_eq!(agent.read("port.md", None).unwrap().summary(), Some("the port is 80"));
    let all = texts(&agent).concat();
    assert!(
        ["fact number 1\n", "fact number 200\n", "only this hook is left", "the port is 8080"]
            .iter()
            .all(|fact| all.contains(fact))
    );
}

#[test]
fn other_encodings_are_read_correctly_and_export_byte_for_byte() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let text = "---\r\ndescription: café – “quoted”\r\n---\r\nBody\r\n";
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    let marked = format!("\u{feff}{text}");
    let files = [
        ("crlf.md", text.as_bytes().to_vec()),
        ("bom.md", marked.as_bytes().to_vec()),
        ("le.md", utf16(&marked, u16::to_le_bytes)),
        ("be.md", utf16(&marked, u16::to_be_bytes)),
        ("unmarked.md", utf16(text, u16::to_le_bytes)),
        ("1252.md", b"---\r\ndescription: caf\xe9 \x96 \x93quoted\x94\r\n---\r\nBody\r\n".to_vec()),
    ];
    let (folder, out) = (folder_with(&[]), folder_with(&[]));
    files.iter().for_each(|(path, bytes)| put(folder.path(), path, bytes));
    agent.import_dir(folder.path(), None).unwrap();
    agent.export_dir(out.path(), None).unwrap();
    for (path, bytes) in files {
        let record = agent.read(path, None).unwrap();
        assert_eq!((record.text(), record.summary()), (text, Some("café – “quoted”")), "{path}");
        assert_eq!(fs::read(out.path().join(path)).unwrap(), bytes, "{path}");
    }
}

#[test]
fn a_file_that_cannot_be_taken_is_named_and_the_rest_go_in() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let folder = folder_with(&[
        ("good.md", "good"),
        ("@mount.md", "x"),
        ("huge.md", &"x".repeat(2 << 20)),
        (".git/config", "x"),
    ]);
    put(
        folder.path(),
        "image.png",
        b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\x01\x02\x03\x04\x05\x06\x07\x08\x09",
    );
    put(folder.path(), "cut.md", &"部署前先重跑".as_bytes()[..17]);
    put(folder.path(), "gbk.md", b"\xb2\xbf\xca\xf0\xc7\xb0\xcf\xc8\xd6\xd8\xc5\xdc");

    let report = agent.import_dir(folder.path(), None).unwrap();
    assert_eq!(report.added, ["good.md"]);
    let causes = [
        (".git", "hidden"),
        ("@mount.md", "starts with @"),
        ("cut.md", "UTF-8"),
        ("gbk.md", "UTF-8"),
        ("huge.md", "limit"),
        ("image.png", "binary"),
    ];
    assert_eq!(report.skipped.len(), causes.len());
    for (skipped, (path, cause)) in report.skipped.iter().zip(causes) {
        assert!(skipped.path == path && skipped.reason.contains(cause), "{skipped:?}");
    }
    assert_eq!(kind(agent.import_dir(folder.path().join("absent"), None)), ErrorKind::NotFound);
    assert_eq!(
        kind(agent.import_dir(folder.path().join("good.md"), None)),
        ErrorKind::InvalidInput
    );
}

#[cfg(unix)]
#[test]
fn links_out_of_the_folder_are_not_followed() {
    use std::os::unix::fs::symlink;
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let (outside, folder) =
        (folder_with(&[("secret.md", "secret")]), folder_with(&[("real.md", "real")]));
    symlink(outside.path().join("secret.md"), folder.path().join("file.md")).unwrap();
    symlink(outside.path(), folder.path().join("folder")).unwrap();
    symlink(".", folder.path().join("loop")).unwrap();
    symlink("real.md", folder.path().join("alias.md")).unwrap();

    let report = agent.import_dir(folder.path(), None).unwrap();
    assert_eq!(
        (report.added, report.skipped.len()),
        (vec!["alias.md".into(), "real.md".into()], 3)
    );
}

#[test]
fn a_changed_file_is_a_new_version_even_when_changed_back() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let folder = folder_with(&[]);
    for text in ["one", "two", "one"] {
        put(folder.path(), "a.md", text);
        agent.import_dir(folder.path(), None).unwrap();
    }
    assert_eq!(
        texts_of(&agent.history(&agent.read("a.md", None).unwrap()).unwrap()),
        ["one", "two", "one"]
    );
}

#[test]
fn a_stale_file_never_undoes_a_change_made_in_the_store() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let names = ["corrected.md", "forgotten.md", "renamed.md"];
    let folder = folder_with(&names.map(|name| (name, name)));
    agent.import_dir(folder.path(), None).unwrap();
    let read = |path| agent.read(path, None).unwrap();
    agent.supersede(&read("corrected.md"), "the correction").unwrap();
    agent.forget(&read("forgotten.md"), None).unwrap();
    agent.supersede(&read("renamed.md"), at("moved.md", "renamed.md")).unwrap();

    // A checkout gives old text a new time, and a backup has other text with an old time.
    for (suffix, time) in
        [("", Timestamp::now() + HOUR), (" from a backup", Timestamp::now() - HOUR)]
    {
        names.iter().for_each(|name| put_at(folder.path(), name, &format!("{name}{suffix}"), time));
        assert_eq!(agent.import_dir(folder.path(), None).unwrap().stale, names);
    }
    assert_eq!(texts(&agent), ["renamed.md", "the correction"]);

    put_at(folder.path(), "corrected.md", "edited after the correction", Timestamp::now() + HOUR);
    assert_eq!(agent.import_dir(folder.path(), None).unwrap().updated, ["corrected.md"]);
    put_at(folder.path(), "corrected.md", "corrected.md", Timestamp::now() + DAY);
    assert_eq!(agent.import_dir(folder.path(), None).unwrap().stale, names);
}

#[test]
fn the_line_of_an_export_does_not_describe_a_file_that_was_edited_since() {
    let (fixture, out) = (Fixture::new(), folder_with(&[]));
    let (agent, other) = (fixture.agent("a"), fixture.agent("other"));
    remember_all(
        &agent,
        [at("port.md", "Port is 80."), at("kept.md", "text").summary("A summary")],
    );
    agent.export_dir(out.path(), None).unwrap();
    let edits = [
        (&agent, "Port is 443.", 1),
        (&agent, "Port is 8443.", 2),
        (&other, "Port is 8080.", 60_000),
    ];
    for (memory, text, millis) in edits {
        put_at(
            out.path(),
            "port.md",
            text,
            Timestamp::now() + std::time::Duration::from_millis(millis),
        );
        memory.import_dir(out.path(), None).unwrap();
        assert_eq!(memory.read("port.md", None).unwrap().headline(100), text);
    }
    assert_eq!(other.read("kept.md", None).unwrap().summary(), Some("A summary"));
}

#[test]
fn a_file_is_dated_by_its_frontmatter_or_its_name() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let saved: Timestamp = "2025-06-01".parse().unwrap();
    let files = [
        ("2025-02-10.md", "", "2025-02-10"),
        ("standup_2025_02_11-notes.md", "", "2025-02-11"),
        ("log/2025/02/12.md", "", "2025-02-12"),
        ("20250213.md", "", "2025-02-13"),
        ("date.md", "date: 2025-02-14", "2025-02-14"),
        ("2020-01-01.md", "Created: \"15 Feb 2025\"", "2025-02-15"),
        ("both.md", "created: 2020-01-01\nupdated: 2025-02-16", "2025-02-16"),
        ("modified.md", "date: soon\nmodified: 2025-02-17", "2025-02-17"),
        ("plan-2099-01-01.md", "date: 2099-01-01", "2025-06-01"),
        ("ticket-12340101.md", "", "2025-06-01"),
        ("2025-13-45.md", "", "2025-06-01"),
        ("ambiguous.md", "date: 01/02/2025", "2025-06-01"),
    ];
    let folder = folder_with(&[]);
    for (path, front, _) in files {
        put_at(folder.path(), path, &format!("---\n{front}\n---\nText"), saved);
    }
    let report = agent.import_dir(folder.path(), None).unwrap();
    for (path, _, date) in files {
        assert_eq!(agent.read(path, None).unwrap().at(), date.parse().unwrap(), "{path}");
    }
    let [unread] = &report.unread_fields[..] else { panic!("{report:?}") };
    assert!(unread.path == "ambiguous.md" && unread.reason.contains("`date`"), "{unread:?}");

    put_at(folder.path(), "date.md", "---\ndate: 2025-02-14\n---\nEdited", saved + DAY);
    assert_eq!(agent.import_dir(folder.path(), None).unwrap().updated, ["date.md"]);
    assert_eq!(agent.read("date.md", None).unwrap().at(), saved + DAY);
}

#[test]
fn a_model_can_read_a_files_line_in_the_index() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let folder =
        folder_with(&[("t.md", "---\ndescription: Releases\n---\nTag it."), ("u.md", "Bare.")]);
    for day in ["Fridays", "Mondays"] {
        let index = format!("- [T](t.md) — never ship on {day}\n- [U](u.md) — rest on {day}\n");
        put(folder.path(), "MEMORY.md", index);
        agent.import_dir(folder.path(), None).unwrap();
        for (path, line) in [("t.md", "never ship"), ("u.md", "rest")] {
            let line = format!("{line} on {day}");
            let view = serde_json::json!({"command": "view", "path": format!("/memories/{path}")});
            for shown in [
                agent.render_record(&agent.read(path, None).unwrap(), 1).unwrap(),
                agent.render(&agent.recall(line.as_str()).unwrap()),
                agent.tool().run(&view).text,
            ] {
                assert!(shown.contains(&line), "{shown}");
                assert_eq!(shown.contains("Fridays"), day == "Fridays", "{shown}");
            }
        }
        assert_eq!(agent.import_dir(folder.path(), None).unwrap().unchanged.len(), 2);
    }
}
