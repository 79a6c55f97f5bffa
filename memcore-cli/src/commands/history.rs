//! A fact's history, drawn as a graph.

use std::io::Write;

use clap::Args;
use memcore::{Origin, Record, Status};
use memcore_host::Access;
use renderdag::{Ancestor, GraphRowRenderer, Renderer};

use super::served::Served;
use super::target;
use crate::context::Context;
use crate::display;
use crate::failure::Outcome;
use crate::output::{FAINT, emit, emit_rendered, line, paint};

/// Draw a fact's versions as a graph, newest first, with what each changed
#[derive(Args)]
pub struct History {
    /// The id or path of any version
    record: String,
    /// Leave out the diffs
    #[arg(long)]
    no_diff: bool,
}

impl History {
    pub fn run(self, context: &Context) -> Outcome {
        if let Some(server) = Served::of(context)? {
            return server.history(&self.record);
        }
        let memory = context.memory(Access::Read)?;
        let record = target::find_any_version(context, &memory, &self.record)?;
        let versions = if target::is_operator(context) {
            context.admin(Access::Read)?.history(&record)
        } else {
            memory.history(&record)
        }?;
        if context.is_read_by_model() {
            let newest_first: Vec<_> = versions.into_iter().rev().collect();
            return emit_rendered(&memory.render_list(&newest_first)?);
        }
        emit(context.options.json, &versions, |out, versions| {
            let mut graph =
                GraphRowRenderer::new().output().with_min_row_height(1).build_box_drawing();
            for (position, version) in versions.iter().enumerate().rev() {
                let parents = memcore_host::parents(versions, position);
                let parents: Vec<_> = parents.into_iter().map(|at| &versions[at]).collect();
                let glyph = match version.status() {
                    Status::Live => "●",
                    _ if !version.has_content() => "×",
                    _ => "○",
                };
                let edges = parents.iter().map(|parent| Ancestor::Parent(parent.id())).collect();
                let row = graph.next_row(
                    version.id(),
                    edges,
                    glyph.to_owned(),
                    self.describe(version, parents.first().copied()),
                );
                write!(out, "{row}")?;
            }
            Ok(())
        })
    }

    fn describe(&self, version: &Record, parent: Option<&Record>) -> String {
        let origin = match version.origin() {
            Origin::Promoted(kind) => format!(", promoted from {kind}"),
            Origin::Imported => ", imported".to_owned(),
            Origin::Reverted => ", a revert".to_owned(),
            _ => String::new(),
        };
        let byline = paint(
            FAINT,
            format!("{} by {}{origin}", display::utc_time(version.committed()), version.author()),
        );
        let body = if self.no_diff || !version.has_content() {
            line(version.headline(display::HEADLINE_CHARS))
        } else {
            display::diff(&version.diff(parent))
        };
        format!("{} {byline}\n{body}", display::label(version))
    }
}
