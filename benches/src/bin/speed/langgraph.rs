//! A LangGraph search beside LangGraph's own store, which `langgraph_search.py` times.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::Result;
use crate::table::{Reach, Unit, row};

pub fn run(_: &Path) -> Result {
    let Ok(server) = std::env::var("MEMCORE_TEST_POSTGRES") else {
        eprintln!("There is no PostgreSQL server, so the section on LangGraph is skipped.");
        return Ok(());
    };
    let mut python = Command::new("python");
    python
        .args([concat!(env!("CARGO_MANIFEST_DIR"), "/langgraph_search.py"), &server, "50000"])
        .stderr(Stdio::inherit());
    let [all, tenth, one]: [[f64; 2]; 3] = serde_json::from_slice(&python.output()?.stdout)?;
    for (work, times, reach) in [
        ("50,000 items", all, Reach::AtMost(2.0)),
        ("50,000 items, of which a tenth pass", tenth, Reach::AtMost(2.0)),
        ("a namespace with 100 of them", one, Reach::None),
    ] {
        row(&format!("LangGraph `search`, {work}"), "PostgresStore", times, Unit::Seconds, reach);
    }
    Ok(())
}
