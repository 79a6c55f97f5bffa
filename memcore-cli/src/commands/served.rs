//! The everyday verbs when the store is a server. They get JSON, and the server renders for models.

use std::io::{self, Write};

use memcore::{ErrorKind, Id, Identity, Order, Result, ScopeKind, printable};
use memcore_host::Access;
use memcore_host::remote::Remote;
use serde_json::{Value, json};

use super::id_or_path::by_id_or_path;
use crate::context::Context;
use crate::display::{HEADLINE_CHARS, VERSIONS_AT_ONCE};
use crate::failure::{Failure, Outcome};
use crate::output::{BAD, FAINT, ID, NOTE, Out, emit, emit_json_pages, emit_rendered, line, paint};

pub struct Served<'a> {
    context: &'a Context,
    server: Remote,
    identity: Identity,
}

/// Returns the members of two objects in one.
pub fn joined(mut arguments: Value, more: Value) -> Value {
    if let (Some(members), Value::Object(more)) = (arguments.as_object_mut(), more) {
        members.extend(more);
    }
    arguments
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

impl<'a> Served<'a> {
    /// Returns `None` if the store is not a server.
    pub fn of(context: &'a Context) -> Result<Option<Self>> {
        let Some(server) = Remote::at(&context.store_location()?)? else { return Ok(None) };
        // The token names the workspace, so even a write has none to name here.
        Ok(Some(Self { context, server, identity: context.identity(Access::Read)? }))
    }

    fn read(&self, name: &str, arguments: &Value) -> Result<Value> {
        self.server.read(&self.identity, &format!("memory/{name}"), arguments)
    }

    /// Returns the record with this id or at this path.
    pub fn find(&self, name: &str) -> Result<Value> {
        by_id_or_path(
            name,
            || self.read("get", &json!({"id": name})),
            || self.read("read", &json!({"path": name})),
        )
    }

    /// Writes a new fact. A caller who names no agent may still be one, by their token, and that
    /// agent's notes must stay private.
    pub fn remember(mut self, draft: Value) -> Outcome {
        let who = self.context.who();
        if who.agent.is_none() && who.session.is_none() {
            let on_branch = self.identity.scope(ScopeKind::Branch).is_ok();
            let home = match self.server.token()?.agents[..] {
                [] if on_branch => ScopeKind::Branch,
                [] => ScopeKind::Workspace,
                _ => ScopeKind::Agent,
            };
            self.identity = self.identity.home(home);
        }
        self.write("Remembered", "remember_with_advice", draft)
    }

    /// Makes a call whose argument `id` is the record of this name.
    pub fn change(&self, verb: &str, name: &str, record: &str, more: Value) -> Outcome {
        self.write(verb, name, joined(json!({"id": self.find(record)?["id"]}), more))
    }

    pub fn write(&self, verb: &str, name: &str, arguments: Value) -> Outcome {
        let record = self.server.write(&self.identity, &format!("memory/{name}"), &arguments)?;
        emit(self.context.options.json, &record, |out, record| {
            match text(&record["status"]) {
                "proposed" => writeln!(out, "Proposed {}; it waits for review", label(record))?,
                _ => writeln!(out, "{verb} {}", label(record))?,
            }
            items(&record["advice"]).try_for_each(|advice| {
                writeln!(out, "{} {}", paint(NOTE, "advice:"), line(text(&advice["message"])))
            })
        })
    }

    pub fn recall(&self, arguments: Value) -> Outcome {
        let is_rendered = self.context.is_read_by_model() && arguments["as_of"].is_null();
        let mut answer = self.read(if is_rendered { "render" } else { "recall" }, &arguments)?;
        let hits = if is_rendered { answer["hits"].take() } else { answer.take() };
        if is_rendered {
            emit_rendered(text(&answer["text"]))?;
        } else {
            self.print(&hits, items(&hits).map(|hit| &hit["record"]))?;
        }
        if items(&hits).next().is_some() {
            return Ok(());
        }
        if !self.context.options.json {
            writeln!(io::stderr(), "Nothing in this view matches.")?;
        }
        Err(Failure::Reported(ErrorKind::NotFound))
    }

    pub fn list(&self, arguments: Value) -> Outcome {
        let records = self.read("list", &arguments)?;
        self.print(&records, items(&records))
    }

    pub fn count(&self, arguments: Value) -> Outcome {
        emit(true, &self.read("count", &arguments)?, |_, _| Ok(()))
    }

    /// Prints at most `limit` versions, which it fetches a page at a time.
    pub fn history(&self, name: &str, order: Order, limit: usize, after: Option<Id>) -> Outcome {
        let id = self.find(name)?["id"].take();
        let (mut left, mut after) = (limit, json!(after));
        let mut pages = std::iter::from_fn(|| {
            let limit = Some(left.min(VERSIONS_AT_ONCE)).filter(|limit| *limit > 0)?;
            let arguments = json!({"id": id, "order": order, "limit": limit, "after": after});
            Some(self.read("history", &arguments).map(|page| {
                let page: Vec<_> = items(&page).cloned().collect();
                left = if page.len() == limit { left - limit } else { 0 };
                after = page.last().map_or(Value::Null, |last| last["id"].clone());
                page
            }))
        });
        if self.context.options.json && !self.context.is_read_by_model() {
            return emit_json_pages(pages);
        }
        pages.try_for_each(|page| self.print(&Value::Null, page?.iter()))
    }

    pub fn corrections_to(&self, claim: &str) -> Outcome {
        let found = self.read("corrections_to", &json!({"text": claim}))?;
        let records = items(&found).flat_map(|it| [&it["old"], &it["current"]]);
        self.print(&found, records.filter(|record| !record.is_null()))
    }

    pub fn show(&self, name: &str, page: usize, is_text_only: bool) -> Outcome {
        let mut record = self.find(name)?;
        let id = json!({"id": record["id"]});
        if self.context.is_read_by_model() {
            let rendered = self.read("render_record", &joined(id, json!({"page": page})))?;
            return emit_rendered(text(&rendered["text"]));
        }
        record["freshness"] = self.read("freshness", &id).unwrap_or_default();
        emit(self.context.options.json, &record, |out, record| {
            if !is_text_only {
                print_fields(out, record)?;
            }
            writeln!(out, "{}", printable(text(&record["text"])).trim_end_matches('\n'))
        })
    }

    pub fn briefing(&self, budget: Value) -> Outcome {
        let briefing = self.server.read(&self.identity, "feed/briefing", &budget)?["result"].take();
        emit(self.context.options.json, &briefing, |out, briefing| {
            printable(text(&briefing["text"])).lines().try_for_each(|it| writeln!(out, "{it}"))
        })
    }

    /// Prints `answer` as JSON, or else its records, one on each line.
    fn print<'r>(&self, answer: &Value, mut records: impl Iterator<Item = &'r Value>) -> Outcome {
        if self.context.is_read_by_model() {
            let ids: Vec<_> = records.map(|record| &record["id"]).collect();
            return emit_rendered(text(&self.read("render_list", &json!({"ids": ids}))?));
        }
        emit(self.context.options.json, answer, |out, _| {
            records.try_for_each(|record| {
                let words = text(
                    record.get("summary").filter(|it| it.is_string()).unwrap_or(&record["text"]),
                );
                let headline = words.split_whitespace().collect::<Vec<_>>().join(" ");
                let headline = paint(FAINT, format!("{headline:.HEADLINE_CHARS$}"));
                writeln!(out, "{}  {headline}", label(record))
            })
        })
    }
}

