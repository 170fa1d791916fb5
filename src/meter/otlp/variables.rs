//! OpenTelemetry's standard variables. A header's value is a credential, so no error here quotes a variable.

use std::path::PathBuf;
use std::time::Duration;

use hyper::Uri;
use hyper::header::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::percent_decode_str;
use rustls::sign::CertifiedKey;

use crate::environment::Environment;
use crate::failure::{Code, Failure, Result};
use crate::meter::proxy::{Certificates, read_certificates, read_identity};

const TRACES_PATH: &str = "/v1/traces";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// The URL that spans are posted to.
pub struct Receiver(pub(super) Uri);

impl Receiver {
    /// `base` gets the path for traces, unless it has it. With none, the variables say.
    pub fn new(base: Option<&str>, environment: &Environment) -> Result<Self> {
        let whole = environment.var("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").filter(|_| base.is_none());
        let text = whole.or(base).or(environment.var("OTEL_EXPORTER_OTLP_ENDPOINT")).ok_or_else(|| {
            invalid(
                "No receiver is named.".to_owned(),
                "Give its URL after --otlp, or set OTEL_EXPORTER_OTLP_ENDPOINT.",
            )
        })?;
        let (place, query) = text.trim().split_at(text.trim().find('?').unwrap_or(text.trim().len()));
        let place = match whole {
            Some(_) => place.to_owned(),
            None => format!("{}{TRACES_PATH}", place.trim_end_matches('/').trim_end_matches(TRACES_PATH)),
        };
        let is_usable = |url: &Uri| {
            let is_plain = |authority: &hyper::http::uri::Authority| match authority.port_u16() {
                Some(port) => authority.as_str() == format!("{}:{port}", authority.host()),
                None => authority.as_str() == authority.host(),
            };
            matches!(url.scheme_str(), Some("http" | "https"))
                && url.host().is_some_and(|host| !host.is_empty())
                && url.authority().is_some_and(is_plain)
        };
        (place + query).parse().ok().filter(is_usable).map(Self).ok_or_else(|| {
            invalid(
                "The receiver's URL cannot be used.".to_owned(),
                "Write it as http://localhost:4318 or https://otel.example.com, and put any credential in OTEL_EXPORTER_OTLP_HEADERS.",
            )
        })
    }

    /// The URL without its query, which may hold a credential.
    pub fn name(&self) -> String {
        self.0.to_string().split('?').next().unwrap_or_default().to_owned()
    }
}

pub(super) struct Variables<'a>(pub &'a Environment);

impl Variables<'_> {
    /// The name and value of the variable for traces, or else of the one for all signals.
    fn get(&self, ending: &str) -> Option<(String, &str)> {
        let names = [format!("OTEL_EXPORTER_OTLP_TRACES_{ending}"), format!("OTEL_EXPORTER_OTLP_{ending}")];
        names.into_iter().find_map(|name| self.0.var(&name).map(|value| (name, value.trim())))
    }

    fn path(&self, ending: &str) -> Option<(String, PathBuf)> {
        self.get(ending).map(|(name, path)| (name, self.0.cwd().join(path)))
    }

    pub fn headers(&self) -> Result<HeaderMap> {
        let Some((variable, list)) = self.get("HEADERS") else { return Ok(HeaderMap::new()) };
        let header = |(name, value): (String, String)| {
            let mut value = HeaderValue::try_from(value).ok()?;
            value.set_sensitive(true);
            Some((HeaderName::try_from(name).ok()?, value))
        };
        pairs(list)
            .and_then(|pairs| pairs.into_iter().map(header).collect())
            .ok_or_else(|| not_a_list(&variable))
    }

    pub fn resource(&self) -> Result<Vec<(String, String)>> {
        const VARIABLE: &str = "OTEL_RESOURCE_ATTRIBUTES";
        pairs(self.0.var(VARIABLE).unwrap_or_default()).ok_or_else(|| not_a_list(VARIABLE))
    }

    pub fn timeout(&self) -> Result<Duration> {
        match self.get("TIMEOUT").map(|(name, value)| (name, value.parse())) {
            None => Ok(DEFAULT_TIMEOUT),
            Some((_, Ok(0))) => Ok(Duration::MAX),
            Some((_, Ok(milliseconds))) => Ok(Duration::from_millis(milliseconds)),
            Some((name, Err(_))) => {
                Err(invalid(format!("{name} is not a whole number."), "Give it in milliseconds."))
            }
        }
    }

    pub fn wants_gzip(&self) -> bool {
        self.get("COMPRESSION").is_some_and(|(_, value)| value.eq_ignore_ascii_case("gzip"))
    }

    /// The roots to trust in place of the usual ones.
    pub fn roots(&self) -> Result<Option<Certificates>> {
        let read = |(name, path): (String, PathBuf)| {
            read_certificates(&path).ok().filter(|roots| !roots.is_empty()).ok_or_else(|| {
                invalid(
                    format!("{name} names no file of PEM certificates."),
                    "Mend the file or unset the variable.",
                )
            })
        };
        self.path("CERTIFICATE").map(read).transpose()
    }

    pub fn identity(&self) -> Result<Option<CertifiedKey>> {
        let (certificate, key) = (self.path("CLIENT_CERTIFICATE"), self.path("CLIENT_KEY"));
        // One file may hold both.
        let Some(((_, certificate), (_, key))) =
            certificate.as_ref().or(key.as_ref()).zip(key.as_ref().or(certificate.as_ref()))
        else {
            return Ok(None);
        };
        read_identity(certificate, key).map(Some).map_err(|cause| {
            invalid(
                format!("The client's certificate cannot be used: {cause}."),
                "Check the files in OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and OTEL_EXPORTER_OTLP_CLIENT_KEY.",
            )
        })
    }
}

/// Reads `name=value,name=value`, whose values are percent-encoded.
fn pairs(list: &str) -> Option<Vec<(String, String)>> {
    let pair = |item: &str| {
        let (name, value) = item.split_once('=')?;
        Some((name.trim().to_owned(), percent_decode_str(value.trim()).decode_utf8().ok()?.into_owned()))
    };
    list.split(',').filter(|item| !item.trim().is_empty()).map(pair).collect()
}

fn not_a_list(variable: &str) -> Failure {
    invalid(
        format!("{variable} cannot be read."),
        "Write it as name=value,name=value, with any comma in a value as %2C.",
    )
}

fn invalid(error: String, fix: &str) -> Failure {
    Failure::new(Code::ExportInvalid, error, fix)
}
