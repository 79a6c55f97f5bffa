//! The memory tool from Python, which `memory_tool.py` times.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::Result;
use crate::corpus::{Note, note};
use crate::table::{Reach, Unit, row};

const FILES: usize = 1000;

pub fn run(folder: &Path) -> Result {
    let notes: Vec<_> = (0..FILES).map(note).map(|Note { path, text }| (path, text)).collect();
    std::fs::write(folder.join("notes.json"), serde_json::to_string(&notes)?)?;
    let mut python = Command::new("python");
    python
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/memory_tool.py"))
        .arg(folder)
        .stderr(Stdio::inherit());
    let [view, list, edit]: [[f64; 2]; 3] = serde_json::from_slice(&python.output()?.stdout)?;
    for (work, times, most) in
        [("view a file", view, 0.25), ("list 1,000 files", list, 0.25), ("edit", edit, 2.0)]
    {
        row(
            &format!("Memory tool: {work}"),
            "the SDK's file tool",
            times,
            Unit::Seconds,
            Reach::AtMost(most),
        );
    }
    Ok(())
}
