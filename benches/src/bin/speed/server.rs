//! What `memcore serve` adds to a call on loopback, and how fast it serves many clients.

use std::path::Path;
use std::sync::Barrier;
use std::time::{Duration, Instant};

use memcore::{Draft, Identity, Memory, ScopeKind, Store, TokenTerms};
use memcore_server::{Server, Settings, Stop};
use serde_json::{Value, json};

use crate::Result;
use crate::corpus::{fill, note, question};
use crate::table::{Reach, Unit, race, row};

const NOTES: usize = 10_000;
const CALLS: usize = 200;
const CLIENTS: usize = 100;
const SPELL: Duration = Duration::from_secs(3);
const AIM: f64 = 1e-3;

/// One agent, with its own token and connection, and the same agent's embedded handle.
struct Client {
    http: ureq::Agent,
    url: String,
    authorization: String,
    memory: Memory,
}

impl Client {
    fn new(store: &Store, url: &str, number: usize) -> Result<Self> {
        let agent = format!("agent-{number}");
        let terms = TokenTerms::new().user("ann").workspace("shop").agents([&agent]);
        let made = store.admin().create_token(terms)?;
        let identity = Identity::new().user("ann").workspace("shop").agent(agent);
        Ok(Self {
            http: ureq::Agent::config_builder().proxy(None).build().new_agent(),
            url: url.to_owned(),
            authorization: format!("Bearer {}", made.secret),
            memory: store.memory(identity.sees(made.token.sees))?,
        })
    }

    fn post(&self, call: &str, number: usize, arguments: &Value) -> Result<Value> {
        let request = (self.http.post(format!("{}/v1/memory/{call}", self.url)))
            .header("authorization", &self.authorization)
            .header("idempotency-key", number.to_string());
        let body = request.send(arguments.to_string())?.body_mut().read_to_vec()?;
        Ok(serde_json::from_slice(&body)?)
    }

    fn recall_served(&self, number: usize) -> Result {
        let hits = self.post("recall", number, &json!({"query": question(number, NOTES)}))?;
        hits.get(0).map(drop).ok_or_else(|| "the server found nothing".into())
    }

    fn recall_embedded(&self, number: usize) -> Result {
        let hits = self.memory.recall(question(number, NOTES))?;
        hits.first().map(drop).ok_or_else(|| "the library found nothing".into())
    }

    fn write_served(&self, number: usize) -> Result {
        self.post("remember", number, &json!({"text": note(number).text, "repeat": true})).map(drop)
    }

    fn write_embedded(&self, number: usize) -> Result {
        Ok(self.memory.remember(Draft::new(note(number).text).repeat(true)).map(drop)?)
    }
}

type Work = fn(&Client, usize) -> Result;

pub fn run(folder: &Path) -> Result {
    let store = Store::open(folder)?;
    let shared = Identity::new().user("ann").workspace("shop").home(ScopeKind::Workspace);
    fill(&store.memory(shared)?, 0..NOTES)?;
    let mut settings = Settings::default();
    settings.listen.set_port(0);
    settings.limits.rate = u32::MAX;
    settings.limits.client_timeout = Duration::from_secs(600);
    let (server, stop) = (Server::bind(settings)?, Stop::new());
    let clients = (0..CLIENTS).map(|number| Client::new(&store, &server.url(), number));
    let clients = clients.collect::<Result<Vec<_>>>()?;
    std::thread::scope(|scope| {
        let _stops_the_server = stop.clone().drop_guard();
        scope.spawn(|| server.run(store.clone(), stop.clone()));
        measure(&clients)
    })
}

fn measure(clients: &[Client]) -> Result {
    let one = &clients[0];
    let [served, embedded] =
        race(CALLS, [&mut |it| one.recall_served(it), &mut |it| one.recall_embedded(it)])?;
    let times = [served, embedded];
    row("Server: recall in 10,000 notes", "the library", times, Unit::Seconds, Reach::None);
    let added = [served - embedded, AIM];
    row("Server: time added to that", "the aim", added, Unit::Seconds, Reach::AtMost(1.0));
    let works: [(&str, Work, Work); 2] = [
        ("recalls", Client::recall_served, Client::recall_embedded),
        ("writes with idempotency keys", Client::write_served, Client::write_embedded),
    ];
    for (name, served, embedded) in works {
        let rates = [rate(clients, served)?, rate(clients, embedded)?];
        let work = format!("Server: {name}, {CLIENTS} clients");
        row(&work, "as many threads on the library", rates, Unit::PerSecond, Reach::None);
    }
    Ok(())
}

/// Returns the calls a second of all the clients together. They share the server's processors.
fn rate(clients: &[Client], work: Work) -> Result<f64> {
    let together = Barrier::new(clients.len() + 1);
    let calls = |(place, client): (usize, &Client)| -> Result<usize> {
        together.wait();
        let (began, mut done) = (Instant::now(), 0);
        while began.elapsed() < SPELL {
            work(client, done * CLIENTS + place)?;
            done += 1;
        }
        Ok(done)
    };
    std::thread::scope(|scope| {
        let spawn = |each| scope.spawn(move || calls(each));
        let threads: Vec<_> = clients.iter().enumerate().map(spawn).collect();
        together.wait();
        let began = Instant::now();
        let done = threads.into_iter().map(|it| it.join().map_err(|_| "a client panicked")?);
        Ok(done.sum::<Result<usize>>()? as f64 / began.elapsed().as_secs_f64())
    })
}
