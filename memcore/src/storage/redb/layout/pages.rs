//! Verifies each page's checksum as redb reads it.
//!
//! redb keeps every page's checksum in its parent, but compares them only in a repair. Without this
//! check, a damaged pointer would hide rows or serve old ones, and a damaged free list would let
//! live pages be overwritten. redb always reaches a page through its parent, so it is enough to
//! record the checksums in each parent as it is read.

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::header::{Geometry, Header, Pointer, field};
use super::offsets::page::{BRANCH, BRANCH_CHECKSUMS, COUNT, END_BYTES, LEAF, LEAF_KEY_ENDS};
use super::offsets::pointer::{CHECKSUM_BYTES, NUMBER_BYTES};
use super::offsets::table::{HAS_KEY_WIDTH, HAS_ROOT, HAS_VALUE_WIDTH, ROOT};
use crate::model::{Error, Result};
use crate::storage::redb::rows;

/// The expected checksums of the pages that redb may read next, by offset.
#[derive(Debug, Default)]
pub(crate) struct PageChecksums {
    geometry: Geometry,
    pages: FxHashMap<u64, Expected>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Expected {
    /// The low half of the checksum that its parent holds.
    Child(u64, Tree),
    /// The hash of a whole page that this handle wrote. Its children are already recorded, because
    /// each was either written too or copied from a parent that was read.
    Written(u64),
}

/// The layout needed to parse the pages of one B-tree.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tree {
    key_width: Option<u8>,
    value_width: Option<u8>,
    lists_tables: bool,
}

/// The child pages that a page points to.
pub(crate) type Children = Vec<(Pointer, Tree)>;

impl PageChecksums {
    pub(crate) fn of(&self, offset: u64) -> Option<Expected> {
        self.pages.get(&offset).copied()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.pages.is_empty()
    }

    pub(crate) fn note_header(&mut self, header: &Header) {
        let tables = Tree { key_width: None, value_width: None, lists_tables: true };
        self.geometry = header.geometry();
        self.note(header.roots().map(|root| (root, tables)));
    }

    pub(crate) fn note(&mut self, children: impl IntoIterator<Item = (Pointer, Tree)>) {
        let geometry = self.geometry;
        self.pages.extend(children.into_iter().map(|(to, tree)| {
            (geometry.offset(to.page), Expected::Child(to.checksum as u64, tree))
        }));
    }

    pub(crate) fn note_written(&mut self, offset: u64, page: &[u8]) {
        self.pages.insert(offset, Expected::Written(xxh3_64(page)));
    }
}

/// Checks the page against its expected checksum, and returns its children.
pub(crate) fn check(offset: u64, page: &[u8], expected: Option<Expected>) -> Result<Children> {
    let children = expected.and_then(|expected| match (expected, *page.first()?) {
        (Expected::Written(hash), _) => (xxh3_64(page) == hash).then(Vec::new),
        (Expected::Child(checksum, tree), BRANCH) => check_branch(page, checksum, tree),
        (Expected::Child(checksum, tree), LEAF) => check_leaf(page, checksum, tree),
        _ => None,
    });
    children.ok_or_else(|| {
        Error::corrupt(format!("the page at byte {offset} does not match its checksum"))
    })
}

fn matches(used: &[u8], checksum: u64) -> bool {
    xxh3_128(used) as u64 == checksum
}

/// One part of a page: its keys, or its values.
#[derive(Clone, Copy)]
struct Items<'a> {
    page: &'a [u8],
    start: usize,
    width: Option<u8>,
    /// The offset of the list of end offsets. Fixed-width items have no such list.
    ends: usize,
}

impl<'a> Items<'a> {
    fn list_bytes(width: Option<u8>, count: usize) -> usize {
        if width.is_some() { 0 } else { END_BYTES * count }
    }

    /// Returns the offset at which the first `count` items end.
    fn end(self, count: usize) -> Option<usize> {
        match (self.width, count) {
            (_, 0) => Some(self.start),
            (Some(width), _) => self.start.checked_add(count.checked_mul(width.into())?),
            (None, _) => {
                Some(u32::from_le_bytes(field(self.page, self.ends + END_BYTES * (count - 1))?)
                    as usize)
            }
        }
    }

    fn get(self, index: usize) -> Option<&'a [u8]> {
        self.page.get(self.end(index)?..self.end(index + 1)?)
    }
}

pub(super) fn count(page: &[u8]) -> Option<usize> {
    Some(u16::from_le_bytes(field(page, COUNT)?).into())
}

fn check_branch(page: &[u8], checksum: u64, tree: Tree) -> Option<Children> {
    let count = count(page)?;
    let numbers = BRANCH_CHECKSUMS + CHECKSUM_BYTES * (count + 1);
    let ends = numbers + NUMBER_BYTES * (count + 1);
    let keys = Items {
        page,
        start: ends + Items::list_bytes(tree.key_width, count),
        width: tree.key_width,
        ends,
    };
    if !matches(page.get(..keys.end(count)?)?, checksum) {
        return None;
    }
    let pointer = |child| {
        Pointer::at(page, numbers + NUMBER_BYTES * child, BRANCH_CHECKSUMS + CHECKSUM_BYTES * child)
    };
    (0..=count).map(|child| Some((pointer(child)?, tree))).collect()
}

fn check_leaf(page: &[u8], checksum: u64, tree: Tree) -> Option<Children> {
    let count = count(page)?;
    let value_ends = LEAF_KEY_ENDS + Items::list_bytes(tree.key_width, count);
    let start = value_ends + Items::list_bytes(tree.value_width, count);
    let keys = Items { page, start, width: tree.key_width, ends: LEAF_KEY_ENDS };
    let values = Items { page, start: keys.end(count)?, width: tree.value_width, ends: value_ends };
    if !matches(page.get(..values.end(count)?)?, checksum) {
        let rows =
            (0..count).map(|row| keys.get(row).zip(values.get(row))).collect::<Option<Vec<_>>>()?;
        return rows::have_one_damaged_value(&rows).then(Vec::new);
    }
    let tables = if tree.lists_tables { 0..count } else { 0..0 };
    Some(tables.filter_map(|table| table_root(values.get(table)?)).collect())
}

/// Parses the root from a table's definition. Returns `None` for an empty table.
fn table_root(table: &[u8]) -> Option<(Pointer, Tree)> {
    let is_set = |flag: usize| table.get(flag).is_some_and(|byte| *byte != 0);
    // No table has wider items, and a cold read is quicker for keeping this small.
    let narrow = |bytes| u8::try_from(u32::from_le_bytes(bytes)).unwrap_or(u8::MAX);
    let width = |flag: usize| field(table, flag + 1).filter(|_| is_set(flag)).map(narrow);
    let root = Pointer::root_at(table, ROOT).filter(|_| is_set(HAS_ROOT))?;
    Some((
        root,
        Tree {
            key_width: width(HAS_KEY_WIDTH),
            value_width: width(HAS_VALUE_WIDTH),
            lists_tables: false,
        },
    ))
}
