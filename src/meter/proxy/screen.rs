//! A stage before the gate and the tap, which the user asked for. It is shown each request to a measured
//! host whole, and each message of a WebSocket, and not a byte of one goes on until it has agreed.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::HeaderMap;
use hyper::body::{Body, Frame, Incoming};
use hyper::http::{request, response};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::task::spawn_blocking;

use super::Refused;
use super::dial::{Io, READ_BUFFER};
use super::tapped::{self, with_tapped_reads};
use super::upstream::UpstreamIo;
use crate::meter::tap::{Duplex, Ending, Obstacle};

/// The largest request that the providers take, media and all.
pub const MAX_HELD: usize = 32 << 20;
/// For all the bodies that are held at once. A further request waits for room.
pub(super) const ROOM: usize = 8 * MAX_HELD;
/// How long a client has to read a refusal and close its socket.
const CLOSING_WAIT: Duration = Duration::from_secs(5);

pub trait Screen: Send + Sync {
    /// `body` is `None` if it is over [`MAX_HELD`]. It is not called on the proxy's thread, and may take its time.
    fn request(&self, host: &str, head: &request::Parts, body: Option<&[u8]>) -> Result<(), Refused>;
    /// The server has agreed to switch the connection of a request for `path` to another protocol.
    fn upgrade(
        self: Arc<Self>,
        host: &str,
        path: &str,
        reply: &response::Parts,
    ) -> Result<SocketScreen, Refused>;
    /// A connection could go on only by being tunnelled blind, and so does not.
    fn obstacle(&self, host: &str, obstacle: Obstacle) -> Refused;
}

/// Follows both directions of a connection that was upgraded.
pub struct SocketScreen {
    /// Takes the client's next bytes. It is not called on the proxy's thread.
    pub sent: Follower<Release>,
    /// Takes the server's next bytes, and says whether a message of ours could follow them.
    pub received: Follower<bool>,
}

pub type Follower<T> = Box<dyn FnMut(&[u8]) -> T + Send>;

#[derive(Default)]
pub struct Release {
    /// Those of the client's bytes that may now go on.
    pub bytes: Vec<u8>,
    /// What the client is told in the server's place. The connection ends with it.
    pub refusal: Option<Vec<u8>>,
}

/// A body that has been read to its end.
pub(super) struct Held {
    data: Bytes,
    trailers: Option<HeaderMap>,
    is_chunked: bool,
    _room: OwnedSemaphorePermit,
}

impl Held {
    /// `None` if it is too large.
    async fn read(mut body: Incoming, room: Arc<Semaphore>) -> io::Result<Option<Self>> {
        let length = body.size_hint().exact();
        let most = length.unwrap_or(MAX_HELD as u64);
        if most > MAX_HELD as u64 {
            tapped::discard(body);
            return Ok(None);
        }
        let room = room.acquire_many_owned(most as u32).await.map_err(io::Error::other)?;
        let (mut data, mut trailers) = (Vec::with_capacity(length.unwrap_or(0) as usize), None);
        while let Some(frame) = body.frame().await {
            match frame.map_err(io::Error::other)?.into_data() {
                Ok(bytes) if data.len() + bytes.len() > MAX_HELD => {
                    tapped::discard(body);
                    return Ok(None);
                }
                Ok(bytes) => data.extend_from_slice(&bytes),
                Err(frame) => trailers = frame.into_trailers().ok(),
            }
        }
        Ok(Some(Self { data: data.into(), trailers, is_chunked: length.is_none(), _room: room }))
    }

    pub fn next_frame(&mut self) -> Option<Frame<Bytes>> {
        if self.data.is_empty() {
            return self.trailers.take().map(Frame::trailers);
        }
        Some(Frame::data(std::mem::take(&mut self.data)))
    }

    /// `None` for a chunked body, so that hyper frames it as the client did.
    pub fn remaining(&self) -> Option<u64> {
        (!self.is_chunked).then_some(self.data.len() as u64)
    }
}

/// Holds a request until `screen` has judged it. The outer error is the client's upload breaking off.
pub(super) async fn hold(
    screen: Arc<dyn Screen>,
    room: Arc<Semaphore>,
    host: &str,
    head: &request::Parts,
    body: Incoming,
) -> io::Result<Result<Held, Refused>> {
    let held = Held::read(body, room).await?;
    let (host, head, data) = (host.to_owned(), head.clone(), held.as_ref().map(|held| held.data.clone()));
    match spawn_blocking(move || screen.request(&host, &head, data.as_deref())).await? {
        Ok(()) => held.map(Ok).ok_or(io::ErrorKind::FileTooLarge.into()),
        Err(refused) => Ok(Err(refused)),
    }
}

/// Relays an upgraded connection. The tap is shown only what goes on to the server.
pub(super) async fn relay(client: impl Io, server: impl Io, screen: SocketScreen, duplex: Duplex) {
    let SocketScreen { mut sent, mut received } = screen;
    let server = with_tapped_reads(UpstreamIo::new(Box::new(server), Arc::default()), duplex.received);
    let (mut from_client, mut to_client) = tokio::io::split(client);
    let (mut from_server, mut to_server) = tokio::io::split(server);
    let (refuse, mut refusals) = mpsc::unbounded_channel();
    let upload = async move {
        let (mut flow, mut buffer) = (duplex.sent, Vec::with_capacity(READ_BUFFER));
        while from_client.read_buf(&mut buffer).await? > 0 {
            let release;
            (release, sent, buffer) = spawn_blocking(move || (sent(&buffer), sent, buffer)).await?;
            buffer.clear();
            if !release.bytes.is_empty() {
                flow.data(&release.bytes);
                to_server.write_all(&release.bytes).await?;
                to_server.flush().await?;
            }
            if let Some(refusal) = release.refusal {
                let _ = refuse.send(refusal);
                // Closing on a client that is still writing would reset the connection, unread.
                let mut nowhere = tokio::io::sink();
                let _ =
                    tokio::time::timeout(CLOSING_WAIT, tokio::io::copy(&mut from_client, &mut nowhere)).await;
                return Err(io::ErrorKind::ConnectionAborted.into());
            }
        }
        flow.end(Ending::Complete);
        to_server.shutdown().await
    };
    let download = async move {
        let (mut buffer, mut may_speak) = (Vec::with_capacity(READ_BUFFER), true);
        loop {
            buffer.clear();
            tokio::select! {
                Some(refusal) = refusals.recv(), if may_speak => {
                    to_client.write_all(&refusal).await?;
                    return to_client.shutdown().await;
                }
                read = from_server.read_buf(&mut buffer) => {
                    if read? == 0 {
                        return to_client.shutdown().await;
                    }
                    may_speak = received(&buffer);
                    to_client.write_all(&buffer).await?;
                    to_client.flush().await?;
                }
            }
        }
    };
    // Dropping both ends tells each peer of a failure.
    let _: io::Result<_> = tokio::try_join!(upload, download);
}
