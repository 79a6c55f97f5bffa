//! What memcore's own command, host, server and bindings need beyond the API.
//!
//! Nothing here is promised: any release may change or remove it. Each function only reaches a
//! private one, whose comment says what it does.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use crate::agent::{Conversation, Event, ToolCall, ToolDefinition, Toolbox};
use crate::{
    Admin, Concern, Embedder, Error, Filter, Hit, Id, LogEntry, LogFilter, Memory, Query, Record,
    Result, Scope, ScopeKind, Store, SyncOptions, SyncReport, Timestamp, Token, ToolResult,
    Transaction, When,
};

pub use crate::agent::state::ConversationState;
pub use crate::agent::tidy::TidyBrief;
pub use crate::api::{Among, Dump, Outline};
pub use crate::attention::Survey;
pub use crate::calls::{Answer, Bearer, from_json};
pub use crate::exchange::decode_text;
pub use crate::feed::{Showing, ShownAs};
pub use crate::model::random_hex;
pub use crate::render::fenced;

// For hosts that run a conversation across processes.

pub fn conversation(memory: &Memory, state: ConversationState) -> Conversation {
    Conversation::with_state(memory, state)
}

pub fn state_of(conversation: &Conversation) -> ConversationState {
    conversation.to_state()
}

pub fn note_result(conversation: &mut Conversation, tool: &str, result: &ToolResult) {
    conversation.note_result(tool, result);
}

pub fn showings(conversation: &Conversation) -> &[Showing] {
    conversation.showings()
}

pub fn is_untrusted(event: &Event) -> bool {
    event.is_untrusted()
}

pub fn runs(call: &ToolCall, program: &str) -> bool {
    call.runs(program)
}

// For the MCP servers.

pub fn definitions_in_fleet(toolbox: Toolbox) -> Vec<ToolDefinition> {
    toolbox.definitions_in_fleet()
}

pub fn writes(toolbox: Toolbox, tool: &str) -> bool {
    toolbox.writes(tool)
}

pub fn retires(toolbox: Toolbox, tool: &str) -> bool {
    toolbox.retires(tool)
}

pub fn refusal(toolbox: Toolbox, error: &Error) -> ToolResult {
    toolbox.refusal(error)
}

// For hosts that know about git.

pub fn survey(admin: &Admin, survey: &Survey) -> Result<Vec<Concern>> {
    admin.survey(survey)
}

pub fn sync_files(
    memory: &Memory,
    folder: &Path,
    files: impl IntoIterator<Item = (String, Result<Vec<u8>>)>,
    scope: Option<ScopeKind>,
) -> Result<SyncReport> {
    memory.sync_files(folder, files, scope)
}

pub fn uncommitted(options: SyncOptions, names: impl IntoIterator<Item = String>) -> SyncOptions {
    options.uncommitted(names)
}

// For the server and the web view.

pub fn bearer(store: &Store, secret: &str) -> Result<Bearer> {
    store.bearer(secret)
}

pub fn authenticate(admin: &Admin, secret: &str) -> Result<Token> {
    admin.authenticate(secret)
}

pub fn named(admin: &Admin, operator: &str) -> Result<Admin> {
    admin.named(operator)
}

pub fn remove_expired_tokens(admin: &Admin) -> Result<()> {
    admin.remove_expired_tokens()
}

pub fn among(admin: &Admin) -> Among {
    admin.among()
}

pub fn body(record: &Record) -> &str {
    record.body()
}

// For the command.

pub fn outline(admin: &Admin, id: impl Into<Id>) -> Result<Outline> {
    admin.outline(id)
}

pub fn outline_in_view(memory: &Memory, id: impl Into<Id>) -> Result<Outline> {
    memory.outline(id)
}

pub fn open_transactions(admin: &Admin) -> Result<Vec<(String, Option<Duration>)>> {
    admin.open_transactions()
}

pub fn is_upgraded(admin: &Admin) -> Result<bool> {
    admin.is_upgraded()
}

pub fn over_budget(memory: &Memory) -> Result<Vec<(Record, String)>> {
    memory.over_budget()
}

pub fn last_at_path(memory: &Memory, path: &str) -> Result<Option<Record>> {
    memory.last_at_path(path)
}

pub fn diff(record: &Record, earlier: Option<&Record>) -> String {
    record.diff(earlier)
}

pub fn restore_dump(admin: &Admin, dump: &Dump) -> Result<Vec<Scope>> {
    admin.restore_dump(dump)
}

pub fn matches(filter: &LogFilter, entry: &LogEntry) -> bool {
    filter.matches(entry)
}

// For whatever reads and prints times.

pub fn age(time: Timestamp, now: Timestamp) -> String {
    time.age(now)
}

pub fn end_of(text: &str) -> Result<Timestamp> {
    Timestamp::end_of(text)
}

pub fn before(when: When, end: Timestamp) -> Timestamp {
    when.before(end)
}

// For LangGraph's store, in Python.

pub fn with_embedder(memory: &Memory, embedder: Embedder) -> Memory {
    memory.with_embedder(embedder)
}

pub fn item_where(filter: Filter, conditions: Value) -> Filter {
    filter.item_where(conditions)
}

pub fn nearest(query: Query) -> Query {
    query.nearest()
}

pub fn is_close(hit: &Hit) -> bool {
    hit.is_close
}

pub fn first_items(
    transaction: &mut Transaction,
    scope: ScopeKind,
    prefix: &str,
    depth: usize,
    limit: usize,
    after: Option<&str>,
) -> Result<Vec<Record>> {
    transaction.first_items(scope, prefix, depth, limit, after)
}

pub fn sweep_items(memory: &Memory, scope: ScopeKind) -> Result<usize> {
    memory.sweep_items(scope)
}
