//! The protocol, and how a model's files are read.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Home, assert_has, dot, request, said, serve_bytes, vectors};
use crate::tiny;

const PROMPTS: &str = "config_sentence_transformers.json";

fn home() -> Home {
    let home = Home::new();
    tiny::save(&home.path("tiny"));
    home
}

#[test]
fn each_line_is_answered_before_the_next_is_sent() {
    let home = home();
    let mut command = home.command(&["--model", "./tiny"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut next = || lines.next().unwrap().unwrap().parse::<Value>().unwrap();
    assert!(next()["model"].as_str().unwrap().starts_with("tiny@"));
    let mut ask = |texts: &[&str]| {
        writeln!(child.stdin.as_ref().unwrap(), "{}", request("passage", texts)).unwrap();
        vectors(&next())
    };
    let batch = ask(&["red", "green blue green", ""]);
    assert!(batch.iter().all(|it| it.len() == tiny::WIDTH && (dot(it, it) - 1.0).abs() < 1e-5));
    assert_ne!(batch[0], batch[1]);
    assert_eq!(ask(&["green blue green"]), batch[1..2]);
    assert!(ask(&[]).is_empty());
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_bad_request_gets_an_error_and_the_next_is_answered() {
    let home = home();
    let mut input = b"nonsense\n\n\xff\n{\"kind\": \"image\", \"texts\": []}\n".to_vec();
    input.extend(format!("{}\r\n", request("query", &["red"])).bytes());
    let answers = serve_bytes(&mut home.command(&["--model", "./tiny"]), &input);
    for answer in &answers[1..5] {
        assert_has(answer["error"].as_str().unwrap(), "the request is not valid");
    }
    assert_eq!(vectors(&answers[5]).len(), 1);
}

#[test]
fn a_text_is_cut_at_the_limit_that_the_files_give() {
    let home = home();
    let reads = |count: usize| {
        let [short, whole, long] = [count - 1, count, 5000].map(|count| "red ".repeat(count));
        let got = vectors(&home.serve("./tiny", &[request("query", &[&short, &whole, &long])])[1]);
        got[0] != got[1] && got[1] == got[2]
    };
    let write = |file, content| tiny::write(&home.path("tiny"), file, &content);
    write("tokenizer_config.json", json!({"model_max_length": 1e30}));
    assert!(reads(tiny::MAX_TOKENS - 2));
    write("tokenizer_config.json", json!({"model_max_length": 8}));
    assert!(reads(6));
    write("sentence_bert_config.json", json!({"max_seq_length": 5}));
    assert!(reads(3));
}

#[test]
fn prefixes_come_from_the_files_or_from_the_name_of_an_e5_model() {
    let home = home();
    let spelled = request("passage", &["query: red", "passage: red"]);
    let spelled = vectors(&home.serve("./tiny", &[spelled])[1]);
    let both = |folder| {
        let answers = home.serve(folder, &["query", "passage"].map(|it| request(it, &["red"])));
        answers[1..].iter().flat_map(vectors).collect::<Vec<_>>()
    };
    assert_ne!(both("./tiny"), spelled);
    fs::rename(home.path("tiny"), home.path("tuned-e5-base")).unwrap();
    assert_eq!(both("./tuned-e5-base"), spelled);
    let swapped = json!({"prompts": {"query": "passage: ", "document": "query: "}});
    tiny::write(&home.path("tuned-e5-base"), PROMPTS, &swapped);
    assert_eq!(both("./tuned-e5-base"), [spelled[1].clone(), spelled[0].clone()]);
}

#[test]
fn the_name_changes_when_the_vectors_do() {
    let (home, mut seen) = (home(), Vec::new());
    let folder = home.path("tiny");
    let run = || home.serve("./tiny", &[request("query", &["red Green blue"])]);
    let mut assert_is_new = || {
        let answers = run();
        assert_eq!(answers, run());
        assert!(answers.iter().all(|answer| !seen.contains(answer)), "{answers:?}");
        seen.extend(answers);
    };
    assert_is_new();
    tiny::save(&folder);
    assert_is_new();
    for (file, content) in [
        ("1_Pooling/config.json", json!({"pooling_mode": "cls"})),
        ("sentence_bert_config.json", json!({"do_lower_case": true})),
        ("sentence_bert_config.json", json!({"max_seq_length": 3})),
        (PROMPTS, json!({"prompts": {"query": "query: "}})),
    ] {
        tiny::write(&folder, file, &content);
        assert_is_new();
    }
}

#[test]
fn a_model_that_would_give_wrong_vectors_is_refused_with_the_cause() {
    let two = json!({"pooling_mode_mean_tokens": true, "pooling_mode_cls_token": true});
    for (file, content, cause) in [
        ("config.json", json!({"model_type": "mpnet"}), "mpnet"),
        ("config.json", json!({"model_type": "bert"}), "config.json is not valid"),
        ("modules.json", tiny::modules(&["Transformer", "Pooling", "Dense"]), "Dense"),
        ("1_Pooling/config.json", json!({"pooling_mode": "lasttoken"}), "lasttoken"),
        ("1_Pooling/config.json", two, "it pools by"),
        ("sentence_bert_config.json", json!({"max_seq_length": 1}), "no room for text"),
        ("tokenizer.json", json!([]), "tokenizer.json is not valid"),
        ("model.safetensors", json!("a pointer to the weights"), "model.safetensors is not valid"),
    ] {
        let home = home();
        tiny::write(&home.path("tiny"), file, &content);
        let answers = home.serve("./tiny", &[request("query", &["red"])]);
        assert_eq!(answers.len(), 1);
        assert_has(answers[0]["error"].as_str().unwrap(), cause);
    }
    assert_has(Home::new().serve("./gone", &[])[0]["error"].as_str().unwrap(), "not a folder");
}

#[test]
fn a_name_is_never_taken_for_a_folder() {
    let home = Home::new();
    tiny::save(&home.path("acme/tiny"));
    assert_has(home.serve("acme/tiny", &[])[0]["error"].as_str().unwrap(), "not been downloaded");
    for name in ["", "tiny", "acme/..", "acme/tiny/more", "acme/", "acme/tiny?x"] {
        let output = home.command(&["--model", name]).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{name}");
        assert_has(&said(&output), "OWNER/NAME");
    }
}
