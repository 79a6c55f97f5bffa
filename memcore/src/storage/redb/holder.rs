//! Names the process that a call gave up waiting for.

use super::database::Folder;
use super::lock_file::LockFile;
use crate::model::Error;

/// Rewords the error of a wait that timed out. The caller was often queued behind other threads and
/// processes, which were only waiting too.
pub(super) fn blame(folder: &Folder, error: Error) -> Error {
    let Ok(locks) = LockFile::open(&folder.path) else { return error };
    let suspended = || locks.processes().ok()?.into_iter().find(|id| is_suspended(*id));
    let writer = locks.writer().filter(|id| *id != u64::from(std::process::id()));
    // A reader can hold up a commit too, and release 1 does not say when it is writing.
    let Some(id) = writer.or_else(suspended) else { return error };
    let (state, hint) = if is_suspended(id) {
        ("is suspended", format!("resume it with `kill -CONT {id}`, or end it, and retry"))
    } else {
        ("is writing", "retry, or see whether that process is suspended or stuck".to_owned())
    };
    let timeout = folder.wait_options.timeout;
    let cause = format!(
        "gave up after {timeout:?} waiting for process {id}, which {state}, and nothing was written"
    );
    error.map_cause(|_| cause).with_hint(hint)
}

/// Returns true if the system says that the process is stopped. Only Linux does.
fn is_suspended(id: u64) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{id}/status")).unwrap_or_default();
    status.lines().any(|line| line.starts_with("State:") && line.contains("stop"))
}
