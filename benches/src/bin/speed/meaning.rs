//! Hybrid recall, beside the same recall by words alone.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use memcore::{Embed, Embedder, Store};

use crate::Result;
use crate::corpus::fill;
use crate::recall::{agent, asking};
use crate::table::{Reach, Unit, race, row};

const NOTES: usize = 100_000;
const DIMENSIONS: usize = 384;
const MOST_SECONDS: f64 = 0.015;

/// Costs next to nothing, so that what is timed is the search. Every vector is compared, whatever
/// its values.
fn vector(text: &str) -> Vec<f32> {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let mut random = fastrand::Rng::with_seed(hasher.finish());
    (0..DIMENSIONS).map(|_| random.f32() - 0.3).collect()
}

pub fn run(folder: &Path) -> Result {
    let by_words = agent(&Store::open(folder)?, "a")?;
    fill(&by_words, 0..NOTES)?;
    let embedder = Embedder::new("random", |texts| Ok(texts.iter().map(|it| vector(it)).collect()));
    let store = Store::options().embedder(embedder).open(folder)?;
    if store.admin().embed(Embed::new())?.embedded != NOTES {
        return Err("some notes have no vectors".into());
    }
    let hybrid = agent(&store, "a")?;
    let times = race(100, [&mut asking(&hybrid, NOTES), &mut asking(&by_words, NOTES)])?;
    let work = "Hybrid recall, 100,000 records of 384 dimensions";
    row(work, "itself, by words", times, Unit::Seconds, Reach::None);
    row(work, "its budget", [times[0], MOST_SECONDS], Unit::Seconds, Reach::AtMost(1.0));
    Ok(())
}
