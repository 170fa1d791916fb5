//! The certificates that the user trusts. Each program that the child starts must go on trusting its own,
//! and ours as well. Upstream we trust whatever any of them would.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use crate::environment::Environment;
use crate::files;
use crate::meter::launch::{RunFolder, Variables};
use crate::meter::proxy::{Authority, Certificates, read_certificates, to_pem};

/// Each names a file whose certificates are trusted beside the system's.
const ADD_ROOTS: [&str; 2] = ["NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"];
/// Each names a file that takes the place of a program's default, and gives way to its own choice.
const REPLACE_DEFAULT: [&str; 3] = ["SSL_CERT_FILE", "AWS_CA_BUNDLE", "HTTPLIB2_CA_CERTS"];
/// Python's `requests` and pip prefer these even to their own choice, so we set them only if the user has.
const OVERRIDE_CHOICE: [&str; 2] = ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];
const ROOT_FOLDERS: &str = "SSL_CERT_DIR";

#[derive(Default)]
pub(super) struct Roots {
    /// What each variable that the user has set holds.
    named: Vec<(&'static str, Certificates)>,
    /// The system's, unless `SSL_CERT_FILE` replaces them.
    system: Certificates,
    /// Those in the folders that variables name.
    in_folders: Certificates,
    pub warnings: Vec<String>,
}

impl Roots {
    pub fn read(environment: &Environment) -> Self {
        let mut roots = Self::default();
        let mut folders =
            Vec::from_iter(environment.var(ROOT_FOLDERS).into_iter().flat_map(std::env::split_paths));
        for name in [&ADD_ROOTS[..], &REPLACE_DEFAULT, &OVERRIDE_CHOICE].concat() {
            match environment.var(name).map(|path| environment.cwd().join(path)) {
                Some(path) if path.is_dir() => folders.push(path),
                Some(path) => roots.read_file(name, &path),
                None => {}
            }
        }
        let in_folder =
            |folder: PathBuf| rustls_native_certs::load_certs_from_paths(None, Some(&folder)).certs;
        roots.in_folders = folders.into_iter().flat_map(in_folder).collect();
        if roots.of("SSL_CERT_FILE").is_none() {
            roots.system = system();
        }
        let for_aws = from_aws_settings(environment);
        if roots.of("AWS_CA_BUNDLE").is_none() && !for_aws.is_empty() {
            roots.named.push(("AWS_CA_BUNDLE", [for_aws, roots.defaults()].concat()));
        }
        roots
    }

    fn read_file(&mut self, name: &'static str, path: &Path) {
        let cause = match read_certificates(path) {
            Ok(certificates) if certificates.is_empty() => "it holds no PEM certificate".to_owned(),
            Ok(certificates) => return self.named.push((name, certificates)),
            Err(cause) => cause.to_string(),
        };
        let path = path.display();
        self.warnings.push(format!(
            "{name} names {path}, which was not used: {cause}. Mend the file or unset the variable."
        ));
    }

    fn of(&self, variable: &str) -> Option<&Certificates> {
        self.named.iter().find(|(name, _)| *name == variable).map(|(_, certificates)| certificates)
    }

    fn added(&self) -> Certificates {
        ADD_ROOTS.iter().filter_map(|name| self.of(name)).flatten().cloned().collect()
    }

    /// What a program trusts that has no variable of its own.
    fn defaults(&self) -> Certificates {
        [self.of("SSL_CERT_FILE").unwrap_or(&self.system), &self.in_folders, &self.added()]
            .map(|list| &list[..])
            .concat()
    }

