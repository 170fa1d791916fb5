//! What a message on a Responses WebSocket means for the calls that share the socket.

use crate::json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    /// The client asks for a response.
    Create,
    /// The client queues input for whichever response comes next.
    Steer,
    /// The server begins a response, asked for or not.
    Created,
    /// The server refuses one, with the status that HTTP would have carried.
    Refused(u16),
    Other,
}

/// The message's signal, and its lane: several responses can run on one socket at once.
pub fn route(message: Value<'_>) -> (Signal, String) {
    let signal = match &*message.get("type").str() {
        "response.create" => Signal::Create,
        "response.steer" => Signal::Steer,
        "response.created" => Signal::Created,
        "error" => message
            .get("status")
            .count()
            .and_then(|status| status.try_into().ok())
            .map_or(Signal::Other, Signal::Refused),
        _ => Signal::Other,
    };
    (signal, message.get("stream_id").str().into_owned())
}
