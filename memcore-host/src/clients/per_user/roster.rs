//! Following who is in a session, and who is calling. None of this needs the store to be readable.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::PathBuf;

use memcore::Result;
use serde::{Deserialize, Serialize};

use super::dialect::{Dialect, Kind, Moment, Shell, Step};
use crate::clients::{arguments, process, variable};
use crate::context::{ModelContext, PendingCall, Thread, untrusted_mark};
use crate::failure::another_identity;
use crate::options::Who;
use crate::state::{Folder, Slot};

/// The variable in which a hook's command line gives the client's process.
pub const CLIENT_PID: &str = "MEMCORE_CLIENT_PID";
/// The session of a shell that nothing is known about. Nothing is ever written to its scope.
const UNIDENTIFIED: &str = "unidentified";
const MOST_TASKS: usize = 16;

/// What the hooks have learned of one session.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Session {
    /// The main thread's agent. A subagent has only a session.
    agent: Option<String>,
    /// Where subagents are not named: how many are running, and how many there have been.
    running: u32,
    delegated: u32,
    /// The tasks whose subagents have not all started, each with the subagent that gave it.
    tasks: Vec<(Option<String>, String)>,
    tasks_taken: usize,
    /// How far each thread's history has been looked through for what fires no hook.
    offsets: BTreeMap<String, u64>,
    /// Whether the last look could not tell.
    is_in_doubt: bool,
}

/// One client's sessions, in the state of one store.
pub struct Roster {
    pub dialect: &'static dyn Dialect,
    pub folder: Folder,
}

impl Roster {
    fn slot<T>(&self, kind: &str, name: &str) -> Slot<T> {
        self.folder.slot(kind, &[self.dialect.profile().id, name])
    }

    fn session(&self, root: &str) -> Slot<Session> {
        self.slot("roster", root)
    }

    /// Returns the file that exists once an event has been lost, until the user's next prompt.
    fn gap_mark(&self, root: &str) -> Slot<()> {
        self.slot("gap", root)
    }

    /// Returns the file that names the session which a process of the client has open.
    fn host(&self, pid: u32) -> Option<Slot<String>> {
        Some(self.slot("host", &format!("{pid} {}", process::start_time(pid)?)))
    }

    fn call(&self, token: &str) -> Slot<PendingCall> {
        PendingCall::slot(&self.folder, &format!("{} {token}", self.dialect.profile().id))
    }

    /// Returns the session that a thread belongs to, since subagents may have subagents.
    fn root(&self, thread: &str) -> Result<String> {
        Ok(self.slot("member", thread).get()?.unwrap_or_else(|| thread.to_owned()))
    }

    fn thread(&self, session: &Session, root: &str, subagent: Option<&str>) -> Thread {
        // Any event may now be a subagent's or its parent's, so they share a context that has
        // nothing private. Each new subagent begins another, since it has seen nothing.
        let is_unidentified = !self.dialect.profile().names_subagents
            && (session.running > 0 || self.gap_mark(root).may_exist());
        let shared = is_unidentified.then(|| format!("{UNIDENTIFIED}-{}", session.delegated));
        let subagent_id = shared.or(subagent.map(str::to_owned));
        Thread {
            session_id: root.to_owned(),
            lineage: root.to_owned(),
            agent: session.agent.clone().filter(|_| subagent_id.is_none()),
            subagent_id,
            is_global: false,
            is_in_doubt: session.is_in_doubt,
            is_unidentified,
        }
    }

    /// Marks the session of `thread` as untrusted.
    pub fn distrust(&self, thread: &str) -> Result<()> {
        untrusted_mark(&self.folder, &self.root(thread)?).mark()
    }

    /// Notes that an event of this process's session could not be read.
    pub fn lose_event(&self) -> Result<()> {
        let session = self.session_of(&self.dialect.shell().unwrap_or(Shell::Unsaid))?;
        session.iter().try_for_each(|it| self.distrust(it).and(self.gap_mark(it).mark()))
    }

    /// Records what the step says of its session, and returns who it is about. `named` is the agent
    /// that the operator named, and `token` stands for a call of memcore's own tools.
    pub fn track(
        &self,
        step: &Step<'_>,
        cwd: PathBuf,
        named: Option<&str>,
        token: Option<&str>,
    ) -> Result<ModelContext> {
        let root = self.root(step.session)?;
        let (thread, tasks) = self.follow(step, &root, named).inspect_err(|_| {
            // The error at hand is the one to report.
            let _ = self.gap_mark(&root).mark();
        })?;
        untrusted_mark(&self.folder, &root).touch();
        if let Some(token) = token {
            self.call(token).put(&PendingCall { cwd: cwd.clone(), thread: thread.clone() })?;
        }
        if matches!(step.moment, Moment::Start) {
            self.folder.prune();
        }
        let mut context = ModelContext::new(self.folder.clone(), cwd, thread);
        context.tasks = tasks;
        Ok(context)
    }