fn label(record: &Value) -> String {
    let id = paint(ID, format!("{:.12}", text(&record["id"])));
    let names = ["kind", "agent", "branch", "dir", "fleet"].map(|it| record["scope"][it].as_str());
    let scope = paint(NOTE, names.into_iter().flatten().collect::<Vec<_>>().join(" "));
    let status = record["status"].as_str().filter(|status| *status != "live");
    let flags = ["pinned", "divergent", "untrusted"].into_iter().filter(|it| record[it] == true);
    let marks = status.into_iter().chain(flags).collect::<Vec<_>>().join(", ");
    let marks = (!marks.is_empty()).then(|| paint(BAD, format!("[{marks}]")));
    let words = [Some(id), Some(scope), record["path"].as_str().map(line), marks];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn print_fields(out: &mut Out, record: &Value) -> io::Result<()> {
    writeln!(out, "{}", label(record))?;
    let names = "author committed summary kind triggers situations evidence valid_from valid_until \
                 expires recheck_after metadata freshness";
    for (name, value) in names.split(' ').map(|name| (name, &record[name])) {
        if ![json!(null), json!([]), json!({})].contains(value) {
            let value = value.as_str().map_or_else(|| line(value), line);
            writeln!(out, "{} {value}", paint(FAINT, format!("{name:>13}")))?;
        }
    }
    writeln!(out)
}
