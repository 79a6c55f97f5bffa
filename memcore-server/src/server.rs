//! The API server: where it may listen, and its life from binding to stopping.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use memcore::{Error, ErrorKind, Result, Store, internal};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::hosts::Hosts;
use crate::limits::Limits;
use crate::listener::{Listener, Stop};
use crate::routes;

const SWEEP_EVERY: Duration = Duration::from_secs(3600);

/// How to serve. The default is plain HTTP on loopback.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The address. One that is not loopback needs `tls` or `is_behind_proxy`.
    pub listen: SocketAddr,
    /// The PEM files of the certificate chain and of its private key.
    pub tls: Option<(PathBuf, PathBuf)>,
    /// Whether a proxy in front of it provides TLS.
    pub is_behind_proxy: bool,
    /// The names that it answers to, besides loopback's and its own address.
    pub hosts: Vec<String>,
    /// Whether `/metrics` needs no token. Otherwise it needs an operator's.
    pub has_public_metrics: bool,
    /// What each token is allowed.
    pub limits: Limits,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 7411).into(),
            tls: None,
            is_behind_proxy: false,
            hosts: Vec::new(),
            has_public_metrics: false,
            limits: Limits::DEFAULT,
        }
    }
}

impl Settings {
    fn check(&self) -> Result<()> {
        let invalid = |cause: String| Error::new(ErrorKind::InvalidInput, cause);
        let is_local = self.listen.ip().to_canonical().is_loopback();
        if !is_local && self.tls.is_none() && !self.is_behind_proxy {
            return Err(invalid(format!("on {}, tokens would travel unencrypted", self.listen))
                .with_hint(
                    "give --tls-cert and --tls-key, or --behind-proxy if one provides TLS",
                ));
        }
        let is_bare = |name: &str| {
            name.parse::<axum::http::uri::Authority>().is_ok_and(|parsed| parsed.host() == name)
        };
        match self.hosts.iter().find(|name| !is_bare(name)) {
            Some(name) => Err(invalid(format!("{name:?} is not a host's name"))
                .with_hint("give it with no scheme or port")),
            None => Ok(()),
        }
    }
}

/// A server that has its address, and has not begun to answer.
///
/// ```no_run
/// use memcore_server::{Server, Settings, Stop};
///
/// let server = Server::bind(Settings::default())?;
/// println!("{}", server.url());
/// server.run(memcore::Store::open("notes")?, Stop::new())?;
/// # Ok::<(), memcore::Error>(())
/// ```
pub struct Server {
    settings: Settings,
    listener: Listener,
}

impl Server {
    /// Checks the settings, and binds the address.
    ///
    /// # Errors
    /// `InvalidInput` for plain HTTP beyond loopback, or a certificate or key that cannot be used.
    /// `Storage` if the address cannot be bound.
    pub fn bind(settings: Settings) -> Result<Self> {
        settings.check()?;
        let tls = settings.tls.as_ref().map(|(chain, key)| tls(chain, key)).transpose()?;
        let listener = Listener::bind(settings.listen).map_err(|cause| {
            Error::new(ErrorKind::Storage, format!("cannot listen on {}: {cause}", settings.listen))
                .with_hint("choose another address with --listen")
        })?;
        Ok(Self { listener: listener.with(tls, settings.limits.client_timeout), settings })
    }

    /// Returns the URL of its own address.
    pub fn url(&self) -> String {
        let scheme = if self.settings.tls.is_some() { "https" } else { "http" };
        format!("{scheme}://{}", self.listener.address())
    }

    /// Serves `store` until `stop` is cancelled or the process gets SIGINT or SIGTERM. Requests
    /// that have begun are answered first.
    ///
    /// # Errors
    /// `Storage` if it cannot start.
    pub fn run(self, store: Store, stop: Stop) -> Result<()> {
        let Settings { hosts, limits, has_public_metrics, .. } = self.settings;
        let own = match self.listener.address() {
            SocketAddr::V4(address) => address.ip().to_string(),
            SocketAddr::V6(address) => format!("[{}]", address.ip()),
        };
        // Some browsers let any page reach this machine as 0.0.0.0.
        let own = (!self.listener.address().ip().is_unspecified()).then_some(own);
        let hosts = hosts.into_iter().chain(own).fold(Hosts::loopback(), Hosts::and);
        let admin = store.admin();
        let router = routes::router(store, hosts, limits, has_public_metrics, stop.clone());

        let (_running, ended) = mpsc::channel::<()>();
        let sweep = move || {
            loop {
                if let Err(error) = internal::remove_expired_tokens(&admin) {
                    tracing::warn!(kind = %error.kind(), "expired tokens were not removed");
                }
                if ended.recv_timeout(SWEEP_EVERY) != Err(RecvTimeoutError::Timeout) {
                    break;
                }
            }
        };
        (std::thread::Builder::new().spawn(sweep))
            .and_then(|_| self.listener.run(router, stop))
            .map_err(|cause| Error::new(ErrorKind::Storage, format!("cannot serve: {cause}")))
    }
}

fn tls(chain: &Path, key: &Path) -> Result<ServerConfig> {
    let unusable = |file: &Path, cause: &dyn std::fmt::Display| {
        Error::new(ErrorKind::InvalidInput, format!("cannot use {file:?} for TLS: {cause}"))
            .with_hint("give a certificate chain and its private key, as PEM")
    };
    let certificates = CertificateDer::pem_file_iter(chain)
        .and_then(Iterator::collect)
        .map_err(|cause| unusable(chain, &cause))?;
    // The parser's message could quote a line of the key.
    let private = PrivateKeyDer::from_pem_file(key)
        .map_err(|_| unusable(key, &"no private key can be read from it"))?;
    #[allow(deprecated, reason = "the other provider is a large C library to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(certificates, private))
        .map_err(|cause| unusable(chain, &cause))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_may_go_without_tls() {
        for (address, is_local) in
            [("127.0.0.2:1", true), ("[::1]:1", true), ("0.0.0.0:1", false), ("[::]:1", false)]
        {
            let plain = Settings { listen: address.parse().unwrap(), ..Settings::default() };
            assert_eq!(plain.check().is_ok(), is_local, "{address}");
            assert!(Settings { is_behind_proxy: true, ..plain.clone() }.check().is_ok());
            assert!(Settings { tls: Some(Default::default()), ..plain }.check().is_ok());
        }
    }
}
