//! The store's scopes, kept in step by following its changes, so that no page has to list them.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread;

use memcore::internal::{self, Among};
use memcore::{Admin, Follow, Result, Scope, ScopeInfo};
use parking_lot::Mutex;

/// With more changes than this to read, it is quicker to list the scopes again.
const MOST_CHANGES: usize = 5000;
/// A search reads each scope that the copy of the index lacks, so more than this renew the copy.
const MOST_UNINDEXED: usize = 200;

/// Every scope, as of one moment.
#[derive(Clone)]
pub struct Catalogue {
    /// In the order of [`order`].
    pub scopes: Vec<ScopeInfo>,
    pub among: Among,
    /// It rises whenever the store has changed.
    pub version: u64,
}

/// Fleets come first, then each workspace, then users. In each, wider scopes come first.
pub fn order(one: &Scope, other: &Scope) -> Ordering {
    fn key(it: &Scope) -> impl Ord {
        (it.fleet().is_none(), it.workspace().is_none(), it.workspace(), Reverse(it.kind()), it)
    }
    key(one).cmp(&key(other))
}

impl Catalogue {
    fn position(&self, scope: &Scope) -> std::result::Result<usize, usize> {
        self.scopes.binary_search_by(|info| order(&info.scope, scope))
    }
}

pub struct Follower {
    admin: Admin,
    state: Mutex<State>,
}

struct State {
    catalogue: Arc<Catalogue>,
    /// There is none for a store that has not been upgraded, which is listed each time.
    cursor: Option<String>,
    unindexed: BTreeSet<Scope>,
    indexing: Option<thread::JoinHandle<()>>,
}

impl Follower {
    pub fn new(admin: Admin) -> Self {
        let catalogue =
            Catalogue { scopes: Vec::new(), among: internal::among(&admin), version: 0 };
        let (cursor, unindexed, indexing) = Default::default();
        let state = State { catalogue: Arc::new(catalogue), cursor, unindexed, indexing };
        Self { admin, state: Mutex::new(state) }
    }

    /// Returns the catalogue, with every change that was committed before this call.
    pub fn current(&self) -> Result<Arc<Catalogue>> {
        let mut state = self.state.lock();
        let follow = state.cursor.as_ref().map(|it| Follow::new().after(it).limit(MOST_CHANGES));
        match follow.map(|follow| self.admin.changes(follow)) {
            Some(Ok(page)) if page.entries.len() < MOST_CHANGES => {
                state.update(page.entries.into_iter().map(|entry| entry.scope).collect())?;
                state.cursor = Some(page.cursor);
            }
            _ => state.replace(self.list()?),
        }
        Ok(state.catalogue.clone())
    }

    /// Returns the catalogue as it was last read.
    pub fn last(&self) -> Arc<Catalogue> {
        self.state.lock().catalogue.clone()
    }

    /// Lists the scopes afresh, since a note that expires changes a count and makes no entry.
    pub fn recount(&self) -> Result<Arc<Catalogue>> {
        let listed = self.list()?;
        self.state.lock().replace(listed);
        self.current()
    }

    /// The cursor is taken first, so that it misses nothing.
    fn list(&self) -> Result<(Option<String>, Vec<ScopeInfo>)> {
        // Following changes is a write at first, which would upgrade a folder that is only shown.
        let follows = internal::is_upgraded(&self.admin)?;
        let page = follows.then(|| self.admin.changes(Follow::new().after("now")).ok()).flatten();
        let cursor = page.map(|page| page.cursor);
        Ok((cursor, self.admin.scopes()?))
    }

    /// Renews the copy of the word index on another thread, if it lacks many scopes.
    pub fn prepare_for_searches(&self) {
        let mut state = self.state.lock();
        let is_idle = state.indexing.as_ref().is_none_or(thread::JoinHandle::is_finished);
        if is_idle && state.unindexed.len() > MOST_UNINDEXED {
            state.unindexed.clear();
            let among = state.catalogue.among.clone();
            // If it fails, searches read the store, and report what is wrong with it.
            state.indexing = thread::Builder::new().spawn(move || drop(among.load_index())).ok();
        }
    }
}

impl State {
    fn update(&mut self, changed: BTreeSet<Scope>) -> Result<()> {
        if changed.is_empty() {
            return Ok(());
        }
        let described = self.catalogue.among.with(changed.iter().cloned()).scopes()?;
        let catalogue = Arc::make_mut(&mut self.catalogue);
        let are_the_same = described.len() == changed.len()
            && changed.iter().all(|scope| catalogue.position(scope).is_ok());
        catalogue.scopes.retain(|info| !changed.contains(&info.scope));
        for info in described {
            let (Ok(at) | Err(at)) = catalogue.position(&info.scope);
            catalogue.scopes.insert(at, info);
        }
        if !are_the_same {
            catalogue.among =
                catalogue.among.with(catalogue.scopes.iter().map(|it| it.scope.clone()));
        }
        catalogue.version += 1;
        self.unindexed.extend(changed);
        Ok(())
    }

    fn replace(&mut self, (cursor, mut scopes): (Option<String>, Vec<ScopeInfo>)) {
        self.cursor = cursor;
        scopes.sort_by(|one, other| order(&one.scope, &other.scope));
        let old = &self.catalogue;
        if scopes != old.scopes {
            let is_new =
                |it: &&ScopeInfo| !old.position(&it.scope).is_ok_and(|at| old.scopes[at] == **it);
            self.unindexed.extend(scopes.iter().filter(is_new).map(|info| info.scope.clone()));
            let among = old.among.with(scopes.iter().map(|info| info.scope.clone()));
            self.catalogue = Arc::new(Catalogue { scopes, among, version: old.version + 1 });
        }
    }
}
