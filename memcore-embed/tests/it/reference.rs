//! Real models, against the vectors that `tests/reference/make.py` got from sentence-transformers.

use std::io::{self, Write};
use std::process::Command;

use serde::Deserialize;

use crate::support::{Home, dot, request, said, serve, vectors};

/// E5 with a wrong prefix can still reach 0.99. Rounding the reference costs about 0.00002.
const LEAST_COSINE: f64 = 0.9999;
/// The downloads are kept with the build, for the next run.
const MODELS: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/models");

#[derive(Deserialize)]
struct Case {
    model: String,
    kind: String,
    text: String,
    vector: Vec<f64>,
}

/// Returns false, and says so, if the model cannot be had. In CI that is a failure.
fn download(home: &Home, model: &str) -> bool {
    let output =
        home.command(&["download", "--model", model, "--models", MODELS]).output().unwrap();
    if !output.status.success() {
        assert_ne!(std::env::var("CI").as_deref(), Ok("true"), "{}", said(&output));
        // The harness would hide `eprintln!`.
        let _ = write!(io::stderr(), "skipped, for it needs {model}: {}", said(&output));
    }
    output.status.success()
}

fn assert_agrees(command: &mut Command, model: &str) {
    let lines = include_str!("../reference/vectors.jsonl").lines();
    let cases = lines.map(|line| serde_json::from_str::<Case>(line).unwrap());
    let cases: Vec<_> = cases.filter(|case| case.model == model).collect();
    assert!(cases.iter().any(|case| !case.text.is_ascii()));
    let requests: Vec<_> = cases.iter().map(|case| request(&case.kind, &[&case.text])).collect();
    let answers = serve(command.env("MEMCORE_MODELS", MODELS), &requests);
    assert_eq!(answers.len(), 1 + cases.len(), "{}", answers[0]);
    for (Case { text, vector, .. }, answer) in cases.iter().zip(&answers[1..]) {
        let cosine = dot(&vectors(answer)[0], vector) / dot(vector, vector).sqrt();
        assert!((LEAST_COSINE..1.0001).contains(&cosine), "{cosine} for {text:?}");
    }
}

#[test]
fn the_default_model_agrees_with_its_reference_under_any_name() {
    let (home, model) = (Home::new(), "intfloat/e5-small-v2");
    if download(&home, model) {
        assert_agrees(&mut home.command(&[]), model);
        #[cfg(unix)]
        {
            std::os::unix::fs::symlink(format!("{MODELS}/{model}"), home.path("copy")).unwrap();
            assert_agrees(&mut home.command(&["--model", "./copy"]), model);
        }
    }
}

#[test]
fn a_model_with_no_prefixes_and_a_shorter_limit_agrees_with_its_reference() {
    let (home, model) = (Home::new(), "sentence-transformers/all-MiniLM-L6-v2");
    if download(&home, model) {
        assert_agrees(&mut home.command(&["--model", model]), model);
    }
}
