//! Checks every field of a write for secrets.

use serde_json::Value;

use super::rules::Policies;
use crate::ledger::plan::{Plan, Step};
use crate::ledger::{Note, Prepared, View};
use crate::model::{Content, Digest, Error, ErrorKind, Evidence, Metadata, Result, Scope, limits};
use crate::policy::rules::{FINGERPRINT_DIGITS, OnSecret};
use crate::policy::secrets::{self, Finding};

/// How one scope treats secrets.
struct SecretCheck {
    on_secret: OnSecret,
    allowed: Vec<String>,
}

/// Refuses or redacts the secrets in a plan.
pub(in crate::ledger) fn check_plan(
    policies: &Policies<'_>,
    plan: &mut Plan,
    prepared: Option<&Prepared>,
) -> Result<()> {
    for step in &mut plan.steps {
        let secret_check = SecretCheck::of(policies, step.scope());
        match step {
            Step::Write(write) => {
                if let Some(content) = &mut write.content {
                    secret_check.content(content, prepared)?;
                }
            }
            Step::Check { note, .. } => {
                if let Some(reason) = &mut note.reason {
                    secret_check.text("the reason", reason)?;
                }
            }
            Step::Withdraw { .. } | Step::Dismiss { .. } | Step::Sync { .. } => {}
        }
    }
    Ok(())
}

/// Checks a reason for secrets and returns it as a note to store in `scope`, or `None` if it is
/// empty.
pub(in crate::ledger) fn reason_note(
    view: &View<'_>,
    scope: &Scope,
    reason: &str,
) -> Result<Option<Note>> {
    limits::check("the reason", reason.len(), limits::REASON_BYTES, "bytes")?;
    let mut reason = reason.to_owned();
    SecretCheck::of(&Policies::of(view)?, scope).text("the reason", &mut reason)?;
    Ok((!reason.is_empty()).then(|| Note { reason: Some(reason), ..Note::default() }))
}

impl SecretCheck {
    fn of(policies: &Policies<'_>, scope: &Scope) -> Self {
        Self {
            on_secret: policies
                .over(scope)
                .find_map(|policy| policy.on_secret)
                .unwrap_or(OnSecret::Refuse),
            allowed: policies
                .over(scope)
                .flat_map(|policy| policy.allowed_secrets.iter().cloned())
                .collect(),
        }
    }

    fn content(
        &self,
        Content { text, fields }: &mut Content,
        prepared: Option<&Prepared>,
    ) -> Result<()> {
        if !prepared.is_some_and(|prepared| prepared.is_known_secret_free(text)) {
            self.text("the text", text)?;
        }
        self.key("the path", fields.path.as_str())?;
        for (field, value) in [
            ("the summary", &mut fields.summary),
            ("the index hook", &mut fields.hook),
            ("the kind", &mut fields.kind),
        ] {
            if let Some(value) = value {
                self.text(field, value)?;
            }
        }
        for situation in fields.situations.0.iter_mut().flatten() {
            self.text("a situation", situation)?;
        }
        fields.triggers.iter().try_for_each(|trigger| self.key("a trigger", &trigger.pattern))?;
        for evidence in &mut fields.evidence {
            match evidence {
                Evidence::File { .. } => evidence
                    .parts()
                    .into_iter()
                    .try_for_each(|part| self.key("the evidence", part))?,
                Evidence::Command { command, expect } => [command, expect]
                    .into_iter()
                    .try_for_each(|part| self.text("the evidence", part))?,
            }
        }
        let mut members = fields.metadata.members().clone();
        members.iter_mut().try_for_each(|(name, value)| self.member(name, value))?;
        if members != *fields.metadata.members() {
            fields.metadata = Metadata::new(&Value::Object(members))?;
        }
        // A redaction can be longer than the secret, so the limits are checked again.
        if self.on_secret == OnSecret::Redact { fields.check() } else { Ok(()) }
    }

    fn member(&self, name: &str, value: &mut Value) -> Result<()> {
        self.key("the metadata", name)?;
        match value {
            Value::String(text) => {
                self.refuse_or_redact("the metadata", secrets::scan_named(name, text), text)
            }
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.member(name, item)),
            Value::Object(members) => {
                members.iter_mut().try_for_each(|(name, value)| self.member(name, value))
            }
            _ => Ok(()),
        }
    }

    fn text(&self, field: &str, text: &mut String) -> Result<()> {
        self.refuse_or_redact(field, secrets::scan(text), text)
    }

    /// Checks text that is used for lookups, such as a path. Redacting it would break the lookup,
    /// so a secret in it is always refused.
    fn key(&self, field: &str, text: &str) -> Result<()> {
        secrets::scan(text)
            .iter()
            .find(|finding| !self.allows(finding, text))
            .map_or(Ok(()), |finding| Err(secret_error(field, finding, text)))
    }

    fn refuse_or_redact(
        &self,
        field: &str,
        mut findings: Vec<Finding>,
        text: &mut String,
    ) -> Result<()> {
        findings.retain(|finding| !self.allows(finding, text));
        match (findings.first(), self.on_secret) {
            (None, _) => {}
            (Some(finding), OnSecret::Refuse) => return Err(secret_error(field, finding, text)),
            (Some(_), OnSecret::Redact) => *text = redacted(text, findings),
        }
        Ok(())
    }

    fn allows(&self, finding: &Finding, text: &str) -> bool {
        !self.allowed.is_empty() && self.allowed.contains(&fingerprint(finding, text))
    }
}

fn redacted(text: &str, findings: Vec<Finding>) -> String {
    let mut redacted = String::new();
    let mut copied = 0;
    for Finding { rule, range } in findings {
        redacted.extend([&text[copied..range.start], "[redacted: ", rule, "]"]);
        copied = range.end;
    }
    redacted + &text[copied..]
}

/// Redacts secrets from an error. Errors get logged, and one may quote an argument that was refused
/// before the secret check ran.
pub(crate) fn without_secrets(error: Error) -> Error {
    match error.kind() {
        ErrorKind::InvalidInput | ErrorKind::NotFound => {
            error.map_text(|message| redacted(message, secrets::scan(message)))
        }
        _ => error,
    }
}

fn fingerprint(finding: &Finding, text: &str) -> String {
    format!(
        "{:.FINGERPRINT_DIGITS$}",
        Digest::in_domain("memcore secret 1", &[text[finding.range.clone()].as_bytes()])
    )
}

fn secret_error(field: &str, finding: &Finding, text: &str) -> Error {
    let line = text[..finding.range.start].matches('\n').count() + 1;
    let fingerprint = fingerprint(finding, text);
    let message = format!(
        "{field} has what looks like a secret on line {line} (rule {}), and nothing was stored",
        finding.rule
    );
    let hint = format!(
        "say where the secret is kept instead, or ask the operator to allow the fingerprint \
         {fingerprint}"
    );
    Error::new(ErrorKind::SecretDetected, message).with_hint(hint).with_fingerprint(fingerprint)
}
