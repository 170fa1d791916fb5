//! A stream that is silent for ten minutes. The proxy runs in this process, so that its clock can be moved.

use std::sync::Arc;
use std::time::Duration;

use hyper::http::{request, response};
use shim_cli::meter::hosts::Hosts;
use shim_cli::meter::proxy::{Authority, Chain, Listener, Proxy, Upstream, read_certificates, to_pem};
use shim_cli::meter::tap::{Answer, Duplex, Ending, Exchange, Fault, Flow, Refusal, Tap};
use tokio::task::spawn_blocking;

use crate::support::mock::{Client, Gate, Mock};
use crate::support::sandbox::Sandbox;
use crate::traffic::samples::*;

struct Blind;

impl Tap for Blind {
    fn request(&self, host: &str, _: &request::Parts) -> Option<Exchange> {
        Some(self.unmeasured(host))
    }

    fn unmeasured(&self, _: &str) -> Exchange {
        Exchange { body: Box::new(Self), answer: Box::new(Self) }
    }

    fn tunnel(&self, _: &str) -> Duplex {
        Duplex { sent: Box::new(Self), received: Box::new(Self) }
    }

    fn certificate_refused(&self, _: &str, _: Refusal) {}
}

impl Answer for Blind {
    fn reply(self: Box<Self>, _: &response::Parts) -> Box<dyn Flow> {
        self
    }

    fn upgrade(self: Box<Self>, _: &response::Parts) -> Duplex {
        self.tunnel("")
    }

    fn fail(self: Box<Self>, _: Fault) {}
}

impl Flow for Blind {
    fn data(&mut self, _: &[u8]) {}

    fn end(self: Box<Self>, _: Ending) {}
}

fn start_proxy(mock: &Mock) -> Client {
    let (listener, hosts) = (Listener::open().unwrap(), Hosts::new(Vec::new()));
    let authority = Authority::new(&hosts.scope()).unwrap();
    let sandbox = Sandbox::new();
    let client =
        Client::through(&listener.url(), &sandbox.write("ca.pem", to_pem([&authority.certificate()])));
    let upstream = Upstream {
        chain: Chain::new(&mock.proxy_url(), "", "").unwrap(),
        roots: read_certificates(&mock.ca_file()).unwrap(),
    };
    Proxy::start(listener, hosts, authority, upstream, Arc::new(Blind)).unwrap();
    client
}

async fn pass_ten_minutes() {
    tokio::time::pause();
    tokio::time::sleep(Duration::from_secs(601)).await;
    tokio::time::resume();
}

#[tokio::test]
async fn ten_silent_minutes_before_the_head_and_in_mid_stream_end_nothing() {
    let [arrived, answers, goes_on] = [(); 3].map(|()| Gate::default());
    let (signal, wait, reply) = (arrived.clone(), answers.clone(), plain_stream().held_after(1, &goes_on));
    let mock = Mock::raw(move |_| {
        signal.open();
        wait.wait();
        reply.clone()
    });
    let client = start_proxy(&mock);
    let asking = spawn_blocking(move || {
        let mut connection = client.open(MESSAGES);
        connection.begin(&[], ask("hi").to_string().as_bytes());
        arrived.wait();
        connection
    });
    let mut connection = asking.await.unwrap();
    pass_ten_minutes().await;
    answers.open();
    let (head, mut connection) = spawn_blocking(move || (connection.head(), connection)).await.unwrap();
    pass_ten_minutes().await;
    goes_on.open();
    let response = spawn_blocking(move || connection.rest(head)).await.unwrap();
    assert!(response.is_whole && response.body == plain_stream().body(), "{response:?}");
}
