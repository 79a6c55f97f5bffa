//! Correcting a record in the person's editor.

mod header;

use std::collections::HashSet;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use clap::Args;
use memcore::{Draft, Error, ErrorKind, Record};
use unicode_segmentation::UnicodeSegmentation;

use self::header::Header;
use super::fields::Fields;
use super::target::Authority;
use crate::context::Context;
use crate::display;
use crate::failure::{Outcome, invalid};
use crate::output::emit;

/// Correct a record in $VISUAL or $EDITOR
///
/// Its fields are above the text, and are kept. Triggers, situations and evidence given as flags
/// are added.
#[derive(Args)]
pub struct Edit {
    /// The record's id or path
    record: String,
    /// It only rewords, so repeating the old text is no relapse
    #[arg(long)]
    minor: bool,
    #[command(flatten)]
    fields: Fields,
    #[command(flatten)]
    authority: Authority,
}

impl Edit {
    pub fn run(self, context: &Context) -> Outcome {
        let (memory, record) = self.authority.find_for_write(context, &self.record)?;
        // A trial shows which fields a correction would lose. It also reports an error that would
        // reject any edit, such as a denied write, before the user has typed one.
        let trial = Draft::new(toggle_final_newline(record.text())).scope(self.fields.scope());
        let shown = Header::of(&record, &memory.transaction()?.supersede(&record, trial)?);
        let original = shown.above(record.text());

        let mut file = tempfile::Builder::new().prefix("memcore-").suffix(".md").tempfile()?;
        file.write_all(original.as_bytes())?;
        let file = file.into_temp_path();
        let save = || {
            open_editor(&file)?;
            let edited =
                memcore::internal::decode_text(&std::fs::read(&file).map_err(|cause| {
                    invalid(format!("the edited file cannot be read: {cause}"))
                })?)?;
            let (header, mut text) = shown.read_back(&edited)?;
            if text.trim().is_empty() {
                return Err(invalid("the text is empty, so nothing was changed")
                    .with_hint("to end the fact, use `memcore forget`"));
            }
            // Editors add a final newline, which should not count as a change.
            if !record.text().ends_with('\n') {
                text = text.strip_suffix('\n').unwrap_or(text);
            }
            if text == record.text() && header.drops_a_time(&shown) {
                return Err(invalid("a time can be dropped only along with a change to the text")
                    .with_hint("change the text too, or give the field another time"));
            }
            // Evidence that is not in the header comes from the frontmatter, and is kept too.
            let evidence = if shown.evidence.is_empty() && header.evidence.is_empty() {
                record.evidence()
            } else {
                &header.evidence
            };
            let draft = header.draft(text, &shown).minor(self.minor);
            let draft = self.fields.apply(draft, &header.triggers, &header.situations, evidence);
            memory.supersede_with_advice(&record, draft)
        };
        match save() {
            Ok(saved) => {
                let verb =
                    if saved.record.id() == record.id() { "Unchanged:" } else { "Corrected:" };
                emit(context.options.json, &saved, |out, saved| {
                    display::written(out, verb, &saved.record, &saved.advice)
                })?;
                Ok(warn_of_old_summary(&record, &saved.record)?)
            }
            Err(error) => {
                if std::fs::read(&file).is_ok_and(|edited| {
                    edited != original.as_bytes() && !edited.trim_ascii().is_empty()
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

/// Points out a summary that was kept, and still has a word that the edit took out of the text.
fn warn_of_old_summary(old: &Record, new: &Record) -> std::io::Result<()> {
    let [before, after] = [old, new].map(|it| it.text().unicode_words().collect::<HashSet<_>>());
    let mut kept = new.summary().unwrap_or_default().unicode_words();
    let Some(word) = kept.find(|word| before.contains(word) && !after.contains(word)) else {
        return Ok(());
    };
    writeln!(
        anstream::stderr(),
        "Its summary still says {word:?}, which you took out of the text, and agents are shown \
         the summary. To change it, run `memcore edit {}`.",
        new.id().short()
    )
}

/// Returns a text that differs from this one and says the same.
fn toggle_final_newline(text: &str) -> String {
    text.strip_suffix('\n').map_or_else(|| format!("{text}\n"), str::to_owned)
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
