//! Checks that the store works, is private, and will survive a restart.

use std::path::{Path, PathBuf};
use std::time::Duration;

use memcore::{Admin, ErrorKind, Location, Result, Store};
use memcore_host::{Check, Findings, clients};

use super::RUN_INIT;
use super::mounts::{self, Risk};
use crate::output::count;

const OPEN_TIMEOUT: Duration = Duration::from_secs(3);
/// A transaction that is open for this long has probably been forgotten.
const LONG_TRANSACTION: Duration = Duration::from_secs(60);
const MOST_HOLDERS: usize = 5;
const TEMPORARY_FOLDERS: [&str; 2] = ["/tmp", "/private/tmp"];

/// Runs the checks on the store at `location`. `own` is the store that commands in this shell use.
pub fn examine(report: &mut Findings, location: &Location, own: Option<&Location>) {
    let folder = location.folder().map(resolved);
    // Check the permissions first, because opening the store may tighten them.
    if let Some(folder) = folder.as_ref().filter(|folder| folder.is_dir()) {
        report.check("permissions", |check| Ok(permissions(check, folder)));
    }
    report.check("store", |check| {
        let opened = open(check, location);
        let place = |location: &Location| {
            location.folder().map(resolved).ok_or_else(|| location.to_string())
        };
        if let Some(own) = own.filter(|own| place(own) != place(location)) {
            check.warning(
                format!("the agents use {location}, but commands in this shell use {own}"),
                "unset MEMCORE_STORE and run `memcore init`, or set it to the agents' store",
            );
        }
        opened
    });
    if let Some(folder) = folder {
        report.check("durability", |check| Ok(durability(check, &folder)));
    }
}

/// Returns the absolute path, with symbolic links resolved in the part of it that exists.
pub fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolve_from = |above: &Path| {
        let real = dunce::canonicalize(above).ok()?;
        Some(real.iter().chain(path.strip_prefix(above).ok()?).collect())
    };
    path.ancestors().find_map(resolve_from).unwrap_or_else(|| path.clone())
}

fn open(check: &mut Check<'_>, location: &Location) -> Result<String> {
    let shown = location.to_string();
    match Store::options().create(false).timeout(OPEN_TIMEOUT).open(location) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            check.problem(format!("there is no store at {shown}"), RUN_INIT);
            Ok(shown)
        }
        // This says only that the store is readable, because the caller may be an agent.
        store => {
            let admin = store?.admin();
            admin.scopes()?;
            if !memcore::internal::is_upgraded(&admin)? {
                check.note(
                    "it has the format of memcore 0.1; `memcore upgrade` brings every feature, and \
                     locks that version out, as does the first write to a folder",
                );
            }
            open_transactions(check, &admin, location)?;
            Ok(format!("{shown} opens; `memcore verify` checks what it holds"))
        }
    }
}

fn open_transactions(check: &mut Check<'_>, admin: &Admin, location: &Location) -> Result<()> {
    let remedy = match location.folder() {
        Some(_) => {
            "commit or drop it there, or end that process; the space is then used again, and \
             `memcore purge` gives it back to the disk"
        }
        None => "have its client end it, or call pg_terminate_backend with that number",
    };
    for (holder, age) in memcore::internal::open_transactions(admin)?.into_iter().take(MOST_HOLDERS)
    {
        match age {
            Some(age) if age >= LONG_TRANSACTION => check.warning(
                format!(
                    "{holder} has had a transaction open for {}, and until that ends every write \
                     takes new space",
                    count(age.as_secs() / 60, "minute")
                ),
                remedy,
            ),
            Some(_) => {}
            None => check.note(format!("{holder} has a transaction open, of an unknown age")),
        }
    }
    Ok(())
}

fn durability(check: &mut Check<'_>, folder: &Path) -> String {
    let move_to = |place: &str| {
        format!(
            "copy it to {place} with `memcore backup FOLDER`, then run \
             `memcore init --store FOLDER`"
        )
    };
    let file_system = folder.ancestors().find(|above| above.exists()).and_then(mounts::file_system);
    let name = file_system.as_deref().unwrap_or("a file system of unknown type");
    let on = |what: &str| format!("the store is on {what} ({name})");
    match mounts::risk(name) {
        Some(Risk::Memory) => check.problem(on("memory that a restart empties"), move_to("a disk")),
        Some(Risk::HostDrive) => check.problem(
            on("a Windows or host drive, where locks fail and databases get damaged"),
            move_to("Linux's own disk"),
        ),
        Some(Risk::Network) => check
            .problem(on("a network mount, where locks are unreliable"), move_to("a local disk")),
        _ if TEMPORARY_FOLDERS.iter().any(|temporary| folder.starts_with(temporary)) => {
            check.problem(
                "the store is under /tmp, which a restart may empty",
                move_to("a lasting folder"),
            );
        }
        Some(Risk::Fuse) => {
            check.warning(on("a mount whose locks may not work"), move_to("a local disk"))
        }
        Some(Risk::Container) => {
            check.warning(
                on("a layer that is lost with its container"),
                move_to("a mounted volume"),
            );
        }
        None if file_system.is_none() => check.note("not checked, as its file system is unknown"),
        None => {}
    }
    let lasting = clients::ALL.iter().filter_map(|client| client.lasting_folder());
    for (variable, kept) in lasting.filter(|(_, kept)| !folder.starts_with(resolved(kept))) {
        check.warning(
            format!(
                "{variable} is set, so {kept:?} may be all that this machine keeps, and \
                 the store is outside it"
            ),
            format!("unless the store's own folder is kept too, {}", move_to("a folder in there")),
        );
    }
    format!("on {name}")
}

fn permissions(check: &mut Check<'_>, folder: &Path) -> String {
    let quoted = shell_words::quote(&folder.to_string_lossy()).into_owned();
    #[cfg(unix)]
    let files: Vec<_> = {
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).filter(|file| file.is_file()).collect()
    };
    #[cfg(unix)]
    let access_error = files.iter().find_map(|file| {
        use rustix::fs::Access;
        rustix::fs::access(file, Access::READ_OK | Access::WRITE_OK).err().map(std::io::Error::from)
    });
    #[cfg(not(unix))]
    let access_error = None;
    if let Some(cause) = tempfile::tempfile_in(folder).err().or(access_error) {
        check.problem(
            format!("you cannot write to the store: {cause}"),
            format!("make it yours, then run `chmod -R u+rwX {quoted}`"),
        );
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let is_open =
            |path: &Path| path.metadata().is_ok_and(|metadata| metadata.mode() & 0o077 != 0);
        if let Some(open) = [folder]
            .into_iter()
            .chain(files.iter().map(PathBuf::as_path))
            .find(|path| is_open(path))
        {
            check.problem(
                format!("{open:?} is open to other users of this machine"),
                format!("run `chmod -R go-rwx {quoted}`"),
            );
        }
    }
    if cfg!(unix) { "yours alone, and writable" } else { "writable" }.to_owned()
}
