//! Reads evidence files. No path can reach outside the handle's root.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::Path;

use cap_std::fs::Dir;

use crate::model::{Content, Digest, Error, Evidence, Result, limits, quoted};

pub(crate) enum EvidenceFile {
    Read(Vec<u8>),
    Absent,
    /// The file could not be read, for this reason, so its state is unknown.
    Unreadable(String),
}

impl EvidenceFile {
    /// Returns the file's hash, `Some(None)` if the file is absent, or `None` if it is unreadable.
    pub(crate) fn hash(&self) -> Option<Option<Digest>> {
        match self {
            Self::Read(bytes) => Some(Some(Digest::of(bytes))),
            Self::Absent => Some(None),
            Self::Unreadable(_) => None,
        }
    }

    /// Returns whether the file contains `quote`, treating CRLF as LF, or `None` if it is
    /// unreadable.
    pub(crate) fn has(&self, quote: &str) -> Option<bool> {
        let unix_lines = |text: &str| text.replace("\r\n", "\n");
        match self {
            Self::Read(bytes) => {
                Some(unix_lines(&String::from_utf8_lossy(bytes)).contains(&unix_lines(quote)))
            }
            Self::Absent => Some(false),
            Self::Unreadable(_) => None,
        }
    }
}

pub(crate) fn read_file(root: Option<&Path>, file: &str) -> EvidenceFile {
    let Some(root) = root else {
        return EvidenceFile::Unreadable("this handle has no root".to_owned());
    };
    let Ok(root) = Dir::open_ambient_dir(root, cap_std::ambient_authority()) else {
        return EvidenceFile::Unreadable("this handle's root cannot be opened".to_owned());
    };
    let read = || {
        let metadata = root.metadata(file)?;
        if !metadata.is_file() || metadata.len() > limits::EVIDENCE_FILE_BYTES as u64 {
            return Err(io::Error::other(format!(
                "it is not a regular file of at most {} bytes",
                limits::EVIDENCE_FILE_BYTES
            )));
        }
        let mut bytes = Vec::new();
        root.open(file)?.take(limits::EVIDENCE_FILE_BYTES as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    match read() {
        Ok(bytes) => EvidenceFile::Read(bytes),
        Err(cause)
            if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            EvidenceFile::Absent
        }
        Err(cause) => EvidenceFile::Unreadable(cause.to_string()),
    }
}

/// Reads each of these files once, even if it is named several times.
pub(crate) fn read_files<'a>(
    root: Option<&Path>,
    files: impl Iterator<Item = &'a str>,
) -> HashMap<&'a str, EvidenceFile> {
    let mut sightings = HashMap::new();
    for file in files {
        sightings.entry(file).or_insert_with(|| read_file(root, file));
    }
    sightings
}

/// Stores the hash of each cited file that has no quote. An unreadable file is an error only if the
/// caller passed the evidence (`given`). Evidence from frontmatter is left without a hash.
pub(in crate::ledger) fn capture_hashes(
    content: &mut Content,
    root: Option<&Path>,
    given: bool,
) -> Result<()> {
    for evidence in &mut content.fields.evidence {
        if let Evidence::File { file, quote: None, hash: hash @ None } = evidence {
            let why = match read_file(root, file) {
                EvidenceFile::Read(bytes) => {
                    *hash = Some(Digest::of(&bytes).to_string());
                    continue;
                }
                EvidenceFile::Absent => "it does not exist".to_owned(),
                EvidenceFile::Unreadable(why) => why,
            };
            if given {
                return Err(Error::invalid(format!(
                    "the evidence file {} cannot be hashed: {why}",
                    quoted(file)
                ))
                .with_hint("give its path from the root, such as the top of the repository"));
            }
        }
    }
    Ok(())
}