    fn follow(
        &self,
        step: &Step<'_>,
        root: &str,
        named: Option<&str>,
    ) -> Result<(Thread, Vec<String>)> {
        if let Some(member) = step.subagent.map(|id| self.slot::<String>("member", id))
            && member.get()?.is_none()
        {
            member.put(&root.to_owned())?;
        }
        if let Some(host) = variable(CLIENT_PID).and_then(|pid| self.host(pid.parse().ok()?)) {
            host.put(&root.to_owned())?;
        }
        let is_damaged = Cell::new(false);
        let change = |session: &mut Session| {
            if is_damaged.get() {
                self.distrust(root).and(self.gap_mark(root).mark())?;
            }
            let agent = named.map(str::to_owned).or(session.agent.clone());
            let is_another = std::mem::replace(&mut session.agent, agent) != session.agent;
            self.look_for_web(session, step, root)?;
            match &step.moment {
                // A call that the user refused has no event at its end.
                Moment::Prompt(_) | Moment::Stop(_) if step.subagent.is_none() => {
                    session.running = 0;
                    self.gap_mark(root).remove();
                }
                Moment::After(tool, _) | Moment::Failed(tool, _) if tool.kind == Kind::Delegate => {
                    session.running = session.running.saturating_sub(1);
                }
                _ => {}
            }
            let thread = self.thread(session, root, step.subagent);
            let state = thread.state(&self.folder);
            let is_new = !state.exists();
            if is_new || is_another {
                state.update(|state| {
                    state.forget_shown();
                    Ok(())
                })?;
            }
            Ok((thread, self.follow_tasks(session, step, is_new)))
        };
        self.session(root).update_noting(|| is_damaged.set(true), change)
    }

    /// Looks before anything can be written, or passed to another thread.
    fn look_for_web(&self, session: &mut Session, step: &Step<'_>, root: &str) -> Result<()> {
        if !matches!(step.moment, Moment::Before(_) | Moment::OwnCall(_) | Moment::Stop(_)) {
            return Ok(());
        }
        let thread = step.subagent.unwrap_or_default().to_owned();
        let has_read = self.dialect.has_read_web(step, session.offsets.entry(thread).or_default());
        session.offsets.retain(|_, offset| *offset > 0);
        session.is_in_doubt = has_read.is_none();
        if has_read == Some(true) { self.distrust(root) } else { Ok(()) }
    }

    /// Returns the tasks that a subagent which is starting may have been given.
    fn follow_tasks(&self, session: &mut Session, step: &Step<'_>, is_new: bool) -> Vec<String> {
        let profile = self.dialect.profile();
        let mut tasks = Vec::new();
        match &step.moment {
            Moment::Before(tool) if tool.kind == Kind::Delegate && !profile.names_subagents => {
                session.running += 1;
                session.delegated += 1;
            }
            // Under the other clients, a subagent's task is its first prompt.
            Moment::Before(tool) if tool.kind == Kind::Delegate && profile.takes_early_text => {
                session.tasks.drain(..session.tasks.len().saturating_sub(MOST_TASKS - 1));
                let task = arguments::words(tool.input);
                session.tasks.push((step.subagent.map(str::to_owned), task));
            }
            Moment::Start if is_new && step.subagent.is_some() => {
                // Which notes match another agent's task would tell of that task.
                if session.tasks.windows(2).all(|pair| pair[0].0 == pair[1].0) {
                    tasks.extend(session.tasks.iter().map(|(_, task)| task.clone()));
                }
                session.tasks_taken += 1;
            }
            Moment::Prompt(_) if step.subagent.is_none() => session.tasks.clear(),
            _ => {}
        }
        if session.tasks_taken >= session.tasks.len() {
            (session.tasks, session.tasks_taken) = (Vec::new(), 0);
        }
        tasks
    }

    /// Notes that a call which was to start a subagent will not run after all.
    pub fn cancel(&self, step: &Step<'_>) -> Result<()> {
        let Moment::Before(tool) = &step.moment else { return Ok(()) };
        if tool.kind != Kind::Delegate {
            return Ok(());
        }
        self.session(&self.root(step.session)?).update(|session| {
            session.running = session.running.saturating_sub(1);
            session.tasks.retain(|(_, task)| *task != arguments::words(tool.input));
            Ok(())
        })
    }

    /// Returns the context that the hook recorded for a token, which serves only once.
    pub fn take_call(&self, token: &str) -> Result<Option<ModelContext>> {
        let slot = self.call(token);
        let call = slot.get()?;
        slot.delete()?;
        Ok(call.map(|call| ModelContext::new(self.folder.clone(), call.cwd, call.thread)))
    }

    /// Returns the session that a shell is in, as far as it says.
    fn session_of(&self, shell: &Shell) -> Result<Option<String>> {
        match shell {
            Shell::Thread(thread, _) | Shell::MainIfKnown(thread) => self.root(thread).map(Some),
            Shell::Unsaid => {
                process::ancestors().find_map(|pid| self.host(pid)?.get().transpose()).transpose()
            }
        }
    }

    pub fn knows(&self, shell: &Shell) -> bool {
        matches!(self.session_of(shell), Ok(Some(root)) if self.session(&root).exists())
    }

    /// Returns whose shell this is. `is_hooked` says that the hook should have seen its session, so
    /// that if it has not, nobody knows what the session has read.
    pub fn who_in(&self, shell: &Shell, named: Option<&str>, is_hooked: bool) -> Result<Who> {
        let unidentified = Who {
            agent: None,
            session: Some(UNIDENTIFIED.to_owned()),
            untrusted: is_hooked,
            is_unidentified: true,
        };
        let Some(root) = self.session_of(shell)? else { return Ok(unidentified) };
        let subagent =
            if let Shell::Thread(_, subagent) = shell { subagent.as_deref() } else { None };
        let named = named.filter(|named| !named.is_empty());
        let session = match (self.session(&root).get()?, shell) {
            (Some(session), _) => session,
            (None, Shell::Thread(..)) => Session {
                agent: named.map(str::to_owned),
                is_in_doubt: is_hooked,
                ..Session::default()
            },
            (None, _) => return Ok(unidentified),
        };
        if named.is_some() && named != session.agent.as_deref() {
            return Err(another_identity().with_hint("leave MEMCORE_AGENT as it was"));
        }
        Ok(self.thread(&session, &root, subagent).who(&self.folder))
    }
}
