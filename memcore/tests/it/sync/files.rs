//! The files: what they carry, what a person may do to them, and those that cannot be taken.

use std::fs;

use memcore::{Draft, Evidence, Record, SyncOptions, Trigger};
use serde_json::{Value, json};

use super::team;
use crate::support::*;

/// All of a record but what belongs to one store.
fn fields(record: &Record) -> Value {
    let mut all = json!(record);
    for own in ["id", "fact", "committed", "origin", "supersedes", "author"] {
        all[own].take();
    }
    all
}

#[test]
fn every_field_text_and_path_arrives_as_it_left() {
    let ([ann, bob], folder) = team();
    let full = at("full.md", "Brokers survive.")
        .summary("A: \"b\" #c\n---\nd")
        .kind("true")
        .triggers([
            Trigger::literal("a*b"),
            Trigger::glob("src/x.rs").intercepting(),
            "c, d".into(),
        ])
        .situations(["why is it down?"])
        .pinned(true)
        .evidence([Evidence::quote("a.rs", "fn a"), Evidence::command("ls", "")])
        .expires(DAY)
        .recheck_after(HOUR)
        .valid_from(memcore::Timestamp::now() - DAY)
        .valid_until(memcore::Timestamp::now() + DAY)
        .metadata(json!({"b": [1.5, null], "a": {"c": "d"}}));
    let texts = [
        "",
        "Ends in a newline.\n",
        "\n\n  Spaces. \n\n",
        "One\r\ntwo\r\n",
        "\u{feff}Marked.",
        "---\ndescription: Own: frontmatter\nexpires: 30d\n---\nBody",
        "---\nname: joined\ntriggers:\n  - fleetup\npath: no.md\n---\n",
        "---\n---\nEmpty block.",
        "---\nvalid_from: 2020-01-01\n---\nIts own period.",
        "---\nmemcore: version 0000000000000001 seal 0000000000000002\n---\nA quoted file.",
        "<<<<<<< HEAD\nis how a conflict starts\n=======\n>>>>>>> main",
    ];
    let paths = ["todo.txt", ".claude/settings.json", "a?b.md", "con.md", "Case.md", "case.md"];
    let paths = paths.into_iter().chain(["x.md/y.md", "ünï/çödé.md", ".git/hooks/x.md"]);
    let drafts = texts.iter().enumerate().map(|(number, text)| at(&format!("{number}.md"), text));
    let drafts = drafts.chain(paths.map(|path| at(path, path)));
    let overridden = at("over.md", "---\nsummary: Own.\npinned: true\n---\nText").summary("Given.");
    remember_all(
        &ann.memory,
        drafts.chain([full, overridden.pinned(false), Draft::new("No path.")]),
    );

    let plain = ann.fixture.memory(in_shop("builder").frontmatter(false));
    plain.remember(shared("plain.md", "---\npinned: true\n---\nOnly text.")).unwrap();

    ann.sync();
    let files = ann.files();
    assert!(files.keys().all(|name| name.ends_with(".md") && !name.starts_with('.')), "{files:?}");
    assert_eq!(bob.sync().written, [""; 0]);
    let all = |records: Vec<Record>| records.iter().map(fields).collect::<Vec<_>>();
    assert_eq!(all(bob.records()), all(ann.records()));
    bob.check_out(&Default::default());
    bob.sync();
    assert_eq!(bob.files(), files);

    // Git on Windows changes every line's end, and that is no edit.
    for (name, bytes) in files {
        let text = String::from_utf8(bytes).unwrap();
        put(folder.path(), &name, text.replace("\r\n", "\n").replace('\n', "\r\n"));
    }
    ann.assert_at_rest();
}

