//! Asking the person at the terminal.

use std::io::{self, IsTerminal, Write};

use memcore::{Error, ErrorKind};

use crate::failure::Outcome;

/// Asks a question, and returns true only for `y` or `yes`. End of input counts as no.
pub fn agrees(question: &str) -> io::Result<bool> {
    write!(anstream::stderr(), "{question} [y/N] ")?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    if !io::stdin().is_terminal() {
        writeln!(io::stderr())?;
    }
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// Guards an irreversible action: fails unless `--yes` was given or the user agrees.
pub fn confirm(yes: bool, question: &str) -> Outcome {
    if yes || (io::stdin().is_terminal() && agrees(question)?) {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Denied,
        "this cannot be undone and was not confirmed, so nothing was changed",
    )
    .with_hint("pass --yes to go ahead")
    .into())
}
