//! The operator's concerns: those of every view, and those that no single view holds.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Concern, kinds, of_record, relapses, sort};
use crate::attention::relapses::correcting_record;
use crate::attention::{copies, overlaps, watched};
use crate::ledger::evidence_files::Checkout;
use crate::ledger::{Actor, Place, Reach, Relapses, View, ViewIndex, admin, dismissals, proposals};
use crate::model::{
    Author, Caller, FactId, Identity, Record, Result, Scope, ScopeKind, Status, Timestamp,
    check_name,
};
use crate::storage::Reader;

/// A session that has had no write for this long is taken to have ended.
const IDLE: Duration = Duration::from_secs(86_400);
/// How many hits for each retracted sentence are examined for copies of it.
const COPIES_EXAMINED: usize = 16;

/// Which concerns the operator asks for, and what the host knows that the store does not. The
/// default is every concern.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Survey {
    workspace: Option<String>,
    user: Option<String>,
    checkout: Identity,
    ended: Vec<Scope>,
    instructions: Vec<(String, String)>,
}

impl Survey {
    /// Creates a survey of the whole store.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes only the concerns about this workspace's scopes, and those that
    /// [`user`](Self::user) adds.
    pub fn workspace(mut self, name: impl Into<String>) -> Self {
        self.workspace = Some(name.into());
        self
    }

    /// Takes only the concerns about this user's scopes that are in no workspace, and those that
    /// [`workspace`](Self::workspace) adds.
    pub fn user(mut self, name: impl Into<String>) -> Self {
        self.user = Some(name.into());
        self
    }

    /// Says which files are at hand. Cited files are read under this identity's root, but not for
    /// another workspace or branch than its own, whose files differ. If it has a fleet, that
    /// fleet's concerns are taken too, and its notes are compared with the workspace's.
    pub fn checkout(mut self, identity: Identity) -> Self {
        self.checkout = identity;
        self
    }

    /// Says that a branch or a session has ended, so that what it holds is stranded.
    pub fn ended(mut self, scope: Scope) -> Self {
        self.ended.push(scope);
        self
    }

    /// Adds a file that agents read as instructions, to point out the notes that overlap it. It is
    /// not stored, and applies to no workspace but the checkout's, if that has one.
    pub fn instructions(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.instructions.push((name.into(), text.into()));
        self
    }

    fn takes(&self, scope: &Scope) -> bool {
        match (&self.workspace, &self.user, &scope.workspace) {
            (None, None, _) => true,
            _ if scope.fleet.is_some() => scope.fleet == self.checkout.fleet,
            (workspace, _, Some(_)) => *workspace == scope.workspace,
            (_, user, None) => *user == scope.user,
        }
    }

    fn is_checked_out(&self, scope: &Scope) -> bool {
        (scope.workspace.is_none() || scope.workspace == self.checkout.workspace)
            && (scope.branch.is_none() || scope.branch == self.checkout.branch)
    }

    fn checkout_for(&self, scope: &Scope) -> Checkout<'_> {
        let root = self.checkout.root.as_deref().filter(|_| self.is_checked_out(scope));
        Checkout { root, workspace: self.checkout.workspace.as_deref() }
    }
}

/// Returns the operator with these scopes in view, and those that contain them.
pub(super) fn operator_over<'a>(scopes: impl IntoIterator<Item = &'a Scope>) -> Result<Actor> {
    let mut all = Vec::new();
    for scope in scopes {
        let around = Caller::new(scope.identity())?.view;
        all.extend(around.into_iter().filter(|wider| scope.is_within(wider)));
    }
    Ok(Actor::new(Caller::across(Author::operator(), all), 0))
}

