//! Finding and reading records.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use memcore::{
    Budget, Cue, Eagerness, ErrorKind, Evidence, Freshness, FreshnessState, Hit, Query, Record,
    When, printable,
};
use memcore_host::Access;
use serde::Serialize;
use serde_json::json;

use super::fields::past;
use super::pages::Page;
use super::selection::Selection;
use super::served::{Served, joined};
use super::target;
use crate::context::Context;
use crate::display;
use crate::failure::{Failure, Outcome};
use crate::output::{FAINT, Out, emit, emit_rendered, line, paint};

const PASSAGE_LINES: usize = 4;

/// Search the memory in view
#[derive(Args)]
pub struct Recall {
    /// Plain words
    #[arg(required = true)]
    query: Vec<String>,
    /// The most hits
    #[arg(long, short = 'n', default_value_t = 10)]
    limit: usize,
    /// Pass over this many hits
    #[arg(long, default_value_t = 0)]
    offset: usize,
    #[command(flatten)]
    selection: Selection,
    /// Search the records as they stood at this time, or this long ago
    #[arg(long, value_name = "WHEN")]
    as_of: Option<When>,
    /// Search every scope in the store (the operator only)
    #[arg(long, conflicts_with = "as_of")]
    all: bool,
}

impl Recall {
    pub fn run(self, context: &Context) -> Outcome {
        let query =
            Query::new(self.query.join(" ")).limit(self.limit).filter(self.selection.filter());
        let query = query.offset(self.offset);
        if self.all {
            return recall_everywhere(context, query);
        }
        if let Some(server) = Served::of(context)? {
            let query =
                json!({"query": self.query.join(" "), "limit": self.limit, "offset": self.offset});
            return server.recall(joined(query, self.selection.arguments(self.as_of)));
        }
        let memory = context.memory(Access::Read)?;
        let hits = match self.as_of {
            Some(time) => memory.as_of(past(time)).recall(query)?,
            None => memory.recall(query)?,
        };
        // Text shown to an agent is fenced, even when the agent asks through its shell.
        let fenced = context.is_agents_shell().then(|| memory.render(&hits));
        emit(context.options.json, &hits, |out, hits| match fenced {
            _ if hits.is_empty() => writeln!(std::io::stderr(), "Nothing in this view matches."),
            Some(text) => writeln!(out, "{text}"),
            None => hits.iter().try_for_each(|hit| print_hit(out, hit)),
        })?;
        if hits.is_empty() { Err(Failure::Reported(ErrorKind::NotFound)) } else { Ok(()) }
    }
}

fn recall_everywhere(context: &Context, query: Query) -> Outcome {
    let hits = context.admin(Access::Read)?.recall(query)?;
    emit(context.options.json, &hits, |out, hits| {
        if hits.is_empty() {
            writeln!(std::io::stderr(), "Nothing in the store matches.")?;
        }
        hits.iter().try_for_each(|hit| print_labelled(out, &display::full_label(&hit.record), hit))
    })?;
    if hits.is_empty() { Err(Failure::Reported(ErrorKind::NotFound)) } else { Ok(()) }
}

pub fn print_hit(out: &mut Out, hit: &Hit) -> std::io::Result<()> {
    print_labelled(out, &display::label(&hit.record), hit)
}

fn print_labelled(out: &mut Out, label: &str, hit: &Hit) -> std::io::Result<()> {
    writeln!(out, "{label}  {}", paint(FAINT, &hit.why))?;
    if hit.freshness.state >= FreshnessState::Due {
        writeln!(out, "    {}", display::freshness(&hit.freshness))?;
    }
    let lines = hit
        .record
        .summary()
        .into_iter()
        .chain(hit.passage.lines())
        .filter(|line| !line.trim().is_empty());
    lines.take(PASSAGE_LINES).try_for_each(|text| writeln!(out, "    {:.200}", line(text)))
}

