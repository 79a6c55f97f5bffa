//! Passwords, TLS and the `PG*` variables, from a process with no settings but the test's.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use memcore::{ErrorKind, Identity, Store};

use super::server::{PASSWORD, Server, free_port, output, sql};
use crate::support::*;

#[test]
#[ignore = "run by other tests, as a child process"]
fn client() {
    let write =
        || Store::open(Store::default_location()?)?.memory(in_shop("a"))?.remember("a note");
    println!(
        "outcome: {}",
        write().map_or_else(|error| format!("{error:?}"), |_| "connected".to_owned())
    );
}

fn attempt(home: &Path, url: &str, variables: &[(&str, &str)]) -> String {
    let mut client = Command::new(std::env::current_exe().unwrap());
    client
        .args(["--exact", "postgres::connecting::client", "--ignored", "--nocapture"])
        .current_dir(home);
    let said = output(
        client
            .env_clear()
            .env("HOME", home)
            .env("MEMCORE_STORE", url)
            .envs(variables.iter().copied()),
    );
    assert!(!said.contains(PASSWORD), "{said}");
    said.split_once("outcome: ").unwrap().1.lines().next().unwrap().to_owned()
}

/// Makes `NAME.crt` and `NAME.key`, self-signed unless an authority is named.
fn certify(folder: &Path, name: &str, authority: Option<&str>) {
    let mut arguments = format!(
        "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN={name} \
         -addext subjectAltName=DNS:localhost -keyout {name}.key -out {name}.crt"
    );
    if let Some(authority) = authority {
        arguments += &format!(
            " -CA {authority}.crt -CAkey {authority}.key -addext basicConstraints=CA:FALSE"
        );
    }
    output(Command::new("openssl").args(arguments.split_whitespace()).current_dir(folder));
}

#[test]
fn each_sslmode_means_what_it_does_to_libpq() {
    schema_or_skip!();
    let mut server = Server::new();
    let (home, port) = (server.folder().to_owned(), server.port);
    for (name, authority) in
        [("ca", None), ("other", None), ("server", Some("ca")), ("tester", Some("ca"))]
    {
        certify(&home, name, authority);
    }
    let expire = "x509 -in other.crt -signkey other.key -days -1 -out expired.crt";
    output(Command::new("openssl").args(expire.split(' ')).current_dir(&home));
    fs::copy(home.join("other.key"), home.join("expired.key")).unwrap();
    let check = |cases: &[(&str, &str, &str)]| {
        for (host, parameters, expected) in cases {
            let outcome = attempt(
                &home,
                &format!("postgres://tester:{PASSWORD}@{host}:{port}/postgres?{parameters}"),
                &[],
            );
            assert!(outcome.contains(expected), "{host} {parameters}: {outcome}");
        }
    };
    server.start(&[]);
    check(&[
        ("localhost", "", "connected"),
        ("localhost", "sslmode=require", "does not support TLS"),
    ]);

    let mut restart = |certificate: &str, method: &str| {
        server.kill();
        fs::write(
            home.join("data/pg_hba.conf"),
            format!("hostssl all all 127.0.0.1/32 {method}\n"),
        )
        .unwrap();
        let files = [
            format!("ssl_cert_file=../{certificate}.crt"),
            format!("ssl_key_file=../{certificate}.key"),
        ];
        server.start(&["ssl=on", "ssl_ca_file=../ca.crt", &files[0], &files[1]]);
    };
    restart("server", "scram-sha-256");
    check(&[
        ("127.0.0.1", "sslmode=disable", "no encryption"),
        ("127.0.0.1", "sslmode=allow", "connected"),
        ("127.0.0.1", "", "connected"),
        ("127.0.0.1", "sslmode=require&channel_binding=require", "connected"),
        ("127.0.0.1", "sslmode=require&sslrootcert=other.crt", "UnknownIssuer"),
        ("127.0.0.1", "sslmode=verify-ca", "sslrootcert"),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=ca.crt", "connected"),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=other.crt", "UnknownIssuer"),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=absent.crt", "absent.crt"),
        ("127.0.0.1", "sslmode=verify-full&sslrootcert=ca.crt", "not valid for name"),
        ("localhost", "sslmode=verify-full&sslrootcert=ca.crt", "connected"),
        ("localhost", "sslmode=verify-full", "UnknownIssuer"),
        ("localhost", "sslrootcert=system", "UnknownIssuer"),
    ]);
    put(&home, ".postgresql/root.crl", "");
    check(&[("localhost", "sslmode=verify-full&sslrootcert=ca.crt", "revocation list")]);
    fs::remove_file(home.join(".postgresql/root.crl")).unwrap();
    restart("expired", "scram-sha-256");
    check(&[("localhost", "sslmode=verify-full&sslrootcert=expired.crt", "Expired")]);
    // A self-signed server, which wants a certificate of the client.
    restart("other", "cert");
    check(&[
        ("localhost", "sslmode=verify-full&sslrootcert=other.crt", "certificate"),
        ("localhost", "sslcert=tester.crt&sslkey=tester.key&sslcertmode=disable", "certificate"),
        (
            "localhost",
            "sslmode=verify-full&sslrootcert=other.crt&sslcert=tester.crt&sslkey=tester.key",
            "connected",
        ),
    ]);
}

