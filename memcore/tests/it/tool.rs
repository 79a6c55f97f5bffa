use memcore::{Identity, Memory, ScopeKind, Tool};
use serde_json::{Value, json};

use crate::support::*;

fn setup(files: &[(&str, &str)]) -> (Fixture, Memory, Tool) {
    let fixture = Fixture::new();
    let agent = fixture.agent("a");
    for (path, text) in files {
        agent
            .remember(
                path.strip_prefix("@workspace/").map_or(at(path, text), |path| shared(path, text)),
            )
            .unwrap();
    }
    let tool = agent.tool();
    (fixture, agent, tool)
}

#[track_caller]
fn ok(tool: &Tool, command: Value) -> String {
    let result = tool.run(&command);
    assert!(!result.is_error, "{command}: {}", result.text);
    result.text
}

#[track_caller]
fn fails(tool: &Tool, command: Value) -> String {
    let result = tool.run(&command);
    assert!(result.is_error, "{command}: {}", result.text);
    result.text
}

fn view(path: &str) -> Value {
    json!({"command": "view", "path": path})
}

fn create(path: &str, text: &str) -> Value {
    json!({"command": "create", "path": path, "file_text": text})
}

fn delete(path: &str) -> Value {
    json!({"command": "delete", "path": path})
}

fn rename(from: &str, to: &str) -> Value {
    json!({"command": "rename", "old_path": from, "new_path": to})
}

fn rows(text: &str) -> Vec<&str> {
    text.split('\n').skip(1).collect()
}

#[test]
fn a_view_splits_on_line_feeds_alone() {
    let (_fixture, _, tool) = setup(&[("a.md", "one\r\ntwo\u{c}\u{2028}\n")]);
    let expected = "Here's the content of /memories/a.md with line numbers:\n     1\tone\r\
                    \n     2\ttwo\u{c}\u{2028}\n     3\t";
    assert_eq!(ok(&tool, view("/memories/a.md")), expected);
    assert_eq!(
        fails(&tool, view("/memories/b.md")),
        "The path /memories/b.md does not exist. Please provide a valid path."
    );
}

#[test]
fn ranges_are_clamped_ignored_or_refused() {
    let (_fixture, _, tool) = setup(&[("a.md", "a\nb\nc")]);
    let ranged = |range| json!({"command": "view", "path": "/memories/a.md", "view_range": range});
    for (range, count) in [
        (json!([2, -1]), 2),
        (json!([-5, 2]), 2),
        (json!([3, 99]), 1),
        (json!("[2, 3]"), 2),
        (json!([1]), 3),
        (json!("1-2"), 3),
        (json!([1.5, 2]), 3),
    ] {
        assert_eq!(rows(&ok(&tool, ranged(range))).len(), count);
    }
    for range in [json!([3, 2]), json!([4, 9]), json!([i64::MAX, i64::MIN])] {
        assert!(fails(&tool, ranged(range)).contains("has 3 lines"));
    }
}

#[test]
fn a_long_view_is_cut_at_a_line_and_names_the_next_range() {
    let text: String = (1..=3000).map(|number| format!("行 {number}\n")).collect();
    let (_fixture, _, tool) = setup(&[("a.md", &text), ("wide.md", &"é".repeat(100_000))]);
    let (mut lines, mut range) = (Vec::new(), json!(null));
    loop {
        let page =
            ok(&tool, json!({"command": "view", "path": "/memories/a.md", "view_range": range}));
        assert!(page.chars().count() <= 16_000);
        lines.extend(rows(&page).iter().filter_map(|row| Some(row.split_once('\t')?.1.to_owned())));
        match page.split_once("view_range ") {
            Some((_, next)) => range = serde_json::from_str(next.trim_end_matches(".]")).unwrap(),
            None => break,
        }
    }
    assert_eq!(lines.join("\n"), text);
    let wide = ok(&tool, view("/memories/wide.md"));
    assert!(
        wide.chars().count() <= 16_000 && wide.ends_with("[Line 1 is too long to show whole.]")
    );
}

