//! Connection settings, parsed from a URL and the `PG*` variables as libpq parses them.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use tokio_postgres::config::ChannelBinding;

use super::tls::{SslMode, TlsSettings};
use crate::model::{Error, Result, Url, quoted};

/// Each URL parameter, and the environment variable that is its fallback.
const PARAMETERS: [(&str, &str); 20] = [
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslsni", "PGSSLSNI"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("application_name", "PGAPPNAME"),
    ("options", "PGOPTIONS"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("schema", "MEMCORE_PG_SCHEMA"),
    ("pool_size", "MEMCORE_PG_POOL_SIZE"),
];
/// Variables that ask libpq for checks that memcore does not make, or send it to another server.
/// Each is listed with the values that do neither.
const UNSUPPORTED_VARIABLES: [(&str, &[&str]); 9] = [
    ("PGSERVICE", &[]),
    ("PGHOSTADDR", &[]),
    ("PGREQUIRESSL", &["0"]),
    ("PGSSLMINPROTOCOLVERSION", &["TLSv1", "TLSv1.1", "TLSv1.2"]),
    ("PGSSLCRL", &[]),
    ("PGSSLCRLDIR", &[]),
    ("PGGSSENCMODE", &["disable", "prefer"]),
    ("PGREQUIREAUTH", &[]),
    ("PGREQUIREPEER", &[]),
];
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];
/// PostgreSQL truncates longer names, so two stores could end up sharing a schema.
const SCHEMA_BYTES: usize = 63;

pub(super) struct Settings {
    /// The addresses to try, in order.
    pub(super) addresses: Vec<Address>,
    pub(super) database: String,
    pub(super) user: String,
    pub(super) password: Option<String>,
    pub(super) passfile: Option<PathBuf>,
    pub(super) tls: TlsSettings,
    pub(super) channel_binding: ChannelBinding,
    pub(super) connect_timeout: Duration,
    pub(super) application_name: String,
    pub(super) options: Option<String>,
    /// Whether to skip standby servers.
    pub(super) needs_primary: bool,
    pub(super) schema: String,
    pub(super) pool_size: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Address {
    /// A name, an IP address, or the folder of a Unix socket.
    pub(super) host: String,
    pub(super) port: u16,
}

impl Address {
    pub(super) fn unix_socket(&self) -> Option<PathBuf> {
        self.host
            .starts_with('/')
            .then(|| PathBuf::from(format!("{}/.s.PGSQL.{}", self.host, self.port)))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} port {}", self.host.escape_debug(), self.port)
    }
}

/// The parameters that were supplied, by name. Errors never quote a value, because a stray
/// character in the URL can put part of a password in any parameter.
struct Parameters(HashMap<&'static str, String>);

impl Parameters {
    fn in_url(url: &Url<'_>) -> Result<Self> {
        let (hosts, ports): (Vec<_>, Vec<_>) = url.hosts.split(',').map(host_and_port).unzip();
        let (hosts, ports) = (hosts.join(","), ports.join(","));
        let mut pairs = vec![
            ("host", &*hosts),
            ("dbname", url.database),
            ("user", url.user),
            ("password", url.password),
        ];
        pairs.extend(ports.contains(|c| c != ',').then_some(("port", &*ports)));
        let mut follows_password = false;
        for (index, pair) in url.query.split('&').filter(|pair| !pair.is_empty()).enumerate() {
            let (key, value) = pair.split_once('=').unzip();
            let known = PARAMETERS.iter().map(|(known, _)| *known).find(|it| Some(*it) == key);
            // What follows a password may be the rest of it, after an `&` that was not encoded.
            let unknown = || unknown_parameter(index + 1, key.filter(|_| !follows_password));
            let (key, value) = known.zip(value).ok_or_else(unknown)?;
            // An unset variable in a script must not turn a strict mode into the default.
            if key == "sslmode" && value.is_empty() {
                return Err(invalid_parameter(key, "given a value"));
            }
            follows_password |= key == "password";
            pairs.push((key, value));
        }

        let mut parameters = HashMap::new();
        for (key, value) in pairs {
            let value = percent_encoding::percent_decode_str(value)
                .decode_utf8()
                .ok()
                .filter(|text| !text.contains('\0'));
            let value = value.ok_or_else(|| invalid_parameter(key, "UTF-8 text with no NUL"))?;
            if !value.is_empty() {
                parameters.insert(key, value.into_owned());
            }
        }
        Ok(Self(parameters))
    }

    fn text(&mut self, key: &str) -> Option<String> {
        self.0.remove(key)
    }

    fn file(&mut self, key: &str) -> Option<PathBuf> {
        // The file is read again later, perhaps after the process has changed directory.
        self.text(key).map(|file| std::path::absolute(&file).unwrap_or_else(|_| file.into()))
    }

    fn number(&mut self, key: &str) -> Result<Option<u32>> {
        self.text(key)
            .map(|text| text.parse().map_err(|_| invalid_parameter(key, "a whole number")))
            .transpose()
    }

    fn choice<T: Copy>(&mut self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        let wanted =
            format!("{}{}", if names.len() > 1 { "one of " } else { "" }, names.join(", "));
        let chosen = |text| {
            let choice = choices.iter().find(|(name, _)| *name == text).map(|(_, choice)| *choice);
            choice.ok_or_else(|| invalid_parameter(key, &wanted))
        };
        self.text(key).map(chosen).transpose()
    }

    fn addresses(&mut self) -> Result<Vec<Address>> {
        let (hosts, ports) =
            (self.text("host").unwrap_or_default(), self.text("port").unwrap_or_default());
        let port = |text: &str| if text.is_empty() { Ok(5432) } else { text.parse() };
        let ports = ports.split(',').map(port).collect::<Result<Vec<u16>, _>>();
        let ports =
            ports.ok().filter(|ports| ports.len() == 1 || ports.len() == hosts.split(',').count());
        let ports = ports.ok_or_else(|| {
            invalid_parameter("port", "a number up to 65535, or one for each host")
        })?;
        let address = |(host, &port): (&str, _)| {
            let at = |host: &str| Address { host: host.to_owned(), port };
            let mut local = SOCKET_FOLDERS.map(at).into_iter();
            match host {
                "" => local
                    .find(|at| at.unix_socket().is_some_and(|file| file.exists()))
                    .unwrap_or(at("localhost")),
                _ => at(host),
            }
        };
        Ok(hosts.split(',').zip(ports.iter().cycle()).map(address).collect())
    }
}

fn host_and_port(text: &str) -> (&str, &str) {
    match text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, port)) => (host, port.strip_prefix(':').unwrap_or(port)),
        None => text.split_once(':').unwrap_or((text, "")),
    }
}

