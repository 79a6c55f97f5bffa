//! The fields of a query or a form, and the links that carry them.

use std::fmt::{self, Write};
use std::str::FromStr;

use memcore::{Error, Identity, Result, Scope};

/// The names that make an identity, or that pick scopes.
pub const NAMES: [&str; 7] = ["workspace", "branch", "dir", "agent", "session", "user", "fleet"];

/// Returns a scope's [`NAMES`].
pub fn names_of(it: &Scope) -> [Option<&str>; 7] {
    [it.workspace(), it.branch(), it.dir(), it.agent(), it.session(), it.user(), it.fleet()]
}

/// Returns a link to `page` with those of the fields that are not empty.
pub fn link<'a>(page: &str, fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let given = fields.into_iter().filter(|(_, value)| !value.is_empty());
    match form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish() {
        query if query.is_empty() => page.to_owned(),
        query => format!("{page}?{query}"),
    }
}

/// A form sends its empty fields too, so an empty field counts as left out.
#[derive(Default)]
pub struct Params(Vec<(String, String)>);

impl Params {
    pub fn parse(bytes: &[u8]) -> Self {
        Self(form_urlencoded::parse(bytes).into_owned().collect())
    }

    pub fn get(&self, name: &str) -> &str {
        self.0.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    pub fn given(&self, name: &str) -> Option<&str> {
        Some(self.get(name)).filter(|value| !value.is_empty())
    }

    pub fn has(&self, name: &str) -> bool {
        self.given(name).is_some()
    }

    pub fn is(&self, name: &str, value: &str) -> bool {
        self.get(name) == value
    }

    pub fn exact(&self, name: &str) -> Exact {
        Exact::of(self.get(name))
    }

    pub fn parsed<T: FromStr<Err = Error>>(&self, name: &str) -> Result<Option<T>> {
        self.given(name).map(str::parse).transpose()
    }

    /// Returns how many items come before this page.
    pub fn offset(&self) -> usize {
        self.get("offset").parse::<u32>().unwrap_or(0) as usize
    }

    /// Returns the text of a text area, with the line endings of the text that it started from.
    pub fn edit_of(&self, name: &str, original: &str) -> String {
        let unix = |text: &str| text.replace("\r\n", "\n").replace('\r', "\n");
        match unix(self.get(name)) {
            typed if typed == unix(original) => original.to_owned(),
            typed if original.contains("\r\n") => typed.replace('\n', "\r\n"),
            typed => typed,
        }
    }

    /// Returns the identity that the [`NAMES`] spell, for `user` unless they name another.
    pub fn identity(&self, user: &str) -> Identity {
        let setters: [fn(Identity, String) -> Identity; 7] = [
            Identity::workspace,
            Identity::branch,
            Identity::dir,
            Identity::agent,
            Identity::session,
            Identity::user,
            Identity::fleet,
        ];
        NAMES.into_iter().zip(setters).fold(Identity::new().user(user), |identity, (name, set)| {
            self.given(name).map(str::to_owned).into_iter().fold(identity, set)
        })
    }

    /// Returns a link to `page` with these fields, but for the changes. It drops the notice.
    pub fn link(&self, page: &str, changes: &[(&str, &str)]) -> String {
        let is_kept = |key: &str| key != "done" && changes.iter().all(|(name, _)| *name != key);
        let own = self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        link(page, own.filter(|(key, _)| is_kept(key)).chain(changes.iter().copied()))
    }
}

/// Text that a form must send back unchanged. A page's other text has its invisible characters
/// spelled out, so this is written with character references, which are left alone.
#[derive(Clone, Default)]
pub struct Exact(String);

impl Exact {
    pub fn of(text: impl Into<String>) -> Self {
        Self(text.into())
    }
}

impl fmt::Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c.is_alphanumeric() || " \n.,-_/:".contains(c) {
            true => f.write_char(c),
            false => write!(f, "&#{};", u32::from(c)),
        })
    }
}

impl askama::filters::HtmlSafe for Exact {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_the_line_endings_of_its_original() {
        let form = Params::parse(b"text=a%0D%0Ab%0D%0Ac");
        assert_eq!(form.edit_of("text", "a\nb"), "a\nb\nc");
        assert_eq!(form.edit_of("text", "a\r\nb"), "a\r\nb\r\nc");
        assert_eq!(form.edit_of("text", "a\r\nb\nc"), "a\r\nb\nc");
    }
}
