//! The header of redb's file, as redb's design document lays it out.
//!
//! One bit, which no checksum covers, says which of two slots holds the last commit. If that bit
//! flipped, redb would serve the previous commit. To detect this, memcore stamps the padding of
//! each header that it writes with the number of the last commit known to be on disk.

use xxhash_rust::xxh3::xxh3_64;

use super::offsets::flag::{IN_USE, PRIMARY, UNSYNCED};
use super::offsets::header::{self, BYTES, FLAGS, SLOTS, STAMP, STAMP_BYTES};
use super::offsets::pointer::{FIELD_MASK, NUMBER_BYTES, ORDER_SHIFT, REGION_SHIFT};
use super::offsets::slot;
use crate::model::{Error, Result};

#[derive(Clone)]
pub(crate) struct Header(pub(crate) [u8; BYTES]);

/// A page's number and checksum, as its parent holds them.
pub(crate) struct Pointer {
    pub(crate) page: u64,
    pub(crate) checksum: u128,
}

impl Pointer {
    pub(super) fn root_at(bytes: &[u8], at: usize) -> Option<Self> {
        Self::at(bytes, at, at + NUMBER_BYTES)
    }

    pub(crate) fn at(bytes: &[u8], page: usize, checksum: usize) -> Option<Self> {
        Some(Self {
            page: u64::from_le_bytes(field(bytes, page)?),
            checksum: u128::from_le_bytes(field(bytes, checksum)?),
        })
    }
}

pub(crate) fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

/// The sizes that determine each page's offset in the file.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Geometry {
    page_bytes: u64,
    region_header_pages: u64,
    region_data_pages: u64,
}

impl Geometry {
    /// Returns the page's offset in the file. The arithmetic wraps, because a damaged header may
    /// hold any numbers. The page at a wrong offset then fails its checksum.
    pub(crate) fn offset(self, page: u64) -> u64 {
        let (order, region) = (page >> ORDER_SHIFT, (page >> REGION_SHIFT) & FIELD_MASK);
        let index = (page & (FIELD_MASK >> order)) << order;
        let before = 1 + region * (self.region_header_pages + self.region_data_pages);
        (before + self.region_header_pages + index).wrapping_mul(self.page_bytes)
    }
}

impl Header {
    /// Returns the header if this read or write covers exactly the header.
    pub(crate) fn of(offset: u64, bytes: &[u8]) -> Option<Self> {
        bytes.try_into().ok().filter(|_| offset == 0).map(Self)
    }

    /// Returns true if the last commit is not yet synced. Writing such a header is what makes a new
    /// commit take effect.
    pub(crate) fn is_unsynced(&self) -> bool {
        self.0[FLAGS] & UNSYNCED != 0
    }

    pub(crate) fn geometry(&self) -> Geometry {
        Geometry {
            page_bytes: self.count(header::PAGE_BYTES),
            region_header_pages: self.count(header::REGION_HEADER_PAGES),
            region_data_pages: self.count(header::REGION_DATA_PAGES),
        }
    }

    /// Returns the minimum length of a file with this header.
    pub(crate) fn length(&self) -> u64 {
        let Geometry { page_bytes, region_header_pages, region_data_pages } = self.geometry();
        let in_full_regions = self
            .count(header::FULL_REGIONS)
            .saturating_mul(region_header_pages + region_data_pages);
        in_full_regions
            .saturating_add(1 + self.count(header::TRAILING_PAGES))
            .saturating_mul(page_bytes)
    }

    /// Checks that a file still marked as in use is not truncated, which would make redb panic.
    /// redb itself checks the length only of a file that was closed cleanly.
    pub(crate) fn check_length(&self, length: u64) -> Result<()> {
        if self.0[FLAGS] & IN_USE != 0 && length < self.length() {
            return Err(Error::corrupt("its file is shorter than its header says"));
        }
        Ok(())
    }

    /// Returns the roots of the user and system table lists, for each commit that can be read.
    pub(crate) fn roots(&self) -> impl Iterator<Item = Pointer> {
        [self.synced(), self.primary()].into_iter().flat_map(move |slot| {
            let present = [
                (slot::HAS_USER_ROOT, slot::USER_ROOT),
                (slot::HAS_SYSTEM_ROOT, slot::SYSTEM_ROOT),
            ]
            .into_iter()
            .filter(move |(flag, _)| self.0[slot + flag] != 0);
            present.filter_map(move |(_, root)| Pointer::root_at(&self.0, slot + root))
        })
    }

    pub(crate) fn stamped(mut self) -> Self {
        let stamp = stamp(self.commit(self.synced()));
        self.0[STAMP..][..STAMP_BYTES].copy_from_slice(stamp.as_flattened());
        self
    }

    /// Corrects any flags that contradict the stamp. A header with no valid stamp, as written by
    /// redb alone, is returned unchanged.
    pub(crate) fn repaired(mut self) -> Result<Self> {
        let synced = self.number(STAMP);
        if !self.0[STAMP..].starts_with(stamp(synced).as_flattened()) {
            return Ok(self);
        }
        if self.last_commit() < synced {
            self.0[FLAGS] ^= PRIMARY;
            if self.last_commit() != synced {
                return Err(Error::corrupt("its header has lost the last commit"));
            }
        }
        self.note_synced(synced);
        Ok(self)
    }

    pub(crate) fn last_commit(&self) -> u64 {
        self.commit(self.primary())
    }

    /// Makes the last commit visible to readers if it is `commit`, which is known to be on disk.
    pub(crate) fn note_synced(&mut self, commit: u64) {
        if self.last_commit() == commit {
            self.0[FLAGS] &= !UNSYNCED;
        }
    }

    fn primary(&self) -> usize {
        SLOTS[usize::from(self.0[FLAGS] & PRIMARY)]
    }

    fn synced(&self) -> usize {
        SLOTS[usize::from(self.0[FLAGS] & PRIMARY) ^ usize::from(self.is_unsynced())]
    }

    fn commit(&self, slot: usize) -> u64 {
        self.number(slot + slot::COMMIT)
    }

    fn count(&self, at: usize) -> u64 {
        field(&self.0, at).map_or(0, u32::from_le_bytes).into()
    }

    fn number(&self, at: usize) -> u64 {
        field(&self.0, at).map_or(0, u64::from_le_bytes)
    }
}

fn stamp(commit: u64) -> [[u8; 8]; 2] {
    [commit, xxh3_64(&commit.to_le_bytes())].map(u64::to_le_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An unrecognised stamp is ignored, so no other test would notice a change to its layout.
    #[test]
    fn the_stamp_is_that_of_format_1() {
        let mut header = Header([0; BYTES]);
        header.0[SLOTS[0] + 104] = 7;
        let commit = [7, 0, 0, 0, 0, 0, 0, 0];
        assert_eq!(header.stamped().0[48..64], [commit, xxh3_64(&commit).to_le_bytes()].concat());
    }
}
