//! Which records a read returns.

use serde::Deserialize;
use serde_json::{Map, Value};
use unicode_normalization::UnicodeNormalization;

use super::page::Page;
use super::{
    Error, Fields, ListPosition, Order, Record, Result, ScopeKind, Timestamp, conditions, item,
    limits,
};

/// Narrows a read. The default is everything live in the view.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    pub(crate) scope: Option<ScopeKind>,
    pub(crate) prefix: Option<String>,
    pub(crate) kind: Option<String>,
    pub(crate) valid_at: Option<Timestamp>,
    pub(crate) since: Option<Timestamp>,
    #[serde(deserialize_with = "super::end_of_period")]
    pub(crate) until: Option<Timestamp>,
    /// Conditions on the metadata: for each key a value, or `$eq`, `$ne`, `$in`, `$gt`, `$gte`,
    /// `$lt` and `$lte`. A dot in a key leads into a nested object.
    #[serde(rename = "where")]
    #[schemars(with = "Option<Map<String, Value>>")]
    conditions: Option<Value>,
    #[serde(skip)]
    item_conditions: Option<Value>,
    #[serde(skip)]
    pub(crate) page: Page,
}

impl Filter {
    /// Creates a filter that matches everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Matches only this scope.
    pub fn scope(mut self, scope: impl Into<Option<ScopeKind>>) -> Self {
        self.scope = scope.into();
        self
    }

    /// Matches only paths that start with this text. End it with `/` to name a folder.
    pub fn prefix(mut self, prefix: impl Into<String>) -> Self {
        self.prefix = Some(prefix.into());
        self
    }

    /// Matches only records of this kind.
    pub fn kind(mut self, kind: impl Into<String>) -> Self {
        self.kind = Some(kind.into());
        self
    }

    /// Matches only records that were true at this time. One with no period always was.
    pub fn valid_at(mut self, time: impl Into<Timestamp>) -> Self {
        self.valid_at = Some(time.into());
        self
    }

    /// Matches only records learned at this time or later.
    pub fn since(mut self, time: impl Into<Timestamp>) -> Self {
        self.since = Some(time.into());
        self
    }

    /// Matches only records learned at this time or earlier.
    pub fn until(mut self, time: impl Into<Timestamp>) -> Self {
        self.until = Some(time.into());
        self
    }

    /// Matches only records whose metadata meets all these conditions.
    ///
    /// Each key has a value to equal, or an object of `$eq`, `$ne`, `$in`, `$gt`, `$gte`, `$lt` and
    /// `$lte`. A dot in a key leads into a nested object, and a missing key counts as null. A read
    /// refuses anything else with `InvalidInput`.
    ///
    /// ```
    /// # use memcore::{Filter, serde_json::json};
    /// Filter::new().r#where(json!({"topic": "billing", "order.total": {"$gte": 100}}));
    /// ```
    pub fn r#where(mut self, conditions: Value) -> Self {
        self.conditions = Some(conditions);
        self
    }

    /// As `where`, on the value of a program's item.
    pub(crate) fn item_where(mut self, conditions: Value) -> Self {
        self.item_conditions = Some(conditions);
        self
    }

    /// Sets the order of a list. The default is by path.
    pub fn order(mut self, order: Order) -> Self {
        self.page.order = Some(order);
        self
    }

    /// Sets the most records in a list. A shorter list is the last page.
    pub fn limit(mut self, limit: usize) -> Self {
        self.page.limit = Some(limit);
        self
    }

    /// Starts a list after this record, the last of the page before. It need not be live any more.
    pub fn after(mut self, record: impl Into<ListPosition>) -> Self {
        self.page.after = Some(record.into());
        self
    }

    pub(crate) fn check_conditions(&self) -> Result<()> {
        self.conditions.iter().chain(&self.item_conditions).try_for_each(conditions::check)
    }

    /// Checks the filter of a read that is not a list.
    pub(crate) fn check_unpaged(&self, read: &str) -> Result<()> {
        if self.page != Page::default() {
            let cause = format!("the filter of {read} has an order, a limit or an `after`");
            return Err(Error::invalid(cause).with_hint("give those only to a list"));
        }
        self.check_conditions()
    }

    /// Returns the prefix normalised to NFC, as stored paths are.
    pub(crate) fn path_prefix(&self) -> Result<String> {
        let prefix = self.prefix.as_deref().unwrap_or_default();
        limits::check("the prefix", prefix.len(), limits::PATH_BYTES, "bytes")?;
        Ok(prefix.nfc().collect())
    }

    pub(crate) fn is_selective(&self) -> bool {
        *self != Self::new().scope(self.scope)
    }

    /// Returns true if a record's scope and path are all that decide whether it matches.
    pub(crate) fn goes_by_place(&self) -> bool {
        *self == Self { scope: self.scope, prefix: self.prefix.clone(), ..Self::new() }
    }

    /// Returns true if [`Self::admits`] may reject many that [`Self::admits_fields`] lets through.
    pub(crate) fn reads_text(&self) -> bool {
        self.item_conditions.is_some()
    }

    /// Checks what needs no text, for a record that was learned `at`.
    pub(crate) fn admits_fields(&self, fields: &Fields, at: Timestamp) -> bool {
        self.kind.as_deref().is_none_or(|wanted| fields.kind.as_deref() == Some(wanted))
            && self.valid_at.is_none_or(|time| fields.valid.contains(time))
            && self.since.is_none_or(|since| since <= at)
            && self.until.is_none_or(|until| at <= until)
            && self.conditions.iter().all(|all| conditions::hold(all, fields.metadata.members()))
    }

    /// Checks a record. Scope and prefix are not checked here, because they already decide which
    /// rows a read visits.
    pub(crate) fn admits(&self, record: &Record) -> bool {
        // The program has the last word on a value that only it can read.
        let may_hold = |all| {
            item::value_of(record.text()).is_none_or(|it| conditions::may_hold(all, &it.into()))
        };
        record.version.fields().is_some_and(|fields| self.admits_fields(fields, record.at()))
            && self.item_conditions.iter().all(may_hold)
    }
}

impl From<ScopeKind> for Filter {
    fn from(scope: ScopeKind) -> Self {
        Self::new().scope(scope)
    }
}
