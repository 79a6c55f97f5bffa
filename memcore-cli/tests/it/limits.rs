//! Input with no end is refused, within a cap on memory and processor time.
#![cfg(target_os = "linux")]

use crate::support::Home;

#[test]
fn endless_input_is_refused() {
    let home = Home::new();
    for (arguments, code, cause) in [
        ("remember -", 2, "over the limit of 1048576"),
        ("restore -", 2, "not one that memcore wrote"),
        // On a busy machine the hook's deadline may come first.
        ("hook", 0, "the hook's input"),
    ] {
        let script =
            format!(r#"ulimit -v 1000000 && ulimit -t 30 && exec "$0" {arguments} </dev/zero"#);
        let output = home
            .shell()
            .command("sh")
            .args(["-c", &script, env!("CARGO_BIN_EXE_memcore")])
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(code) && said.contains(cause),
            "{arguments}: {}: {said}",
            output.status
        );
    }
}
