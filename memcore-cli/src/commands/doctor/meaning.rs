//! Checks that the embedder works, and that the notes have its vectors.

use memcore::{Embed, Location, Result, Store};
use memcore_host::Check;

use crate::commands::embed::embedder;
use crate::context::Context;
use crate::output::count;

const REMEDY: &str = "recall is by words alone until that is mended; `memcore init --meaning` sets \
                      up memcore-embed, and `--no-meaning` does without";

pub fn examine(
    check: &mut Check<'_>,
    context: &Context,
    command: &str,
    location: &Location,
) -> Result<String> {
    let Some(embedder) = embedder(command)? else { return Ok("it is turned off".to_owned()) };
    let tried = embedder.embed_query("Does the embedder work?");
    let dimensions = tried.map_err(|error| error.with_hint(REMEDY))?.len();
    let works = format!("{} gives vectors of {dimensions} numbers", embedder.name()?);
    // The count is of every scope, which is no agent's to know. The store has a check of its own.
    let store = Store::options().create(false).embedder(embedder).open(location);
    let Some(store) = store.ok().filter(|_| !context.is_agents_shell()) else { return Ok(works) };
    let lacking = store.admin().embed(Embed::new().dry_run(true))?.remaining;
    if lacking > 0 {
        check.warning(
            format!("{} in the store can be found by words alone", count(lacking, "record")),
            "run `memcore embed`",
        );
    }
    Ok(works)
}
