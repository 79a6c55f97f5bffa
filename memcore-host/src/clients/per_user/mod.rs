//! The clients whose hooks are installed per user, since no linked worktree reads a project's own.
//!
//! Such a hook runs wherever the client does, and so does nothing outside a repository that `init`
//! has set up for that client. A [`Dialect`] holds what differs among them.

pub mod dialect;
mod enrolment;
mod events;
mod roster;
pub mod server_table;
mod wire;

use std::path::{Path, PathBuf};

use memcore::agent::Reply;
use memcore::internal::random_hex;
use memcore::{Error, Location, Result};
use serde_json::{Map, Value};

use self::dialect::{Dialect, Moment, Step};
pub use self::roster::CLIENT_PID;
use self::roster::Roster;
use super::state_of_shell;
use crate::client::{Client, FileChange, HookInput, InitOptions, MemoryFolder};
use crate::context::{ModelContext, unannounced_call};
use crate::failure::invalid;
use crate::findings::Findings;
use crate::git::Repository;
use crate::json;
use crate::options::{Options, Who};
use crate::program::locate;
use crate::state::Folder;

/// The field that `parse` adds to the input before a call of memcore's own tools.
const TOKEN: &str = "memcore_token";

pub struct PerUser(pub &'static dyn Dialect);

impl PerUser {
    fn roster(&self, store: &Location) -> Result<Roster> {
        Ok(Roster { dialect: self.0, folder: Folder::of(store)? })
    }

    fn step<'a>(&self, input: &'a HookInput) -> Result<Step<'a>> {
        self.0
            .step(&input.fields)?
            .ok_or_else(|| invalid("the hook's input is of an unknown event"))
    }
}

fn here() -> PathBuf {
    std::env::current_dir().unwrap_or_default()
}

/// An agent that steps out of every repository is still at work on its project.
fn place(fields: &Value) -> PathBuf {
    let cwd = dialect::text(&fields["cwd"]).map(PathBuf::from);
    cwd.filter(|cwd| !matches!(Repository::discover(cwd), Ok(None))).unwrap_or_else(here)
}

