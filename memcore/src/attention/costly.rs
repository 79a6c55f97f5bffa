//! Finds the records that ask more of a feed's step than it will spend on them.

use crate::index::trigger_budget;
use crate::ledger::evidence_files::{EvidenceReader, cited_bytes};
use crate::ledger::{Actor, Topic, View};
use crate::model::{Fields, Record, Result, Status};

const BATCH: usize = 256;

/// Returns the live records that a step may serve only in part, each with the reason.
pub(crate) fn over_budget(view: &View<'_>, actor: &Actor) -> Result<Vec<(Record, String)>> {
    let reason = |fields: &Fields| {
        let cited = cited_bytes(actor.root(), &fields.evidence_in(actor.workspace()));
        if trigger_budget::is_costly(&fields.triggers) {
            Some("its triggers are so long or intricate that some may go untried".to_owned())
        } else if cited > EvidenceReader::STEP_BYTES / 2 {
            Some(format!("it cites {} MiB of files, so some go unchecked", cited >> 20))
        } else {
            None
        }
    };
    let [all] = view.briefing_index([Topic::Learned], usize::MAX)?;
    let addresses: Vec<_> = all.into_iter().map(|(_, address)| address).collect();
    let mut costly = Vec::new();
    for batch in addresses.chunks(BATCH) {
        for (address, label) in batch.iter().zip(view.labels(batch)?) {
            if let Some(reason) = label.and_then(|(fields, _)| reason(&fields)) {
                costly.push((view.load_one(*address)?.record, reason));
            }
        }
    }
    costly.retain(|(record, _)| record.status() == Status::Live);
    Ok(costly)
}
