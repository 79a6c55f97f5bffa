//! The operator's concerns: those of every view, and those that no single view holds.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::pairs::Pair;
use super::{Concern, kinds, of_record, relapses, sort};
use crate::attention::relapses::correcting_record;
use crate::attention::{copies, overlaps, watched};
use crate::index::vectors;
use crate::ledger::evidence_files::Checkout;
use crate::ledger::{Actor, Place, Reach, Relapses, View, ViewIndex, admin, dismissals, proposals};
use crate::model::{
    Arrange, Author, Caller, Identity, Record, Result, Scope, ScopeKind, Timestamp, check_name,
};
use crate::storage::{Reader, Table};

/// A session that has had no write for this long is taken to have ended.
const IDLE: Duration = Duration::from_secs(86_400);
/// How many hits for each retracted sentence are examined for copies of it.
const COPIES_EXAMINED: usize = 16;
const PAIRS_AT_ONCE: usize = 8192;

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
    let mut surveyor = Surveyor { rows, now, survey, concerns: Vec::new(), pairs: Vec::new() };
    let places = admin::places(rows)?;
    let mut workspaces: BTreeMap<&str, Vec<Record>> = BTreeMap::new();
    let mut users: BTreeMap<String, Vec<Record>> = BTreeMap::new();
    let fleets = admin::fleets(rows)?;
    let joined = fleets_joined(rows, survey, &places, &fleets)?;
    let joined_by = |name: Option<&str>| joined.get(name.unwrap_or_default()).into_iter().flatten();
    let mut of_fleets: BTreeMap<&Scope, Vec<Record>> = BTreeMap::new();
    let mut views = Vec::new();
    for Place { scope, .. } in places.iter().filter(|place| survey.takes(&place.scope)) {
        let fleets = joined_by(scope.workspace()).copied();
        views.push((scope, operator_over([scope].into_iter().chain(fleets))?));
    }
    // A workspace's scopes come together, so that what they all see is loaded once.
    views.arrange_by_key(|(scope, _)| scope.workspace());
    let needs = |(_, operator): &(&Scope, Actor)| {
        Vec::from_iter(operator.places.iter().map(|place| place.partition.all()))
    };
    rows.for_each_preloaded(&views, needs, |&(scope, ref operator)| {
        let records = surveyor.scope(scope, operator)?;
        match (scope.workspace(), scope.user()) {
            _ if scope.kind() == ScopeKind::Fleet => _ = of_fleets.insert(scope, records),
            (Some(name), _) => workspaces.entry(name).or_default().extend(records),
            (None, user) => {
                users.entry(user.unwrap_or_default().into()).or_default().extend(records)
            }
        }
        Ok(())
    })?;

    // A user's own notes are compared with those of each workspace that the user has written in.
    let members_of = |name: &str| {
        let is_at_hand = survey.checkout.workspace.as_deref() == Some(name);
        let authors = workspaces[name].iter().map(|it| it.author().user.as_str());
        let own = survey.checkout.user.as_deref().filter(|_| is_at_hand);
        authors.chain(survey.user.as_deref()).chain(own).collect::<BTreeSet<_>>()
    };
    let members: BTreeMap<_, _> = workspaces.keys().map(|name| (*name, members_of(name))).collect();
    let everyone: BTreeSet<_> = members.values().flatten().copied().collect();
    let shared: BTreeSet<_> = joined.values().flatten().copied().collect();
    let is_compared = |scope: &Scope| {
        let user = scope.user().filter(|_| scope.workspace().is_none());
        shared.contains(scope) || user.is_some_and(|user| everyone.contains(user))
    };
    let unsurveyed = places.iter().map(|it| &it.scope).filter(|it| !survey.takes(it));
    let beyond = surveyor.live_in(unsurveyed.filter(|scope| is_compared(scope)))?;
    // Each comparison asks whether its scopes have vectors, and one round trip can answer all.
    for place in places.iter().filter(|it| survey.takes(&it.scope) || is_compared(&it.scope)) {
        rows.anticipate(|| vectors::models(rows, place.partition));
    }

    for records in users.values().chain(of_fleets.values()) {
        surveyor.compare(records, &[])?;
    }
    for (scope, records) in beyond {
        match scope.user() {
            Some(user) => users.entry(user.to_owned()).or_default().extend(records),
            None => _ = of_fleets.insert(scope, records),
        }
    }
    for (name, records) in &workspaces {
        let wider = joined_by(Some(name)).filter_map(|fleet| of_fleets.get(fleet));
        let theirs = members[name].iter().filter_map(|user| users.get(*user));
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
    if fleets.is_empty() {
        return Ok(joined);
    }
    let taken: Vec<_> = places.iter().filter(|place| survey.takes(&place.scope)).collect();
    let needs = |place: &&Place| [place.partition.span(Table::Heads, &[])];
    rows.for_each_preloaded(&taken, needs, |Place { scope, .. }| {
        let Some(name) = &scope.workspace else { return Ok(()) };
        let is_at_hand = scope.workspace == survey.checkout.workspace;
        let own = fleets.iter().filter(|it| is_at_hand && it.fleet == survey.checkout.fleet);
        let overlaid = admin::overlaid_fleets(rows, scope, fleets)?;
        joined.entry(name.clone()).or_default().extend(own.chain(overlaid));
        Ok(())
    })?;
    Ok(joined)
}

struct Surveyor<'a> {
    rows: &'a dyn Reader,
    now: Timestamp,
    survey: &'a Survey,
    concerns: Vec<Concern>,
    /// These are judged together at the end, so that their reads share round trips.
    pairs: Vec<Pair>,
}

impl Surveyor<'_> {
    /// Returns the live records of each of these scopes.
    fn live_in<'s>(
        &self,
        scopes: impl Iterator<Item = &'s Scope>,
    ) -> Result<Vec<(&'s Scope, Vec<Record>)>> {
        let views = scopes.map(|scope| Ok((scope, operator_over([scope])?.places)));
        let (views, mut live) = (views.collect::<Result<Vec<_>>>()?, Vec::new());
        let needs = |(_, places): &(&Scope, Vec<Place>)| {
            Vec::from_iter(places.iter().flat_map(|place| place.partition.without_indexes()))
        };
        self.rows.for_each_preloaded(&views, needs, |(scope, places)| {
            live.push((*scope, View::new(self.rows, places, self.now)?.live_in(ViewIndex::FIRST)?));
            Ok(())
        })?;
        Ok(live)
    }

    /// Adds the concerns that one scope raises in this view, and returns its live records.
    fn scope(&mut self, scope: &Scope, operator: &Actor) -> Result<Vec<Record>> {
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
            for copy in copies(view, operator, finder, edit, COPIES_EXAMINED)? {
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
        let by_meaning = overlaps::pairs_by_meaning(self.rows, &notes, &may_meet)?;
        for [older, newer] in overlaps::pairs(&notes, &may_meet).into_iter().chain(by_meaning) {
            if older.min(newer) < own_count {
                self.pairs.push(Pair::Alike([notes[older], notes[newer]].map(Record::clone)));
            }
        }
        self.pairs.extend(Pair::overlays_among(own.iter().chain(others.iter().copied())));
        Ok(())
    }

    /// Returns the concerns that no scope of their own has dismissed. What an agent has dismissed
    /// only for itself stays open here.
    fn finish(mut self) -> Result<Vec<Concern>> {
        for pairs in self.pairs.chunks(PAIRS_AT_ONCE) {
            let found = self.rows.side_by_side(pairs, |pair| pair.concern(self.rows, self.now))?;
            self.concerns.extend(found.into_iter().flatten());
        }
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
