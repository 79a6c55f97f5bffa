//! Setting a repository up for coding agents, and undoing that.

mod clients;
mod folders;
mod joining;
mod meaning;
mod report;
mod several;
mod team;

use std::path::PathBuf;

use clap::Args;
use memcore::{Eagerness, Identity, Location, Result, ScopeKind, Store};
use memcore_host::clients::ClaudeCode;
use memcore_host::{
    Client, Findings, InitOptions, Repository, Verdict, Workspace, own_path, remote,
};

use self::clients::Clients;
use self::folders::Place;
use self::joining::Joining;
use self::meaning::{Meaning, MeaningFlags};
use self::report::{SetUp, Undone};
use self::team::Team;
use crate::context::Context;
use crate::failure::{Failure, Outcome, invalid};
use crate::launcher::client_parser;
use crate::output::emit;

/// Set this repository up for Claude Code, or with --client for other coding agents
///
/// Adds the hooks and the MCP server for all of its worktrees, imports the built-in auto memory and
/// turns that off. With --workspace, names the workspace, so that several repositories can share
/// one. With --fleet, joins a fleet, whose notes reach every repository in it. It can be repeated,
/// and keeps the choices of earlier runs.
#[derive(Args, Clone)]
pub struct Init {
    /// The repositories to set up, or to undo [default: this one]
    #[arg(value_name = "REPOSITORY")]
    repositories: Vec<PathBuf>,
    /// The clients to set up in place of Claude Code, or the only ones to undo
    #[arg(long = "client", value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = client_parser())]
    clients: Vec<&'static dyn Client>,
    /// Say what would be done, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Put the settings back. The store and your files stay
    #[arg(long, conflicts_with_all = ["capture", "no_capture", "hide_store", "no_hide_store"])]
    undo: bool,
    /// With --undo: first write the current notes back to the auto memory folders
    #[arg(long, requires = "undo")]
    export: bool,
    /// Write the workspace's name and shared notes to .memcore, for you to commit. In a clone,
    /// plain `init` then starts with them
    #[arg(long, conflicts_with = "undo")]
    team: bool,
    /// When an agent stops after a correction or a long stretch, ask it once to save what is
    /// durable
    #[arg(long)]
    capture: bool,
    /// Stop asking agents to save
    #[arg(long, conflicts_with = "capture")]
    no_capture: bool,
    /// How readily notes come unasked: triggers, quiet, normal or eager
    #[arg(long, value_name = "LEVEL", conflicts_with = "undo")]
    eagerness: Option<Eagerness>,
    /// Deny the store's folder to Claude Code's file tools and, with sandbox.filesystem.denyRead,
    /// to its sandboxed commands
    #[arg(long)]
    hide_store: bool,
    /// Take those rules out again
    #[arg(long, conflicts_with = "hide_store")]
    no_hide_store: bool,
    /// Leave the fleet. Its notes stay in the store
    #[arg(long, conflicts_with = "undo")]
    no_fleet: bool,
    /// When a session starts, merge the notes of each branch that git has merged, unless they clash
    #[arg(long, conflicts_with = "undo")]
    auto_merge: bool,
    /// Leave such notes for `memcore merge`
    #[arg(long, conflicts_with_all = ["auto_merge", "undo"])]
    no_auto_merge: bool,
    #[command(flatten)]
    meaning: MeaningFlags,
}

impl Init {
    pub fn run(self, context: &Context) -> Outcome {
        context.require_operator()?;
        if !self.repositories.is_empty() {
            return several::run(&self, context);
        }
        let repository = Repository::innermost(&context.cwd)?.ok_or_else(|| {
            invalid(format!("{:?} is not in a git repository", context.cwd))
                .with_hint("change to one, or run `git init`")
        })?;
        if self.undo {
            let undone = self.undo(context, &repository)?;
            emit(context.options.json, &undone, report::describe_undone)?;
            let reports = undone.exports.iter().filter_map(|export| export.report.as_ref());
            let skipped = reports.flat_map(|report| &report.skipped).next();
            skipped.map_or(Ok(()), |file| Err(Failure::Reported(file.kind)))
        } else {
            let set_up = self.set_up(context, &repository)?;
            emit(context.options.json, &set_up, report::describe_set_up)
        }
    }

