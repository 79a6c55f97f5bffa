//! The pieces that several pages show. `templates/parts.html` draws them.

use memcore::{
    Error, Evidence, Record, Scope, ScopeKind, Status, Timestamp, TriggerKind, internal,
};
use memcore_host::sessions::Session;

use super::params::{NAMES, Params, link, names_of};

const HEADLINE_CHARS: usize = 160;

/// Formats a number with its thousands apart.
pub fn number(number: impl ToString) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// Formats a number of things, such as `1 note` or `2 branches`.
pub fn count(how_many: impl ToString, noun: &str) -> String {
    match number(how_many) {
        one if one == "1" => format!("1 {noun}"),
        many if noun.ends_with("ch") => format!("{many} {noun}es"),
        many => format!("{many} {noun}s"),
    }
}

/// Turns a message of the library's, which starts in lower case, into a sentence.
pub fn sentence(text: &str) -> String {
    let mut chars = text.chars();
    let first = chars.next().into_iter().flat_map(char::to_uppercase);
    let stop = if text.is_empty() || text.ends_with(['.', '"']) { "" } else { "." };
    first.chain(chars).chain(stop.chars()).collect()
}

/// Returns at most `bytes` of the text.
pub fn clip(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// Returns the link to a version on its fact's page.
pub fn link_to(record: &Record) -> String {
    format!("facts/{}?version={}", record.fact(), record.id().short())
}

pub struct Time {
    pub iso: String,
    pub ago: String,
    pub utc: String,
}

impl Time {
    pub fn of(time: Timestamp) -> Self {
        let iso = format!("{:.19}", time.to_string());
        let utc = format!("{} UTC", iso.replace('T', " "));
        Self { iso: iso + "Z", ago: internal::age(time, Timestamp::now()), utc }
    }
}

/// A scope, as a label that leads to its notes.
pub struct Place {
    pub kind: &'static str,
    /// What tells it from its siblings.
    pub name: String,
    /// The workspace and the user that it is under.
    pub within: String,
    pub link: String,
}

impl Place {
    pub fn of(scope: &Scope) -> Self {
        let join = |names: &[Option<&str>]| {
            names.iter().flatten().copied().collect::<Vec<_>>().join(" · ")
        };
        let own = [scope.agent(), scope.session(), scope.branch(), scope.dir(), scope.fleet()];
        let (name, within) = match scope.kind() {
            ScopeKind::Workspace | ScopeKind::User => {
                (join(&[scope.workspace(), scope.user()]), String::new())
            }
            _ => (join(&own), join(&[scope.workspace(), scope.user().filter(|it| *it != "me")])),
        };
        let names = NAMES.into_iter().zip(names_of(scope).map(Option::unwrap_or_default));
        let kind = scope.kind().as_str();
        Self { kind, name, within, link: link("notes", names.chain([("scope", kind)])) }
    }
}

/// A word in a coloured label. The tone is a class of the style sheet.
pub struct Flag {
    pub word: String,
    pub tone: &'static str,
}

impl Flag {
    pub fn new(word: impl ToString, tone: &'static str) -> Self {
        Self { word: word.to_string(), tone }
    }
}

/// One version of a note, on a line or two.
pub struct Note {
    /// A proposal has no page of its own.
    pub link: Option<String>,
    pub id: String,
    pub headline: String,
    pub path: String,
    pub place: Place,
    pub author: String,
    pub time: Time,
    pub flags: Vec<Flag>,
    /// Why it is in this list.
    pub why: String,
    /// The part of it that matched.
    pub passage: String,
}

impl Note {
    pub fn of(record: &Record) -> Self {
        let status = record.status();
        let flags = [
            (status != Status::Live, status.as_str(), "muted"),
            (record.pinned(), "pinned", "accent"),
            (record.divergent(), "divergent", "warn"),
            (record.untrusted(), "untrusted", "bad"),
        ];
        let flags =
            flags.into_iter().filter(|it| it.0).map(|(_, word, tone)| Flag::new(word, tone));
        let headline = match record.headline(HEADLINE_CHARS) {
            _ if status == Status::Erased => "An erased note".to_owned(),
            _ if !record.has_content() => "A forgetting".to_owned(),
            headline if headline.is_empty() => "An empty note".to_owned(),
            headline => headline,
        };
        Self {
            link: (status != Status::Proposed).then(|| link_to(record)),
            id: record.id().short(),
            headline,
            path: record.path().to_owned(),
            place: Place::of(record.scope()),
            author: record.author().to_string(),
            time: Time::of(record.committed()),
            flags: flags.collect(),
            why: String::new(),
            passage: String::new(),
        }
    }
}

/// A named field of a record, with each of its values.
pub struct Field {
    pub name: &'static str,
    pub values: Vec<String>,
}

/// Returns the fields that a record has, besides its text and path.
pub fn fields(record: &Record) -> Vec<Field> {
    let triggers = record.triggers().iter().map(|trigger| {
        let kind = if trigger.kind == TriggerKind::Glob { " (files)" } else { "" };
        let pauses = if trigger.intercept { " (pauses the action)" } else { "" };
        format!("{}{kind}{pauses}", trigger.pattern)
    });
    let evidence = record.evidence().iter().map(|evidence| match evidence {
        Evidence::File { file, quote: Some(quote), .. } => format!("{file} says “{quote}”"),
        Evidence::File { file, .. } => format!("{file} is unchanged"),
        Evidence::Command { command, expect, .. } if expect.is_empty() => format!("$ {command}"),
        Evidence::Command { command, expect, .. } => format!("$ {command} prints “{expect}”"),
        other => format!("{other:?}"),
    });
    let text = |value: Option<&str>| Vec::from_iter(value.map(str::to_owned));
    let time = |value: Option<Timestamp>| Vec::from_iter(value.map(|time| Time::of(time).utc));
    let all = [
        ("Summary", text(record.summary())),
        ("Kind", text(record.kind())),
        ("Triggers", triggers.collect()),
        ("Situations", record.situations().to_vec()),
        ("Evidence", evidence.collect()),
        ("Recheck after", Vec::from_iter(record.recheck_after().map(|when| when.to_string()))),
        ("Expires", time(record.expires())),
        ("Valid from", time(record.valid_from())),
        ("Valid until", time(record.valid_until())),
        ("Metadata", record.metadata().iter().map(|(key, it)| format!("{key}: {it}")).collect()),
    ];
    let given = all.into_iter().filter(|(_, values)| !values.is_empty());
    given.map(|(name, values)| Field { name, values }).collect()
}

/// A session, as a label that leads to its timeline.
pub struct Who {
    pub link: String,
    pub agent: String,
    pub name: String,
    /// Its workspace and branch.
    pub within: String,
}

impl Who {
    pub fn of(session: &Session) -> Self {
        let within = [&session.workspace, &session.branch].map(Option::as_deref);
        Self {
            link: link("session", Self::key(session)),
            agent: session.agent.clone().unwrap_or_else(|| session.user.clone()),
            name: session.name.clone(),
            within: within.into_iter().flatten().collect::<Vec<_>>().join(" · "),
        }
    }

    /// Returns the fields that tell it from every other.
    pub fn key(session: &Session) -> [(&'static str, &str); 4] {
        [
            ("session", &session.name),
            ("user", &session.user),
            ("agent", session.agent.as_deref().unwrap_or_default()),
            ("workspace", session.workspace.as_deref().unwrap_or_default()),
        ]
    }
}

/// The links to the pages before and after.
#[derive(Default)]
pub struct Pager {
    /// A list that cannot be read backwards has this in place of `previous`.
    pub first: Option<String>,
    pub previous: Option<String>,
    pub next: Option<String>,
    pub label: String,
}

impl Pager {
    /// Returns the query's page of `all`, and its links.
    pub fn cut<'a, T>(all: &'a [T], size: usize, page: &str, query: &Params) -> (&'a [T], Self) {
        // The last page may have emptied since the link to it was made.
        let start = query.offset().min(all.len().saturating_sub(1) / size * size);
        let end = all.len().min(start + size);
        let at = |offset: usize| query.link(page, &[("offset", &offset.to_string())]);
        let pager = Self {
            first: None,
            previous: (start > 0).then(|| at(start.saturating_sub(size))),
            next: (end < all.len()).then(|| at(end)),
            label: format!("{}–{} of {}", number(start + 1), number(end), number(all.len())),
        };
        (&all[start..end], pager)
    }
}

/// An error, as its cause and the next step.
#[derive(Clone)]
pub struct Problem {
    pub cause: String,
    pub hint: String,
    /// The records that stood in the way.
    pub records: Vec<(String, String)>,
}

impl Problem {
    pub fn of(error: &Error) -> Self {
        let in_the_way = error.clashes().iter().map(|clash| &clash.theirs).take(10);
        Self {
            cause: sentence(error.cause_text()),
            hint: sentence(error.hint().unwrap_or_default()),
            records: in_the_way.map(|it| (link_to(it), Note::of(it).headline)).collect(),
        }
    }
}
