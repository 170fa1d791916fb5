//! The certificates that the user trusts, for the child's bundles and for our own upstream.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::agent::Client;
use crate::environment::Environment;
use crate::files;
use crate::meter::launch::variables::{ADDS_ROOTS, REPLACES_ROOTS};
use crate::meter::proxy::{Certificates, read_certificates};

pub(super) struct Roots {
    /// The system's or those of `SSL_CERT_FILE`, apart from any that are in `extra`.
    pub base: Certificates,
    /// Those of the user's other files.
    pub extra: Certificates,
    pub warnings: Vec<String>,
}

impl Roots {
    pub fn read(environment: &Environment) -> Self {
        let mut roots =
            Self { base: Vec::new(), extra: from_aws_settings(environment), warnings: Vec::new() };
        let mut read_before: Vec<(PathBuf, Certificates)> = Vec::new();
        for name in REPLACES_ROOTS.into_iter().chain(ADDS_ROOTS) {
            let Some(path) = environment.var(name).map(|path| environment.cwd().join(path)) else { continue };
            let read = read_before
                .iter()
                .find(|(known, _)| *known == path)
                .map_or_else(|| read_certificates(&path), |(_, known)| Ok(known.clone()));
            match read {
                Ok(certificates) if certificates.is_empty() => {
                    roots.warn(name, &path, "it holds no PEM certificate")
                }
                Ok(certificates) => {
                    if name == "SSL_CERT_FILE" { &mut roots.base } else { &mut roots.extra }
                        .extend(certificates.iter().cloned());
                    read_before.push((path, certificates));
                }
                Err(cause) => roots.warn(name, &path, &cause.to_string()),
            }
        }
        if roots.base.is_empty() {
            roots.base = system();
        }
        let mut seen = HashSet::new();
        roots.extra.retain(|certificate| seen.insert(certificate.clone()));
        roots.base.retain(|certificate| !seen.contains(certificate));
        roots
    }

    fn warn(&mut self, name: &str, path: &std::path::Path, cause: &str) {
        self.warnings.push(format!(
            "{name} names {}, which was not used: {cause}. Mend the file or unset the variable.",
            path.display()
        ));
    }
}

/// One bundle file is read where there is one, since the child is waiting.
fn system() -> Certificates {
    #[cfg(all(unix, not(target_os = "macos")))]
    if let Some(Ok(bundle)) = openssl_probe::probe().cert_file.map(|path| read_certificates(&path))
        && !bundle.is_empty()
    {
        return bundle;
    }
    rustls_native_certs::load_native_certs().certs
}

/// What the child trusts by itself, so that only we need it: `SSL_CERT_DIR`, and Mozilla's roots,
/// which Node and Python's certifi carry with them. `SSL_CERT_FILE` replaces those, except for Node.
pub(super) fn beyond_files(client: Option<Client>, environment: &Environment) -> Certificates {
    let folders = environment.var("SSL_CERT_DIR").into_iter().flat_map(std::env::split_paths);
    let mut roots: Certificates = folders
        .flat_map(|folder| rustls_native_certs::load_certs_from_paths(None, Some(&folder)).certs)
        .collect();
    if environment.var("SSL_CERT_FILE").is_none() || matches!(client, Some(Client::Claude | Client::Gemini)) {
        roots.extend_from_slice(webpki_root_certs::TLS_SERVER_ROOT_CERTS);
    }
    roots
}

/// The bundles that AWS's settings name, which our `AWS_CA_BUNDLE` would hide.
fn from_aws_settings(environment: &Environment) -> Certificates {
    let settings =
        files::read_text(&environment.folder("AWS_CONFIG_FILE", ".aws/config")).unwrap_or_default();
    let paths =
        settings.lines().filter_map(|line| line.split_once('=')).filter(|(key, _)| key.trim() == "ca_bundle");
    paths.flat_map(|(_, path)| read_certificates(path.trim().as_ref()).unwrap_or_default()).collect()
}
