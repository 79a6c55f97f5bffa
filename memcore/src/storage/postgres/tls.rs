//! TLS, with libpq's meaning of each `sslmode`.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::CertificateError::{BadEncoding, Other, UnknownIssuer};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{
    CertificateDer, PrivateKeyDer, ServerName, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode as Negotiation;
use tokio_postgres_rustls::MakeRustlsConnect;
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};

use crate::model::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SslMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl SslMode {
    pub(super) const NAMES: [(&str, Self); 6] = [
        ("disable", Self::Disable),
        ("allow", Self::Allow),
        ("prefer", Self::Prefer),
        ("require", Self::Require),
        ("verify-ca", Self::VerifyCa),
        ("verify-full", Self::VerifyFull),
    ];

    /// Returns the negotiation to try first, followed by any fallback for when the server refuses.
    /// Unlike libpq's, `prefer` has none: a server that has offered TLS is never sent plaintext.
    pub(super) fn attempts(self) -> &'static [Negotiation] {
        match self {
            Self::Disable => &[Negotiation::Disable],
            Self::Allow => &[Negotiation::Disable, Negotiation::Require],
            Self::Prefer => &[Negotiation::Prefer],
            Self::Require | Self::VerifyCa | Self::VerifyFull => &[Negotiation::Require],
        }
    }
}

pub(super) struct TlsSettings {
    pub(super) mode: SslMode,
    pub(super) uses_system_roots: bool,
    pub(super) roots: Option<PathBuf>,
    pub(super) certificate: Option<PathBuf>,
    pub(super) key: Option<PathBuf>,
    pub(super) sends_certificate: bool,
    /// Whether the handshake names the host, which it does unencrypted.
    pub(super) sends_name: bool,
}

impl TlsSettings {
    pub(super) fn connector(&self) -> Result<MakeRustlsConnect> {
        let mut config = self.config()?;
        config.enable_sni = self.sends_name;
        Ok(MakeRustlsConnect::new(config))
    }

    fn config(&self) -> Result<ClientConfig> {
        // Choose the provider explicitly, because the host program may have installed another, or
        // none.
        #[allow(deprecated, reason = "the other provider is a large C library to build")]
        let provider = crypto::ring::default_provider();
        let verifier = Verifier {
            trust: self.trust()?,
            checks_name: self.mode == SslMode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(Arc::new(provider))
            .with_safe_default_protocol_versions()
            .map_err(|cause| {
                Error::storage(format!("TLS cannot be set up: {cause}"))
                    .with_hint("please report this as a bug")
                    .with_source(cause)
            })?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let certificate = self.file(&self.certificate, "postgresql.crt");
        let Some(certificate) = certificate.filter(|_| self.sends_certificate) else {
            return Ok(builder.with_no_client_auth());
        };
        let key = self.file(&self.key, "postgresql.key");
        let key = key.ok_or_else(|| {
            Error::invalid("there is a client certificate but no key")
                .with_hint("name it with sslkey")
        })?;
        let private = PrivateKeyDer::from_pem_file(&key)
            .map_err(|cause| unreadable("sslkey", &key, cause))?;
        let config = builder.with_client_auth_cert(certificates("sslcert", &certificate)?, private);
        config.map_err(|cause| unreadable("sslcert", &certificate, cause))
    }

    /// Returns the configured file, or else libpq's default file if it exists.
    fn file(&self, named: &Option<PathBuf>, default_name: &str) -> Option<PathBuf> {
        if self.mode == SslMode::Disable {
            None
        } else {
            named.clone().or_else(|| default_file(default_name))
        }
    }

    /// Loads the trusted certificates. Returns `None` if any server certificate is accepted.
    fn trust(&self) -> Result<Option<Trust>> {
        let file = self.file(&self.roots, "root.crt").filter(|_| !self.uses_system_roots);
        let certificates = match (self.mode, file) {
            (_, Some(file)) => certificates("sslrootcert", &file)?,
            (SslMode::VerifyFull, None) => rustls_native_certs::load_native_certs().certs,
            // Anyone can get a certificate from a public authority, so the system's roots prove
            // nothing without a check of the host name.
            (SslMode::VerifyCa, None) => {
                return Err(Error::invalid("sslmode verify-ca has no authority to trust")
                    .with_hint("name its file with sslrootcert"));
            }
            (_, None) => return Ok(None),
        };
        if let Some(list) = default_file("root.crl") {
            return Err(Error::invalid(format!(
                "memcore cannot honour the revocation list {list:?}"
            ))
            .with_hint("run it with another home folder, or move that file"));
        }
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        Ok(Some(Trust { roots, certificates }))
    }
}

fn default_file(name: &str) -> Option<PathBuf> {
    let folder = if cfg!(windows) {
        dirs::config_dir()?.join("postgresql")
    } else {
        dirs::home_dir()?.join(".postgresql")
    };
    Some(folder.join(name)).filter(|file| file.exists())
}

fn certificates(parameter: &str, file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(certificates) if certificates.is_empty() => {
            Err(unreadable(parameter, file, "it holds no certificate"))
        }
        read => read.map_err(|cause| unreadable(parameter, file, cause)),
    }
}

fn unreadable(parameter: &str, file: &Path, cause: impl Display) -> Error {
    Error::invalid(format!("the {parameter} {file:?} cannot be used: {cause}"))
        .with_hint("name an unencrypted PEM file")
}

#[derive(Debug)]
struct Trust {
    roots: RootCertStore,
    certificates: Vec<CertificateDer<'static>>,
}

#[derive(Debug)]
struct Verifier {
    trust: Option<Trust>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if let Some(Trust { roots, certificates }) = &self.trust {
            let parsed = ParsedCertificate::try_from(own)?;
            match verify_server_cert_signed_by_trust_anchor(
                &parsed,
                roots,
                intermediates,
                now,
                self.algorithms.all,
            ) {
                // A self-signed certificate that is itself trusted needs no chain. Its dates are
                // checked first.
                Err(rustls::Error::InvalidCertificate(Other(_) | UnknownIssuer))
                    if certificates.contains(own) => {}
                verdict => verdict?,
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        // rustls would read the key itself, but not from a certificate of version 1, which OpenSSL
        // makes by default.
        let key = Certificate::from_der(certificate)
            .and_then(|parsed| parsed.tbs_certificate.subject_public_key_info.to_der())
            .map_err(|_| BadEncoding)?;
        let key = SubjectPublicKeyInfoDer::from(key);
        crypto::verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