fn unknown_parameter(position: usize, name: Option<&str>) -> Error {
    let which = name.map_or_else(|| format!("number {position}"), quoted);
    let known = PARAMETERS.map(|(known, _)| known).join(", ");
    Error::invalid(format!("memcore does not know the URL's parameter {which}"))
        .with_hint(format!("write each as NAME=VALUE, and use only {known}"))
}

fn invalid_parameter(key: &str, wanted: &str) -> Error {
    let variable =
        PARAMETERS.iter().find(|(known, _)| *known == key).map_or("", |(_, variable)| variable);
    Error::invalid(format!("PostgreSQL's {key} must be {wanted}"))
        .with_hint(format!("correct it in the URL or in {variable}"))
}

impl Settings {
    pub(super) fn read(url: &Url<'_>, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let variable = |name| variable(name).filter(|value| !value.is_empty());
        let mut parameters = Parameters::in_url(url)?;
        for (key, name) in PARAMETERS {
            if let Some(value) = variable(name) {
                parameters.0.entry(key).or_insert(value);
            }
        }

        let user = parameters
            .text("user")
            .or_else(|| whoami::username().ok())
            .ok_or_else(|| invalid_parameter("user", "named"))?;
        let schema = parameters.text("schema").unwrap_or_else(|| "memcore".to_owned());
        if schema.len() > SCHEMA_BYTES {
            return Err(invalid_parameter("schema", &format!("at most {SCHEMA_BYTES} bytes long")));
        }
        let addresses = parameters.addresses()?;
        let uses_system_roots =
            parameters.0.get("sslrootcert").is_some_and(|file| file == "system");
        let modes = if uses_system_roots { &SslMode::NAMES[5..] } else { &SslMode::NAMES };
        let bindings = [
            ("disable", ChannelBinding::Disable),
            ("prefer", ChannelBinding::Prefer),
            ("require", ChannelBinding::Require),
        ];
        let targets = [("any", false), ("read-write", true), ("primary", true)];
        parameters.choice("sslnegotiation", &[("postgres", ())])?;
        let settings = Self {
            database: parameters.text("dbname").unwrap_or_else(|| user.clone()),
            password: parameters.text("password"),
            passfile: parameters.file("passfile"),
            tls: TlsSettings {
                mode: parameters.choice("sslmode", modes)?.unwrap_or(if uses_system_roots {
                    SslMode::VerifyFull
                } else {
                    SslMode::Prefer
                }),
                uses_system_roots,
                roots: parameters.file("sslrootcert").filter(|_| !uses_system_roots),
                certificate: parameters.file("sslcert"),
                key: parameters.file("sslkey"),
                sends_certificate: parameters
                    .choice("sslcertmode", &[("disable", false), ("allow", true)])?
                    .unwrap_or(true),
                sends_name: parameters
                    .choice("sslsni", &[("0", false), ("1", true)])?
                    .unwrap_or(true),
            },
            channel_binding: parameters
                .choice("channel_binding", &bindings)?
                .unwrap_or(ChannelBinding::Prefer),
            connect_timeout: Duration::from_secs(
                parameters.number("connect_timeout")?.filter(|&n| n > 0).unwrap_or(10).into(),
            ),
            application_name: parameters
                .text("application_name")
                .unwrap_or_else(|| "memcore".to_owned()),
            options: parameters.text("options"),
            needs_primary: parameters
                .choice("target_session_attrs", &targets)?
                .unwrap_or(addresses.len() > 1),
            pool_size: match parameters.number("pool_size")? {
                Some(0) => return Err(invalid_parameter("pool_size", "at least 1")),
                size => size.unwrap_or(10) as usize,
            },
            addresses,
            user,
            schema,
        };
        let unsupported = UNSUPPORTED_VARIABLES
            .iter()
            .find(|(name, lax)| variable(name).is_some_and(|value| !lax.contains(&&*value)));
        match unsupported {
            Some((name, _)) => Err(Error::invalid(format!("memcore cannot honour {name}"))
                .with_hint("unset it, and put the host and an sslmode in the URL")),
            None => Ok(settings),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{ErrorKind, Location};

    fn read(url: &str, variables: &[(&str, &str)]) -> Result<Settings> {
        let variable = |name: &str| {
            variables.iter().find(|(set, _)| *set == name).map(|(_, value)| value.to_string())
        };
        Settings::read(&Location::from(url).url()?.unwrap(), variable)
    }

    fn addresses(settings: &Settings) -> Vec<String> {
        settings.addresses.iter().map(Address::to_string).collect()
    }

    #[test]
    fn the_url_comes_before_the_variables() {
        let variables = [
            ("PGHOST", "other"),
            ("PGPORT", "6432"),
            ("PGPASSWORD", "from-env"),
            ("PGSSLMODE", "require"),
        ];
        let settings = read("postgres://a%40b:p%2Fw@db/my%20app?schema=Team", &variables).unwrap();
        assert_eq!(addresses(&settings), ["db port 6432"]);
        assert_eq!(
            [&settings.user, &settings.database, &settings.schema],
            ["a@b", "my app", "Team"]
        );
        assert_eq!(
            (settings.password.as_deref(), settings.tls.mode),
            (Some("p/w"), SslMode::Require)
        );

        let settings = read("postgres://ann@", &variables).unwrap();
        assert_eq!(
            (addresses(&settings), &*settings.database),
            (vec!["other port 6432".to_owned()], "ann")
        );
        assert_eq!(settings.password.as_deref(), Some("from-env"));
    }

    #[test]
    fn hosts_may_be_several_or_ipv6_or_a_socket() {
        let settings = read("postgres://u@one:1,[::1]:2,%2Frun%2Fpg/app", &[]).unwrap();
        assert_eq!(addresses(&settings), ["one port 1", "::1 port 2", "/run/pg port 5432"]);
        assert!(settings.needs_primary);
    }

    #[test]
    fn a_stricter_variable_is_refused_and_not_ignored() {
        assert!(
            read("postgres://u@db", &[("PGREQUIRESSL", "1")])
                .err()
                .unwrap()
                .message()
                .contains("PGREQUIRESSL")
        );
        assert!(read("postgres://u@db", &[("PGGSSENCMODE", "disable")]).is_ok());
    }

    #[test]
    fn no_variable_is_ignored_because_the_url_names_a_host() {
        for (name, value) in [
            ("PGSERVICE", "production"),
            ("PGHOSTADDR", "192.0.2.1"),
            ("PGSSLCERTMODE", "require"),
            ("PGSSLNEGOTIATION", "direct"),
        ] {
            let error = read("postgres://u@db/app", &[(name, value)]).err().unwrap();
            assert!(error.message().contains(name), "{error}");
        }
        let lax =
            [("PGSSLCERTMODE", "disable"), ("PGSSLNEGOTIATION", "postgres"), ("PGSSLSNI", "0")];
        let tls = read("postgres://u@db/app", &lax).unwrap().tls;
        assert!(!tls.sends_certificate && !tls.sends_name);
    }

    #[test]
    fn an_unknown_parameter_is_named_unless_it_may_be_part_of_a_password() {
        for (query, named) in [
            ("schema=a&pgbouncer=true", "parameter \"pgbouncer\""),
            ("sslmod=require&password=a", "parameter \"sslmod\""),
            ("password=a&hunter2=b", "parameter number 2"),
            ("hunter2", "parameter number 1"),
            ("sslmode=", "sslmode must be given a value"),
        ] {
            let error = read(&format!("postgres://u@db/app?{query}"), &[]).err().unwrap();
            assert!(error.cause_text().contains(named), "{error}");
        }
    }

    #[test]
    fn a_bad_setting_is_named_and_never_quoted() {
        for (url, named) in [
            ("postgres://u@db:hunter2/app", "port"),
            ("postgres://u@db/app?sslmode=hunter2", "sslmode"),
            ("postgres://u@db/app?sslmode=require&sslrootcert=system", "verify-full"),
            ("postgres://u@db/app?password=a&hunter2=b", "does not know"),
            ("postgres://u:hunter2%ff@db/app", "password"),
            ("postgres://u@db/app?pool_size=0", "pool_size"),
            (&format!("postgres://u@db/app?schema={}", "s".repeat(64)), "63 bytes"),
            ("postgres://u@/app", "PGSERVICE"),
        ] {
            let error = read(url, &[("PGSERVICE", "production")]).err().unwrap();
            assert_eq!(error.kind(), ErrorKind::InvalidInput);
            assert!(
                error.message().contains(named) && !error.message().contains("hunter2"),
                "{error}"
            );
        }
    }
}
