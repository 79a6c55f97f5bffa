//! Downloading a model, whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};

use crate::hub::{Hub, Listing};
use crate::model::Model;
use crate::recipe::{Recipe, WEIGHTS};

/// Puts the model `name` in `folder`, unless it is there and loads. It reports on standard error.
pub fn run(name: &str, folder: &Path, is_dry_run: bool) -> Result<()> {
    let is_there = || Model::load(folder).is_ok();
    let say_so = || Ok(writeln!(io::stderr(), "{name} is already in {}", folder.display())?);
    if is_there() {
        return say_so();
    }
    let hub = Hub::new();
    let listing = hub.list(name)?;
    let size = listing.files.iter().fold(0, |sum, file| file.size.saturating_add(sum));
    writeln!(
        io::stderr(),
        "{} {name} from {}: {} files, {}, into {}",
        if is_dry_run { "Would download" } else { "Downloading" },
        hub.address,
        listing.files.len(),
        DecimalBytes(size),
        folder.display()
    )?;
    if is_dry_run {
        return Ok(());
    }
    let (parent, label) = folder.parent().zip(folder.file_name()).context("it has no folder")?;
    let beside = |suffix| parent.join(format!(".{}.{suffix}", label.display()));
    let _lock = take_lock(parent, &beside("lock"))
        .with_context(|| format!("{parent:?} cannot be written; set MEMCORE_MODELS"))?;
    // Another process may have downloaded it while this one waited.
    if is_there() {
        return say_so();
    }
    let partial = beside("partial");
    remove(&partial)?;
    let outcome = fill(&hub, &listing, size, &partial).and_then(|()| {
        remove(folder)?;
        Ok(fs::rename(&partial, folder)?)
    });
    let _ = remove(&partial);
    outcome
}

fn take_lock(parent: &Path, file: &Path) -> io::Result<File> {
    fs::create_dir_all(parent)?;
    let lock = File::create(file)?;
    lock.lock()?;
    Ok(lock)
}

fn fill(hub: &Hub, listing: &Listing, size: u64, folder: &Path) -> Result<()> {
    let style = ProgressStyle::with_template("{bar:40} {decimal_bytes} of {decimal_total_bytes}")?;
    let bar = ProgressBar::new(size).with_style(style);
    let (weights, rest): (Vec<_>, Vec<_>) = listing.files.iter().partition(|it| it.path == WEIGHTS);
    rest.iter().try_for_each(|file| hub.fetch(listing, file, folder, &bar))?;
    // A model that cannot be run is refused before its weights are fetched.
    Recipe::read(folder)?;
    weights.iter().try_for_each(|file| hub.fetch(listing, file, folder, &bar))?;
    Model::load(folder).map(drop)
}

fn remove(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("{folder:?} cannot be removed")),
    }
}