/// Returns true if some identity sees both scopes.
pub(super) fn one_view_holds(one: &Scope, other: &Scope) -> bool {
    let agree = |one: Option<&str>, other: Option<&str>| one.zip(other).is_none_or(|(a, b)| a == b);
    // A session is keyed by its agent and its workspace even if it has none.
    let admits = |one: &Scope, other: &Scope| {
        one.kind() != ScopeKind::Session || one.is_within(other) || other.fleet.is_some() || {
            other.kind().is_shared() && other.workspace.is_some() && one.workspace.is_some()
        }
    };
    let are_nested = one.is_within(other) || other.is_within(one);
    are_nested
        || (agree(one.user(), other.user())
            && agree(one.workspace(), other.workspace())
            && agree(one.agent(), other.agent())
            && agree(one.branch(), other.branch())
            && agree(one.dir(), other.dir())
            && agree(one.fleet(), other.fleet())
            && admits(one, other)
            && admits(other, one))
}

/// Returns true if notes of these scopes are worth comparing. Two branches or directories differ
/// on purpose, but two agents of one workspace should know the same facts.
fn may_meet(one: &Scope, other: &Scope) -> bool {
    let are_colleagues = !one.kind().is_shared()
        && !other.kind().is_shared()
        && one.workspace == other.workspace
        && (one.user(), one.agent()) != (other.user(), other.agent());
    are_colleagues || one_view_holds(one, other)
}

/// Returns the open concerns that `survey` asks for, most urgent first.
pub(crate) fn survey(rows: &dyn Reader, now: Timestamp, survey: &Survey) -> Result<Vec<Concern>> {
    for (what, name) in [("workspace", &survey.workspace), ("user", &survey.user)] {
        name.as_ref().map_or(Ok(()), |name| check_name(what, name))?;
    }
    let mut surveyor = Surveyor { rows, now, survey, concerns: Vec::new() };
    let places = admin::places(rows)?;
    let mut workspaces: BTreeMap<&str, Vec<Record>> = BTreeMap::new();
    let mut users: BTreeMap<String, Vec<Record>> = BTreeMap::new();
    let fleets = admin::fleets(rows)?;
    let joined = fleets_joined(rows, survey, &places, &fleets)?;
    let joined_by = |name: Option<&str>| joined.get(name.unwrap_or_default()).into_iter().flatten();
    let mut of_fleets: BTreeMap<&Scope, Vec<Record>> = BTreeMap::new();
    for Place { scope, .. } in places.iter().filter(|place| survey.takes(&place.scope)) {
        let records =
            surveyor.scope(scope, &Vec::from_iter(joined_by(scope.workspace()).copied()))?;
        match (scope.workspace(), scope.user()) {
            _ if scope.kind() == ScopeKind::Fleet => _ = of_fleets.insert(scope, records),
            (Some(name), _) => workspaces.entry(name).or_default().extend(records),
            (None, user) => {
                users.entry(user.unwrap_or_default().into()).or_default().extend(records)
            }
        }
    }
    for records in users.values().chain(of_fleets.values()) {
        surveyor.compare(records, &[])?;
    }
    for &fleet in joined.values().flatten() {
        if let Entry::Vacant(unread) = of_fleets.entry(fleet) {
            unread.insert(surveyor.with_view([fleet], |view| view.live_in(ViewIndex::FIRST))?);
        }
    }

    // A user's own notes are compared with those of each workspace that the user has written in.
    let mut unread: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for Place { scope, .. } in places.iter().filter(|place| !survey.takes(&place.scope)) {
        if let (None, Some(user)) = (scope.workspace(), scope.user()) {
            unread.entry(user).or_default().push(scope);
        }
    }
    for (name, records) in &workspaces {
        let is_at_hand = survey.checkout.workspace.as_deref() == Some(name);
        let mut members: BTreeSet<_> = records.iter().map(|it| it.author().user.as_str()).collect();
        members.extend(survey.user.as_deref());
        members.extend(survey.checkout.user.as_deref().filter(|_| is_at_hand));
        for &user in &members {
            for scope in unread.remove(user).into_iter().flatten() {
                let records = surveyor.with_view([scope], |view| view.live_in(ViewIndex::FIRST))?;
                users.entry(user.to_owned()).or_default().extend(records);
            }
        }
        let wider = joined_by(Some(name)).filter_map(|fleet| of_fleets.get(fleet));
        let theirs = members.iter().filter_map(|user| users.get(*user));
        let theirs: Vec<_> = theirs.chain(wider).flatten().collect();
        surveyor.compare(records, &theirs)?;
    }
    surveyor.finish()
}

