//! The operations that write and read records.

use std::path::PathBuf;

use super::arguments::OneOrMoreIds;
use super::table::family;
use crate::api::Advised;
use crate::exchange::{ExportReport, ImportReport, SyncOptions, SyncReport};
use crate::ledger::Promotion;
use crate::model::{Draft, Filter, Id, Identity, ListPosition, Order, Record, Scope, ScopeKind};

family! {
    /// Writes a new fact.
    fn remember(; draft: Draft) -> Record,
    on [Memory, Transaction], needs Write + Served,
    |handle| handle.remember(draft);

    /// Remembers, and gives the advice that still applies.
    fn remember_with_advice(; draft: Draft) -> Advised,
    on [Memory], needs Write + Served,
    |memory| memory.remember_with_advice(draft);

    /// Replaces one record or several with a new version.
    fn supersede(ids: OneOrMoreIds; draft: Draft) -> Record,
    on [Memory, Transaction], needs Write + Served,
    |handle| handle.supersede(ids.into_vec(), draft);

    /// Supersedes, and gives advice, which names the live copies of the old text.
    fn supersede_with_advice(ids: OneOrMoreIds; draft: Draft) -> Advised,
    on [Memory], needs Write + Served,
    |memory| memory.supersede_with_advice(ids.into_vec(), draft);

    /// Forgets a fact, in its own scope or in a narrower one. A `minor` forgetting retracts nothing.
    fn forget(ids: OneOrMoreIds, scope: Option<ScopeKind>, minor: Option<bool>) -> Record,
    on [Memory, Transaction], needs Write + Served,
    |handle| match minor {
        Some(true) => handle.forget_minor(ids.into_vec(), scope),
        _ => handle.forget(ids.into_vec(), scope),
    };

    /// Removes an overlay, so that what it hid is seen again.
    fn withdraw(id: Id) -> Record,
    on [Memory, Transaction], needs Write + Served,
    |handle| handle.withdraw(id);

    /// Moves a record to a wider scope, or from a private scope to a shared one.
    fn promote(id: Id; promotion: Promotion) -> Record,
    on [Memory, Transaction], needs Write + Served,
    |handle| handle.promote(id, promotion);

    /// Confirms that a record was checked and still holds.
    fn confirm(id: Id) -> Record,
    on [Memory, Transaction], needs Write + Served,
    |handle| handle.confirm(id);

    /// Flags a record as probably wrong.
    fn dispute(id: Id, reason: String) -> Record,
    on [Memory, Transaction], needs Write + Served,
    |handle| handle.dispute(id, reason);

    /// Returns the record with this id, whatever its status.
    fn get(id: Id) -> Record,
    on [Memory, Past, Transaction, Visit, Admin], needs Read + Served,
    |handle| handle.get(id);

    /// Returns the live record at a path: in `scope`, or else in the narrowest that shows one.
    fn read(path: String, scope: Option<ScopeKind>) -> Record,
    on [Memory, Past, Transaction], needs Read + Served,
    |handle| handle.read(&path, scope);

    /// Returns the live records, by path or in another order.
    fn list(order: Option<Order>, limit: Option<usize>, after: Option<ListPosition>; filter: Filter)
        -> Vec<Record>,
    on [Memory, Past, Transaction, Visit], needs Read + Served,
    |handle| handle.list(paged(filter, order, limit, after));

    /// Returns the number of live records.
    fn count(; filter: Filter) -> usize,
    on [Memory, Past, Transaction, Visit], needs Read + Served,
    |handle| handle.count(filter);

    /// Returns the versions of a record's fact, oldest first unless `order` is `newest`.
    fn history(id: Id, order: Option<Order>, limit: Option<usize>, after: Option<Id>) -> Vec<Record>,
    on [Memory, Transaction, Visit, Admin], needs Read + Served,
    |handle| handle.history_page(id, order.unwrap_or(Order::Oldest), limit.unwrap_or(usize::MAX), after);

    /// Returns the identity that the handle acts as.
    fn identity() -> &Identity,
    on [Memory], needs Read + Served,
    |memory| Ok(memory.identity());

    /// Returns the scopes that the handle sees.
    fn scopes() -> &[Scope],
    on [Memory], needs Read + Served,
    |memory| Ok(memory.scopes());

    /// Returns the scope of a write that names none, if there is one.
    fn home() -> Option<&Scope>,
    on [Memory], needs Read + Served,
    |memory| Ok(memory.home());

    /// Imports a folder of Markdown, or with `verbatim` that of a memory tool.
    fn import_dir(folder: PathBuf, scope: Option<ScopeKind>, verbatim: Option<bool>) -> ImportReport,
    on [Memory], needs Write + LocalFiles,
    |memory| match verbatim {
        Some(true) => memory.import_dir_verbatim(folder, scope, |_, _| {}),
        _ => memory.import_dir(folder, scope),
    };

    /// Writes a scope's live records to a folder, as Markdown.
    fn export_dir(folder: PathBuf, scope: Option<ScopeKind>) -> ExportReport,
    on [Memory], needs Read + LocalFiles,
    |memory| memory.export_dir(folder, scope);

    /// Keeps a scope and a folder of Markdown in step, both ways.
    fn sync_dir(folder: PathBuf; options: SyncOptions) -> SyncReport,
    on [Memory], needs Write + LocalFiles,
    |memory| memory.sync_dir(folder, options);
}

pub(super) fn paged(
    filter: Filter,
    order: Option<Order>,
    limit: Option<usize>,
    after: Option<ListPosition>,
) -> Filter {
    let filter = order.into_iter().fold(filter, Filter::order);
    after.into_iter().fold(limit.into_iter().fold(filter, Filter::limit), Filter::after)
}