#[test]
fn a_listing_goes_two_levels_deep_and_shows_mounts_that_hold_files() {
    let kilobyte = "x".repeat(1024);
    let files = [
        ("a/b/c/deep.md", "12"),
        ("a/z.md", "1"),
        ("a.md", &kilobyte),
        ("B.md", ""),
        (".hidden", "1"),
        ("node_modules/x", "1"),
        ("@workspace/s.md", "123"),
    ];
    let (_fixture, _, tool) = setup(&files);
    assert_eq!(
        ok(&tool, view("/memories")),
        "Here're the files and directories up to 2 levels deep in /memories, excluding hidden \
         items and node_modules:\n\
         1.0K\t/memories\n3B\t/memories/@workspace/\n3B\t/memories/@workspace/s.md\n\
         0B\t/memories/B.md\n\
         3B\t/memories/a/\n2B\t/memories/a/b/\n1B\t/memories/a/z.md\n1K\t/memories/a.md"
    );
    assert_eq!(
        rows(&ok(&tool, view("/memories//a/b/")))[1..],
        ["2B\t/memories/a/b/c/", "2B\t/memories/a/b/c/deep.md"]
    );
    assert_eq!(rows(&ok(&tool, view("/memories/@user"))), ["0B\t/memories/@user"]);
    assert_eq!(rows(&ok(&tool, view("/memories/.hidden"))), ["     1\t1"]);
}

#[test]
fn create_overwrites_only_what_this_tool_has_seen() {
    let (_fixture, agent, tool) = setup(&[("a.md", "theirs"), ("dir/b.md", "b")]);
    assert_eq!(
        fails(&tool, create("/memories/a.md", "blind")),
        "Error: File /memories/a.md already exists"
    );
    ok(&tool, view("/memories/a.md"));
    assert_eq!(
        ok(&tool, create("/memories/a.md", "seen")),
        "File created successfully at: /memories/a.md"
    );
    ok(&tool, create("/memories/a.md", ""));

    agent.supersede(&agent.read("a.md", None).unwrap(), "changed since").unwrap();
    for path in ["/memories/a.md", "/memories/dir", "/memories", "/memories/a.md/under"] {
        fails(&tool, create(path, "refused"));
    }
    assert_eq!(texts(&agent), ["b", "changed since"]);
}

#[test]
fn str_replace_is_literal_and_unique() {
    let (_fixture, agent, tool) = setup(&[("a.md", "x\n2\nx\n4\n5\n6\n7\n8")]);
    let replace = |old: &str, new: Value| {
        json!({
            "command": "str_replace",
            "path": "/memories/a.md",
            "old_str": old,
            "new_str": new,
        })
    };
    assert_eq!(
        fails(&tool, replace("x", json!("y"))),
        "No replacement was performed. Multiple occurrences of old_str `x` in lines: 1, 3. Please \
         ensure it is unique"
    );
    assert_eq!(
        fails(&tool, replace("9", json!("y"))),
        "No replacement was performed, old_str `9` did not appear verbatim in /memories/a.md."
    );
    fails(&tool, replace("", json!("y")));
    assert_eq!(
        ok(&tool, replace("4\n5", json!("$&"))),
        "The memory file has been edited. Here is the snippet showing the change (with line \
         numbers):\n     2\t2\n     3\tx\n     4\t$&\n     5\t6\n     6\t7"
    );
    ok(&tool, replace("\n8", json!(null)));
    assert_eq!(texts(&agent), ["x\n2\nx\n$&\n6\n7"]);
    assert_eq!(
        fails(&tool, json!({"command": "str_replace", "path": "/memories", "old_str": "x"})),
        "Error: The path /memories does not exist. Please provide a valid path."
    );
}

#[test]
fn insert_adds_whole_lines_and_changes_no_other_byte() {
    let insert = |line: Value, text: &str| {
        json!({
            "command": "insert",
            "path": "/memories/a.md",
            "insert_line": line,
            "insert_text": text,
        })
    };
    for (before, line, text, after) in [
        ("a\r\nb", json!(0), "x", "x\na\r\nb"),
        ("a\r\nb", json!("1"), "x\n", "a\r\nx\nb"),
        ("a\nb", json!(2), "x\n", "a\nb\nx"),
        ("a\n", json!(1), "x\n\n", "a\nx\n\n"),
        ("a\n", json!(2), "x", "a\nx\n"),
        ("", json!(0), "x", "x\n"),
    ] {
        let (_fixture, agent, tool) = setup(&[("a.md", before)]);
        assert_eq!(ok(&tool, insert(line, text)), "The file /memories/a.md has been edited.");
        assert_eq!(texts(&agent), [after]);
    }
    let (_fixture, _, tool) = setup(&[("a.md", "a\nb")]);
    assert_eq!(
        fails(&tool, insert(json!(3), "x")),
        "Error: Invalid `insert_line` parameter: 3. It should be within the range of lines of the \
         file: [0, 2]"
    );
    for line in [json!(-1), json!(1.5), json!(null), json!(true)] {
        fails(&tool, insert(line, "x"));
    }
}

