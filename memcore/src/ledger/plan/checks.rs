//! Confirmations and disputes: log entries that change a record's freshness and nothing else.

use serde::{Deserialize, Serialize};

use super::correct::no_longer_live;
use super::evidence_files::CitedFiles;
use super::verb::{Inputs, Planned, Verb};
use super::{Plan, Step};
use crate::ledger::{Actor, LoadedRecord, Seq, View};
use crate::model::codec::codec_struct;
use crate::model::{Author, Digest, Error, Evidence, Id, Result, Timestamp, limits};

/// The latest confirmation or dispute of a fact's current text.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Check {
    pub(crate) entry: Seq,
    pub(crate) time: Timestamp,
    pub(crate) holds: bool,
    pub(crate) by: Author,
}

codec_struct!(Check { entry, time, holds, by });

/// The content that belongs to a log entry. It is stored outside the log so that it can be erased
/// without breaking the hash chain.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Note {
    pub(crate) reason: Option<String>,
    /// Set if the reason has not been reviewed for those who share the scope.
    pub(crate) withheld: bool,
    /// Each cited file's hash when the record was confirmed, or `None` if it was absent.
    pub(crate) files: Vec<(String, Option<Digest>)>,
}

codec_struct!(Note { reason, withheld, files });

/// Says that a record holds.
pub(crate) struct Confirm(pub(crate) Id);

impl Verb for Confirm {
    fn plan(&self, view: &View<'_>, actor: &Actor, inputs: &mut Inputs<'_>) -> Result<Planned> {
        check(view, actor, &mut inputs.files, &self.0, None)
    }

    fn ids(&self) -> &[Id] {
        std::slice::from_ref(&self.0)
    }
}

/// Says that a record seems wrong, for this reason.
pub(crate) struct Dispute(pub(crate) Id, pub(crate) String);

impl Verb for Dispute {
    fn plan(&self, view: &View<'_>, actor: &Actor, inputs: &mut Inputs<'_>) -> Result<Planned> {
        check(view, actor, &mut inputs.files, &self.0, Some(&self.1))
    }

    fn ids(&self) -> &[Id] {
        std::slice::from_ref(&self.0)
    }
}

/// Plans a dispute if `reason` is given, and a confirmation otherwise.
fn check(
    view: &View<'_>,
    actor: &Actor,
    files: &mut CitedFiles<'_>,
    id: &Id,
    reason: Option<&str>,
) -> Result<Planned> {
    limits::check("the reason", reason.map_or(0, str::len), limits::REASON_BYTES, "bytes")?;
    if reason.is_some_and(|reason| reason.trim().is_empty()) {
        return Err(Error::invalid("the reason is empty")
            .with_hint("say what shows the record to be wrong"));
    }
    let found = view.find(id)?;
    if !found.is_current() {
        return Err(no_longer_live(view, &found)?);
    }
    let record = &found.record;
    let local = record.evidence_in(actor.workspace());
    // Another workspace's files stay as they were last confirmed there.
    let cites_others = local.len() < record.evidence().len();
    let last = if cites_others { view.checks(&[&found])?.pop().flatten() } else { None };
    let confirmed = last.map(|(_, note)| note.files).unwrap_or_default();
    let hash_file = |evidence: &Evidence| match evidence {
        Evidence::File { file, .. } if reason.is_none() => match local.contains(evidence) {
            true => Some((file.clone(), files.hash(file)?)),
            false => confirmed.iter().find(|(known, _)| known == file).cloned(),
        },
        _ => None,
    };
    let note = Note {
        reason: reason.map(str::to_owned),
        withheld: false,
        files: record.evidence().iter().filter_map(hash_file).collect(),
    };
    let step = Step::Check {
        scope: record.scope().clone(),
        record: record.id(),
        fact: record.fact(),
        note,
    };
    Ok(Planned {
        plan: Plan { expects: Vec::new(), steps: vec![step] },
        ..Planned::nothing(&found)
    })
}

impl View<'_> {
    /// Returns the latest check of each record. Every record must be current.
    pub(crate) fn checks(&self, records: &[&LoadedRecord]) -> Result<Vec<Option<(Check, Note)>>> {
        let partition = |found: &LoadedRecord| self.places[found.slot].partition;
        let keys: Vec<_> =
            records.iter().map(|found| partition(found).check_key(&found.record.fact())).collect();
        let checks = self.rows().load_many::<Check>(&keys)?;
        let keys: Vec<_> = records
            .iter()
            .zip(&checks)
            .filter_map(|(found, check)| Some(partition(found).note_key(check.as_ref()?.entry)))
            .collect();
        let mut notes = self.rows().load_many::<Note>(&keys)?.into_iter();
        Ok(checks
            .into_iter()
            .map(|check| check.map(|check| (check, notes.next().flatten().unwrap_or_default())))
            .collect())
    }
}
