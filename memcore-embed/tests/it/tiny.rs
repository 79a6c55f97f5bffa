//! A real BERT model of a few kilobytes, with random weights.

use std::fs;
use std::path::Path;

use candle_core::{Device, Tensor};
use candle_nn::{VarBuilder, VarMap};
use candle_transformers::models::bert::{BertModel, DTYPE};
use serde_json::{Map, Value, json};

pub const WIDTH: usize = 8;
pub const MAX_TOKENS: usize = 12;
const WORDS: &str = "[UNK] [CLS] [SEP] query passage : red green blue";

pub fn save(folder: &Path) {
    fs::create_dir_all(folder.join("1_Pooling")).unwrap();
    let words: Map<_, _> = WORDS.split(' ').zip(0..).map(|(it, n)| (it.into(), json!(n))).collect();
    let network = json!({
        "model_type": "bert", "vocab_size": words.len(), "hidden_size": WIDTH,
        "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16,
        "hidden_act": "gelu", "hidden_dropout_prob": 0.1, "max_position_embeddings": MAX_TOKENS,
        "type_vocab_size": 2, "initializer_range": 0.02, "layer_norm_eps": 1e-12, "pad_token_id": 0,
    });
    write(folder, "config.json", &network);
    write(folder, "modules.json", &modules(&["Transformer", "Pooling"]));
    write(folder, "1_Pooling/config.json", &json!({"pooling_mode_mean_tokens": true}));
    let tokenizer = json!({
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "model": {"type": "WordLevel", "vocab": words, "unk_token": "[UNK]"},
    });
    write(folder, "tokenizer.json", &tokenizer);

    let weights = VarMap::new();
    let builder = VarBuilder::from_varmap(&weights, DTYPE, &Device::Cpu);
    BertModel::load(builder, &serde_json::from_value(network).unwrap()).unwrap();
    for weight in weights.all_vars() {
        weight.set(&Tensor::randn(0f32, 0.5, weight.shape(), &Device::Cpu).unwrap()).unwrap();
    }
    weights.save(folder.join("model.safetensors")).unwrap();
}

pub fn modules(steps: &[&str]) -> Value {
    let module = |(index, step)| {
        let path = if index == 0 { String::new() } else { format!("{index}_{step}") };
        json!({"path": path, "type": format!("sentence_transformers.models.{step}")})
    };
    steps.iter().enumerate().map(module).collect()
}

pub fn write(folder: &Path, file: &str, content: &Value) {
    fs::write(folder.join(file), content.to_string()).unwrap();
}
