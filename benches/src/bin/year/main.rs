//! A year of a fleet beside a tenth of it, in a folder and on PostgreSQL. `scripts/bench year`
//! builds and runs it. Its arguments choose parts, and give the year's records or both sizes'.

#[allow(dead_code, reason = "`speed` uses the rest")]
#[path = "../speed/corpus.rs"]
mod corpus;
mod everyday;
mod fleet;
mod operator;
#[allow(dead_code, reason = "the tests' relay can do more than count and delay")]
#[path = "../../../../memcore/tests/it/postgres/relay.rs"]
mod relay;
mod site;
#[allow(dead_code, reason = "`speed` uses the rest")]
#[path = "../speed/table.rs"]
mod table;

use std::time::{Duration, Instant};

use memcore::Store;

use self::site::Site;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const YEAR: usize = 100_000;
const DISTANCE: Duration = Duration::from_millis(30);

/// Naming one of a pair leaves out the other.
const CHOICES: [[&str; 2]; 2] = [["everyday", "operator"], ["folder", "postgres"]];
const USAGE: &str = "usage: year [everyday|operator] [folder|postgres] [[SMALL] WHOLE]";

fn sizes(arguments: &[String]) -> Result<[usize; 2]> {
    let numbers = arguments.iter().filter(|it| !CHOICES.as_flattened().contains(&it.as_str()));
    let given: Option<Vec<usize>> = numbers.map(|it| it.parse().ok()).collect();
    let sizes = match given.as_deref() {
        Some([]) => Some([YEAR / 10, YEAR]),
        Some(&[whole]) => Some([whole / 10, whole]),
        Some(&[small, whole]) => Some([small, whole]),
        _ => None,
    };
    let sizes = sizes.filter(|[small, whole]| (fleet::FEWEST_RECORDS..*whole).contains(small));
    let least = fleet::FEWEST_RECORDS;
    Ok(sizes.ok_or(format!("{USAGE}, with at least {least} records"))?)
}

fn main() -> Result {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let (sizes, began) = (sizes(&arguments)?, Instant::now());
    let is_named = |name: &str| arguments.iter().any(|it| it == name);
    let [[does_everyday, does_operator], [in_folder, on_server]] =
        CHOICES.map(|pair| pair.map(|it| is_named(it) || !pair.into_iter().any(is_named)));
    // The temporary folder may be in memory, where a sync costs nothing.
    let folder = tempfile::tempdir_in(std::env::current_exe()?.with_file_name(""))?;
    let server = std::env::var("MEMCORE_TEST_POSTGRES").ok().filter(|_| on_server);
    if on_server && server.is_none() {
        eprintln!("There is no PostgreSQL server, so its rows are left out.");
    }
    let (mut local, mut remote) = (Vec::new(), Vec::new());
    for records in sizes {
        let store = folder.path().join(records.to_string());
        let targets = fleet::fill(&store, records)?;
        if let Some(server) = &server {
            let location = format!("{server}&schema=year_{records}");
            Store::open(&store)?.admin().backup(&location)?;
            remote.push(Site::new(folder.path(), location.into(), records, targets)?);
        }
        if in_folder {
            local.push(Site::new(folder.path(), store.into(), records, targets)?);
        }
    }
    eprintln!("Filled the stores in {:.0?}.", began.elapsed());

    if does_everyday {
        table::heading();
        everyday::run(&local, Duration::ZERO)?;
        everyday::run(&remote, Duration::ZERO)?;
        everyday::run(&remote, DISTANCE)?;
    }
    if does_operator {
        operator::heading();
        for sites in [&local, &remote] {
            for (site, is_small) in sites.iter().zip([true, false]) {
                operator::run(site, is_small)?;
            }
        }
    }
    eprintln!("It all took {:.0?}.", began.elapsed());
    Ok(())
}
