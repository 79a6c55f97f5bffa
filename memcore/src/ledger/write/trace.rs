//! The `tracing` span of a commit. It holds counts, kinds and durations, and never a name, a path
//! or any text.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use tracing::field::{self, Empty};
use tracing::span::EnteredSpan;

use crate::model::{Result, ScopeKind};

pub(super) struct CommitTrace {
    span: EnteredSpan,
    begun: Instant,
    evaluations: u32,
    evaluating: Duration,
}

impl CommitTrace {
    pub(super) fn begin() -> Self {
        let span = tracing::debug_span!(
            "commit",
            entries = Empty,
            scopes = Empty,
            evaluations = Empty,
            evaluating_us = Empty,
            total_us = Empty,
            error = Empty,
        );
        Self {
            span: span.entered(),
            begun: Instant::now(),
            evaluations: 0,
            evaluating: Duration::ZERO,
        }
    }

    pub(super) fn evaluate<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let begun = Instant::now();
        let value = work();
        self.evaluations += 1;
        self.evaluating += begun.elapsed();
        value
    }

    pub(super) fn staged(&self, entries: usize, scopes: impl Iterator<Item = ScopeKind>) {
        if !self.span.is_disabled() {
            self.span.record("entries", entries);
            self.span.record("scopes", field::debug(scopes.collect::<BTreeSet<_>>()));
        }
    }

    pub(super) fn end(self, outcome: &Result<()>) {
        self.span.record("evaluations", self.evaluations);
        self.span.record("evaluating_us", self.evaluating.as_micros() as u64);
        self.span.record("total_us", self.begun.elapsed().as_micros() as u64);
        if let Err(error) = outcome {
            // The message may quote a path, so only the kind is recorded.
            self.span.record("error", field::debug(error.kind()));
        }
    }
}
