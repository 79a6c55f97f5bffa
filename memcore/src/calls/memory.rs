//! The requests that an identity's handles take.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::answer;
use super::arguments::Arguments;
use crate::api::{Feed, Memory, Transaction, Visit, for_models};
use crate::feed::Cue;
use crate::ledger::{Promotion, Terms};
use crate::model::{Draft, Filter, Id, Result, ScopeKind, Timestamp};
use crate::render::Budget;
use crate::search::Query;

/// The calls that a transaction has too. Any other falls through to `$other`.
macro_rules! common_calls {
    ($handle:ident, $arguments:ident, $other:expr) => {
        match $arguments.call.as_str() {
            "remember" => answer($handle.remember($arguments.rest::<Draft>()?)),
            "supersede" => {
                answer($handle.supersede($arguments.ids()?, $arguments.rest::<Draft>()?))
            }
            "forget" => answer(
                $handle.forget($arguments.ids()?, $arguments.last_optional::<ScopeKind>("scope")?),
            ),
            "withdraw" => answer($handle.withdraw($arguments.last::<Id>("id")?)),
            "promote" => answer(
                $handle.promote($arguments.take::<Id>("id")?, $arguments.rest::<Promotion>()?),
            ),
            "confirm" => answer($handle.confirm($arguments.last::<Id>("id")?)),
            "dispute" => answer(
                $handle.dispute($arguments.take::<Id>("id")?, $arguments.last::<String>("reason")?),
            ),
            "history" => answer($handle.history($arguments.last::<Id>("id")?)),
            "recall" => answer($handle.recall(query($arguments)?)),
            _ => read_calls!($handle, $arguments, $other),
        }
    };
}

/// The calls that a view of the past has too.
macro_rules! read_calls {
    ($handle:ident, $arguments:ident, $other:expr) => {
        match $arguments.call.as_str() {
            "get" => answer($handle.get($arguments.last::<Id>("id")?)),
            "read" => answer($handle.read(
                &$arguments.take::<String>("path")?,
                $arguments.last_optional::<ScopeKind>("scope")?,
            )),
            "list" => answer($handle.list($arguments.rest::<Filter>()?)),
            _ => $other,
        }
    };
}

fn query(mut arguments: Arguments) -> Result<Query> {
    let query = arguments
        .optional("limit")?
        .into_iter()
        .fold(Query::new(arguments.take::<String>("query")?), Query::limit);
    Ok(query.filter(arguments.rest::<Filter>()?))
}

pub(super) fn transaction(
    transaction: &mut Transaction,
    mut arguments: Arguments,
) -> Result<Value> {
    common_calls!(transaction, arguments, Err(arguments.unknown("a transaction")))
}

pub(super) fn memory(memory: &Memory, mut arguments: Arguments) -> Result<Value> {
    if let Some(past) = arguments.optional::<Timestamp>("as_of")?.map(|time| memory.as_of(time)) {
        return read_calls!(past, arguments, Err(arguments.unknown("a read with `as_of`")));
    }
    match arguments.call.as_str() {
        "identity" => answer(arguments.none().map(|()| memory.identity())),
        "scopes" => answer(arguments.none().map(|()| memory.scopes())),
        "home" => answer(arguments.none().map(|()| memory.home())),
        "render" => {
            let hits = memory.recall(query(arguments)?)?;
            Ok(json!({"text": memory.render(&hits), "hits": hits}))
        }
        "render_record" => {
            let (id, page) =
                (arguments.take::<Id>("id")?, arguments.last_optional("page")?.unwrap_or(1));
            let record = memory.get(id)?;
            let (text, shown) = for_models::read(memory, &record, page)?;
            Ok(json!({"text": text, "record": shown.unwrap_or(record)}))
        }
        "freshness" => answer(memory.freshness(arguments.last::<Id>("id")?)),
        "needing_attention" => {
            let records = arguments.none().and_then(|()| memory.needing_attention())?;
            Ok(records
                .into_iter()
                .map(|(record, freshness)| json!({"record": record, "freshness": freshness}))
                .collect())
        }
        "advise" => answer(memory.advise(arguments.rest::<Draft>()?)),
        "import_dir" => answer(memory.import_dir(
            arguments.take::<PathBuf>("folder")?,
            arguments.last_optional::<ScopeKind>("scope")?,
        )),
        "export_dir" => answer(memory.export_dir(
            arguments.take::<PathBuf>("folder")?,
            arguments.last_optional::<ScopeKind>("scope")?,
        )),
        "merge" => answer(memory.merge(arguments.rest()?)),
        "proposals" => answer(arguments.none().and_then(|()| memory.proposals())),
        "approve" => answer(memory.approve(arguments.last::<Id>("id")?)),
        "reject" => answer(memory.reject(
            arguments.take::<Id>("id")?,
            &arguments.last_optional::<String>("reason")?.unwrap_or_default(),
        )),
        "grant" => answer(memory.grant(arguments.rest::<Terms>()?)),
        "revoke" => answer(memory.revoke(arguments.last("id")?)),
        "grants" => answer(arguments.none().and_then(|()| memory.grants())),
        _ => common_calls!(memory, arguments, Err(arguments.unknown("a memory"))),
    }
}

pub(super) fn visit(visit: &Visit, arguments: Arguments) -> Result<Value> {
    match arguments.call.as_str() {
        "grant" => answer(arguments.none().map(|()| visit.grant())),
        "get" => answer(visit.get(arguments.last::<Id>("id")?)),
        "read" => answer(visit.read(&arguments.last::<String>("path")?)),
        "list" => answer(visit.list(arguments.rest::<Filter>()?)),
        "history" => answer(visit.history(arguments.last::<Id>("id")?)),
        "recall" => answer(visit.recall(query(arguments)?)),
        _ => Err(arguments.unknown("a visit")),
    }
}

fn budget(arguments: &mut Arguments, default: Budget) -> Result<Budget> {
    Ok(Budget::new(
        arguments.optional("lines")?.unwrap_or(default.lines),
        arguments.optional("bytes")?.unwrap_or(default.bytes),
    ))
}

pub(super) fn feed(feed: &mut Feed, mut arguments: Arguments) -> Result<Value> {
    match arguments.call.as_str() {
        "briefing" => {
            let budget = budget(&mut arguments, Budget::BRIEFING)?;
            answer(arguments.none().and_then(|()| feed.briefing_within(budget)))
        }
        "surface" => {
            let budget = budget(&mut arguments, Budget::SURFACE)?;
            answer(feed.surface(arguments.rest::<Cue>()?.budget(budget)))
        }
        "mark_shown" => {
            let ids = arguments.ids()?;
            answer(arguments.none().and_then(|()| feed.mark_shown(ids)))
        }
        "explain" => {
            let id = arguments.take::<Id>("id")?;
            answer(feed.explain(arguments.rest::<Cue>()?, id))
        }
        "state" => answer(arguments.none().map(|()| feed.state())),
        _ => Err(arguments.unknown("a feed")),
    }
}
