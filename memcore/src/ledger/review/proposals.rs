//! Changes that wait for a reviewer. Proposals are stored apart from records, so they reserve no
//! path and hide no record.

use serde::{Deserialize, Serialize};

use crate::ledger::plan::{Plan, Step, Write};
use crate::ledger::rows::log::Action;
use crate::ledger::write::checked::HeldPlan;
use crate::ledger::write::rules::Policies;
use crate::ledger::{Commit, Place, View, ViewIndex};
use crate::model::codec::{Codec, codec_struct};
use crate::model::{
    Arrange, Author, Digest, Error, ErrorKind, FactId, Id, Record, RecordId, RecordPath, Result,
    Scope, Status, Target, Timestamp, Version,
};
use crate::storage::{Key, Partition, Reader, Span, Table, decode_rows};

/// A change that waits for a reviewer.
#[derive(Clone, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[non_exhaustive]
pub struct Proposal {
    /// The id to approve or reject it by, which is that of its first record. After approval it
    /// finds the record that was written.
    pub id: RecordId,
    /// The scope that it would change.
    pub scope: Scope,
    /// Who proposed it.
    pub author: Author,
    /// When it was proposed.
    pub proposed: Timestamp,
    /// The records that would be written, all or nothing. A record with no content forgets or
    /// withdraws what it supersedes.
    pub records: Vec<Record>,
}

/// A proposal as it is stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ProposalRow {
    pub(in crate::ledger) id: RecordId,
    pub(in crate::ledger) scope: Scope,
    pub(in crate::ledger) author: Author,
    pub(in crate::ledger) time: Timestamp,
    pub(in crate::ledger) plan: Plan,
}

codec_struct!(ProposalRow { id, scope, author, time, plan });

impl ProposalRow {
    fn records(&self) -> Vec<Record> {
        let preview = |write: &Write| Version {
            id: write.alias.unwrap_or(self.id),
            ..write.to_version(self.time)
        };
        let mut versions: Vec<_> = self.plan.writes().map(preview).collect();
        if versions.is_empty() {
            // A promotion that yields to another record also withdraws its source from a private
            // scope. That step is private, so it is not shown.
            let withdrawals =
                self.plan.steps.iter().filter(|step| *step.scope() == self.scope).filter_map(
                    |step| match step {
                        Step::Withdraw { record, facts, .. } => Some(Write {
                            supersedes: vec![*record],
                            ..Write::new(&self.scope, *facts.first()?, &self.author, [0; 16], None)
                        }),
                        _ => None,
                    },
                );
            versions.extend(withdrawals.map(|write| preview(&write)));
        }
        versions.into_iter().map(|version| Record::new(version, Status::Proposed)).collect()
    }

    pub(crate) fn record(&self) -> Record {
        let blank = || {
            Write::new(&self.scope, FactId([0; 16]), &self.author, [0; 16], None)
                .to_version(self.time)
        };
        self.records()
            .into_iter()
            .next()
            .unwrap_or_else(|| Record::new(Version { id: self.id, ..blank() }, Status::Proposed))
    }

    pub(crate) fn to_proposal(&self) -> Proposal {
        Proposal {
            id: self.id,
            scope: self.scope.clone(),
            author: self.author.clone(),
            proposed: self.time,
            records: self.records(),
        }
    }

    /// Returns a hash that is equal for two proposals of the same change by the same author.
    fn dedup_hash(&self) -> Digest {
        let mut bytes = self.author.to_bytes();
        self.plan
            .expects
            .iter()
            .filter_map(|expectation| expectation.head)
            .collect::<Vec<_>>()
            .encode(&mut bytes);
        for write in self.plan.writes() {
            let mut content = write.content.clone();
            if let Some(content) = content
                .as_mut()
                .filter(|content| content.fields.path == RecordPath::derived(write.fact))
            {
                content.fields.path = RecordPath::derived(FactId([0; 16]));
            }
            content.encode(&mut bytes);
        }
        Digest::of(&bytes)
    }

    /// Returns true if this is `earlier` again, with each expiry the same span from now as it was
    /// from then. One whose records have expired meanwhile does not count.
    fn repeats_with_span(&self, earlier: &Self) -> bool {
        let mut backdated = self.clone();
        for content in backdated.plan.writes_mut().filter_map(|write| write.content.as_mut()) {
            let expires = &mut content.fields.expires;
            *expires = expires.map(|time| earlier.time + time.since(self.time));
        }
        !earlier.has_expired(self.time) && backdated.dedup_hash() == earlier.dedup_hash()
    }

    /// Returns true if it writes records, and all of them have expired by `time`.
    pub(in crate::ledger) fn has_expired(&self, time: Timestamp) -> bool {
        self.plan.writes().next().is_some()
            && self.plan.writes().all(|write| write.expires().is_some_and(|end| end <= time))
    }

    /// Returns the proposal's row, and the index row that is used to detect duplicates.
    pub(in crate::ledger) fn rows(&self) -> [(Key, Vec<u8>); 2] {
        let partition = Partition::of(&self.scope);
        [
            (proposal_key(partition, &self.id), self.to_bytes()),
            (gist_key(partition, &self.dedup_hash()), self.id.to_bytes()),
        ]
    }
}

fn proposal_key(partition: Partition, id: &RecordId) -> Key {
    partition.key(Table::Proposals, &[b"i", &id.0])
}

fn gist_key(partition: Partition, hash: &Digest) -> Key {
    partition.key(Table::Proposals, &[b"g", &hash.0])
}

pub(crate) fn pending_in(rows: &dyn Reader, partition: Partition) -> Result<Vec<ProposalRow>> {
    Ok(pending_in_each(rows, [partition].into_iter())?.pop().unwrap_or_default())
}