#[test]
fn a_person_can_write_edit_rename_and_copy_notes() {
    let ([ann], folder) = team();
    let rename = |from: &str, to: &str| {
        fs::rename(folder.path().join(from), folder.path().join(to)).unwrap()
    };
    let text = "---\ndescription: How to deploy\nexpires: 01/02/2027\n---\nRun fleetup.\n";
    put(folder.path(), "deploy.md", text);
    assert_eq!(ann.sync().unread_fields.len(), 1);
    let first = ann.read("deploy.md");
    assert_eq!((first.text(), first.summary()), (text, Some("How to deploy")));
    assert_eq!(ann.file("deploy.md").matches("---").count(), 2);

    let fields =
        "---\npinned: yes\nkind: how to\ntriggers:\n  - fleetup\nrecheck_after: 30d\ntags: ops\n";
    ann.edit("deploy.md", "---\n", fields);
    rename("deploy.md", "ship.md");
    assert_eq!(ann.sync().updated, ["ship.md"]);
    let second = ann.read("ship.md");
    assert_eq!(
        (second.fact(), second.pinned(), second.kind()),
        (first.fact(), true, Some("how to"))
    );
    assert_eq!(second.triggers(), [Trigger::literal("fleetup")]);
    assert!(second.recheck_after().is_some() && second.text().starts_with("---\ntags: ops\n"));

    put(folder.path(), "stop.md", ann.file("ship.md").replace("Run fleetup", "Run fleetdown"));
    let report = ann.sync();
    assert_eq!((report.added, report.divergent), (vec!["stop.md".into()], vec![]));

    rename("ship.md", "swap.md");
    rename("stop.md", "ship.md");
    rename("swap.md", "stop.md");
    ann.sync();
    assert_eq!((ann.read("stop.md").fact(), paths(&ann.memory).len()), (first.fact(), 2));

    // A rename does not bring back a text that an agent has corrected meanwhile.
    ann.correct("stop.md", "Run fleetctl.");
    rename("stop.md", "start.md");
    put(folder.path(), "ship.md", "Written over, header and all.");
    ann.sync();
    assert_eq!(ann.texts(), ["Run fleetctl.", "Written over, header and all."]);
    assert_eq!(paths(&ann.memory), ["ship.md", "start.md"]);
    ann.assert_at_rest();
    assert_sound(&ann.fixture.store);
}

#[test]
fn a_plain_copy_of_a_note_makes_no_second_fact() {
    let ([ann], folder) = team();
    ann.memory.remember(at("a.md", "The same.").pinned(true)).unwrap();
    put(folder.path(), "a.md", "The same.\n");
    assert_eq!(ann.sync().added, [""; 0]);
    assert!(ann.read("a.md").pinned() && ann.file("a.md").contains("pinned: true"));
}

