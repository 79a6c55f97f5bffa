//! What a model is told of a retracted claim. The old text is never in it.

use super::{Lines, fence};
use crate::ledger::Correction;
use crate::model::{Origin, Record};

/// Where a retracted claim has been met.
#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    /// In what the model is about to send, on this line if it has several.
    Sent(Option<usize>),
    /// In a prompt or a tool's output.
    Received,
    /// In one of the model's own notes.
    Note(&'a Record),
}

/// Returns the words before "corrected" or "retracted". A change that may have come from a file is
/// put in the passive, since the log has only the name of whoever brought it in.
pub(super) fn corrector(Correction { old, current, by, .. }: &Correction) -> String {
    match current.as_ref().unwrap_or(old).origin() {
        Origin::Imported => "was".to_owned(),
        _ => fence::author(by, true),
    }
}

/// Says who took a claim back, and when. If `is_followed`, the current record comes next.
pub(crate) fn relapse(place: Place<'_>, correction: &Correction, is_followed: bool) -> Lines {
    let subject = match place {
        Place::Sent(None) => "Your text".to_owned(),
        Place::Sent(Some(line)) => format!("Line {line} of your text"),
        Place::Received => "What you were just given".to_owned(),
        Place::Note(copy) if copy.origin() == Origin::Imported => {
            format!(
                "The imported note {}, which you should supersede or forget,",
                copy.id().short()
            )
        }
        Place::Note(copy) => {
            format!("Your note {}, which you should supersede or forget,", copy.id().short())
        }
    };
    let (by, day) = (corrector(correction), correction.at.to_utc().date());
    let outcome = match &correction.current {
        Some(_) if is_followed => format!("corrected on {day}. What holds now:"),
        Some(current) => format!("corrected on {day}. Read record {}.", current.id().short()),
        None => {
            let old = &correction.old;
            let path = (!old.has_derived_path()).then(|| format!(" {}", fence::name(old.path())));
            let (id, path) = (old.id().short(), path.unwrap_or_default());
            format!("retracted on {day}, with record {id}{path}. Do not rely on it.")
        }
    };
    Lines(format!("{subject} repeats a claim that {by} {outcome}\n"))
}

/// Says the same as fenced text, to a model that has searched for the claim.
pub(crate) fn render_corrections(corrections: &[Correction]) -> String {
    let lines: String =
        corrections.iter().map(|it| relapse(Place::Sent(None), it, false).0).collect();
    if lines.is_empty() { lines } else { format!("{}{lines}{}", fence::OPEN, fence::CLOSE) }
}
