//! Detects, decodes and encodes the text encodings that editors use.

use encoding_rs::WINDOWS_1252;

use crate::model::{Encoding, Error, Result};

const BOM: char = '\u{feff}';

/// Reads a file's bytes as import does: UTF-8, UTF-16 or Windows-1252, without any byte order mark.
///
/// # Errors
/// `InvalidInput` if they are binary, or in another encoding.
pub fn decode_text(bytes: &[u8]) -> Result<String> {
    decode(bytes).map(|(text, _)| text)
}

/// Returns the text without any byte order mark, and the encoding that reproduces the bytes.
pub(super) fn decode(bytes: &[u8]) -> Result<(String, Encoding)> {
    let zeros_at =
        |parity: usize| bytes.iter().skip(parity).step_by(2).filter(|byte| **byte == 0).count();
    // Without a byte order mark, UTF-16 is detected by the zero byte in each ASCII character.
    let is_utf16 = |zeros: usize, others: usize| zeros * 8 > bytes.len() && zeros > others * 8;
    let (text, encoding) = match bytes {
        [0xef, 0xbb, 0xbf, rest @ ..] => (String::from_utf8(rest.to_vec()).ok(), Encoding::Utf8Bom),
        [0xff, 0xfe, rest @ ..] => (utf16(rest, u16::from_le_bytes), Encoding::Utf16LeBom),
        [0xfe, 0xff, rest @ ..] => (utf16(rest, u16::from_be_bytes), Encoding::Utf16BeBom),
        _ if is_utf16(zeros_at(1), zeros_at(0)) => {
            (utf16(bytes, u16::from_le_bytes), Encoding::Utf16Le)
        }
        _ if is_utf16(zeros_at(0), zeros_at(1)) => {
            (utf16(bytes, u16::from_be_bytes), Encoding::Utf16Be)
        }
        _ => match str::from_utf8(bytes) {
            Ok(text) => (Some(text.to_owned()), Encoding::Utf8),
            Err(_) => (windows_1252(bytes), Encoding::Windows1252),
        },
    };
    match text {
        Some(text) if !text.contains('\0') => Ok((text, encoding)),
        _ if bytes.contains(&0)
            && !matches!(encoding, Encoding::Utf16LeBom | Encoding::Utf16BeBom) =>
        {
            Err(Error::invalid("it is a binary file").with_hint("only text can be stored"))
        }
        _ => Err(Error::invalid("it is not valid UTF-8, UTF-16 or Windows-1252")
            .with_hint("save it as UTF-8")),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, odd_byte) = bytes.as_chunks();
    char::decode_utf16(pairs.iter().copied().map(unit))
        .collect::<Result<_, _>>()
        .ok()
        .filter(|_| odd_byte.is_empty())
}

/// Decodes Windows-1252. All bytes are valid in it, so this returns `None` for input that is more
/// likely damaged UTF-8 or a non-Latin script.
fn windows_1252(bytes: &[u8]) -> Option<String> {
    let valid: usize = bytes
        .utf8_chunks()
        .map(|chunk| chunk.valid().chars().filter(|c| !c.is_ascii()).count())
        .sum();
    let invalid = bytes.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()).count();
    let has_foreign_word = bytes
        .split(u8::is_ascii)
        .any(|run| run.len() > 4 && run.windows(2).all(|pair| pair[0] != pair[1]));
    let has_controls = bytes.iter().any(|byte| matches!(byte, 0..=8 | 14..=26 | 28..=31));
    (valid < invalid && !has_foreign_word && !has_controls)
        .then(|| WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned())
}

pub(super) fn encode(text: &str, encoding: Encoding) -> Vec<u8> {
    let marked = || format!("{BOM}{text}");
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    match encoding {
        Encoding::Utf8 => text.into(),
        Encoding::Utf8Bom => marked().into_bytes(),
        Encoding::Utf16Le => utf16(text, u16::to_le_bytes),
        Encoding::Utf16LeBom => utf16(&marked(), u16::to_le_bytes),
        Encoding::Utf16Be => utf16(text, u16::to_be_bytes),
        Encoding::Utf16BeBom => utf16(&marked(), u16::to_be_bytes),
        Encoding::Windows1252 => match WINDOWS_1252.encode(text) {
            (bytes, _, false) => bytes.into_owned(),
            (_, _, true) => text.into(),
        },
    }
}
