//! A store seen from outside memcore, as another version would read and write it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use memcore::{Location, Store, Timestamp};
use redb::{ReadableDatabase, ReadableTable, TableDefinition};
use tempfile::TempDir;

#[cfg(all(feature = "postgres", unix))]
use crate::postgres::server::{output, psql, sql, url_and_schema};
use crate::support::new_schema;

const ABOUT: TableDefinition<&str, u64> = TableDefinition::new("memcore");
const ROWS: TableDefinition<&[u8], &[u8]> = TableDefinition::new("rows");

pub fn frozen(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/frozen/1").join(name)
}

pub struct Raw {
    pub location: Location,
    _folder: TempDir,
}

impl Raw {
    /// What release 1 stored: on PostgreSQL if a server is named, and else in a folder.
    pub fn release_1() -> Self {
        match new_schema() {
            #[cfg(all(feature = "postgres", unix))]
            Some(location) => {
                let schema = url_and_schema(&location).1;
                let script = fs::read_to_string(frozen("postgres.sql")).unwrap();
                let script = script.replace("SCHEMA frozen", &format!("SCHEMA {schema}"));
                let folder = tempfile::tempdir().unwrap();
                let file = folder.path().join("load.sql");
                fs::write(&file, script.replace(" frozen.", &format!(" {schema}."))).unwrap();
                output(psql(&location).arg("--file").arg(file));
                Self { location, _folder: folder }
            }
            _ => Self::release_1_folder(),
        }
    }

    pub fn release_1_folder() -> Self {
        let raw = Self::unused_folder();
        fs::write(raw.file().unwrap(), fs::read(frozen("store.redb")).unwrap()).unwrap();
        raw
    }

    /// A location with no store yet, on PostgreSQL if a server is named.
    pub fn unused() -> Self {
        let folder = Self::unused_folder();
        Self { location: new_schema().unwrap_or(folder.location), ..folder }
    }

    pub fn unused_folder() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { location: folder.path().into(), _folder: folder }
    }

    /// Opens it on the day after release 1 wrote it.
    pub fn open(&self) -> Store {
        open(&self.location)
    }

    pub fn file(&self) -> Option<PathBuf> {
        self.location.folder().map(|folder| folder.join("store.redb"))
    }

    fn database(&self) -> redb::Database {
        let mut builder = redb::Builder::new();
        builder.set_concurrency_mode(redb::ConcurrencyMode::MultiWriter);
        builder.open(self.file().unwrap()).unwrap()
    }

    pub fn format(&self) -> u64 {
        #[cfg(all(feature = "postgres", unix))]
        if self.file().is_none() {
            return sql(&self.location, "SELECT format FROM about").parse().unwrap();
        }
        let database = self.database();
        let about = database.begin_read().unwrap().open_table(ABOUT).unwrap();
        about.get("format").unwrap().unwrap().value()
    }

    /// The rows that an upgrade leaves alone: all but those of the word index.
    pub fn lasting_rows(&self) -> BTreeMap<Vec<u8>, Vec<u8>> {
        self.rows().into_iter().filter(|(key, _)| !matches!(key[16], 32..=34 | 128)).collect()
    }

    /// The versions of the tokenisers that made the scopes' word indexes.
    pub fn tokenisers(&self) -> BTreeSet<char> {
        let manifests = self.rows().into_iter().filter(|(key, _)| key[16..] == [32]);
        manifests.map(|(_, manifest)| char::from(manifest[1])).collect()
    }

    pub fn rows(&self) -> BTreeMap<Vec<u8>, Vec<u8>> {
        #[cfg(all(feature = "postgres", unix))]
        if self.file().is_none() {
            let bytes = |hex: &str| {
                let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
                (2..hex.len()).step_by(2).map(byte).collect()
            };
            let rows = sql(&self.location, "SELECT key, value FROM rows");
            let rows = rows.lines().map(|row| row.split_once('|').unwrap());
            return rows.map(|(key, value)| (bytes(key), bytes(value))).collect();
        }
        let database = self.database();
        let rows = database.begin_read().unwrap().open_table(ROWS).unwrap();
        let rows = rows.iter().unwrap().map(Result::unwrap);
        rows.map(|(key, value)| (key.value().to_vec(), value.value()[8..].to_vec())).collect()
    }

    /// Returns all that is stored: the file's bytes, or each row with the commit that wrote it.
    pub fn bytes(&self) -> Vec<u8> {
        #[cfg(all(feature = "postgres", unix))]
        if self.file().is_none() {
            let all = "SELECT xmin, * FROM about; SELECT xmin, * FROM rows ORDER BY key";
            return sql(&self.location, all).into_bytes();
        }
        fs::read(self.file().unwrap()).unwrap()
    }

    pub fn put(&self, rows: impl IntoIterator<Item = (Vec<u8>, Vec<u8>)>) {
        #[cfg(all(feature = "postgres", unix))]
        if self.file().is_none() {
            let hex = |bytes: Vec<u8>| -> String {
                bytes.iter().map(|byte| format!("{byte:02x}")).collect()
            };
            let row = |(key, value)| format!("('\\x{}', '\\x{}')", hex(key), hex(value));
            let rows = rows.into_iter().map(row).collect::<Vec<_>>().join(", ");
            let replace = "ON CONFLICT (key) DO UPDATE SET value = excluded.value";
            sql(&self.location, &format!("INSERT INTO rows VALUES {rows} {replace}"));
            return;
        }
        let sum = |bytes: &[u8]| (xxhash_rust::xxh3::xxh3_64(bytes) as u32).to_le_bytes();
        let database = self.database();
        let transaction = database.begin_write().unwrap();
        for (key, value) in rows {
            let stored = [&sum(&key)[..], &sum(&value), &value].concat();
            transaction.open_table(ROWS).unwrap().insert(&key[..], &stored[..]).unwrap();
        }
        transaction.commit().unwrap();
    }
}

pub fn open(location: &Location) -> Store {
    let clock = || "2026-01-02".parse::<Timestamp>().unwrap();
    Store::options().clock(clock).open(location).unwrap()
}
