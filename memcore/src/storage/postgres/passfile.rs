//! libpq's password file: lines of `host:port:database:user:password`, where `*` matches anything.

use std::path::PathBuf;

use super::settings::{Address, Settings};

/// Looks up the password for `address`. The file is read for each new connection, so a password can
/// be rotated while the process runs.
pub(super) fn password(settings: &Settings, address: &Address) -> Option<String> {
    let file = settings.passfile.clone().or_else(default_file)?;
    // As in libpq, a file that others can read is ignored.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&file.metadata().ok()?) & 0o077 != 0 {
        return None;
    }
    let lines = std::fs::read_to_string(file).ok()?;
    let port = address.port.to_string();
    let look_up = |host| find(&lines, [host, &port, &settings.database, &settings.user]);
    look_up(&address.host).or_else(|| address.unix_socket().and_then(|_| look_up("localhost")))
}

fn default_file() -> Option<PathBuf> {
    Some(if cfg!(windows) {
        dirs::config_dir()?.join("postgresql/pgpass.conf")
    } else {
        dirs::home_dir()?.join(".pgpass")
    })
}

fn find(lines: &str, wanted: [&str; 4]) -> Option<String> {
    let matches = |fields: &Vec<String>| {
        fields.len() > 4
            && fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted)
    };
    let lines = lines.trim_start_matches('\u{feff}').lines().filter(|line| !line.starts_with('#'));
    lines.map(fields).find(matches).map(|mut fields| fields.swap_remove(4))
}

fn fields(line: &str) -> Vec<String> {
    let mut fields = Vec::new();
    let mut field = String::new();
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(characters.next().unwrap_or('\\')),
            _ => field.push(character),
        }
    }
    fields.push(field);
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_matching_line_wins() {
        let lines =
            "#*:*:*:*:comment\r\n\r\nshort:line\r\ndb:5432:*:ann:a\\:b\\\\c\r\n*:*:app:*:any";
        assert_eq!(find(lines, ["db", "5432", "app", "ann"]).as_deref(), Some("a:b\\c"));
        assert_eq!(find(lines, ["db", "5433", "app", "ann"]).as_deref(), Some("any"));
        assert_eq!(find(lines, ["db", "5432", "other", "bob"]), None);
    }
}
