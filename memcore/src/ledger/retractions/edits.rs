//! The edits in a scope's log that take something back.

use crate::index::claims::{self, Claim};
use crate::ledger::Seq;
use crate::ledger::rows::log::{Action, Link};
use crate::ledger::rows::tables::{BodyRow, Head, RecordRow, missing};
use crate::ledger::rows::texts;
use crate::model::codec::Codec;
use crate::model::{Header, Origin, Result, item};
use crate::storage::{Partition, Reader, Table};

/// The last word of the name of a file in which an agent keeps track of its work.
const WORKING_FILES: [&str; 7] =
    ["progress", "todo", "todos", "scratch", "scratchpad", "worklog", "checklist"];

/// What one record took back from one that it replaced or overlaid.
pub(super) struct Edit {
    /// The scope and the position of the old record.
    pub(super) source: Partition,
    pub(super) old: Seq,
    /// This is empty if the old record is gone, or the edit was harmless.
    pub(super) claims: Vec<Claim>,
}

/// Returns the records at these positions that may retract something.
pub(super) fn correcting(
    rows: &dyn Reader,
    partition: Partition,
    positions: &[Seq],
) -> Result<Vec<(Seq, RecordRow)>> {
    let keys: Vec<_> = positions.iter().map(|seq| partition.record_key(*seq)).collect();
    let found = positions.iter().zip(rows.load_many::<RecordRow>(&keys)?);
    Ok(found.filter_map(|(seq, row)| Some((*seq, row.filter(may_retract)?))).collect())
}

fn may_retract(RecordRow { header, body, .. }: &RecordRow) -> bool {
    !header.supersedes.is_empty()
        && !header.untrusted
        && match body {
            Some(BodyRow { fields, .. }) => {
                !fields.minor.0 && !item::is_reserved(fields.path.as_str())
            }
            // Undoing a write does not say that it was wrong.
            None => {
                header.content_hash.is_none()
                    && !matches!(header.origin, Origin::Reverted | Origin::Minor)
            }
        }
}

/// Returns the edits of a record that [`correcting`] gave, to the records of the scopes that
/// `may_read` admits.
pub(super) fn edits_of(
    rows: &dyn Reader,
    partition: Partition,
    (seq, new): (Seq, &RecordRow),
    may_read: &dyn Fn(Partition) -> bool,
) -> Result<Vec<Edit>> {
    let link: Link = rows.load(partition.log_key(seq))?.ok_or_else(|| missing("a log entry"))?;
    let Action::Wrote { heads, .. } = link.entry.action else { return Ok(Vec::new()) };
    let mut edits = Vec::new();
    for id in &new.header.supersedes {
        let base = heads.iter().flat_map(|head| &head.bases).find(|base| base.id == *id);
        let (source, old) = match base {
            Some(base) => (base.partition, Some(base.seq)),
            None => (partition, rows.load(partition.id_key(id))?),
        };
        let Some(old) = old.filter(|_| may_read(source)) else { continue };
        let row = rows.load::<RecordRow>(source.record_key(old))?.filter(|row| row.id == *id);
        let hash = new.body.as_ref().map(|body| body.text_hash);
        let body = row.and_then(|row| row.body).filter(|body| Some(body.text_hash) != hash);
        let mut claims = Vec::new();
        if let Some(body) = body.filter(|body| makes_claims(body, &new.header)) {
            let before = texts::load_one(rows, source, &body)?;
            let after =
                new.body.as_ref().map(|body| texts::load_one(rows, partition, body)).transpose()?;
            let after = new.body.as_ref().zip(after.as_ref());
            let after = after.map_or("", |(new, text)| new.fields.body(text));
            claims = claims::retracted(body.fields.body(&before), after);
            claims.retain(|claim| new.header.origin != Origin::Reverted || claim.is_contradicted());
        }
        edits.push(Edit { source, old, claims });
    }
    Ok(edits)
}

/// An item is a program's data, and a progress file is true only of its moment.
fn makes_claims(old: &BodyRow, correction: &Header) -> bool {
    let path = old.fields.path.as_str();
    let name = path.rsplit_once('.').map_or(path, |(name, _)| name).to_lowercase();
    let mut words = name.rsplit(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    let last = words.find(|word| !matches!(*word, "log" | "notes" | "list"));
    let is_working_file = last.is_some_and(|word| WORKING_FILES.contains(&word));
    !item::is_reserved(path) && (correction.author.operator || !is_working_file)
}

/// Fetches from a server, in three round trips, what [`edits_of`] will read of the scope itself.
pub(super) fn read_ahead(
    rows: &dyn Reader,
    partition: Partition,
    records: &[(Seq, RecordRow)],
) -> Result<()> {
    if !rows.is_remote() || records.len() < 2 {
        return Ok(());
    }
    let ids = records.iter().flat_map(|(_, row)| &row.header.supersedes);
    let old: Vec<Option<Seq>> =
        rows.load_many(&ids.map(|id| partition.id_key(id)).collect::<Vec<_>>())?;
    let keys: Vec<_> = old.into_iter().flatten().map(|seq| partition.record_key(seq)).collect();
    let old: Vec<Option<RecordRow>> = rows.load_many(&keys)?;
    let all = records.iter().map(|(_, row)| row).chain(old.iter().flatten());
    let positions = all.filter_map(|row| Some(row.body.as_ref()?.text_at));
    let texts = positions.flat_map(|at| [partition.text_key(at), partition.delta_key(at)]);
    let links = records.iter().map(|(seq, _)| partition.log_key(*seq));
    rows.get_many(&texts.chain(links).collect::<Vec<_>>()).map(drop)
}

/// Fetches from a server, in a few round trips, what [`edits_of`] will read of other scopes for the
/// overlays of these. Damage is left for that read to report.
pub(in crate::ledger) fn read_bases_ahead(rows: &dyn Reader, holders: &[Partition]) -> Result<()> {
    if !rows.is_remote() {
        return Ok(());
    }
    let mut overlays = Vec::new();
    for holder in holders {
        let stored = rows.scan(holder.span(Table::Heads, &[]))?;
        let heads = stored.iter().filter_map(|(_, row)| Head::from_bytes(row).ok());
        overlays.extend(heads.filter(|it| !it.bases.is_empty()).map(|it| (*holder, it.seq)));
    }
    let read = |&(holder, seq): &(Partition, Seq)| -> Result<()> {
        let records = correcting(rows, holder, &[seq])?;
        records
            .iter()
            .try_for_each(|(_, row)| edits_of(rows, holder, (seq, row), &|_| true).map(drop))
    };
    rows.side_by_side(&overlays, |overlay| Ok(read(overlay).is_ok())).map(drop)
}
