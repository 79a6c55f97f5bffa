//! Setting a repository up for Claude Code, and undoing that.

mod report;

use clap::Args;
use memcore::{Identity, Location, Result, Store};
use memcore_host::clients::ClaudeCode;
use memcore_host::{Client, InitOptions, MemoryFolder, Repository, Workspace, own_path};

use self::report::{Imported, SetUp, Undone};
use crate::context::Context;
use crate::failure::{Outcome, invalid};
use crate::output::{emit, with_progress};

/// Set this repository up for Claude Code
///
/// Adds the hooks and the MCP server for all of its worktrees, imports the built-in auto memory and
/// turns that off. With --workspace, names the workspace, so that several repositories can share
/// one. It can be repeated, and keeps the --store, --user and --capture of earlier runs.
#[derive(Args)]
pub struct Init {
    /// Say what would be done, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Put the settings back. The store and your files stay
    #[arg(long, conflicts_with_all = ["capture", "no_capture"])]
    undo: bool,
    /// When an agent stops after a correction or a long stretch, ask it once to save what is
    /// durable
    #[arg(long)]
    capture: bool,
    /// Stop asking agents to save
    #[arg(long, conflicts_with = "capture")]
    no_capture: bool,
}

impl Init {
    pub fn run(self, context: &Context) -> Outcome {
        context.require_operator()?;
        let repository = Repository::discover(&context.cwd).ok_or_else(|| {
            invalid(format!("{:?} is not in a git repository", context.cwd))
                .with_hint("change to one, or run `git init`")
        })?;
        let client = &ClaudeCode;
        if self.undo {
            let files = client.unwire(&repository, self.dry_run)?;
            let undone = Undone { dry_run: self.dry_run, files };
            emit(context.options.json, &undone, report::describe_undone)
        } else {
            let set_up = self.set_up(context, &repository, client)?;
            emit(context.options.json, &set_up, report::describe_set_up)
        }
    }

    fn set_up(
        &self,
        context: &Context,
        repository: &Repository,
        client: &dyn Client,
    ) -> Result<SetUp> {
        let choices = self.choices(context, client.wired_options(repository)?)?;
        let program = own_path()?;
        // Plan first, so that any problem with the settings is reported before anything is written.
        let mut files = client.wire(repository, &program, &choices, true)?;
        let sources = client.memory_folders(repository)?;
        let (mut workspace, former) = workspace(repository, context.options.workspace.as_deref())?;
        let location = choices
            .store
            .as_ref()
            .map_or_else(Store::default_location, |store| Ok(store.into()))?;
        let mut imports: Vec<_> =
            sources.into_iter().map(|source| Imported { source, report: None }).collect();

        if !self.dry_run {
            let store = Store::open(&location)?;
            let mut identity = Identity::new().root(&repository.root);
            if let Some(user) = &choices.user {
                identity = identity.user(user);
            }
            store.memory(identity.clone())?;
            if Workspace::read(repository).ok().flatten().as_ref() != Some(&workspace) {
                workspace.save(repository, context.options.workspace.is_some())?;
                workspace = Workspace::ensure(repository)?;
            }
            // Auto memory is turned off only once it is in the store.
            for Imported { source: MemoryFolder { folder, scope, agent, .. }, report } in
                &mut imports
            {
                let identity =
                    agent.iter().fold(identity.clone().workspace(&workspace.name), Identity::agent);
                let memory = store.memory(identity)?;
                *report = Some(with_progress("Importing", |progress| {
                    memory.import_dir_with_progress(&folder, *scope, progress)
                })?);
            }
            files = client.wire(repository, &program, &choices, false)?;
        }
        Ok(SetUp {
            dry_run: self.dry_run,
            is_name_provisional: self.dry_run
                && former.is_none()
                && context.options.workspace.is_none(),
            former_workspace: former.filter(|former| *former != workspace.name),
            workspace: workspace.name,
            store: location.to_string(),
            command: program,
            capture: choices.capture,
            files,
            imports,
        })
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
        let store = context.options.store.as_ref().map(absolute_location).transpose()?;
        choices.store = store.or(choices.store);
        choices.user = context.options.user.clone().or(choices.user);
        choices.capture = self.capture || choices.capture && !self.no_capture;
        Ok(choices)
    }
}

/// Returns the workspace to use, and the repository's previous workspace name.
fn workspace(repository: &Repository, name: Option<&str>) -> Result<(Workspace, Option<String>)> {
    let current = match Workspace::read(repository) {
        // Passing `--workspace` is the way to repair a damaged workspace file.
        Err(_) if name.is_some() => None,
        current => current?,
    };
    let mut proposed =
        Workspace::proposed(repository, name.or(current.as_ref().map(|current| &*current.name)))?;
    let Some(current) = current else { return Ok((proposed, None)) };
    proposed.trunk = current.trunk;
    Ok((proposed, Some(current.name)))
}
