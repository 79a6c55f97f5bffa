//! Record ids, fact ids, and the ways to name one.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::codec::codec_struct;
use super::{Error, Record, Result, Timestamp, quoted};

const HEX: &[u8; 16] = b"0123456789abcdef";
/// The alphabet of fact ids. It shares no character with record ids, so the two cannot be confused.
const LETTERS: &[u8; 16] = b"klmnopqrstuvwxyz";
const SHORT_DIGITS: usize = 12;
const MIN_PREFIX_DIGITS: usize = 4;

fn encode_digits(bytes: &[u8], alphabet: &[u8; 16]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(alphabet[usize::from(digit)])).collect()
}

/// Parses up to `2 * N` digits, padding a shorter text with the digit `fill`.
fn parse_digits<const N: usize>(text: &str, alphabet: &[u8; 16], fill: u8) -> Option<[u8; N]> {
    if text.len() > 2 * N {
        return None;
    }
    let digit = |place: usize| match text.as_bytes().get(place) {
        Some(letter) => {
            alphabet.iter().position(|known| *known == letter.to_ascii_lowercase()).map(|d| d as u8)
        }
        None => Some(fill),
    };
    let mut bytes = [0; N];
    for (place, byte) in bytes.iter_mut().enumerate() {
        *byte = digit(2 * place)? << 4 | digit(2 * place + 1)?;
    }
    Some(bytes)
}

macro_rules! byte_string {
    ($(#[$doc:meta])* $vis:vis $name:ident, $size:literal, $alphabet:ident, $what:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis struct $name(pub(crate) [u8; $size]);

        codec_struct!($name { 0 });

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&encode_digits(&self.0, $alphabet))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                let bytes = parse_digits(text, $alphabet, 0).filter(|_| text.len() == 2 * $size);
                bytes.map(Self).ok_or_else(|| {
                    Error::invalid(format!("{} is not a whole {}", quoted(text), $what))
                })
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

byte_string!(
    /// Names one version of a fact: the BLAKE3 hash of its header, as 64 hexadecimal digits.
    pub RecordId, 32, HEX, "record id"
);
byte_string!(
    /// Names a fact through all its versions: 32 letters from `k` to `z`, which mean nothing.
    pub FactId, 16, LETTERS, "fact id"
);
byte_string!(
    /// Names a grant: 32 hexadecimal digits.
    pub GrantId, 16, HEX, "grant id"
);
byte_string!(
    /// Identifies the partition that holds a scope's rows: a hash of the scope's injective
    /// encoding.
    pub(crate) Partition, 16, HEX, "partition"
);
byte_string!(
    /// An id shared by the log entries of one atomic change.
    pub(crate) CommitId, 8, HEX, "commit id"
);
byte_string!(
    /// Names a token: the start of the hash of its secret.
    pub(crate) TokenId, 8, HEX, "token id"
);
byte_string!(
    /// A BLAKE3 hash.
    pub(crate) Digest, 32, HEX, "hash"
);
byte_string!(
    /// Random bytes hashed with a record's content, so that erased content cannot be guessed from
    /// the hash that remains.
    pub(crate) Salt, 16, HEX, "salt"
);
byte_string!(
    /// Names a version in a synced folder, or the folder. It means nothing outside its scope.
    pub(crate) SyncId, 8, HEX, "version id"
);

impl RecordId {
    /// Returns the first 12 digits, which any call accepts in place of the whole id.
    pub fn short(&self) -> String {
        format!("{self:.SHORT_DIGITS$}")
    }
}

impl FactId {
    /// Creates an id that starts with the time, so that facts created together are stored together.
    pub(crate) fn new(made: Timestamp, mut random: [u8; 16]) -> Self {
        random[..6].copy_from_slice(&(made.as_micros() / 1000).to_be_bytes()[2..]);
        Self(random)
    }

    /// Returns the last 16 letters, which are all random.
    pub(crate) fn tail(self) -> String {
        encode_digits(&self.0[8..], LETTERS)
    }
}

impl Digest {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }

    /// Hashes `parts` after `domain`, so that no two uses of the hash can be confused.
    pub(crate) fn in_domain(domain: &str, parts: &[&[u8]]) -> Self {
        let mut hasher = blake3::Hasher::new();
        hasher.update(domain.as_bytes()).update(&[0]);
        for part in parts {
            hasher.update(part);
        }
        Self(hasher.finalize().into())
    }

    pub(crate) fn prefix<const N: usize>(&self) -> [u8; N] {
        std::array::from_fn(|place| self.0[place])
    }
}

/// Returns random bytes from the operating system. An in-memory generator would repeat its output
/// in a forked child.
pub(crate) fn random_bytes<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Error::storage(format!("the system gave no random bytes: {cause}")))?;
    Ok(bytes)
}

/// Returns `N` random bytes in hexadecimal, for a key that nobody can guess.
pub fn random_hex<const N: usize>() -> Result<String> {
    Ok(random_bytes::<N>()?.map(|byte| format!("{byte:02x}")).concat())
}

/// What a call takes as an id: a [`RecordId`], a [`Record`], or text that holds a record id or its
/// first four digits or more. Calls that only read also take a [`FactId`].
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(transparent)]
pub struct Id(String);

/// A parsed [`Id`].
pub(crate) enum Target {
    Record(RecordId),
    /// The lowest and highest ids that start with the digits given.
    Prefix(RecordId, RecordId),
    Fact(FactId),
}

impl Id {
    pub(crate) fn parse(&self) -> Result<Target> {
        if let Ok(fact) = self.0.parse() {
            return Ok(Target::Fact(fact));
        }
        match (parse_digits(&self.0, HEX, 0), parse_digits(&self.0, HEX, 15)) {
            (Some(low), Some(high)) if low == high => Ok(Target::Record(RecordId(low))),
            (Some(low), Some(high)) if self.0.len() >= MIN_PREFIX_DIGITS => {
                Ok(Target::Prefix(RecordId(low), RecordId(high)))
            }
            _ => Err(Error::invalid(format!("{} is not an id", quoted(&self.0))).with_hint(
                format!("pass a record's id, or at least its first {MIN_PREFIX_DIGITS} digits"),
            )),
        }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// One [`Id`] or several.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ids(pub(crate) Vec<Id>);

macro_rules! id_from {
    ($($source:ty => |$value:ident| $text:expr),* $(,)?) => {$(
        impl From<$source> for Id {
            fn from($value: $source) -> Self {
                Self($text)
            }
        }

        impl From<$source> for Ids {
            fn from(value: $source) -> Self {
                Self(vec![value.into()])
            }
        }
    )*};
}

id_from! {
    RecordId => |id| id.to_string(),
    &RecordId => |id| id.to_string(),
    FactId => |fact| fact.to_string(),
    &Record => |record| record.id().to_string(),
    &str => |text| text.to_owned(),
    &String => |text| text.clone(),
    String => |text| text,
}

impl From<Id> for Ids {
    fn from(id: Id) -> Self {
        Self(vec![id])
    }
}

impl<T: Into<Id>> From<Vec<T>> for Ids {
    fn from(ids: Vec<T>) -> Self {
        Self(ids.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Id>, const N: usize> From<[T; N]> for Ids {
    fn from(ids: [T; N]) -> Self {
        Vec::from(ids).into()
    }
}