#[test]
fn folders_move_and_go_whole_or_not_at_all() {
    let deep = format!("dir/{}", ["x"; 31].join("/"));
    let (_fixture, agent, tool) = setup(&[("dir/a.md", "a"), (&deep, "deep"), ("dir2.md", "c")]);
    let before = agent.read("dir/a.md", None).unwrap();
    assert_eq!(
        fails(&tool, rename("/memories/dir", "/memories/dir2.md")),
        "Error: The destination /memories/dir2.md already exists"
    );
    assert_eq!(
        fails(&tool, rename("/memories/none", "/memories/x")),
        "Error: The path /memories/none does not exist"
    );
    fails(&tool, rename("/memories/dir", "/memories/dir/inside"));
    fails(&tool, rename("/memories/dir", "/memories/too/deep"));
    assert_eq!(agent.read("dir/a.md", None).unwrap(), before);

    assert_eq!(
        ok(&tool, rename("/memories/dir", "/memories/new")),
        "Successfully renamed /memories/dir to /memories/new"
    );
    assert_eq!(agent.read("new/a.md", None).unwrap().fact(), before.fact());
    assert_eq!(ok(&tool, delete("/memories/new/")), "Successfully deleted /memories/new/");
    assert_eq!(paths(&agent), ["dir2.md"]);
}

#[test]
fn no_spelling_deletes_the_root_or_leaves_it() {
    let (_fixture, agent, tool) = setup(&[("sub/a.md", "a"), ("@workspace/s.md", "s")]);
    for path in [
        "/memories",
        "/memories/",
        "/memories//",
        "/memories/.",
        "/memories/sub/..",
        "/memories/@workspace",
        "/memories/@workspace//",
    ] {
        fails(&tool, delete(path));
        fails(&tool, rename(path, "/memories/moved"));
    }
    for path in [
        "/memories_evil/x",
        "memories/x",
        "/etc/passwd",
        "/memories/../x",
        "/memories/%2e%2e/x",
        "/memories/a\\b",
        "/memories/@other/x",
        "/memories/@agent/x",
        "/memories/@workspace/@user/x",
        "",
    ] {
        fails(&tool, create(path, "text"));
        fails(&tool, view(path));
    }
    assert_eq!(texts(&agent), ["a", "s"]);
}

#[test]
fn malformed_commands_name_what_is_wrong() {
    let (_fixture, _, tool) = setup(&[]);
    for (command, cause) in [
        (json!([]), "not an object"),
        (json!({}), "`command`"),
        (json!({"command": "append"}), "not a command"),
        (json!({"command": "view", "path": 7}), "`path`"),
        (json!({"command": "create", "path": "/memories/a"}), "`file_text`"),
        (
            json!({"command": "rename", "path": "/memories/a", "new_path": "/memories/b"}),
            "`old_path`",
        ),
        (create("/memories/a", &"x".repeat((1 << 20) + 1)), "over the limit"),
    ] {
        let text = fails(&tool, command);
        assert!(text.starts_with("Error: ") && text.contains(cause), "{text}");
    }
}

#[test]
fn shared_files_are_harder_to_destroy() {
    let (fixture, agent, tool) = setup(&[("@workspace/dir/a.md", "a")]);
    fails(&tool, delete("/memories/@workspace/dir"));
    fails(&tool, rename("/memories/@workspace/dir", "/memories/@workspace/other"));
    fails(&tool, delete("/memories/@workspace/dir/a.md"));

    ok(&tool, view("/memories/@workspace/dir/a.md"));
    fixture.agent("b").supersede(&agent.read("dir/a.md", None).unwrap(), "changed").unwrap();
    ok(&tool, rename("/memories/@workspace/dir/a.md", "/memories/@workspace/b.md"));
    fails(&tool, delete("/memories/@workspace/b.md"));
    ok(&tool, view("/memories/@workspace/b.md"));
    ok(&tool, delete("/memories/@workspace/b.md"));
    assert!(texts(&agent).is_empty());
}

