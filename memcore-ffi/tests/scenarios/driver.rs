//! Carries out steps through the Rust API and its builders, never the JSON calls. A step is a line
//! `[on, call, arguments, as]`, and its outcome a line `[status, value]`.

use std::collections::HashMap;
use std::str::FromStr;

use memcore::agent::{Conversation, Toolbox};
use memcore::{
    Admin, Budget, Cue, Draft, Eagerness, Error, Feed, Filter, Follow, Gc, Id, Identity, LogFilter,
    Memory, Merge, Order, Promotion, Query, Result, Scope, ScopeFilter, ScopeKind, Store,
    SyncOptions, Terms, Timestamp, Tool, Transaction, Trigger, Visit, When,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

enum Handle {
    Store(Store),
    Memory(Memory),
    Feed(Feed),
    Conversation(Box<Conversation>),
    Tool(Tool),
    Transaction(Option<Transaction>),
    Visit(Box<Visit>),
    Admin(Admin),
}

struct Given(Value);

/// Calls each named method of a builder with the argument of that name, if there is one.
macro_rules! build {
    ($builder:expr, $given:ident: $($name:ident $type:ty),*) => {{
        let builder = $builder;
        $(
            let builder = match $given.get::<$type>(stringify!($name)) {
                Some(value) => builder.$name(value),
                None => builder,
            };
        )*
        builder
    }};
}

impl Given {
    fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        self.0.get(name).map(|value| serde_json::from_value(value.clone()).expect(name))
    }

    fn text(&self, name: &str) -> &str {
        self.0[name].as_str().unwrap_or_default()
    }

    fn parsed<T: FromStr<Err = Error>>(&self, name: &str) -> Result<Option<T>> {
        self.0[name].as_str().map(str::parse).transpose()
    }

    fn ids(&self) -> Vec<String> {
        self.0["ids"].as_str().map_or_else(|| self.get("ids").unwrap(), |id| vec![id.to_owned()])
    }

    fn kind(&self) -> Result<Option<ScopeKind>> {
        self.parsed("scope")
    }

    fn scope(&self) -> Scope {
        self.get("scope").unwrap()
    }

    fn identity(&self) -> Identity {
        build!(Identity::new(), self: user String, workspace String, branch String, dir String,
            agent String, session String, home ScopeKind, root String, untrusted bool,
            sees Vec<ScopeKind>, writes Vec<ScopeKind>, frontmatter bool, fleet String)
    }

    fn draft(&self) -> Result<Draft> {
        let draft = Draft::new(self.text("text")).scope(self.kind()?);
        Ok(build!(draft, self: path String, summary String, kind String, triggers Vec<Trigger>,
            situations Vec<String>, pinned bool, evidence Vec<_>, expires When, recheck_after When,
            at Timestamp, valid_from Timestamp, valid_until Timestamp, metadata Value,
            untrusted bool, repeat bool))
    }

    fn filter(&self) -> Result<Filter> {
        let filter = Filter::new().scope(self.kind()?);
        Ok(build!(self.matching(filter), self: prefix String, kind String, since Timestamp,
            until Timestamp, valid_at Timestamp))
    }

    /// `build!` cannot name this method, since its name is a keyword.
    fn matching(&self, filter: Filter) -> Filter {
        self.get("where").into_iter().fold(filter, Filter::r#where)
    }

    fn page(&self) -> Result<Filter> {
        Ok(build!(self.filter()?, self: order Order, limit usize, after Id))
    }

    fn query(&self) -> Result<Query> {
        let query = Query::new(self.text("query")).filter(self.filter()?);
        Ok(build!(query, self: limit usize, offset usize))
    }

    fn resolutions(&self) -> impl Iterator<Item = (String, memcore::Resolution)> {
        self.get::<HashMap<_, _>>("resolve").into_iter().flatten()
    }

    fn promotion(&self) -> Promotion {
        let promotion = build!(Promotion::to(self.get("to").unwrap()), self: path String);
        self.resolutions().fold(promotion, |promotion, (id, side)| promotion.resolve(id, side))
    }

    fn merge(&self) -> Merge {
        self.resolutions().fold(build!(Merge::new(), self: dry_run bool), |merge, (id, side)| {
            merge.resolve(id, side)
        })
    }

    fn terms(&self) -> Terms {
        build!(Terms::to(self.text("agent")), self: user String, expires When, reason String)
    }

    fn log_filter(&self) -> LogFilter {
        build!(LogFilter::new(), self: scope Scope, workspace String, user String, agent String,
            since Timestamp, until Timestamp, limit usize, order Order)
    }

    fn cue(&self) -> Cue {
        build!(Cue::new(self.text("text")), self: files Vec<String>, can_pause bool, eagerness Eagerness)
    }

    fn budget(&self, default: Budget) -> Budget {
        Budget::new(
            self.get("lines").unwrap_or(default.lines),
            self.get("bytes").unwrap_or(default.bytes),
        )
    }
}

/// A `match` whose arms give results of different types, each turned to JSON.
macro_rules! calls {
    ($call:ident, $($name:literal => $outcome:expr,)* _ => $otherwise:expr) => {
        match $call {
            $($name => Ok(json!($outcome?)),)*
            _ => $otherwise,
        }
    };
}

macro_rules! reads {
    ($handle:expr, $call:ident, $given:ident, $otherwise:expr) => {
        calls!($call,
            "get" => $handle.get($given.text("id")),
            "read" => $handle.read($given.text("path"), $given.kind()?),
            "list" => $handle.list($given.page()?),
            "count" => $handle.count($given.filter()?),
            _ => $otherwise)
    };
}

macro_rules! verbs {
    ($handle:expr, $call:ident, $given:ident) => {
        calls!($call,
            "remember" => $handle.remember($given.draft()?),
            "supersede" => $handle.supersede($given.ids(), $given.draft()?),
            "forget" => $handle.forget($given.ids(), $given.kind()?),
            "withdraw" => $handle.withdraw($given.text("id")),
            "promote" => $handle.promote($given.text("id"), $given.promotion()),
            "confirm" => $handle.confirm($given.text("id")),
            "dispute" => $handle.dispute($given.text("id"), $given.text("reason")),
            "history" => $handle.history_page(
                $given.text("id"),
                $given.get("order").unwrap_or(Order::Oldest),
                $given.get("limit").unwrap_or(usize::MAX),
                $given.get("after"),
            ),
            "recall" => $handle.recall($given.query()?),
            _ => reads!($handle, $call, $given, panic!("no call {}", $call)))
    };
}

fn on_memory(memory: &Memory, call: &str, given: &Given) -> Result<Value> {
    if let Some(time) = given.parsed::<Timestamp>("as_of")? {
        return reads!(memory.as_of(time), call, given, panic!("no call {call}"));
    }
    let named = |(record, freshness)| json!({"record": record, "freshness": freshness});
    calls!(call,
        "scopes" => Result::<_>::Ok(memory.scopes()),
        "home" => Result::<_>::Ok(memory.home()),
        "render" => memory
            .recall(given.query()?)
            .map(|hits| json!({"text": memory.render(&hits), "hits": hits})),
        "freshness" => memory.freshness(given.text("id")),
        "needing_attention" => memory
            .needing_attention()
            .map(|pairs| pairs.into_iter().map(named).collect::<Value>()),
        "advise" => memory.advise(given.draft()?),
        "supersede_with_advice" => memory.supersede_with_advice(given.ids(), given.draft()?),
        "remember_with_advice" => memory.remember_with_advice(given.draft()?),
        "render_list" => memory.render_list(&[memory.get(given.0["ids"][0].as_str().unwrap())?]),
        "corrections_to" => memory.corrections_to(given.text("text")),
        "concerns" => memory.concerns(),
        "dismiss" => memory.dismiss(given.text("concern")),
        "import_dir" => memory.import_dir(given.text("folder"), given.kind()?),
        "export_dir" => memory.export_dir(given.text("folder"), given.kind()?),
        "sync_dir" => memory.sync_dir(
            given.text("folder"),
            build!(SyncOptions::new().scope(given.kind()?), given: dry_run bool),
        ),
        "merge" => memory.merge(given.merge()),
        "proposals" => memory.proposals(),
        "approve" => memory.approve(given.text("id")),
        "reject" => memory.reject(given.text("id"), given.text("reason")),
        "grant" => memory.grant(given.terms().scope(given.kind()?)),
        "revoke" => memory.revoke(given.text("id").parse()?),
        "grants" => memory.grants(),
        _ => verbs!(memory, call, given))
}

fn on_admin(admin: &Admin, call: &str, given: &Given) -> Result<Value> {
    let change = |policy: &mut memcore::Policy| {
        policy.mode = given.get("mode").unwrap();
        policy.reviewers = given.get("reviewers").unwrap_or_else(|| policy.reviewers.clone());
    };
    calls!(call,
        "scopes" => admin.scopes_matching(build!(ScopeFilter::new(), given: agent String)),
        "count" => admin.count(&given.scope(), given.matching(Filter::new())),
        "changes" => admin.changes(build!(Follow::new(), given: after String, limit usize)),
        "list" => admin.list(&given.scope(), build!(Filter::new(), given: prefix String)),
        "get" => admin.get(given.text("id")),
        "history" => admin.history(given.text("id")),
        "log" => admin.log(given.log_filter()),
        "recall" => admin.recall(given.text("query")),
        "concerns" => admin.concerns(None),
        "duplicates" => admin.duplicates(),
        "policy" => if given.0["mode"].is_null() {
            admin.policy(&given.scope())
        } else {
            admin.update_policy(&given.scope(), change)
        },
        "allow_secret" => admin.allow_secret(&given.scope(), given.text("fingerprint")),
        "proposals" => admin.proposals(),
        "approve" => admin.approve(given.text("id")),
        "reject" => admin.reject(given.text("id"), given.text("reason")),
        "grant" => admin.grant(&given.scope(), given.terms()),
        "revoke" => admin.revoke(given.text("id").parse()?),
        "grants" => admin.grants(),
        "merge" => admin.merge(&given.get("branch").unwrap(), given.merge()),
        "revert" => given
            .get::<String>("id")
            .map_or_else(|| admin.revert_all(given.log_filter()), |id| admin.revert(id)),
        "erase" => admin.erase(given.text("id")),
        "purge" => admin.purge(),
        "drop_scope" => admin.drop_scope(&given.scope()),
        "drop_user" => admin.drop_user(given.text("user")),
        "drop_agent" => admin.drop_agent(given.text("user"), given.text("agent")),
        "export_user" => admin
            .export_user_file(given.text("user"), given.text("file"), given.0["workspace"].as_str()),
        "remove_user" => admin.remove_user(given.text("user"), given.0["workspace"].as_str()),
        "create_token" => admin.create_token(build!(memcore::TokenTerms::new(), given: user String,
            workspace String, agents Vec<String>, operator String, expires When)),
        "tokens" => admin.tokens(),
        "revoke_token" => admin.revoke_token(given.text("id")),
        "drop_workspace" => admin.drop_workspace(given.text("workspace")),
        "gc" => admin.gc(build!(Gc::new(), given: dry_run bool, idle When, old_text When)),
        "verify" => admin.verify(),
        "reindex" => admin.reindex(),
        "embed" => admin.embed(build!(memcore::Embed::new(), given: dry_run bool, prune bool)),
        "upgrade" => admin.upgrade(),
        "backup" => admin.backup(given.text("location")),
        "copy" => admin.copy(given.text("location")),
        "dump" => admin.dump_file(given.text("file")),
        "restore" => admin.restore_file(given.text("file")),
        _ => panic!("no call {call}"))
}

fn run(on: &mut Handle, call: &str, given: &Given) -> Result<Value> {
    match on {
        Handle::Memory(memory) => on_memory(memory, call, given),
        Handle::Admin(admin) => on_admin(admin, call, given),
        Handle::Tool(tool) => Ok(json!(tool.run(&given.0["input"]))),
        Handle::Transaction(open) if call == "commit" => Ok(json!(open.take().unwrap().commit()?)),
        Handle::Transaction(Some(transaction)) => verbs!(transaction, call, given),
        Handle::Feed(feed) => calls!(call,
            "briefing" => feed.briefing_within(given.budget(Budget::BRIEFING)),
            "surface" => feed.surface(given.cue().budget(given.budget(Budget::SURFACE))),
            "mark_shown" => feed.mark_shown(given.ids()),
            "explain" => feed.explain(given.cue(), given.text("id")),
            "state" => Result::<_>::Ok(feed.state()),
            _ => panic!("no call {call}")),
        Handle::Conversation(conversation) if call == "distrust" => {
            conversation.distrust();
            Ok(Value::Null)
        }
        Handle::Conversation(conversation) => calls!(call,
            "on" => conversation.on(given.get("event").unwrap()),
            "tools" => Result::<_>::Ok(conversation.tools()),
            "run" => Result::<_>::Ok(conversation.run(given.text("name"), &given.0["input"])),
            "state" => Result::<_>::Ok(conversation.state()),
            _ => panic!("no call {call}")),
        Handle::Visit(visit) => calls!(call,
            "grant" => Result::<_>::Ok(visit.grant()),
            "get" => visit.get(given.text("id")),
            "read" => visit.read(given.text("path")),
            "list" => visit.list(given.filter()?),
            "history" => visit.history(given.text("id")),
            "recall" => visit.recall(given.query()?),
            _ => panic!("no call {call}")),
        _ => panic!("no call {call}"),
    }
}

fn make(on: Option<&Handle>, call: &str, given: &Given) -> Result<Handle> {
    Ok(match (on, call) {
        (None, "open") => Handle::Store(Store::open(given.text("location"))?),
        (Some(Handle::Store(store)), "memory") => Handle::Memory(store.memory(given.identity())?),
        (Some(Handle::Store(store)), "admin") => Handle::Admin(store.admin()),
        (Some(Handle::Admin(admin)), "memory") => Handle::Memory(admin.memory(given.identity())?),
        (Some(Handle::Memory(memory)), "as_untrusted") => Handle::Memory(memory.as_untrusted()),
        (Some(Handle::Memory(memory)), "feed") => Handle::Feed(match given.text("state") {
            "" => memory.feed(),
            state => memory.resume_feed(state)?,
        }),
        (Some(Handle::Memory(memory)), "conversation") => {
            let options = Given(given.0["options"].clone());
            let conversation = match options.text("state") {
                "" => memory.conversation(),
                state => memory.resume_conversation(state)?,
            };
            let built = build!(conversation, options: toolbox Toolbox, capture bool, max_bytes usize,
                    eagerness Eagerness);
            Handle::Conversation(Box::new(built))
        }
        (Some(Handle::Memory(memory)), "tool") => Handle::Tool(memory.tool()),
        (Some(Handle::Memory(memory)), "transaction") => {
            Handle::Transaction(Some(memory.transaction()?))
        }
        (Some(Handle::Memory(memory)), "visit") => {
            Handle::Visit(Box::new(memory.visit(given.text("id").parse()?)?))
        }
        _ => panic!("no call {call}"),
    })
}

fn main() {
    let mut handles = HashMap::new();
    for line in std::io::stdin().lines() {
        let (on, call, arguments, name): (String, String, Value, Option<String>) =
            serde_json::from_str(&line.unwrap()).unwrap();
        let outcome = match name {
            Some(name) => make(handles.get(&on), &call, &Given(arguments)).map(|handle| {
                handles.insert(name, handle);
                Value::Null
            }),
            None => run(handles.get_mut(&on).unwrap(), &call, &Given(arguments)),
        };
        println!(
            "{}",
            outcome.map_or_else(|error| json!([error.kind(), error]), |value| json!(["Ok", value]))
        );
    }
}
