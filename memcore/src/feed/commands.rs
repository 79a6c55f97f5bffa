//! What a command line is about.
//!
//! Most of what an agent runs only looks around, in words that every project uses. Those words are
//! in many notes and say nothing of which one is needed, so they are left out.

/// Programs that look at files or move them about. Their names are no evidence.
const PLUMBING: &str = "awk bash basename cat cd chmod clear cp cut date df diff dirname dir du echo \
    env export fd file find grep head jq less ln ls man mkdir mv printf ps pwd rg rmdir sed sh sleep \
    sort stat sudo tail tee time touch tr tree true type uname uniq wc which whoami xargs";
/// Programs that nearly every project runs. They are evidence along with what they are told to do.
const TOOLS: &str = "brew bun bundle cargo cmake curl deno docker dotnet gh git go gradle java \
    kubectl make mvn node npm npx pip pip3 pnpm poetry pytest python python3 rm ruby rustc tar uv yarn";
/// Programs that run the script that they are given.
const INTERPRETERS: &str = "bash node python python3 ruby sh source zsh";
/// What a tool is told when it is only to report or to stage.
const QUERIES: &str =
    "add blame branch diff help info list log ls ps remote show status version view";
/// Files, folders and markers that nearly every repository has, without their extensions.
const FIXTURES: &str = "changelog dockerfile docs fixme head index lib license main makefile master \
    mod origin package readme src tests todo";
/// A line with one of these is a sentence, even if it starts as a command does.
const SENTENCE_WORDS: &str = "a an and for i in is it me my of on so that the this to we with you";
const LONGEST_UNKNOWN_COMMAND: usize = 12;

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

fn is_common_program(word: &str) -> bool {
    !word.starts_with(char::is_uppercase) && (is_in(PLUMBING, word) || is_in(TOOLS, word))
}

fn is_flag(word: &str) -> bool {
    word.starts_with('-') && word.trim_start_matches('-').starts_with(char::is_alphabetic)
}

fn is_path(word: &str) -> bool {
    word.trim_end_matches('.').contains(['/', '.']) && word.is_ascii()
}

fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

/// Returns true if this file could be in any repository, or is only a pattern.
pub(super) fn is_fixture(path: &str) -> bool {
    let name = file_name(path);
    name.contains('*') || is_in(FIXTURES, name.split(['.', '~']).next().unwrap_or_default())
}

/// Returns true if text of unknown origin is a command or a path, and not something said.
pub(super) fn is_command(text: &str) -> bool {
    let text = text.trim();
    let words: Vec<_> = text.split_whitespace().take(4 * LONGEST_UNKNOWN_COMMAND).collect();
    let Some(&first) = words.first().filter(|_| !text.contains('\n') && text.is_ascii()) else {
        return text.is_empty();
    };
    let has_flag = words.len() < LONGEST_UNKNOWN_COMMAND
        && !first.contains(char::is_uppercase)
        && words.iter().take(4).any(|word| is_flag(word));
    let is_sentence = text.ends_with('?') || words.iter().any(|word| is_in(SENTENCE_WORDS, word));
    first == "$"
        || first.starts_with("./")
        || (words.len() == 1 && is_path(first))
        || (!is_sentence && (has_flag || is_common_program(first)))
}

/// The words of a command that could tell one note from another.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Telling<'a> {
    pub(super) words: Vec<&'a str>,
    /// The names of the programs that it runs, other than common ones.
    pub(super) programs: Vec<&'a str>,
}

pub(super) fn telling(command: &str) -> Telling<'_> {
    let mut telling = Telling::default();
    for stage in command.split([';', '|', '&', '\n']) {
        let words = stage.split(|c: char| c.is_whitespace() || "\"'`()<>,:=$".contains(c));
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let rest = match words[..] {
            [program] if is_common_program(program) => &[],
            ["which" | "type", _] => &[],
            [program, query, ..]
                if is_in(TOOLS, program) && is_in(QUERIES, query.trim_start_matches('-')) =>
            {
                &words[2..]
            }
            _ => &words[..],
        };
        let is_run = |word: &&&str| {
            !is_common_program(word)
                && (words.len() > 1 || word.starts_with("./") || !is_path(word))
        };
        let is_interpreted = words.len() > 1 && is_in(INTERPRETERS, words[0]) && is_path(words[1]);
        telling.programs.extend(
            words.get(usize::from(is_interpreted)).filter(is_run).map(|word| file_name(word)),
        );
        telling.words.extend(rest.iter().map(|word| word.trim_start_matches("./")).filter(
            |word| {
                !word.starts_with('-')
                    && !word.bytes().all(|byte| byte.is_ascii_digit())
                    && !is_in(PLUMBING, word)
                    && !is_fixture(word)
            },
        ));
    }
    telling
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_telling_words_of_a_command_are_kept() {
        let cases: [(&str, &[&str], &[&str]); 7] = [
            ("git status -sb && ls src | head -5", &[], &[]),
            ("cat README.md docs/*.md; make", &[], &[]),
            ("git push origin main", &["git", "push"], &[]),
            ("grep -rn 'InstallReport' crates", &["InstallReport", "crates"], &[]),
            ("./bin/fleetup --region eu", &["bin/fleetup", "eu"], &["fleetup"]),
            ("db/schema.sql", &["db/schema.sql"], &[]),
            ("bash ops/roll.sh", &["ops/roll.sh"], &["roll.sh"]),
        ];
        for (command, words, programs) in cases {
            let expected = Telling { words: words.to_vec(), programs: programs.to_vec() };
            assert_eq!(telling(command), expected, "{command}");
        }
    }

    #[test]
    fn a_sentence_that_starts_as_a_command_does_is_none() {
        for command in ["git log", "fleetup --all", "src/lib.rs", "./deploy to eu", "$ run it"] {
            assert!(is_command(command), "{command}");
        }
        for said in ["make the tests pass", "add a --quiet option", "Find leaks", "git 怎么回滚"]
        {
            assert!(!is_command(said), "{said}");
        }
    }
}