/// List the live records in view
#[derive(Args)]
pub struct List {
    #[command(flatten)]
    selection: Selection,
    /// As they stood at this time, or this long ago
    #[arg(long, value_name = "WHEN")]
    as_of: Option<When>,
    /// Those of every scope in the store (the operator only)
    #[arg(long, conflicts_with_all = ["as_of", "order", "limit", "after"])]
    all: bool,
    #[command(flatten)]
    page: Page,
}

impl List {
    pub fn run(self, context: &Context) -> Outcome {
        if !self.all
            && let Some(server) = Served::of(context)?
        {
            return server
                .list(joined(self.page.arguments(), self.selection.arguments(self.as_of)));
        }
        let filter = self.page.of(self.selection.filter());
        let records = if self.all {
            let admin = context.admin(Access::Read)?;
            let scopes = admin
                .scopes()?
                .into_iter()
                .filter(|info| self.selection.scope.is_none_or(|kind| kind == info.scope.kind()));
            scopes
                .map(|info| admin.list(&info.scope, filter.clone()))
                .collect::<memcore::Result<Vec<_>>>()?
                .concat()
        } else {
            let memory = context.memory(Access::Read)?;
            self.as_of.map_or_else(
                || memory.list(filter.clone()),
                |when| memory.as_of(past(when)).list(filter.clone()),
            )?
        };
        if context.is_read_by_model() {
            return emit_rendered(&context.memory(Access::Read)?.render_list(&records)?);
        }
        emit(context.options.json, &records, |out, records| display::rows(out, records))
    }
}

/// Show one record in full
#[derive(Args)]
pub struct Show {
    /// Its id or path
    record: String,
    /// Print only its text
    #[arg(long)]
    text: bool,
    /// In an agent's shell, which page of a long record
    #[arg(long, default_value_t = 1)]
    page: usize,
}

#[derive(Serialize)]
pub struct RecordWithFreshness {
    #[serde(flatten)]
    pub record: Record,
    pub freshness: Option<Freshness>,
}

impl Show {
    pub fn run(self, context: &Context) -> Outcome {
        if let Some(server) = Served::of(context)? {
            return server.show(&self.record, self.page, self.text);
        }
        let memory = context.memory(Access::Read)?;
        let record = target::find_anywhere(context, &memory, &self.record)?;
        if context.is_read_by_model() {
            return emit_rendered(&memory.render_record(&record, self.page)?);
        }
        let judged = RecordWithFreshness { freshness: memory.freshness(&record).ok(), record };
        emit(context.options.json, &judged, |out, judged| {
            if !self.text {
                print_fields(out, &judged.record, judged.freshness.as_ref())?;
            }
            writeln!(out, "{}", printable(judged.record.text()).trim_end_matches('\n'))
        })
    }
}

pub fn print_fields(
    out: &mut Out,
    record: &Record,
    freshness: Option<&Freshness>,
) -> std::io::Result<()> {
    writeln!(out, "{}", display::label(record))?;
    let short =
        |ids: &[memcore::RecordId]| ids.iter().map(|id| id.short()).collect::<Vec<_>>().join(", ");
    let triggers = record.triggers().iter().map(|trigger| {
        format!("{:?}{}", trigger.pattern, if trigger.intercept { " (intercepts)" } else { "" })
    });
    let situations = record.situations().iter().map(|text| ("situation", text.clone()));
    let evidence = record.evidence().iter().map(|evidence| match evidence {
        Evidence::File { file, quote: Some(quote), .. } => format!("{file} has {quote:?}"),
        Evidence::File { file, .. } => file.clone(),
        Evidence::Command { command, expect, .. } => format!("`{command}` prints {expect:?}"),
        other => format!("{other:?}"),
    });
    let fields = [
        ("author", format!("{}, {}", record.author(), display::utc_time(record.committed()))),
        (
            "learned",
            if record.at() == record.committed() {
                String::new()
            } else {
                display::utc_time(record.at())
            },
        ),
        ("summary", record.summary().unwrap_or_default().to_owned()),
        ("kind", record.kind().unwrap_or_default().to_owned()),
        ("triggers", triggers.collect::<Vec<_>>().join(", ")),
        ("evidence", evidence.collect::<Vec<_>>().join("; ")),
        ("valid", display::period(record).unwrap_or_default()),
        ("expires", record.expires().map(display::utc_time).unwrap_or_default()),
        ("recheck", record.recheck_after().map(|when| when.to_string()).unwrap_or_default()),
        (
            "metadata",
            if record.metadata().is_empty() {
                String::new()
            } else {
                json!(record.metadata()).to_string()
            },
        ),
        ("replaces", short(record.supersedes())),
        ("rivals", short(record.rivals())),
    ];
    for (name, value) in fields.into_iter().chain(situations).filter(|(_, it)| !it.is_empty()) {
        writeln!(out, "{} {}", paint(FAINT, format!("{name:>9}")), line(value))?;
    }
    if let Some(freshness) = freshness {
        writeln!(out, "{} {}", paint(FAINT, "freshness"), display::freshness(freshness))?;
    }
    writeln!(out)
}