    fn set_up(&self, context: &Context, repository: &Repository) -> Result<SetUp> {
        let client = Clients::to_set_up(&self.clients, repository);
        let named = context.given.workspace.as_deref();
        let current = match Workspace::read(repository) {
            // Passing `--workspace` is the way to repair a damaged workspace file.
            Err(_) if named.is_some() => None,
            current => current?,
        };
        let earlier = earlier_choices(client.wired_options(repository)?, current.as_ref());
        let mut choices = self.choices(context, earlier.clone())?;
        let was_hidden = current.as_ref().is_some_and(|current| current.hides_store);
        if self.hide_store || was_hidden && !self.no_hide_store {
            choices.hidden = Some(folder_to_hide(&location(&choices)?)?);
        }
        let eagerness = self.eagerness.or(current.as_ref().and_then(|it| it.eagerness));
        let server = Joining::at(&location(&choices)?, self, context)?;
        let fleet = self.fleet(context, current.as_ref())?;
        let fleet = server.as_ref().map_or(fleet, |server| server.token.fleet.clone());
        let named = server.as_ref().map_or(named, |server| server.token.workspace.as_deref());
        let auto_merge = self.auto_merge
            || !self.no_auto_merge && current.as_ref().is_some_and(|current| current.auto_merge);
        let program = own_path()?;
        // Plan first, so that any problem with the settings is reported before anything is written.
        let mut files = client.wire(repository, &program, &choices, true)?;
        let sources = client.memory_folders(repository)?;
        let has_name = current.is_some() || named.is_some();
        let mut team = Team::plan(self.team, repository, &location(&choices)?, has_name)?;
        team = team.filter(|_| server.is_none());
        let teams_name = team.as_ref().and_then(|team| team.name.clone());
        let named = named.or(teams_name.as_deref());
        let mut workspace = workspace(repository, current.as_ref(), named)?;
        let given = context.given.embedder.as_deref();
        let embedder = self.meaning.choose(given, workspace.embedder.as_deref(), self.dry_run)?;
        let embedder = embedder.filter(|_| server.is_none());

        let open = |at| if server.is_some() { Ok(Store::in_memory()) } else { Store::open(at) };
        let store = (!self.dry_run).then(|| open(location(&choices)?)).transpose()?;
        if let Some(store) = &store {
            store.memory(Place::new(repository, &choices, &workspace)?.identity(None))?;
            if current.as_ref() != Some(&workspace) {
                workspace.save(repository, current.is_some() || named.is_some())?;
                workspace = Workspace::ensure(repository)?;
            }
        }
        let place = Place::new(repository, &choices, &workspace)?;
        let former = current.as_ref().map(|it| Place::new(repository, &earlier, it)).transpose()?;
        // Auto memory is turned off only once it is in the store.
        let imports = place.import(store.as_ref(), sources, former.as_ref(), &mut workspace)?;
        if let Some(store) = &store {
            server.iter().try_for_each(|server| server.send(store, current.as_ref()))?;
            files = client.wire(repository, &program, &choices, false)?;
            workspace.store.clone_from(&choices.store);
            workspace.user.clone_from(&choices.user);
            workspace.eagerness = eagerness;
            workspace.fleet.clone_from(&fleet);
            workspace.auto_merge = auto_merge;
            workspace.embedder.clone_from(&embedder);
            workspace.hides_store = choices.hidden.is_some();
            workspace.team |= team.is_some();
            workspace.save(repository, true)?;
            claim_branches(store, repository, &workspace)?;
            named.iter().try_for_each(|it| memcore_host::team::claim_name(&place.location, it))?;
            if let Some(team) = &mut team {
                let memory = store.memory(place.identity(None))?;
                team.carry_out(repository, &workspace, &memory, &place.location)?;
            }
        }
        let mut cautions = Findings::default();
        client.cautions(repository, &mut cautions);
        cautions.findings.retain(|finding| finding.status != Verdict::Ok);
        // This comes last, because it can take long and may be interrupted.
        let filled = store.is_some().then_some(&place.location);
        let meaning = embedder.map(|command| Meaning::start(command, filled, &mut cautions));
        Ok(SetUp {
            dry_run: self.dry_run,
            clients: client.ids(),
            is_name_provisional: self.dry_run && current.is_none() && named.is_none(),
            former_fleet: (current.as_ref().and_then(|it| it.fleet.clone()))
                .filter(|former| Some(former) != fleet.as_ref()),
            fleet,
            auto_merge,
            former_workspace: current.map(|it| it.name).filter(|former| *former != workspace.name),
            workspace: workspace.name,
            store: place.location.to_string(),
            command: program,
            capture: choices.capture,
            eagerness: eagerness.unwrap_or_default(),
            meaning,
            files,
            imports,
            team,
            cautions,
        })
    }

    fn undo(&self, context: &Context, repository: &Repository) -> Result<Undone> {
        let client = Clients::to_undo(&self.clients, repository);
        let is_last = client.are_all(repository);
        // A damaged workspace file must not keep the settings from being put back.
        let current = match Workspace::read(repository) {
            Err(_) if !self.export => None,
            current => current?,
        };
        let earlier = client.wired_options(repository);
        let earlier = earlier_choices(
            if self.export { earlier? } else { earlier.unwrap_or_default() },
            current.as_ref(),
        );
        let has_auto_memory = client.ids().contains(&ClaudeCode.id())
            && (ClaudeCode.is_wired(repository) || !repository.is_initialised());
        // An export needs the store itself.
        let is_served = earlier.store.as_ref().is_some_and(|it| remote::is_server(&it.into()));
        let hand_back =
            (!self.export && has_auto_memory && !is_served).then(|| hand_back(&earlier, is_last));
        let (mut workspace, mut exports) = (current.clone(), Vec::new());
        if let Some(workspace) = workspace.as_mut().filter(|_| self.export) {
            let place = Place::new(repository, &self.choices(context, earlier)?, workspace)?;
            exports = place.export(client.memory_folders(repository)?, self.dry_run, workspace)?;
        }
        let files = client.unwire(repository, self.dry_run)?;
        if let Some(mut workspace) = workspace.filter(|_| !self.dry_run) {
            // The clients that remain go on with the same choices.
            if is_last {
                (workspace.store, workspace.user, workspace.hides_store) = (None, None, false);
                workspace.eagerness = None;
                workspace.team = false;
                (workspace.fleet, workspace.auto_merge) = (None, false);
                workspace.embedder = None;
            }
            if current.as_ref() != Some(&workspace) {
                workspace.save(repository, true)?;
            }
        }
        let former_fleet = current.and_then(|current| current.fleet).filter(|_| is_last);
        Ok(Undone { dry_run: self.dry_run, former_fleet, files, exports, hand_back })
    }

