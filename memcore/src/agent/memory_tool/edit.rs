//! `create`, `str_replace` and `insert`. Each reads and writes under the write lock, so concurrent
//! edits of one file all take effect.

use super::location::Location;
use super::{Answer, Tool, does_not_exist, text};
use crate::ledger::plan::correct::{Remember, Supersede};
use crate::ledger::{Commit, gate};
use crate::model::{Draft, Error, ErrorKind, Record, Result, limits};

/// The most lines that an error lists for a repeated `old_str`.
const LINES_NAMED: usize = 100;

impl Tool {
    pub(super) fn create(&self, location: &Location<'_>, text: &str) -> Result<Answer> {
        let exists =
            || Error::new(ErrorKind::Exists, format!("Error: File {location} already exists"));
        let path = location.path.as_ref().ok_or_else(exists)?;
        let written = self.memory.store.write(|commit| {
            let view = commit.view(&self.memory.actor.places)?;
            match location.file(&view)? {
                Some(file) if self.has_seen(&file) => self.rewrite(commit, &file, text.to_owned()),
                None if !location.is_folder(&view)? => {
                    let draft = file_draft(text).path(path.as_str()).scope(location.kind()?);
                    gate::submit(commit, &self.memory.actor, &Remember(draft))
                }
                _ => Err(exists()),
            }
        })?;
        Ok(Answer::wrote(format!("File created successfully at: {location}"), written))
    }

    pub(super) fn replace(&self, location: &Location<'_>, old: &str, new: &str) -> Result<Answer> {
        // Limit `old_str`, because error messages quote it. No file could contain a longer one.
        limits::check("old_str", old.len(), self.memory.actor.max_text_bytes, "bytes")?;
        let (written, line) = self.memory.store.write(|commit| {
            let file = location.file(&commit.view(&self.memory.actor.places)?)?;
            let file = file.ok_or_else(|| {
                Error::not_found(format!(
                    "{}. Please provide a valid path.",
                    does_not_exist(location)
                ))
            })?;
            let line = only_match(file.text(), old, location)?;
            Ok((self.rewrite(commit, &file, file.text().replacen(old, new, 1))?, line))
        })?;
        let heading = "The memory file has been edited. Here is the snippet showing the change \
                       (with line numbers):";
        let around = line.saturating_sub(2).max(1)..=text::row_count(written.text()).min(line + 2);
        Ok(Answer::wrote(text::numbered(heading, written.text(), around, ""), written))
    }

    pub(super) fn insert(
        &self,
        location: &Location<'_>,
        line: i64,
        addition: &str,
    ) -> Result<Answer> {
        let written = self.memory.store.write(|commit| {
            let file = location.file(&commit.view(&self.memory.actor.places)?)?;
            let file = file.ok_or_else(|| does_not_exist(location))?;
            let rows = text::row_count(file.text());
            let after =
                usize::try_from(line).ok().filter(|after| *after <= rows).ok_or_else(|| {
                    Error::invalid(format!(
                        "Error: Invalid `insert_line` parameter: {line}. It should be within the \
                         range of lines of the file: [0, {}]",
                        text::line_count(file.text())
                    ))
                })?;
            self.rewrite(commit, &file, text::inserted(file.text(), after, addition))
        })?;
        Ok(Answer::wrote(format!("The file {location} has been edited."), written))
    }

    /// Replaces a file's text in the file's own scope. The tool's path names that scope, so the
    /// change is made there even when the handle is on a branch.
    fn rewrite(&self, commit: &mut Commit<'_>, file: &Record, text: String) -> Result<Record> {
        gate::submit(
            commit,
            &self.memory.actor,
            &Supersede(file.into(), file_draft(text).scope(file.scope().kind())),
        )
    }
}

/// A file that the model has just written must exist, whatever its frontmatter says of an expiry.
fn file_draft(text: impl Into<String>) -> Draft {
    Draft { must_be_live: true, ..Draft::new(text) }
}

fn only_match(text: &str, old: &str, location: &Location<'_>) -> Result<usize> {
    if old.is_empty() && !text.is_empty() {
        return Err(Error::invalid(
            "No replacement was performed, old_str is empty. Give the text to replace, or use \
             insert.",
        ));
    }
    let mut lines: Vec<_> = text::lines_of_matches(text, old).collect();
    match lines[..] {
        [] => Err(Error::invalid(format!(
            "No replacement was performed, old_str `{old}` did not appear verbatim in {location}."
        ))),
        [line] => Ok(line),
        _ => {
            lines.dedup();
            let mut named: Vec<_> = lines.iter().take(LINES_NAMED).map(usize::to_string).collect();
            named.extend(
                (lines.len() > LINES_NAMED)
                    .then(|| format!("and {} more", lines.len() - LINES_NAMED)),
            );
            Err(Error::invalid(format!(
                "No replacement was performed. Multiple occurrences of old_str `{old}` in lines: \
                 {}. Please ensure it is unique",
                named.join(", ")
            )))
        }
    }
}
