//! Reading one line of input, within bounds, as a message or as the error that answers it.

use std::io::{self, BufRead};

use rmcp::model::{ClientJsonRpcMessage, ErrorCode, RequestId};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::json;

pub(super) const MAX_BYTES: usize = 16 << 20;
/// A parsed value takes far more memory than its text. No tool takes nearly this many.
const MAX_VALUES: usize = 10_000;
const MAX_DEPTH: usize = 64;
/// A field of the message itself is kept up to this long, which is room for any id.
const FIELD_BYTES: usize = 1024;

/// What a line turned out to be.
pub(super) enum Line {
    Message(Box<ClientJsonRpcMessage>),
    /// It cannot be served, and this is its answer.
    Refused(Value),
    /// It is blank, or is something that is never answered.
    Ignored,
}

/// What can be told of a message without parsing it, even if it is broken or too long to keep.
#[derive(Default)]
struct Outline {
    bytes: usize,
    values: usize,
    depth: usize,
    deepest: usize,
    in_string: bool,
    is_escaped: bool,
    /// The start of the outermost object's field that is being read.
    field: Vec<u8>,
    /// The id, which is null if it is not a valid one.
    id: Option<Value>,
    has_method: bool,
    is_response: bool,
}

impl Outline {
    fn feed(&mut self, byte: u8) {
        self.bytes += 1;
        if self.depth == 1 && !self.in_string && matches!(byte, b',' | b'}') {
            self.end_field();
        } else if self.depth > 0
            && self.field.len() < FIELD_BYTES
            && (self.in_string || !byte.is_ascii_whitespace())
        {
            self.field.push(byte);
        }
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => self.is_escaped = byte == b'\\',
            b',' => self.values += 1,
            b'{' | b'[' => {
                self.values += 1;
                self.depth += 1;
                self.deepest = self.deepest.max(self.depth);
            }
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }

    fn end_field(&mut self) {
        let field = std::mem::take(&mut self.field);
        if let Some(id) = field.strip_prefix(br#""id":"#) {
            let id = serde_json::from_slice::<RequestId>(&json::mended(id.to_vec()));
            self.id = Some(json!(id.ok()));
        }
        self.has_method |= field.starts_with(br#""method":"#);
        self.is_response |= field.starts_with(br#""result":"#) || field.starts_with(br#""error":"#);
    }

    fn excess(&self) -> Option<String> {
        let measures = [
            (self.bytes, MAX_BYTES, "bytes"),
            (self.deepest, MAX_DEPTH, "levels of nesting"),
            (self.values, MAX_VALUES, "values"),
        ];
        let (_, most, unit) = measures.into_iter().find(|(is, most, _)| is > most)?;
        Some(format!("the message is over the limit of {most} {unit}"))
    }

    fn judge(self, bytes: Vec<u8>) -> Line {
        let refuse = |code, cause: &str| Line::Refused(refusal(&json!(self.id), code, cause));
        // This server asks nothing, and to answer an error with an error could go on for ever.
        if (self.is_response && !self.has_method) || bytes.trim_ascii().is_empty() {
            return Line::Ignored;
        }
        if let Some(excess) = self.excess() {
            return refuse(ErrorCode::INVALID_REQUEST, &excess);
        }
        let bytes = json::mended(bytes);
        if let Err(cause) = serde_json::from_slice::<IgnoredAny>(&bytes) {
            return refuse(ErrorCode::PARSE_ERROR, &format!("the message is not JSON: {cause}"));
        }
        let is_notification = self.has_method && self.id.is_none();
        match serde_json::from_slice(&bytes) {
            Ok(message @ ClientJsonRpcMessage::Request(_)) => Line::Message(Box::new(message)),
            Ok(message @ ClientJsonRpcMessage::Notification(_)) if is_notification => {
                Line::Message(Box::new(message))
            }
            _ if is_notification => Line::Ignored,
            _ => refuse(ErrorCode::INVALID_REQUEST, "the message is not one JSON-RPC 2.0 request"),
        }
    }
}

pub(super) fn refusal(id: &Value, code: ErrorCode, cause: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": cause}})
}

/// Returns the next line and its length, or `None` at the end of the input.
pub(super) fn read(input: &mut impl BufRead) -> io::Result<Option<(Line, usize)>> {
    let (mut outline, mut kept) = (Outline::default(), Vec::new());
    loop {
        let chunk = match input.fill_buf() {
            Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
            chunk => chunk?,
        };
        let end = chunk.iter().position(|byte| *byte == b'\n');
        let piece = &chunk[..end.unwrap_or(chunk.len())];
        piece.iter().for_each(|byte| outline.feed(*byte));
        kept.extend_from_slice(&piece[..piece.len().min(MAX_BYTES - kept.len())]);
        let used = piece.len() + usize::from(end.is_some());
        input.consume(used);
        if used == 0 && outline.bytes == 0 {
            return Ok(None);
        }
        if used == 0 || end.is_some() {
            outline.end_field();
            let length = kept.len();
            return Ok(Some((outline.judge(kept), length)));
        }
    }
}
