//! The flags with which a client's settings start the hook and the MCP server.

use std::path::Path;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use memcore::Result;
use memcore_host::clients::{self, ClaudeCode};
use memcore_host::{Client, Repository};

#[derive(Args, Clone, Copy, Default)]
pub struct Launcher {
    /// The client whose settings run this, if it is not Claude Code. It then does nothing outside a
    /// repository that was set up for that client
    #[arg(long, value_name = "NAME", value_parser = client_parser())]
    client: Option<&'static dyn Client>,
    /// Claude Code's plugin runs this, so it does nothing where `init` has wired the same
    #[arg(long, conflicts_with = "client")]
    plugin: bool,
}

pub fn client_parser() -> impl TypedValueParser<Value = &'static dyn Client> {
    PossibleValuesParser::new(clients::ALL.iter().map(|client| client.id()))
        .try_map(|id| clients::named(&id).ok_or("there is no such client"))
}

impl Launcher {
    pub fn client(self) -> &'static dyn Client {
        self.client.unwrap_or(&ClaudeCode)
    }

    pub fn is_plugin(self) -> bool {
        self.plugin
    }

    /// Returns true if the command line is shared by every repository, and so has none's choices.
    pub fn is_per_user(self) -> bool {
        self.plugin || self.client.is_some()
    }

    pub fn applies_in(self, dir: &Path) -> bool {
        self.client().is_active_in(dir) && !(self.plugin && ClaudeCode::has_hook_in_settings(dir))
    }

    /// Returns true if `init` was given `--capture` for the client, in the repository of `dir`.
    pub fn captures_in(self, dir: &Path) -> Result<bool> {
        let Some(client) = self.client else { return Ok(false) };
        let options = Repository::discover(dir)?.map(|it| client.wired_options(&it)).transpose()?;
        Ok(options.is_some_and(|options| options.capture))
    }
}
