//! What a `/memories` path names: a scope, and a place in it.

use std::fmt;

use crate::agent::items;
use crate::ledger::{Actor, View, ViewIndex};
use crate::model::{Error, Record, RecordPath, Result, ScopeKind, limits, quoted};

pub(super) const ROOT: &str = "/memories";

pub(super) struct Location<'a> {
    /// The path as the model wrote it. Replies repeat this spelling.
    given: &'a str,
    /// The mount that it goes through, if it is not in the home scope.
    pub(super) mount: Option<ScopeKind>,
    /// The scope, or why this handle has none there.
    scope: Result<(ViewIndex, ScopeKind)>,
    /// `None` for the root or a mount point.
    pub(super) path: Option<RecordPath>,
}

/// Returns the slot and kind of each mounted scope other than home. Of the directory scopes, only
/// the one that the handle is bound to is mounted.
pub(super) fn mounts(actor: &Actor) -> Vec<(ViewIndex, ScopeKind)> {
    let home = actor.slot_or_home(None).ok();
    let kinds = ViewIndex::each(&actor.places).map(|(slot, place)| (slot, place.scope.kind()));
    kinds
        .filter(|(slot, kind)| {
            Some(*slot) != home && actor.slot(*kind).is_ok_and(|named| named == *slot)
        })
        .collect()
}

impl<'a> Location<'a> {
    pub(super) fn parse(given: &'a str, actor: &Actor) -> Result<Self> {
        limits::check("the path", given.len(), 4 * limits::PATH_BYTES, "bytes")?;
        let inside =
            given.strip_prefix(ROOT).filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let inside = inside.ok_or_else(|| {
            Error::invalid(format!("the path {} is outside {ROOT}", quoted(given)))
                .with_hint(format!("start it with {ROOT}/"))
        })?;
        let mut segments = inside.split('/').filter(|segment| !segment.is_empty()).peekable();

        let (mount, scope) = match segments.next_if(|first| first.starts_with('@')) {
            Some(first) => {
                let (slot, kind) = mounts(actor)
                    .into_iter()
                    .find(|(_, kind)| kind.as_str() == &first[1..])
                    .ok_or_else(|| no_mount(first, actor))?;
                (Some(kind), Ok((slot, kind)))
            }
            None => {
                let home =
                    actor.slot_or_home(None).map(|slot| (slot, actor.places[slot].scope.kind()));
                (
                    None,
                    home.map_err(|_| {
                        Error::invalid(format!("{ROOT} holds no files of its own here"))
                            .with_hint(format!("use {}", mount_names(actor)))
                    }),
                )
            }
        };
        let path = segments.collect::<Vec<_>>().join("/");
        items::check_path(&path)?;
        Ok(Self {
            given,
            mount,
            scope,
            path: (!path.is_empty()).then(|| RecordPath::parse(&path)).transpose()?,
        })
    }

    pub(super) fn slot(&self) -> Option<ViewIndex> {
        self.scope.as_ref().ok().map(|(slot, _)| *slot)
    }

    pub(super) fn kind(&self) -> Result<ScopeKind> {
        self.scope.clone().map(|(_, kind)| kind)
    }

    /// Returns the path prefix of the files under this location.
    pub(super) fn folder_prefix(&self) -> String {
        self.path.as_ref().map_or_else(String::new, |path| format!("{path}/"))
    }

    pub(super) fn file(&self, view: &View<'_>) -> Result<Option<Record>> {
        match (self.slot(), &self.path) {
            (Some(slot), Some(path)) => {
                Ok(view.at_path(slot, path.as_str())?.map(|found| found.record))
            }
            _ => Ok(None),
        }
    }

    /// Returns true if this location is a folder. A folder exists if it has a file under it, and
    /// the root and the mount points always exist.
    pub(super) fn is_folder(&self, view: &View<'_>) -> Result<bool> {
        match (self.slot(), &self.path) {
            (_, None) => Ok(true),
            (Some(slot), Some(_)) => {
                Ok(view.first_file(slot, &self.folder_prefix(), |_| true)?.is_some())
            }
            (None, Some(_)) => Ok(false),
        }
    }
}

/// Returns the tool's path for a record, if its scope is mounted.
pub(super) fn path_of(record: &Record, actor: &Actor) -> Option<String> {
    if actor.caller.home().is_ok_and(|home| home == record.scope()) {
        return Some(format!("{ROOT}/{}", record.path()));
    }
    let (_, kind) =
        mounts(actor).into_iter().find(|(slot, _)| actor.places[*slot].scope == *record.scope())?;
    Some(format!("{ROOT}/@{kind}/{}", record.path()))
}

fn mount_names(actor: &Actor) -> String {
    mounts(actor).iter().map(|(_, kind)| format!("{ROOT}/@{kind}")).collect::<Vec<_>>().join(", ")
}

fn no_mount(name: &str, actor: &Actor) -> Error {
    let known = Some(mount_names(actor))
        .filter(|names| !names.is_empty())
        .unwrap_or_else(|| "none".to_owned());
    let is_home = actor.caller.home().is_ok_and(|home| home.kind().as_str() == &name[1..]);
    let home = if is_home { format!("that scope is {ROOT} itself, and ") } else { String::new() };
    Error::invalid(format!(
        "the mount {} does not exist, and no other name may start with @",
        quoted(name)
    ))
    .with_hint(format!("{home}the mounts here are: {known}"))
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.given)
    }
}
