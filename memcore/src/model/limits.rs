//! The limits on what a caller may pass. Going over one is
//! [`TooLarge`](crate::ErrorKind::TooLarge).
//!
//! A later version may raise a limit, but never lowers one. So do not use a limit in a type, for
//! example as the length of an array.

use super::{Error, ErrorKind, Result};

/// Bytes of text in a record, unless
/// [`StoreOptions::max_text_bytes`](crate::StoreOptions::max_text_bytes) says otherwise.
pub const TEXT_BYTES: usize = 1 << 20;
/// The highest that the text limit can be set.
pub const TEXT_BYTES_CEILING: usize = 64 << 20;
/// Bytes in a path.
pub const PATH_BYTES: usize = 1024;
/// Segments in a path, or in an identity's directory.
pub const PATH_SEGMENTS: usize = 32;
/// Bytes in the name of a user, workspace, branch, directory, agent, session or fleet.
pub const NAME_BYTES: usize = 1024;
/// Bytes in a summary.
pub const SUMMARY_BYTES: usize = 8192;
/// Bytes in a kind.
pub const KIND_BYTES: usize = 128;
/// Situations on a record.
pub const SITUATIONS: usize = 5;
/// Bytes in a situation.
pub const SITUATION_BYTES: usize = 512;
/// Triggers on a record.
pub const TRIGGERS: usize = 256;
/// Bytes in a trigger.
pub const TRIGGER_BYTES: usize = 512;
/// Pieces of evidence on a record.
pub const EVIDENCE: usize = 32;
/// Bytes in each part of a piece of evidence.
pub const EVIDENCE_BYTES: usize = 4096;
/// Bytes in a file that evidence cites. A larger one is not read.
pub const EVIDENCE_FILE_BYTES: usize = 16 << 20;
/// Bytes in the reason for a dispute, a grant or a rejection.
pub const REASON_BYTES: usize = 4096;
/// Bytes in a query, or in the text of a cue.
pub const QUERY_BYTES: usize = 4 << 20;
/// Hits from one recall.
pub const HITS: usize = 10_000;
/// Bytes in a hit's passage. A longer text is matched and quoted a passage at a time.
pub const PASSAGE_BYTES: usize = 16 << 10;
/// Dimensions in a vector from an [`Embedder`](crate::Embedder).
pub const DIMENSIONS: usize = 8192;
/// Files in a cue.
pub const FILES_IN_PLAY: usize = 1000;
/// Records that a feed keeps track of. Beyond this it drops the earliest.
pub const FEED_RECORDS: usize = 2000;
/// Reviewers and allowed secrets in a policy.
pub const POLICY_ENTRIES: usize = 1024;
/// Bytes of metadata, as compact JSON.
pub const METADATA_BYTES: usize = 64 << 10;
/// Levels of nesting in metadata.
pub const METADATA_DEPTH: usize = 64;
/// Records that one record may supersede.
pub const SUPERSEDED: usize = 256;
/// Facts that have been merged into one, over all its versions.
pub const MERGED_FACTS: usize = 1024;
/// Writes in a transaction, and files in a folder that the memory tool deletes or renames.
pub const BATCH_WRITES: usize = 10_000;
/// Bytes of text written by a transaction.
pub const BATCH_BYTES: usize = 256 << 20;
/// Agents that one token names.
pub const TOKEN_AGENTS: usize = 256;
/// Levels of nesting in a request that comes with a token.
pub const REQUEST_DEPTH: usize = 100;
/// Steps in a transaction that comes with a token.
pub const REQUEST_STEPS: usize = 256;

/// Returns `TooLarge` if `amount`, counted in `unit`, exceeds `limit`.
pub(crate) fn check(what: &str, amount: usize, limit: usize, unit: &str) -> Result<()> {
    if amount <= limit {
        return Ok(());
    }
    let message = format!("{what} has {amount} {unit}, over the limit of {limit}");
    Err(Error::new(ErrorKind::TooLarge, message).with_hint("shorten or split it"))
}
