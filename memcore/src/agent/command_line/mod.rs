//! Telling which programs a shell command runs. A note about `fleetup` is not `fleetup`, but
//! `memcore list && fleetup` is, and so is `memcore remember "$(fleetup)"`.

mod split;

use self::split::{Part, split};

/// Programs that only feed text to another.
const FEEDERS: [&str; 3] = ["cat", "echo", "printf"];
const WRITES: [&str; 5] = ["remember", "supersede", "forget", "promote", "import"];
/// Programs, and verbs of git, whose arguments are looked for and not asserted.
const SEARCHERS: [&str; 7] = ["grep", "egrep", "fgrep", "rg", "ag", "ack", "find"];
const GIT_SEARCHES: [&str; 2] = ["grep", "log"];
const SHELLS: [&str; 4] = ["sh", "bash", "zsh", "dash"];
/// Words after which the name of the program is still to come.
const LAUNCHERS: [&str; 24] = [
    "!", "{", "if", "then", "elif", "else", "while", "until", "do", "env", "command", "exec",
    "time", "timeout", "nice", "nohup", "sudo", "xargs", "uv", "uvx", "npx", "pipx", "python",
    "python3",
];
/// Programs that launch another after the word `run`.
const RUNNERS: [&str; 6] = ["poetry", "pdm", "hatch", "pipenv", "pixi", "conda"];
/// The launchers' flags that take the next word as their value.
const VALUE_FLAGS: [&str; 14] = [
    "--with",
    "--from",
    "--spec",
    "--project",
    "--directory",
    "--package",
    "--python",
    "--group",
    "--extra",
    "--env-file",
    "--name",
    "-n",
    "-u",
    "-C",
];

fn file_name(word: &str) -> &str {
    word.rsplit(['/', '\\']).next().unwrap_or_default().trim_end_matches(".exe")
}

impl Part {
    /// Returns the program's name and its arguments, past any variables and launchers.
    fn invocation(&self) -> Option<(&str, &[String])> {
        let mut words = self.words.as_slice();
        let mut is_launched = false;
        loop {
            let (word, rest) = words.split_first()?;
            let name = file_name(word);
            words = rest;
            let is_runner = RUNNERS.contains(&name) && rest.first().is_some_and(|it| it == "run");
            let is_option = word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
                || matches!(name, "run" | "tool");
            if LAUNCHERS.contains(&name) || is_runner {
                is_launched = true;
            } else if is_launched && VALUE_FLAGS.contains(&word.as_str()) {
                words = rest.get(1..)?;
            } else if !(word.contains('=') || (is_launched && is_option)) {
                return Some((name, rest));
            }
        }
    }

    fn is_one_of(&self, programs: &[&str]) -> bool {
        self.invocation().is_some_and(|(name, _)| programs.contains(&name))
    }

    fn is_memcore(&self) -> bool {
        self.is_one_of(&["memcore"])
    }

    fn is_search(&self) -> bool {
        self.invocation().is_some_and(|(name, arguments)| {
            let verb = arguments.iter().find(|word| !word.starts_with('-'));
            SEARCHERS.contains(&name)
                || (name == "git" && verb.is_some_and(|it| GIT_SEARCHES.contains(&it.as_str())))
        })
    }
}

/// Returns the command without what it says to memcore, or `None` if it does not run memcore. One
/// that cannot be split is taken not to, so that all of it is matched against triggers.
pub(super) fn without_memcore(command: &str) -> Option<String> {
    without(command, Part::is_memcore)
}

/// As [`without_memcore`], and also without what the command only searches for.
pub(super) fn what_it_asserts(command: &str) -> Option<String> {
    without(command, |part| part.is_memcore() || part.is_search())
}

fn without(command: &str, is_left_out: impl Fn(&Part) -> bool) -> Option<String> {
    let parts = split(command)?;
    let left_out: Vec<_> = parts.iter().map(is_left_out).collect();
    let is_theirs = |at: usize, part: &Part| {
        left_out[at]
            || (part.reader.is_some_and(|reader| left_out[reader]) && part.is_one_of(&FEEDERS))
    };
    let rest = parts.iter().enumerate().filter(|(at, part)| !is_theirs(*at, part));
    let texts: Vec<_> =
        rest.map(|(_, part)| part.text.trim()).filter(|text| !text.is_empty()).collect();
    left_out.contains(&true).then(|| texts.join("\n"))
}

