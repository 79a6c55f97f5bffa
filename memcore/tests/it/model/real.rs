//! Makes a step's call on the real store.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use memcore::{
    Budget, Cue, Draft, Error, ErrorKind, Filter, Gc, Grant, Identity, LogFilter, Memory, Merge,
    Order, Promotion, Query, Record, Store, Terms, Tool, Transaction, Visit,
};
use serde_json::json;

use super::cast::{self, CAST, Place, Text};
use super::folders;
use super::names::Names;
use super::rules::KEY;
use super::step::{Call, Command, Day, Moment, Name, Note, Question, Seen, Step};
use crate::support::{DAY, Fixture};

/// Room for all that a sequence can write.
const AMPLE: Budget = Budget::new(5000, 500_000);

static FINGERPRINT: LazyLock<String> = LazyLock::new(|| {
    let memory = Store::in_memory().memory(Identity::new().agent("a")).unwrap();
    memory.remember(KEY.as_str()).unwrap_err().fingerprint().unwrap().to_owned()
});

/// What the store said, before its ids are given the model's names.
pub enum Reply {
    Records(Vec<Record>),
    Grants(Vec<Grant>),
    /// Those of a dry run.
    Clashes(Vec<memcore::Clash>),
    /// Notices or files, which are in the model's form already.
    Seen(Vec<Seen>),
}

pub struct Real {
    fixture: Option<Fixture>,
    day: Day,
    handles: BTreeMap<Text, (Memory, Tool)>,
    transactions: BTreeMap<Text, Transaction>,
    visits: BTreeMap<(Text, Name), Visit>,
    /// Each feed's state, and the records of its briefing.
    feeds: BTreeMap<Text, (String, Vec<Record>)>,
    pub names: Names,
}

/// The calls that a handle and a transaction have in common. Any other gives `None`.
macro_rules! call_on {
    ($handle:expr, $call:expr, $names:expr) => {{
        let (handle, names): (_, &Names) = ($handle, $names);
        let one = |record: memcore::Result<Record>| Some(record.map(|record| vec![record]));
        match $call {
            Call::Remember(note) => one(handle.remember(draft(note, names))),
            Call::Supersede(olds, note) => {
                one(handle.supersede(names.ids(olds), draft(note, names)))
            }
            Call::Forget(olds, scope) => one(handle.forget(names.ids(olds), *scope)),
            Call::Withdraw(name) => one(handle.withdraw(names.id(*name))),
            Call::Dispute(name) => one(handle.dispute(names.id(*name), "it failed")),
            Call::Promote(name, to, path, resolve) => {
                let to = path.iter().fold(Promotion::to(*to), |to, path| to.path(*path));
                let to =
                    resolve.iter().fold(to, |to, (clash, how)| to.resolve(names.id(*clash), *how));
                one(handle.promote(names.id(*name), to))
            }
            Call::Ask(Question::List(scope, None)) => {
                Some(handle.list(Filter::new().scope(*scope)))
            }
            Call::Ask(Question::Read(path, scope, None)) => one(handle.read(path, *scope)),
            Call::Ask(Question::Get(name, None)) => one(handle.get(names.id(*name))),
            Call::Ask(Question::GetFact(fact)) => one(handle.get(names.fact(*fact))),
            Call::Ask(Question::History(name)) => Some(handle.history(names.id(*name))),
            Call::Ask(Question::Recall(word)) => {
                let hits = handle.recall(Query::new(word).limit(1000));
                Some(hits.map(|hits| hits.into_iter().map(|hit| hit.record).collect()))
            }
            _ => None,
        }
    }};
}

fn draft(note: &Note, names: &Names) -> Draft {
    let draft = Draft::new(&note.text).scope(note.scope).untrusted(note.untrusted);
    let draft = draft.minor(note.minor).repeat(note.repeat);
    let draft = note.path.iter().fold(draft, Draft::path);
    let draft = note.summary.into_iter().fold(draft, Draft::summary);
    let draft = note.kind.into_iter().fold(draft, Draft::kind);
    let noon = |day| names.noon(day);
    let draft = note.valid_from.map(noon).into_iter().fold(draft, Draft::valid_from);
    let draft = note.valid_until.map(noon).into_iter().fold(draft, Draft::valid_until);
    note.expires.into_iter().fold(draft, |draft, day| draft.expires(names.noon(day)))
}

fn in_pages(memory: &Memory, order: Order, size: usize) -> memcore::Result<Vec<Record>> {
    let mut records = Vec::<Record>::new();
    loop {
        let filter = Filter::new().order(order).limit(size);
        let page = memory.list(records.last().into_iter().fold(filter, Filter::after))?;
        let is_last = page.len() < size;
        records.extend(page);
        if is_last {
            assert_eq!(memory.count(Filter::new())?, records.len());
            return Ok(records);
        }
    }
}