/// Print the index that opens an agent's context
#[derive(Args)]
pub struct Briefing {
    /// The most lines
    #[arg(long, default_value_t = Budget::BRIEFING.lines)]
    lines: usize,
    /// The most bytes
    #[arg(long, default_value_t = Budget::BRIEFING.bytes)]
    bytes: usize,
}

impl Briefing {
    pub fn run(self, context: &Context) -> Outcome {
        if let Some(server) = Served::of(context)? {
            return server.briefing(json!({"lines": self.lines, "bytes": self.bytes}));
        }
        let briefing = context
            .memory(Access::Read)?
            .feed()
            .briefing_within(Budget::new(self.lines, self.bytes))?;
        emit(context.options.json, &briefing, |out, briefing| {
            briefing.text.lines().try_for_each(|line| writeln!(out, "{line}"))
        })
    }
}

/// Explain what a prompt or command would surface, or why it would not surface a record
#[derive(Args)]
pub struct Why {
    /// The prompt or command
    text: String,
    /// The id or path of the record that you expected [default: the best matches]
    record: Option<String>,
    /// A file in play (repeatable)
    #[arg(long = "file", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// How readily notes come: triggers, quiet, normal or eager [default: as given to `init`]
    #[arg(long, env = "MEMCORE_EAGERNESS", value_name = "LEVEL")]
    eagerness: Option<Eagerness>,
}

impl Why {
    pub fn run(self, context: &Context) -> Outcome {
        let memory = context.memory(Access::Read)?;
        let cue = Cue::new(&self.text).files(self.files.iter().map(|file| context.cwd.join(file)));
        let mut options = context.options.for_host();
        options.eagerness = self.eagerness;
        let cue = cue.eagerness(options.eagerness_in(&context.cwd)?);
        let find = |name: &String| target::find_anywhere(context, &memory, name);
        let expected = self.record.as_ref().map(find).transpose()?;
        let (_, explained) = memcore_host::why(&memory, &self.text, &cue, expected)?;
        if context.is_read_by_model() && !explained.is_empty() {
            let records: Vec<_> = explained.iter().map(|one| one.record.clone()).collect();
            // An explanation quotes the record's triggers.
            let reasons: String = explained
                .iter()
                .map(|one| format!("{}: {}\n", one.record.id().short(), line(&one.explanation)))
                .collect();
            let list = memory.render_list(&records)?;
            return emit_rendered(&format!("{list}\n{}", memcore::internal::fenced(&reasons)));
        }
        emit(context.options.json, &explained, |out, explained| {
            if explained.is_empty() {
                writeln!(
                    out,
                    "Nothing surfaces: no record in this view shares a word with the text, \
                         or has a trigger that fires."
                )?;
            }
            explained.iter().try_for_each(|one| {
                writeln!(out, "{}\n    {}", display::row(&one.record), line(&one.explanation))
            })
        })
    }
}
