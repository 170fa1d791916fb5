//! What is left of a run when a process outlives it. That process has the run's proxy and CA file in its
//! variables, and cannot be told otherwise. So the port and the folder pass to a relay, which tunnels
//! everything blind, records nothing, and ends when the last such process does.
//! After a run with `--block`, it lets nothing through to a measured host.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use hyper::StatusCode;
use hyper::http::{request, response};
use serde::{Deserialize, Serialize};

use super::hosts::{Gateway, Hosts};
use super::launch::{RunFolder, successor, survivors};
use super::proxy::{
    Authority, Chain, Listener, Metering, Proxy, Refused, Screen, SocketScreen, Upstream, read_certificates,
};
use super::tap::{Blind, Obstacle};
use crate::agent::Proxies;
use crate::environment::Environment;

/// The hidden command that runs [`serve`].
pub const COMMAND: &str = "relay";
/// Holds a [`Handover`]. It has credentials in it, so it cannot go on the command line.
const VARIABLE: &str = "SHIM_RELAY";
const CHECK_EVERY: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
struct Handover {
    token: String,
    /// Of the process that was the run.
    run: survivors::Birth,
    proxies: Proxies,
    folder: PathBuf,
    /// What the user's own proxy is checked against, if it is reached over TLS.
    roots: PathBuf,
    /// After a run with `--block`, the gateways that are closed along with the providers.
    closed: Option<Vec<Gateway>>,
}

struct Closed;

impl Closed {
    fn refused() -> Refused {
        let message = "the run with --block secret that started this process has ended. Start it again under shim watch";
        Refused { status: StatusCode::BAD_REQUEST, message: message.to_owned() }
    }
}

impl Screen for Closed {
    fn request(&self, _: &str, _: &request::Parts, _: Option<&[u8]>) -> Result<(), Refused> {
        Err(Self::refused())
    }

    fn upgrade(self: Arc<Self>, _: &str, _: &str, _: &response::Parts) -> Result<SocketScreen, Refused> {
        Err(Self::refused())
    }

    fn obstacle(&self, _: &str, _: Obstacle) -> Refused {
        Self::refused()
    }
}

pub fn start(
    shim: &Path,
    listener: &Listener,
    folder: RunFolder,
    roots: PathBuf,
    proxies: Proxies,
    closed: Option<Vec<Gateway>>,
) -> io::Result<()> {
    let handover = Handover {
        token: listener.token().to_owned(),
        run: survivors::Birth::own(),
        proxies,
        folder: folder.path().to_owned(),
        roots,
        closed,
    };
    let mut relay = Command::new(shim);
    relay.arg(COMMAND).env(VARIABLE, serde_json::to_string(&handover)?);
    successor::start(&mut relay, listener.socket()?, folder.lock()?)?;
    folder.keep();
    Ok(())
}

pub fn serve(environment: &Environment) -> io::Result<()> {
    let Handover { token, run, proxies, folder, roots, closed } =
        serde_json::from_str(environment.var(VARIABLE).unwrap_or_default())?;
    let mut listener = Listener::over(successor::inherited_port()?, token)?;
    let chain =
        Chain::new(&proxies.https, &proxies.http, &proxies.no_proxy).ok_or(io::ErrorKind::InvalidInput)?;
    let upstream = Upstream { chain, roots: read_certificates(&roots).unwrap_or_default() };
    let authority = Authority::new(&[]).map_err(io::Error::other)?;
    let screen = closed.is_some().then(|| Arc::new(Closed) as Arc<dyn Screen>);
    let hosts = closed.map_or_else(Hosts::none, Hosts::new);
    let metering = Metering { hosts, authority, tap: Arc::new(Blind), screen, gate: None, inner_user: None };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        Proxy::start(&mut listener, upstream, metering)?;
        // Twice, since a process is hard to see at the moment that it starts another program.
        let mut quiet_checks = 0;
        while quiet_checks < 2 {
            tokio::time::sleep(CHECK_EVERY).await;
            quiet_checks =
                if survivors::holding(listener.token(), run).next().is_some() { 0 } else { quiet_checks + 1 };
        }
        std::fs::remove_dir_all(folder)
    })
}
