//! What the exports in a folder say of its files.

use std::collections::BTreeMap;

use cap_std::fs::Dir;
use unicode_normalization::UnicodeNormalization;

use super::index::GeneratedIndex;
use super::manifest::{Entry, MANIFEST, Manifest};
use super::{INDEX, file_error, walk};
use crate::model::{Result, limits};

/// Each export, by the path of its folder with the final slash. A tree may hold several.
pub(super) struct Provenance(BTreeMap<String, Export>);

struct Export {
    manifest: Manifest,
    index: Option<GeneratedIndex>,
}

impl Provenance {
    pub(super) fn read(root: &Dir, files: &[String]) -> Result<Self> {
        let mut exports = BTreeMap::new();
        for path in files {
            let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
            if name == INDEX || name == MANIFEST {
                let dir = root.open_dir(format!("./{folder}")).map_err(file_error)?;
                let index = walk::read_text(&dir, INDEX, limits::TEXT_BYTES_CEILING).ok();
                let index = index.and_then(|file| GeneratedIndex::read(&file.text));
                let manifest = Manifest::read(&dir, folder)?;
                exports.insert(folder.nfc().collect(), Export { manifest, index });
            }
        }
        Ok(Self(exports))
    }

    /// Returns the exports that hold `path`, innermost first, each with the path within it.
    fn around<'a>(&'a self, path: &'a str) -> impl Iterator<Item = (&'a Export, &'a str)> {
        let starts = path.rmatch_indices('/').map(|(slash, _)| slash + 1).chain([0]);
        starts.filter_map(|start| Some((self.0.get(&path[..start])?, &path[start..])))
    }

    pub(super) fn entry<'a>(&'a self, path: &'a str) -> Option<&'a Entry> {
        self.around(path).find_map(|(export, within)| export.manifest.0.get(within))
    }

    pub(super) fn is_generated_index(&self, path: &str) -> bool {
        self.around(path).any(|(export, within)| within == INDEX && export.index.is_some())
    }

    /// Returns true if any export marks the file as untrusted. An index counts only where the
    /// manifest is missing, since a file that someone has added is in neither.
    pub(super) fn distrusts(&self, path: &str) -> bool {
        self.around(path).any(|(Export { manifest, index }, within)| match index {
            Some(index) if manifest.0.is_empty() => index.distrusts(within),
            _ => manifest.0.get(within).is_some_and(|entry| entry.untrusted),
        })
    }
}
