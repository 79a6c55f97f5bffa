//! The tables that follow from the log. A commit and a rebuild both make them here.

use super::Place;
use super::log::{Action, Claim, Entry};
use super::tables::{self, Head, PathRow, Seq, Standing};
use crate::model::{FactId, Result, Version};
use crate::storage::Staged;

pub(super) fn apply(
    rows: &mut Staged<'_>,
    place: &Place,
    seq: Seq,
    entry: &Entry,
    version: Option<&Version>,
) -> Result<()> {
    match &entry.action {
        Action::Wrote { record, alias, heads } => {
            for id in [record].into_iter().chain(alias) {
                rows.put(place.partition.id_key(id), &seq);
            }
            wrote(rows, place, seq, version.ok_or_else(|| tables::missing("a record"))?, heads)
        }
        Action::Withdrew { facts, .. } => facts.iter().try_for_each(|fact| {
            let old = retire(rows, place, fact)?.ok_or_else(|| tables::missing("a withdrawn fact"))?;
            rows.put(
                place.partition.head_key(fact),
                &Head { entry: seq, since: entry.time, standing: Standing::Withdrawn, ..old },
            );
            Ok(())
        }),
    }
}

fn wrote(rows: &mut Staged<'_>, place: &Place, seq: Seq, version: &Version, claims: &[Claim]) -> Result<()> {
    let (partition, own) = (place.partition, version.header.fact);
    let expires = version.fields().and_then(|fields| fields.expires);
    let olds = claims.iter().map(|claim| retire(rows, place, &claim.fact)).collect::<Result<Vec<_>>>()?;

    let inherited = olds.iter().flatten().filter(|old| old.is_present()).flat_map(|old| &old.absorbed);
    let mut absorbed: Vec<_> =
        claims.iter().map(|claim| &claim.fact).chain(inherited).copied().filter(|fact| *fact != own).collect();
    absorbed.sort();
    absorbed.dedup();

    for (claim, old) in claims.iter().zip(olds) {
        let standing = match version.header.content_hash {
            None => Standing::Forgotten,
            Some(_) if claim.fact == own => Standing::Stated,
            Some(_) => Standing::Absorbed(own),
        };
        let head = Head {
            entry: seq,
            since: version.header.committed,
            seq,
            id: version.id,
            standing,
            expires,
            untrusted: version.header.untrusted,
            replaced: old.map(|old| old.seq),
            bases: claim.bases.clone(),
            absorbed: if claim.fact == own { absorbed.clone() } else { Vec::new() },
        };
        rows.put(partition.head_key(&claim.fact), &head);
    }

    if let Some(body) = &version.body {
        let path = body.content.fields.path.as_str();
        // The last holder has expired, or leaves later in this commit.
        if let Some(last) = rows.reader().load::<PathRow>(partition.path_key(path))? {
            rows.put(partition.past_path_key(path, last.seq), &last);
        }
        rows.put(partition.path_key(path), &PathRow { fact: own, seq, bytes: body.content.text.len() as u64, expires });
        rows.put(partition.holder_key(&body.text_hash, &own), &seq);
    }
    Ok(())
}

/// Moves the fact's head into the past, and frees its path.
fn retire(rows: &mut Staged<'_>, place: &Place, fact: &FactId) -> Result<Option<Head>> {
    let partition = place.partition;
    let Some(head) = rows.reader().load::<Head>(partition.head_key(fact))? else {
        return Ok(None);
    };
    rows.put(partition.past_head_key(fact, head.since, head.entry), &head);
    if head.standing == Standing::Stated
        && let Some(body) = tables::load_row(rows, place, head.seq)?.body
    {
        let path = body.fields.path.as_str();
        if let Some(row) = rows.reader().load::<PathRow>(partition.path_key(path))?.filter(|row| row.seq == head.seq) {
            rows.delete(partition.path_key(path));
            rows.put(partition.past_path_key(path, row.seq), &row);
        }
        rows.delete(partition.holder_key(&body.text_hash, fact));
    }
    Ok(Some(head))
}
