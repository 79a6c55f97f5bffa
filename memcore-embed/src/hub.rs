//! Fetching files from huggingface.co. No other module touches the network.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;
use ring::digest::{self, SHA256};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::recipe;
use crate::source::is_plain;

/// How long the hub may be silent. A mirror may first have to fetch the file itself.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Hub {
    pub address: String,
    agent: Agent,
}

/// The files that are needed of one commit of a model.
pub struct Listing {
    name: String,
    commit: String,
    pub files: Vec<Entry>,
}

#[derive(Deserialize)]
pub struct Entry {
    pub path: String,
    #[serde(default)]
    pub size: u64,
    lfs: Option<Large>,
}

#[derive(Deserialize)]
struct Large {
    /// The file's SHA-256.
    oid: String,
}

#[derive(Deserialize)]
struct Revision {
    sha: String,
}

impl Hub {
    pub fn new() -> Self {
        let address = std::env::var("HF_ENDPOINT").ok().filter(|it| !it.is_empty());
        let address = address.as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/');
        let roots = rustls_native_certs::load_native_certs().certs;
        let roots: Vec<_> = roots.iter().map(|it| Certificate::from_der(it).to_owned()).collect();
        #[allow(deprecated, reason = "the other provider is a large C library to build")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::new_with_certs(&roots))
            .unversioned_rustls_crypto_provider(Arc::new(provider));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .https_only(address.starts_with("https:"))
            .user_agent(concat!("memcore-embed/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(PATIENCE))
            .timeout_per_read(Some(PATIENCE));
        Self { address: address.to_owned(), agent: config.build().new_agent() }
    }

    /// Lists one commit, so that a push during the download cannot mix two versions.
    pub fn list(&self, name: &str) -> Result<Listing> {
        let Revision { sha: commit } = self.json(&format!("api/models/{name}/revision/main"))?;
        ensure!(is_plain(&commit), "the hub gave {commit:?} as its commit");
        let mut files: Vec<Entry> =
            self.json(&format!("api/models/{name}/tree/{commit}?recursive=true"))?;
        files.retain(|file| recipe::is_wanted(&file.path));
        for needed in recipe::REQUIRED {
            ensure!(
                files.iter().any(|file| file.path == needed),
                "it has no {needed}; choose a sentence-transformers model with safetensors weights"
            );
        }
        Ok(Listing { name: name.to_owned(), commit, files })
    }

    /// Saves a file under `folder`, and checks it against the listing.
    pub fn fetch(
        &self,
        of: &Listing,
        file: &Entry,
        folder: &Path,
        bar: &ProgressBar,
    ) -> Result<()> {
        let Entry { path, size, lfs } = file;
        let body = self.get(&format!("{}/resolve/{}/{path}", of.name, of.commit))?;
        let target = folder.join(path);
        let save = || -> io::Result<_> {
            target.parent().map(fs::create_dir_all).transpose()?;
            let mut out = Hashing(File::create(&target)?, digest::Context::new(&SHA256));
            let mut body = bar.wrap_read(body.into_reader().take(size.saturating_add(1)));
            let length = io::copy(&mut body, &mut out)?;
            out.0.sync_all()?;
            Ok((length, out.1.finish()))
        };
        let (length, digest) = save().with_context(|| format!("{path} was not saved"))?;
        let digest: String = digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        ensure!(
            length == *size && lfs.as_ref().is_none_or(|it| it.oid == digest),
            "{path} is not the file that the hub listed; try again"
        );
        Ok(())
    }

    fn get(&self, path: &str) -> Result<Body> {
        match self.agent.get(format!("{}/{path}", self.address)).call() {
            Ok(response) => Ok(response.into_body()),
            // The hub answers alike for a model that is missing and one that needs a login.
            Err(ureq::Error::StatusCode(status @ (401 | 403 | 404))) => bail!(
                "{} has no such public model (HTTP {status}); check the name, or use a folder",
                self.address
            ),
            Err(cause) => bail!("the request to {} failed: {cause}", self.address),
        }
    }

    fn json<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        serde_json::from_slice(&self.get(path)?.read_to_vec()?)
            .with_context(|| format!("{} does not answer as a model hub does", self.address))
    }
}

struct Hashing(File, digest::Context);

impl Write for Hashing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.0.write(bytes)?;
        self.1.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