impl Real {
    pub fn new() -> Self {
        let (handles, transactions, visits, feeds) = Default::default();
        let in_memory = std::env::var("MEMCORE_MODEL_IN_MEMORY").is_ok_and(|value| value == "1");
        let mut real = Self {
            names: Names::new(),
            fixture: Some(if in_memory { Fixture::in_memory() } else { Fixture::new() }),
            day: 0,
            handles,
            transactions,
            visits,
            feeds,
        };
        real.make_handles();
        real
    }

    pub fn store(&self) -> &Store {
        &self.fixture.as_ref().unwrap().store
    }

    fn make_handles(&mut self) {
        for (name, who) in CAST {
            let store = self.store();
            let memory = if who.operator {
                store.admin().memory(who.identity())
            } else {
                store.memory(who.identity())
            };
            let memory = memory.unwrap();
            self.handles.insert(name, (memory.clone(), memory.tool()));
        }
    }

    pub fn reply(&mut self, step: &Step) -> memcore::Result<Reply> {
        let common = match step.in_transaction {
            true => call_on!(self.transactions.get_mut(step.who).unwrap(), &step.call, &self.names),
            false => call_on!(&self.handles[step.who].0, &step.call, &self.names),
        };
        if let Some(records) = common {
            return records.map(Reply::Records);
        }
        match &step.call {
            Call::Abandon => _ = self.transactions.remove(step.who),
            Call::JumpTo(day) => {
                let (fixture, span) =
                    (self.fixture.as_ref().unwrap(), DAY * day.abs_diff(self.day) as u32);
                if *day > self.day {
                    fixture.skip(span)
                } else {
                    fixture.rewind(span)
                }
                self.day = *day;
            }
            Call::Reopen => {
                (self.handles, self.transactions, self.visits) = Default::default();
                self.fixture = self.fixture.take().map(Fixture::reopen);
                self.make_handles();
            }
            _ => return self.call(step),
        }
        Ok(Reply::Records(Vec::new()))
    }

    fn call(&mut self, step: &Step) -> memcore::Result<Reply> {
        let (admin, names, (memory, _)) =
            (self.store().admin(), &self.names, &self.handles[step.who]);
        let (is_operator, mut records) = (cast::who(step.who).operator, Vec::new());
        match &step.call {
            Call::Ask(question) => return self.ask(step.who, question),
            Call::Merge { dry_run, resolve } => {
                let merge = resolve.iter().fold(Merge::new(), |merge, (clash, how)| {
                    merge.resolve(names.id(*clash), *how)
                });
                let report = memory.merge(merge.dry_run(*dry_run))?;
                return Ok(if report.clashes.is_empty() {
                    Reply::Records(report.records)
                } else {
                    Reply::Clashes(report.clashes)
                });
            }
            Call::Grant { scope, user, agent, expires } => {
                let terms = user.iter().fold(Terms::to(*agent), |terms, user| terms.user(*user));
                return Ok(Reply::Grants(vec![
                    memory.grant(terms.scope(*scope).expires(names.noon(*expires)))?,
                ]));
            }
            Call::Approve(name) if is_operator => records = admin.approve(names.id(*name))?,
            Call::Approve(name) => records = memory.approve(names.id(*name))?,
            Call::Reject(name) if is_operator => admin.reject(names.id(*name), "no")?,
            Call::Reject(name) => memory.reject(names.id(*name), "no")?,
            Call::Revoke(name) => memory.revoke(names.grant(*name))?,
            Call::Visit(name) => {
                _ = self.visits.insert((step.who, *name), memory.visit(names.grant(*name))?)
            }
            Call::Tool(place, path, command) => {
                records = self.run_tool(step.who, *place, path, command)?
            }
            Call::Begin => _ = self.transactions.insert(step.who, memory.transaction()?),
            Call::Commit => records = self.transactions.remove(step.who).unwrap().commit()?,
            Call::SetPolicy(place, mode, reviewers) => {
                admin.update_policy(&place.scope(), |policy| {
                    (policy.mode, policy.reviewers) =
                        (*mode, reviewers.iter().map(|name| (*name).into()).collect());
                })?;
            }
            Call::SetQuota(place, quota) => {
                admin
                    .update_policy(&place.scope(), |it| [it.max_records, it.max_bytes] = *quota)?;
            }
            Call::Revert(name) => _ = admin.revert(names.id(*name))?,
            Call::RevertAgent(agent) => _ = admin.revert_all(LogFilter::new().agent(*agent))?,
            Call::Erase(name) => _ = admin.erase(names.id(*name))?,
            Call::DropScope(place) => admin.drop_scope(&place.scope())?,
            Call::DropAgent(user, agent) => _ = admin.drop_agent(user, agent)?,
            Call::DropUser(user) => _ = admin.drop_user(user)?,
            Call::RemoveUser(user, workspace) => _ = admin.remove_user(user, Some(workspace))?,
            Call::DropWorkspace(workspace) => _ = admin.drop_workspace(workspace)?,
            Call::CollectSessions => _ = admin.gc(Gc::new().idle(DAY / 2))?,
            Call::CollectText(day) => {
                let cutoff = names.time(Moment::EveningOf(*day));
                admin.gc(Gc::new().idle(1000 * DAY).old_text(cutoff))?;
            }
            Call::SetSecrets(place, chosen) => {
                admin.update_policy(&place.scope(), |policy| {
                    policy.on_secret = chosen.on_secret;
                    policy.allowed_secrets =
                        Vec::from_iter(chosen.allows_the_key.then(|| FINGERPRINT.clone()));
                })?;
            }
            Call::Import(place, path, text) => {
                folders::import(memory, place.kind(), (path, text), names.noon(1000))?
            }
            Call::Export(scope) => {
                let place = cast::who(step.who).place(*scope);
                return folders::round_trip(memory, *scope, place, names).map(Reply::Seen);
            }
            Call::Brief => {
                let mut feed = memory.feed();
                records = feed.briefing_within(AMPLE)?.records;
                self.feeds.insert(step.who, (feed.state(), records.clone()));
            }
            Call::CatchUp => {
                let (state, briefed) = self.feeds.remove(step.who).unwrap();
                let delivery = memory.resume_feed(&state)?.surface(Cue::new("").budget(AMPLE))?;
                let notices = delivery.notices.iter().map(|notice| {
                    let then = briefed.iter().find(|then| then.id().short() == notice.shown);
                    let current = notice.current.as_ref().map(|now| names.name(now.id()));
                    names.seen(then.unwrap()).notice(notice.kind, current)
                });
                return Ok(Reply::Seen(notices.collect()));
            }
            Call::Reindex => admin.reindex()?,
            Call::Verify => {
                if let Some(problem) = admin.verify()?.problems.first() {
                    return Err(Error::new(ErrorKind::Corrupt, format!("{problem:?}")));
                }
            }
            other => unreachable!("{other:?} has been dealt with"),
        }
        Ok(Reply::Records(records))
    }

