//! Rewrites the table and its index without their dead rows.
//!
//! `VACUUM FULL` succeeds even if it had to keep dead rows, which it does for any transaction that
//! is older than their deletion, even a writer in another database. So a purge waits for those, and
//! then checks how far the rewrite reached.

use std::time::Duration;

use tokio_postgres::types::Type;

use super::connection::Statement;
use super::fault::Fault;
use super::server::{Lease, Server};
use crate::model::{Error, ErrorKind, Result};

const LONGEST_REWRITE: Duration = Duration::from_secs(86_400);
const PAUSE: Duration = Duration::from_millis(100);
/// A rewrite holds up every client, so one that falls short is repeated only this often.
const MOST_REWRITES: usize = 3;

/// Finds whether the role owns the table, and a transaction id above that of every past erasure.
const BEGIN: &str = "SELECT pg_has_role(relowner, 'USAGE'), \
    pg_snapshot_xmax(pg_current_snapshot())::xid::text FROM pg_class WHERE oid = $1::regclass";
/// Describes what holds the server's horizon below a transaction id. Autovacuum has no role.
const HOLDERS: &str = "SELECT concat('server process ', pid, ' of role ' || usename, \
    ' has a transaction open', ' in the database ' || datname) FROM pg_stat_activity \
    WHERE pid <> pg_backend_pid() AND (age(backend_xid) > age($1::xid) \
    OR age(backend_xmin) > age($1::xid) AND usename IS NOT NULL \
    AND coalesce(datname = current_database(), true)) \
    UNION ALL SELECT format('the transaction %L is prepared in the database %s', gid, database) \
    FROM pg_prepared_xacts WHERE age(transaction) > age($1::xid) \
    UNION ALL SELECT format('the replication slot %s is behind', slot_name) \
    FROM pg_replication_slots WHERE age(xmin) > age($1::xid) LIMIT 5";
/// A rewrite leaves the horizon that it used in `relfrozenxid`.
const HAS_REACHED: &str =
    "SELECT age(relfrozenxid) <= age($1::xid) FROM pg_class WHERE oid = $2::regclass";

enum Attempt {
    Done,
    HeldUp(String),
    FellShort,
}

pub(super) fn rewrite(server: &Server) -> Result<()> {
    let table = format!("{}.rows", server.sql.schema);
    let horizon = server.retrying(|mut lease| begin(&mut lease, &table))?;
    let deadline = server.wait_options.start();
    let mut rewrites = 0;
    while rewrites < MOST_REWRITES {
        match server.retrying(|mut lease| attempt(server, &mut lease, &table, &horizon))? {
            Attempt::Done => return Ok(()),
            Attempt::FellShort => rewrites += 1,
            Attempt::HeldUp(holders) => {
                deadline.check("what keeps erased rows in PostgreSQL's table").map_err(|error| {
                    error
                        .map_cause(|cause| format!("{cause}: {holders}"))
                        .with_hint("purge again once that has ended")
                })?
            }
        }
        std::thread::sleep(PAUSE);
    }
    Err(Error::new(ErrorKind::Busy, "PostgreSQL rewrote the table, but may have kept erased rows")
        .with_hint("look at vacuum_defer_cleanup_age and its standbys, and purge again"))
}

/// Returns the transaction id that the rewrite must reach.
fn begin(lease: &mut Lease, table: &str) -> Result<String, Fault> {
    let found = &lease.exchange(&[Statement::query(BEGIN).with(table, Type::TEXT)])?[0][0];
    // For any role but the owner, VACUUM does nothing and succeeds.
    if !found.try_get::<_, bool>(0)? {
        let denied = Error::denied(format!("only the owner of {table} can rewrite it"));
        return Err(denied.with_hint("purge as that role").into());
    }
    Ok(found.try_get(1)?)
}

fn attempt(
    server: &Server,
    lease: &mut Lease,
    table: &str,
    horizon: &str,
) -> Result<Attempt, Fault> {
    let holders = lease.exchange(&[Statement::query(HOLDERS).with(horizon, Type::TEXT)])?;
    let holders: Vec<String> =
        holders[0].iter().map(|row| row.try_get(0)).collect::<Result<_, _>>()?;
    if !holders.is_empty() {
        return Ok(Attempt::HeldUp(holders.join(", ")));
    }
    // Readers queue behind a VACUUM that is waiting for its lock, so it waits only briefly.
    let vacuum = format!("VACUUM FULL {table}");
    let steps = [
        Statement::script("SET lock_timeout = 100"),
        Statement::script(&vacuum),
        Statement::script("RESET lock_timeout"),
        Statement::query(HAS_REACHED).with(horizon, Type::TEXT).with(table, Type::TEXT),
    ];
    match lease.exchange_by(&server.wait_options.plus(LONGEST_REWRITE).start(), &steps) {
        Ok(answers) if answers[3][0].try_get(0)? => Ok(Attempt::Done),
        Ok(_) => Ok(Attempt::FellShort),
        Err(Fault::Locked) => Ok(Attempt::HeldUp("another client has a transaction open".into())),
        Err(fault) => Err(fault),
    }
}
