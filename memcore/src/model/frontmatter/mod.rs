//! Parses a record's fields from the frontmatter of its text.
//!
//! Reading never fails. A field that is malformed or over a limit is left unset, stays in the
//! text, and is named in [`Frontmatter::unread`].

mod outline;
mod search_words;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use outline::Node;
pub(crate) use search_words::{SearchWords, without_situations};

use super::{Error, Evidence, Period, Result, Timestamp, Trigger, When, limits, quoted};

/// The names under which note-taking programs date a file, latest event first.
const DATES: &[&str] = &[
    "updated",
    "updated_at",
    "last_updated",
    "last_modified",
    "lastmod",
    "date",
    "created",
    "created_at",
];

#[derive(Debug)]
pub(crate) struct Frontmatter {
    pub(crate) name: Option<String>,
    pub(crate) summary: Option<String>,
    pub(crate) kind: Option<String>,
    pub(crate) triggers: Vec<Trigger>,
    pub(crate) pinned: Option<bool>,
    pub(crate) evidence: Vec<Evidence>,
    pub(crate) expires: Option<When>,
    pub(crate) recheck_after: Option<When>,
    pub(crate) at: Option<Timestamp>,
    pub(crate) valid: Period,
    /// Its other date, such as `created`, or why that cannot be read. Only an import uses it.
    pub(crate) dated: Result<Option<Timestamp>>,
    /// The first error for each field that was present but was wholly or partly ignored.
    pub(crate) unread: Vec<Error>,
}

impl Frontmatter {
    pub(crate) fn read(text: &str) -> Self {
        let entries = Entries::of(text);
        let nodes = |names| entries.nodes(names);
        let texts = |names| nodes(names).map(Node::text);
        let words = |names| nodes(names).map(Node::word);
        let items = |names| nodes(names).flat_map(Node::items);

        let plain = items(&["triggers", "trigger"]).map(|item| Trigger::from(item.text()));
        let intercepts = items(&["intercept", "intercepts"])
            .map(|item| item.text())
            .filter(|text| flag(text).is_err());
        let all_intercept =
            words(&["intercept", "intercepts"]).any(|word| flag(&word).unwrap_or(false));
        let paths = items(&["paths"]).map(|item| item.text());
        // Cursor's rules have `globs`, and Copilot's have `applyTo`.
        let of_rules = nodes(&["globs", "applyto", "apply_to"]).flat_map(Node::globs);
        let mut globs: Vec<_> = paths.chain(of_rules).map(Trigger::glob).collect();
        // A rule for every file would come up at every step, unless it means to stop some.
        if !all_intercept && globs.iter().all(|glob| glob.excluded().is_none()) {
            globs.retain(|glob| !glob.matches_every_file());
        }
        let mut patterns = HashSet::new();
        let triggers = intercepts
            .map(|text| Trigger::from(text).intercepting())
            .chain(plain)
            .chain(globs)
            .filter(|trigger| patterns.insert(trigger.pattern.clone()))
            .map(|trigger| {
                trigger
                    .check()
                    .map(|()| Trigger { intercept: trigger.intercept || all_intercept, ..trigger })
            });
        let evidence = items(&["evidence"]).filter_map(|item| evidence(&item));
        let evidence = evidence.map(|evidence| evidence.check().map(|()| evidence));

        let up_to = |limit| {
            move |text: &str| {
                limits::check("it", text.len(), limit, "bytes").map(|()| text.to_owned())
            }
        };
        let mut dates = Reader::default();
        let dated = DATES
            .iter()
            .find_map(|name| dates.first(name, words(std::slice::from_ref(name)), str::parse));
        let mut reader = Reader::default();
        search_words::read_situations(&entries, &mut reader);
        let valid = Period {
            from: reader.first("valid_from", words(&["valid_from"]), str::parse),
            until: reader.first("valid_until", words(&["valid_until"]), str::parse),
        };
        reader.record_ignored("the frontmatter's period", valid.check().err());
        Self {
            valid: valid.check().map_or(Period::default(), |()| valid),
            name: texts(&["name", "title"])
                .find(|name| (1..=limits::SUMMARY_BYTES).contains(&name.len())),
            summary: reader.first(
                "description",
                texts(&["description", "summary"]),
                up_to(limits::SUMMARY_BYTES),
            ),
            kind: reader.first("type", words(&["type", "kind"]), up_to(limits::KIND_BYTES)),
            triggers: reader.all("triggers", triggers, limits::TRIGGERS),
            pinned: reader.first("pinned", words(&["pinned"]), flag),
            evidence: reader.all("evidence", evidence, limits::EVIDENCE),
            expires: reader.first("expires", words(&["expires"]), str::parse),
            recheck_after: reader.first("recheck_after", words(&["recheck_after"]), str::parse),
            at: reader.first("modified", words(&["at", "modified"]), str::parse),
            dated: dates.unread.pop().filter(|_| dated.is_none()).map_or(Ok(dated), Err),
            unread: reader.unread,
        }
    }
}

