//! Who may see the pages: a browser that has shown the launch link's key, or an operator's token.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::HeaderMap;
use axum::http::header::COOKIE;
use blake3::Hash;
use memcore::{Admin, ErrorKind, Result, Store, internal};
use parking_lot::Mutex;

const COOKIE_NAME: &str = "memcore";
/// The browser that signed in longest ago makes room for another.
const MOST_BROWSERS: usize = 256;
const ROOT_DIGITS: usize = 16;

pub struct Access {
    pub key: String,
    pub key_for_one_use: String,
    is_used: AtomicBool,
    /// The path that every page is under. A browser sends a cookie to every port of a host, so the
    /// cookie is bound to a path that no other server there can know.
    pub root: String,
    /// The hash of each browser's cookie, and the token that it signed in with, if any.
    browsers: Mutex<VecDeque<(Hash, Option<String>)>>,
}

/// Whoever a request is from.
pub struct Operator {
    pub admin: Admin,
    /// The name on their token.
    pub name: Option<String>,
}

fn random() -> Result<String> {
    internal::random_hex::<32>()
}

/// Hashes compare in constant time.
fn hash(secret: &str) -> Hash {
    blake3::hash(secret.as_bytes())
}

fn cookies(headers: &HeaderMap) -> Vec<Hash> {
    let lines =
        headers.get_all(COOKIE).into_iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
    let line = lines.collect::<Vec<_>>().join(";");
    let pairs = line.split(';').filter_map(|pair| pair.trim().split_once('='));
    pairs.filter(|(name, _)| *name == COOKIE_NAME).map(|(_, value)| hash(value)).collect()
}

/// Returns the operator whose token this is, if it is an operator's and is still good.
fn operator_of(store: &Store, token: &str) -> Result<Option<Operator>> {
    let name = match internal::authenticate(&store.admin(), token) {
        Err(error) if error.kind() == ErrorKind::Denied => None,
        token => token?.operator,
    };
    let operator = |name: String| {
        Ok(Operator { admin: internal::named(&store.admin(), &name)?, name: Some(name) })
    };
    name.map(operator).transpose()
}

/// Returns a path without its first segment, if that is the root of this or an earlier run.
pub fn without_root(path: &str) -> &str {
    let path = path.trim_start_matches('/');
    let is_root = |it: &str| it.len() == ROOT_DIGITS && it.bytes().all(|it| it.is_ascii_hexdigit());
    path.split_once('/').filter(|(first, _)| is_root(first)).map_or(path, |(_, rest)| rest)
}

impl Access {
    pub fn new() -> Result<Self> {
        Ok(Self {
            key: random()?,
            key_for_one_use: random()?,
            is_used: AtomicBool::new(false),
            root: format!("/{}/", &random()?[..ROOT_DIGITS]),
            browsers: Mutex::default(),
        })
    }

    /// Returns the `Set-Cookie` header that signs a browser in, if the secret is good.
    pub fn sign_in(&self, store: &Store, secret: &str) -> Result<Option<String>> {
        let is_key = hash(secret) == hash(&self.key)
            || (hash(secret) == hash(&self.key_for_one_use)
                && !self.is_used.swap(true, Ordering::Relaxed));
        if !is_key && operator_of(store, secret)?.is_none() {
            return Ok(None);
        }
        let cookie = random()?;
        let mut browsers = self.browsers.lock();
        browsers.push_front((hash(&cookie), (!is_key).then(|| secret.to_owned())));
        browsers.truncate(MOST_BROWSERS);
        Ok(Some(format!("{COOKIE_NAME}={cookie}; Path={}; HttpOnly; SameSite=Lax", self.root)))
    }

    pub fn sign_out(&self, headers: &HeaderMap) {
        let own = cookies(headers);
        self.browsers.lock().retain(|(cookie, _)| !own.contains(cookie));
    }

    /// Returns who has this request's cookie. A token is checked each time, so that its revocation
    /// holds at once.
    pub fn operator(&self, store: &Store, headers: &HeaderMap) -> Result<Option<Operator>> {
        let own = cookies(headers);
        let found = self.browsers.lock().iter().find(|(cookie, _)| own.contains(cookie)).cloned();
        match found {
            Some((_, Some(token))) => operator_of(store, &token),
            Some((_, None)) => Ok(Some(Operator { admin: store.admin(), name: None })),
            None => Ok(None),
        }
    }
}
