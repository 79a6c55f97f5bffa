//! Setting a repository up for Claude Code, and undoing that.

mod report;

use clap::Args;
use memcore::{Identity, Location, Result, Store};

use self::report::{Changed, Imported, SetUp, Undone};
use crate::claude::auto_memory::{self, Source};
use crate::claude::settings::files::{self, Lock, Rewrite};
use crate::claude::settings::wiring::InitOptions;
use crate::claude::settings::{self, Journal, SettingsPaths};
use crate::context::Context;
use crate::failure::{Outcome, invalid};
use crate::git::Repository;
use crate::output::{emit, with_progress};
use crate::workspace::Workspace;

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
        let places = SettingsPaths::of(&repository)?;
        if self.undo {
            emit(context.options.json, &self.undo(&repository, &places)?, report::describe_undone)
        } else {
            emit(
                context.options.json,
                &self.set_up(context, &repository, &places)?,
                report::describe_set_up,
            )
        }
    }

    fn set_up(
        &self,
        context: &Context,
        repository: &Repository,
        places: &SettingsPaths,
    ) -> Result<SetUp> {
        let choices = self.choices(context, places)?;
        let program = settings::program::own_path()?;
        let plan = || {
            let mut journal = Journal::read(repository)?;
            let mut rewrites = vec![
                journal.add(&places.local, &choices.settings(&program))?,
                journal.add(&places.state, &[choices.server(&program, &places.project()?)])?,
            ];
            if rewrites[0].before.is_none() {
                rewrites.push(journal.exclude(&format!("/{}", settings::LOCAL))?);
            }
            Ok((journal.save()?, rewrites))
        };
        // Plan first, so that any problem with the settings is reported before anything is written.
        let (_, mut rewrites) = plan()?;
        let sources = auto_memory::sources(places)?;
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
            for Imported { source: Source { folder, scope, agent }, report } in &mut imports {
                let identity =
                    agent.iter().fold(identity.clone().workspace(&workspace.name), Identity::agent);
                let memory = store.memory(identity)?;
                *report = Some(with_progress("Importing", |progress| {
                    memory.import_dir_with_progress(&folder, *scope, progress)
                })?);
            }
            // Running clients may have rewritten their state since the first plan.
            let _lock = Lock::take(&places.state)?;
            let (journal, planned) = plan()?;
            rewrites = [journal].into_iter().chain(planned).collect();
            files::apply(&rewrites)?;
            rewrites.remove(0);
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
            files: Changed::all(&rewrites, places),
            imports,
        })
    }

    fn choices(&self, context: &Context, places: &SettingsPaths) -> Result<InitOptions> {
        let earlier = InitOptions::found_in(&settings::load(&places.local)?);
        let absolute_location = |store: &Location| {
            if store.has_password() {
                return Err(invalid(
                    "the URL would go into settings and command lines that agents can read",
                )
                .with_hint("take its password out, and put that in ~/.pgpass"));
            }
            // The path must be absolute, because the hook runs in other directories.
            let folder = store.folder().and_then(|folder| std::path::absolute(folder).ok());
            files::as_text(folder.as_deref().unwrap_or(store.expose().as_ref()))
        };
        Ok(InitOptions {
            store: context
                .options
                .store
                .as_ref()
                .map(absolute_location)
                .transpose()?
                .or(earlier.store),
            user: context.options.user.clone().or(earlier.user),
            capture: self.capture || earlier.capture && !self.no_capture,
        })
    }

    fn undo(&self, repository: &Repository, places: &SettingsPaths) -> Result<Undone> {
        let _lock = if self.dry_run { None } else { Lock::take(&places.state)? };
        let mut journal = Journal::read(repository)?;
        let mut rewrites = journal.undo(&places.local)?;
        let changed = Changed::all(&rewrites, places);
        if !self.dry_run {
            rewrites.push(journal.save()?);
            files::apply(&rewrites)?;
            let is_removed =
                |rewrite: &Rewrite| rewrite.file == places.local && rewrite.after.is_none();
            if let Some(folder) = places.local.parent().filter(|_| rewrites.iter().any(is_removed))
            {
                // The removal fails, as intended, if the folder holds anything else.
                let _ = std::fs::remove_dir(folder);
            }
        }
        Ok(Undone { dry_run: self.dry_run, files: changed })
    }
}

/// Returns the workspace to use, and the repository's previous workspace name.
fn workspace(repository: &Repository, name: Option<&str>) -> Result<(Workspace, Option<String>)> {
    let current = match Workspace::read(repository) {
        // Passing `--workspace` is the way to repair a damaged workspace file.
        Err(_) if name.is_some() => None,
        current => current?,
    };
    let proposed =
        Workspace::proposed(repository, name.or(current.as_ref().map(|current| &*current.name)))?;
    Ok(match current {
        Some(current) => (Workspace { trunk: current.trunk, ..proposed }, Some(current.name)),
        None => (proposed, None),
    })
}
