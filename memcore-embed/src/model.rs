//! A loaded model, which turns texts into vectors.

use std::path::Path;

use anyhow::{Context, Error, Result, ensure};
use candle_core::{Device, IndexOp, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, DTYPE};
use rayon::prelude::*;
use serde::Deserialize;
use tokenizers::{PostProcessor, Tokenizer, TruncationParams};
use xxhash_rust::xxh3::xxh3_64;

use crate::recipe::{self, NETWORK, Pooling, Prefixes, Recipe, TOKENIZER, WEIGHTS};

/// The digest of the default model's weights, by which a copy is known under any name.
const E5_SMALL_V2: u64 = 0x2043_7b47_b7aa_ff4a;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Query,
    Passage,
}

pub struct Model {
    /// The folder's name, and a digest of all that decides the vectors.
    pub name: String,
    network: BertModel,
    tokenizer: Tokenizer,
    pooling: Pooling,
    is_lower_case: bool,
    prefixes: Prefixes,
}

impl Model {
    pub fn load(folder: &Path) -> Result<Self> {
        let recipe = Recipe::read(folder)?;
        let (tokenizer, network) =
            rayon::join(|| tokenizer(folder, &recipe), || network(folder, &recipe));
        let ((tokenizer, vocabulary), (network, weights)) = (tokenizer?, network?);
        let label = folder.file_name().unwrap_or_default().to_string_lossy();
        let Recipe { pooling, max_tokens, is_lower_case, prefixes, .. } = recipe;
        let prefixes = prefixes.unwrap_or_else(|| unlisted_prefixes(&label, weights));
        let shape = xxh3_64(&recipe::bytes(folder, NETWORK)?);
        let Prefixes { query, passage } = &prefixes;
        let all = format!(
            "{weights} {vocabulary} {shape} {pooling:?} {max_tokens} {is_lower_case} \
             {query}\0{passage}"
        );
        let name = format!("{label}@{:016x}", xxh3_64(all.as_bytes()));
        Ok(Self { name, network, tokenizer, pooling, is_lower_case, prefixes })
    }

    /// Returns a vector of length 1 for each text. What is past the model's limit is left out.
    ///
    /// Each text runs alone, so no time goes on padding and no vector depends on its batch.
    pub fn embed(&self, kind: Kind, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let prefix = match kind {
            Kind::Query => &self.prefixes.query,
            Kind::Passage => &self.prefixes.passage,
        };
        texts.par_iter().map(|text| self.vector(&format!("{prefix}{text}"))).collect()
    }

    fn vector(&self, text: &str) -> Result<Vec<f32>> {
        let text = if self.is_lower_case { &text.to_lowercase() } else { text };
        let tokens = self.tokenizer.encode_fast(text.trim(), true).map_err(Error::from_boxed)?;
        let ids = Tensor::new(tokens.get_ids(), &Device::Cpu)?.unsqueeze(0)?;
        let states = self.network.forward(&ids, &ids.zeros_like()?, None)?.squeeze(0)?;
        let pooled = match self.pooling {
            Pooling::Mean => states.mean(0)?,
            Pooling::First => states.i(0)?,
        };
        let vector = pooled.broadcast_div(&pooled.sqr()?.sum_all()?.sqrt()?)?.to_vec1::<f32>()?;
        ensure!(vector.iter().all(|it| it.is_finite()), "{WEIGHTS} gives no usable vector");
        Ok(vector)
    }
}

/// Returns the tokeniser and its file's digest.
fn tokenizer(folder: &Path, recipe: &Recipe) -> Result<(Tokenizer, u64)> {
    let bytes = recipe::bytes(folder, TOKENIZER)?;
    let mut tokenizer = Tokenizer::from_bytes(&bytes)
        .map_err(Error::from_boxed)
        .with_context(|| format!("{TOKENIZER} is not valid"))?;
    let marks = tokenizer.get_post_processor().map_or(0, |it| it.added_tokens(false));
    ensure!(recipe.max_tokens > marks, "its limit on tokens leaves no room for text");
    // The file may hold the padding and the limit that the model was trained with.
    let limit = TruncationParams { max_length: recipe.max_tokens, ..Default::default() };
    tokenizer.with_padding(None).with_truncation(Some(limit)).map_err(Error::from_boxed)?;
    Ok((tokenizer, xxh3_64(&bytes)))
}

/// Returns the network and its weights' digest.
fn network(folder: &Path, recipe: &Recipe) -> Result<(BertModel, u64)> {
    let bytes = recipe::bytes(folder, WEIGHTS)?;
    let network = VarBuilder::from_slice_safetensors(&bytes, DTYPE, &Device::Cpu)
        .and_then(|weights| BertModel::load(weights, &recipe.network))
        .with_context(|| format!("{WEIGHTS} is not valid"))?;
    Ok((network, xxh3_64(&bytes)))
}

/// The E5 models were trained with prefixes, and say so only in their READMEs.
fn unlisted_prefixes(name: &str, weights: u64) -> Prefixes {
    let is_named_e5 = name.split(['-', '_']).any(|word| word.eq_ignore_ascii_case("e5"));
    if is_named_e5 || weights == E5_SMALL_V2 {
        return Prefixes { query: "query: ".to_owned(), passage: "passage: ".to_owned() };
    }
    Prefixes::default()
}
