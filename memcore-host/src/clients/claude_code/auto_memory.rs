//! Finding the folders of Claude Code's built-in memory.

use std::fs;
use std::path::{Path, PathBuf};

use memcore::{Result, ScopeKind};

use super::settings::{self, SettingsPaths};
use crate::client::MemoryFolder;

/// The environment variable that replaces `~/.claude`, for memory only.
pub const REMOTE_DIR: &str = "CLAUDE_CODE_REMOTE_MEMORY_DIR";
const MAX_SLUG_UNITS: usize = 200;

/// Returns the repository's auto memory folder, then those that exist of the repository's
/// subagents, then those of the user's subagents.
pub fn sources(places: &SettingsPaths) -> Result<Vec<MemoryFolder>> {
    let base = settings::folder_from(REMOTE_DIR).unwrap_or_else(|| places.config.clone());
    let usual =
        || base.join("projects").join(slug(&places.project.to_string_lossy())).join("memory");
    let folder = named_folder(places)?.unwrap_or_else(usual);
    let mut sources =
        vec![MemoryFolder { folder, scope: ScopeKind::Workspace, agent: None, under: None }];
    for (parent, scope) in [
        (places.checkout.join(".claude/agent-memory"), ScopeKind::Agent),
        (places.checkout.join(".claude/agent-memory-local"), ScopeKind::Agent),
        (base.join("agent-memory"), ScopeKind::AgentGlobal),
    ] {
        let mut names: Vec<_> = fs::read_dir(&parent)
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.file_name())
            .collect();
        names.sort();
        sources.extend(names.into_iter().map(|name| MemoryFolder {
            folder: parent.join(&name),
            scope,
            agent: Some(name.to_string_lossy().into_owned()),
            under: None,
        }));
    }
    sources.retain(|source| source.agent.is_none() || source.folder.is_dir());
    Ok(sources)
}

/// Returns the folder that `autoMemoryDirectory` names. The committed settings are ignored, because
/// a cloned repository could use them to point at another repository's memory.
fn named_folder(places: &SettingsPaths) -> Result<Option<PathBuf>> {
    for file in [&places.local, &places.user] {
        let setting = settings::load(file)?.get(&["autoMemoryDirectory"]).unwrap_or_default();
        let named = Path::new(setting.as_str().unwrap_or_default());
        let folder = named
            .strip_prefix("~")
            .map_or_else(|_| named.to_owned(), |rest| places.home.join(rest));
        if folder.is_absolute() && !places.home.starts_with(&folder) {
            return Ok(Some(folder));
        }
    }
    Ok(None)
}

/// Returns the client's name for the folder of the project at `path`.
fn slug(path: &str) -> String {
    let slug_char =
        |unit: u16| char::from_u32(unit.into()).filter(char::is_ascii_alphanumeric).unwrap_or('-');
    let whole: String = path.encode_utf16().map(slug_char).collect();
    if whole.len() <= MAX_SLUG_UNITS {
        return whole;
    }
    let hash = path
        .encode_utf16()
        .fold(0_i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    let quotients = std::iter::successors(Some(hash.unsigned_abs()), |rest| {
        Some(rest / 36).filter(|rest| *rest > 0)
    });
    let digits: Vec<_> = quotients.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
    format!("{}-{}", &whole[..MAX_SLUG_UNITS], digits.iter().rev().collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::slug;

    #[test]
    fn slugs_count_utf16_units_and_hash_long_paths() {
        assert_eq!(slug("/srv/my_shop.v2/é😀"), "-srv-my-shop-v2----");
        assert_eq!(slug(&"/a".repeat(100)), "-a".repeat(100));
        assert_eq!(slug(&"/deep/é".repeat(40)), format!("{}-dee-mnrb7k", "-deep--".repeat(28)));
    }
}
