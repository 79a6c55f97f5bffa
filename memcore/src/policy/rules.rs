//! A scope's policy, and whether it applies, proposes or refuses a write.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::model::codec::{Codec, codec_enum, codec_struct};
use crate::model::{
    Author, DEFAULT_USER, Error, Result, Scope, ScopeKind, check_name, limits, quoted,
};

/// Who may change a shared scope, from the most lenient to the strictest.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Mode {
    /// Everyone who sees it.
    #[default]
    Open,
    /// Everyone may propose, and a reviewer or the operator approves.
    Review,
    /// Only the operator.
    ReadOnly,
}

codec_enum!(Mode { 0 => Open, 1 => Review, 2 => ReadOnly });

/// What becomes of a write that holds a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum OnSecret {
    /// It fails with `SecretDetected`.
    Refuse,
    /// It is stored with `[redacted: RULE]` in the secret's place.
    Redact,
}

codec_enum!(OnSecret { 0 => Refuse, 1 => Redact });

macro_rules! string_enum {
    ($name:ident, $what:literal, $($variant:ident => $text:literal),*) => {
        impl $name {
            /// Returns the name used in every interface.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                match text {
                    $($text => Ok(Self::$variant),)*
                    _ => Err(Error::invalid(format!("{} is not {}", quoted(text), $what))
                        .with_hint(format!("use one of {}", [$($text),*].join(", ")))),
                }
            }
        }
    };
}

string_enum!(Mode, "a policy's mode", Open => "open", Review => "review", ReadOnly => "read-only");
string_enum!(OnSecret, "a way to treat secrets", Refuse => "refuse", Redact => "redact");

/// An agent that may approve and reject proposals. An agent's name alone converts to one, of the
/// user `me`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(from = "ReviewerSpelling")]
#[non_exhaustive]
pub struct Reviewer {
    /// Its user.
    pub user: String,
    /// Its name.
    pub agent: String,
}

codec_struct!(Reviewer { user, agent });

impl Reviewer {
    /// Creates a reviewer from a user's name and an agent's name.
    pub fn new(user: impl Into<String>, agent: impl Into<String>) -> Self {
        Self { user: user.into(), agent: agent.into() }
    }
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a reviewer: an agent's name, or an object with `user` and `agent`"
)]
enum ReviewerSpelling {
    Agent(String),
    Full { user: String, agent: String },
}

impl From<ReviewerSpelling> for Reviewer {
    fn from(spelling: ReviewerSpelling) -> Self {
        match spelling {
            ReviewerSpelling::Agent(agent) => Self::new(DEFAULT_USER, agent),
            ReviewerSpelling::Full { user, agent } => Self { user, agent },
        }
    }
}

impl From<&str> for Reviewer {
    fn from(agent: &str) -> Self {
        Self::new(DEFAULT_USER, agent)
    }
}

/// The operator's settings for one scope. Change them with
/// [`Admin::update_policy`](crate::Admin::update_policy).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Policy {
    /// Who may change it. A private scope is always open.
    pub mode: Mode,
    /// Who reviews its proposals, and those of the shared scopes narrower than it.
    pub reviewers: Vec<Reviewer>,
    /// How secrets are handled in this scope and narrower ones. `None` inherits from the next wider
    /// scope. If no scope sets it, secrets are refused.
    pub on_secret: Option<OnSecret>,
    /// The findings that may be stored here and in narrower scopes, by the fingerprint that the
    /// error gave.
    pub allowed_secrets: Vec<String>,
    /// The most live records that this scope, and each narrower one, may hold. `None` inherits from
    /// the next wider scope.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_records: Option<u64>,
    /// The most bytes of text in those records, which is inherited in the same way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_bytes: Option<u64>,
}

/// Precedes the quota, which is encoded only if there is one. No mode has this tag.
const QUOTA_TAG: u8 = 0x80;

/// The encoding omits `allowed_secrets`. Fingerprints are stored separately, because a log entry
/// can never be erased.
impl Codec for Policy {
    fn encode(&self, out: &mut Vec<u8>) {
        if self.has_quota() {
            (QUOTA_TAG, (self.max_records, self.max_bytes)).encode(out);
        }
        self.mode.encode(out);
        self.reviewers.encode(out);
        self.on_secret.encode(out);
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        let (_, (max_records, max_bytes)): (u8, _) =
            if input.starts_with(&[QUOTA_TAG]) { Codec::decode(input)? } else { (0, (None, None)) };
        let (mode, (reviewers, on_secret)) = Codec::decode(input)?;
        Ok(Self { mode, reviewers, on_secret, allowed_secrets: Vec::new(), max_records, max_bytes })
    }
}

pub(crate) const FINGERPRINT_DIGITS: usize = 12;

impl Policy {
    pub(crate) fn check(&self, scope: &Scope) -> Result<()> {
        if !scope.kind().is_shared() && (self.mode != Mode::Open || !self.reviewers.is_empty()) {
            return Err(Error::invalid(format!(
                "the {} scope is private, so it has no mode or reviewers",
                scope.kind()
            ))
            .with_hint("name a shared scope"));
        }
        limits::check(
            "the policy",
            self.reviewers.len() + self.allowed_secrets.len(),
            limits::POLICY_ENTRIES,
            "reviewers and allowed secrets",
        )?;
        for reviewer in &self.reviewers {
            check_name("user", &reviewer.user).and(check_name("agent", &reviewer.agent))?;
        }
        let is_fingerprint = |text: &String| {
            text.len() == FINGERPRINT_DIGITS
                && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        };
        if !self.allowed_secrets.iter().all(is_fingerprint) {
            // The message does not quote the value, because it may be the secret itself.
            return Err(Error::invalid("an allowed secret is not a fingerprint")
                .with_hint("give the 12 digits that the refusal named"));
        }
        Ok(())
    }

    pub(crate) fn has_quota(&self) -> bool {
        self.max_records.is_some() || self.max_bytes.is_some()
    }

    pub(crate) fn has_reviewer(&self, author: &Author) -> bool {
        self.reviewers.iter().any(|reviewer| {
            reviewer.user == author.user && Some(&reviewer.agent) == author.agent.as_ref()
        })
    }
}

/// The inputs that decide whether one step of a change takes effect immediately.
pub(crate) struct StepContext {
    pub(crate) scope: ScopeKind,
    /// The strictest mode of that scope and of those that the step overlays.
    pub(crate) mode: Mode,
    pub(crate) is_untrusted: bool,
    /// Whether the step would replace or remove a trusted record in that scope.
    pub(crate) displaces_trusted: bool,
}

/// Returns `Open` if the step takes effect, `Review` if it is only proposed, and `ReadOnly` if it
/// is refused.
pub(crate) fn verdict(step: &StepContext) -> Mode {
    match step.scope {
        scope if scope.is_shared() && step.is_untrusted => step.mode.max(Mode::Review),
        scope if scope.is_shared() => step.mode,
        // No review is needed: a session is visible only to the run that already read the untrusted
        // text.
        ScopeKind::Session => Mode::Open,
        _ if step.is_untrusted && step.displaces_trusted => Mode::Review,
        _ => Mode::Open,
    }
}
