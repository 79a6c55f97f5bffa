//! The schema, and the SQL that uses it. `docs/format.md` describes the tables.

use std::time::Duration;

use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::connection::Statement;
use super::fault::Fault;
use super::locks::Locks;
use super::server::{Lease, Server};
use crate::model::{Error, ErrorKind, Partition, Result};
use crate::storage::format::{check_features, features_key};
use crate::storage::wait::LockWait;
use crate::storage::{FORMAT, check_format};

/// How long the server lets an idle writer keep its locks. A longer configured timeout overrides
/// it.
const IDLE_WRITER_TIMEOUT: Duration = Duration::from_secs(60);
/// The idle timeout does not apply during a statement, so the server also uses TCP keepalives to
/// detect a client machine that has gone.
const KEEPALIVES: &str = "SET LOCAL tcp_keepalives_idle = 30; \
                      SET LOCAL tcp_keepalives_interval = 10; \
                      SET LOCAL tcp_keepalives_count = 3";

pub(super) struct Sql {
    /// The schema's name, quoted.
    pub(super) schema: String,

    pub(super) begin_read: String,
    pub(super) begin_write: String,
    /// Reads the format and the required features.
    pub(super) format: String,
    pub(super) get: String,
    /// Also gets the rows whose keys end in part of another row's value.
    pub(super) get_and_follow: String,
    /// The ascending query, then the descending one.
    pub(super) scan: [String; 2],
    pub(super) partitions: String,
    /// Counts the rows of each span, and their bytes.
    pub(super) sizes: String,
    pub(super) apply: String,
    /// Adds rows to the journal, each with the transaction's id between the two parts of its key.
    pub(super) stamp: String,
    /// Finds the end of the snapshot, the transactions that are open in it, and whether the
    /// journal's start still has the transaction that stamped it.
    pub(super) horizon: String,
}

