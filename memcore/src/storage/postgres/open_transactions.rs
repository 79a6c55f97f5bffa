//! Names the transactions that keep vacuuming from freeing replaced rows.

use std::time::Duration;

use super::connection::Statement;
use super::server::Server;
use crate::model::Result;
use crate::storage::OpenTransaction;

/// Any snapshot in the database counts, whichever schema it reads. Autovacuum has no role, and a
/// role without `pg_read_all_stats` is not told when another's transaction began.
const OPEN: &str = "SELECT concat('server process ', pid, ' of role ', usename, \
    ' from ' || host(client_addr)), \
    floor(extract(epoch FROM clock_timestamp() - xact_start))::bigint \
    FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid() \
    AND usename IS NOT NULL AND (backend_xmin IS NOT NULL OR backend_xid IS NOT NULL) \
    ORDER BY xact_start";

pub(super) fn list(server: &Server) -> Result<Vec<OpenTransaction>> {
    server.retrying(|mut lease| {
        let mut all = Vec::new();
        for row in &lease.exchange(&[Statement::query(OPEN)])?[0] {
            let seconds: Option<i64> = row.try_get(1)?;
            let age = seconds.map(|it| Duration::from_secs(it.try_into().unwrap_or(0)));
            all.push(OpenTransaction { holder: row.try_get(0)?, age });
        }
        Ok(all)
    })
}
