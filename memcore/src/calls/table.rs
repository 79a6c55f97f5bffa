//! What the table holds for each operation, and how an entry is written:
//!
//! ```text
//! /// What it does, for the published table.
//! fn promote(id: Id; promotion: Promotion) -> Record,
//! on [Memory, Transaction], needs Write + Served,
//! |handle| handle.promote(id, promotion);
//! ```
//!
//! Arguments are read in the order written, and an `Option` may be left out. One after `;` is a
//! [`Group`](super::arguments::Group), whose fields are the request's other members. An operation
//! that reads or writes a file or location named by its caller says `needs Write + LocalFiles`.
//! A server refuses every operation that does not say `Served`.

use schemars::{Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::arguments::Arguments;
use super::describe::RequestSchema;
use crate::agent::Conversation;
use crate::api::{Admin, Feed, Memory, Past, Transaction, Visit};
use crate::model::{Error, Result};

pub(super) struct Operation {
    pub(super) name: &'static str,
    /// The lines of the entry's comment.
    pub(super) description: &'static [&'static str],
    pub(super) handles: &'static [HandleKind],
    pub(super) authority: Authority,
    pub(super) traits: &'static [Trait],
    pub(super) request: fn(&mut RequestSchema),
    pub(super) result: fn(&mut SchemaGenerator) -> Schema,
    /// The result's type, as the entry spells it.
    pub(super) result_type: &'static str,
    pub(super) run: fn(Handle<'_>, Arguments) -> Result<Value>,
}

impl Operation {
    pub(super) fn has(&self, wanted: Trait) -> bool {
        self.traits.contains(&wanted)
    }

    pub(super) fn is_served(&self) -> bool {
        self.has(Trait::Served) && !self.has(Trait::LocalFiles)
    }

    /// The admin handle sees every scope, whatever the same call needs on another handle.
    pub(super) fn authority_on(&self, handle: HandleKind) -> Authority {
        if handle == HandleKind::Admin { Authority::Operator } else { self.authority }
    }
}

/// What a caller must be allowed to do. The ledger still applies scopes, trust and policy.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Authority {
    /// It changes nothing in the store.
    Read,
    /// It writes records, through the gate.
    Write,
    /// It decides a proposal.
    Review,
    /// It changes who may read a scope.
    Grant,
    /// It is not confined to one identity's view.
    Operator,
}

/// What else is true of an operation.
#[derive(PartialEq)]
pub(super) enum Trait {
    /// It reads or writes a file or a location that its caller names.
    LocalFiles,
    /// A server offers it, to a token that has its authority.
    Served,
    /// It may take many commits, and doing it twice is harmless, so a retry does it again.
    Repeatable,
}

pub(super) enum Handle<'a> {
    Memory(&'a Memory),
    /// A memory, when the request has `as_of`.
    Past(&'a Past<'a>),
    Transaction(&'a mut Transaction),
    Visit(&'a Visit),
    Feed(&'a mut Feed),
    Conversation(&'a mut Conversation),
    Admin(&'a Admin),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum HandleKind {
    Memory,
    Past,
    Transaction,
    Visit,
    Feed,
    Conversation,
    Admin,
}

impl Handle<'_> {
    pub(super) fn kind(&self) -> HandleKind {
        match self {
            Self::Memory(_) => HandleKind::Memory,
            Self::Past(_) => HandleKind::Past,
            Self::Transaction(_) => HandleKind::Transaction,
            Self::Visit(_) => HandleKind::Visit,
            Self::Feed(_) => HandleKind::Feed,
            Self::Conversation(_) => HandleKind::Conversation,
            Self::Admin(_) => HandleKind::Admin,
        }
    }
}

impl HandleKind {
    pub(super) fn in_words(self) -> &'static str {
        match self {
            Self::Memory => "a memory",
            Self::Past => "a read with `as_of`",
            Self::Transaction => "a transaction",
            Self::Visit => "a visit",
            Self::Feed => "a feed",
            Self::Conversation => "a conversation",
            Self::Admin => "the admin handle",
        }
    }
}

pub(super) fn to_json<T: Serialize>(outcome: Result<T>) -> Result<Value> {
    serde_json::to_value(outcome?)
        .map_err(|cause| Error::storage(format!("the answer cannot be written as JSON: {cause}")))
}

/// Defines a family's `OPERATIONS`.
macro_rules! family {
    ($(
        $(#[doc = $description:literal])+
        fn $name:ident($($argument:ident: $type:ty),* $(; $group:ident: $group_type:ty)?)
            -> $result:ty,
        on [$($kind:ident),+], needs $authority:ident $(+ $trait:ident)*,
        |$handle:ident| $work:expr;
    )+) => {
        pub(super) const OPERATIONS: &[super::table::Operation] = &[$(super::table::Operation {
            name: stringify!($name),
            description: &[$($description),+],
            handles: &[$(super::table::HandleKind::$kind),+],
            authority: super::table::Authority::$authority,
            traits: &[$(super::table::Trait::$trait),*],
            request: |_schema| {
                $(_schema.group::<$group_type>();)?
                $(_schema.argument::<$type>(stringify!($argument));)*
            },
            result: schemars::SchemaGenerator::subschema_for::<$result>,
            result_type: stringify!($result),
            run: |handle, mut arguments| {
                $(let $argument: $type = arguments.take(stringify!($argument))?;)*
                $(let $group: $group_type = super::arguments::Group::read(&mut arguments)?;)?
                arguments.finish()?;
                match handle {
                    $(super::table::Handle::$kind($handle) => {
                        super::table::to_json::<$result>($work)
                    })+
                    other => Err(arguments.unknown(other.kind().in_words())),
                }
            },
        }),+];
    };
}

pub(super) use family;
