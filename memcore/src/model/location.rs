//! Where a store is.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::Path;

use super::{Error, Result};

/// Where a store is: a folder, or a `postgres://` URL. Any path or string converts to one, and a
/// leading `~` is the home folder.
///
/// It is displayed and debugged without its password.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Location(OsString);

/// The parts of a URL, still percent-encoded.
pub(crate) struct Url<'a> {
    pub(crate) scheme: &'a str,
    pub(crate) user: &'a str,
    pub(crate) password: &'a str,
    pub(crate) hosts: &'a str,
    pub(crate) database: &'a str,
    pub(crate) query: &'a str,
}

impl Location {
    /// Returns the folder, or `None` for a URL.
    pub fn folder(&self) -> Option<&Path> {
        matches!(self.url(), Ok(None)).then(|| Path::new(&self.0))
    }

    /// Makes a folder absolute, so that it does not depend on the working directory.
    pub(crate) fn absolute(&self) -> Self {
        self.folder()
            .and_then(|folder| std::path::absolute(folder).ok())
            .map_or_else(|| self.clone(), Self::from)
    }

    /// Returns true if [`expose`](Self::expose) could reveal a password: the URL holds one, or is
    /// too malformed to tell.
    pub fn has_password(&self) -> bool {
        let has = |url: Url<'_>| {
            !url.password.is_empty()
                || url.query.split('&').any(|pair| pair.starts_with("password="))
        };
        self.url().map_or(true, |url| url.is_some_and(has))
    }

    /// Returns the location as it was given, with any password, to hand to another process.
    pub fn expose(&self) -> &OsStr {
        &self.0
    }

    /// Parses the location as a URL, or returns `None` for a folder. Errors never quote the
    /// location, because a malformed one could have its password anywhere.
    pub(crate) fn url(&self) -> Result<Option<Url<'_>>> {
        let Some(text) = self.0.to_str() else { return Ok(None) };
        let is_scheme = |scheme: &str| !scheme.contains(['/', '\\', '=']);
        let Some((scheme, rest)) = text.split_once("://").filter(|(scheme, _)| is_scheme(scheme))
        else {
            let is_keyword = |word: &str| {
                ["host=", "dbname=", "password="].iter().any(|key| word.starts_with(key))
            };
            if text.split(' ').any(is_keyword) {
                return Err(Error::invalid("the location is a list of PostgreSQL keywords")
                    .with_hint("write it as a postgres:// URL"));
            }
            if ["postgres:", "postgresql:"]
                .iter()
                .any(|scheme| text.trim_start().starts_with(scheme))
            {
                return Err(Error::invalid("the location is not quite a URL")
                    .with_hint("start it with postgres://"));
            }
            return Ok(None);
        };
        let (authority, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        if rest.contains('@') {
            return Err(Error::invalid("the URL has an @ after a / or a ?")
                .with_hint("percent-encode those characters in its password and parameters"));
        }
        let (credentials, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (database, query) = rest.split_once('?').unwrap_or((rest, ""));
        let values =
            query.split('&').map(|pair| pair.strip_prefix("password=").map_or(pair, |_| ""));
        if [user, hosts, database].into_iter().chain(values).any(|part| part.contains("password="))
        {
            return Err(Error::invalid("the URL's password is out of place")
                .with_hint("start its parameters with ?, and join them with &"));
        }
        Ok(Some(Url {
            scheme,
            user,
            password,
            hosts,
            database: database.trim_start_matches('/'),
            query,
        }))
    }
}

impl<T: AsRef<OsStr>> From<T> for Location {
    fn from(location: T) -> Self {
        // Configuration files and programs pass `~` on unexpanded. Expanding it here avoids
        // creating a folder called `~`.
        let in_home = Path::new(&location)
            .strip_prefix("~")
            .ok()
            .and_then(|rest| Some(dirs::home_dir()?.join(rest)));
        Self(in_home.map_or_else(|| location.as_ref().to_owned(), Into::into))
    }
}

impl From<&Self> for Location {
    fn from(location: &Self) -> Self {
        location.clone()
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Url { scheme, user, hosts, database, query, .. } = match self.url() {
            Ok(Some(url)) => url,
            Ok(None) => return self.0.display().fmt(f),
            Err(_) => return f.write_str("(a malformed URL)"),
        };
        write!(f, "{scheme}://{user}{}{hosts}/{database}", if user.is_empty() { "" } else { "@" })?;
        let is_address_parameter = |pair: &&str| {
            ["host=", "port=", "dbname=", "schema="].iter().any(|key| pair.starts_with(key))
        };
        let mut separator = '?';
        query
            .split('&')
            .filter(is_address_parameter)
            .try_for_each(|pair| write!(f, "{}{pair}", std::mem::replace(&mut separator, '&')))
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.to_string(), f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_never_shown_however_it_is_written() {
        for (given, shown) in [
            ("postgres://ann:hunter2@db:5432/app", "postgres://ann@db:5432/app"),
            (
                "postgres://ann:hun@ter2@db/app?schema=a&sslmode=require",
                "postgres://ann@db/app?schema=a",
            ),
            ("postgresql://db/app?password=hun&ter2&host=/run", "postgresql://db/app?host=/run"),
            ("postgres://ann:hun/ter2@db/app", "(a malformed URL)"),
            ("postgres://ann:hun?ter2@db/app", "(a malformed URL)"),
            ("host=db password=hunter2", "(a malformed URL)"),
            ("postgres:/ann:hunter2@db/app", "(a malformed URL)"),
            ("postgres://db/app?schema=a?password=hunter2", "(a malformed URL)"),
            ("postgres://db/app&password=hunter2", "(a malformed URL)"),
            ("notes/a://b", "notes/a://b"),
        ] {
            let location = Location::from(given);
            assert_eq!(
                (location.to_string().as_str(), location.has_password()),
                (shown, given != shown)
            );
            assert_eq!(format!("{location:?}"), format!("{shown:?}"));
            assert_eq!(
                (location.expose(), location.folder().is_some()),
                (OsStr::new(given), given == shown)
            );
        }
    }
}
