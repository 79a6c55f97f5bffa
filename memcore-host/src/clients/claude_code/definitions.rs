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
    let definition = projects.chain(user).find_map(|folder| find(name, &folder.join("agents")))?;
    field(&definition, "memory")
        .filter(|memory| matches!(*memory, "user" | "project" | "local"))
        .map(str::to_owned)
}

/// A definition is known by its `name`, not its file's.
fn find(name: &str, folder: &Path) -> Option<String> {
    let mut texts = all(folder).into_iter().map(|(_, text)| text);
    texts.find(|text| field(text, "name") == Some(name))
}

/// Returns the files of the definitions in a folder, with their text.
pub fn all(folder: &Path) -> Vec<(PathBuf, String)> {
    within(folder, DEPTH)
}

fn within(folder: &Path, depth: usize) -> Vec<(PathBuf, String)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    let mut found = Vec::new();
    for path in paths {
        if path.is_dir() && depth > 0 {
            found.extend(within(&path, depth - 1));
        } else if path.is_file()
            && path.extension().is_some_and(|extension| extension == "md")
            && let Ok(bytes) = fs::read(&path)
        {
            found.push((path, String::from_utf8_lossy(&bytes).into_owned()));
        }
    }
    found
}

/// The names in a top-level field, whether they are on its line or in a list below it.
pub fn names<'a>(text: &'a str, key: &str) -> Vec<&'a str> {
    let Some(first) = field(text, key) else { return Vec::new() };
    let is_key =
        |line: &str| line.strip_prefix(key).is_some_and(|it| it.trim_start().starts_with(':'));
    let below = text
        .lines()
        .skip_while(|line| !is_key(line))
        .skip(1)
        .take_while(|line| line.trim_end() != "---" && !line.starts_with(char::is_alphabetic));
    let lines = [first].into_iter().chain(below.filter_map(|line| line.split('#').next()));
    lines
        .flat_map(|line| line.split([',', ' ', '\t', '[', ']', '"', '\'']))
        .filter(|name| !matches!(*name, "" | "-"))
        .collect()
}

/// A top-level field of the frontmatter, which is often not valid YAML.
pub fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_end);
    lines.next().filter(|line| *line == "---")?;
    let value = lines
        .take_while(|line| *line != "---")
        .find_map(|line| line.strip_prefix(key)?.trim_start().strip_prefix(':'))?;
    Some(value.split(" #").next()?.trim().trim_matches(['"', '\'']))
}
