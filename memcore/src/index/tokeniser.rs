//! Which tokeniser a store's word index is made by.

use super::languages::Language;
use super::tokens::{self, Token};
use super::{first_tokeniser, forms, unspaced};
use crate::model::Result;
use crate::storage::{FIRST_FORMAT, Reader};

/// An unspaced word has about this many terms. If each added to a passage's length, such a note
/// would rank below the English ones beside it.
const TERMS_PER_UNSPACED_WORD: usize = 4;

/// A version of everything that decides which terms a text has. An index of another version than
/// its store's is rebuilt: in memory for a read, and for good by a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tokeniser {
    /// Release 1 may share a store of format 1, and reads only this one.
    First,
    Second,
}

impl Tokeniser {
    pub(crate) fn of(rows: &dyn Reader) -> Result<Self> {
        Ok(if rows.format()? == FIRST_FORMAT { Self::First } else { Self::Second })
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::First => "1 rust-stemmers-1.2.0",
            Self::Second => "2 rust-stemmers-1.2.0 stop-words-0.10.1",
        }
    }

    /// Calls `visit` with each term that the index holds for the text, and whether it adds to the
    /// text's length. The further forms of a word do not.
    pub(crate) fn for_each_term(self, text: &str, mut visit: impl FnMut(&str, bool)) {
        if self == Self::First {
            return first_tokeniser::for_each_term(text, |term, _| visit(term, true));
        }
        let text = tokens::normalised(text);
        let language = Language::of(&text);
        let mut unspaced_terms = 0usize;
        tokens::for_each_token(&text, |token| match token {
            Token::Run(run) => unspaced::for_each_term(run, |term| {
                visit(term, unspaced_terms.is_multiple_of(TERMS_PER_UNSPACED_WORD));
                unspaced_terms += 1;
            }),
            Token::Term { term, word, role } => {
                visit(term, true);
                forms::for_each_stored(word, role, language, |form| visit(form, false));
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::Tokeniser;

    fn fingerprint(tokeniser: Tokeniser, lists: &[&str], text: &str) -> (&'static str, u64) {
        let mut all: Vec<_> = lists.concat().split_whitespace().map(str::to_owned).collect();
        for line in text.lines() {
            tokeniser.for_each_term(line, |term, _| all.push(term.to_owned()));
        }
        (tokeniser.name(), xxhash_rust::xxh3::xxh3_64(all.join(" ").as_bytes()))
    }

    /// If this fails, stored indexes no longer match what a query looks for. See `docs/format.md`.
    #[test]
    fn the_terms_of_a_text_change_only_with_the_name() {
        let lists = [
            include_str!("words/stop.txt"),
            include_str!("words/irregular.txt"),
            include_str!("words/chatter.txt"),
            include_str!("words/ordinary.txt"),
            include_str!(concat!(env!("OUT_DIR"), "/fillers.txt")),
        ];
        let text = "Don't rerun bin/start_fleet.sh or parseHTTPHeader2: generously, \
                    ponies' Café 的部署 ภาษา ｌｉｎｔ 🚀 v1.2";
        assert_eq!(
            fingerprint(Tokeniser::First, &lists[..2], text),
            ("1 rust-stemmers-1.2.0", 16_726_086_858_349_605_807)
        );
        let more = "Will from IT moved C++ to Node.js v3.18.2\nDie Datenbankmigration ist groß\n\
                    Rechnungen IŞIKLAR\nмиграции كَتَبَ δοκιμές ទិន្នន័យ サーバー 배포는";
        assert_eq!(
            fingerprint(Tokeniser::Second, &lists, &format!("{text}\n{more}")),
            ("2 rust-stemmers-1.2.0 stop-words-0.10.1", 6_902_106_094_261_887_060)
        );
    }
}