    /// Writes the child's bundles, and gives the variables that name them.
    pub fn write(
        &self,
        authority: &Authority,
        folder: &RunFolder,
        environment: &Environment,
    ) -> io::Result<Variables> {
        let ours = to_pem([&authority.certificate()]);
        let write = |name: &str, theirs: &Certificates| {
            let mut seen = HashSet::new();
            let theirs = to_pem(theirs.iter().filter(|certificate| seen.insert(*certificate)));
            folder.write(name, &(ours.clone() + &theirs)).map(|path| path.to_string_lossy().into_owned())
        };
        let added = write("added-roots.pem", &self.added())?;
        // sitecustomize.py knows the second name.
        let defaults = write(
            if self.system.is_empty() { "your-roots.pem" } else { "default-roots.pem" },
            &self.defaults(),
        )?;
        let mut variables = Vec::from(ADD_ROOTS.map(|name| (name, added.clone())));
        for name in [&REPLACE_DEFAULT[..], &OVERRIDE_CHOICE].concat() {
            match self.of(name) {
                Some(theirs) if name != "SSL_CERT_FILE" => {
                    variables.push((name, write(&format!("{name}.pem"), theirs)?))
                }
                _ if REPLACE_DEFAULT.contains(&name) => variables.push((name, defaults.clone())),
                _ => {}
            }
        }
        let mut add_folder = |name: &'static str, file: PathBuf| {
            let theirs = environment.var(name).into_iter().flat_map(std::env::split_paths);
            let folders = file.parent().map(Path::to_owned).into_iter().chain(theirs);
            variables.extend(
                std::env::join_paths(folders).map(|list| (name, list.to_string_lossy().into_owned())),
            );
        };
        // Given this variable, curl 7.88 does not read SSL_CERT_FILE.
        if environment.var(ROOT_FOLDERS).is_some() {
            add_folder(
                ROOT_FOLDERS,
                folder.write(&format!("hashed/{}", authority.openssl_file_name()), &ours)?,
            );
        }
        folder.write("python/ca.pem", &ours)?;
        add_folder("PYTHONPATH", folder.write("python/sitecustomize.py", include_str!("sitecustomize.py"))?);
        Ok(variables)
    }

    /// `SSL_CERT_FILE` replaces Mozilla's roots too, unless the client carries those with it.
    pub fn for_upstream(self, client_has_mozillas: bool) -> Certificates {
        let has_mozillas = client_has_mozillas || self.of("SSL_CERT_FILE").is_none();
        let mozillas = if has_mozillas { webpki_root_certs::TLS_SERVER_ROOT_CERTS } else { &[] };
        let named = self.named.into_iter().flat_map(|(_, certificates)| certificates);
        named.chain(self.system).chain(self.in_folders).chain(mozillas.iter().cloned()).collect()
    }
}

/// One bundle file is read where there is one, since the child is waiting. An image with no roots gets
/// Mozilla's, which is what Node and Python's certifi would have used there.
fn system() -> Certificates {
    #[cfg(all(unix, not(target_os = "macos")))]
    let found = {
        let usual = ["/etc/ssl/certs/ca-certificates.crt".into()].into_iter();
        let files = usual.chain(std::iter::once_with(|| openssl_probe::probe().cert_file).flatten());
        files.filter_map(|path: PathBuf| read_certificates(&path).ok()).find(|bundle| !bundle.is_empty())
    };
    #[cfg(not(all(unix, not(target_os = "macos"))))]
    let found = Some(rustls_native_certs::load_native_certs().certs).filter(|roots| !roots.is_empty());
    found.unwrap_or_else(|| webpki_root_certs::TLS_SERVER_ROOT_CERTS.to_vec())
}

/// The bundles that AWS's settings name, which our `AWS_CA_BUNDLE` would hide.
fn from_aws_settings(environment: &Environment) -> Certificates {
    let settings =
        files::read_text(&environment.folder("AWS_CONFIG_FILE", ".aws/config")).unwrap_or_default();
    let paths =
        settings.lines().filter_map(|line| line.split_once('=')).filter(|(key, _)| key.trim() == "ca_bundle");
    paths.flat_map(|(_, path)| read_certificates(path.trim().as_ref()).unwrap_or_default()).collect()
}