#[test]
fn a_rename_between_mounts_is_a_promotion_or_is_refused() {
    let (fixture, _, tool) = setup(&[("draft.md", "text")]);
    ok(&tool, rename("/memories/draft.md", "/memories/@workspace/final.md"));
    assert_eq!(paths(&fixture.agent("b")), ["final.md"]);
    fails(&tool, view("/memories/draft.md"));
    fails(&tool, rename("/memories/@workspace/final.md", "/memories/mine.md"));
}

#[test]
fn a_file_that_an_overlay_hides_says_so() {
    let (fixture, agent, _) = setup(&[("@workspace/a.md", "base")]);
    let branch = fixture.on_branch("b");
    branch
        .supersede(&agent.read("a.md", None).unwrap(), within(ScopeKind::Branch, "here"))
        .unwrap();
    assert!(
        ok(&branch.tool(), view("/memories/@workspace/a.md"))
            .ends_with("[This file does not apply to you: see /memories/@branch/a.md.]")
    );
}

#[test]
fn a_handle_with_no_home_has_only_its_mounts() {
    let (fixture, _, _) = setup(&[("@workspace/a.md", "a")]);
    let tool = fixture.memory(Identity::new().workspace("shop")).tool();
    assert!(ok(&tool, view("/memories")).contains("/memories/@workspace/a.md"));
    assert!(fails(&tool, create("/memories/b.md", "b")).contains("/memories/@workspace"));
}

#[test]
fn a_file_with_a_past_expiry_can_be_viewed() {
    let (fixture, _, tool) = setup(&[]);
    let path = "/memories/coupon.md";
    for code in ["SPRING", "SUMMER"] {
        ok(&tool, create(path, &format!("---\nexpires: 2020-01-01\n---\n{code}")));
        assert!(ok(&tool, view(path)).ends_with(code));
    }
    ok(
        &tool,
        json!({"command": "str_replace", "path": path, "old_str": "2020-01-01", "new_str": "1d"}),
    );
    ok(&tool, view(path));
    fixture.skip(2 * DAY);
    fails(&tool, view(path));
}

#[test]
fn a_long_listing_comes_in_pages() {
    let (_fixture, agent, tool) = setup(&[]);
    let names: Vec<_> = (0..3000).map(|number| format!("note-{number:04}.md")).collect();
    remember_all(&agent, names.iter().map(|name| at(name, name)));
    let ranged = |range| json!({"command": "view", "path": "/memories", "view_range": range});
    let (mut listed, mut range) = (Vec::new(), Some(Value::Null));
    while let Some(next) = range {
        let page = ok(&tool, ranged(next));
        assert!(page.chars().count() <= 16_000);
        listed.extend(
            page.lines().filter_map(|row| Some(row.split_once("\t/memories/")?.1.to_owned())),
        );
        range = page
            .split_once("view_range ")
            .map(|(_, next)| serde_json::from_str(next.trim_end_matches(".]")).unwrap());
    }
    assert_eq!(listed, names);
    assert!(fails(&tool, ranged(json!([3001, -1]))).contains("3000 entries"));
}

#[test]
fn clearing_forgets_the_home_scope_alone() {
    let (_fixture, agent, tool) =
        setup(&[("a.md", "a"), (".hidden/b.md", "b"), ("@workspace/c.md", "c")]);
    let old = agent.read("a.md", None).unwrap();
    assert_eq!(tool.clear().text, "All memory cleared");
    assert_eq!((paths(&agent), agent.history(&old).unwrap().len()), (vec!["c.md".into()], 2));

    agent.remember(at("d.md", "d")).unwrap();
    assert!(agent.as_untrusted().tool().clear().text.contains("waiting for review"));
    assert_eq!(paths(&agent), ["c.md", "d.md"]);
}
