//! The help of the whole command. clap would list all the verbs under one heading.

use clap::{Command, CommandFactory};

use crate::commands::{Cli, GROUPS};
use crate::options::HELP_WIDTH;

/// Returns the parser with its verbs in groups. That takes time, so it is only for showing help.
pub fn grouped() -> Command {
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
        "`memcore help VERB` explains one.\n\n{style}Options:{style:#}\n{{options}}{{after-help}}"
    );
    whole.help_template(template)
}
