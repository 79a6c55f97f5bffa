//! A fact's history, drawn as a graph.

use std::io::Write;

use clap::Args;
use memcore::internal::{self, Outline};
use memcore::{Id, Order, Origin, Record, Status};
use memcore_host::Access;
use renderdag::{Ancestor, GraphRowRenderer, Renderer};

use super::served::Served;
use super::target;
use crate::context::Context;
use crate::display::{self, VERSIONS_AT_ONCE};
use crate::failure::Outcome;
use crate::output::{FAINT, emit, emit_json_pages, emit_rendered, line, paint};

/// Draw a fact's versions as a graph, newest first, with what each changed
#[derive(Args)]
pub struct History {
    /// The id or path of any version
    record: String,
    /// Leave out the diffs
    #[arg(long)]
    no_diff: bool,
    /// The most versions, from the newest. With this or --after, JSON too is newest first
    #[arg(long, short = 'n')]
    limit: Option<usize>,
    /// Start after this version, the last of the page before
    #[arg(long, value_name = "ID")]
    after: Option<String>,
}

impl History {
    pub fn run(self, context: &Context) -> Outcome {
        let is_json = context.options.json && !context.is_read_by_model();
        let is_whole = self.limit.is_none() && self.after.is_none();
        let order = if is_json && is_whole { Order::Oldest } else { Order::Newest };
        let (limit, after) =
            (self.limit.unwrap_or(usize::MAX), self.after.as_deref().map(Id::from));
        if let Some(server) = Served::of(context)? {
            return server.history(&self.record, order, limit, after);
        }
        let memory = context.memory(Access::Read)?;
        let record = target::find_any_version(context, &memory, &self.record)?;
        let outline = if target::is_operator(context) {
            internal::outline(&context.admin(Access::Read)?, &record)
        } else {
            internal::outline_in_view(&memory, &record)
        }?;
        let positions = outline.page(order, limit, after)?;
        let mut pages = positions.chunks(VERSIONS_AT_ONCE).map(|page| outline.load(page));
        if is_json {
            emit_json_pages(pages)
        } else if context.is_read_by_model() {
            pages.try_for_each(|page| emit_rendered(&memory.render_list(&page?)?))
        } else {
            self.draw(&outline, &positions)
        }
    }

    fn draw(&self, outline: &Outline, positions: &[usize]) -> Outcome {
        let mut graph = GraphRowRenderer::new().output().with_min_row_height(1).build_box_drawing();
        for page in positions.chunks(VERSIONS_AT_ONCE) {
            let versions = outline.load_with_parents(page)?;
            emit(false, &(), |out, ()| {
                for (at, (version, parent)) in page.iter().zip(&versions) {
                    let glyph = match version.status() {
                        Status::Live => "●",
                        _ if !version.has_content() => "×",
                        _ => "○",
                    };
                    let edges = outline.versions[*at].parents.iter().copied().map(Ancestor::Parent);
                    let text = self.describe(version, parent.as_ref());
                    write!(
                        out,
                        "{}",
                        graph.next_row(*at, edges.collect(), glyph.to_owned(), text)
                    )?;
                }
                Ok(())
            })?;
        }
        Ok(())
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
            display::diff(&internal::diff(version, parent))
        };
        format!("{} {byline}\n{body}", display::label(version))
    }
}