#[test]
fn a_server_that_offers_tls_is_never_sent_plaintext() {
    schema_or_skip!();
    let mut server = Server::new();
    let (home, port) = (server.folder().to_owned(), server.port);
    for arguments in [
        "req -new -nodes -newkey rsa:2048 -subj /CN=localhost -keyout v1.key -out v1.csr",
        "x509 -req -in v1.csr -signkey v1.key -days 2 -out v1.crt",
        "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-521 -subj /CN=localhost \
         -keyout p521.key -out p521.crt",
    ] {
        output(Command::new("openssl").args(arguments.split_whitespace()).current_dir(&home));
    }
    certify(&home, "plain", None);
    let url = format!("postgres://tester:{PASSWORD}@127.0.0.1:{port}/postgres");
    // Plaintext is welcome in every case, and only the last turns TLS away after the handshake.
    for (certificate, with_tls, expected) in [
        ("v1", "scram-sha-256", "connected"),
        ("p521", "scram-sha-256", "P-521"),
        ("plain", "reject", "rejects connection"),
    ] {
        server.kill();
        let rules = format!(
            "hostssl all all 127.0.0.1/32 {with_tls}\nhostnossl all all 127.0.0.1/32 scram-sha-256\n"
        );
        fs::write(home.join("data/pg_hba.conf"), rules).unwrap();
        server.start(&[
            "ssl=on",
            &format!("ssl_cert_file=../{certificate}.crt"),
            &format!("ssl_key_file=../{certificate}.key"),
        ]);
        let outcome = attempt(&home, &url, &[]);
        assert!(outcome.contains(expected), "{certificate}: {outcome}");
        if expected == "connected" {
            assert_eq!(attempt(&home, &url, &[("PGCHANNELBINDING", "require")]), "connected");
        }
    }
}

#[test]
fn the_variables_and_the_password_file_fill_in_the_url_and_no_error_has_the_password() {
    schema_or_skip!();
    let mut server = Server::new();
    server.start(&[]);
    let (home, port) = (server.folder(), &*server.port.to_string());
    for host in ["127.0.0.1", home.to_str().unwrap()] {
        let variables = [
            ("PGHOST", host),
            ("PGPORT", port),
            ("PGUSER", "tester"),
            ("PGDATABASE", "postgres"),
            ("PGPASSWORD", PASSWORD),
        ];
        assert_eq!(attempt(home, "postgres://", &variables), "connected");
    }
    let closed = free_port();
    for (url, expected) in [
        (format!("tester:{PASSWORD}@127.0.0.1:{closed},127.0.0.1:{port}/postgres"), "connected"),
        (format!("tester:{PASSWORD}@127.0.0.1:{closed}/postgres"), "refused"),
        (format!("tester:{PASSWORD}@127.0.0.1:{port}/absent"), "create that database"),
        (format!("tester:{PASSWORD}x@127.0.0.1:{port}/postgres"), "password authentication failed"),
        (format!("tester:{PASSWORD}/x@127.0.0.1:{port}/postgres"), "percent-encode"),
        (format!("tester@127.0.0.1:{port}/postgres"), "password missing"),
    ] {
        let outcome = attempt(home, &format!("postgres://{url}"), &[]);
        assert!(outcome.contains(expected), "{url}: {outcome}");
    }
    put(home, ".pgpass", format!("127.0.0.1:{port}:*:tester:{PASSWORD}\n"));
    for (mode, expected) in [(0o600, "connected"), (0o644, "password missing")] {
        fs::set_permissions(home.join(".pgpass"), Permissions::from_mode(mode)).unwrap();
        assert!(
            attempt(home, &format!("postgres://tester@127.0.0.1:{port}/postgres"), &[])
                .contains(expected)
        );
    }

    let store = Store::open(server.location()).unwrap();
    assert!(
        !format!("{store:?} {:?} {}", store.memory(in_shop("a")), store.location())
            .contains(PASSWORD)
    );
    assert_eq!(kind(store.memory(Identity::new().agent("a"))), ErrorKind::InvalidInput);
}

#[test]
fn a_role_needs_only_the_rights_that_the_manual_gives_and_a_purge_empties_the_table_files() {
    schema_or_skip!();
    let mut server = Server::new();
    server.start(&[]);
    let superuser = server.location();
    sql(
        &superuser,
        &format!(
            "CREATE ROLE keeper LOGIN PASSWORD '{PASSWORD}'; \
             CREATE ROLE fleet LOGIN PASSWORD '{PASSWORD}'"
        ),
    );
    let open = |role| Store::open(superuser.expose().to_str().unwrap().replace("tester", role));
    assert!(open("keeper").unwrap_err().message().contains("permission denied"));
    sql(&superuser, "CREATE SCHEMA memcore AUTHORIZATION keeper");
    let keeper = open("keeper").unwrap().admin();
    sql(
        &superuser,
        "GRANT USAGE ON SCHEMA memcore TO fleet; GRANT SELECT ON memcore.about TO fleet; \
         GRANT SELECT, INSERT, UPDATE, DELETE ON memcore.rows TO fleet",
    );

    let fleet = open("fleet").unwrap();
    let record =
        fleet.memory(in_shop("a")).unwrap().remember(at("quokka.md", "the wombat")).unwrap();
    sql(&superuser, "ANALYZE");
    fleet.admin().erase(&record).unwrap();
    let is_on_disk = |word: &str| {
        sql(&superuser, "CHECKPOINT");
        Command::new("grep")
            .args(["-rqF", word])
            .arg(server.folder().join("data/base"))
            .status()
            .unwrap()
            .success()
    };
    assert!(is_on_disk("wombat") && is_on_disk("quokka"));
    assert_eq!(kind(fleet.admin().purge()), ErrorKind::Denied);
    keeper.purge().unwrap();
    assert!(!is_on_disk("wombat") && !is_on_disk("quokka"));
    assert_sound(&fleet);
}
