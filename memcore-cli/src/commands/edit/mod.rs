//! Correcting a record in the person's editor.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use clap::Args;
use memcore::{Draft, Error, ErrorKind};

use super::fields::Fields;
use super::target::Authority;
use super::write::report;
use crate::context::Context;
use crate::failure::{Outcome, invalid};

/// Correct a record in $VISUAL or $EDITOR
#[derive(Args)]
pub struct Edit {
    /// The record's id or path
    record: String,
    #[command(flatten)]
    fields: Fields,
    #[command(flatten)]
    authority: Authority,
}

impl Edit {
    pub fn run(self, context: &Context) -> Outcome {
        let (memory, record) = self.authority.find_for_write(context, &self.record)?;
        // Try an unchanged draft first, so that an error that would reject any edit, such as a
        // denied write, is reported before the user has typed one.
        let unchanged = Draft::new(record.text()).scope(self.fields.scope());
        memory.transaction()?.supersede(&record, unchanged)?;

        let mut file = tempfile::Builder::new().prefix("memcore-").suffix(".md").tempfile()?;
        file.write_all(record.text().as_bytes())?;
        let file = file.into_temp_path();
        let save = || {
            open_editor(&file)?;
            let mut text =
                memcore::decode_text(&std::fs::read(&file).map_err(|cause| {
                    invalid(format!("the edited file cannot be read: {cause}"))
                })?)?;
            if text.trim().is_empty() {
                return Err(invalid("the text is empty, so nothing was changed")
                    .with_hint("to end the fact, use `memcore forget`"));
            }
            // Editors add a final newline, which should not count as a change.
            if !record.text().ends_with('\n') && text.ends_with('\n') {
                text.pop();
            }
            memory.supersede(&record, self.fields.draft(text))
        };
        match save() {
            Ok(saved) => report(
                context,
                if saved.id() == record.id() { "Unchanged:" } else { "Corrected:" },
                &saved,
            ),
            Err(error) => {
                if std::fs::read(&file).is_ok_and(|edited| {
                    edited != record.text().as_bytes() && !edited.trim_ascii().is_empty()
                }) {
                    writeln!(
                        std::io::stderr(),
                        "Your edit is kept in {:?}.",
                        file.keep().map_err(|failure| failure.error)?
                    )?;
                }
                Err(error.into())
            }
        }
    }
}

fn open_editor(file: &Path) -> memcore::Result<()> {
    let chosen = ["VISUAL", "EDITOR"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|editor| !editor.trim().is_empty()));
    let editor = chosen.unwrap_or_else(|| if cfg!(windows) { "notepad" } else { "vi" }.to_owned());
    let words = shell_words::split(&editor)
        .ok()
        .filter(|_| !Path::new(&editor).is_file())
        .unwrap_or_else(|| vec![editor.clone()]);
    let (program, arguments) = words
        .split_first()
        .ok_or_else(|| invalid("the editor's name is empty").with_hint("set EDITOR"))?;
    match Command::new(program).args(arguments).arg(file).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Error::new(
            ErrorKind::Storage,
            format!("the editor ended with {status}, so nothing was changed"),
        )),
        Err(cause) => Err(invalid(format!("the editor {editor:?} cannot be started: {cause}"))
            .with_hint("set EDITOR")),
    }
}
