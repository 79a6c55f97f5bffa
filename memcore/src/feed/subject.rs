//! What a cue is about: the terms by which notes are weighed.

use std::collections::HashSet;

use super::cue::{Cue, Origin};
use super::{Eagerness, commands};
use crate::index::tokens;
use crate::index::words::Specificity;
use crate::search::terms::{self, QueryTerm};

/// A line is prose if this share of it, in percent, is letters and spaces.
const PROSE_PERCENT: usize = 85;
/// A line that is neither a question nor the only prose may be an aside, and counts for less.
const SHARE_OF_AN_ASIDE: f32 = 0.8;

#[derive(Default)]
pub(super) struct Subject {
    pub(super) terms: Vec<QueryTerm>,
    /// Whether it comes from a tool call, and so needs more evidence than something said.
    pub(super) is_from_a_tool: bool,
    /// The lines that are weighed by themselves too. A question must not drown in the
    /// log that is pasted with it.
    pub(super) lines: Vec<Line>,
    /// The terms that name what is run or asked about, as opposed to what is merely touched.
    pub(super) names: HashSet<String>,
}

pub(super) struct Line {
    pub(super) terms: HashSet<String>,
    /// What its evidence counts for.
    pub(super) share: f32,
}

impl Subject {
    /// `files` are the cue's, from the root.
    pub(super) fn of(cue: &Cue, files: &[String]) -> Self {
        let is_action = cue.can_pause || cue.origin == Origin::Action;
        match cue.origin {
            Origin::Output => Self::default(),
            Origin::Failure => {
                let terms = terms::parse(&cue.text, files);
                Self { is_from_a_tool: true, terms, ..Self::default() }
            }
            _ if is_action || commands::is_command(&cue.text) => Self::of_command(&cue.text, files),
            _ => Self::of_prompt(&cue.text, files, cue.eagerness),
        }
    }

    fn of_command(command: &str, files: &[String]) -> Self {
        let telling = commands::telling(command);
        // A name counts once, as a whole. Text in another script may be a whole sentence.
        let (names, phrases): (Vec<_>, Vec<_>) =
            telling.words.into_iter().partition(|word| word.is_ascii());
        let files = files.iter().filter(|file| !commands::is_fixture(file)).cloned();
        let names: Vec<_> = names.into_iter().map(str::to_owned).chain(files).collect();
        let programs = telling.programs.into_iter();
        Self {
            terms: terms::parse(&phrases.join(" "), &names),
            is_from_a_tool: true,
            lines: Vec::new(),
            names: programs.filter_map(|name| tokens::terms(name).into_iter().next()).collect(),
        }
    }

    fn of_prompt(text: &str, files: &[String], eagerness: Eagerness) -> Self {
        let terms = terms::parse(text, files);
        let specific = terms.iter().filter(|term| term.specificity != Specificity::Generic);
        let is_one_word = specific.clone().count() == 1;
        let names = specific.filter(|term| term.is_code || is_one_word).map(|it| it.term.clone());

        let mut lines = Vec::new();
        if text.trim().contains('\n') && eagerness != Eagerness::Triggers {
            let mut prose = text.lines().filter(|line| is_prose(line));
            let ends = [prose.next(), prose.next_back()];
            for line in ends.into_iter().flatten() {
                let is_the_point = ends[1].is_none() || line.trim_end().ends_with(['?', '？']);
                lines.push(Line {
                    terms: terms::parse(line, &[]).into_iter().map(|it| it.term).collect(),
                    share: if is_the_point { 1.0 } else { SHARE_OF_AN_ASIDE },
                });
            }
        }
        Self { names: names.collect(), terms, is_from_a_tool: false, lines }
    }
}

/// Returns true if a line seems to be a person's own words, and neither a greeting nor pasted.
fn is_prose(line: &str) -> bool {
    let plain = line.chars().filter(|c| c.is_alphabetic() || *c == ' ' || !c.is_ascii()).count();
    !line.starts_with(char::is_whitespace)
        && 100 * plain >= PROSE_PERCENT * line.chars().count()
        && terms::parse(line, &[]).iter().any(|term| term.specificity != Specificity::Generic)
}
