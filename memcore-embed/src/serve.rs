//! memcore's protocol for embedders: one JSON object a line, on standard input and output.

use std::io::{self, BufRead, Write};

use anyhow::{Context, Error, Result};
use serde::{Deserialize, Serialize};

use crate::model::{Kind, Model};

#[derive(Deserialize)]
struct Request {
    kind: Kind,
    texts: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Answer<'a> {
    Model(&'a str),
    Vectors(Vec<Vec<f32>>),
    Error(String),
}

/// Names the model, then answers each request until the input ends.
pub fn run(model: &Model) -> Result<()> {
    say(&Answer::Model(&model.name))?;
    for line in io::stdin().lock().split(b'\n') {
        let request = serde_json::from_slice::<Request>(&line?).context("the request is not valid");
        match request.and_then(|Request { kind, texts }| model.embed(kind, &texts)) {
            Ok(vectors) => say(&Answer::Vectors(vectors))?,
            Err(error) => say_error(&error)?,
        }
    }
    Ok(())
}

pub fn say_error(error: &Error) -> io::Result<()> {
    say(&Answer::Error(format!("{error:#}")))
}

fn say(answer: &Answer<'_>) -> io::Result<()> {
    let mut line = serde_json::to_vec(answer)?;
    line.push(b'\n');
    let mut out = io::stdout().lock();
    out.write_all(&line)?;
    out.flush()
}
