//! Who was shown a note, and which notes always or never come up.

use std::io::Write;

use clap::Args;
use memcore::internal::{ShownAs, TidyBrief};
use memcore::{Admin, Record, RecordId, Timestamp};
use memcore_host::Access;
use memcore_host::sessions::{self, Standing, Tally};
use serde::Serialize;

use super::sessions::{Named, in_reach};
use super::target;
use crate::context::Context;
use crate::display;
use crate::failure::Outcome;
use crate::output::{BAD, FAINT, GOOD, HEADING, ID, count, emit, line, paint};

/// Say who was shown a note and who has had its correction (the operator only)
///
/// With no record, list the notes that always or never come up.
#[derive(Args)]
pub struct Shown {
    /// The id or path of a version. The versions before it are included
    record: Option<String>,
    /// With no record: in every workspace [default outside a repository]
    #[arg(long, conflicts_with = "record")]
    all: bool,
    /// With no record: the most notes in each list
    #[arg(long, short = 'n', default_value_t = 20, conflicts_with = "record")]
    limit: usize,
}

#[derive(Serialize)]
struct Reading<'a> {
    #[serde(flatten)]
    named: Named<'a>,
    version: RecordId,
    time: Timestamp,
    how: ShownAs,
    why: String,
    standing: Standing,
    told: Option<Timestamp>,
}

#[derive(Serialize)]
struct Extremes {
    sessions: usize,
    always: Vec<Tally>,
    never: Vec<Tally>,
    left_out: usize,
}

impl Shown {
    pub fn run(self, context: &Context) -> Outcome {
        let admin = context.admin(Access::Read)?;
        let Some(name) = &self.record else { return self.extremes(context, &admin) };
        let record = target::find_any_version(context, &context.memory(Access::Read)?, name)?;
        readers(context, &admin, &record)
    }

    fn extremes(&self, context: &Context, admin: &Admin) -> Outcome {
        let mut sessions = in_reach(context, self.all)?;
        // A brief quotes notes, so what it brings up says nothing of how they match real work.
        sessions.retain(|session| session.agent.as_deref() != Some(TidyBrief::AGENT));
        let mut tallies = sessions::tally(admin, &sessions)?;
        tallies.retain(|tally| tally.is_always() || tally.is_never());
        let total = tallies.len();
        let (mut always, mut never): (Vec<_>, Vec<_>) =
            tallies.into_iter().partition(Tally::is_always);
        always.truncate(self.limit);
        never.truncate(self.limit);
        let left_out = total - always.len() - never.len();
        let extremes = Extremes { sessions: sessions.len(), always, never, left_out };
        emit(context.options.json, &extremes, |out, extremes| {
            let lists = [
                ("Always come up. Narrow their triggers, or pin them:", &extremes.always),
                (
                    "Never come up. Give them situations or triggers, or forget them:",
                    &extremes.never,
                ),
            ];
            for (heading, tallies) in lists.iter().filter(|(_, tallies)| !tallies.is_empty()) {
                writeln!(out, "{}", paint(HEADING, heading))?;
                for Tally { record, surfaced, sessions, .. } in *tallies {
                    let headline = paint(FAINT, record.headline(display::HEADLINE_CHARS));
                    let label = display::full_label(record);
                    writeln!(out, "{surfaced:>4} of {sessions:<4} {label}  {headline}")?;
                }
            }
            if left_out > 0 {
                writeln!(out, "And {left_out} more; raise --limit.")?;
            } else if total == 0 {
                let sessions = count(extremes.sessions, "session");
                writeln!(out, "No note stands out in the {sessions} on record.")?;
            }
            Ok(())
        })
    }
}

fn readers(context: &Context, admin: &Admin, record: &Record) -> Outcome {
    let sessions = in_reach(context, true)?;
    let outline = memcore::internal::outline(admin, record)?;
    let position = outline.position(&record.id().to_string()).unwrap_or(0);
    let readings: Vec<_> = sessions::readers(admin, &sessions, &outline, position)?
        .into_iter()
        .map(|reader| Reading {
            named: Named::of(reader.session),
            version: reader.version.id(),
            time: reader.entry.time,
            how: reader.entry.showing.how,
            why: reader.entry.showing.why(Some(&reader.version)),
            standing: reader.standing,
            told: reader.told,
        })
        .collect();
    emit(context.options.json, &readings, |out, readings| {
        writeln!(out, "{}", display::row(record))?;
        if readings.is_empty() {
            writeln!(out, "No session on record was shown it.")?;
        }
        for group in readings.chunk_by(|one, other| one.standing == other.standing) {
            let heading = match group[0].standing {
                Standing::Owed => {
                    paint(BAD, "Not told yet. The correction comes at their next step:")
                }
                Standing::Compacted => paint(BAD, "Not told, and compacted or cleared since:"),
                Standing::Told => paint(GOOD, "Have had the correction:"),
                _ => paint(HEADING, "Were shown what still holds for them:"),
            };
            writeln!(out, "{heading}")?;
            for one in group {
                let (version, when) = (paint(ID, one.version.short()), display::ago(one.time));
                let told = one.told.map(|time| format!("; told {}", display::ago(time)));
                writeln!(out, "  {}", one.named.label())?;
                writeln!(
                    out,
                    "    {version} {} {when}: {}{}",
                    one.how.as_str(),
                    line(&one.why),
                    told.unwrap_or_default()
                )?;
            }
        }
        Ok(())
    })
}
