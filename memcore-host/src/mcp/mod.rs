//! The MCP server, which offers the full toolbox. Nothing else in this crate is asynchronous.

mod call;
mod message;
mod pipes;

use std::path::Path;
use std::sync::{Arc, Mutex};

use memcore::agent::Toolbox;
use memcore::{Error, ErrorKind, Result, ScopeKind, internal};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::sync::Semaphore;

use self::call::{Call, Launch};
use self::pipes::Pipes;
use crate::caller::Caller;
use crate::clients::{CALLER_ARGUMENT, CALLER_META};
use crate::options::{Access, Options, Who};

/// This many calls may read at once. Writes go one at a time, in the order in which they came, so
/// that none spends its time limit waiting for another of this server's.
const READERS: usize = 4;

/// What a server offers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Offer {
    /// The tools.
    Tools,
    /// The tools, with room in their schemas for an argument that a client's hook adds.
    OpenTools,
    /// Nothing, since the client starts it where it is not wanted too.
    Nothing,
}

struct Server {
    offer: Offer,
    launch: Arc<Launch>,
    readers: Semaphore,
    writers: Semaphore,
}

/// Serves on standard input and output until the client closes the connection.
///
/// # Errors
/// `Storage` if the connection fails.
pub fn serve(options: &Options, cwd: &Path, caller: &Caller, offer: Offer) -> Result<()> {
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorKind::Storage, format!("the MCP connection failed: {cause}"))
            .with_hint("start this from an MCP client")
    };
    let launch = Launch {
        options: options.clone(),
        cwd: cwd.to_owned(),
        caller: caller.clone(),
        embedder: options.embedder()?,
        own_context: Mutex::default(),
    };
    let server = Server {
        offer,
        launch: Arc::new(launch),
        readers: Semaphore::new(READERS),
        writers: Semaphore::new(1),
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|cause| failed(&cause))?;
    let (pipes, writer) = Pipes::open(runtime.handle().clone()).map_err(|cause| failed(&cause))?;
    let outcome = runtime.block_on(async {
        match server.serve(pipes).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|cause| failed(&cause)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(failed(&cause)),
        }
    });
    drop(runtime);
    // A client that has gone needs no answer.
    let _ = writer.join();
    outcome
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let mut info = describe_server(self.launch.toolbox());
        info.instructions.take_if(|_| self.offer == Offer::Nothing);
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let Launch { options, cwd, .. } = &*self.launch;
        let identity = options.identity(cwd, &Who::default(), Access::Read);
        let in_fleet = identity.and_then(|it| it.scope(ScopeKind::Fleet)).is_ok();
        Ok(ListToolsResult::with_all_items(
            tools(self.launch.toolbox(), in_fleet, self.offer).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if !tools(self.launch.toolbox(), false, self.offer).any(|tool| tool.name == request.name) {
            let cause = format!("there is no tool {:?}", request.name);
            return Err(ErrorData::invalid_params(cause, None));
        }
        let failed =
            |cause: &dyn std::fmt::Display| ErrorData::internal_error(cause.to_string(), None);
        let queue = if internal::writes(self.launch.toolbox(), &request.name) {
            &self.writers
        } else {
            &self.readers
        };
        let cancellation = context.ct.clone();
        let turn = cancellation.run_until_cancelled(queue.acquire()).await;
        let _turn = turn
            .filter(|_| !cancellation.is_cancelled())
            .ok_or_else(|| failed(&"the call was cancelled"))?
            .map_err(|cause| failed(&cause))?;
        let mut arguments = request.arguments.unwrap_or_default();
        let token = arguments.remove(CALLER_ARGUMENT).map(|it| (CALLER_META.to_owned(), it));
        let meta = context.meta.iter().map(|(key, value)| (key.clone(), value.clone()));
        let call = Call {
            is_cancelled: Arc::new(move || cancellation.is_cancelled()),
            tool: request.name.into_owned(),
            arguments: arguments.into(),
            client_name: context.client_info().map(|client| client.name.clone()),
            meta: token.into_iter().chain(meta).collect(),
        };
        let launch = Arc::clone(&self.launch);
        let answer = tokio::task::spawn_blocking(move || launch.answer(&call)).await;
        let result = match answer.map_err(|cause| failed(&cause))? {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]),
        };
        Ok(result.into())
    }
}

fn tools(toolbox: Toolbox, in_fleet: bool, offer: Offer) -> impl Iterator<Item = Tool> {
    let all =
        if in_fleet { internal::definitions_in_fleet(toolbox) } else { toolbox.definitions(None) };
    all.into_iter().filter(move |_| offer != Offer::Nothing).map(move |mut tool| {
        // The toolbox still refuses any other argument that it does not know.
        if let (Offer::OpenTools, Some(schema)) = (offer, tool.input_schema.as_object_mut()) {
            schema.remove("additionalProperties");
        }
        describe_tool(toolbox, &tool.name, &tool.description, &tool.input_schema)
    })
}

/// Returns what a client is told of the server. It is for `memcore-server`.
pub fn describe_server(toolbox: Toolbox) -> ServerConfig {
    ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
        .with_server_info(Implementation::new("memcore", env!("CARGO_PKG_VERSION")))
        .with_instructions(toolbox.instructions())
}

/// Returns what a client is told of one of a toolbox's tools. It is for `memcore-server`.
pub fn describe_tool(
    toolbox: Toolbox,
    name: &str,
    about: &str,
    schema: &serde_json::Value,
) -> Tool {
    let hints = ToolAnnotations::new()
        .read_only(!internal::writes(toolbox, name))
        .destructive(internal::retires(toolbox, name))
        .open_world(false);
    let schema = schema.as_object().cloned().unwrap_or_default();
    Tool::new(name.to_owned(), about.to_owned(), schema).annotate(hints)
}
