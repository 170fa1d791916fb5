//! A stream that is silent for ten minutes. The proxy runs in this process, so that its clock can be moved.

use std::sync::Arc;
use std::time::Duration;

use shim_cli::meter::hosts::Hosts;
use shim_cli::meter::proxy::{
    Authority, Chain, Listener, Metering, Proxy, Upstream, read_certificates, to_pem,
};
use shim_cli::meter::tap::Blind;
use tokio::task::spawn_blocking;

use crate::support::mock::{Client, Gate, Mock};
use crate::support::sandbox::Sandbox;
use crate::traffic::samples::*;

fn start_proxy(mock: &Mock) -> Client {
    let (mut listener, hosts) = (Listener::open().unwrap(), Hosts::new(Vec::new()));
    let authority = Authority::new(&hosts.scope()).unwrap();
    let sandbox = Sandbox::new();
    let client =
        Client::through(&listener.url(), &sandbox.write("ca.pem", to_pem([&authority.certificate()])));
    let upstream = Upstream {
        chain: Chain::new(&mock.proxy_url(), "", "").unwrap(),
        roots: read_certificates(&mock.ca_file()).unwrap(),
    };
    let metering =
        Metering { hosts, authority, tap: Arc::new(Blind), screen: None, gate: None, inner_user: None };
    Proxy::start(&mut listener, upstream, metering).unwrap();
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
