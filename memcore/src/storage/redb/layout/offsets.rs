//! Where things are in redb's file, in bytes, as its design document gives them. Numbers are
//! little-endian.

/// The header, at the start of the file. Its counts take 4 bytes each.
pub(super) mod header {
    pub(crate) const BYTES: usize = 320;
    pub(crate) const FLAGS: usize = 9;
    pub(crate) const PAGE_BYTES: usize = 12;
    pub(crate) const REGION_HEADER_PAGES: usize = 16;
    pub(crate) const REGION_DATA_PAGES: usize = 20;
    pub(crate) const FULL_REGIONS: usize = 24;
    pub(crate) const TRAILING_PAGES: usize = 28;
    /// redb leaves these bytes as padding, and memcore keeps its stamp in them.
    pub(crate) const STAMP: usize = 48;
    pub(crate) const STAMP_BYTES: usize = 16;
    pub(crate) const SLOTS: [usize; 2] = [64, 192];
}

/// The bits of the header's flags.
pub(super) mod flag {
    /// Picks the primary slot.
    pub(crate) const PRIMARY: u8 = 1;
    /// Set while a writer has the file open, and left set if the writer dies.
    pub(crate) const IN_USE: u8 = 2;
    /// Set while the primary slot's commit is not yet synced. Readers then use the other slot.
    pub(crate) const UNSYNCED: u8 = 8;
}

/// One of the header's two commit slots.
pub(super) mod slot {
    pub(crate) const HAS_USER_ROOT: usize = 1;
    pub(crate) const HAS_SYSTEM_ROOT: usize = 2;
    pub(crate) const USER_ROOT: usize = 8;
    pub(crate) const SYSTEM_ROOT: usize = 40;
    pub(crate) const COMMIT: usize = 104;
}

/// A pointer to a page. In a root, the checksum follows the number.
pub(super) mod pointer {
    pub(crate) const NUMBER_BYTES: usize = 8;
    pub(crate) const CHECKSUM_BYTES: usize = 16;
    /// A page's number holds its index, then its region, and at the top the log2 of its size.
    pub(crate) const REGION_SHIFT: u32 = 20;
    pub(crate) const ORDER_SHIFT: u32 = 59;
    pub(crate) const FIELD_MASK: u64 = (1 << REGION_SHIFT) - 1;
}

/// A page of a B-tree, which starts with its kind.
pub(super) mod page {
    pub(crate) const LEAF: u8 = 1;
    pub(crate) const BRANCH: u8 = 2;
    /// The number of keys, in 2 bytes.
    pub(crate) const COUNT: usize = 2;
    /// A leaf lists where its keys end, then where its values end, and then holds both.
    pub(crate) const LEAF_KEY_ENDS: usize = 4;
    /// A branch lists its children's checksums, their numbers, where its keys end, and the keys.
    pub(crate) const BRANCH_CHECKSUMS: usize = 8;
    pub(crate) const END_BYTES: usize = 4;
}

/// A table's definition, which is a value in a list of tables. A width follows its flag.
pub(super) mod table {
    pub(crate) const HAS_ROOT: usize = 9;
    pub(crate) const ROOT: usize = 10;
    pub(crate) const HAS_KEY_WIDTH: usize = 42;
    pub(crate) const HAS_VALUE_WIDTH: usize = 47;
}
