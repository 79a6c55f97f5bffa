//! One round trip, which fetches every row that has been noted.

use std::collections::HashMap;

use tokio_postgres::types::Type;

use super::cache::{Link, RowCache, Wanted};
use super::connection::Statement;
use super::rows::{ReadSet, Session, column};
use super::server::Server;
use crate::model::Result;
use crate::storage::{Key, Row, Span};

pub(super) fn fetch(
    server: &Server,
    session: &mut dyn Session,
    cache: &mut RowCache,
) -> Result<()> {
    cache.check_may_fetch()?;
    if cache.noted.is_empty() {
        return Ok(());
    }
    let wanted = std::mem::take(&mut cache.noted);
    let spans: Vec<_> = wanted.spans.iter().collect();
    let starts = spans.iter().map(|span| &span.start);
    let prefixes = wanted.links.iter().map(|link| &link.prefix);
    let read_set = ReadSet::of(wanted.keys.iter().chain(starts).chain(prefixes))?;
    let make = || {
        let scans = [false, true].map(|descending| scanning(server, &spans, descending));
        [getting(server, &wanted)].into_iter().chain(scans).flatten().collect()
    };
    let mut answers = session.run_reads(server, read_set, &make)?.into_iter();

    let mut found = HashMap::new();
    for row in answers.by_ref().take(usize::from(!wanted.keys.is_empty())).flatten() {
        found.insert(Key(column(&row, 0)?), column(&row, 1)?);
    }
    let mut scans: Vec<Vec<Row>> = vec![Vec::new(); spans.len()];
    for row in answers.flatten() {
        scans[column::<i32>(&row, 0)? as usize].push((Key(column(&row, 1)?), column(&row, 2)?));
    }
    for (span, rows) in spans.iter().zip(&mut scans) {
        // SQL does not guarantee order through a join. In practice the rows arrive sorted, so this
        // sort takes one pass.
        rows.sort_by(|(one, _), (other, _)| one.cmp(other));
        if span.descending {
            rows.reverse();
        }
    }
    cache.add(&wanted, found, spans.into_iter().cloned().zip(scans));
    Ok(())
}

/// Returns the statement that reads the wanted keys and those that they link to, if there are any.
fn getting<'a>(server: &'a Server, wanted: &'a Wanted) -> Option<Statement<'a>> {
    let keys: Vec<_> = wanted.keys.iter().map(|key| key.0.as_slice()).collect();
    if wanted.links.is_empty() {
        let get = (!keys.is_empty()).then(|| Statement::query(&server.sql.get));
        return get.map(|get| get.with(keys, Type::BYTEA_ARRAY));
    }
    let bytes = |part: fn(&Link) -> &Key| -> Vec<&'a [u8]> {
        wanted.links.iter().map(|link| part(link).0.as_slice()).collect()
    };
    let numbers = |part: fn(&Link) -> usize| -> Vec<i32> {
        wanted.links.iter().map(|link| part(link) as i32).collect()
    };
    let statement = Statement::query(&server.sql.get_and_follow)
        .with(keys, Type::BYTEA_ARRAY)
        .with(bytes(|link| &link.source), Type::BYTEA_ARRAY)
        .with(bytes(|link| &link.prefix), Type::BYTEA_ARRAY)
        .with(numbers(|link| link.start), Type::INT4_ARRAY)
        .with(numbers(|link| link.length), Type::INT4_ARRAY);
    Some(statement)
}

/// Returns the statement that scans those of `spans` that run in one direction, if there are any.
fn scanning<'a>(server: &'a Server, spans: &[&'a Span], descending: bool) -> Option<Statement<'a>> {
    let (places, spans): (Vec<i32>, Vec<&Span>) =
        (0..).zip(spans.iter().copied()).filter(|(_, span)| span.descending == descending).unzip();
    let starts: Vec<_> = spans.iter().map(|span| span.start.0.as_slice()).collect();
    let ends: Vec<_> = spans.iter().map(|span| span.end.0.as_slice()).collect();
    let limits: Vec<_> = spans.iter().map(|span| i64::try_from(span.limit).ok()).collect();
    let keys_only: Vec<_> = spans.iter().map(|span| span.keys_only).collect();
    (!spans.is_empty()).then(|| {
        Statement::query(&server.sql.scan[usize::from(descending)])
            .with(places, Type::INT4_ARRAY)
            .with(starts, Type::BYTEA_ARRAY)
            .with(ends, Type::BYTEA_ARRAY)
            .with(limits, Type::INT8_ARRAY)
            .with(keys_only, Type::BOOL_ARRAY)
    })
}