impl Sql {
    pub(super) fn new(schema: &str, timeout: Duration) -> Self {
        let schema = format!("\"{}\"", schema.replace('"', "\"\""));
        // To the server, 0 means no limit.
        let millis = |span: Duration| span.as_millis().clamp(1, i32::MAX as u128);
        let lock_timeout = millis(timeout);
        let idle_timeout = millis(timeout.max(IDLE_WRITER_TIMEOUT));
        // JIT is off because the planner overestimates the cost of these queries on a large table,
        // and compiling one takes far longer than running it.
        let limits = format!("SET LOCAL jit = off; SET LOCAL lock_timeout = {lock_timeout}");
        let scan = |order| {
            format!(
                "SELECT span.place, found.key, \
                 CASE WHEN span.keys_only THEN '' ELSE found.value END \
                 FROM unnest($1, $2, $3, $4, $5) AS span(place, low, high, most, keys_only), \
                 LATERAL (\
                 SELECT key, value FROM {schema}.rows WHERE key >= span.low AND key < span.high \
                 ORDER BY key {order} LIMIT span.most) AS found"
            )
        };
        let features: String = features_key().0.iter().map(|byte| format!("{byte:02x}")).collect();
        let width = Partition::BYTES;
        Self {
            begin_read: format!("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {limits}"),
            begin_write: format!(
                "BEGIN ISOLATION LEVEL READ COMMITTED; {limits}; \
                 SET LOCAL idle_in_transaction_session_timeout = {idle_timeout}; {KEEPALIVES}; \
                 SELECT set_config('synchronous_commit', 'on', true) \
                 WHERE current_setting('synchronous_commit') = 'off'"
            ),
            format: format!(
                "SELECT format, \
                 (SELECT value FROM {schema}.rows WHERE key = decode('{features}', 'hex')) \
                 FROM {schema}.about"
            ),
            get: format!("SELECT key, value FROM {schema}.rows WHERE key = ANY($1)"),
            get_and_follow: format!(
                "SELECT key, value FROM {schema}.rows WHERE key = ANY($1 || ARRAY(\
                 SELECT link.prefix || substring(\
                 (SELECT value FROM {schema}.rows WHERE key = link.source) \
                 FROM link.start + 1 FOR link.length) \
                 FROM unnest($2, $3, $4, $5) AS link(source, prefix, start, length)))"
            ),
            scan: [scan("ASC"), scan("DESC")],
            // Skips from each partition to the next. No table is numbered 255.
            partitions: format!(
                "WITH RECURSIVE firsts(key) AS \
                 ((SELECT key FROM {schema}.rows ORDER BY key LIMIT 1) UNION ALL \
                 SELECT (SELECT key FROM {schema}.rows WHERE key > greatest(firsts.key, \
                 substring(firsts.key FOR {width}) || decode('ff', 'hex')) ORDER BY key LIMIT 1) \
                 FROM firsts WHERE firsts.key IS NOT NULL) \
                 SELECT key FROM firsts WHERE key IS NOT NULL ORDER BY key"
            ),
            sizes: format!(
                "SELECT span.place, found.rows, found.bytes \
                 FROM unnest($1, $2, $3) AS span(place, low, high), LATERAL (\
                 SELECT count(*), coalesce(sum(octet_length(key) + octet_length(value)), 0) \
                 FROM {schema}.rows WHERE key >= span.low AND key < span.high\
                 ) AS found(rows, bytes)"
            ),
            apply: format!(
                "WITH locked AS MATERIALIZED ({}), \
                 deleted AS (DELETE FROM {schema}.rows WHERE key = ANY($3) \
                 AND (SELECT held FROM locked)), \
                 put AS (INSERT INTO {schema}.rows SELECT * FROM unnest($4, $5) \
                 WHERE (SELECT held FROM locked) \
                 ON CONFLICT (key) DO UPDATE SET value = excluded.value) SELECT held FROM locked",
                Locks::TRY
            ),
            stamp: format!(
                "INSERT INTO {schema}.rows SELECT \
                 head || int8send(pg_current_xact_id()::text::bigint) || tail, value \
                 FROM unnest($1, $2, $3) AS new(head, tail, value) \
                 ON CONFLICT (key) DO UPDATE SET value = excluded.value"
            ),
            // A standby's snapshot does not list what is open, so it ends at the oldest of those.
            horizon: format!(
                "SELECT (CASE WHEN pg_is_in_recovery() THEN pg_snapshot_xmin(taken) \
                 ELSE pg_snapshot_xmax(taken) END)::text::bigint, \
                 ARRAY(SELECT id::text::bigint FROM pg_snapshot_xip(taken) AS id), \
                 EXISTS (SELECT FROM {schema}.rows WHERE key >= $1 AND key < $2 \
                 AND substring(key FROM length($1) + 5 FOR 4) = \
                 substring(int8send(xmin::text::bigint) FROM 5)) \
                 FROM pg_current_snapshot() AS taken"
            ),
            schema,
        }
    }

    fn create_tables(&self, format: u64) -> String {
        let schema = &self.schema;
        // Statistics are off because they would keep samples of paths and texts, which erasure
        // cannot remove.
        format!(
            "CREATE TABLE {schema}.rows (key bytea PRIMARY KEY, value bytea NOT NULL); \
             ALTER TABLE {schema}.rows ALTER key SET STATISTICS 0, ALTER value SET STATISTICS 0; \
             CREATE TABLE {schema}.about (format bigint NOT NULL); \
             INSERT INTO {schema}.about VALUES ({format})"
        )
    }
}

/// What every transaction reads first. Neither part can change before it ends.
pub(super) struct About {
    pub(super) format: u64,
    /// The row of required features.
    pub(super) features: Option<Vec<u8>>,
}

