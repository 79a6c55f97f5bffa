//! A hub on loopback, which serves one folder as the model `acme/tiny`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

pub const NAME: &str = "acme/tiny";
pub const FILES: [&str; 5] =
    ["1_Pooling/config.json", "config.json", "model.safetensors", "modules.json", "tokenizer.json"];

#[derive(Default)]
pub struct State {
    pub requests: Vec<String>,
    /// What happens to the weights on their way.
    pub fault: Option<fn(&mut Vec<u8>)>,
}

pub struct Hub {
    pub address: String,
    pub state: Arc<Mutex<State>>,
}

impl Hub {
    pub fn start(folder: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let target = head[0].split(' ').nth(1).unwrap();
                let (status, body) = answer(&folder, target, &mut shared.lock().unwrap());
                let head = format!("Content-Length: {}\r\nConnection: close", body.len());
                let head = format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n");
                let _ = stream.write_all(&[head.as_bytes(), &body].concat());
            }
        });
        Self { address, state }
    }

    /// Returns how many requests had `part` in their paths.
    pub fn asked(&self, part: &str) -> usize {
        self.state.lock().unwrap().requests.iter().filter(|it| it.contains(part)).count()
    }
}

fn answer(folder: &Path, target: &str, state: &mut State) -> (&'static str, Vec<u8>) {
    state.requests.push(target.to_owned());
    let body = match target {
        "/api/models/acme/tiny/revision/main" => json!({"sha": "c0ffee"}).to_string().into(),
        "/api/models/acme/tiny/tree/c0ffee?recursive=true" => tree(folder).to_string().into(),
        // The real hub sends large files from another address too.
        "/acme/tiny/resolve/c0ffee/model.safetensors" => {
            return ("302 Found\r\nLocation: /large", Vec::new());
        }
        "/large" => {
            let mut weights = fs::read(folder.join("model.safetensors")).unwrap();
            state.fault.inspect(|fault| fault(&mut weights));
            weights
        }
        _ => match target.strip_prefix("/acme/tiny/resolve/c0ffee/") {
            Some(file) => fs::read(folder.join(file)).unwrap_or_default(),
            None => return ("401 Unauthorized", Vec::new()),
        },
    };
    ("200 OK", body)
}

fn tree(folder: &Path) -> Value {
    let entry = |path: &&str| {
        let bytes = fs::read(folder.join(path)).ok()?;
        let sum = digest(&SHA256, &bytes);
        let sum: String = sum.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        let lfs = path.ends_with(".safetensors").then(|| json!({"oid": sum}));
        Some(json!({"type": "file", "path": path, "size": bytes.len(), "lfs": lfs}))
    };
    let unwanted = ["pytorch_model.bin", "onnx/config.json", "../1_Pooling/config.json"];
    let unwanted = unwanted.map(|path| json!({"type": "file", "path": path, "size": 1 << 30}));
    FILES.iter().filter_map(entry).chain(unwanted).collect()
}
