//! Reading the JSON that clients really send.

use memcore::Result;
use serde_json::Value;

use crate::failure::invalid;

/// Parses a hook's input. The error quotes none of it.
pub(crate) fn parse_input(bytes: &[u8]) -> Result<Value> {
    serde_json::from_slice(&mended(bytes.to_vec())).map_err(|cause| {
        let (line, column) = (cause.line(), cause.column());
        invalid(format!("the hook's input is not JSON (line {line}, column {column})"))
    })
}

/// Returns JSON without a byte order mark, and with U+FFFD for whatever is not Unicode.
pub(crate) fn mended(bytes: Vec<u8>) -> Vec<u8> {
    let mut text = String::from_utf8(bytes)
        .unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned());
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    mend_surrogates(text.into_bytes())
}

/// A client cuts long text between UTF-16 units, and JSON with half of a pair is refused.
fn mend_surrogates(mut json: Vec<u8>) -> Vec<u8> {
    let unit = |json: &[u8], at: usize| {
        u16::from_str_radix(
            std::str::from_utf8(json.get(at..at + 6)?.strip_prefix(b"\\u")?).ok()?,
            16,
        )
        .ok()
    };
    let mut at = 0;
    while let Some(ahead) =
        json.get(at..).and_then(|rest| rest.iter().position(|byte| *byte == b'\\'))
    {
        at += ahead;
        match (unit(&json, at), unit(&json, at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => at += 10,
            (Some(0xd800..=0xdfff), _) => json[at..at + 6].copy_from_slice(b"\\ufffd"),
            _ => {}
        }
        at += 2;
    }
    json
}