/// Returns the fleets that each surveyed workspace is known to be in: the checkout's, and those
/// whose facts it overlays.
fn fleets_joined<'a>(
    rows: &dyn Reader,
    survey: &Survey,
    places: &[Place],
    fleets: &'a [Scope],
) -> Result<BTreeMap<String, BTreeSet<&'a Scope>>> {
    let mut joined: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for Place { scope, .. } in places.iter().filter(|place| survey.takes(&place.scope)) {
        let Some(name) = &scope.workspace else { continue };
        let is_at_hand = scope.workspace == survey.checkout.workspace;
        let own = fleets.iter().filter(|it| is_at_hand && it.fleet == survey.checkout.fleet);
        let overlaid = admin::overlaid_fleets(rows, scope, fleets)?;
        joined.entry(name.clone()).or_default().extend(own.chain(overlaid));
    }
    Ok(joined)
}

struct Surveyor<'a> {
    rows: &'a dyn Reader,
    now: Timestamp,
    survey: &'a Survey,
    concerns: Vec<Concern>,
}

impl Surveyor<'_> {
    /// Reads the smallest view that has these scopes.
    fn with_view<'s, T>(
        &self,
        scopes: impl IntoIterator<Item = &'s Scope>,
        read: impl FnOnce(&View<'_>) -> Result<T>,
    ) -> Result<T> {
        read(&View::new(self.rows, &operator_over(scopes)?.places, self.now)?)
    }

    /// Adds the concerns that one scope raises in these fleets, and returns its live records.
    fn scope(&mut self, scope: &Scope, fleets: &[&Scope]) -> Result<Vec<Record>> {
        let operator = operator_over([scope].into_iter().chain(fleets.iter().copied()))?;
        let view = &View::new(self.rows, &operator.places, self.now)?;
        let slot = operator.slot_of(scope);
        for (record, freshness) in watched(view, self.survey.checkout_for(scope), Some(slot))? {
            self.concerns.extend(of_record(view, &record, &freshness)?);
        }
        let pending = proposals::pending_in(view.rows(), view.places[slot].partition)?;
        self.concerns.extend(pending.iter().map(kinds::proposal));
        let is_idle = scope.kind() == ScopeKind::Session
            && view.states[slot].as_ref().is_some_and(|it| self.now.since(it.committed) >= IDLE);
        if is_idle || self.survey.ended.contains(scope) {
            self.concerns.extend(kinds::stranded(view, slot)?);
        }
        // A forgetting is no live record, and yet may be one side of a divergence.
        for record in view.overlaying_forgettings(slot)? {
            self.concerns.extend(kinds::divergent(view, &record)?);
        }
        let records = view.live_in(slot)?;
        let finder = &mut Relapses::new(view, Reach::All)?;
        self.concerns.extend(relapses(finder, &records)?);
        if scope.kind().is_shared() && self.survey.is_checked_out(scope) {
            for (file, text) in &self.survey.instructions {
                for relapse in finder.in_text(text)? {
                    let line =
                        1 + text.bytes().take(relapse.offset).filter(|it| *it == b'\n').count();
                    let correction = correcting_record(view, &relapse)?;
                    self.concerns.push(kinds::instructed_relapse(&correction, Some((file, line))));
                }
            }
        }
        // A wider note relapses only for those who see this scope's correction. Reading every wider
        // note for each scope would take too long, so they are searched for.
        let is_within_another = view.slots(None).len() > 1;
        for edit in
            finder.latest().to_vec().into_iter().filter(|it| is_within_another && it.0 == slot)
        {
            for copy in copies(view, &operator, finder, edit, COPIES_EXAMINED)? {
                for relapse in &copy.relapses {
                    let correction = correcting_record(view, relapse)?;
                    self.concerns.push(kinds::relapse(&copy.found.record, relapse, &correction));
                }
            }
        }
        Ok(records)
    }

    /// Adds the concerns between `own`, which are one workspace's or one user's records, and
    /// between those and `others`.
    fn compare(&mut self, own: &[Record], others: &[&Record]) -> Result<()> {
        let mut notes: Vec<_> = own.iter().filter(|it| overlaps::is_note(it)).collect();
        let own_count = notes.len();
        let Survey { checkout, instructions, .. } = self.survey;
        let is_instructed = |note: &&Record| {
            let workspace = &note.scope().workspace;
            if note.scope().fleet.is_some() {
                return note.scope().fleet == checkout.fleet;
            }
            workspace.is_none() || checkout.workspace.is_none() || *workspace == checkout.workspace
        };
        let instructed: Vec<_> = notes.iter().copied().filter(is_instructed).collect();
        for (note, it) in overlaps::in_instructions(&instructed, instructions) {
            self.concerns.push(kinds::instructed(note, Some((it.file, it.line, it.text))));
        }

        notes.extend(others.iter().copied().filter(|it| overlaps::is_note(it)));
        let by_meaning = overlaps::pairs_by_meaning(self.rows, &notes, may_meet)?;
        for [older, newer] in overlaps::pairs(&notes, may_meet).into_iter().chain(by_meaning) {
            let (one, other) = (notes[older], notes[newer]);
            if older.min(newer) < own_count && self.are_both_shown(one, other)? {
                self.concerns.push(kinds::overlap(one, other));
            }
        }
        self.diverging_overlays(own.iter().chain(others.iter().copied()))
    }

    /// Returns false if all who see both notes' scopes see an overlay in place of one of them.
    fn are_both_shown(&self, one: &Record, other: &Record) -> Result<bool> {
        if one.scope() == other.scope() || !one_view_holds(one.scope(), other.scope()) {
            return Ok(true);
        }
        self.with_view([one.scope(), other.scope()], |view| {
            let is_shown = |it: &Record| Ok(view.find(&it.into())?.record.status() == Status::Live);
            Ok(is_shown(one)? && is_shown(other)?)
        })
    }

    /// Adds the divergences between scopes of which neither contains the other, such as an agent's
    /// and a branch's. Neither scope's own view shows them.
    fn diverging_overlays<'r>(&mut self, records: impl Iterator<Item = &'r Record>) -> Result<()> {
        let mut by_fact: BTreeMap<FactId, Vec<&Record>> = BTreeMap::new();
        for record in records.filter(|record| !record.supersedes().is_empty()) {
            by_fact.entry(record.fact()).or_default().push(record);
        }
        for sides in by_fact.values() {
            for (position, one) in sides.iter().enumerate() {
                for other in &sides[..position] {
                    let (a, b) = (one.scope(), other.scope());
                    if !a.is_within(b) && !b.is_within(a) && one_view_holds(a, b) {
                        let found = self.with_view([a, b], |view| {
                            kinds::divergent(view, &view.find(&(*one).into())?.record)
                        })?;
                        self.concerns.extend(found);
                    }
                }
            }
        }
        Ok(())
    }

    /// Returns the concerns that no scope of their own has dismissed. What an agent has dismissed
    /// only for itself stays open here.
    fn finish(mut self) -> Result<Vec<Concern>> {
        sort(&mut self.concerns);
        let places: Vec<Vec<_>> =
            self.concerns.iter().map(|it| it.scopes().iter().map(Place::of).collect()).collect();
        let wanted: Vec<_> = (self.concerns.iter().zip(&places))
            .flat_map(|(concern, places)| places.iter().map(|place| (place, &concern.dismissal)))
            .collect();
        let mut found = dismissals::are_in_force(self.rows, &wanted)?.into_iter();
        let mut counts = places.iter().map(Vec::len);
        self.concerns.retain(|_| {
            found.by_ref().take(counts.next().unwrap_or(0)).filter(|it| *it).count() == 0
        });
        Ok(self.concerns)
    }
}
