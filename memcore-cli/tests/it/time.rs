//! Valid time, searches of the past, and following the log.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_period_is_saved_filtered_by_and_kept_by_an_edit() {
    let home = Home::new();
    let shop = home.repository("shop");
    let berlin = shop.json(&["remember", "Ana lives in Berlin.", "--valid-from=2022-06-01"]);
    let id = short_id(&berlin);
    let late = shop.ok(&["supersede", &id, "Ana lives in Paris.", "--valid-until=2022-06-01"]);
    assert!(late.contains("of the past") && late.contains("valid until 2022-06-01"), "{late}");
    for (time, text) in [("2020-01-01", "Ana lives in Paris."), ("0s", "Ana lives in Berlin.")] {
        let listed = shop.json(&["list", "--valid-at", time]);
        assert_eq!((listed.as_array().unwrap().len(), &listed[0]["text"]), (1, &json!(text)));
    }

    let editor = shop.with_program("editor", "sed -i s/Berlin/Bonn/ $1").with("EDITOR", "editor");
    let editor = editor.with("TMPDIR", shop.home.to_str().unwrap());
    let edited = editor.json(&["edit", &id]);
    assert_eq!(edited["text"], "Ana lives in Bonn.");
    assert_eq!(edited["valid_from"], "2022-06-01T00:00:00Z");
    let then = shop.json(&["recall", "Ana", "--as-of", berlin["committed"].as_str().unwrap()]);
    assert_eq!((then.as_array().unwrap().len(), &then[0]["record"]["id"]), (1, &berlin["id"]));
}

struct Killed(Child);

impl Drop for Killed {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn the_log_is_followed_within_its_filter() {
    let home = Home::new();
    let shop = home.repository("shop");
    let write = |agent: &str, text: &str| shop.json(&["--agent", agent, "remember", text]);
    write("ann", "Too early.");
    let latest = write("ann", "The latest.");
    let mut command = shop.command(env!("CARGO_BIN_EXE_memcore"));
    command.args(["--json", "log", "--follow", "--by=ann", "-n1"]).stdout(Stdio::piped());
    let mut following = Killed(command.spawn().unwrap());
    let mut lines = BufReader::new(following.0.stdout.take().unwrap()).lines();
    let mut next = || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap();
    assert_eq!(next()["record"], latest["id"]);

    write("bob", "Another's.");
    let new = write("ann", "New.");
    assert_eq!(next()["record"], new["id"]);
}
