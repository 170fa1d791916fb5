//! A made-up provider. It stands where a company's proxy would, has a CA of its own, and bills a
//! token for each four bytes, with a prefix cache.

use std::io::{self, BufReader, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use super::{HOST, http, script};
use crate::meter::proxy::Authority;

/// Where it listens, and the CA to trust for it.
pub(super) fn start() -> io::Result<(SocketAddr, CertificateDer<'static>)> {
    let authority = Authority::new(&[HOST]).map_err(io::Error::other)?;
    let config = authority.server(HOST).map_err(io::Error::other)?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let address = listener.local_addr()?;
    // It ends with an error when the proxy hangs up.
    std::thread::spawn(move || serve(&listener, config));
    Ok((address, authority.certificate()))
}

fn serve(listener: &TcpListener, config: Arc<ServerConfig>) -> io::Result<()> {
    let (mut socket, _) = listener.accept()?;
    socket.set_nodelay(true)?;
    http::read_body(&mut BufReader::new(&socket))?;
    socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let mut stream =
        BufReader::new(StreamOwned::new(ServerConnection::new(config).map_err(io::Error::other)?, socket));
    let mut cached: Vec<Value> = Vec::new();
    for answer in script::answers() {
        let request: Value = serde_json::from_slice(&http::read_body(&mut stream)?)?;
        let prompt: Vec<Value> = ["tools", "system", "messages"]
            .iter()
            .filter_map(|key| request[key].as_array())
            .flatten()
            .cloned()
            .collect();
        let read = if prompt.starts_with(&cached) { tokens(&cached) } else { 0 };
        let usage = json!({"input_tokens": 3, "cache_read_input_tokens": read, "cache_creation_input_tokens": tokens(&prompt) - read});
        http::write(
            stream.get_mut(),
            "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream",
            &events(&request["model"], &usage, &answer),
        )?;
        cached = prompt;
    }
    http::read_body(&mut stream).map(drop)
}

fn tokens(blocks: &[Value]) -> usize {
    blocks.iter().map(|block| block.to_string().len() / 4).sum()
}

fn events(model: &Value, usage: &Value, answer: &Value) -> String {
    let stop_reason = if answer["type"] == "tool_use" { "tool_use" } else { "end_turn" };
    let events = [
        json!({"type": "message_start", "message": {"model": model, "usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": answer}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": tokens(std::slice::from_ref(answer))}}),
        json!({"type": "message_stop"}),
    ];
    events.map(|event| format!("data: {event}\n\n")).concat()
}
