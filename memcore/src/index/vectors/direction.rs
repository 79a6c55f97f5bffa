//! Vectors as small integers, and their products.

use crate::model::Result;
use crate::model::codec::{Codec, decode_bytes, encode_bytes};

const ONE: f32 = i16::MAX as f32;

/// A vector that is no longer than 1, in fixed point. Its product with a stored vector of
/// [`limits::DIMENSIONS`](crate::model::limits::DIMENSIONS) fits in 32 bits.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Direction(Vec<i16>);

impl Direction {
    /// Scales a vector to the length 1. One that is all zeros stays so, and is like nothing.
    pub(crate) fn of(vector: &[f32]) -> Self {
        Self::exactly(&normalised(vector))
    }

    pub(super) fn exactly(vector: &[f32]) -> Self {
        Self(vector.iter().map(|value| (value * ONE).round() as i16).collect())
    }

    pub(super) fn values(&self) -> Vec<f32> {
        self.0.iter().map(|value| f32::from(*value) / ONE).collect()
    }

    pub(crate) fn dimensions(&self) -> usize {
        self.0.len()
    }

    pub(super) fn dot(&self, other: &Self) -> f32 {
        let products = self.0.iter().zip(&other.0).map(|(a, b)| i64::from(*a) * i64::from(*b));
        products.sum::<i64>() as f32 / (ONE * ONE)
    }

    /// Returns the product with a stored vector, which is not yet scaled to the length 1.
    #[inline]
    pub(super) fn dot_stored(&self, stored: &[i8]) -> f32 {
        // A fixed length lets the compiler use wider steps, which halves the time of a search.
        let ((own, own_rest), (other, other_rest)) =
            (self.0.as_chunks::<32>(), stored.as_chunks::<32>());
        let add = |sum: i32, (a, b): (&[i16; 32], &[i8; 32])| sum.wrapping_add(product(a, b));
        own.iter().zip(other).fold(product(own_rest, other_rest), add) as f32 / ONE
    }
}

#[inline(always)]
fn product(one: &[i16], other: &[i8]) -> i32 {
    one.iter().zip(other).fold(0, |sum, (a, b)| sum.wrapping_add(i32::from(*a) * i32::from(*b)))
}

impl Codec for Direction {
    fn encode(&self, out: &mut Vec<u8>) {
        encode_bytes(&self.0.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>(), out);
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        let pairs = decode_bytes(input)?.as_chunks().0;
        Ok(Self(pairs.iter().map(|pair| i16::from_le_bytes(*pair)).collect()))
    }
}

pub(super) fn normalised(vector: &[f32]) -> Vec<f32> {
    let length = vector.iter().map(|value| f64::from(*value).powi(2)).sum::<f64>().sqrt();
    let scale = if length > 0.0 { length.recip() } else { 0.0 };
    vector.iter().map(|value| (f64::from(*value) * scale) as f32).collect()
}

/// Returns a byte for each dimension. Only the direction counts, so no scale is kept.
pub(super) fn quantised(vector: &[f32]) -> impl Iterator<Item = i8> {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs()));
    vector.iter().map(move |value| (value / largest * f32::from(i8::MAX)).round() as i8)
}

/// Returns what scales a stored vector to the length 1, or 0 if it is all zeros.
pub(super) fn scale_of(stored: &[i8]) -> f32 {
    let add = |sum: i32, value: &i8| sum.wrapping_add(i32::from(*value) * i32::from(*value));
    let square = stored.iter().fold(0, add);
    if square > 0 { (square as f32).sqrt().recip() } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::limits;

    #[test]
    fn a_stored_vector_keeps_its_cosines_at_any_size_and_scale() {
        let mut random = fastrand::Rng::with_seed(1);
        for (size, scale) in [(3, 1.0), (384, 1e-30), (384, 1e30), (limits::DIMENSIONS, 1.0)] {
            let mut draw = || (0..size).map(|_| (random.f32() - 0.2) * scale).collect::<Vec<_>>();
            for (one, other) in [(draw(), draw()), (vec![scale; size], vec![scale; size])] {
                let exact: f32 =
                    normalised(&one).iter().zip(normalised(&other)).map(|(a, b)| a * b).sum();
                let stored: Vec<_> = quantised(&other).collect();
                let found = Direction::of(&one).dot_stored(&stored) * scale_of(&stored);
                assert!((found - exact).abs() < 0.005, "{found} for {exact}, at {size}");
            }
        }
    }
}
