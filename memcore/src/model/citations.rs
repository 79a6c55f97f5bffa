//! The workspace in which each file of a fleet's record was cited.
//!
//! A path names another file in every repository, so it is checked only where it was cited. A
//! record stores a hash of the workspace's name, and no reader is given even that.

use serde::{Deserialize, Serialize};

use super::codec::Codec;
use super::{Digest, Evidence, Fields, Result};

/// For each piece of file evidence that is tied to a workspace, its hash and the workspace's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Citations(Vec<(Digest, Digest)>);

/// Identifies a piece of file evidence. The file's hash is left out, since it is taken later.
fn key(evidence: &Evidence) -> Option<Digest> {
    let Evidence::File { file, quote, .. } = evidence else { return None };
    Some(Digest::in_domain("memcore citation 1", &[&file.to_bytes(), &quote.to_bytes()]))
}

fn mark(key: &Digest, workspace: Option<&str>) -> Digest {
    Digest::in_domain("memcore cited in 1", &[&key.0, &workspace.map(str::to_owned).to_bytes()])
}

impl Citations {
    /// The flag that is next in a record's fields is never this byte.
    const TAG: u8 = 0x8f;

    pub(crate) fn is_unset(&self) -> bool {
        self.0.is_empty()
    }

    fn of(&self, evidence: &Evidence) -> Option<(Digest, Digest)> {
        let wanted = key(Some(evidence).filter(|_| !self.is_unset())?)?;
        self.0.iter().copied().find(|(known, _)| *known == wanted)
    }

    /// Returns true if `evidence` is a file that was cited in another workspace than this one.
    pub(crate) fn is_foreign(&self, evidence: &Evidence, workspace: Option<&str>) -> bool {
        self.of(evidence).is_some_and(|(key, there)| there != mark(&key, workspace))
    }
}

/// Nothing is encoded unless there is one, so that other records keep their ids.
impl Codec for Citations {
    fn encode(&self, out: &mut Vec<u8>) {
        if !self.is_unset() {
            out.push(Self::TAG);
            self.0.encode(out);
        }
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        let Some(rest) = input.strip_prefix(&[Self::TAG]) else { return Ok(Self::default()) };
        *input = rest;
        Codec::decode(input).map(Self)
    }
}

impl Fields {
    /// Returns the evidence that can be checked in this workspace.
    pub(crate) fn evidence_in(&self, workspace: Option<&str>) -> Vec<Evidence> {
        let own = self.evidence.iter().filter(|it| !self.citations.is_foreign(it, workspace));
        own.cloned().collect()
    }

    /// Ties to `workspace` each cited file that is not yet tied to one.
    pub(crate) fn cite_in(&mut self, workspace: Option<&str>) {
        for evidence in &self.evidence {
            if let (Some(key), None) = (key(evidence), self.citations.of(evidence)) {
                self.citations.0.push((key, mark(&key, workspace)));
            }
        }
    }

    /// Leaves the files that a new version goes on citing tied to their workspaces. Evidence that
    /// the writer has `given` is its own, unless it is just as `old` has it.
    pub(crate) fn keep_citations(&mut self, old: Option<&Self>, given: bool, here: Option<&str>) {
        self.citations = Citations::default();
        let Some(old) = old.filter(|old| !old.citations.is_unset()) else { return };
        for evidence in &mut self.evidence {
            let is_same =
                |it: &&Evidence| if given { **it == *evidence } else { key(it) == key(evidence) };
            let Some(same) = old.evidence.iter().find(is_same) else { continue };
            // The writer cannot hash another workspace's file.
            if old.citations.is_foreign(same, here) {
                evidence.clone_from(same);
            }
            let citation = old.citations.of(same).filter(|it| !self.citations.0.contains(it));
            self.citations.0.extend(citation);
        }
    }
}
