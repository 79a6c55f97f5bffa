//! The frontmatter that note-taking programs and other agents' rule files use.

use memcore::{Cue, Draft, Memory, Trigger};

use crate::support::*;

fn with(frontmatter: &str) -> Memory {
    let agent = Fixture::in_memory().agent("a");
    agent.remember(at("a.md", &format!("---\n{frontmatter}\n---\nKeep it short.\n"))).unwrap();
    agent
}

fn fires(agent: &Memory, files: &[&str]) -> bool {
    !agent.feed().surface(Cue::new("").files(files)).unwrap().records.is_empty()
}

#[test]
fn tags_titles_aliases_and_keywords_are_searched() {
    for line in [
        "tags: [release, quokka]",
        "tags:\n  - release\n  - '#quokka'",
        "tags: #release #quokka",
        "tags: [#release, #quokka]",
        "Tags: release/quokka",
        "title: \"The quokka: a plan\"",
        "name: plan\ntitle: Quokka",
        "aliases:\n- Quokka plan",
        "keywords: release, quokka",
        "metadata:\n  keywords: [\"\\u0071uokka\"]",
    ] {
        assert_eq!(recalled(&with(line), "quokka").len(), 1, "{line}");
    }
    assert_eq!(recalled(&with("author: quokka\ntags: [a]"), "quokka tags").len(), 0);
}

#[test]
fn the_globs_of_a_rule_are_triggers() {
    for line in [
        "globs: *.tsx",
        "globs: *.ts,*.tsx\nalwaysApply: false",
        "globs: [\"*.ts, *.tsx\"]",
        "globs:\n  - web/**/*.{ts,tsx} # the app",
        "applyTo: \"**/*.ts,**/*.tsx\"",
        "applyTo: '**, web/**'",
        "applyTo: |\n  *.ts\n  *.tsx",
    ] {
        let agent = with(line);
        assert!(fires(&agent, &["web/app/Page.tsx"]) && !fires(&agent, &["main.go"]), "{line}");
    }
}

#[test]
fn a_glob_for_every_file_is_no_trigger() {
    for key in ["globs", "applyTo", "paths"] {
        for glob in ["**/*", "'**'", "*", "[\"**/*.*\"]", "./**/*", "/**", "**/**", "", "[]"] {
            let record = with(&format!("{key}: {glob}")).read("a.md", None).unwrap();
            assert_eq!(record.triggers(), [], "{key}: {glob}");
        }
    }
    assert!(fires(&with("paths: [\"**\"]\nintercept: true"), &["main.go"]));
}

#[test]
fn a_negated_glob_takes_files_away() {
    for line in [
        r#"paths: ["src/**", "!src/gen/**"]"#,
        r#"paths: ["!src/gen/**", "src/**"]"#,
        r#"paths: ["**/*", "!gen"]"#,
        r#"triggers: ["*.go", "!src/gen/*.go"]"#,
        "globs: src/**,!**/api.go",
    ] {
        let agent = with(line);
        assert!(!fires(&agent, &["src/gen/api.go"]), "{line}");
        assert!(fires(&agent, &["src/main.go"]), "{line}");
        assert!(fires(&agent, &["src/gen/api.go", "src/main.go"]), "{line}");
    }
    let agent = with(r#"paths: ["src/**", "!src/gen/**", "src/gen/own.go"]"#);
    assert!(fires(&agent, &["src/gen/own.go"]) && !fires(&agent, &["src/gen/api.go"]));
    assert!(recalled(&with(r#"paths: ["src/**", "!quokka/**"]"#), "quokka").is_empty());
    assert!(!fires(&with(r#"paths: ["!src/**"]"#), &["src/a.go", "lib/a.go"]));
}

#[test]
fn a_negated_glob_takes_nothing_from_another_record() {
    let agent = with(r#"paths: ["src/**", "!src/gen/**"]"#);
    let other = agent.remember(Draft::new("Generated.").triggers([Trigger::glob("src/**")]));
    let delivery = agent.feed().surface(Cue::new("").files(["src/gen/api.go"])).unwrap();
    assert_eq!(delivery.records, [other.unwrap()]);
}

#[test]
fn a_folder_of_rules_is_imported_with_its_globs() {
    let rule = "---\ndescription: Components\nglobs: *.tsx\n---\nUse hooks.";
    let (agent, folder) = (Fixture::in_memory().agent("a"), folder_with(&[("react.mdc", rule)]));
    assert_eq!(agent.import_dir(folder.path(), None).unwrap().added, ["react.mdc"]);
    assert!(fires(&agent, &["Page.tsx"]));
    assert_eq!(agent.import_dir(folder.path(), None).unwrap().unchanged, ["react.mdc"]);
}

#[test]
fn importing_again_gives_a_rule_the_triggers_that_it_was_stored_without() {
    let (writer, export) = (with("globs: *.tsx"), folder_with(&[]));
    writer.export_dir(export.path(), None).unwrap();
    let manifest = std::fs::read(export.path().join(".memcore.jsonl")).unwrap();
    let mut fields: serde_json::Value = serde_json::from_slice(&manifest).unwrap();
    fields["triggers"] = serde_json::json!([]);
    put(export.path(), ".memcore.jsonl", fields.to_string());
    let agent = Fixture::in_memory().agent("a");
    agent.import_dir(export.path(), None).unwrap();
    let old = agent.read("a.md", None).unwrap();
    assert!(!fires(&agent, &["Page.tsx"]));

    let folder = folder_with(&[("a.md", old.text())]);
    assert_eq!(agent.import_dir(folder.path(), None).unwrap().updated, ["a.md"]);
    assert!(fires(&agent, &["Page.tsx"]));
    assert_eq!(agent.read("a.md", None).unwrap().at(), old.at());
}
