//! Adding memcore's server to a TOML file, and taking it out. Errors give only the cause.
//!
//! The table is appended as text, because rewriting the document would change its line ends.

use toml_edit::{DocumentMut, Item};

use crate::clients::settings::SERVER;

const SERVERS: &str = "mcp_servers";

pub fn parse(text: &str) -> Result<DocumentMut, String> {
    // The error's own text quotes the file, which may hold a key.
    text.parse().map_err(|cause: toml_edit::TomlError| {
        format!("it is not valid TOML ({})", cause.message().trim().replace('\n', "; "))
    })
}

pub fn server(document: &DocumentMut) -> Option<&Item> {
    document.get(SERVERS)?.get(SERVER)
}

/// Returns the program and the arguments of the server in `text`, if it has one.
pub fn command_line(text: &str) -> Result<Option<Vec<String>>, String> {
    Ok(server(&parse(text)?).map(|server| {
        let arguments = server.get("args").and_then(Item::as_array).into_iter().flatten();
        let program = server.get("command").and_then(Item::as_str);
        program.into_iter().chain(arguments.filter_map(|it| it.as_str())).map(Into::into).collect()
    }))
}

/// Returns what to append to `text`, which has no such server.
pub fn addition(text: &str, table: &str) -> Result<String, String> {
    let gap = match text {
        "" => "",
        _ if text.ends_with('\n') => "\n",
        _ => "\n\n",
    };
    let addition = format!("{gap}{table}");
    let addition = if text.contains("\r\n") { addition.replace('\n', "\r\n") } else { addition };
    parse(&format!("{text}{addition}"))
        .map_err(|_| format!("its {SERVERS} is written inline, so no table can be added to it"))?;
    Ok(addition)
}

/// Returns `text` without the server. `addition` is what was appended for it.
pub fn without(text: &str, addition: &str) -> Result<String, String> {
    let mut document = parse(text)?;
    if let Some((start, rest)) = text.rsplit_once(addition) {
        // A key that follows the table belongs to it, and must not fall to the table before.
        let mut lines = rest.lines().map(str::trim);
        let next = lines.find(|line| !line.is_empty() && !line.starts_with('#'));
        let is_joined = !start.is_empty() && !start.ends_with('\n') && !rest.is_empty();
        let shorter = [start, if is_joined { "\n" } else { "" }, rest].concat();
        if next.is_none_or(|line| line.starts_with('[')) && command_line(&shorter) == Ok(None) {
            return Ok(shorter);
        }
    }
    let servers = document.get_mut(SERVERS).and_then(Item::as_table_like_mut);
    if servers.and_then(|servers| servers.remove(SERVER)).is_none() {
        return Ok(text.to_owned());
    }
    let shorter = document.to_string();
    let is_crlf = text.contains("\r\n");
    Ok(if is_crlf { shorter.replace("\r\n", "\n").replace('\n', "\r\n") } else { shorter })
}
