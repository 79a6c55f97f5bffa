//! Timing, and the rows of the table.

use std::time::Instant;

use crate::Result;

const ROUNDS: usize = 7;

/// What the ratio of ours to theirs should be.
pub enum Reach {
    AtMost(f64),
    AtLeast(f64),
    None,
}

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    PerSecond,
    Bytes,
}

impl Unit {
    fn show(self, value: f64) -> String {
        match self {
            Self::Seconds if value < 1e-3 => format!("{:.0} µs", value * 1e6),
            Self::Seconds => format!("{:.1} ms", value * 1e3),
            Self::PerSecond => format!("{value:.0}/s"),
            Self::Bytes => format!("{:.0} MB", value / 1e6),
        }
    }
}

pub fn heading() {
    println!("| Work | memcore | Beside | It has | Ratio | Aim |\n|---|--:|---|--:|--:|---|");
}

pub fn row(work: &str, beside: &str, [ours, theirs]: [f64; 2], unit: Unit, reach: Reach) {
    let ratio = ours / theirs;
    let verdict = |is_reached| if is_reached { "" } else { ": **missed**" };
    let aim = match reach {
        Reach::AtMost(most) => format!("≤ {most}{}", verdict(ratio <= most)),
        Reach::AtLeast(least) => format!("≥ {least}{}", verdict(ratio >= least)),
        Reach::None => String::new(),
    };
    let digits = if ratio < 0.1 { 3 } else { 2 };
    println!(
        "| {work} | {} | {beside} | {} | {ratio:.digits$} | {aim} |",
        unit.show(ours),
        unit.show(theirs)
    );
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Each contender's mean seconds a call, in its median round. They take turns, so that a slow spell
/// of the machine falls on all. Each call gets a number that no earlier call of that contender had.
pub fn race<const N: usize>(
    calls: usize,
    mut contenders: [&mut dyn FnMut(usize) -> Result; N],
) -> Result<[f64; N]> {
    let mut rounds = [const { Vec::new() }; N];
    for round in 0..ROUNDS {
        for (contender, times) in contenders.iter_mut().zip(&mut rounds) {
            let start = Instant::now();
            (round * calls..(round + 1) * calls).try_for_each(contender)?;
            times.push(start.elapsed().as_secs_f64() / calls as f64);
        }
    }
    Ok(rounds.map(median))
}
