//! One request to a real server on loopback, with a user's token. The input is the request's head,
//! an empty line and its body. The store lasts from one input to the next.
#![no_main]

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::LazyLock;
use std::time::Duration;

use libfuzzer_sys::fuzz_target;
use memcore::ScopeKind::{Agent, Dir, Session, User, Workspace};
use memcore::TokenTerms;
use memcore_fuzz::{CANARY, World};
use memcore_server::{Server, Settings, Stop};
use serde_json::Value;

struct Served {
    world: World,
    address: String,
    secret: String,
}

static SERVED: LazyLock<Served> = LazyLock::new(|| {
    let world = World::fresh();
    let terms = TokenTerms::new().user("me").workspace("shop").agents(["builder"]);
    // A caller may name any branch, and one of the outsiders is on a branch.
    let terms = terms.sees([Session, Agent, Dir, Workspace, User]);
    let secret = world.store.admin().create_token(terms).unwrap().secret;
    let mut settings = Settings::default();
    settings.listen = (Ipv4Addr::LOCALHOST, 0).into();
    settings.limits.rate = u32::MAX;
    settings.limits.client_timeout = Duration::from_millis(200);
    let (server, store) = (Server::bind(settings).unwrap(), world.store.clone());
    let address = server.url().replace("http://", "");
    std::thread::spawn(move || server.run(store, Stop::new()).unwrap());
    Served { world, address, secret }
});

fuzz_target!(|input: &[u8]| {
    let Served { world, address, secret } = &*SERVED;
    let end = input.windows(2).position(|pair| pair == b"\n\n").unwrap_or(input.len());
    let (head, body) = (&input[..end], input.get(end + 2..).unwrap_or_default());
    let body = str::from_utf8(body).map_or(body.to_vec(), |text| World::with_ids(text).into());
    let more = format!(
        "\nHost: {address}\nAuthorization: Bearer {secret}\nConnection: close\n\
         Content-Length: {}\n\n",
        body.len()
    );

    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), Vec::new());
    // The server may hang up on a malformed request before it has read all of it.
    let _ = stream.write_all(&[head, more.as_bytes(), &body].concat());
    let _ = stream.read_to_end(&mut answer);
    let answer = String::from_utf8_lossy(&answer);
    let status = answer.split(' ').nth(1).unwrap_or_default();
    assert!(!status.starts_with('5') && !answer.contains(CANARY), "{answer}");
    if let Some((head, body)) = answer.split_once("\r\n\r\n")
        && head.contains("content-type: application/json")
        && !body.is_empty()
    {
        let first = serde_json::Deserializer::from_str(body).into_iter::<Value>().next();
        let value = first.unwrap().unwrap_or_else(|error| panic!("{error}: {answer}"));
        assert_eq!(
            value["error"].is_object(),
            status.starts_with('4') || value["error"]["code"].is_i64(),
            "{answer}"
        );
    }
    world.assert_outsiders_untouched();
});
