//! What a caller wants written, and how it becomes content.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::content::Minor;
use super::frontmatter::{self, Frontmatter};
use super::plain::Plain;
use super::{
    Content, Encoding, Evidence, FactId, Fields, Inherited, Metadata, Origin, RecordPath, Result,
    ScopeKind, Situations, Timestamp, Trigger, Version, When,
};

/// A record to be written. Fields not given are read from the text's frontmatter, if it has any.
///
/// ```
/// use memcore::{Draft, ScopeKind};
///
/// let draft = Draft::new("Brokers survive a fleet restart.")
///     .path("infra/brokers.md")
///     .scope(ScopeKind::Workspace)
///     .triggers(["fleetup"]);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    pub(crate) text: String,
    pub(crate) path: Option<String>,
    pub(crate) scope: Option<ScopeKind>,
    pub(crate) summary: Option<String>,
    pub(crate) kind: Option<String>,
    pub(crate) triggers: Option<Vec<Trigger>>,
    pub(crate) situations: Option<Vec<String>>,
    pub(crate) pinned: Option<bool>,
    pub(crate) evidence: Option<Vec<Evidence>>,
    pub(crate) expires: Option<When>,
    pub(crate) recheck_after: Option<When>,
    pub(crate) at: Option<Timestamp>,
    pub(crate) valid_from: Option<Timestamp>,
    pub(crate) valid_until: Option<Timestamp>,
    pub(crate) metadata: Option<Value>,
    #[serde(default)]
    pub(crate) untrusted: bool,
    /// For `supersede`: the edit only rewords, so it retracts nothing.
    #[serde(default)]
    pub(crate) minor: bool,
    /// For `remember`: it is a new fact even if the scope already has its text.
    #[serde(default)]
    pub(crate) repeat: bool,
    #[serde(skip)]
    pub(crate) hook: Option<String>,
    #[serde(skip)]
    pub(crate) encoding: Option<Encoding>,
    #[serde(skip)]
    pub(crate) origin: Origin,
    /// The fields that the text had where it was exported, in place of its frontmatter's.
    #[serde(skip)]
    pub(crate) exported: Option<Box<Fields>>,
    /// Whether to ignore an expiry that has passed, since the writer expects to read the text back.
    #[serde(skip)]
    pub(crate) must_be_live: bool,
    /// Whether it comes from a toolbox, whose model is asked for situations and is shown none.
    #[serde(skip)]
    pub(crate) is_from_toolbox: bool,
    /// Whether its writer reads no frontmatter.
    #[serde(skip)]
    pub(crate) is_plain: bool,
}

impl Draft {
    /// Creates a draft with this text, which is stored verbatim.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Sets the path, such as `infra/brokers.md`. A new fact without one gets a unique path.
    pub fn path(mut self, path: impl Into<String>) -> Self {
        self.path = Some(path.into());
        self
    }

    /// Sets the scope to write in.
    pub fn scope(mut self, scope: impl Into<Option<ScopeKind>>) -> Self {
        self.scope = scope.into();
        self
    }

    /// Sets the one-line summary.
    pub fn summary(mut self, summary: impl Into<String>) -> Self {
        self.summary = Some(summary.into());
        self
    }

    /// Sets a label of your own, such as `feedback` or `decision`.
    pub fn kind(mut self, kind: impl Into<String>) -> Self {
        self.kind = Some(kind.into());
        self
    }

    /// Sets the literals and file globs that bring the record up.
    pub fn triggers(mut self, triggers: impl IntoIterator<Item = impl Into<Trigger>>) -> Self {
        self.triggers = Some(triggers.into_iter().map(Into::into).collect());
        self
    }

    /// Sets up to five things that a user might say just before the record matters, in the user's
    /// words: a task that would run into it, a symptom, a question. They are searched like the
    /// summary, and a correction keeps them.
    pub fn situations(mut self, situations: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.situations = Some(situations.into_iter().map(Into::into).collect());
        self
    }

    /// Sets whether the record comes first in every briefing.
    pub fn pinned(mut self, pinned: bool) -> Self {
        self.pinned = Some(pinned);
        self
    }