/// Checks the result of the [`Sql::format`] query.
pub(super) fn check_about(about: &[Row]) -> Result<About, Fault> {
    let format: i64 = about.first().map_or(Ok(0), |row| row.try_get(0))?;
    let format = check_format(format.unsigned_abs())?;
    let features: Option<Vec<u8>> = about[0].try_get(1)?;
    check_features(features.as_deref())?;
    Ok(About { format, features })
}

/// Makes sure that the store exists, and has a format that this version reads. A missing
/// one is created with the format `new`, if that is given.
pub(super) fn prepare(server: &Server, new: Option<u64>) -> Result<()> {
    // Fail without retrying: a server that is unreachable at open is more likely misconfigured than
    // restarting.
    if let Err(fault @ (Fault::Unreachable(_) | Fault::Slow(_) | Fault::Permanent(_))) =
        server.lease()
    {
        return Err(fault.into_error());
    }
    let check = |mut lease: Lease| {
        check_about(&lease.exchange(&[Statement::query(&server.sql.format)])?[0]).map(drop)
    };
    match (server.retrying(check), new) {
        (Err(missing), Some(format)) if missing.kind() == ErrorKind::NotFound => {
            server.retrying(|lease| create_once(server, lease, format))?;
            server.retrying(check)
        }
        (Err(missing), None) if missing.kind() == ErrorKind::NotFound => {
            Err(Error::not_found(format!("there is no store in the schema {}", server.sql.schema))
                .with_hint("check the location, or create one there"))
        }
        (checked, _) => checked,
    }
}

/// Creates the schema and tables if they are missing, checking first under an exclusive lock. `IF
/// NOT EXISTS` is not safe against a race, and needs rights that a role with a schema of its own
/// may lack.
fn create_once(server: &Server, mut lease: Lease, format: u64) -> Result<(), Fault> {
    let sql = &server.sql;
    let name = &*server.settings.schema;
    let exists_query = "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1), \
                EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'about')";
    lease.is_in_transaction = true;
    let locks = Locks::whole_store(name);
    let statements = [
        Statement::script(&sql.begin_write),
        locks.waiting(),
        Statement::query(exists_query).with(name, Type::TEXT),
    ];
    let found = &lease.exchange(&statements)?[2][0];
    let (has_schema, has_tables): (bool, bool) = (found.try_get(0)?, found.try_get(1)?);
    if !has_tables {
        let schema =
            if has_schema { String::new() } else { format!("CREATE SCHEMA {};", sql.schema) };
        // Running this function again is harmless, so its commit may be retried like any other
        // statement.
        lease.exchange(&[Statement::script(&format!(
            "{schema} {}; COMMIT",
            sql.create_tables(format)
        ))])?;
        lease.is_in_transaction = false;
    }
    Ok(())
}

/// Raises the format, and returns the one before. It waits for the whole store's lock, which every
/// writer of every version shares before it checks the format. So none commits on an old check.
pub(super) fn upgrade(server: &Server) -> Result<u64> {
    let sql = &server.sql;
    let table = format!("{}.about", sql.schema);
    server.retrying(|mut lease| {
        lease.is_in_transaction = true;
        let opening = [
            Statement::script(&sql.begin_write),
            Locks::whole_store(&server.settings.schema).waiting(),
            Statement::query(&sql.format),
            Statement::query("SELECT has_table_privilege($1, 'UPDATE')").with(&table, Type::TEXT),
        ];
        let wait = LockWait::begin(Locks::WHAT);
        let answers = lease.exchange(&opening)?;
        drop(wait);
        let previous = check_about(&answers[2])?.format;
        if previous == FORMAT {
            return Ok(previous);
        }
        if !answers[3][0].try_get::<_, bool>(0)? {
            let denied = Error::denied(format!("this role may not update {table}"));
            return Err(denied.with_hint("upgrade as the role that owns it").into());
        }
        lease.exchange(&[Statement::script(&format!("UPDATE {table} SET format = {FORMAT}"))])?;
        lease.commit()?;
        Ok(previous)
    })
}
