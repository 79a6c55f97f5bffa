//! What is asked of both the model and the store, and the form in which both answer.

use std::fmt;

use memcore::{ErrorKind, Mode, NoticeKind, Order, Resolution, ScopeKind, Status};

use super::cast::{Place, Text};
use super::rules::{Quota, SecretPolicy};

/// A record, proposal or grant, by the step that made it. A fact goes by its first record's name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name(pub usize, pub usize);

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.1 == 0 { write!(f, "#{}", self.0) } else { write!(f, "#{}.{}", self.0, self.1) }
    }
}

/// Counted from the start of a run. Whatever expires does so at noon.
pub type Day = i64;
pub type Resolutions = Vec<(Name, Resolution)>;

#[derive(Clone)]
pub struct Step {
    pub number: usize,
    pub who: Text,
    pub in_transaction: bool,
    pub call: Call,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let within = if self.in_transaction { ", in a transaction" } else { "" };
        write!(f, "#{} {}{within}: {:?}", self.number, self.who, self.call)
    }
}

#[derive(Clone, Debug)]
pub enum Call {
    Remember(Note),
    Supersede(Vec<Name>, Note),
    Forget(Vec<Name>, Option<ScopeKind>),
    Withdraw(Name),
    Dispute(Name),
    Promote(Name, ScopeKind, Option<Text>, Resolutions),
    Merge { dry_run: bool, resolve: Resolutions },
    Approve(Name),
    Reject(Name),
    Grant { scope: Option<ScopeKind>, user: Option<Text>, agent: Text, expires: Day },
    Revoke(Name),
    Visit(Name),
    Tool(Place, String, Command),
    Begin,
    Commit,
    Abandon,
    SetPolicy(Place, Mode, Vec<Text>),
    SetQuota(Place, Quota),
    Revert(Name),
    RevertAgent(Text),
    Erase(Name),
    DropScope(Place),
    DropAgent(Text, Text),
    DropUser(Text),
    // Removes a user from one workspace.
    RemoveUser(Text, Text),
    DropWorkspace(Text),
    CollectSessions,
    // Takes the text that was replaced or had expired by the evening of this day.
    CollectText(Day),
    SetSecrets(Place, SecretPolicy),
    // A folder with one file, by its path and text.
    Import(Place, Text, String),
    // Exports a scope, and imports the folder into a new store.
    Export(ScopeKind),
    // Starts a feed.
    Brief,
    // Resumes that feed from its state, and takes its notices.
    CatchUp,
    JumpTo(Day),
    Reopen,
    Reindex,
    Verify,
    Ask(Question),
}

#[derive(Clone, Debug)]
pub enum Command {
    View,
    Create(String),
    Insert(String),
    Replace(String, String),
    Delete,
    Rename(Place, Text),
}

#[derive(Clone, Debug)]
pub enum Question {
    List(Option<ScopeKind>, Option<Moment>),
    Read(Text, Option<ScopeKind>, Option<Moment>),
    Get(Name, Option<Moment>),
    GetFact(Name),
    History(Name),
    Recall(String),
    /// A list of what was true on the evening of this day.
    TrueOn(Day),
    RecallThen(String, Moment),
    /// A list that is read in pages of this size, and then counted.
    Pages(Order, usize),
    /// The old records of the corrections that a text runs against.
    CorrectionsTo(String),
    Surface(String),
    Proposals,
    Grants,
    /// A list, through a visit that was begun earlier.
    Browse(Name),
}

#[derive(Clone, Copy, Debug)]
pub enum Moment {
    CommitOf(Name),
    JustBefore(Name),
    EveningOf(Day),
}

/// A draft.
#[derive(Clone, Default)]
pub struct Note {
    pub text: String,
    pub path: Option<String>,
    pub scope: Option<ScopeKind>,
    pub summary: Option<Text>,
    pub kind: Option<Text>,
    pub expires: Option<Day>,
    pub valid_from: Option<Day>,
    pub valid_until: Option<Day>,
    pub untrusted: bool,
    pub imported: bool,
    pub minor: bool,
    pub repeat: bool,
}

impl fmt::Debug for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.text)?;
        macro_rules! given {
            ($($field:ident),*) => {$(
                if let Some(value) = &self.$field {
                    write!(f, " {}={value:?}", stringify!($field))?;
                }
            )*};
        }
        given!(path, scope, summary, kind, expires, valid_from, valid_until);
        let flags = [("untrusted", self.untrusted), ("minor", self.minor), ("repeat", self.repeat)];
        flags.iter().filter(|(_, is_set)| *is_set).try_for_each(|(name, _)| write!(f, " {name}"))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Content {
    pub text: String,
    pub path: String,
    pub summary: Option<String>,
    pub kind: Option<String>,
    pub expires: Option<Day>,
    pub valid_from: Option<Day>,
    pub valid_until: Option<Day>,
}

impl Content {
    /// With no trace of which path was derived for it, if one was.
    pub fn comparable(mut self) -> Self {
        if self.path.starts_with("note-") {
            self.path = "note-".to_owned();
        }
        self
    }
}

/// A record as a caller is given it.
#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    pub name: Name,
    pub place: Place,
    pub status: Status,
    pub rivals: Vec<Name>,
    pub content: Option<Content>,
    pub author: String,
    pub untrusted: bool,
    pub supersedes: Vec<Name>,
}

impl Seen {
    /// What an export carries of each record: its content, and whether it is untrusted.
    pub fn files(place: Place, records: impl Iterator<Item = (Content, bool)>) -> Vec<Self> {
        let mut files: Vec<_> =
            records.map(|(content, mark)| (content.comparable(), mark)).collect();
        files.sort_by_key(|file| format!("{file:?}"));
        let seen = |(content, untrusted)| Self {
            content: Some(content),
            untrusted,
            ..Self::grant(Name(0, 0), place)
        };
        files.into_iter().map(seen).collect()
    }

    /// A notice about this record. Its status stands for the kind, and its rival for the heir.
    pub fn notice(&self, kind: NoticeKind, current: Option<Name>) -> Self {
        let status = match kind {
            NoticeKind::Corrected => Status::Superseded,
            NoticeKind::Forgotten => Status::Forgotten,
            NoticeKind::Expired => Status::Expired,
            NoticeKind::Contested => Status::Live,
            other => unreachable!("no step leads to {other:?}"),
        };
        Self { status, rivals: current.into_iter().collect(), ..self.clone() }
    }

    pub fn grant(name: Name, place: Place) -> Self {
        let (rivals, supersedes, author) = Default::default();
        Self {
            name,
            place,
            status: Status::Live,
            rivals,
            content: None,
            author,
            untrusted: false,
            supersedes,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub kind: ErrorKind,
    pub current: Option<Box<Seen>>,
    pub clashes: Vec<Name>,
}

impl Refusal {
    pub fn carrying(kind: ErrorKind, current: Seen) -> Self {
        Self { current: Some(Box::new(current)), ..kind.into() }
    }
}

impl From<ErrorKind> for Refusal {
    fn from(kind: ErrorKind) -> Self {
        Self { kind, current: None, clashes: Vec::new() }
    }
}

pub type Outcome<T> = Result<T, Refusal>;
pub type Answer = Outcome<Vec<Seen>>;

pub fn require(holds: bool, otherwise: ErrorKind) -> Outcome<()> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}
