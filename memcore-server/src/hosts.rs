//! Which names a server answers to. This keeps web pages from reaching it through a browser.

use std::fmt;

use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName};

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

/// The host names that requests may be addressed to.
#[derive(Debug, Clone)]
pub struct Hosts(Vec<String>);

/// Why a request is not for this server.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Foreign {
    /// It names another host, as after DNS rebinding, or none.
    Host,
    /// A page of another origin made it.
    Origin,
}

impl fmt::Display for Foreign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Foreign::Host => "this server does not answer to the name in the Host header",
            Foreign::Origin => "this server takes no requests from pages of another origin",
        })
    }
}

impl Hosts {
    /// The names of this machine's loopback interface.
    pub fn loopback() -> Hosts {
        Hosts(LOOPBACK.map(String::from).into())
    }

    /// Adds a name, given without a port.
    pub fn and(mut self, name: impl Into<String>) -> Hosts {
        self.0.push(name.into());
        self
    }

    /// Passes a request whose `Host` is one of these names, on any port, and whose `Origin`, if it
    /// has one, is that same host and port.
    pub fn check(&self, headers: &HeaderMap) -> Result<(), Foreign> {
        let host = only(headers, HOST).ok_or(Foreign::Host)?;
        let authority: Authority = host.parse().map_err(|_| Foreign::Host)?;
        let is_known = self.0.iter().any(|name| name.eq_ignore_ascii_case(authority.host()));
        if !is_known || host.contains('@') {
            return Err(Foreign::Host);
        }
        if !headers.contains_key(ORIGIN) {
            return Ok(());
        }
        match only(headers, ORIGIN).and_then(|origin| origin.split_once("://")) {
            Some(("http" | "https", origin)) if origin.eq_ignore_ascii_case(host) => Ok(()),
            _ => Err(Foreign::Origin),
        }
    }
}

/// The text of a header that was sent exactly once.
pub(crate) fn only(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).into_iter();
    match (values.next(), values.next()) {
        (Some(value), None) => value.to_str().ok(),
        _ => None,
    }
}