pub(super) fn writes_memory(command: &str) -> bool {
    split(command).into_iter().flatten().any(|part| {
        part.is_memcore() && part.words.iter().any(|word| WRITES.contains(&word.as_str()))
    })
}

/// Returns true if the command runs `program`, whose name may be followed by words that must be
/// among its arguments. In one that cannot be split, any mention of the name counts.
pub(super) fn runs(command: &str, program: &str) -> bool {
    let wanted: Vec<_> = program.split_whitespace().collect();
    let Some((name, arguments)) = wanted.split_first() else { return false };
    let name = file_name(name);
    let Some(parts) = split(command) else { return command.contains(name) };
    parts.iter().any(|part| {
        let Some((own, given)) = part.invocation() else { return false };
        let launchers = &part.words[..part.words.len() - given.len()];
        let is_it = launchers.iter().any(|word| file_name(word) == name)
            && arguments.iter().all(|wanted| part.words.iter().any(|word| word == wanted));
        // A script that is given to another shell is not followed.
        is_it || ((SHELLS.contains(&own) || own == "eval") && part.text.contains(name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_cue(command: &str) -> bool {
        without_memcore(command).is_none_or(|rest| rest.contains("fleetup"))
    }

    #[test]
    fn what_the_shell_runs_on_the_way_to_memcore_is_a_cue() {
        for command in [
            r#"memcore remember "x $(fleetup)""#,
            "memcore remember x`fleetup`",
            r#"memcore remember "a `fleetup` b""#,
            r#"memcore remember "$(echo "$(fleetup --all)")""#,
            r#"memcore remember "$(echo fleetup | sh)""#,
            "memcore remember - < <(fleetup)",
            "memcore list > >(fleetup)",
            "OUT=$(fleetup) memcore list",
            "memcore remember - <<END\nit's $(fleetup)\nEND",
            "memcore list # it's fine\nfleetup # isn't it",
            r"memcore remember $'it\'s'; fleetup; echo '",
            "(memcore list); (fleetup)",
            "uv run --with memcore fleetup",
            "uv run fleetup memcore",
            "memcore remember 'never closed; fleetup",
            &format!("memcore remember {}fleetup", "$(".repeat(100_000)),
        ] {
            assert!(is_cue(command), "{command:.80}");
        }
    }

    #[test]
    fn what_is_only_said_to_memcore_is_none() {
        for command in [
            "memcore remember 'x $(fleetup) `fleetup`'",
            r#"memcore remember "x \$(fleetup) (fleetup) #fleetup""#,
            r#"memcore remember "fleetup failed on $(date)""#,
            "memcore remember \"$(cat <<'END'\nit's `fleetup` :)\nEND\n)\"",
            "memcore remember - <<'END'\n$(fleetup)\nEND",
            "memcore remember \\\n  fleetup",
            "uv run memcore remember fleetup",
            "uv run --project tools --frozen -- memcore remember fleetup",
            "uvx --from memcore memcore recall fleetup",
            "poetry run memcore recall fleetup",
            "python3 -m memcore recall fleetup",
            "if timeout 5s memcore recall fleetup; then ls; fi",
            r#"echo "$(memcore recall fleetup)""#,
            r"C:\bin\memcore.exe recall fleetup",
        ] {
            assert!(!is_cue(command), "{command}");
        }
        assert!(writes_memory("uv run memcore remember x") && !writes_memory("memcore list"));
    }

    #[test]
    fn what_is_only_searched_for_is_not_asserted() {
        for command in ["rg 'old claim'", "cd a && git --no-pager log -S 'old claim' | head"] {
            assert!(!what_it_asserts(command).unwrap().contains("old claim"), "{command}");
        }
        assert!(what_it_asserts("grep -q x a || echo old claim").unwrap().contains("old claim"));
        assert_eq!(what_it_asserts("git commit -m log"), None);
    }

    #[test]
    fn a_program_is_run_only_where_the_shell_would_start_it() {
        for command in [
            "curl a",
            "cd x && /usr/bin/curl a | jq",
            "A=$(sudo -u me curl a)",
            "cat urls | xargs -n 1 curl",
            "bash -c 'curl a'",
        ] {
            assert!(runs(command, "curl"), "{command}");
        }
        for command in ["man curl", "echo 'curl a'", "curly a", "memcore remember 'use curl'"] {
            assert!(!runs(command, "curl"), "{command}");
        }
        assert!(runs("gh -R a/b issue view 1", "gh issue") && !runs("gh pr create", "gh issue"));
    }
}
