//! Exit codes and error reporting.

use std::io::{self, Write};
use std::process::ExitCode;

use memcore::{Error, ErrorKind, Location, printable};
use serde_json::json;

use crate::failure::Failure;
use crate::output::{ALARM, NOTE, json_text, paint};

pub const CODES: &str = "\
Exit codes:
  0  Success
  1  Nothing was found
  2  Bad usage or input, or a limit was passed
  3  A conflict: something exists or has changed
  4  Refused: not allowed, or a secret was detected
  5  The store is busy; nothing was written
  6  The write may or may not have been stored
  7  The store is damaged, or of a newer format
  8  A file or the database failed, or a check found a problem";

fn code(kind: ErrorKind) -> ExitCode {
    ExitCode::from(match kind {
        ErrorKind::NotFound => 1,
        ErrorKind::InvalidInput | ErrorKind::TooLarge => 2,
        ErrorKind::Exists | ErrorKind::Conflict => 3,
        ErrorKind::Denied | ErrorKind::SecretDetected => 4,
        ErrorKind::Busy => 5,
        ErrorKind::OutcomeUnknown => 6,
        ErrorKind::Corrupt | ErrorKind::UnsupportedFormat => 7,
        _ => 8,
    })
}

pub fn report(failure: Failure, as_json: bool) -> ExitCode {
    let error = match failure {
        Failure::Error(error) => error,
        Failure::Reported(kind) => return code(kind),
        Failure::ClosedPipe => return ExitCode::SUCCESS,
    };
    // If the error cannot be printed either, the exit code is all that is left.
    let _ = if as_json {
        writeln!(io::stderr(), "{}", without_passwords(&json_text(&json!({"error": error}))))
    } else {
        describe(&error)
    };
    code(error.kind())
}

/// Redacts passwords from a message. A message may quote an argument, and that argument may be a
/// database URL given in the wrong place.
fn without_passwords(message: &str) -> String {
    std::env::args_os().filter_map(|argument| argument.into_string().ok()).fold(
        message.to_owned(),
        |message, argument| {
            let url = argument.find("postgres").map_or("", |start| &argument[start..]);
            let location = Location::from(url);
            if location.has_password() {
                message.replace(url, &location.to_string())
            } else {
                message
            }
        },
    )
}

/// Prints clap's help or usage error, and exits.
pub fn for_usage(error: &clap::Error) -> ! {
    let message = error.to_string();
    let redacted = without_passwords(&message);
    if redacted == message {
        error.exit();
    }
    let _ = write!(io::stderr(), "{}", printable(&redacted));
    std::process::exit(error.exit_code())
}

fn describe(error: &Error) -> io::Result<()> {
    let mut stderr = anstream::stderr();
    let cause = without_passwords(&printable(error.cause_text()));
    let next_step = error.hint().map(|hint| without_passwords(&printable(hint)));
    writeln!(stderr, "{} {cause}", paint(ALARM, "error:"))?;
    let command = match (error.fingerprint(), error.clashes().first(), error.current()) {
        (Some(fingerprint), ..) => Some(format!("memcore policy --allow-secret {fingerprint}")),
        (_, Some(clash), _) => Some(format!("--resolve {}=ours", clash.id.short())),
        (_, _, Some(current)) => Some(format!("memcore show {}", current.id().short())),
        _ => None,
    };
    match (next_step, command) {
        (Some(step), Some(command)) => {
            writeln!(stderr, "{} {step} (`{command}`)", paint(NOTE, "hint:"))
        }
        (Some(step), None) => writeln!(stderr, "{} {step}", paint(NOTE, "hint:")),
        (None, _) => Ok(()),
    }
}
