//! The MCP server, which offers the full toolbox. Nothing else in this crate is asynchronous.

mod call;

use std::path::Path;
use std::sync::Arc;

use memcore::{Error, ErrorKind, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, DiscoverRequestMethod,
    DiscoverResult, Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities,
    ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use self::call::{Call, Launch, TOOLBOX};
use crate::caller::Caller;
use crate::options::Options;

struct Server(Arc<Launch>);

/// Serves on standard input and output until the client closes the connection.
///
/// # Errors
/// `Storage` if the connection fails.
pub fn serve(options: &Options, cwd: &Path, caller: &Caller) -> Result<()> {
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorKind::Storage, format!("the MCP connection failed: {cause}"))
            .with_hint("start this from an MCP client")
    };
    let server = Server(Arc::new(Launch {
        options: options.clone(),
        cwd: cwd.to_owned(),
        caller: caller.clone(),
    }));
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|cause| failed(&cause))?;
    let outcome = runtime.block_on(async {
        match server.serve(rmcp::transport::stdio()).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|cause| failed(&cause)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(failed(&cause)),
        }
    });
    // A read of standard input cannot be cancelled, so it must not be waited for.
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    outcome
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("memcore", env!("CARGO_PKG_VERSION")))
            .with_instructions(TOOLBOX.instructions())
    }

    /// Declining makes a client fall back to `initialize`, which all of them speak.
    async fn discover(&self, _: RequestContext<RoleServer>) -> Result<DiscoverResult, ErrorData> {
        Err(ErrorData::method_not_found::<DiscoverRequestMethod>())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools().collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if !tools().any(|tool| tool.name == request.name) {
            let cause = format!("there is no tool {:?}", request.name);
            return Err(ErrorData::invalid_params(cause, None));
        }
        let call = Call {
            tool: request.name.into_owned(),
            arguments: request.arguments.unwrap_or_default().into(),
            client_name: context.client_info().map(|client| client.name.clone()),
            meta: context.meta.iter().map(|(key, value)| (key.clone(), value.clone())).collect(),
        };
        let launch = Arc::clone(&self.0);
        let answer = tokio::task::spawn_blocking(move || launch.answer(&call)).await;
        let result =
            match answer.map_err(|cause| ErrorData::internal_error(cause.to_string(), None))? {
                Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
                Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]),
            };
        Ok(result.into())
    }
}

fn tools() -> impl Iterator<Item = Tool> {
    TOOLBOX.definitions(None).into_iter().map(|tool| {
        let hints = ToolAnnotations::new()
            .read_only(!TOOLBOX.writes(&tool.name))
            .destructive(false)
            .open_world(false);
        let schema = tool.input_schema.as_object().cloned().unwrap_or_default();
        Tool::new(tool.name, tool.description, schema).annotate(hints)
    })
}
