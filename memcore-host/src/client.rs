//! What memcore needs to know of a coding agent's client.

use std::path::{Path, PathBuf};

use memcore::agent::{Event, Reply};
use memcore::{Location, Result, ScopeKind};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::context::ModelContext;
use crate::findings::Findings;
use crate::git::Repository;
use crate::options::{Options, Who};

/// A program that runs coding agents. It translates, and holds no rule about what they are shown.
pub trait Client: Sync {
    /// Returns its name on the command line.
    fn id(&self) -> &'static str;

    /// Returns its name, as people write it.
    fn name(&self) -> &'static str;

    /// Returns true if this user seems to have it.
    fn is_installed(&self) -> bool;

    /// Returns true if the repository has been set up for it.
    fn is_wired(&self, repository: &Repository) -> bool;

    /// Returns false if it runs memcore wherever it starts, and `dir` has not been set up for it.
    fn is_active_in(&self, _dir: &Path) -> bool {
        true
    }

    /// Returns the agent whose shell started this process, or `None` if it is not this client's.
    /// `named` is the agent that the environment names.
    ///
    /// # Errors
    /// `Denied` if the shell is this client's and the agent is in doubt.
    fn recognise_shell(&self, options: &Options, named: Option<&str>) -> Result<Option<Who>>;

    /// Parses what the client gives its hook. Returns `None` for an event that is of no interest.
    fn parse(&self, input: &[u8]) -> Result<Option<HookInput>>;

    /// Records what the input says of its session, and returns the context that it is about. This
    /// must work while the store cannot be read.
    fn track(&self, input: &HookInput, options: &Options) -> Result<ModelContext>;

    /// Marks the input's session as untrusted, without waiting for a lock if it can. `None` stands
    /// for an input that could not be read, which may have been a web call's.
    fn distrust(&self, input: Option<&HookInput>, store: &Location) -> Result<()>;

    /// Returns the most bytes of text that the client takes from a hook.
    fn max_reply_bytes(&self) -> usize;

    /// Returns what the hook prints for `reply`, if anything.
    fn write_reply(&self, input: &HookInput, reply: &Reply, store: &Location) -> Option<Value>;

    /// Returns the context behind an MCP call, or `None` if the call is not from this client.
    /// `client_name` is what the client called itself, and `meta` is the call's `_meta`.
    ///
    /// # Errors
    /// `Denied` if the call is this client's and the context is in doubt.
    fn identify_mcp_call(
        &self,
        store: &Location,
        client_name: Option<&str>,
        meta: &Map<String, Value>,
    ) -> Result<Option<ModelContext>>;

    /// Returns the options with which the repository was wired, or the defaults.
    fn wired_options(&self, repository: &Repository) -> Result<InitOptions>;

    /// Returns the client's own memory folders, which memcore replaces. That of the workspace is
    /// among them even if it does not exist.
    fn memory_folders(&self, repository: &Repository) -> Result<Vec<MemoryFolder>>;

    /// Returns the files, and folders of files, from which the client would take instructions while
    /// it works in these `folders` of the repository. They need not exist.
    fn instruction_paths(&self, _repository: &Repository, _folders: &[PathBuf]) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Has the client run `program`, the `memcore` command, in this repository.
    fn wire(
        &self,
        repository: &Repository,
        program: &str,
        options: &InitOptions,
        dry_run: bool,
    ) -> Result<Vec<FileChange>>;

    /// Undoes [`wire`](Self::wire), and keeps every other change to the client's settings.
    fn unwire(&self, repository: &Repository, dry_run: bool) -> Result<Vec<FileChange>>;

    /// Checks that the client is wired, and that nothing in its settings defeats that.
    fn examine(&self, repository: &Repository, findings: &mut Findings);

    /// Checks what wiring leaves to the user, such as the client's version.
    /// [`examine`](Self::examine) includes these checks.
    fn cautions(&self, _repository: &Repository, _findings: &mut Findings) {}

    /// Returns false if this process of the client is not the user's own, but part of a program
    /// that only happens to run in their repository.
    fn is_served(&self) -> bool {
        true
    }

    /// Returns the only folder that outlives this machine, if the client's environment names one,
    /// with the name of the variable that says so.
    fn lasting_folder(&self) -> Option<(&'static str, PathBuf)> {
        None
    }
}

/// One event, as a client gave it to its hook.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HookInput {
    /// The client's name for the event.
    pub name: String,
    /// What it means to a conversation, if anything.
    pub event: Option<Event>,
    /// An earlier event whose text the client would have dropped, and takes with this one's.
    pub overdue: Option<Event>,
    /// All that the client sent.
    pub fields: Value,
    /// Whether the client would drop any reply but a pause.
    pub takes_only_pause: bool,
}

impl HookInput {
    /// Creates an input.
    pub fn new(name: impl Into<String>, event: Option<Event>, fields: Value) -> Self {
        Self { name: name.into(), event, overdue: None, fields, takes_only_pause: false }
    }
}

/// What the operator chose at `init`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct InitOptions {
    /// The store, if it is not the default one.
    pub store: Option<String>,
    /// The user, if it is not the default one.
    pub user: Option<String>,
    /// Whether agents are asked to save what they have learned.
    pub capture: bool,
    /// A folder that agents are kept from reading, which is the store's.
    pub hidden: Option<String>,
}

/// A folder of a client's own memory, and the scope that is seen by those who saw the folder.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct MemoryFolder {
    /// Where it is.
    #[serde(serialize_with = "lossy")]
    pub folder: PathBuf,
    /// The kind of scope to import it into.
    pub scope: ScopeKind,
    /// The agent whose folder it is, if it is private.
    pub agent: Option<String>,
    /// The path to import its files under, if they may be named like another folder's. The client
    /// goes on using such a folder, so nothing is handed back to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub under: Option<String>,
}

/// What wiring did, or would do, to a settings file.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct FileChange {
    /// The file.
    #[serde(serialize_with = "lossy")]
    pub file: PathBuf,
    /// `created`, `changed`, `removed` or `unchanged`; `left` for one that may not be touched; or
    /// `kept` for one that other repositories use.
    pub change: &'static str,
    /// What memcore keeps in it.
    #[serde(skip)]
    pub purpose: &'static str,
}

fn lossy<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
