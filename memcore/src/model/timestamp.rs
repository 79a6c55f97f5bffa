//! Points in time, to the microsecond.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use time::format_description::well_known::{Iso8601, Rfc3339};
use time::{Date, Month, OffsetDateTime, PrimitiveDateTime, Time};

use super::codec::{Codec, malformed};
use super::{Error, Result, quoted};

/// A point in time, in microseconds since 1970 UTC, within the years 1 to 9999.
///
/// It prints and parses as RFC 3339. A date, or a time with no offset, is read as UTC.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

impl Timestamp {
    pub(crate) const MIN: Self = Self(-62_135_596_800_000_000);
    pub(crate) const MAX: Self = Self(253_402_300_799_999_999);

    /// Returns the system's time.
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    /// Returns the time `micros` after 1970, clamped to the years 1 to 9999.
    pub fn from_micros(micros: i64) -> Self {
        Self(micros.clamp(Self::MIN.0, Self::MAX.0))
    }

    /// Returns the microseconds since 1970.
    pub fn as_micros(self) -> i64 {
        self.0
    }

    /// Returns the time elapsed since `earlier`, or zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros((self.0 - earlier.0).max(0) as u64)
    }

    /// Says how long before `now` this was, as a record's label does: `3d ago`, or `just now`.
    pub(crate) fn age(self, now: Self) -> String {
        const DAY: u64 = 86_400;
        let units = [(365 * DAY, "y"), (30 * DAY, "mo"), (DAY, "d"), (3600, "h"), (60, "m")];
        let age = now.since(self).as_secs();
        match units.into_iter().find(|(seconds, _)| age >= *seconds) {
            Some((seconds, letter)) => format!("{}{letter} ago", age / seconds),
            None => "just now".to_owned(),
        }
    }

    /// Parses the end of a period. A bare date includes its whole day in UTC, so it gives that
    /// day's last microsecond.
    ///
    /// # Errors
    /// `InvalidInput` if the text is not a time.
    pub(crate) fn end_of(text: &str) -> Result<Self> {
        parse(text, Time::MAX)
    }

    /// Returns bytes that sort in time order.
    pub(crate) fn sort_key(self) -> [u8; 8] {
        ((self.0 - Self::MIN.0) as u64).to_be_bytes()
    }

    pub(crate) fn to_utc(self) -> OffsetDateTime {
        OffsetDateTime::UNIX_EPOCH + time::Duration::microseconds(self.0)
    }
}

fn whole_micros(duration: Duration) -> i64 {
    duration.as_micros().try_into().unwrap_or(i64::MAX)
}

impl std::ops::Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self::from_micros(self.0.saturating_add(whole_micros(duration)))
    }
}

impl std::ops::Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self::from_micros(self.0.saturating_sub(whole_micros(duration)))
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        match time.duration_since(SystemTime::UNIX_EPOCH) {
            Ok(after) => Self(0) + after,
            Err(before) => Self(0) - before.duration(),
        }
    }
}

impl From<Timestamp> for SystemTime {
    fn from(time: Timestamp) -> Self {
        time.to_utc().into()
    }
}

impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse(text, Time::MIDNIGHT)
    }
}

/// Parses a time. A bare date is given `time_of_day`.
fn parse(text: &str, time_of_day: Time) -> Result<Timestamp> {
    let iso = text.trim().to_ascii_uppercase().replacen(' ', "T", 1).replace(' ', "");
    let on = |date: Date| date.with_time(time_of_day).assume_utc();
    let parsed = OffsetDateTime::parse(&iso, &Rfc3339)
        .or_else(|_| OffsetDateTime::parse(&iso, &Iso8601::DEFAULT))
        .or_else(|_| {
            PrimitiveDateTime::parse(&iso, &Iso8601::DEFAULT).map(PrimitiveDateTime::assume_utc)
        })
        .or_else(|_| Date::parse(&iso, &Iso8601::DEFAULT).map(on))
        .ok()
        .or_else(|| parse_plain_date(text).map(on))
        .ok_or_else(|| {
            Error::invalid(format!("{} is not a time", quoted(text)))
                .with_hint("write it as 2026-03-01 or 2026-03-01T12:00:00Z")
        })?;
    Ok(Timestamp::from_micros(parsed.unix_timestamp_nanos().div_euclid(1000) as i64))
}

/// Reads a filter's `until`, as [`Timestamp::end_of`] does.
pub(crate) fn end_of_period<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Timestamp>, D::Error> {
    let text = Option::<String>::deserialize(deserializer)?;
    text.map(|text| Timestamp::end_of(&text)).transpose().map_err(serde::de::Error::custom)
}

/// Parses an unambiguous date: `2026/3/1`, `1 Mar 2026` or `March 1, 2026`, but not `01/03/2026`.
fn parse_plain_date(text: &str) -> Option<Date> {
    let mut parts = text.trim().split([' ', ',', '/', '.', '-']).filter(|part| !part.is_empty());
    let named = |word: &str| {
        let is_named = |month: &Month| {
            [&month.to_string(), &month.to_string()[..3]]
                .iter()
                .any(|name| name.eq_ignore_ascii_case(word))
        };
        (0..12).map(|count| Month::January.nth_next(count)).find(is_named)
    };
    let (year, month, day) = match [parts.next()?, parts.next()?, parts.next()?] {
        [year, month, day] if year.len() == 4 && named(year).is_none() => {
            (year, named(month).or_else(|| month.parse::<u8>().ok()?.try_into().ok())?, day)
        }
        [one, other, year] => named(one)
            .map(|month| (year, month, other))
            .or(named(other).map(|month| (year, month, one)))?,
    };
    let date = Date::from_calendar_date(year.parse().ok()?, month, day.parse().ok()?).ok();
    date.filter(|_| year.len() == 4 && parts.next().is_none())
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.to_utc().format(&Rfc3339).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // JSON ignores the name. It tells a binding to use its language's own type for a time.
        serializer.serialize_newtype_struct("Timestamp", &format_args!("{self}"))
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl Codec for Timestamp {
    fn encode(&self, out: &mut Vec<u8>) {
        self.0.to_be_bytes().encode(out);
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        let time = Self(i64::from_be_bytes(Codec::decode(input)?));
        if (Self::MIN..=Self::MAX).contains(&time) {
            Ok(time)
        } else {
            Err(malformed("has a time out of range"))
        }
    }
}

/// A fixed time, or a span counted from some event.
///
/// As text it is a [`Timestamp`], or a number and a unit: `90s`, `15m`, `12h`, `30d`, `2 weeks`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum When {
    /// At this time.
    At(Timestamp),
    /// After this long.
    After(Duration),
}

