//! Finding whether a subagent's definition gives it memory of its own.

use std::fs;
use std::path::{Path, PathBuf};

use super::variable;

/// Definitions may be grouped in folders. This also ends a loop of links.
const DEPTH: usize = 4;

/// What the definition of `name` declares: `user`, `project` or `local`. The project's definition
/// wins over the user's.
pub fn memory(name: &str, cwd: &Path) -> Option<String> {
    let project = variable("CLAUDE_PROJECT_DIR").map_or_else(|| cwd.to_owned(), PathBuf::from);
    let home = dirs::home_dir();
    let user = variable("CLAUDE_CONFIG_DIR")
        .map(PathBuf::from)
        .or_else(|| Some(home.as_ref()?.join(".claude")));
    let projects = project
        .ancestors()
        .take_while(|dir| Some(*dir) != home.as_deref())
        .map(|dir| dir.join(".claude"));
    let definition =
        projects.chain(user).find_map(|folder| find(name, &folder.join("agents"), DEPTH))?;
    field(&definition, "memory")
        .filter(|memory| matches!(*memory, "user" | "project" | "local"))
        .map(str::to_owned)
}

/// A definition is known by its `name`, not its file's.
fn find(name: &str, folder: &Path, depth: usize) -> Option<String> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.iter().find_map(|path| {
        if path.is_dir() {
            return find(name, path, depth.checked_sub(1)?);
        }
        let is_markdown =
            path.is_file() && path.extension().is_some_and(|extension| extension == "md");
        let text =
            String::from_utf8_lossy(&is_markdown.then(|| fs::read(path).ok())??).into_owned();
        (field(&text, "name") == Some(name)).then_some(text)
    })
}

/// A top-level field of the frontmatter, which is often not valid YAML.
fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_end);
    lines.next().filter(|line| *line == "---")?;
    let value = lines
        .take_while(|line| *line != "---")
        .find_map(|line| line.strip_prefix(key)?.trim_start().strip_prefix(':'))?;
    Some(value.split(" #").next()?.trim().trim_matches(['"', '\'']))
}
