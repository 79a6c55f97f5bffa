use std::time::Duration;

use super::*;

fn read(block: &str) -> Frontmatter {
    Frontmatter::read(&format!("---\n{block}\n---\nBody.\n"))
}

fn described(text: &str) -> String {
    format!("{:?}", Frontmatter::read(text))
}

#[test]
fn a_description_is_never_cut_short() {
    for (written, meant) in [
        ("rule: lint first", "rule: lint first"),
        ("fixed in PR #12, see #13", "fixed in PR #12, see #13"),
        (r#""says \"no\" \u2014 \ud83d\ude80 C:\dir""#, r#"says "no" — 🚀 C:\dir"#),
        (r#""secrets-last" holds in "layer 1""#, r#""secrets-last" holds in "layer 1""#),
        ("'it''s fine'", "it's fine"),
        ("first line\n  and: the second", "first line and: the second"),
        (">-\n  folded\n  text", "folded text"),
        ("|\n  kept\n  apart", "kept\napart"),
        ("\n  \"on the next line\"", "on the next line"),
        ("[draft] not a list", "[draft] not a list"),
    ] {
        assert_eq!(
            read(&format!("description: {written}\ntype: user")).summary.as_deref(),
            Some(meant)
        );
    }
}

#[test]
fn fields_are_found_in_two_blocks_and_under_metadata() {
    let text = "---\nname: \"\"\nmetadata:\n  type: feedback\n  triggers:\n    - fleetup\n---\n\n\
                ---\nname: real\ndescription: second\n---\nBody";
    let front = Frontmatter::read(text);
    assert_eq!((front.name.as_deref(), front.summary.as_deref()), (Some("real"), Some("second")));
    assert_eq!(
        (front.kind.as_deref(), front.triggers),
        (Some("feedback"), vec![Trigger::literal("fleetup")])
    );
    assert_eq!(body(text), "Body");
}

#[test]
fn line_ends_marks_case_and_blank_lines_change_nothing() {
    let clean = "---\ndescription: d\npinned: true\ntriggers:\n- a\n- b\n---\nBody\n";
    assert_eq!(Frontmatter::read(clean).triggers.len(), 2);
    for variant in [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', "  \n\n"),
        format!("\u{feff}\n{clean}"),
        clean.replace("description", "Description").replace("pinned: true", "PINNED : Yes # keep"),
    ] {
        assert_eq!(described(&variant), described(clean), "{variant:?}");
    }
}

#[test]
fn lists_come_in_three_forms() {
    let meant = [Trigger::literal("git push"), Trigger::glob("src/*.{rs,toml}")];
    for list in [
        "[\"git push\", src/*.{rs,toml}]",
        "git push, src/*.{rs,toml}",
        "\n  - git push\n  - 'src/*.{rs,toml}'",
    ] {
        assert_eq!(read(&format!("triggers: {list}")).triggers, meant, "{list}");
    }
    assert_eq!(
        read("paths: [Makefile]\nintercept: true").triggers,
        [Trigger::glob("Makefile").intercepting()]
    );
    assert_eq!(read("intercept: [fleetup]").triggers, [Trigger::literal("fleetup").intercepting()]);
}

#[test]
fn evidence_and_times_are_read() {
    let front = read(
        "evidence:\n  - file: a.toml\n    quote: \"port = 1\"\n  \
         - {command: make -v, expect: GNU}\n  - file: ../out\n\
         recheck-after: 2 days\nmodified: 2026-07-22T04:01:58.640Z",
    );
    assert_eq!(
        front.evidence,
        [Evidence::quote("a.toml", "port = 1"), Evidence::command("make -v", "GNU")]
    );
    assert_eq!(front.recheck_after, Some(When::After(Duration::from_secs(2 * 86_400))));
    assert_eq!(front.at.unwrap().to_string(), "2026-07-22T04:01:58.64Z");
}

#[test]
fn rules_and_unclosed_blocks_are_prose() {
    for text in [
        "---\nJust some prose here\n---\nmore",
        "---\ndescription: never closed\n",
        "----\na: b\n----\n",
    ] {
        assert_eq!((described(text), body(text)), (described(""), text));
    }
}

#[test]
fn situations_are_prose_in_any_form_of_list() {
    let meant = ["it's red, again", "error: see #12"];
    for list in [
        "\n  - it's red, again\n  - error: see #12",
        " # asked\n- 'it''s red, again'\n\n- \"error: see #12\"",
        "['it''s red, again', \"error: see #12\"]",
        "[\n  \"it's red, again\",\n  \"error: see #12\"\n]",
        "|\n  it's red, again\n  error: see #12",
    ] {
        let text = format!("---\nsituations: {list}\ntype: user\n---\nBody");
        assert_eq!(SearchWords::read(&text).situations.unwrap(), meant, "{list}");
        assert_eq!(without_situations(&text), "---\ntype: user\n---\nBody", "{list}");
    }
    let one = SearchWords::read("---\nsituations: it's red, again\n---\n");
    assert_eq!(one.situations.unwrap(), meant[..1]);
}