#[cfg(unix)]
#[test]
fn a_bad_file_is_reported_and_left_and_the_rest_go_through() {
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::symlink;

    use memcore::ErrorKind::{Conflict, Denied, InvalidInput, SecretDetected, TooLarge};

    use crate::secrets::made_up_key;

    let ([ann], folder) = team();
    let (top, key) = (folder.path(), made_up_key(7));
    let outside = folder_with(&[("secret.md", "Outside.")]);
    for name in ["merged", "stamp", "field", "metadata", "twice"] {
        ann.write(&format!("{name}.md"), name);
    }
    ann.sync();
    ann.correct("merged.md", "corrected here");
    ann.write("linked/new.md", "It must not go through the link.");
    ann.edit("merged.md", "merged", "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> main");
    ann.edit("stamp.md", "version ", "version x");
    ann.edit("field.md", "---\n", "---\nexpires: soon\n");
    ann.edit("metadata.md", "---\n", "---\nmetadata: {broken\n");
    ann.edit("twice.md", "---\ntwice", "memcore: version 0000000000000001\n---\ntwice");
    symlink(outside.path().join("secret.md"), top.join("link.md")).unwrap();
    symlink(outside.path(), top.join("linked")).unwrap();
    assert!(
        std::process::Command::new("mkfifo").arg(top.join("pipe.md")).status().unwrap().success()
    );
    fs::File::create(top.join("huge.md")).unwrap().set_len(1 << 32).unwrap();
    put(top, "long.md", "word ".repeat(300_000));
    put(top, "binary.md", [0, 159, 146, 150, 0, 0, 1]);
    put(top, "empty.md", "");
    put(top, "key.md", format!("The token is {key}"));
    put(top, "odd\u{1b}[2J.md", "An escape.");
    put(top, "@user/a.md", "A mount.");
    put(top, "escape.md", ann.file("field.md").replace("expires: soon", "path: ../../out.md"));
    put(top, "notes.txt", "No Markdown.");
    put(top, ".forgotten/1", "nonsense");
    put(top, ".swap.md", "Hidden.");
    put(top, "good.md", "It goes through.");
    let mut expected = vec![
        (".forgotten/1", InvalidInput),
        ("@user/a.md", InvalidInput),
        ("binary.md", InvalidInput),
        ("empty.md", InvalidInput),
        ("escape.md", InvalidInput),
        ("field.md", InvalidInput),
        ("huge.md", TooLarge),
        ("key.md", SecretDetected),
        ("link.md", Denied),
        ("linked", Denied),
        ("long.md", TooLarge),
        ("merged.md", Conflict),
        ("metadata.md", InvalidInput),
        ("notes.txt", InvalidInput),
        ("odd\u{1b}[2J.md", InvalidInput),
        ("pipe.md", InvalidInput),
        ("stamp.md", InvalidInput),
        ("twice.md", Conflict),
    ];
    // Some file systems refuse such a name themselves.
    if fs::write(top.join(std::ffi::OsStr::from_bytes(b"z\xff.md")), "Latin.").is_ok() {
        expected.push(("z\u{fffd}.md", InvalidInput));
    }
    let merged = ann.file("merged.md");

    let report = ann.sync_with(SyncOptions::new().prune(true));
    assert_eq!(report.skipped.iter().map(|it| (&*it.path, it.kind)).collect::<Vec<_>>(), expected);
    assert!(!format!("{report:?}").contains(&key));
    assert_eq!([report.added, report.written], [["good.md"], ["good.md"]]);
    assert_eq!([report.updated, report.forgotten, report.removed].concat(), [""; 0]);
    assert_eq!(ann.file("merged.md"), merged);
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 1);
}

#[test]
fn a_change_to_any_digit_of_a_stamp_is_damage() {
    let ([ann], folder) = team();
    for (path, text) in [("api.md", "Port 70."), ("gone.md", "Gone.")] {
        ann.write(path, text);
    }
    ann.sync();
    ann.correct("api.md", "Port 80.");
    ann.memory.forget(&ann.read("gone.md"), None).unwrap();
    ann.sync();
    assert_eq!(ann.files().len(), 2);
    for name in ann.files().into_keys() {
        let whole = ann.file(&name);
        let start = whole.find("memcore: version ").unwrap();
        let line = whole[start..].lines().next().unwrap();
        for (at, digit) in line.match_indices(|it: char| it.is_ascii_digit()) {
            let mut text = whole.clone();
            text.replace_range(start + at..=start + at, if digit == "0" { "1" } else { "0" });
            put(folder.path(), &name, text.replace("Port 80", "Port 81"));
            let report = ann.sync_with(SyncOptions::new());
            assert!(report.skipped[0].reason.contains("damaged"), "{report:?}");
            assert_eq!(ann.texts(), ["Port 80."]);
        }
        put(folder.path(), &name, whole);
    }
}

#[test]
fn a_new_file_where_a_renamed_one_was_replaces_nothing() {
    let ([ann], folder) = team();
    ann.write("a.md", "Moved.");
    ann.sync();
    fs::rename(folder.path().join("a.md"), folder.path().join("b.md")).unwrap();
    put(folder.path(), "a.md", "New.");
    ann.sync();
    assert_eq!([ann.read("a.md").text(), ann.read("b.md").text()], ["New.", "Moved."]);
}
