//! The help of the whole command. clap would list all the verbs under one heading.

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Command, CommandFactory};

use crate::commands::{Cli, GROUPS};
use crate::options::HELP_WIDTH;

/// What other tools call our verbs. clap would suggest whichever is spelled most alike.
const GUESSES: [(&[&str], &str); 5] = [
    (&["add", "save"], "remember"),
    (&["find", "search"], "recall"),
    (&["delete", "remove", "rm"], "forget"),
    (&["update"], "supersede"),
    (&["approve", "reject"], "review"),
];

/// Returns what to show for a failed parse. A request for help is such a failure too.
pub fn explain(error: clap::Error) -> clap::Error {
    // Only a second parse gives the help in groups.
    let mut error = grouped().try_get_matches().err().unwrap_or(error);
    let Some(ContextValue::String(word)) = error.get(ContextKind::InvalidSubcommand) else {
        return error;
    };
    if error.kind() == ErrorKind::MissingSubcommand && !word.contains(' ') {
        // A variable counts as an argument, so clap would list every verb on one line.
        return grouped().error(error.kind(), "a verb is needed, such as `init` or `remember`");
    }
    if let Some((_, verb)) = GUESSES.iter().find(|(guesses, _)| guesses.contains(&word.as_str()))
        && std::env::args_os().nth(1).is_some_and(|first| first == word.as_str())
    {
        error.insert(ContextKind::SuggestedSubcommand, ContextValue::String((*verb).to_owned()));
    }
    error
}

/// Returns the parser with its verbs in groups. That takes time, so it is only for showing help.
fn grouped() -> Command {
    let whole = Cli::command();
    let style = *whole.get_styles().get_header();
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n\n".to_owned();
    for (heading, names) in GROUPS {
        let verbs = names.iter().enumerate().filter_map(|(place, name)| {
            let is_it = |it: &&Command| it.get_name().replace('-', "").eq_ignore_ascii_case(name);
            Some(whole.get_subcommands().find(is_it)?.clone().display_order(place))
        });
        let list = Command::new(*heading)
            .subcommands(verbs)
            .disable_help_subcommand(true)
            .max_term_width(HELP_WIDTH)
            .help_template("{subcommands}")
            .render_help();
        template += &format!("{style}{heading}:{style:#}\n{}\n", list.ansi());
    }
    template += &format!(
        "In a repository, start with `memcore init`. `memcore help VERB` explains a verb.\n\n\
         {style}Options:{style:#}\n{{options}}{{after-help}}"
    );
    whole.help_template(template)
}
