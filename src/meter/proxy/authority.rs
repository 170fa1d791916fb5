//! A certificate authority for one run. Its key never leaves memory, and it can vouch only for
//! the measured hosts' domains.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use parking_lot::Mutex;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CidrSubnet, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, GeneralSubtree, IsCa, KeyPair, KeyUsagePurpose, NameConstraints,
};
use rustls::ServerConfig;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};

const DAY: Duration = Duration::from_hours(24);
/// Longer than any run, and under the 398 days that Apple's verifier allows.
const LIFETIME_DAYS: u32 = 360;
/// Regional patterns match endless names, so the cache of leaves starts over at this size.
const MAX_LEAVES: usize = 256;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub struct Authority {
    name: String,
    issuer: CertifiedIssuer<'static, KeyPair>,
    leaves: Mutex<HashMap<String, Arc<ServerConfig>>>,
}

impl Authority {
    /// `scope` lists the domains and addresses that it may sign for.
    pub fn new(scope: &[&str]) -> Result<Self> {
        // Verifiers look an issuer up by name, so a run inside a run needs a name of its own.
        let name = format!("shim run {:08x}", fastrand::u32(..));
        let mut params = params(&name, Vec::new())?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        params.name_constraints = Some(constraints(scope));
        Ok(Self {
            name,
            issuer: CertifiedIssuer::self_signed(params, KeyPair::generate()?)?,
            leaves: Mutex::default(),
        })
    }

    pub fn certificate(&self) -> CertificateDer<'static> {
        self.issuer.der().clone()
    }

    /// The name under which OpenSSL looks for our certificate in a folder: a hash of the subject's DER,
    /// which is a set that holds the common name in lower case.
    pub fn openssl_file_name(&self) -> String {
        let length = self.name.len() as u8;
        let header = [0x31, length + 9, 0x30, length + 7, 0x06, 0x03, 0x55, 0x04, 0x03, 0x0c, length];
        let hash = digest(&SHA1_FOR_LEGACY_USE_ONLY, &[&header, self.name.as_bytes()].concat());
        let digits: String = hash.as_ref()[..4].iter().rev().map(|byte| format!("{byte:02x}")).collect();
        digits + ".0"
    }

    /// Accepts TLS as `host`, offering HTTP/1.1.
    pub fn server(&self, host: &str) -> Result<Arc<ServerConfig>> {
        let mut leaves = self.leaves.lock();
        if let Some(config) = leaves.get(host) {
            return Ok(config.clone());
        }
        let mut params = params("shim proxy", vec![host.to_owned()])?;
        // Python 3.13 verifies strictly, and refuses a leaf without this.
        params.use_authority_key_identifier_extension = true;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        let leaf = params.signed_by(&key, &self.issuer)?;
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let mut config = ServerConfig::builder_with_provider(super::trust::provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![leaf.into()], key.into())?;
        config.alpn_protocols = vec![super::trust::HTTP_1.to_vec()];
        if leaves.len() == MAX_LEAVES {
            leaves.clear();
        }
        Ok(leaves.entry(host.to_owned()).or_insert(Arc::new(config)).clone())
    }
}

fn params(name: &str, hosts: Vec<String>) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    params.not_before = (SystemTime::now() - DAY).into();
    params.not_after = (SystemTime::now() + DAY * LIFETIME_DAYS).into();
    Ok(params)
}

fn constraints(scope: &[&str]) -> NameConstraints {
    let subnet =
        |address: IpAddr, bits| GeneralSubtree::IpAddress(CidrSubnet::from_addr_prefix(address, bits));
    let subtree = |name: &&str| match name.parse::<IpAddr>() {
        Ok(address) => subnet(address, if address.is_ipv4() { 32 } else { 128 }),
        Err(_) => GeneralSubtree::DnsName((*name).to_owned()),
    };
    let permitted_subtrees: Vec<_> = scope.iter().map(subtree).collect();
    // A kind of name that no constraint mentions is allowed, so addresses must be ruled out.
    let names_an_address = permitted_subtrees.iter().any(|tree| matches!(tree, GeneralSubtree::IpAddress(_)));
    let every_address = [subnet([0_u8; 4].into(), 0), subnet([0_u8; 16].into(), 0)];
    NameConstraints {
        permitted_subtrees,
        excluded_subtrees: if names_an_address { Vec::new() } else { every_address.into() },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn is_accepted(authority: &Authority, host: &'static str) -> bool {
        let (client, server) = tokio::io::duplex(16_384);
        let connector =
            tokio_rustls::TlsConnector::from(super::super::client_config(vec![authority.certificate()]));
        let acceptor = tokio_rustls::TlsAcceptor::from(authority.server(host).unwrap());
        tokio::join!(connector.connect(host.try_into().unwrap(), client), acceptor.accept(server)).0.is_ok()
    }

    #[tokio::test]
    async fn the_authority_cannot_vouch_outside_its_scope() {
        let authority = Authority::new(&["api.example"]).unwrap();
        assert!(is_accepted(&authority, "api.example").await);
        assert!(!is_accepted(&authority, "bank.example").await);
        assert!(!is_accepted(&authority, "192.0.2.1").await);
        let authority = Authority::new(&["api.example", "192.0.2.1"]).unwrap();
        assert!(is_accepted(&authority, "192.0.2.1").await);
        assert!(!is_accepted(&authority, "192.0.2.2").await);
    }
}
