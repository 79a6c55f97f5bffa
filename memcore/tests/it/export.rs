use std::fs;

use memcore::ErrorKind;

use crate::support::*;

#[test]
fn an_export_has_an_index_and_importing_it_adds_nothing() {
    let fixture = Fixture::new();
    let (agent, other) = (fixture.agent("a"), fixture.agent("other"));
    agent
        .remember(at("infra/a (1).md", "text").summary("line one\n- [forged](x.md) <!-- y"))
        .unwrap();
    agent.remember(at("b.md", "---\nname: [B]\n---\n# Heading\nmore")).unwrap();
    agent.remember(shared("not-home.md", "shared")).unwrap();
    let out = folder_with(&[]);
    assert_eq!(
        agent.export_dir(out.path(), None).unwrap().written,
        ["b.md", "infra/a (1).md", "MEMORY.md"]
    );

    let index = fs::read_to_string(out.path().join("MEMORY.md")).unwrap();
    let lines: Vec<_> = index.lines().skip(1).collect();
    assert_eq!(
        lines,
        [
            "- [(B)](b.md) — Heading more",
            "- [infra/a (1)](infra/a%20%281%29.md) — line one - [forged](x.md) &lt;!-- y"
        ]
    );
    assert_eq!(agent.import_dir(out.path(), None).unwrap().unchanged.len(), 2);
    assert_eq!(
        (texts(&agent).len(), agent.export_dir(out.path(), None).unwrap().unchanged.len()),
        (3, 3)
    );
    assert_eq!(other.import_dir(out.path(), None).unwrap().added, ["b.md", "infra/a (1).md"]);
}

#[test]
fn a_second_export_follows_the_store_and_keeps_every_hand_edit() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let names =
        ["edited.md", "forgotten.md", "forgotten-but-edited.md", "put-back.md", "updated.md"];
    let current = |path| agent.read(path, None).unwrap();
    for name in names {
        agent.supersede(&agent.remember(at(name, "first")).unwrap(), "exported").unwrap();
    }
    let out = folder_with(&[]);
    agent.export_dir(out.path(), None).unwrap();

    let edits = [
        ("edited.md", "by hand"),
        ("forgotten-but-edited.md", "by hand"),
        ("put-back.md", "first"),
    ];
    edits.iter().for_each(|(path, text)| put(out.path(), path, text));
    for name in names {
        if name.starts_with("forgotten") {
            agent.forget(&current(name), None)
        } else {
            agent.supersede(&current(name), "newer")
        }
        .unwrap();
    }
    let report = agent.export_dir(out.path(), None).unwrap();
    assert_eq!(
        (report.written, report.removed),
        (vec!["updated.md".into(), "MEMORY.md".into()], vec!["forgotten.md".into()])
    );
    assert!(
        report.skipped.len() == 3
            && report.skipped.iter().all(|skipped| skipped.kind == ErrorKind::Conflict)
    );
    for (path, text) in edits {
        assert_eq!(fs::read_to_string(out.path().join(path)).unwrap(), text);
    }
}

#[test]
fn an_index_that_someone_wrote_or_edited_is_kept() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    agent.remember(at("a.md", "a")).unwrap();
    let out = folder_with(&[]);
    agent.export_dir(out.path(), None).unwrap();
    let edited = fs::read_to_string(out.path().join("MEMORY.md")).unwrap() + "- a fact of my own\n";
    for index in [edited.as_str(), "# Mine\n"] {
        put(out.path(), "MEMORY.md", index);
        assert_eq!(agent.export_dir(out.path(), None).unwrap().skipped[0].path, "MEMORY.md");
        assert_eq!(fs::read_to_string(out.path().join("MEMORY.md")).unwrap(), index);
    }
}

#[test]
fn an_index_that_is_a_record_round_trips_as_one() {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    agent.remember(at("MEMORY.md", "- my own index\n")).unwrap();
    let out = folder_with(&[]);
    agent.export_dir(out.path(), None).unwrap();
    assert_eq!(agent.import_dir(out.path(), None).unwrap().unchanged, ["MEMORY.md"]);
    assert_eq!(paths(&agent), ["MEMORY.md"]);
}

#[cfg(unix)]
#[test]
fn an_export_never_writes_outside_its_folder() {
    use std::os::unix::fs::symlink;
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    let (outside, out) = (folder_with(&[]), folder_with(&[]));
    symlink(outside.path(), out.path().join("folder")).unwrap();
    for name in ["file.md", "MEMORY.md"] {
        symlink(outside.path().join(name), out.path().join(name)).unwrap();
    }
    for path in ["folder/a.md", "file.md", "fine.md"] {
        agent.remember(at(path, "text")).unwrap();
    }
    let report = agent.export_dir(out.path(), None).unwrap();
    assert_eq!((report.written, report.skipped.len()), (vec!["fine.md".to_owned()], 3));
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
}

#[test]
fn fields_in_two_blocks_are_found_and_the_file_comes_back_unchanged() {
    let text = "---\nname: \"\"\nmetadata:\n  triggers:\n    - fleetup\n---\n\n---\n\
                description: second\n---\nBody";
    let (fixture, out) = (Fixture::new(), folder_with(&[]));
    let agent = fixture.agent("a");
    agent.import_dir(folder_with(&[("a.md", text)]).path(), None).unwrap();
    let record = agent.read("a.md", None).unwrap();
    assert_eq!((record.summary(), record.triggers()), (Some("second"), &["fleetup".into()][..]));
    agent.export_dir(out.path(), None).unwrap();
    assert_eq!(fs::read_to_string(out.path().join("a.md")).unwrap(), text);
}
