//! SQLite as its experts would set it up for the same job: WAL, full syncs, cached statements, and
//! a record, a log entry and an FTS5 row for each note.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, TransactionBehavior};

use crate::Result;
use crate::corpus::{Note, content_words};

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS records \
        (id INTEGER PRIMARY KEY, scope TEXT, path TEXT, text TEXT, UNIQUE (scope, path));
    CREATE TABLE IF NOT EXISTS log \
        (entry INTEGER PRIMARY KEY, record INTEGER, author TEXT, time REAL);
    CREATE VIRTUAL TABLE IF NOT EXISTS words \
        USING fts5(path, text, content = '', tokenize = 'porter unicode61');";

pub struct Sqlite(Connection);

impl Sqlite {
    pub fn open(file: &Path) -> Result<Self> {
        let connection = Connection::open(file)?;
        connection.busy_timeout(Duration::from_secs(60))?;
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -65536",
        )?;
        connection.execute_batch(SCHEMA)?;
        Ok(Self(connection))
    }

    /// In one transaction.
    pub fn write(&mut self, notes: impl IntoIterator<Item = Note>) -> Result {
        let transaction = self.0.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for Note { path, text } in notes {
            let id = transaction
                .prepare_cached("INSERT INTO records VALUES (NULL, 'shop', ?, ?)")?
                .insert((&path, &text))?;
            transaction
                .prepare_cached("INSERT INTO log VALUES (NULL, ?, 'agent', unixepoch('subsec'))")?
                .execute([id])?;
            // FTS5 has no stop words of its own.
            let words = content_words(&text).collect::<Vec<_>>().join(" ");
            transaction
                .prepare_cached("INSERT INTO words (rowid, path, text) VALUES (?, ?, ?)")?
                .execute((id, path, words))?;
        }
        Ok(transaction.commit()?)
    }

    pub fn top_ten(&self, question: &str) -> Result<Vec<String>> {
        let terms: Vec<_> = content_words(question).map(|word| format!("\"{word}\"")).collect();
        let mut search = self.0.prepare_cached(
            "SELECT text FROM \
             (SELECT rowid FROM words WHERE words MATCH ? ORDER BY rank LIMIT 10) AS best
             JOIN records ON records.id = best.rowid",
        )?;
        Ok(search
            .query_map([terms.join(" OR ")], |row| row.get(0))?
            .collect::<rusqlite::Result<_>>()?)
    }
}
