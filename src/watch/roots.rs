//! The certificates that the user trusts, for the child's bundles and for our own upstream.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::environment::Environment;
use crate::launch::variables::{ADDS_ROOTS, REPLACES_ROOTS};
use crate::proxy::{Certificates, read_certificates};

pub(super) struct Roots {
    /// The system's or those of `SSL_CERT_FILE`, apart from any that are in `extra`.
    pub base: Certificates,
    /// Those of the user's other files.
    pub extra: Certificates,
    pub warnings: Vec<String>,
}

impl Roots {
    pub fn read(environment: &Environment) -> Self {
        let mut roots = Self { base: Vec::new(), extra: Vec::new(), warnings: Vec::new() };
        let mut files: Vec<(PathBuf, Certificates)> = Vec::new();
        for name in REPLACES_ROOTS.into_iter().chain(ADDS_ROOTS) {
            let Some(path) = environment.var(name).map(|path| environment.cwd().join(path)) else { continue };
            let read = files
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
                    files.push((path, certificates));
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

/// The certificates in `SSL_CERT_DIR`. The child still has that variable, so only we need them.
pub(super) fn from_folders(environment: &Environment) -> Certificates {
    let folders = environment.var("SSL_CERT_DIR").into_iter().flat_map(std::env::split_paths);
    folders.flat_map(|folder| rustls_native_certs::load_certs_from_paths(None, Some(&folder)).certs).collect()
}
