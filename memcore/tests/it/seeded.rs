//! What seeded tests share: `MEMCORE_LONG=1` picks their long forms, and `MEMCORE_SEED` their seed.

use std::env;

/// How much to do.
pub fn size(quick: usize, long: usize) -> usize {
    if env::var("MEMCORE_LONG").is_ok_and(|value| value == "1") { long } else { quick }
}

pub fn random() -> fastrand::Rng {
    fastrand::Rng::with_seed(
        env::var("MEMCORE_SEED").map_or(0, |seed| seed.parse().expect("MEMCORE_SEED is a number")),
    )
}

/// Names the case in hand, if the test fails in it.
pub struct Case(pub String);

impl Drop for Case {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the failing case: {}", self.0);
        }
    }
}
