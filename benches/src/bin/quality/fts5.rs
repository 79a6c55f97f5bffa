//! What recall is measured beside.

use rusqlite::Connection;

use crate::Result;

/// FTS5 with the Porter stemmer, and the query's words ORed.
pub struct Fts5(Connection);

impl Fts5 {
    pub fn new(documents: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        let connection = Connection::open_in_memory()?;
        connection.execute(
            "CREATE VIRTUAL TABLE notes \
             USING fts5(name UNINDEXED, text, tokenize = 'porter unicode61')",
            [],
        )?;
        for document in documents {
            connection.execute("INSERT INTO notes VALUES (?, ?)", document)?;
        }
        Ok(Self(connection))
    }

    pub fn top(&self, query: &str, limit: u32) -> Result<Vec<String>> {
        let words: Vec<_> = query
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(|word| format!("\"{word}\""))
            .collect();
        if words.is_empty() {
            return Ok(Vec::new());
        }
        let mut statement = self
            .0
            .prepare_cached("SELECT name FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT ?")?;
        Ok(statement
            .query_map((words.join(" OR "), limit), |row| row.get(0))?
            .collect::<rusqlite::Result<_>>()?)
    }
}
