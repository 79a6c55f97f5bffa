//! Work on a text that does not need the store, and so is done before the write lock is taken.

use crate::index::TextTerms;
use crate::model::{Digest, Version};
use crate::policy::secrets;

/// The secret scan and terms of one text. They are used only if the hash matches, because the write
/// may end up with different text, for example after redaction.
#[derive(Debug)]
pub(crate) struct Prepared {
    hash: Digest,
    is_free_of_secrets: bool,
    terms: TextTerms,
}

impl Prepared {
    pub(in crate::ledger) fn of(text: &str) -> Self {
        let is_free_of_secrets = secrets::scan(text).is_empty();
        Self { hash: Digest::of(text.as_bytes()), is_free_of_secrets, terms: TextTerms::of(text) }
    }

    pub(in crate::ledger) fn is_known_secret_free(&self, text: &str) -> bool {
        self.is_free_of_secrets && self.hash == Digest::of(text.as_bytes())
    }

    pub(in crate::ledger) fn terms_of(&self, version: &Version) -> Option<&TextTerms> {
        version.body.as_ref().filter(|body| body.text_hash == self.hash).map(|_| &self.terms)
    }
}