    /// Sets the evidence that tells whether the record is still true.
    pub fn evidence(mut self, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        self.evidence = Some(evidence.into_iter().collect());
        self
    }

    /// Sets when the record expires: a time, or a span from the commit.
    pub fn expires(mut self, when: impl Into<When>) -> Self {
        self.expires = Some(when.into());
        self
    }

    /// Sets when the record is due for a check: a time, or a span from when it was learned or last
    /// confirmed.
    pub fn recheck_after(mut self, when: impl Into<When>) -> Self {
        self.recheck_after = Some(when.into());
        self
    }

    /// Sets when the fact was learned, if not now.
    pub fn at(mut self, time: impl Into<Timestamp>) -> Self {
        self.at = Some(time.into());
        self
    }

    /// Sets when the fact became true.
    pub fn valid_from(mut self, time: impl Into<Timestamp>) -> Self {
        self.valid_from = Some(time.into());
        self
    }

    /// Sets the first moment at which the fact is not true. The record stays live after that, as
    /// knowledge of the past, but a feed leaves it out.
    pub fn valid_until(mut self, time: impl Into<Timestamp>) -> Self {
        self.valid_until = Some(time.into());
        self
    }

    /// Returns the period that the caller gave, without the frontmatter's.
    pub(crate) fn period(&self) -> super::Period {
        super::Period { from: self.valid_from, until: self.valid_until }
    }

    /// Attaches a JSON object of your own.
    pub fn metadata(mut self, metadata: Value) -> Self {
        self.metadata = Some(metadata);
        self
    }

    /// Marks this write as untrusted, whatever the handle is.
    pub fn untrusted(mut self, untrusted: bool) -> Self {
        self.untrusted = untrusted;
        self
    }

    /// Says that superseding with this draft only rewords or tidies. The old text is then no
    /// retracted claim, and repeating it is no relapse. A new fact is unaffected.
    pub fn minor(mut self, minor: bool) -> Self {
        self.minor = minor;
        self
    }

    /// Says that this is a new fact even if the scope already has its text, as a second "Yes" in a
    /// conversation is. A retry then stores it twice. A correction is unaffected.
    pub fn repeat(mut self, repeat: bool) -> Self {
        self.repeat = repeat;
        self
    }

