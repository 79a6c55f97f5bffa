//! Applies keyword arguments to the core's builders. Passing `None` is the same as omitting one.

use std::path::PathBuf;

use memcore::{
    Draft, Evidence, Filter, Gc, Id, Identity, LogFilter, Merge, Promotion, Query, Resolution,
    Scope, ScopeKind, Terms, Timestamp, Trigger, When,
};
use memcore::{ListPosition, LogPosition, Order, ScopeFilter};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::Object;
use crate::arguments::{Pairs, arg, optional};
use crate::time::Until;

pub(crate) type Keywords<'py> = Bound<'py, PyDict>;

/// Defines a function that passes each keyword to the builder's method of that name.
macro_rules! builder {
    ($(fn $function:ident($builder:ty) { $($keyword:ident: $type:ty),* $(,)? })*) => {$(
        pub(crate) fn $function(
            mut builder: $builder,
            keywords: Option<&Keywords<'_>>,
        ) -> PyResult<$builder> {
            for (keyword, value) in keywords.into_iter().flatten() {
                match &*keyword.str()?.to_string_lossy() {
                    $(name if name == unescaped(stringify!($keyword)) => {
                        if let Some(value) = optional::<$type>(name, Some(&value))? {
                            builder = builder.$keyword(value);
                        }
                    })*
                    other => return Err(unexpected(other, &[$(stringify!($keyword)),*])),
                }
            }
            Ok(builder)
        }
    )*};
}

builder! {
    fn draft(Draft) {
        path: String,
        scope: ScopeKind,
        summary: String,
        kind: String,
        triggers: Vec<Trigger>,
        situations: Vec<String>,
        pinned: bool,
        evidence: Vec<Evidence>,
        expires: When,
        recheck_after: When,
        at: Timestamp,
        valid_from: Timestamp,
        valid_until: Timestamp,
        metadata: serde_json::Value,
        minor: bool,
        repeat: bool,
        untrusted: bool,
    }

    fn identity(Identity) {
        user: String,
        workspace: String,
        branch: String,
        dir: String,
        agent: String,
        session: String,
        fleet: String,
        home: ScopeKind,
        root: PathBuf,
        untrusted: bool,
        sees: Vec<ScopeKind>,
        writes: Vec<ScopeKind>,
        frontmatter: bool,
    }

    fn store_options(memcore::StoreOptions) {
        timeout: std::time::Duration,
        cache_bytes: usize,
        max_text_bytes: usize,
        create: bool,
        embedder: memcore::Embedder,
    }

    fn in_memory_options(memcore::StoreOptions) {
        timeout: std::time::Duration,
        max_text_bytes: usize,
        embedder: memcore::Embedder,
    }

    fn filter_options(Filter) {
        kind: String,
        valid_at: Timestamp,
        since: Timestamp,
        until: Until,
        r#where: serde_json::Value,
        order: Order,
        limit: usize,
        after: ListPosition,
    }

    fn scope_filter(ScopeFilter) {
        kind: ScopeKind,
        user: String,
        workspace: String,
        agent: String,
        limit: usize,
        after: Scope,
    }

    fn terms(Terms) { expires: When, reason: String, user: String }

    fn token_terms(memcore::TokenTerms) {
        operator: String,
        user: String,
        workspace: String,
        fleet: String,
        agents: Vec<String>,
        any_agent: bool,
        sees: Vec<ScopeKind>,
        writes: Vec<ScopeKind>,
        frontmatter: bool,
        untrusted: bool,
        expires: When,
    }

    fn follow(memcore::Follow) { after: String, limit: usize, wait: std::time::Duration }

    fn gc(Gc) { dry_run: bool, idle: When, old_text: When }

    fn log_filter(LogFilter) {
        scope: Scope,
        workspace: String,
        user: String,
        agent: String,
        since: Timestamp,
        until: Until,
        limit: usize,
        order: Order,
        after: LogPosition,
    }
}

fn unescaped(method: &str) -> &str {
    method.trim_start_matches("r#")
}

fn unexpected(keyword: &str, known: &[&str]) -> PyErr {
    let known: Vec<_> = known.iter().map(|name| unescaped(name)).collect();
    PyTypeError::new_err(format!(
        "unexpected keyword argument {keyword:?}; did you mean one of {}?",
        known.join(", ")
    ))
}

pub(crate) fn filter(
    scope: Option<ScopeKind>,
    prefix: Option<String>,
    rest: Option<&Keywords<'_>>,
) -> PyResult<Filter> {
    filter_options(prefix.into_iter().fold(Filter::new().scope(scope), Filter::prefix), rest)
}

pub(crate) fn query(
    text: &Object<'_>,
    limit: Option<&Object<'_>>,
    offset: Option<&Object<'_>>,
    filter: Filter,
) -> PyResult<Query> {
    let query = Query::new(arg::<String>("query", text)?).filter(filter);
    let query = query.offset(optional("offset", offset)?.unwrap_or(0));
    Ok(optional("limit", limit)?.into_iter().fold(query, Query::limit))
}

pub(crate) fn merge(dry_run: Option<&Object<'_>>, resolve: Option<&Object<'_>>) -> PyResult<Merge> {
    let merge = Merge::new().dry_run(optional("dry_run", dry_run)?.unwrap_or_default());
    let resolve: Option<Pairs<Id, Resolution>> = optional("resolve", resolve)?;
    Ok(resolve
        .into_iter()
        .flat_map(|pairs| pairs.0)
        .fold(merge, |merge, (id, side)| merge.resolve(id, side)))
}

pub(crate) fn promotion(
    to: ScopeKind,
    path: Option<String>,
    resolve: Option<Pairs<Id, Resolution>>,
) -> Promotion {
    let promotion = path.into_iter().fold(Promotion::to(to), Promotion::path);
    resolve
        .into_iter()
        .flat_map(|pairs| pairs.0)
        .fold(promotion, |promotion, (id, side)| promotion.resolve(id, side))
}