/// Each unit's spellings, and its length in microseconds.
const UNITS: [(&[&str], u64); 9] = [
    (&["y", "yr", "year"], 365 * 86_400_000_000),
    (&["mo", "month"], 30 * 86_400_000_000),
    (&["w", "wk", "week"], 7 * 86_400_000_000),
    (&["d", "day"], 86_400_000_000),
    (&["h", "hr", "hour"], 3_600_000_000),
    (&["m", "min", "minute"], 60_000_000),
    (&["s", "sec", "second"], 1_000_000),
    (&["ms"], 1_000),
    (&["us"], 1),
];

impl When {
    /// Returns the time this means, counting a span from `start`.
    pub fn counted_from(self, start: Timestamp) -> Timestamp {
        match self {
            Self::At(time) => time,
            Self::After(span) => start + span,
        }
    }

    fn parse_span(text: &str) -> Option<Duration> {
        let (count, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
        let unit = unit.trim().to_ascii_lowercase();
        let named = |name: &str| UNITS.iter().find(|(names, _)| names.contains(&name));
        let (_, micros) = named(&unit).or_else(|| named(unit.strip_suffix('s')?))?;
        Some(Duration::from_micros(count.parse::<u64>().ok()?.checked_mul(*micros)?))
    }
}

impl When {
    /// Returns the time that this means, counting a span back from `end`.
    pub(crate) fn before(self, end: Timestamp) -> Timestamp {
        match self {
            Self::At(time) => time,
            Self::After(span) => end - span,
        }
    }
}

impl From<Timestamp> for When {
    fn from(time: Timestamp) -> Self {
        Self::At(time)
    }
}

impl From<SystemTime> for When {
    fn from(time: SystemTime) -> Self {
        Self::At(time.into())
    }
}

impl From<Duration> for When {
    fn from(span: Duration) -> Self {
        Self::After(span)
    }
}

impl FromStr for When {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let span = Self::parse_span(text.trim()).map(Self::After);
        span.or_else(|| text.parse().ok().map(Self::At)).ok_or_else(|| {
            Error::invalid(format!("{} is neither a time nor a span", quoted(text)))
                .with_hint("write it as 2026-03-01, 2026-03-01T12:00:00Z or 30d")
        })
    }
}

impl fmt::Display for When {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::At(time) => time.fmt(f),
            Self::After(span) => {
                let micros = whole_micros(span) as u64;
                let mut days_and_below = UNITS[3..].iter();
                let (names, size) = days_and_below
                    .find(|(_, size)| micros.is_multiple_of(*size))
                    .ok_or(fmt::Error)?;
                write!(f, "{}{}", micros / size, names[0])
            }
        }
    }
}

impl Serialize for When {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct("When", &format_args!("{self}"))
    }
}

impl<'de> Deserialize<'de> for When {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl Codec for Duration {
    fn encode(&self, out: &mut Vec<u8>) {
        (whole_micros(*self) as u64).encode(out);
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        u64::decode(input).map(Duration::from_micros)
    }
}

super::codec::codec_enum!(When { 0 => At(time), 1 => After(span) });

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_parse_as_people_write_them() {
        for text in
            ["2026-03-01", "2026-03-01T00:00:00Z", "2026-03-01 00:00", "2026-03-01 01:00:00 +01:00"]
        {
            assert_eq!(
                text.parse::<Timestamp>().unwrap().to_string(),
                "2026-03-01T00:00:00Z",
                "{text}"
            );
        }
        for text in ["2026/06/01", "2026.6.1", "1 Jun 2026", "01-JUN-2026", "June 1, 2026"] {
            assert_eq!(
                text.parse::<Timestamp>().unwrap().to_string(),
                "2026-06-01T00:00:00Z",
                "{text}"
            );
        }
        for text in ["01/02/2026", "1.2.2026", "1 Jun 26", "2026/02/30", "2026/06/01 noon"] {
            assert!(text.parse::<Timestamp>().is_err(), "{text}");
        }
    }

    #[test]
    fn the_ends_of_time_print() {
        assert_eq!(Timestamp::from_micros(i64::MIN).to_string(), "0001-01-01T00:00:00Z");
        assert_eq!((Timestamp::now() + Duration::MAX).to_string(), "9999-12-31T23:59:59.999999Z");
    }

    #[test]
    fn spans_round_trip() {
        for (text, printed) in [("2 weeks", "14d"), ("90s", "90s"), ("120m", "2h"), ("5ms", "5ms")]
        {
            assert_eq!(text.parse::<When>().unwrap().to_string(), printed);
        }
        assert!("99999999999999y".parse::<When>().is_err());
    }
}
