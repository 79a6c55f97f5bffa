//! Making, listing and revoking the tokens of a server.

use std::io::Write;

use clap::{Args, Subcommand};
use memcore::{Identity, JsonCalls, NewToken, Result, ScopeKind, TokenTerms, When};
use memcore_host::remote::Remote;
use memcore_host::{Access, Repository, Workspace};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::context::Context;
use crate::display;
use crate::failure::Outcome;
use crate::output::{ID, emit, line, paint};

/// Make, list or revoke the tokens with which callers reach `memcore serve`
#[derive(Args)]
pub struct Token {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    Create(Create),
    /// List the tokens in force
    List,
    /// End a token at once
    Revoke {
        /// Its id, from `memcore token list`
        id: String,
    },
}

/// Make a token, and print its secret this once
///
/// It is bound to --user, --workspace, --fleet, --sees, --writes and --no-frontmatter. Without
/// --sees, it sees neither the user scope nor agent-global, which span workspaces.
#[derive(Args)]
struct Create {
    /// Make it the token of the operator of this name, which reaches every scope
    #[arg(long, value_name = "NAME")]
    operator: Option<String>,
    /// The agents that it may act as, with commas between [default: that of --agent, or none]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    agents: Vec<String>,
    /// Let it act as any of the user's agents, as Claude Code's subagents need
    #[arg(long)]
    any_agent: bool,
    /// Mark all that it writes as untrusted
    #[arg(long)]
    untrusted: bool,
    /// When it ends: a date (in UTC), or a span such as 15m [default: 30d]
    #[arg(long, value_name = "WHEN")]
    expires: Option<When>,
}

impl Token {
    pub fn run(self, context: &Context) -> Outcome {
        context.require_operator()?;
        let as_json = context.options.json;
        match self.action {
            Action::Create(create) => {
                let terms = json!(create.terms(context)?);
                let new: NewToken = call(context, Access::Write, "create_token", terms)?;
                emit(as_json, &new, |out, new| {
                    writeln!(anstream::stderr(), "Made {}", row(&new.token))?;
                    writeln!(out, "{}", new.secret)
                })
            }
            Action::List => {
                let tokens: Vec<memcore::Token> = call(context, Access::Read, "tokens", json!({}))?;
                emit(as_json, &tokens, |out, tokens| {
                    tokens.iter().try_for_each(|token| writeln!(out, "{}", row(token)))
                })
            }
            Action::Revoke { id } => {
                call::<()>(context, Access::Read, "revoke_token", json!({"id": id}))?;
                emit(as_json, &json!({"revoked": id}), |out, _| {
                    writeln!(out, "Revoked {}", paint(ID, &id))
                })
            }
        }
    }
}

impl Create {
    fn terms(self, context: &Context) -> Result<TokenTerms> {
        let given = &context.given;
        let (mut user, mut workspace) = (given.user.clone(), given.workspace.clone());
        if self.operator.is_none() {
            user.clone_from(&context.options.user);
            if let (None, Some(repository)) = (&workspace, Repository::discover(&context.cwd)?) {
                workspace = Workspace::read(&repository)?.map(|own| own.name);
            }
        }
        let agents: Vec<_> = self.agents.into_iter().chain(given.agent.clone()).collect();
        let mut terms = TokenTerms::new();
        macro_rules! set {
            ($($term:ident: $value:expr),*) => {$(
                terms = $value.into_iter().fold(terms, TokenTerms::$term);
            )*};
        }
        set!(operator: self.operator, user: user, workspace: workspace, fleet: given.fleet.clone());
        set!(agents: Some(agents).filter(|all| !all.is_empty()));
        set!(any_agent: self.any_agent.then_some(true), untrusted: self.untrusted.then_some(true));
        set!(sees: given.sees.clone(), writes: given.writes.clone(), expires: self.expires);
        set!(frontmatter: given.no_frontmatter.then_some(false));
        Ok(terms)
    }
}

/// Makes one of the operator's calls, on the store or through a server.
fn call<T: DeserializeOwned>(
    context: &Context,
    access: Access,
    name: &str,
    mut arguments: Value,
) -> Result<T> {
    let answer = match Remote::at(&context.store_location()?)? {
        Some(server) => server.write(&Identity::new(), &format!("admin/{name}"), &arguments)?,
        None => {
            arguments["call"] = name.into();
            context.admin(access)?.call(&arguments)?
        }
    };
    memcore::internal::from_json(answer, "the answer")
}

fn row(token: &memcore::Token) -> String {
    format!("{} for {}", paint(ID, &token.id), line(describe(token)))
}

/// Says what a token allows, and until when.
pub fn describe(token: &memcore::Token) -> String {
    let until = display::utc_time(token.expires);
    if let Some(operator) = &token.operator {
        return format!("the operator {operator}, until {until}");
    }
    let kinds = |kinds: &[ScopeKind]| match kinds {
        [] => "nothing".to_owned(),
        _ => kinds.iter().map(|kind| kind.as_str()).collect::<Vec<_>>().join(","),
    };
    let [user, workspace] = [&token.user, &token.workspace].map(|it| it.as_deref().unwrap_or(""));
    let fleet = token.fleet.as_ref().map(|it| format!(" and the fleet {it}")).unwrap_or_default();
    let agents = match &token.agents[..] {
        _ if token.any_agent => "any agent".to_owned(),
        [] => "no agent".to_owned(),
        names => names.join(" or "),
    };
    let (sees, writes) = (kinds(&token.sees), kinds(&token.writes));
    let trust = if token.untrusted { " as untrusted" } else { "" };
    format!(
        "{user} in {workspace}{fleet}, as {agents}, until {until}: sees {sees}; writes \
         {writes}{trust}"
    )
}
