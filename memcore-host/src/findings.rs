//! What examining a set-up finds.

use memcore::Result;
use serde::Serialize;

pub(crate) const RUN_INIT: &str = "run `memcore init`";

/// How a check came out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It was checked, and holds.
    Ok,
    /// It works, but not as well as it could.
    Warning,
    /// It does not work.
    Problem,
}

/// One thing that a check found.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The name of the check.
    pub check: &'static str,
    /// How it came out.
    pub status: Verdict,
    /// What was found.
    pub message: String,
    /// What to do about it.
    pub remedy: Option<String>,
}

/// Something that was not checked, or that holds by default and is worth knowing.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Note {
    /// The name of the check.
    pub check: &'static str,
    /// What it has to say.
    pub message: String,
}

/// All that the checks found, in order.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Findings {
    /// The findings.
    pub findings: Vec<Finding>,
    /// What is neither ok nor amiss.
    pub notes: Vec<Note>,
}

/// A check that is under way.
#[derive(Debug)]
pub struct Check<'a> {
    findings: &'a mut Vec<Finding>,
    notes: &'a mut Vec<Note>,
    name: &'static str,
}

impl Findings {
    /// Runs a check. If it adds no finding or note, the message that it returns is reported as ok.
    pub fn check(
        &mut self,
        name: &'static str,
        run: impl FnOnce(&mut Check<'_>) -> Result<String>,
    ) {
        let before = self.findings.len() + self.notes.len();
        let mut check = Check { findings: &mut self.findings, notes: &mut self.notes, name };
        match run(&mut check) {
            Ok(message) if check.findings.len() + check.notes.len() == before => {
                check.add(Verdict::Ok, message, None)
            }
            Ok(_) => {}
            Err(error) => check.problem(error.cause_text(), error.hint().unwrap_or(RUN_INIT)),
        }
    }

    /// Returns how many findings have this verdict.
    pub fn count(&self, verdict: Verdict) -> usize {
        self.findings.iter().filter(|finding| finding.status == verdict).count()
    }
}

impl Check<'_> {
    fn add(&mut self, status: Verdict, message: String, remedy: Option<String>) {
        self.findings.push(Finding { check: self.name, status, message, remedy });
    }

    /// Adds a note.
    pub fn note(&mut self, message: impl Into<String>) {
        self.notes.push(Note { check: self.name, message: message.into() });
    }

    /// Adds a warning.
    pub fn warning(&mut self, message: impl Into<String>, remedy: impl Into<String>) {
        self.add(Verdict::Warning, message.into(), Some(remedy.into()));
    }

    /// Adds a problem.
    pub fn problem(&mut self, message: impl Into<String>, remedy: impl Into<String>) {
        self.add(Verdict::Problem, message.into(), Some(remedy.into()));
    }
}
