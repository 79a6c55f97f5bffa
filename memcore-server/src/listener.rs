//! Accepts connections, gives up on slow clients, and stops gracefully.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutWriter;
use tokio_rustls::TlsAcceptor;
use tokio_util::task::TaskTracker;

/// Tells a server to stop. A handler that streams must end once this is cancelled.
pub type Stop = tokio_util::sync::CancellationToken;

/// Further connections wait in the system's backlog.
const MAX_CONNECTIONS: usize = 4096;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// How long a stop waits for the requests that have begun.
const GRACE: Duration = Duration::from_secs(20);

/// A bound socket.
pub struct Listener {
    socket: std::net::TcpListener,
    address: SocketAddr,
    tls: Option<TlsAcceptor>,
    client_timeout: Duration,
}

impl Listener {
    /// Binds an address. Port 0 takes any free port.
    pub fn bind(address: SocketAddr) -> io::Result<Listener> {
        let socket = std::net::TcpListener::bind(address)?;
        socket.set_nonblocking(true)?;
        let address = socket.local_addr()?;
        Ok(Listener { socket, address, tls: None, client_timeout: Duration::from_secs(10) })
    }

    pub(crate) fn with(self, tls: Option<rustls::ServerConfig>, client_timeout: Duration) -> Self {
        Self { tls: tls.map(|config| Arc::new(config).into()), client_timeout, ..self }
    }

    /// The address that was bound.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves `router` on a runtime of its own, until `stop` is cancelled or the process gets
    /// SIGINT or SIGTERM, which cancel it. Requests that have begun are answered first.
    pub fn run(self, router: Router, stop: Stop) -> io::Result<()> {
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
        let served = runtime.block_on(self.accept(router, stop));
        runtime.shutdown_timeout(Duration::from_secs(1));
        served
    }

    async fn accept(self, router: Router, stop: Stop) -> io::Result<()> {
        let socket = TcpListener::from_std(self.socket)?;
        stop_on_signal(stop.clone())?;
        let room = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        let connections = TaskTracker::new();
        let next = async || (room.clone().acquire_owned().await, socket.accept().await);
        while let Some((place, accepted)) = stop.run_until_cancelled(next()).await {
            let stream = match accepted {
                Ok((stream, _)) => stream,
                Err(error) => {
                    // The usual cause is a lack of descriptors, which passes.
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            let connection = Connection {
                router: router.clone(),
                stop: stop.clone(),
                timeout: self.client_timeout,
            };
            let tls = self.tls.clone();
            connections.spawn(async move {
                if let Err(error) = connection.open(stream, tls).await {
                    tracing::debug!(%error, "a connection failed");
                }
                drop(place);
            });
        }
        drop(socket);
        connections.close();
        if timeout(GRACE, connections.wait()).await.is_err() {
            tracing::warn!(connections = connections.len(), "stopping with requests unanswered");
        }
        Ok(())
    }
}

struct Connection {
    router: Router,
    stop: Stop,
    timeout: Duration,
}

impl Connection {
    async fn open(self, stream: TcpStream, tls: Option<TlsAcceptor>) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(self.timeout));
        let stream = Box::pin(stream);
        match tls {
            Some(tls) => {
                let stream = timeout(self.timeout, tls.accept(stream)).await??;
                self.serve(stream).await
            }
            None => self.serve(stream).await,
        }
    }

    async fn serve(self, stream: impl AsyncRead + AsyncWrite + Unpin + 'static) -> io::Result<()> {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(self.timeout);
        http.max_buf_size(MAX_HEAD_BYTES);
        let service = TowerToHyperService::new(self.router);
        let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
        let ended = match self.stop.run_until_cancelled(connection.as_mut()).await {
            Some(ended) => ended,
            None => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        ended.map_err(io::Error::other)
    }
}

#[cfg(unix)]
fn stop_on_signal(stop: Stop) -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let mut signals = signal(kind)?;
        let stop = stop.clone();
        tokio::spawn(async move {
            signals.recv().await;
            stop.cancel();
        });
    }
    Ok(())
}

#[cfg(not(unix))]
fn stop_on_signal(stop: Stop) -> io::Result<()> {
    let mut signals = tokio::signal::windows::ctrl_c()?;
    tokio::spawn(async move {
        signals.recv().await;
        stop.cancel();
    });
    Ok(())
}