/// Does what [`pending_in`] does for each of these scopes, in one read.
pub(crate) fn pending_in_each(
    rows: &dyn Reader,
    partitions: impl Iterator<Item = Partition>,
) -> Result<Vec<Vec<ProposalRow>>> {
    let spans: Vec<_> = partitions.map(|it| it.span(Table::Proposals, &[b"i"])).collect();
    pending_within(rows, &spans)
}

fn pending_within(rows: &dyn Reader, spans: &[Span]) -> Result<Vec<Vec<ProposalRow>>> {
    let decode = |rows| Ok(decode_rows(rows)?.into_iter().map(|(_, pending)| pending).collect());
    rows.scan_many(spans)?.into_iter().map(decode).collect()
}

/// Stores a held plan as a proposal, unless the same one is pending. Returns its records, and
/// whether they are new.
pub(in crate::ledger) fn propose(
    commit: &mut Commit<'_>,
    author: &Author,
    held: HeldPlan,
    provisional_id: Option<RecordId>,
) -> Result<(Vec<Record>, bool)> {
    let mut plan = held.into_plan();
    plan.require_features(&mut commit.rows)?;
    let time = commit.time;
    let mut unused_alias = provisional_id;
    for write in plan.writes_mut() {
        write.alias = unused_alias.take().or(Some(write.to_version(time).id));
    }
    let first = plan.writes().next();
    let shared = plan.steps.iter().map(Step::scope).find(|scope| scope.kind().is_shared());
    let scope =
        first.map(|write| &write.scope).or(shared).or(plan.steps.first().map(Step::scope)).cloned();
    let scope = scope.ok_or_else(|| Error::invalid("there is nothing to propose"))?;
    let id = first
        .and_then(|write| write.alias)
        .or(unused_alias)
        .unwrap_or_else(|| RecordId(Digest::of(&commit.draw_seed().next()).0));
    let place = Place::of(&scope);
    let pending = ProposalRow { id, scope, author: author.clone(), time, plan };

    if let Some(earlier) = same_as(commit.rows.reader(), place.partition, &pending)? {
        return Ok((earlier.records(), false));
    }
    commit.append(
        &place,
        author,
        Action::Proposed {
            proposal: pending.id,
            facts: pending.plan.steps.iter().flat_map(Step::facts).collect(),
        },
    )?;

    pending.rows().into_iter().for_each(|(key, row)| commit.rows.put_bytes(key, row));
    Ok((pending.records(), true))
}

/// Returns the waiting proposal of which `new` is a repeat.
fn same_as(
    rows: &dyn Reader,
    partition: Partition,
    new: &ProposalRow,
) -> Result<Option<ProposalRow>> {
    if let Some(earlier) = rows.load::<RecordId>(gist_key(partition, &new.dedup_hash()))? {
        return rows.load(proposal_key(partition, &earlier));
    }
    if new.plan.writes().all(|write| write.expires().is_none_or(|end| end <= new.time)) {
        return Ok(None);
    }
    // A span gives another expiry each time, so such a repeat cannot be found by its hash.
    let mut waiting = pending_in(rows, partition)?.into_iter();
    Ok(waiting.find(|earlier| earlier.author == new.author && new.repeats_with_span(earlier)))
}

fn visible_to(
    view: &View<'_>,
    viewer: &Author,
    mut pending: Vec<ProposalRow>,
) -> Result<Vec<ProposalRow>> {
    if !viewer.operator && !pending.is_empty() {
        let policies = Policies::of(view)?;
        pending.retain(|pending| {
            pending.author == *viewer || policies.lets_review(&pending.scope, viewer)
        });
    }
    pending.arrange_by_key(|pending| pending.time);
    Ok(pending)
}

/// Lists the proposals that `viewer` wrote or may review, oldest first.
pub(crate) fn list(view: &View<'_>, viewer: &Author) -> Result<Vec<ProposalRow>> {
    between(view, viewer, RecordId([0; 32]), RecordId([u8::MAX; 32]))
}

fn between(
    view: &View<'_>,
    viewer: &Author,
    low: RecordId,
    high: RecordId,
) -> Result<Vec<ProposalRow>> {
    let span = |slot: ViewIndex| {
        Span::between(
            proposal_key(view.places[slot].partition, &low),
            proposal_key(view.places[slot].partition, &high).successor(),
        )
    };
    let rows = view
        .rows()
        .scan_many(&view.slots(None).into_iter().map(span).collect::<Vec<_>>())?
        .concat();
    visible_to(view, viewer, decode_rows(rows)?.into_iter().map(|(_, pending)| pending).collect())
}

pub(crate) fn find(view: &View<'_>, viewer: &Author, id: &Id) -> Result<Option<ProposalRow>> {
    let mut matches = match id.parse()? {
        Target::Record(id) => between(view, viewer, id, id)?,
        Target::Prefix(low, high) => between(view, viewer, low, high)?,
        Target::Fact(_) => Vec::new(),
    };
    if matches.len() > 1 {
        return Err(Error::invalid(format!("more than one proposal's id starts with {id}"))
            .with_hint("give more digits"));
    }
    Ok(matches.pop())
}

/// Returns the record with this id, or else the proposed record if `viewer` may see it.
pub(crate) fn get_or_proposed(view: &View<'_>, viewer: &Author, id: &Id) -> Result<Record> {
    match view.get(id) {
        Err(unknown) if unknown.kind() == ErrorKind::NotFound => {
            Ok(find(view, viewer, id)?.ok_or(unknown)?.record())
        }
        found => Ok(found?.record),
    }
}