    /// Builds the content of a new version of `fact`, written at `now` and superseding `old`.
    pub(crate) fn to_content(
        &self,
        fact: FactId,
        old: Option<&Version>,
        now: Timestamp,
    ) -> Result<Content> {
        // A correction stays plain, or mending a typo would set the fields that the text asks for.
        let was_plain = old.and_then(Version::fields).is_some_and(|fields| fields.plain.0);
        let plain = Plain((self.is_plain || was_plain) && frontmatter::is_in(&self.text));
        let front = plain.front(&self.text);
        let mut fields = match old.and_then(|old| Some((old, old.content()?))) {
            Some((old, content)) if content.text == self.text => {
                Fields { at: Some(old.at()), ..content.fields.clone() }
            }
            Some((old, content)) if !plain.0 && content.differs_only_in_situations(&self.text) => {
                let situations = Situations::edited(content, &self.text, !self.is_from_toolbox);
                Fields { at: Some(old.at()), situations, ..content.fields.clone() }
            }
            Some((_, content)) => Fields {
                situations: Situations::carried_over(content, front, !self.is_from_toolbox),
                plain,
                ..corrected_fields(content, front, now)
            },
            None => Fields {
                plain,
                ..from_frontmatter(RecordPath::derived(fact), Frontmatter::read(front), now)
            },
        };
        if old.is_some()
            && self.origin == Origin::Imported
            && !fields.inherited.triggers
            && !plain.0
        {
            // An earlier release may have read fewer triggers from the same file.
            fields.triggers = Frontmatter::read(&self.text).triggers;
        }
        if let Some(exported) = &self.exported {
            fields = Fields::clone(exported);
        }
        if self.must_be_live {
            fields.expires = fields.expires.filter(|time| *time > now);
        }
        if let Some(path) = &self.path {
            fields.path = RecordPath::parse(path)?;
        }
        if let Some(summary) = &self.summary {
            fields.summary = Some(summary.clone()).filter(|summary| !summary.is_empty());
        }
        if let Some(kind) = &self.kind {
            fields.kind = Some(kind.clone()).filter(|kind| !kind.is_empty());
            fields.inherited.kind = true;
        }
        if let Some(triggers) = &self.triggers {
            fields.triggers = triggers.clone();
            fields.inherited.triggers = true;
        }
        if let Some(wanted) = &self.situations
            && fields.situations.0.as_ref() != Some(wanted)
        {
            fields.situations = Situations::to_have(wanted, fields.plain.front(&self.text));
        }
        if let Some(pinned) = self.pinned {
            fields.pinned = pinned;
            fields.inherited.pinned = true;
        }
        if let Some(evidence) = &self.evidence {
            fields.evidence = evidence.clone();
        }
        if let Some(metadata) = &self.metadata {
            fields.metadata = Metadata::new(metadata)?;
        }
        fields.expires = self.expires.map(|when| when.counted_from(now)).or(fields.expires);
        fields.recheck_after = self.recheck_after.or(fields.recheck_after);
        fields.at = self.at.or(fields.at);
        // A rewording is about the same time as the words that it replaces.
        let reworded = old.and_then(Version::fields).filter(|_| self.minor);
        fields.valid =
            self.period().or(fields.valid).or(reworded.map(|old| old.valid).unwrap_or_default());
        if let Some(hook) = &self.hook {
            if fields.summary.is_none() {
                fields.summary = Some(hook.clone());
            } else {
                fields.hook = Some(hook.clone());
            }
            fields.hook = fields.hook.filter(|hook| fields.summary.as_ref() != Some(hook));
        }
        fields.encoding = self.encoding.unwrap_or(fields.encoding);
        fields.minor = Minor(self.minor && old.is_some());
        fields.check()?;
        Ok(Content { text: self.text.clone(), fields })
    }
}

fn from_frontmatter(path: RecordPath, front: Frontmatter, now: Timestamp) -> Fields {
    Fields {
        path,
        summary: front.summary,
        hook: None,
        plain: Plain::default(),
        kind: front.kind,
        triggers: front.triggers,
        minor: Minor::default(),
        pinned: front.pinned.unwrap_or(false),
        evidence: front.evidence,
        citations: super::Citations::default(),
        expires: front.expires.map(|when| when.counted_from(now)),
        recheck_after: front.recheck_after,
        at: front.at,
        valid: front.valid,
        metadata: Metadata::default(),
        inherited: Inherited::default(),
        situations: Situations::default(),
        encoding: Encoding::default(),
    }
}

/// Returns the fields of a correction. A field that a caller set explicitly is inherited, unless
/// the edit changed that same field in the frontmatter.
fn corrected_fields(old: &Content, text: &str, now: Timestamp) -> Fields {
    let (before, after) = (Frontmatter::read(old.front()), Frontmatter::read(text));
    let old = &old.fields;
    let inherited = Inherited {
        kind: old.inherited.kind && (after.kind.is_none() || after.kind == before.kind),
        triggers: old.inherited.triggers
            && (after.triggers.is_empty() || after.triggers == before.triggers),
        pinned: old.inherited.pinned && (after.pinned.is_none() || after.pinned == before.pinned),
    };
    // An unchanged `modified` dates the old text, so it is not used for the edit.
    let at = after.at.filter(|_| after.at != before.at);
    let mut fields = Fields {
        metadata: old.metadata.clone(),
        inherited,
        at,
        ..from_frontmatter(old.path.clone(), after, now)
    };
    if inherited.kind {
        fields.kind = old.kind.clone();
    }
    if inherited.triggers {
        fields.triggers = old.triggers.clone();
    }
    if inherited.pinned {
        fields.pinned = old.pinned;
    }
    fields
}

impl From<&str> for Draft {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<String> for Draft {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}
