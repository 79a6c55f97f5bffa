//! Units: the passages that an index scores.

use crate::model::Result;
use crate::model::codec::{Codec, malformed, take};

/// The length and flags of a unit, which are all that ranking needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape(u16);

impl Shape {
    const LENGTH: u16 = (1 << 12) - 1;
    pub(super) const FIRST: u16 = 1 << 12;
    pub(super) const CONTINUES: u16 = 1 << 13;
    const DEAD: u16 = 1 << 14;

    pub(super) fn new(length: usize, flags: u16) -> Self {
        Self(flags | length.min(Self::LENGTH.into()) as u16)
    }

    /// Returns the number of terms in the unit.
    pub(crate) fn length(self) -> u16 {
        self.0 & Self::LENGTH
    }

    /// Returns true if this is the first unit of its record.
    pub(crate) fn is_first(self) -> bool {
        self.0 & Self::FIRST != 0
    }

    /// Returns true if this unit continues the previous one, as a turn of a conversation does.
    pub(crate) fn continues(self) -> bool {
        self.0 & Self::CONTINUES != 0
    }

    pub(crate) fn is_dead(self) -> bool {
        self.0 & Self::DEAD != 0
    }

    pub(crate) fn any_is_dead(shapes: [Self; 4]) -> bool {
        Self(shapes.iter().fold(0, |all, shape| all | shape.0)).is_dead()
    }

    pub(super) fn mark_dead(&mut self) {
        self.0 |= Self::DEAD;
    }

    /// Returns the number of live records, the number of live units, and their total length.
    pub(crate) fn totals(shapes: &[Self]) -> [u64; 3] {
        // Every search sums all the shapes, so four are added at once, as the lanes of a number.
        // Sixteen lengths fit in a lane.
        const ONES: u64 = 0x0001_0001_0001_0001;
        const HALVES: u64 = 0x0000_ffff_0000_ffff;
        let across = |lanes: u64| {
            let pairs = (lanes & HALVES) + (lanes >> 16 & HALVES);
            (pairs >> 32) + (pairs & 0xffff_ffff)
        };
        let (fours, rest) = shapes.as_chunks::<4>();
        let last = [std::array::from_fn(|at| rest.get(at).copied().unwrap_or(Self(Self::DEAD)))];
        let (mut records, mut units, mut length) = (0, 0, 0);
        for batch in fours.chunks(16).chain([&last[..]]) {
            let (mut firsts, mut live, mut lengths) = (0, 0, 0);
            for &[Self(a), Self(b), Self(c), Self(d)] in batch {
                let lanes =
                    u64::from(a) | u64::from(b) << 16 | u64::from(c) << 32 | u64::from(d) << 48;
                let is_live = !lanes >> Self::DEAD.ilog2() & ONES;
                firsts += is_live & lanes >> Self::FIRST.ilog2();
                live += is_live;
                lengths += lanes & (is_live * u64::from(Self::LENGTH));
            }
            records += across(firsts);
            units += across(live);
            length += across(lengths);
        }
        [records, units, length]
    }
}

/// One passage of one record. A record's units are adjacent, and records are in log order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Unit {
    /// Its record's position in the log.
    pub(super) seq: u64,
    pub(super) shape: Shape,
}

/// Marks the record's units as dead.
pub(super) fn mark_dead(units: &mut [Unit], seq: u64) {
    let start = units.partition_point(|unit| unit.seq < seq);
    units[start..]
        .iter_mut()
        .take_while(|unit| unit.seq == seq)
        .for_each(|unit| unit.shape.mark_dead());
}

/// The stored form of a list of units. The shapes come first, because every query reads them all.
/// The log positions follow, and a query looks up only a few of those.
#[derive(Clone, Copy)]
pub(super) struct Units<'a> {
    shapes: &'a [[u8; 2]],
    least: u64,
    /// Each log position minus `least`, in `width` bytes.
    offsets: &'a [u8],
    width: usize,
}

