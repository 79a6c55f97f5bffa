//! Telling one of a client's processes from another. Only Linux says enough.

/// Returns the field of a process's status that is at `position` after its name.
fn status(pid: u32, position: usize) -> Option<String> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    Some(status.rsplit_once(')')?.1.split_whitespace().nth(position)?.to_owned())
}

/// Returns when the process started. Containers that share a store reuse process ids.
pub fn start_time(pid: u32) -> Option<String> {
    status(pid, 19)
}

/// Returns the processes above this one, nearest first.
pub fn ancestors() -> impl Iterator<Item = u32> {
    let parent = |pid: &u32| status(*pid, 1)?.parse().ok().filter(|parent| *parent > 0);
    std::iter::successors(Some(std::process::id()), parent).skip(1)
}