    /// Returns the fleet to be in: the one that is named, or else the current one.
    fn fleet(&self, context: &Context, current: Option<&Workspace>) -> Result<Option<String>> {
        let named = context.given.fleet.clone();
        if self.no_fleet && named.is_some() {
            return Err(invalid("--no-fleet was given, and so was a fleet")
                .with_hint("leave out --fleet, and unset MEMCORE_FLEET"));
        }
        if let Some(name) = &named {
            Identity::new().fleet(name).scope(ScopeKind::Fleet)?;
        }
        Ok(named.or_else(|| current?.fleet.clone()).filter(|_| !self.no_fleet))
    }

    fn choices(&self, context: &Context, mut choices: InitOptions) -> Result<InitOptions> {
        let absolute_location = |store: &Location| {
            if store.has_password() {
                return Err(invalid(
                    "the URL would go into settings and command lines that agents can read",
                )
                .with_hint("take its password out, and put that in ~/.pgpass"));
            }
            // The path must be absolute, because the hook runs in other directories.
            let folder = store.folder().and_then(|folder| std::path::absolute(folder).ok());
            let path = folder.as_deref().unwrap_or(store.expose().as_ref());
            path.to_str().map(str::to_owned).ok_or_else(|| {
                invalid(format!("{path:?} is not Unicode, so settings cannot name it"))
                    .with_hint("rename it")
            })
        };
        let store = context.given.store.as_ref().map(absolute_location).transpose()?;
        choices.store = store.or(choices.store);
        choices.user = context.given.user.clone().or(choices.user);
        choices.capture = self.capture || choices.capture && !self.no_capture;
        Ok(choices)
    }
}

/// The workspace file outlasts the settings, which `git clean` removes.
fn earlier_choices(mut wired: InitOptions, workspace: Option<&Workspace>) -> InitOptions {
    wired.store = wired.store.or(workspace.and_then(|it| it.store.clone()));
    wired.user = wired.user.or(workspace.and_then(|it| it.user.clone()));
    wired
}

fn location(choices: &InitOptions) -> Result<Location> {
    choices.store.as_ref().map_or_else(Store::default_location, |store| Ok(store.into()))
}

/// Returns the store's folder as the client's rules must name it, with no link or `..` in it.
fn folder_to_hide(store: &Location) -> Result<String> {
    let folder = store.folder().map(super::doctor::resolved);
    let folder = folder.and_then(|folder| folder.into_os_string().into_string().ok());
    folder.filter(|it| it.starts_with('/') && !it.contains(['*', '?', '[', ']'])).ok_or_else(|| {
        invalid(format!("{store} is not a folder that Claude Code's rules can name"))
            .with_hint("pass --no-hide-store, or use a folder with no *, ? or [ ] in its path")
    })
}

/// Returns the command that hands the notes back once the choices are forgotten.
fn hand_back(choices: &InitOptions, is_last: bool) -> String {
    let mut command = "memcore init --undo --export".to_owned();
    command += if is_last { "" } else { " --client claude-code" };
    for (flag, value) in [("--store", &choices.store), ("--user", &choices.user)] {
        command.extend(value.iter().map(|value| format!(" {flag}={}", shell_words::quote(value))));
    }
    command
}

/// Returns the workspace to use: the current one, under the new name if there is one.
fn workspace(
    repository: &Repository,
    current: Option<&Workspace>,
    name: Option<&str>,
) -> Result<Workspace> {
    let proposed = Workspace::proposed(repository, name.or(current.map(|it| &*it.name)))?;
    let Some(mut workspace) = current.cloned() else { return Ok(proposed) };
    workspace.name = proposed.name;
    workspace.trunk = workspace.current_trunk(repository).or(workspace.trunk);
    Ok(workspace)
}

/// Ties each branch that already has notes to them, so that they follow it if it is renamed.
fn claim_branches(store: &Store, repository: &Repository, workspace: &Workspace) -> Result<()> {
    let scopes = store.admin().scopes()?;
    let own = scopes.iter().filter(|info| info.scope.workspace() == Some(&workspace.name));
    own.filter_map(|info| info.scope.branch())
        .try_for_each(|branch| workspace.claim_branch(repository, branch))
}
