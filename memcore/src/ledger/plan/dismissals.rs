//! Dismissals: log entries that close a concern, and change no record.

use serde::{Deserialize, Serialize};

use super::{Plan, Step};
use crate::ledger::rows::log::Action;
use crate::ledger::{Actor, Commit, Place, Seq, View, gate};
use crate::model::codec::codec_struct;
use crate::model::{
    Author, ConcernId, ConcernKind, Digest, Error, ErrorKind, Record, RecordId, Result, Scope,
};
use crate::storage::Reader;

/// What a dismissal says: which concern it closes, and in what state that was. It has no content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Dismissal {
    pub(crate) concern: String,
    /// The concern's first record.
    pub(crate) record: RecordId,
    /// A hash of all that reopens the concern by changing.
    mark: Digest,
}

codec_struct!(Dismissal { concern, record, mark });

impl Dismissal {
    /// Returns the dismissal of a concern about `records`, of which there is at least one. `state`
    /// is whatever else must stay the same.
    pub(crate) fn of(kind: ConcernKind, records: &[&Record], state: &[u8]) -> Self {
        let ids: Vec<_> = records.iter().flat_map(|record| record.id().0).collect();
        Self {
            concern: ConcernId::spell(kind, records),
            record: records[0].id(),
            mark: Digest::in_domain("memcore concern 1", &[&ids, state]),
        }
    }
}

/// A scope's latest dismissal of one concern.
pub(in crate::ledger) struct DismissalRow {
    pub(in crate::ledger) entry: Seq,
    mark: Digest,
}

codec_struct!(DismissalRow { entry, mark });

impl DismissalRow {
    pub(in crate::ledger) fn new(entry: Seq, dismissal: &Dismissal) -> Self {
        Self { entry, mark: dismissal.mark }
    }
}

/// Returns whether each dismissal is in force in the scope beside it.
pub(crate) fn are_in_force(
    rows: &dyn Reader,
    wanted: &[(&Place, &Dismissal)],
) -> Result<Vec<bool>> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let keys: Vec<_> =
        wanted.iter().map(|(place, it)| place.partition.dismissal_key(&it.concern)).collect();
    let found = rows.load_many::<DismissalRow>(&keys)?.into_iter().zip(wanted);
    Ok(found.map(|(row, (_, it))| row.is_some_and(|row| row.mark == it.mark)).collect())
}

impl View<'_> {
    /// Keeps the items whose concern has not been dismissed in any scope of this view.
    pub(crate) fn retain_open<T>(
        &self,
        items: &mut Vec<T>,
        dismissal: impl Fn(&T) -> &Dismissal,
    ) -> Result<()> {
        let slots = self.slots(None);
        let wanted: Vec<_> = (items.iter().map(dismissal))
            .flat_map(|it| slots.iter().map(move |slot| (&self.places[*slot], it)))
            .collect();
        let found = are_in_force(self.rows(), &wanted)?;
        let mut by_item = found.chunks(slots.len().max(1));
        items.retain(|_| by_item.next().is_none_or(|found| !found.contains(&true)));
        Ok(())
    }
}

/// Dismisses a concern whose records are in the scopes `involved`, and returns the scope in which
/// the dismissal holds.
pub(crate) fn dismiss(
    commit: &mut Commit<'_>,
    actor: &Actor,
    kind: ConcernKind,
    involved: &[Scope],
    dismissal: &Dismissal,
) -> Result<Scope> {
    let mut outcome = Err(Error::denied("this identity has no private scope for the dismissal")
        .with_hint("name its agent, or dismiss it as the operator"));
    for scope in scopes_to_try(actor, kind, involved) {
        let view = commit.view(&actor.places)?;
        let is_there = |scope| view.slot_of(scope).is_ok_and(|slot| view.holds_anything(slot));
        if !involved.iter().all(is_there) {
            return Err(Error::not_found("a scope of this concern has been dropped")
                .with_hint("list the concerns again"));
        }
        if are_in_force(view.rows(), &[(&Place::of(scope), dismissal)])? == [true] {
            return Ok(scope.clone());
        }
        let step = Step::Dismiss { scope: scope.clone(), dismissal: dismissal.clone() };
        let plan = Plan { expects: Vec::new(), steps: vec![step] };
        outcome = gate::admit(commit, actor, plan).map(|_| scope.clone());
        if !outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Denied) {
            break;
        }
    }
    outcome
}

/// Returns the scopes in which to write a dismissal. The second serves if a policy refuses the
/// first.
fn scopes_to_try<'a>(actor: &'a Actor, kind: ConcernKind, involved: &[Scope]) -> Vec<&'a Scope> {
    let view = || actor.caller.view.iter();
    let among = || view().filter(|scope| involved.contains(scope));
    let is_private = |scope: &&Scope| !scope.kind().is_shared();
    let private =
        actor.caller.writable().filter(is_private).min_by_key(|scope| scope.session().is_some());
    let is_operator = actor.caller.author.operator;
    // An author must not be able to take its own proposal off its reviewers' lists.
    if kind == ConcernKind::Proposal && !is_operator {
        return private.into_iter().collect();
    }
    let narrowest = among().find(|scope| involved.iter().all(|other| scope.is_at_or_below(other)));
    let first = (narrowest.or(among().find(is_private)))
        .or(private.filter(|_| !is_operator))
        .or(among().next());
    first.into_iter().chain(private).collect()
}

/// Reverts the scope's dismissal of a concern, if it has one that `is_selected` by its position in
/// the log. Returns whether it did.
pub(in crate::ledger) fn revert(
    commit: &mut Commit<'_>,
    place: &Place,
    concern: String,
    is_selected: impl Fn(Seq) -> bool,
) -> Result<bool> {
    let row = commit.rows.reader().load::<DismissalRow>(place.partition.dismissal_key(&concern))?;
    let is_reverted = row.is_some_and(|row| is_selected(row.entry));
    if is_reverted {
        commit.append(place, &Author::operator(), Action::Undismissed { concern })?;
    }
    Ok(is_reverted)
}
