//! Following a session's transcript, for what no event tells: a rewind, what a fork inherited, and
//! a web call whose hooks both failed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::events::reads_web;
use super::payload::Payload;

/// The client writes a transcript a moment late. A call waits this long for its own turn.
const WAIT: Duration = Duration::from_millis(300);
/// One call reads about this much, so that a long transcript cannot use up the hook's time.
const LOOK_BYTES: u64 = 8 << 20;
const MAX_TIPS: usize = 256;

/// How far a transcript has been read.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Transcript {
    offset: u64,
    /// Whether the last look stopped short of the end.
    pub is_behind: bool,
    /// The id of the model's latest message.
    message: Option<String>,
    /// The entries of that message, and those that descend from them.
    tips: Vec<String>,
    /// The id of the latest prompt in it.
    prompt: Option<String>,
    /// The id of the latest prompt that was waited for.
    awaited: Option<String>,
}

/// What one look found.
#[derive(Default)]
pub struct News {
    pub has_read_web: bool,
    /// The user went back to an earlier message, so the context lacks what came after it.
    pub was_rewound: bool,
    /// The transcript has been read up to the present turn.
    pub is_current: bool,
    /// The ids of the calls that ended in an error. A refusal is one, and has no event.
    pub refused: Vec<String>,
}

impl Transcript {
    /// Reads what has been added. `is_needed` asks for a wait even if no rewind is possible.
    pub fn follow(&mut self, payload: &Payload<'_>, is_needed: bool) -> News {
        let mut news = News::default();
        let Some(path) = payload.text("transcript_path") else { return news };
        let turn = payload.text("prompt_id");
        let waits = is_needed || (!self.tips.is_empty() && self.awaited.as_deref() != turn);
        self.awaited = turn.map(str::to_owned);
        let start = Instant::now();
        loop {
            // A session may keep no transcript.
            let _ = self.read(path, payload.text("tool_use_id"), &mut news);
            news.is_current |= turn.is_some() && self.prompt.as_deref() == turn;
            if news.is_current || self.is_behind || !waits || start.elapsed() > WAIT {
                return news;
            }
            thread::sleep(WAIT / 10);
        }
    }

    fn read(&mut self, path: &str, call: Option<&str>, news: &mut News) -> io::Result<()> {
        let mut file = BufReader::new(File::open(path)?);
        if file.get_ref().metadata()?.len() < self.offset {
            *self = Self::default();
        }
        let limit = file.seek(SeekFrom::Start(self.offset))? + LOOK_BYTES;
        let mut line = Vec::new();
        // A line that has no end yet is still being written.
        while self.offset < limit && file.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n")
        {
            self.offset += line.len() as u64;
            let json = crate::json::mended(std::mem::take(&mut line));
            if let Ok(entry) = serde_json::from_slice(&json) {
                self.take(&entry, call, news);
            }
        }
        self.is_behind = self.offset >= limit && !file.fill_buf()?.is_empty();
        Ok(())
    }

    fn take(&mut self, entry: &Value, call: Option<&str>, news: &mut News) {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let blocks = entry["message"]["content"].as_array().map_or(&[][..], Vec::as_slice);
        for block in blocks.iter().filter(|block| block["type"] == "tool_use") {
            let tool = block["name"].as_str().unwrap_or_default();
            news.has_read_web |= reads_web(tool, &block["input"]);
            news.is_current |= call.is_some() && block["id"].as_str() == call;
        }
        let errors = blocks.iter().filter(|block| block["is_error"] == true);
        news.refused.extend(errors.filter_map(|block| text(&block["tool_use_id"])));
        let Some(uuid) = text(&entry["uuid"]).filter(|_| entry["isSidechain"] != true) else {
            return;
        };
        let prompt = text(&entry["promptId"]);
        let opens_turn = entry["type"] == "user" && prompt.is_some() && prompt != self.prompt;
        self.prompt = prompt.or(self.prompt.take());
        if entry["type"] == "assistant" {
            let message = text(&entry["message"]["id"]);
            if message != self.message {
                self.tips.clear();
            }
            self.message = message;
            self.tips.push(uuid);
        } else if self.tips.iter().any(|tip| entry["parentUuid"] == *tip) {
            self.tips.push(uuid);
        } else if entry["subtype"] == "compact_boundary" {
            self.tips.clear();
        } else if opens_turn && !self.tips.is_empty() {
            news.was_rewound = true;
            self.tips.clear();
        }
        self.tips.drain(..self.tips.len().saturating_sub(MAX_TIPS));
    }
}