    fn ask(&self, who: Text, question: &Question) -> memcore::Result<Reply> {
        let (memory, names) = (&self.handles[who].0, &self.names);
        Ok(Reply::Records(match question {
            Question::List(scope, Some(at)) => {
                memory.as_of(names.time(*at)).list(Filter::new().scope(*scope))?
            }
            Question::Read(path, scope, Some(at)) => {
                vec![memory.as_of(names.time(*at)).read(path, *scope)?]
            }
            Question::Get(name, Some(at)) => {
                vec![memory.as_of(names.time(*at)).get(names.id(*name))?]
            }
            Question::TrueOn(day) => {
                memory.list(Filter::new().valid_at(names.time(Moment::EveningOf(*day))))?
            }
            Question::RecallThen(word, at) => {
                let hits = memory.as_of(names.time(*at)).recall(Query::new(word).limit(1000))?;
                hits.into_iter().map(|hit| hit.record).collect()
            }
            Question::Pages(order, size) => in_pages(memory, *order, *size)?,
            Question::CorrectionsTo(text) => {
                memory.corrections_to(text)?.into_iter().map(|found| found.old).collect()
            }
            Question::Proposals => {
                memory.proposals()?.into_iter().map(|mut it| it.records.remove(0)).collect()
            }
            Question::Surface(word) => memory.feed().surface(word.as_str())?.records,
            Question::Grants => return memory.grants().map(Reply::Grants),
            Question::Browse(grant) => self.visits[&(who, *grant)].list(Filter::new())?,
            other => unreachable!("{other:?} has been dealt with"),
        }))
    }

    fn run_tool(
        &self,
        who: Text,
        place: Place,
        path: &str,
        command: &Command,
    ) -> memcore::Result<Vec<Record>> {
        let mounted = |place: Place, path: &str| match cast::who(who).home() == Some(place) {
            true => format!("/memories/{path}"),
            false => format!("/memories/@{}/{path}", place.kind()),
        };
        let path = mounted(place, path);
        let result = self.handles[who].1.run(&match command {
            Command::View => json!({"command": "view", "path": path}),
            Command::Create(text) => json!({"command": "create", "path": path, "file_text": text}),
            Command::Insert(text) => {
                json!({"command": "insert", "path": path, "insert_line": 0, "insert_text": text})
            }
            Command::Replace(old, new) => {
                json!({"command": "str_replace", "path": path, "old_str": old, "new_str": new})
            }
            Command::Delete => json!({"command": "delete", "path": path}),
            Command::Rename(to, new) => {
                json!({"command": "rename", "old_path": path, "new_path": mounted(*to, new)})
            }
        });
        result.error_kind.map_or(Ok(result.records), |kind| Err(Error::new(kind, result.text)))
    }
}
