//! Which tool calls bring text that strangers could have written.

use memcore::agent::ToolCall;
use memcore::internal;

use super::variable;

/// The operator's lists, with commas between the entries. The first wins over the others.
const EXEMPT_TOOLS: &str = "MEMCORE_TRUSTED_TOOLS";
const ADDED_TOOLS: &str = "MEMCORE_UNTRUSTED_TOOLS";
const ADDED_COMMANDS: &str = "MEMCORE_UNTRUSTED_COMMANDS";

/// An MCP tool reads the web if its name, or its server's, has one of these words.
const WORDS: [&str; 31] = [
    "apify",
    "brave",
    "brightdata",
    "browse",
    "browser",
    "browserbase",
    "browsermcp",
    "chrome",
    "chromium",
    "crawl",
    "crawl4ai",
    "duckduckgo",
    "exa",
    "firecrawl",
    "firefox",
    "hyperbrowser",
    "jina",
    "kagi",
    "perplexity",
    "playwright",
    "puppeteer",
    "scrape",
    "searxng",
    "selenium",
    "serpapi",
    "serper",
    "stagehand",
    "tavily",
    "webfetch",
    "webpage",
    "websearch",
];
/// Or one of these pairs of words, each of which says too little alone.
const PAIRS: [[&str; 2]; 7] = [
    ["web", "search"],
    ["web", "fetch"],
    ["fetch", "url"],
    ["fetch", "html"],
    ["read", "url"],
    ["open", "url"],
    ["google", "search"],
];

fn entries(list: &str) -> Vec<String> {
    let list = variable(list).unwrap_or_default();
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty()).map(str::to_owned).collect()
}

/// An entry is as in the client's permissions: a tool, a server, or a prefix and `*`.
fn is_listed(list: &str, tool: &str) -> bool {
    entries(list).iter().any(|entry| match entry.strip_suffix('*') {
        Some(prefix) => tool.starts_with(prefix),
        None => tool.strip_prefix(entry).is_some_and(|it| it.is_empty() || it.starts_with("__")),
    })
}

fn is_well_known(tool: &str) -> bool {
    let Some(name) = tool.strip_prefix("mcp__").map(str::to_lowercase) else {
        return matches!(tool, "WebFetch" | "WebSearch");
    };
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).collect();
    let server = name.split("__").next().unwrap_or_default();
    // Tools such as `git_fetch` and `fetch_issue` do not read the web.
    let only_fetches =
        name.ends_with("__fetch") || server.split(['-', '_']).any(|it| it == "fetch");
    only_fetches
        || words.iter().any(|word| WORDS.contains(word))
        || words.windows(2).any(|pair| PAIRS.iter().any(|known| known == pair))
}

pub(super) fn is_exempt(tool: &str) -> bool {
    is_listed(EXEMPT_TOOLS, tool)
}

pub(super) fn is_web_tool(tool: &str) -> bool {
    !is_exempt(tool) && (is_well_known(tool) || is_listed(ADDED_TOOLS, tool))
}

pub(super) fn is_web_command(call: &ToolCall) -> bool {
    entries(ADDED_COMMANDS).iter().any(|program| internal::runs(call, program))
}
