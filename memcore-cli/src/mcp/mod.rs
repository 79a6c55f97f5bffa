//! The MCP server. Nothing else in the command is asynchronous.

mod call;
mod catalogue;
mod tools;

use std::sync::Arc;

use memcore::{Error, ErrorKind, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, DiscoverRequestMethod,
    DiscoverResult, Implementation, ListToolsResult, PaginatedRequestParams, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use self::call::{Host, Origin};
use crate::claude::settings::SERVER;
use crate::context::Context;

const CLAUDE_CODE: &str = "claude-code";
const TOOL_USE_ID: &str = "claudecode/toolUseId";

struct Server(Arc<Host>);

/// Serves until the client closes the connection.
pub fn serve(context: &Context) -> Result<()> {
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorKind::Storage, format!("the MCP connection failed: {cause}"))
            .with_hint("start this from an MCP client")
    };
    let server = Server(Arc::new(Host::new(context)));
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
            .with_server_info(Implementation::new(SERVER, env!("CARGO_PKG_VERSION")))
            .with_instructions(catalogue::INSTRUCTIONS)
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
        Ok(ListToolsResult::with_all_items(
            catalogue::tools().iter().map(catalogue::Tool::listing).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = catalogue::tools().into_iter().find(|tool| tool.name == request.name);
        let tool = tool.ok_or_else(|| {
            ErrorData::invalid_params(format!("there is no tool {:?}", request.name), None)
        })?;
        let origin = match context.meta.get(TOOL_USE_ID) {
            Some(id) => Origin::ClaudeCode(id.as_str().map(str::to_owned)),
            None if context.client_info().is_some_and(|client| client.name == CLAUDE_CODE) => {
                Origin::ClaudeCode(None)
            }
            None => Origin::Other,
        };
        let (host, arguments) = (Arc::clone(&self.0), request.arguments.unwrap_or_default());
        let answer =
            tokio::task::spawn_blocking(move || host.answer(&tool, &origin, arguments)).await;
        let result =
            match answer.map_err(|cause| ErrorData::internal_error(cause.to_string(), None))? {
                Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
                Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]),
            };
        Ok(result.into())
    }
}
