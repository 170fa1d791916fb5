//! `shim demo`: a scripted client and a scripted provider, with the real proxy, TLS, inspector and
//! report between them. Nothing leaves loopback and nothing is stored.

mod http;
mod provider;
mod script;

use std::io::{self, BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use rustls::pki_types::CertificateDer;
use rustls::{ClientConnection, StreamOwned};

use crate::agent::Client;
use crate::catalog::Setup;
use crate::failure::{Code, Failure, Result};
use crate::meter::hosts::Hosts;
use crate::meter::proxy::{Chain, Upstream, client_config};
use crate::meter::watch::{Meter, Recording};
use crate::project::Project;
use crate::record::Run;
use crate::record::store::Journal;

const HOST: &str = "api.anthropic.com";
const PROJECT: &str = "/home/demo/shop";
/// 2026-12-31, 09:00 UTC.
const MADE_UP_START: Timestamp = Timestamp::constant(1_798_707_600, 0);
const MADE_UP_DAYS: i64 = 30;
const MADE_UP_TURN: SignedDuration = SignedDuration::from_secs(19);

pub fn run() -> Result<Run> {
    let failed = |cause: &dyn std::fmt::Display| {
        Failure::new(
            Code::DemoFailed,
            format!("The demo could not run: {cause}."),
            "Check that loopback is up.",
        )
    };
    let (provider_address, provider_ca) = provider::start().map_err(|cause| failed(&cause))?;
    let chain =
        Chain::new(&format!("http://{provider_address}"), "", "").expect("an address makes a proxy's URL");
    let meter = Meter::open(Hosts::default())?;
    let (address, token, ca) =
        (meter.listener().address(), meter.listener().token().to_owned(), meter.certificate());
    let client = Client::ALL.iter().copied().find(|client| client.agent().fixes.is_some());
    let setup =
        Setup::new(Project::bare(Default::default(), PROJECT.as_ref(), "/home/demo".as_ref()), client);
    let journal = Arc::new(Journal::in_memory("demo".to_owned()));
    let recording = Recording {
        tag: None,
        setup,
        program: "Made-up agent".to_owned(),
        journal: journal.clone(),
        limit: None,
        blocks_secrets: false,
    };
    let exit = meter.serve_script(Upstream { chain, roots: vec![provider_ca] }, recording, move || {
        converse(address, &token, ca)
    })?;
    if exit.code != Some(0) {
        return Err(failed(&"its client lost the connection"));
    }
    journal.read().map(with_made_up_times)
}

/// `run` on each of the month's days, in one of two projects.
pub fn month(run: &Run) -> impl Iterator<Item = Run> {
    (0..MADE_UP_DAYS).map(|day| {
        let (mut run, shift) = (run.clone(), SignedDuration::from_hours(24 * day));
        run.start.at += shift;
        run.start.project = ["~/shop", "~/billing"][day as usize % 2].into();
        run.exchanges.iter_mut().for_each(|exchange| exchange.call.at += shift);
        run
    })
}

fn converse(proxy: SocketAddr, token: &str, ca: CertificateDer<'static>) -> io::Result<()> {
    let mut socket = TcpStream::connect(proxy)?;
    socket.set_nodelay(true)?;
    let credentials = BASE64_STANDARD.encode(format!("shim:{token}"));
    socket.write_all(
        format!("CONNECT {HOST}:443 HTTP/1.1\r\nProxy-Authorization: Basic {credentials}\r\n\r\n").as_bytes(),
    )?;
    http::read_body(&mut BufReader::new(&socket))?;
    let tls = ClientConnection::new(client_config(vec![ca]), HOST.try_into().map_err(io::Error::other)?)
        .map_err(io::Error::other)?;
    let mut stream = BufReader::new(StreamOwned::new(tls, socket));
    for request in script::requests() {
        http::write(
            stream.get_mut(),
            &format!("POST /v1/messages HTTP/1.1\r\nhost: {HOST}\r\nx-api-key: made-up"),
            &request.to_string(),
        )?;
        http::read_body(&mut stream)?;
    }
    Ok(())
}

/// The script takes milliseconds. These are the times of a run that a person might have had.
fn with_made_up_times(mut run: Run) -> Run {
    let mut clock = MADE_UP_START;
    run.start.at = clock;
    for exchange in &mut run.exchanges {
        exchange.call.at = clock;
        clock += MADE_UP_TURN;
        if let Some(reply) = &mut exchange.reply {
            (reply.first_token_ms, reply.milliseconds) = (Some(1_100 + 70 * reply.number), 6_000);
        }
    }
    run.end.iter_mut().for_each(|end| end.seconds = clock.duration_since(MADE_UP_START).as_secs_f64());
    run
}
