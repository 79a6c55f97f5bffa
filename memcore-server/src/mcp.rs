//! MCP's streamable HTTP. It keeps no sessions of its own, so any server can take any request.

use std::sync::Arc;

use axum::http::request::Parts;
use memcore::agent::Toolbox;
use memcore::internal;
use memcore_host::mcp::{describe_server, describe_tool};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
    PaginatedRequestParams, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};

use crate::admission::Admitted;
use crate::refusal::{self, Refusal};

const TOOLBOX: Toolbox = Toolbox::Full;

pub(crate) struct Tools;

pub(crate) fn service(body_bytes: usize) -> StreamableHttpService<Tools, NeverSessionManager> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(body_bytes)
        // Host and Origin have been checked, as for every other route.
        .disable_allowed_hosts();
    StreamableHttpService::new(|| Ok(Tools), Arc::default(), config)
}

fn caller(context: &RequestContext<RoleServer>) -> Result<Arc<Admitted>, ErrorData> {
    let head = context.extensions.get::<Parts>();
    let admitted = head.and_then(|head| head.extensions.get::<Arc<Admitted>>());
    admitted.cloned().ok_or_else(|| ErrorData::invalid_request("the request has no token", None))
}

async fn converse(
    caller: &Arc<Admitted>,
    name: &'static str,
    mut arguments: Value,
) -> Result<Value, Refusal> {
    arguments["toolbox"] = json!(TOOLBOX);
    let mut answer = caller.run(move |bearer| bearer.call("conversation", name, arguments)).await?;
    Ok(answer.value["result"].take())
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        describe_server(TOOLBOX)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = converse(&caller(&context)?, "tools", json!({}))
            .await
            .map_err(|refusal| ErrorData::invalid_request(refusal.error.to_string(), None))?;
        let describe = |tool: &Value| {
            let [name, about] = ["name", "description"].map(|it| tool[it].as_str().unwrap_or(""));
            describe_tool(TOOLBOX, name, about, &tool["input_schema"])
        };
        let tools = tools.as_array().into_iter().flatten().map(describe);
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if TOOLBOX.definitions(None).iter().all(|tool| tool.name != request.name) {
            let cause = format!("there is no tool {:?}", request.name);
            return Err(ErrorData::invalid_params(cause, None));
        }
        let call = json!({"name": request.name, "input": request.arguments.unwrap_or_default()});
        let result = converse(&caller(&context)?, "run", call)
            .await
            .and_then(|result| refusal::of_tool(&result).map_or(Ok(result), Err))
            .unwrap_or_else(|refusal| json!(internal::refusal(TOOLBOX, &refusal.error)));
        let content = vec![ContentBlock::text(result["text"].as_str().unwrap_or_default())];
        Ok(match result["is_error"] == true {
            true => CallToolResult::error(content).into(),
            false => CallToolResult::success(content).into(),
        })
    }
}
