//! The one binary encoding, used both as hash input and for stored rows. `docs/format.md`
//! specifies it.

use super::{Error, Result};

pub(crate) trait Codec: Sized {
    fn encode(&self, out: &mut Vec<u8>);
    fn decode(input: &mut &[u8]) -> Result<Self>;

    fn to_bytes(&self) -> Vec<u8> {
        // Few rows exceed this capacity, and growing from empty would take five allocations.
        let mut out = Vec::with_capacity(size_of::<Self>().clamp(8, 256));
        self.encode(&mut out);
        out
    }

    fn from_bytes(mut bytes: &[u8]) -> Result<Self> {
        let value = Self::decode(&mut bytes)?;
        if bytes.is_empty() { Ok(value) } else { Err(malformed("has bytes left over")) }
    }
}

pub(crate) fn malformed(how: &str) -> Error {
    Error::corrupt(format!("a stored value {how}"))
}

pub(crate) fn take<'a>(input: &mut &'a [u8], count: usize) -> Result<&'a [u8]> {
    let (taken, rest) = input.split_at_checked(count).ok_or_else(|| malformed("is cut short"))?;
    *input = rest;
    Ok(taken)
}

pub(crate) fn encode_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    bytes.len().encode(out);
    out.extend_from_slice(bytes);
}

pub(crate) fn decode_bytes<'a>(input: &mut &'a [u8]) -> Result<&'a [u8]> {
    let length = usize::decode(input)?;
    take(input, length)
}

impl Codec for u8 {
    fn encode(&self, out: &mut Vec<u8>) {
        out.push(*self);
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        Ok(take(input, 1)?[0])
    }
}

/// Unsigned LEB128.
impl Codec for u64 {
    fn encode(&self, out: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = u8::decode(input)?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(malformed("has a number that is too long"))
    }
}

macro_rules! codec_through_u64 {
    ($($int:ty),*) => {$(
        impl Codec for $int {
            fn encode(&self, out: &mut Vec<u8>) {
                (*self as u64).encode(out);
            }

            fn decode(input: &mut &[u8]) -> Result<Self> {
                u64::decode(input)?.try_into().map_err(|_| malformed("has a number out of range"))
            }
        }
    )*};
}
codec_through_u64!(u32, usize);

impl Codec for bool {
    fn encode(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        match u8::decode(input)? {
            0 => Ok(false),
            1 => Ok(true),
            _ => Err(malformed("has a flag that is neither set nor clear")),
        }
    }
}

impl<const N: usize> Codec for [u8; N] {
    fn encode(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self);
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        let mut array = [0; N];
        array.copy_from_slice(take(input, N)?);
        Ok(array)
    }
}

impl Codec for String {
    fn encode(&self, out: &mut Vec<u8>) {
        encode_bytes(self.as_bytes(), out);
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        let text = str::from_utf8(decode_bytes(input)?).map_err(|_| malformed("is not UTF-8"))?;
        Ok(text.to_owned())
    }
}

impl<T: Codec> Codec for Option<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        self.is_some().encode(out);
        if let Some(value) = self {
            value.encode(out);
        }
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        bool::decode(input)?.then(|| T::decode(input)).transpose()
    }
}

impl<T: Codec> Codec for Vec<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        self.len().encode(out);
        for item in self {
            item.encode(out);
        }
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        // Do not preallocate from the count. A corrupt count then runs out of input, not memory.
        (0..usize::decode(input)?).map(|_| T::decode(input)).collect()
    }
}

impl<A: Codec, B: Codec> Codec for (A, B) {
    fn encode(&self, out: &mut Vec<u8>) {
        self.0.encode(out);
        self.1.encode(out);
    }

    fn decode(input: &mut &[u8]) -> Result<Self> {
        Ok((A::decode(input)?, B::decode(input)?))
    }
}

/// Encodes a struct as its fields, in the order given.
macro_rules! codec_struct {
    ($name:ident { $($field:tt),* $(,)? }) => {
        impl $crate::model::codec::Codec for $name {
            fn encode(&self, out: &mut Vec<u8>) {
                $($crate::model::codec::Codec::encode(&self.$field, out);)*
            }

            fn decode(input: &mut &[u8]) -> $crate::model::Result<Self> {
                Ok(Self { $($field: $crate::model::codec::Codec::decode(input)?),* })
            }
        }
    };
}

/// Encodes an enum as a tag byte, then the variant's fields. Tags are never renumbered.
macro_rules! codec_enum {
    ($name:ident {
        $($tag:literal => $variant:ident $(($inner:ident))? $({ $($field:ident),* })?),* $(,)?
    }) => {
        impl $crate::model::codec::Codec for $name {
            fn encode(&self, out: &mut Vec<u8>) {
                match self {
                    $(Self::$variant $(($inner))? $({ $($field),* })? => {
                        out.push($tag);
                        $($crate::model::codec::Codec::encode($inner, out);)?
                        $($($crate::model::codec::Codec::encode($field, out);)*)?
                    })*
                }
            }

            fn decode(input: &mut &[u8]) -> $crate::model::Result<Self> {
                match <u8 as $crate::model::codec::Codec>::decode(input)? {
                    $($tag => {
                        $(let $inner = $crate::model::codec::Codec::decode(input)?;)?
                        $($(let $field = $crate::model::codec::Codec::decode(input)?;)*)?
                        Ok(Self::$variant $(($inner))? $({ $($field),* })?)
                    })*
                    _ => Err($crate::model::codec::malformed("has an unknown tag")),
                }
            }
        }
    };
}

pub(crate) use {codec_enum, codec_struct};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::ErrorKind;

    #[test]
    fn numbers_round_trip() {
        for number in [0, 127, 128, 300, u64::MAX] {
            assert_eq!(u64::from_bytes(&number.to_bytes()).unwrap(), number);
        }
        assert_eq!(300u64.to_bytes(), [0xac, 0x02]);
    }

    #[test]
    fn a_false_length_is_corrupt_and_allocates_nothing() {
        let bytes = (u64::MAX / 2).to_bytes();
        assert_eq!(Vec::<String>::from_bytes(&bytes).unwrap_err().kind(), ErrorKind::Corrupt);
        assert_eq!(String::from_bytes(&bytes).unwrap_err().kind(), ErrorKind::Corrupt);
    }
}
