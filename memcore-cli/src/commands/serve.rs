//! Serving the store over HTTP.

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use memcore_host::Access;
use memcore_server::{Limits, Server, Settings, Stop};
use serde_json::json;

use crate::context::Context;
use crate::failure::Outcome;
use crate::output::emit;

/// Serve the store over HTTP, to callers who have a token
///
/// It is for sandboxes, other languages and other machines. `memcore token create` makes their
/// tokens. It logs each request on standard error, and stops gracefully on SIGINT or SIGTERM.
#[derive(Args)]
pub struct Serve {
    /// The address. One that is not loopback needs TLS or --behind-proxy
    #[arg(long, value_name = "IP:PORT", default_value_t = Settings::default().listen)]
    listen: SocketAddr,
    /// The certificate chain, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// A proxy in front of it provides TLS, and nothing else can reach it
    #[arg(long)]
    behind_proxy: bool,
    /// A name that it answers to, besides loopback's and its own address (repeatable)
    #[arg(long = "host", value_name = "NAME")]
    hosts: Vec<String>,
    /// Serve /metrics to anyone, and not only to an operator's token
    #[arg(long)]
    public_metrics: bool,
    /// The most requests a second, for each token
    #[arg(long, value_name = "N", default_value_t = Limits::DEFAULT.rate)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    max_rate: u32,
    /// The most requests under way, for each token
    #[arg(long, value_name = "N", default_value_t = Limits::DEFAULT.concurrency)]
    #[arg(value_parser = value_parser!(u16).range(1..))]
    max_concurrency: u16,
    /// The most bytes in a request's body
    #[arg(long, value_name = "N", default_value_t = Limits::DEFAULT.body_bytes)]
    max_body_bytes: usize,
    /// How long to wait for a slow or idle client
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u64).range(1..=3600))]
    #[arg(default_value_t = Limits::DEFAULT.client_timeout.as_secs())]
    client_timeout: u64,
}

impl Serve {
    pub fn run(self, context: &Context) -> Outcome {
        context.require_operator()?;
        let mut settings = Settings::default();
        settings.listen = self.listen;
        settings.tls = self.tls_cert.zip(self.tls_key);
        settings.is_behind_proxy = self.behind_proxy;
        settings.hosts = self.hosts;
        settings.has_public_metrics = self.public_metrics;
        settings.limits.rate = self.max_rate;
        settings.limits.concurrency = self.max_concurrency;
        settings.limits.body_bytes = self.max_body_bytes;
        settings.limits.client_timeout = Duration::from_secs(self.client_timeout);

        let server = Server::bind(settings)?;
        let (store, url) = (context.store(Access::Write)?, server.url());
        emit(context.options.json, &json!({"url": url}), |out, _| {
            writeln!(out, "Listening on {url}")
        })?;
        Ok(server.run(store, Stop::new())?)
    }
}
