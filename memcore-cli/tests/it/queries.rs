use serde_json::{Value, json};

use crate::support::*;

fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[test]
fn records_are_filtered_counted_and_paged() {
    let home = Home::new();
    let shell = home.repository("shop");
    let ids = [1, 2, 3].map(|turn| {
        shell.remember(&[
            "Yes, okapi.",
            "--repeat",
            "--metadata",
            &json!({"turn": turn}).to_string(),
        ])
    });
    let later = r#"{"turn": {"$gt": 1}}"#;
    assert_eq!(shell.ok(&["count"]), "3\n");
    assert_eq!(shell.json(&["count", "--all", "--where", later]), 2);
    let first = shell.json(&["list", "--order", "newest", "-n", "1"]);
    assert_eq!(each(&first, "metadata"), json!([{"turn": 3}]));
    for after in [&ids[2], &first[0].to_string()] {
        let rest = shell.json(&["list", "--order", "newest", "--after", after, "--where", later]);
        assert_eq!(each(&rest, "metadata"), json!([{"turn": 2}]));
    }
    let hits = shell.json(&["recall", "okapi", "--where", later]);
    assert_eq!(
        shell.json(&["recall", "okapi", "--where", later, "--offset", "1"]),
        json!([hits[1]])
    );
    for bad in [["--where", "turn=1"], ["--where", r#"{"a": {"$x": 1}}"#], ["--order", "size"]] {
        assert_eq!(shell.run(&["list", bad[0], bad[1]]).code, 2, "{bad:?}");
    }

    let oldest = shell.json(&["log", "--order", "oldest", "-n", "1"]);
    let rest = shell.json(&["log", "--after", &oldest[0].to_string()]);
    assert_eq!([each(&oldest, "seq"), each(&rest, "seq")], [json!([1]), json!([2, 3])]);
    shell.remember(&["Mine.", "--scope", "user"]);
    let first = shell.json(&["scopes", "-n", "1"]);
    let rest = shell.json(&["scopes", "--after", &first[0]["scope"].to_string()]);
    assert_eq!([each(&first, "records"), each(&rest, "records")], [json!([3]), json!([1])]);
    assert_eq!(shell.json(&["scopes", "--kind", "user", "--of-user", "me"]), rest);
}
