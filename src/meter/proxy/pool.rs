//! Upstream connections that are kept between requests.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use hyper::client::conn::http1::{Builder, SendRequest};
use hyper_util::rt::TokioIo;

use super::MAX_HEADERS;
use super::dial::{Form, Link, Target};
use super::tapped::TappedBody;
use super::write_errors::IgnoreWriteErrors;

/// Under the minute after which load balancers and NATs commonly forget a connection.
const MAX_IDLE_TIME: Duration = Duration::from_secs(50);
/// Enough for a wide fan of subagents; the oldest goes first.
const MAX_IDLE: usize = 64;

pub(super) struct Connection {
    pub sender: SendRequest<TappedBody>,
    pub form: Form,
}

impl Connection {
    pub async fn over(link: Link) -> hyper::Result<Self> {
        let handshake = Builder::new()
            .preserve_header_case(true)
            .max_headers(MAX_HEADERS)
            .handshake(TokioIo::new(IgnoreWriteErrors(link.io)));
        let (sender, connection) = handshake.await?;
        tokio::spawn(connection.with_upgrades());
        Ok(Self { sender, form: link.form })
    }
}

struct Idle {
    target: Target,
    connection: Connection,
    /// By the wall clock, which goes on while a laptop sleeps.
    since: SystemTime,
}

#[derive(Default, Clone)]
pub(super) struct Pool(Arc<Mutex<Vec<Idle>>>);

impl Pool {
    pub fn take(&self, target: &Target) -> Option<Connection> {
        let mut idle = self.idle();
        idle.retain(|one| {
            one.connection.sender.is_ready() && one.since.elapsed().is_ok_and(|time| time < MAX_IDLE_TIME)
        });
        let newest = idle.iter().rposition(|one| one.target == *target)?;
        Some(idle.remove(newest).connection)
    }

    /// Keeps `connection` once its reply has been read to the end, if it is still open then.
    pub fn give_back(&self, target: Target, mut connection: Connection) {
        let pool = self.clone();
        tokio::spawn(async move {
            if connection.sender.ready().await.is_ok() {
                let mut idle = pool.idle();
                if idle.len() == MAX_IDLE {
                    idle.remove(0);
                }
                idle.push(Idle { target, connection, since: SystemTime::now() });
            }
        });
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Idle>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
