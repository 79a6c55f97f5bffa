//! How a model asks to be run, from the files that sentence-transformers saves beside its weights.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use candle_transformers::models::bert;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::source::is_plain;

pub const WEIGHTS: &str = "model.safetensors";
pub const TOKENIZER: &str = "tokenizer.json";
pub const NETWORK: &str = "config.json";
const MODULES: &str = "modules.json";
const INPUT: &str = "sentence_bert_config.json";
const TOKENIZER_SETTINGS: &str = "tokenizer_config.json";
const PROMPTS: &str = "config_sentence_transformers.json";

/// The files that every model has.
pub const REQUIRED: [&str; 4] = [MODULES, NETWORK, TOKENIZER, WEIGHTS];

/// Returns true if the file at this path in a model's folder is read.
pub fn is_wanted(path: &str) -> bool {
    let is_pooling = path
        .strip_suffix("/config.json")
        .is_some_and(|folder| folder.ends_with("_Pooling") && is_plain(folder));
    is_pooling || REQUIRED.contains(&path) || [INPUT, TOKENIZER_SETTINGS, PROMPTS].contains(&path)
}

/// How the vectors of a text's tokens become one.
#[derive(Clone, Copy, Debug)]
pub enum Pooling {
    Mean,
    First,
}

/// What goes before each kind of text.
#[derive(Debug, Default)]
pub struct Prefixes {
    pub query: String,
    pub passage: String,
}

pub struct Recipe {
    pub network: bert::Config,
    pub pooling: Pooling,
    pub max_tokens: usize,
    pub is_lower_case: bool,
    /// `None` if the files name none.
    pub prefixes: Option<Prefixes>,
}

#[derive(Deserialize)]
struct Module {
    path: String,
    #[serde(rename = "type")]
    class: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    max_seq_length: Option<usize>,
    do_lower_case: bool,
}

#[derive(Default, Deserialize)]
struct TokenizerSettings {
    /// "No limit" is written as 10^30, which no integer holds.
    model_max_length: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Prompts {
    prompts: BTreeMap<String, String>,
    default_prompt_name: Option<String>,
}

impl Recipe {
    /// Refuses a model with a step that is not done here, since its vectors would be wrong.
    pub fn read(folder: &Path) -> Result<Self> {
        let network = network(folder)?;
        let modules: Vec<Module> = json(folder, MODULES)?;
        let steps: Vec<_> = modules.iter().filter_map(|it| it.class.rsplit('.').next()).collect();
        ensure!(
            matches!(
                steps[..],
                ["Transformer", "Pooling"] | ["Transformer", "Pooling", "Normalize"]
            ),
            "its steps are {steps:?}, and only Transformer, Pooling and Normalize can be run"
        );
        ensure!(is_plain(&modules[1].path), "{MODULES} names a folder outside the model's");
        let settings: Value = json(folder, &format!("{}/config.json", modules[1].path))?;
        let prefixes = optional::<Prompts>(folder, PROMPTS)?.prefixes();
        ensure!(
            prefixes.is_none() || settings["include_prompt"] != false,
            "it leaves its prompts out of the pooling, which is not supported"
        );
        let input: Input = optional(folder, INPUT)?;
        let tokenizer: TokenizerSettings = optional(folder, TOKENIZER_SETTINGS)?;
        let limit = input.max_seq_length.or(tokenizer.model_max_length.map(|it| it as usize));
        Ok(Self {
            pooling: pooling(&settings)?,
            max_tokens: limit.unwrap_or(usize::MAX).min(network.max_position_embeddings),
            is_lower_case: input.do_lower_case,
            prefixes,
            network,
        })
    }
}

impl Prompts {
    fn prefixes(&self) -> Option<Prefixes> {
        let first = |names: &[&str]| {
            let mut names = names.iter().copied().chain(self.default_prompt_name.as_deref());
            names.find_map(|name| self.prompts.get(name).filter(|it| !it.is_empty())).cloned()
        };
        match (first(&["query"]), first(&["document", "passage", "corpus"])) {
            (None, None) => None,
            (query, passage) => Some(Prefixes {
                query: query.unwrap_or_default(),
                passage: passage.unwrap_or_default(),
            }),
        }
    }
}

fn network(folder: &Path) -> Result<bert::Config> {
    let kind = &json::<Value>(folder, NETWORK)?["model_type"];
    ensure!(kind == "bert", "its model_type is {kind}, and only \"bert\" can be run");
    let network: bert::Config = json(folder, NETWORK)?;
    ensure!(network.num_attention_heads > 0, "{NETWORK} gives it no attention heads");
    Ok(network)
}

/// Older files have a flag for each mode, and newer ones name the mode.
fn pooling(settings: &Value) -> Result<Pooling> {
    let flags = settings.as_object().into_iter().flatten().filter(|(_, value)| **value == true);
    let mut modes: Vec<_> =
        flags.filter_map(|(name, _)| name.strip_prefix("pooling_mode_")).collect();
    match &settings["pooling_mode"] {
        Value::Array(several) => modes.extend(several.iter().filter_map(Value::as_str)),
        one => modes.extend(one.as_str()),
    }
    match modes[..] {
        ["mean" | "mean_tokens"] => Ok(Pooling::Mean),
        ["cls" | "cls_token"] => Ok(Pooling::First),
        _ => bail!("it pools by {modes:?}, and only the mean or the CLS token is supported"),
    }
}

pub fn bytes(folder: &Path, file: &str) -> Result<Vec<u8>> {
    fs::read(folder.join(file)).with_context(|| format!("{file} cannot be read"))
}

fn json<T: DeserializeOwned>(folder: &Path, file: &str) -> Result<T> {
    serde_json::from_slice(&bytes(folder, file)?).with_context(|| format!("{file} is not valid"))
}

fn optional<T: DeserializeOwned + Default>(folder: &Path, file: &str) -> Result<T> {
    if folder.join(file).try_exists()? { json(folder, file) } else { Ok(T::default()) }
}