impl<'a> Units<'a> {
    pub(super) fn encode(units: &[Unit], out: &mut Vec<u8>) {
        let (least, most) =
            units.first().zip(units.last()).map_or((0, 0), |(first, last)| (first.seq, last.seq));
        let width =
            most.wrapping_sub(least).checked_ilog(256).map_or(0, |power| power as usize + 1);
        units.len().encode(out);
        least.encode(out);
        width.encode(out);
        out.extend(units.iter().flat_map(|unit| unit.shape.0.to_le_bytes()));
        units.iter().for_each(|unit| {
            out.extend_from_slice(&unit.seq.wrapping_sub(least).to_le_bytes()[..width])
        });
    }

    pub(super) fn decode(input: &mut &'a [u8]) -> Result<Self> {
        let count = usize::decode(input)?;
        let least = u64::decode(input)?;
        let width = usize::decode(input)?;
        if width > 8 {
            return Err(malformed("has a log position that is too long"));
        }
        let shapes = take(input, count.saturating_mul(2))?.as_chunks().0;
        Ok(Self { shapes, least, offsets: take(input, count * width)?, width })
    }

    pub(super) fn shapes(self) -> impl Iterator<Item = Shape> {
        self.shapes.iter().map(|bytes| Shape(u16::from_le_bytes(*bytes)))
    }

    pub(super) fn positions(self) -> Positions {
        Positions {
            count: self.shapes.len(),
            least: self.least,
            offsets: self.offsets.to_vec(),
            width: self.width,
        }
    }

    pub(super) fn to_vec(self) -> Vec<Unit> {
        let positions = self.positions();
        self.shapes()
            .enumerate()
            .map(|(unit, shape)| Unit { seq: positions.seq(unit), shape })
            .collect()
    }
}

/// The log positions of some [`Units`], still packed.
#[derive(Clone)]
pub(super) struct Positions {
    count: usize,
    least: u64,
    offsets: Vec<u8>,
    width: usize,
}

impl Positions {
    pub(super) fn seq(&self, unit: usize) -> u64 {
        let bytes = &self.offsets[unit * self.width..][..self.width];
        self.least
            .wrapping_add(bytes.iter().rev().fold(0, |offset, byte| offset << 8 | u64::from(*byte)))
    }

    /// Returns the units of the record at `seq`, or nothing if that record is not in this list.
    pub(super) fn of_record(&self, seq: u64) -> impl Iterator<Item = usize> {
        let (mut low, mut high) = (0, self.count);
        while low < high {
            let middle = low.midpoint(high);
            if self.seq(middle) < seq { low = middle + 1 } else { high = middle }
        }
        (low..self.count).take_while(move |unit| self.seq(*unit) == seq)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_are_those_of_format_1() {
        let mut units = [(5, Shape::FIRST), (5 + 0x0102, Shape::CONTINUES)]
            .map(|(seq, flag)| Unit { seq, shape: Shape::new(0x123, flag) });
        mark_dead(&mut units, 5);
        let mut row = Vec::new();
        Units::encode(&units, &mut row);
        assert_eq!(row, [2, 5, 2, 0x23, 0x51, 0x23, 0x21, 0, 0, 0x02, 0x01]);
    }

    #[test]
    fn totals_count_each_live_unit_once() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in 0..200 {
            let any: Vec<_> = (0..count).map(|_| Shape(random.u16(..))).collect();
            for shapes in [any, vec![Shape::new(usize::MAX, Shape::FIRST); count]] {
                let live = || shapes.iter().filter(|shape| !shape.is_dead());
                let records = live().filter(|shape| shape.is_first()).count() as u64;
                let length = live().map(|shape| u64::from(shape.length())).sum();
                assert_eq!(Shape::totals(&shapes), [records, live().count() as u64, length]);
            }
        }
    }

    #[test]
    fn positions_of_every_width_read_back_and_are_found() {
        for span in [0, 1, 255, 256, 65_535, 65_536, 1 << 40] {
            let units = [7, 7, 7 + span / 2, 7 + span]
                .map(|seq| Unit { seq, shape: Shape::new(9, Shape::FIRST) });
            let mut row = Vec::new();
            Units::encode(&units, &mut row);
            let stored = Units::decode(&mut row.as_slice()).unwrap();
            assert_eq!(stored.to_vec(), units);
            for seq in [6, 7, 7 + span, 8 + span] {
                assert!(
                    stored
                        .positions()
                        .of_record(seq)
                        .eq((0..4).filter(|unit| units[*unit].seq == seq))
                );
            }
        }
    }
}
