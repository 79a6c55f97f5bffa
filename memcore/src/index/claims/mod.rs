//! Which claims an edit retracts, and whether a sentence asserts one. No model is used.
//!
//! The answers depend on the texts alone, and on no statistic of a store. They decide what the
//! index of retractions holds, so a change to them needs a new [`VERSION`].

mod claim;
mod edit;
mod lexicon;
mod outline;
mod reading;
mod sentences;
#[cfg(test)]
mod tests;

pub(crate) use claim::Claim;
pub(crate) use edit::retracted;
pub(crate) use outline::Outline;
pub(crate) use reading::{Sentence, Term, statements};
pub(crate) use sentences::has_sentence;

pub(crate) const VERSION: &str = "1 rust-stemmers-1.2.0 stop-words-0.10.1";
