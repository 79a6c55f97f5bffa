//! The format's version, and the required features that a store may add to it.
//!
//! A feature is required if a version that ignored it would misread or damage the store: a new
//! field, tag, kind of scope or table. For what may be ignored, see `index::DerivedIndex`.

use serde::{Deserialize, Serialize};

use super::{Batch, Key, Partition, Reader, Staged, Table};
use crate::model::codec::Codec;
use crate::model::{Error, ErrorKind, Result, quoted};

/// The format of release 1, which is format 2 with no features.
pub(crate) const FIRST_FORMAT: u64 = 1;
/// The format of a new or upgraded store. `docs/format.md` describes it.
pub(crate) const FORMAT: u64 = 2;

/// A required feature. To add one, name it in a constant here, list it in [`Self::KNOWN`] and in
/// `docs/format.md`, and call [`Staged::require`] in each commit that stores it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Feature(&'static str);

impl Feature {
    pub(crate) const CHANGES: Self = Self("changes");
    pub(crate) const VALID_TIME: Self = Self("valid-time");
    pub(crate) const SITUATIONS: Self = Self("situations");
    pub(crate) const PLAIN: Self = Self("plain");
    pub(crate) const QUOTAS: Self = Self("quotas");
    pub(crate) const SYNC: Self = Self("sync");
    pub(crate) const DISMISSALS: Self = Self("dismissals");
    pub(crate) const MINOR: Self = Self("minor");
    pub(crate) const FLEET: Self = Self("fleet");
    pub(crate) const TOKENS: Self = Self("tokens");
    pub(crate) const DELTAS: Self = Self("deltas");
    #[cfg(test)]
    pub(crate) const EXAMPLE: Self = Self("example");

    const KNOWN: &[Self] = &[
        Self::CHANGES,
        Self::VALID_TIME,
        Self::SITUATIONS,
        Self::PLAIN,
        Self::QUOTAS,
        Self::SYNC,
        Self::DISMISSALS,
        Self::MINOR,
        Self::FLEET,
        Self::TOKENS,
        Self::DELTAS,
        #[cfg(test)]
        Self::EXAMPLE,
    ];

    /// Returns the features with these names, or `UnsupportedFormat` naming all that are unknown.
    fn named(names: &[String]) -> Result<Vec<Self>> {
        let find = |name: &String| Self::KNOWN.iter().copied().find(|known| known.0 == name);
        let unknown: Vec<_> = names.iter().filter(|name| find(name).is_none()).collect();
        if unknown.is_empty() {
            return Ok(names.iter().filter_map(find).collect());
        }
        let cause = format!("the data needs {}, which this memcore lacks", describe(unknown));
        Err(Error::new(ErrorKind::UnsupportedFormat, cause).with_hint("upgrade memcore"))
    }
}

/// What a dump says of its format, before anything else.
#[derive(Serialize, Deserialize)]
pub(crate) struct Preamble {
    format: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) features: Option<Vec<String>>,
}

impl Preamble {
    /// Names the oldest format that holds the rows, so that as many versions as possible read them.
    pub(crate) fn of(rows: &dyn Reader) -> Result<Self> {
        let mut names = rows.features()?;
        // A dump leaves out the journal and the tokens, and its texts are whole.
        let left_out = [Feature::CHANGES, Feature::TOKENS, Feature::DELTAS];
        names.retain(|name| left_out.iter().all(|feature| feature.0 != name));
        let features = Some(names).filter(|names| !names.is_empty());
        Ok(Self { format: if features.is_some() { FORMAT } else { FIRST_FORMAT }, features })
    }

    /// Returns the features that the dump needs, if this version reads it.
    pub(crate) fn features(&self) -> Result<Vec<Feature>> {
        match (check_format(self.format)?, &self.features) {
            (_, Some(names)) => Feature::named(names),
            (FIRST_FORMAT, None) => Ok(Vec::new()),
            (format, None) => {
                let cause = format!("the dump has format {format}, and does not list its features");
                Err(Error::new(ErrorKind::UnsupportedFormat, cause).with_hint("dump it again"))
            }
        }
    }
}

fn describe<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| quoted(name)).collect();
    format!("the feature{} {}", if names.len() == 1 { "" } else { "s" }, names.join(", "))
}

/// Returns the key of the sorted names of the store's required features. It has no row until the
/// store has one.
pub(super) fn features_key() -> Key {
    Partition::STORE.key(Table::Features, &[])
}

impl dyn Reader + '_ {
    /// Returns the names of the store's required features.
    pub(crate) fn features(&self) -> Result<Vec<String>> {
        Ok(self.load(features_key())?.unwrap_or_default())
    }

    pub(crate) fn has_feature(&self, feature: Feature) -> Result<bool> {
        Ok(self.features()?.iter().any(|name| name == feature.0))
    }

    /// Returns false if this store takes only format 1. A folder takes more, because a write
    /// upgrades it.
    pub(crate) fn takes_features(&self) -> Result<bool> {
        Ok(!self.is_remote() || self.format()? != FIRST_FORMAT)
    }

    /// Fails if this store takes only format 1.
    pub(crate) fn check_upgraded(&self, what: &str) -> Result<()> {
        if self.takes_features()? { Ok(()) } else { Err(not_upgraded(what)) }
    }
}

impl Staged<'_> {
    /// Declares that these changes need `feature`. It is recorded with them, and from then on a
    /// version that does not know it refuses the store.
    pub(crate) fn require(&mut self, feature: Feature) -> Result<()> {
        let mut names = self.reader().features()?;
        let name = feature.0.to_owned();
        if let Err(position) = names.binary_search(&name) {
            self.reader().check_upgraded(&describe([&name]))?;
            names.insert(position, name);
            self.put(features_key(), &names);
        }
        Ok(())
    }
}

/// Fails if a store of format 1 cannot hold these rows.
#[cfg_attr(not(feature = "postgres"), expect(dead_code, reason = "a folder upgrades itself"))]
pub(super) fn check_fits_first_format(batch: &Batch) -> Result<()> {
    match batch.get(&features_key()) {
        Some(Some(row)) => Err(not_upgraded(&describe(&Vec::from_bytes(row)?))),
        _ if batch.iter().any(|(key, row)| key.is_in(Table::Indexes) && row.is_some()) => {
            Err(not_upgraded("a derived index"))
        }
        _ => Ok(()),
    }
}

fn not_upgraded(what: &str) -> Error {
    let cause = format!("this needs {what}, and the store still has format {FIRST_FORMAT}");
    Error::new(ErrorKind::UnsupportedFormat, cause)
        .with_hint("run `memcore upgrade` or `admin.upgrade()`, once no client needs that format")
}

/// Returns `found` if this version reads that format.
pub(super) fn check_format(found: u64) -> Result<u64> {
    match found {
        FIRST_FORMAT..=FORMAT => Ok(found),
        0 => Err(Error::corrupt("it records no format version")),
        _ => Err(Error::new(
            ErrorKind::UnsupportedFormat,
            format!("the data has format {found}, and this memcore reads up to format {FORMAT}"),
        )
        .with_hint("upgrade memcore")),
    }
}

/// Fails unless this version knows every feature in the row of [`features_key`].
pub(super) fn check_features(row: Option<&[u8]>) -> Result<()> {
    row.map_or(Ok(()), |row| Feature::named(&Vec::from_bytes(row)?).map(drop))
}
