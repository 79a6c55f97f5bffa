//! Reads evidence files. No path can reach outside the handle's root.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use cap_std::fs::Dir;

use crate::model::{Content, Digest, Error, Evidence, Result, limits, quoted};

const OVER_BUDGET: &str = "one step does not read so many bytes";

pub(crate) enum EvidenceFile {
    Read {
        bytes: Vec<u8>,
        hash: OnceCell<Digest>,
        text: OnceCell<String>,
    },
    Absent,
    /// The file could not be read, for this reason, so its state is unknown.
    Unreadable(String),
}

impl EvidenceFile {
    /// Returns the file's hash, `Some(None)` if the file is absent, or `None` if it is unreadable.
    pub(crate) fn hash(&self) -> Option<Option<Digest>> {
        match self {
            Self::Read { bytes, hash, .. } => Some(Some(*hash.get_or_init(|| Digest::of(bytes)))),
            Self::Absent => Some(None),
            Self::Unreadable(_) => None,
        }
    }

    /// Returns whether the file contains `quote`, treating CRLF as LF, or `None` if it is
    /// unreadable.
    pub(crate) fn has(&self, quote: &str) -> Option<bool> {
        let unix_lines = |text: &str| text.replace("\r\n", "\n");
        match self {
            Self::Read { bytes, text, .. } => {
                let text = text.get_or_init(|| unix_lines(&String::from_utf8_lossy(bytes)));
                Some(text.contains(&unix_lines(quote)))
            }
            Self::Absent => Some(false),
            Self::Unreadable(_) => None,
        }
    }

    fn length(&self) -> usize {
        if let Self::Read { bytes, .. } = self { bytes.len() } else { 0 }
    }
}

/// Reads a file under the root, or returns `None` if it is longer than the caller can `afford`.
fn read_file(root: Option<&Path>, file: &str, afford: usize) -> Option<EvidenceFile> {
    let Some(root) = root else {
        return Some(EvidenceFile::Unreadable("this handle has no root".to_owned()));
    };
    let Ok(root) = Dir::open_ambient_dir(root, cap_std::ambient_authority()) else {
        return Some(EvidenceFile::Unreadable("this handle's root cannot be opened".to_owned()));
    };
    let read = || {
        let metadata = root.metadata(file)?;
        if !metadata.is_file() || metadata.len() > limits::EVIDENCE_FILE_BYTES as u64 {
            return Err(io::Error::other(format!(
                "it is not a regular file of at most {} bytes",
                limits::EVIDENCE_FILE_BYTES
            )));
        }
        if metadata.len() > afford as u64 {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        root.open(file)?.take(limits::EVIDENCE_FILE_BYTES as u64).read_to_end(&mut bytes)?;
        Ok(Some(EvidenceFile::Read { bytes, hash: OnceCell::new(), text: OnceCell::new() }))
    };
    read().unwrap_or_else(|cause| {
        Some(match cause.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => EvidenceFile::Absent,
            _ => EvidenceFile::Unreadable(cause.to_string()),
        })
    })
}

/// Returns the sum of the lengths of the files that `evidence` cites.
pub(crate) fn cited_bytes(root: Option<&Path>, evidence: &[Evidence]) -> usize {
    let root = root.filter(|_| !evidence.is_empty());
    let root = root.and_then(|it| Dir::open_ambient_dir(it, cap_std::ambient_authority()).ok());
    let length = |file| Some(root.as_ref()?.metadata(file).ok()?.len() as usize);
    files_of(evidence).collect::<BTreeSet<_>>().into_iter().filter_map(length).sum()
}

fn files_of(evidence: &[Evidence]) -> impl Iterator<Item = &str> {
    evidence.iter().filter_map(|evidence| match evidence {
        Evidence::File { file, .. } => Some(file.as_str()),
        Evidence::Command { .. } => None,
    })
}

/// The files that are at hand, and the workspace whose they are.
#[derive(Clone, Copy, Default)]
pub(crate) struct Checkout<'a> {
    pub(crate) root: Option<&'a Path>,
    pub(crate) workspace: Option<&'a str>,
}

/// Reads cited files for one call, each once, and within a budget.
pub(crate) struct EvidenceReader<'a> {
    pub(crate) checkout: Checkout<'a>,
    files: HashMap<String, Rc<EvidenceFile>>,
    bytes_held: usize,
    bytes_left: usize,
}

impl<'a> EvidenceReader<'a> {
    /// The most that one step of a feed, or one recall, reads.
    pub(crate) const STEP_BYTES: usize = 2 * limits::EVIDENCE_FILE_BYTES;
    /// Searching a file that is in memory counts as reading this small a part of it.
    const SEARCH_DISCOUNT: usize = 16;

    /// Creates a reader for a call that checks evidence on its way to something else.
    pub(crate) fn for_a_step(checkout: Checkout<'a>) -> Self {
        Self { checkout, files: HashMap::new(), bytes_held: 0, bytes_left: Self::STEP_BYTES }
    }

    /// Creates a reader for a call whose purpose is to check evidence.
    pub(crate) fn unhurried(checkout: Checkout<'a>) -> Self {
        Self { bytes_left: usize::MAX, ..Self::for_a_step(checkout) }
    }

    /// Returns the files of one record. It may spend half of what is left, so that a record with
    /// huge files cannot keep those after it from being checked.
    pub(crate) fn read<'e>(
        &mut self,
        evidence: &'e [Evidence],
    ) -> HashMap<&'e str, Rc<EvidenceFile>> {
        if self.bytes_held > Self::STEP_BYTES {
            (self.files, self.bytes_held) = (HashMap::new(), 0);
        }
        let kept = self.bytes_left / 2;
        let mut read = |name: &str| {
            let afford = self.bytes_left - kept;
            let (file, cost) = match self.files.get(name) {
                Some(file) => (file.clone(), file.length() / Self::SEARCH_DISCOUNT),
                None => {
                    let file = Rc::new(read_file(self.checkout.root, name, afford)?);
                    self.bytes_held += file.length();
                    self.files.insert(name.to_owned(), file.clone());
                    (file.clone(), file.length())
                }
            };
            self.bytes_left -= (cost <= afford).then_some(cost)?;
            Some(file)
        };
        let skipped = || Rc::new(EvidenceFile::Unreadable(OVER_BUDGET.to_owned()));
        files_of(evidence).map(|name| (name, read(name).unwrap_or_else(skipped))).collect()
    }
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
        match read_file(root, file, usize::MAX) {
            Some(EvidenceFile::Read { bytes, .. }) => Self::Hashed(Digest::of(&bytes)),
            Some(EvidenceFile::Absent) => Self::Absent,
            Some(EvidenceFile::Unreadable(why)) => Self::Unreadable(why),
            None => Self::Unreadable(OVER_BUDGET.to_owned()),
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
    pub(super) fn capture_hashes(
        &mut self,
        content: &mut Content,
        given: bool,
        workspace: Option<&str>,
    ) -> Result<()> {
        for evidence in &mut content.fields.evidence {
            if content.fields.citations.is_foreign(evidence, workspace) {
                continue;
            }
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
