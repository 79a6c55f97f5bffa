//! What every request shares.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use memcore::{Concern, Eagerness, Error, Result, Store};
use memcore_host::sessions::{self, Session};
use memcore_host::{Checkout, Options, Who};
use parking_lot::Mutex;

use super::access::Access;
use super::catalogue::Follower;
use super::inbox::Inbox;
use super::outcomes::Outcomes;

pub struct App {
    pub store: Store,
    pub access: Access,
    pub follower: Follower,
    pub inbox: Arc<Inbox<Vec<Concern>>>,
    pub outcomes: Arc<Outcomes>,
    options: Options,
    cwd: PathBuf,
    sessions: Mutex<sessions::Cache>,
}

/// The open concerns, as far as they are known.
#[derive(Default)]
pub struct Concerns {
    found: Arc<Vec<Concern>>,
    hidden: Vec<String>,
    /// Whether the first scan has ended.
    pub is_known: bool,
    /// Whether the scan saw the store as it is.
    pub is_current: bool,
    pub error: Option<Error>,
}

impl Concerns {
    pub fn iter(&self) -> impl Iterator<Item = &Concern> {
        self.found.iter().filter(|concern| !self.hidden.contains(&concern.id))
    }
}

impl App {
    /// Lists the scopes, and begins the work that the first pages will need.
    pub fn start(store: Store, options: Options, cwd: &Path) -> Result<Arc<Self>> {
        let app = Arc::new(Self {
            access: Access::new()?,
            follower: Follower::new(store.admin()),
            inbox: Inbox::new(),
            outcomes: Arc::default(),
            sessions: Mutex::default(),
            cwd: cwd.to_owned(),
            options,
            store,
        });
        app.checkout()?;
        app.concerns(app.follower.current()?.version, false);
        app.follower.prepare_for_searches();
        Ok(app)
    }

    /// Asks git afresh, since the operator may have changed branch.
    pub fn checkout(&self) -> Result<Checkout> {
        let access = memcore_host::Access::Read;
        Checkout::at(&self.cwd, &self.options.identity(&self.cwd, &Who::default(), access)?)
    }

    /// Returns how readily notes come in this repository.
    pub fn eagerness(&self) -> Result<Eagerness> {
        self.options.eagerness_in(&self.cwd)
    }

    /// Returns the sessions, latest first.
    pub fn sessions(&self) -> Result<Vec<Arc<Session>>> {
        self.sessions.lock().all(self.store.location())
    }

    pub fn concerns(self: &Arc<Self>, version: u64, may_wait: bool) -> Concerns {
        // A decision that is carried out in between is then in one of the two lists.
        let mut hidden = self.outcomes.waiting();
        let app = self.clone();
        let reading = self.inbox.read(version, may_wait, move || {
            let catalogue = app.follower.recount()?;
            Ok(app.checkout()?.concerns(&app.store.admin(), &catalogue.scopes, true)?.0)
        });
        hidden.extend(reading.settled);
        let (is_known, is_current) = (reading.found.is_some(), reading.is_current);
        match reading.found.transpose().map(Option::unwrap_or_default) {
            Ok(found) => Concerns { found, hidden, is_known, is_current, error: None },
            Err(error) => {
                Concerns { is_known, is_current, error: Some(error), ..Concerns::default() }
            }
        }
    }
}
