//! The certificates that an upstream is checked against. Nothing here can turn the check off.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme,
};

/// The names of the two versions of HTTP in a TLS handshake.
pub(super) const HTTP_1: &[u8] = b"http/1.1";
pub(super) const HTTP_2: &[u8] = b"h2";

pub type Certificates = Vec<CertificateDer<'static>>;

/// The certificates of a PEM file. A private key beside them is left behind.
pub fn read_certificates(path: &Path) -> io::Result<Certificates> {
    rustls_pemfile::certs(&mut BufReader::new(File::open(path)?)).collect()
}

pub fn to_pem<'a>(certificates: impl IntoIterator<Item = &'a CertificateDer<'static>>) -> String {
    let mut pem = String::new();
    for certificate in certificates {
        pem.push_str("-----BEGIN CERTIFICATE-----\n");
        for line in certificate.chunks(48) {
            BASE64_STANDARD.encode_string(line, &mut pem);
            pem.push('\n');
        }
        pem.push_str("-----END CERTIFICATE-----\n");
    }
    pem
}

pub(super) fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::aws_lc_rs::default_provider().into()
}

pub fn client_config(roots: Certificates) -> Arc<ClientConfig> {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(roots.iter().cloned());
    let builder = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .expect("aws-lc-rs has both versions of TLS");
    let builder = match WebPkiServerVerifier::builder_with_provider(store.into(), provider()).build() {
        Ok(usual) => {
            builder.dangerous().with_custom_certificate_verifier(Arc::new(Verifier { usual, roots }))
        }
        // There is no root at all, so nothing is trusted.
        Err(_) => builder.with_root_certificates(RootCertStore::empty()),
    };
    let mut config = builder.with_no_client_auth();
    config.alpn_protocols = vec![HTTP_1.to_vec()];
    Arc::new(config)
}

/// The usual check, and one more case that OpenSSL and Node accept: a server whose certificate is
/// itself a trusted root. `openssl req -x509` makes such a certificate, and gateways use them.
#[derive(Debug)]
struct Verifier {
    usual: Arc<WebPkiServerVerifier>,
    roots: Certificates,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.usual.verify_server_cert(leaf, chain, name, ocsp, now) {
            // webpki gives this error only after it has checked the dates.
            Err(Error::InvalidCertificate(CertificateError::Other(OtherError(cause))))
                if cause.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity) =>
            {
                if !self.roots.iter().any(|root| root.as_ref() == leaf.as_ref()) {
                    return Err(CertificateError::UnknownIssuer.into());
                }
                verify_server_name(&ParsedCertificate::try_from(leaf)?, name)
                    .map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls12_signature(message, leaf, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls13_signature(message, leaf, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, date_time_ymd};

    use super::*;

    fn self_signed(last_year: i32) -> CertificateDer<'static> {
        let mut params = CertificateParams::new(["gateway.example".to_owned()]).unwrap();
        (params.is_ca, params.not_after) =
            (IsCa::Ca(BasicConstraints::Unconstrained), date_time_ymd(last_year, 1, 1));
        params.self_signed(&KeyPair::generate().unwrap()).unwrap().into()
    }

    #[test]
    fn a_self_signed_server_is_trusted_only_if_it_is_listed_current_and_rightly_named() {
        let (listed, expired, stranger) = (self_signed(2999), self_signed(2001), self_signed(2999));
        let roots = vec![listed.clone(), expired.clone()];
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.clone());
        let verifier = Verifier {
            usual: WebPkiServerVerifier::builder_with_provider(store.into(), provider()).build().unwrap(),
            roots,
        };
        let accepts = |leaf, name: &str| {
            verifier.verify_server_cert(leaf, &[], &name.try_into().unwrap(), &[], UnixTime::now()).is_ok()
        };
        assert!(accepts(&listed, "gateway.example"));
        assert!(!accepts(&listed, "bank.example"));
        assert!(!accepts(&expired, "gateway.example"));
        assert!(!accepts(&stranger, "gateway.example"));
    }
}
