//! The process that a hook leaves behind to take in the team's notes. Nobody reads its output, so
//! it tells `doctor` what went wrong.

use std::path::Path;

use memcore::Error;
use memcore_host::{diagnostics, team};

use crate::options::Options;

const EVENT: &str = "team sync";
/// More would push the hooks' own failures out. `status` lists them all.
const MOST_FILES: usize = 5;

pub fn run(options: &Options, dir: &Path) {
    let Ok(location) = options.store_location() else { return };
    match team::catch_up(&options.for_host(), dir, false) {
        Ok(report) => {
            for file in report.iter().flat_map(|report| &report.skipped).take(MOST_FILES) {
                let cause = format!("the team's file {:?} was skipped: {}", file.path, file.reason);
                let error = Error::new(file.kind, cause).with_hint("mend it, and commit that");
                diagnostics::record(&location, EVENT, &error);
            }
        }
        Err(error) => diagnostics::record(&location, EVENT, &error),
    }
}
