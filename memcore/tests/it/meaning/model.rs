//! A small model that behaves as real ones do: it knows some synonyms, gives any other word a
//! direction of its own, and puts all texts close together.

use std::sync::{Arc, Mutex};

use memcore::{Embedder, Store};

use crate::support::Fixture;

pub const SIZE: usize = 128;
const SYNONYMS: [&[&str]; 7] = [
    &["refunds", "money", "back", "repaid"],
    &["lives", "moved", "paris", "berlin"],
    &["parcels", "delivery", "courier"],
    &["broker", "queue"],
    &["restart", "reboot"],
    &["deploy", "ship", "部署"],
    &["fridays", "weekend"],
];

pub fn vector(text: &str, size: usize) -> Vec<f32> {
    let mut sum = vec![0.0f32; size];
    let text = text.to_lowercase();
    let words = text.split(|c: char| !c.is_alphanumeric());
    for word in words.filter(|word| word.len() > 3) {
        if let Some(subject) = SYNONYMS.iter().position(|words| words.contains(&word)) {
            sum[subject] += (size as f32).sqrt();
        } else {
            let mut random = fastrand::Rng::with_seed(xxhash_rust::xxh3::xxh3_64(word.as_bytes()));
            sum[SYNONYMS.len()..].iter_mut().for_each(|value| *value += random.f32() - 0.5);
        }
    }
    let length = sum.iter().map(|value| value * value).sum::<f32>().sqrt().max(1e-6);
    sum.iter().map(|value| value / length + 1.5 / (size as f32).sqrt()).collect()
}

pub fn vectors(texts: &[String]) -> Vec<Vec<f32>> {
    texts.iter().map(|text| vector(text, SIZE)).collect()
}

pub fn embedder() -> Embedder {
    Embedder::new("small", |texts| Ok(vectors(texts)))
}

/// The texts that an embedder has been sent.
#[derive(Clone, Default)]
pub struct Sent(Arc<Mutex<Vec<String>>>);

impl Sent {
    pub fn embedder(&self) -> Embedder {
        let sent = self.clone();
        Embedder::new("small", move |texts| {
            sent.0.lock().unwrap().extend_from_slice(texts);
            Ok(vectors(texts))
        })
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

impl Fixture {
    /// Opens the same store again.
    pub fn opened_with(&self, embedder: Embedder) -> Store {
        Store::options().embedder(embedder).open(self.store.location().clone()).unwrap()
    }

    /// A new store with the small model.
    pub fn with_meaning() -> Self {
        let mut fixture = Self::new();
        fixture.store = fixture.opened_with(embedder());
        fixture
    }
}