/// The keys and values of a text's frontmatter.
struct Entries(Vec<(String, Node)>);

impl Entries {
    fn of(text: &str) -> Self {
        let mut entries: Vec<_> = split(text).0.into_iter().flat_map(outline::parse).collect();
        // Claude Code moves the keys it does not know under `metadata`.
        let nested = entries.iter().filter(|(key, _)| key == "metadata");
        let nested: Vec<_> = nested.flat_map(|(_, node)| node.entries()).collect();
        entries.extend(nested);
        Self(entries)
    }

    fn nodes(&self, names: &'static [&'static str]) -> impl Iterator<Item = &Node> {
        let named = names.iter().flat_map(|name| self.0.iter().filter(move |(key, _)| key == name));
        named.map(|(_, node)| node)
    }
}

/// Keeps the valid values of each field, and collects an error for those that it ignores.
#[derive(Default)]
struct Reader {
    unread: Vec<Error>,
}

impl Reader {
    fn first<T>(
        &mut self,
        field: &str,
        values: impl Iterator<Item = String>,
        parse: impl Fn(&str) -> Result<T>,
    ) -> Option<T> {
        let mut first_error = None;
        for value in values.filter(|value| !value.is_empty()) {
            match parse(&value) {
                Ok(value) => return Some(value),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        self.record_ignored(&format!("the frontmatter's `{field}`"), first_error);
        None
    }

    fn all<T>(
        &mut self,
        field: &str,
        items: impl Iterator<Item = Result<T>>,
        limit: usize,
    ) -> Vec<T> {
        let mut first_error = None;
        let valid = items.filter_map(|item| {
            item.map_err(|error| first_error = first_error.take().or(Some(error))).ok()
        });
        let mut taken: Vec<_> = valid.take(limit + 1).collect();
        let excess = limits::check("it", taken.len(), limit, "items or more").err();
        self.record_ignored(
            &format!("some of the frontmatter's `{field}`"),
            first_error.or(excess),
        );
        taken.truncate(limit);
        taken
    }

    fn record_ignored(&mut self, subject: &str, first_error: Option<Error>) {
        self.unread.extend(first_error.map(|error| error.about(&format!("{subject} was ignored"))));
    }
}

fn flag(word: &str) -> Result<bool> {
    match word.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Ok(true),
        "false" | "no" | "off" => Ok(false),
        _ => Err(Error::invalid(format!("{} is not a flag", quoted(word)))
            .with_hint("write true or false")),
    }
}

fn evidence(item: &Node) -> Option<Evidence> {
    let entries = item.entries();
    let field =
        |name: &str| entries.iter().find(|(key, _)| key == name).map(|(_, node)| node.text());
    match (field("file"), field("command")) {
        (Some(file), _) => {
            Some(Evidence::File { file, quote: field("quote"), hash: field("hash") })
        }
        (None, Some(command)) => {
            Some(Evidence::command(command, field("expect").unwrap_or_default()))
        }
        (None, None) => None,
    }
}

/// Returns true if the text has frontmatter.
pub(crate) fn is_in(text: &str) -> bool {
    !split(text).0.is_empty()
}

/// Returns the text after the frontmatter.
pub(crate) fn body(text: &str) -> &str {
    split(text).1
}

/// Splits the text into its leading frontmatter blocks and the rest.
fn split(text: &str) -> (Vec<&str>, &str) {
    let mut blocks = Vec::new();
    let mut rest = text.trim_start_matches('\u{feff}');
    while let Some((block, after)) = leading_block(rest) {
        blocks.push(block);
        rest = after;
    }
    (blocks, rest)
}

fn leading_block(text: &str) -> Option<(&str, &str)> {
    let inside = text.trim_start().strip_prefix("---")?.trim_start_matches([' ', '\t']);
    if !inside.starts_with(['\n', '\r']) {
        return None;
    }
    let mut length = 0;
    for line in inside.split_inclusive(['\n', '\r']) {
        if matches!(line.trim_end(), "---" | "...") {
            let block = &inside[..length];
            // Prose between two horizontal rules is not frontmatter.
            let mut lines = block
                .split(['\n', '\r'])
                .map(str::trim)
                .filter(|line| !line.is_empty() && !line.starts_with('#'));
            let opens_with_key = lines
                .next()
                .map_or(block.trim().is_empty(), |line| outline::split_key(line).is_some());
            return opens_with_key.then(|| (block, &inside[length + line.len()..]));
        }
        length += line.len();
    }
    None
}
