//! Opening the web view.

use std::io::Write;

use clap::Args;
use memcore_host::Access;
use memcore_server::{Stop, ui};
use serde_json::json;

use super::target;
use crate::context::Context;
use crate::failure::Outcome;
use crate::output::{FAINT, emit, paint};

/// See what the fleet believes, in the browser (the operator only)
///
/// It listens on loopback until you stop it. Whoever has the link that it prints is the operator.
#[derive(Args)]
pub struct Ui {
    /// The id or path of a record to open at
    record: Option<String>,
    /// The port to listen on, or 0 for any free one
    #[arg(long, default_value_t = 6367)]
    port: u16,
    /// Only print the link
    #[arg(long)]
    no_open: bool,
}

impl Ui {
    pub fn run(self, context: &Context) -> Outcome {
        context.require_operator()?;
        let store = context.store(Access::Read)?;
        let find = |name| target::find_any_version(context, &context.memory(Access::Read)?, name);
        let record = self.record.as_deref().map(find).transpose()?;
        let server = ui::Ui::bind(store, context.options.for_host(), &context.cwd, self.port)?;
        let link = server.link(record.as_ref());
        emit(context.options.json, &json!({"link": link}), |out, _| {
            writeln!(out, "{link}\n{}", paint(FAINT, "Keep the link to yourself. Ctrl-C stops."))
        })?;
        std::io::stdout().flush()?;
        // Other users can read a browser's arguments, so it is given a link that works only once.
        if !self.no_open
            && let Err(cause) = open::that_detached(server.link_for_one_use(record.as_ref()))
        {
            eprintln!("No browser could be started ({cause}). Open the link yourself.");
        }
        Ok(server.run(Stop::new())?)
    }
}
