//! One request to a memcore server, with the token that the environment gives.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use memcore::{Error, ErrorKind, Location, Result};
use serde_json::Value;
use ureq::http::{Request, Uri};
use ureq::tls::{Certificate, TlsConfig};

use crate::failure::{denied, invalid};
use crate::options::token_variables;

const ANSWER_BYTES: u64 = 1 << 30;

pub(super) type Headers = Vec<(String, String)>;

pub(super) struct Connection {
    agent: ureq::Agent,
    url: String,
    secret: String,
}

/// What a server sent back.
pub(super) struct Response {
    pub(super) status: u16,
    /// The key of the session that the request opened.
    pub(super) session: Option<String>,
    pub(super) outcome: Result<Value>,
}

impl Connection {
    /// Checks the address and reads the token. It connects to nothing yet.
    pub(super) fn new(location: &Location) -> Result<Self> {
        let url = location.expose().to_string_lossy().trim_end_matches('/').to_owned();
        let parsed = url.parse::<Uri>().ok().filter(|_| !url.contains(['@', '?', '#']));
        let host = parsed.as_ref().and_then(Uri::host).ok_or_else(|| {
            invalid("the server's address is malformed")
                .with_hint("write it as https://HOST, and put the token in MEMCORE_TOKEN")
        })?;
        let is_local = host == "localhost"
            || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
        let is_encrypted = url.starts_with("https:");
        if !is_encrypted && !is_local {
            return Err(invalid(format!("the token would travel to {host} unencrypted"))
                .with_hint("use https://"));
        }
        let secret = secret()?;
        // A redirect could take the session's key and the notes elsewhere.
        let mut config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("memcore/", env!("CARGO_PKG_VERSION")));
        if is_local {
            config = config.proxy(None);
        }
        if is_encrypted {
            config = config.tls_config(tls());
        }
        Ok(Self { agent: config.build().new_agent(), url, secret })
    }

    /// Posts `body`, or with none gets the path. It fails only if no answer came from memcore:
    /// with `Storage` if the request cannot have arrived, and otherwise with `OutcomeUnknown`.
    pub(super) fn send(
        &self,
        path: &str,
        headers: &Headers,
        body: Option<&Value>,
        timeout: Duration,
    ) -> Result<Response> {
        let unanswered = |cause: &dyn std::fmt::Display| {
            let cause = format!("no answer came from {}: {cause}", self.url);
            Error::new(ErrorKind::OutcomeUnknown, cause)
                .with_hint("check the address, and that `memcore serve` runs there")
        };
        let mut request = Request::builder()
            .method(if body.is_some() { "POST" } else { "GET" })
            .uri(format!("{}/v1/{path}", self.url))
            .header("authorization", format!("Bearer {}", self.secret))
            .header("content-type", "application/json");
        for (name, value) in headers {
            request = request.header(name, value);
        }
        let sent = match body {
            Some(body) => self.run(request.body(body.to_string()), timeout),
            None => self.run(request.body(()), timeout),
        };
        let mut response = sent.map_err(|cause| match is_unsent(&cause) {
            true => harmless(&unanswered(&cause)),
            false => unanswered(&cause),
        })?;
        let status = response.status().as_u16();
        let session = response.headers().get("memcore-session").and_then(|it| it.to_str().ok());
        let session = session.map(str::to_owned);
        let bytes = response.body_mut().with_config().limit(ANSWER_BYTES).read_to_vec();
        let answer = serde_json::from_slice(&bytes.map_err(|it| unanswered(&it))?).ok();
        let outcome = match answer {
            Some(answer) if status == 200 => Some(Ok(answer)),
            answer => answer.and_then(|it: Value| error(&it["error"])).map(Err),
        };
        let outcome = outcome.ok_or_else(|| unanswered(&format!("something said {status}")))?;
        Ok(Response { status, session, outcome })
    }

    fn run(
        &self,
        request: ureq::http::Result<Request<impl ureq::AsSendBody>>,
        timeout: Duration,
    ) -> Result<ureq::http::Response<ureq::Body>, ureq::Error> {
        self.agent.run(self.agent.configure_request(request?).timeout_global(Some(timeout)).build())
    }
}

fn is_unsent(failure: &ureq::Error) -> bool {
    match failure {
        ureq::Error::Io(cause) => cause.kind() == std::io::ErrorKind::ConnectionRefused,
        other => matches!(other, ureq::Error::HostNotFound | ureq::Error::ConnectionFailed),
    }
}

/// Returns a failure to get an answer as one that has written nothing.
pub(super) fn harmless(failure: &Error) -> Error {
    let error = Error::new(ErrorKind::Storage, failure.cause_text());
    failure.hint().into_iter().fold(error, Error::with_hint)
}

/// Rebuilds an error with its kind. The command to run next goes into its hint.
fn error(fields: &Value) -> Option<Error> {
    let kind = serde_json::from_value(fields["kind"].clone()).unwrap_or(ErrorKind::Storage);
    let message = fields["message"].as_str()?;
    let Some(hint) = fields["hint"].as_str() else { return Some(Error::new(kind, message)) };
    let cause = message.strip_suffix(hint).map_or(message, |it| it.trim_end_matches([';', ' ']));
    let next = match (fields["clashes"][0]["id"].as_str(), fields["current"]["id"].as_str()) {
        (Some(clash), _) => format!(" (`--resolve {clash:.12}=ours`)"),
        (None, Some(current)) => format!(" (`memcore show {current:.12}`)"),
        (None, None) => String::new(),
    };
    Some(Error::new(kind, cause).with_hint(format!("{hint}{next}")))
}

fn secret() -> Result<String> {
    let secret = match token_variables() {
        [Some(secret), _] => secret.to_string_lossy().into_owned(),
        [None, Some(file)] => std::fs::read_to_string(file).map_err(|cause| {
            denied(format!("the file that MEMCORE_TOKEN_FILE names cannot be read: {cause}"))
                .with_hint("correct it, or set MEMCORE_TOKEN")
        })?,
        [None, None] => {
            return Err(denied("the store is a server, and there is no token for it")
                .with_hint("set MEMCORE_TOKEN, or MEMCORE_TOKEN_FILE"));
        }
    };
    match secret.trim() {
        secret if secret.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(secret.to_owned()),
        _ => Err(denied("the token is malformed").with_hint("give the secret alone, on one line")),
    }
}

/// Trusts the system's authorities, or those that `SSL_CERT_FILE` names.
fn tls() -> TlsConfig {
    let roots = rustls_native_certs::load_native_certs().certs;
    #[allow(deprecated, reason = "the other provider is a large C library to build")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    TlsConfig::builder()
        .root_certs(roots.iter().map(|root| Certificate::from_der(root).to_owned()).into())
        .unversioned_rustls_crypto_provider(provider)
        .build()
}
