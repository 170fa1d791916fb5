//! A port on loopback, and the token that admits a client to it.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};

use aws_lc_rs::constant_time::verify_slices_are_equal;
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::HeaderMap;
use hyper::header::{HeaderValue, PROXY_AUTHORIZATION};

/// The user name in the proxy's URL.
pub(super) const USER: &str = "shim";
/// Room for a burst of connections while the proxy starts. The standard library allows 128.
const BACKLOG: i32 = 1024;

pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    token: String,
    /// A client that came before the proxy was started.
    pub(super) early_client: Option<tokio::net::TcpStream>,
}

impl Listener {
    pub fn open() -> io::Result<Self> {
        let mut token = [0; 16];
        getrandom::fill(&mut token).map_err(io::Error::other)?;
        let socket = socket2::Socket::from(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?);
        socket.listen(BACKLOG)?;
        Self::over(socket.into(), format!("{:032x}", u128::from_le_bytes(token)))
    }

    /// Takes over a port that is open already.
    pub fn over(socket: TcpListener, token: String) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self { address: socket.local_addr()?, socket, token, early_client: None })
    }

    /// What `HTTPS_PROXY` is set to. It holds the token, so it never goes on a command line.
    pub fn url(&self) -> String {
        format!("http://{USER}:{}@{}", self.token, self.address)
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    /// Returns once a client has connected. The proxy serves it when it starts.
    pub async fn wait_for_client(&mut self) -> io::Result<()> {
        if self.early_client.is_none() {
            self.early_client = Some(tokio::net::TcpListener::from_std(self.socket()?)?.accept().await?.0);
        }
        Ok(())
    }

    /// Another handle to the port, which stays open for as long as any handle does.
    pub fn socket(&self) -> io::Result<TcpListener> {
        self.socket.try_clone()
    }
}

pub(super) fn basic_credentials(user: &str, token: &str) -> Option<HeaderValue> {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{token}"))).try_into().ok()
}

/// The user name of a request that holds `token`.
pub(super) fn admitted_user(headers: &HeaderMap, token: &str) -> Option<String> {
    let (scheme, encoded) = headers.get(PROXY_AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let credentials = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
    let (user, offered) = credentials.split_once(':')?;
    let is_right = verify_slices_are_equal(offered.as_bytes(), token.as_bytes()).is_ok();
    (is_right && scheme.eq_ignore_ascii_case("basic")).then(|| user.to_owned())
}
