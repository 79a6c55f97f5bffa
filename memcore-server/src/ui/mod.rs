//! The operator's web view: pages made on the server from the library's answers.
//!
//! It holds no rule of its own. What it keeps in memory only makes pages quick.

// Each module imports only from those above it.
mod params;

mod parts;

mod diff;

mod graph;

mod access;

mod catalogue;

mod inbox;

mod outcomes;

mod app;

mod request;

mod calls;

mod pages;

mod routes;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use memcore::{Error, ErrorKind, Record, Result, Store};
use memcore_host::Options;

use self::app::App;
use crate::listener::{Listener, Stop};

/// The web view of one store, bound to a port on loopback.
pub struct Ui {
    app: Arc<App>,
    listener: Listener,
}

impl Ui {
    /// Binds a port, or any free one for 0. The options and `cwd` say whose files and branches are
    /// at hand, as they do for `memcore status`.
    ///
    /// # Errors
    /// `Busy` if the port is taken, and whatever reading the store or the repository fails with.
    pub fn bind(store: Store, options: Options, cwd: &Path, port: u16) -> Result<Self> {
        let listener = Listener::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
        let listener = listener.map_err(|cause| {
            let is_taken = cause.kind() == io::ErrorKind::AddrInUse;
            let kind = if is_taken { ErrorKind::Busy } else { ErrorKind::InvalidInput };
            Error::new(kind, format!("cannot listen on port {port}: {cause}"))
                .with_hint("pass another --port, or 0 for any free one")
        })?;
        Ok(Self { app: App::start(store, options, cwd)?, listener })
    }

    /// Returns the link that signs a browser in, and opens the overview or a record.
    pub fn link(&self, record: Option<&Record>) -> String {
        self.link_with(&self.app.access.key, record)
    }

    /// Returns a [`link`](Self::link) that signs in only the first browser to follow it.
    pub fn link_for_one_use(&self, record: Option<&Record>) -> String {
        self.link_with(&self.app.access.key_for_one_use, record)
    }

    fn link_with(&self, key: &str, record: Option<&Record>) -> String {
        let next = record.map(parts::link_to).unwrap_or_default();
        let page = params::link("/", [("key", key), ("next", &next)]);
        format!("http://{}{page}", self.listener.address())
    }

    /// Serves until `stop` is cancelled or the process is interrupted. It then carries out the
    /// decisions that were still waiting to be undone.
    ///
    /// # Errors
    /// If the system refuses a runtime.
    pub fn run(self, stop: Stop) -> io::Result<()> {
        let served = self.listener.run(routes::router(self.app.clone()), stop);
        self.app.outcomes.finish();
        served
    }
}