impl Client for PerUser {
    fn id(&self) -> &'static str {
        self.0.profile().id
    }

    fn name(&self) -> &'static str {
        self.0.profile().name
    }

    fn is_installed(&self) -> bool {
        locate(self.id()).is_some() || self.0.folder().is_ok_and(|folder| folder.is_dir())
    }

    fn is_wired(&self, repository: &Repository) -> bool {
        matches!(enrolment::of(repository, self.id()), Ok(Some(_)))
    }

    fn is_active_in(&self, dir: &Path) -> bool {
        matches!(Repository::discover(dir), Ok(Some(repository)) if self.is_wired(&repository))
    }

    fn recognise_shell(&self, options: &Options, named: Option<&str>) -> Result<Option<Who>> {
        let Some(shell) = self.0.shell() else { return Ok(None) };
        let roster = |folder: &Folder| Roster { dialect: self.0, folder: folder.clone() };
        let roster = roster(&state_of_shell(options, |folder| roster(folder).knows(&shell))?);
        roster.who_in(&shell, named, self.is_active_in(&here())).map(Some)
    }

    fn parse(&self, input: &[u8]) -> Result<Option<HookInput>> {
        let hinted = |error: Error| error.with_hint(format!("it takes a {} event", self.name()));
        let mut fields = json::parse_input(input).map_err(hinted)?;
        let cwd = place(&fields);
        let step = self.0.step(&fields).map_err(hinted)?;
        let Some(step) = step.filter(|_| self.is_active_in(&cwd)) else { return Ok(None) };
        let (overdue, event) = events::translate(self.0, &step, &cwd).unzip();
        let is_early = matches!(step.moment, Moment::Start | Moment::Reset | Moment::Before(_));
        let takes_only_pause = step.drops_text || (is_early && !self.0.profile().takes_early_text);
        let token = match step.moment {
            Moment::OwnCall(given) => Some(given.map_or_else(random_hex::<16>, Ok)?),
            _ => None,
        };
        let name = step.name;
        if let Some(fields) = fields.as_object_mut() {
            fields.insert(TOKEN.to_owned(), token.into());
        }
        Ok(Some(HookInput { name, event, overdue: overdue.flatten(), fields, takes_only_pause }))
    }

    fn track(&self, input: &HookInput, options: &Options) -> Result<ModelContext> {
        let named = options.agent.as_deref().filter(|agent| !agent.is_empty());
        let (cwd, token) = (place(&input.fields), input.fields[TOKEN].as_str());
        self.roster(&options.store_location()?)?.track(&self.step(input)?, cwd, named, token)
    }

    fn distrust(&self, input: Option<&HookInput>, store: &Location) -> Result<()> {
        match input {
            Some(input) => self.roster(store)?.distrust(self.step(input)?.session),
            None => self.roster(store)?.lose_event(),
        }
    }

    fn max_reply_bytes(&self) -> usize {
        self.0.profile().max_reply_bytes
    }

    /// No reply allows a call, since that would skip the user's permission prompt.
    fn write_reply(&self, input: &HookInput, reply: &Reply, store: &Location) -> Option<Value> {
        let step = self.step(input).ok()?;
        match reply {
            Reply::Nothing => self.0.pass_token(&step, input.fields[TOKEN].as_str()?),
            _ if matches!(step.moment, Moment::Stop(_)) => Some(dialect::another_turn(reply)),
            Reply::Add(text) => Some(self.0.add(&step, text)),
            Reply::Pause(reason) => {
                // The pause is on record, so it must be given whether or not this works.
                let _ = self.roster(store).and_then(|roster| roster.cancel(&step));
                Some(self.0.deny(reason))
            }
        }
    }

    /// Where the client is not set up, it is a plain MCP client, whose server's flags name it.
    fn identify_mcp_call(
        &self,
        store: &Location,
        client_name: Option<&str>,
        meta: &Map<String, Value>,
    ) -> Result<Option<ModelContext>> {
        if client_name != Some(self.0.profile().mcp_name) || !self.is_active_in(&here()) {
            return Ok(None);
        }
        let token = self.0.token_in(meta).ok_or_else(unannounced_call)?;
        self.roster(store)?.take_call(&token)?.ok_or_else(unannounced_call).map(Some)
    }

    /// The store and the user are in the workspace's file.
    fn wired_options(&self, repository: &Repository) -> Result<InitOptions> {
        let capture = enrolment::of(repository, self.id())?.is_some_and(|it| it.capture);
        Ok(InitOptions { capture, ..InitOptions::default() })
    }

    fn memory_folders(&self, repository: &Repository) -> Result<Vec<MemoryFolder>> {
        self.0.memory_folders(repository)
    }

    fn instruction_paths(&self, repository: &Repository, folders: &[PathBuf]) -> Vec<PathBuf> {
        let (projects, users) = self.0.profile().instructions;
        let own = self.0.folder().ok().filter(|_| self.is_wired(repository));
        let users = own.iter().flat_map(|folder| users.iter().map(|name| folder.join(name)));
        let projects = folders.iter().flat_map(|it| projects.iter().map(|name| it.join(name)));
        projects.chain(users).collect()
    }

    fn wire(
        &self,
        repository: &Repository,
        program: &str,
        options: &InitOptions,
        dry_run: bool,
    ) -> Result<Vec<FileChange>> {
        wire::wire(self.0, repository, program, options, dry_run)
    }

    fn unwire(&self, repository: &Repository, dry_run: bool) -> Result<Vec<FileChange>> {
        wire::unwire(self.0, repository, dry_run)
    }

    fn examine(&self, repository: &Repository, findings: &mut Findings) {
        findings.check(self.id(), |check| {
            if wire::examine(check, self.0, repository)? {
                self.0.examine(check, &self.0.folder()?, repository)?;
            }
            Ok("the hooks and the server are in your settings".to_owned())
        });
    }

    fn cautions(&self, _: &Repository, findings: &mut Findings) {
        findings.check(self.id(), |check| {
            check.note(self.0.profile().advice);
            Ok(String::new())
        });
    }
}
