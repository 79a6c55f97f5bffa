//! Finding the executables that the settings name.

use std::path::PathBuf;

use memcore::{Error, ErrorKind, Result};

use crate::failure::invalid;

/// Returns the file that running `program` would start.
pub(crate) fn locate(program: &str) -> Option<PathBuf> {
    let is_runnable = |file: &PathBuf| {
        #[cfg(unix)]
        return file.metadata().is_ok_and(|it| {
            it.is_file() && std::os::unix::fs::MetadataExt::mode(&it) & 0o111 != 0
        });
        #[cfg(not(unix))]
        file.is_file()
    };
    if program.contains(std::path::is_separator) {
        return Some(PathBuf::from(program)).filter(is_runnable);
    }
    let name = format!("{program}{}", std::env::consts::EXE_SUFFIX);
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(&name))
        .find(is_runnable)
}

/// Returns this command's full path, which is needed because a client started from a desktop has a
/// different `PATH`. A link on the `PATH` is preferred to its target, which an upgrade may move.
///
/// # Errors
/// `InvalidInput` if the path cannot be found, or is not Unicode.
pub fn own_path() -> Result<String> {
    let own = std::env::current_exe().and_then(dunce::canonicalize);
    let own = own.map_err(|cause| {
        invalid(format!("this command cannot find its own file: {cause}")).with_hint("reinstall it")
    })?;
    let link = locate("memcore")
        .filter(|link| link.is_absolute() && dunce::canonicalize(link).is_ok_and(|it| it == own));
    text_of(link.unwrap_or(own))
}

/// Returns the full path of another program, for the same reason. A bare name is looked for beside
/// this command, where a package manager puts it, and then on the `PATH`.
///
/// # Errors
/// `NotFound` if there is no such program. `InvalidInput` if its path is not Unicode.
pub fn program_path(program: &str) -> Result<String> {
    let name = format!("{program}{}", std::env::consts::EXE_SUFFIX);
    let own = std::env::current_exe().ok().filter(|_| !program.contains(std::path::is_separator));
    let beside = own.and_then(|own| locate(own.with_file_name(name).to_str()?));
    let found = beside.or_else(|| locate(program)).and_then(|it| std::path::absolute(it).ok());
    text_of(found.ok_or_else(|| {
        Error::new(ErrorKind::NotFound, format!("there is no program {program:?}"))
            .with_hint("check its path")
    })?)
}

fn text_of(path: PathBuf) -> Result<String> {
    path.into_os_string().into_string().map_err(|path| {
        invalid(format!("{path:?} is not Unicode, so settings cannot name it"))
            .with_hint("rename it")
    })
}
