//! What a model says of texts that have nothing to do with each other.
//!
//! Many models put all texts close together, so a cosine means little until their common part is
//! taken away. A scope's own mean would cancel a lone note, and the store's would leak. So the mean
//! is that of fixed sentences, and depends on the model alone.

use super::direction::{Direction, normalised};
use super::embedder::Kind;
use crate::model::Result;
use crate::model::codec::codec_struct;

/// Neutral sentences, short queries and nonsense, with empty lines between. Nonsense is short too,
/// so without the second kind every short query would look like it.
const PROBES: &str = include_str!("probes.txt");
/// This many of the sentences are embedded as queries too. Some services take a call for each.
const ASKED: usize = 8;
const SPREAD_UNIT: f32 = 1e-4;
/// A vector that is nearer than this to the mean has no direction of its own, only noise.
pub(super) const LEAST_LENGTH: f32 = 0.1;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Calibration {
    /// The mean of passages, and that of queries.
    pub(super) passages: Direction,
    pub(super) queries: Direction,
    /// Where queries of nonsense lie, seen from the mean of queries.
    pub(super) nonsense: Direction,
    spread: u32,
}

codec_struct!(Calibration { passages, queries, nonsense, spread });

impl Calibration {
    pub(super) fn measure(
        embed: impl Fn(Kind, &[String]) -> Result<Vec<Vec<f32>>>,
    ) -> Result<Self> {
        let mut lines = PROBES.lines().map(str::to_owned);
        let [neutral, short, nonsense] =
            [(); 3].map(|()| lines.by_ref().take_while(|it| !it.is_empty()).collect::<Vec<_>>());
        let embed = |kind, texts: &[String]| -> Result<Vec<_>> {
            Ok(embed(kind, texts)?.iter().map(|vector| normalised(vector)).collect())
        };
        let passages = embed(Kind::Passage, &neutral)?;
        let asked = embed(Kind::Query, &[&neutral[..ASKED], &short].concat())?;
        let nonsense = embed(Kind::Query, &nonsense)?;

        let (of_passages, of_queries) = (mean(&passages), mean(&asked));
        let others: Vec<_> = passages[ASKED..].iter().map(|it| centred(it, &of_passages)).collect();
        let mut squares = 0.0;
        for query in asked.iter().map(|query| centred(query, &of_queries)) {
            squares += others.iter().map(|other| query.dot(other).powi(2)).sum::<f32>();
        }
        let spread = (squares / (asked.len() * others.len()) as f32).sqrt();
        Ok(Self {
            passages: Direction::exactly(&of_passages),
            queries: Direction::exactly(&of_queries),
            nonsense: centred(&mean(&nonsense), &of_queries),
            spread: (spread / SPREAD_UNIT) as u32,
        })
    }

    pub(crate) fn dimensions(&self) -> usize {
        self.passages.dimensions()
    }

    /// Returns the standard deviation of the centred cosines of unrelated texts.
    pub(crate) fn spread(&self) -> f32 {
        self.spread as f32 * SPREAD_UNIT
    }

    pub(super) fn mean(&self, kind: Kind) -> &Direction {
        match kind {
            Kind::Passage => &self.passages,
            Kind::Query => &self.queries,
        }
    }
}

/// Returns the direction of a vector from a mean. It is all zeros if it has none.
fn centred(vector: &[f32], mean: &[f32]) -> Direction {
    let apart = less(vector, mean);
    let is_at_mean = apart.iter().map(|it| it * it).sum::<f32>() < LEAST_LENGTH * LEAST_LENGTH;
    if is_at_mean { Direction::exactly(&vec![0.0; apart.len()]) } else { Direction::of(&apart) }
}

fn mean(vectors: &[Vec<f32>]) -> Vec<f32> {
    let of = |at: usize| vectors.iter().map(|it| it[at]).sum::<f32>() / vectors.len() as f32;
    (0..vectors[0].len()).map(of).collect()
}

pub(super) fn less(vector: &[f32], other: &[f32]) -> Vec<f32> {
    vector.iter().zip(other).map(|(one, other)| one - other).collect()
}
