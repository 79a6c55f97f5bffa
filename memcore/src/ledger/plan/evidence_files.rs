//! Reads evidence files. No path can reach outside the handle's root.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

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

/// What reading a cited file found.
#[derive(Clone)]
enum FileHash {
    Hashed(Digest),
    Absent,
    Unreadable(String),
}

impl FileHash {
    fn read(root: Option<&Path>, file: &str) -> Self {
        match read_file(root, file) {
            EvidenceFile::Read(bytes) => Self::Hashed(Digest::of(&bytes)),
            EvidenceFile::Absent => Self::Absent,
            EvidenceFile::Unreadable(why) => Self::Unreadable(why),
        }
    }
}

/// A handle's root, and a file's path from it.
pub(in crate::ledger) type CitedFile = (PathBuf, String);

/// The hashes that were taken before the write lock.
#[derive(Default)]
pub(in crate::ledger) struct FileHashes(HashMap<CitedFile, FileHash>);

impl FileHashes {
    pub(in crate::ledger) fn read(&mut self, files: BTreeSet<CitedFile>) {
        for cited in files {
            let hash = FileHash::read(Some(&cited.0), &cited.1);
            self.0.insert(cited, hash);
        }
    }
}

/// A planner's only way to the files that a record cites.
///
/// Under the write lock it reads nothing, since one slow disk would hold up every writer. It lists
/// the files whose hashes it lacks, and the commit is evaluated again once they have been read.
pub(in crate::ledger) struct CitedFiles<'a> {
    root: Option<&'a Path>,
    /// `None` if no lock is held, so that files can be read at once.
    taken: Option<&'a FileHashes>,
    unread: BTreeSet<CitedFile>,
}

impl<'a> CitedFiles<'a> {
    pub(in crate::ledger) fn new(root: Option<&'a Path>, taken: Option<&'a FileHashes>) -> Self {
        Self { root, taken, unread: BTreeSet::new() }
    }

    pub(in crate::ledger) fn into_unread(self) -> BTreeSet<CitedFile> {
        self.unread
    }

    fn look_up(&mut self, file: &str) -> FileHash {
        let (Some(root), Some(taken)) = (self.root, self.taken) else {
            return FileHash::read(self.root, file);
        };
        let cited = (root.to_owned(), file.to_owned());
        taken.0.get(&cited).cloned().unwrap_or_else(|| {
            self.unread.insert(cited);
            // This evaluation will be discarded. It goes on so as to list all its files at once.
            FileHash::Hashed(Digest::of(&[]))
        })
    }

    /// Returns the file's hash, `Some(None)` if the file is absent, or `None` if it is unreadable.
    pub(super) fn hash(&mut self, file: &str) -> Option<Option<Digest>> {
        match self.look_up(file) {
            FileHash::Hashed(hash) => Some(Some(hash)),
            FileHash::Absent => Some(None),
            FileHash::Unreadable(_) => None,
        }
    }

    /// Stores the hash of each cited file that has no quote. An unreadable file is an error only if
    /// the caller passed the evidence (`given`). Evidence from frontmatter is left without a hash.
    pub(super) fn capture_hashes(&mut self, content: &mut Content, given: bool) -> Result<()> {
        for evidence in &mut content.fields.evidence {
            if let Evidence::File { file, quote: None, hash: hash @ None } = evidence {
                let why = match self.look_up(file) {
                    FileHash::Hashed(taken) => {
                        *hash = Some(taken.to_string());
                        continue;
                    }
                    FileHash::Absent => "it does not exist".to_owned(),
                    FileHash::Unreadable(why) => why,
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
}
