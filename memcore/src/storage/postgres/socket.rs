//! A socket that runs futures on the calling thread.
//!
//! With no runtime and no thread of its own, the client works inside any async runtime and after a
//! fork, and each wait has a deadline.

use std::io::{self, Read, Write};
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use socket2::{SockAddr, TcpKeepalive, Type};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::fault::Fault;
use super::settings::Address;
use crate::storage::os::Uninherited;
use crate::storage::wait::Deadline;

const KEEPALIVE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(super) struct Socket(Arc<Shared>);

struct Shared {
    socket: Uninherited<socket2::Socket>,
    is_full: AtomicBool,
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Socket {
    pub(super) fn connect(address: &Address, deadline: &Deadline) -> Result<Self, Fault> {
        let mut outcome = Err(io::Error::other("its name has no address").into());
        for target in resolve(address, deadline)? {
            outcome = outcome.or_else(|_| Self::connect_to(&target, deadline));
        }
        outcome
    }

    fn connect_to(target: &SockAddr, deadline: &Deadline) -> Result<Self, Fault> {
        let socket = Uninherited::new(
            || socket2::Socket::new(target.domain(), Type::STREAM, None),
            |socket| socket,
        )?;
        socket.set_nonblocking(true)?;
        if target.as_socket().is_some() {
            socket.set_tcp_nodelay(true)?;
            socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE))?;
        }
        let is_under_way = |cause: &io::Error| {
            rustix::io::Errno::from_io_error(cause) == Some(rustix::io::Errno::INPROGRESS)
                || cause.kind() == io::ErrorKind::WouldBlock
        };
        let this = Self(Arc::new(Shared { socket, is_full: AtomicBool::new(false) }));
        match this.0.socket.connect(target) {
            Err(cause) if is_under_way(&cause) => this.wait(PollFlags::OUT, deadline)?,
            outcome => outcome?,
        }
        this.0.socket.take_error()?.map_or(Ok(this), |cause| Err(cause.into()))
    }

    /// Runs `future`, which must wait for nothing but this socket.
    pub(super) fn block_on<T>(
        &self,
        deadline: &Deadline,
        future: impl Future<Output = T>,
    ) -> Result<T, Fault> {
        let mut future = pin!(future);
        let woken = Arc::new(Woken(AtomicBool::new(false)));
        let waker = Waker::from(woken.clone());
        loop {
            if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
                return Ok(output);
            }
            if !woken.0.swap(false, Ordering::Relaxed) {
                let out = if self.0.is_full.load(Ordering::Relaxed) {
                    PollFlags::OUT
                } else {
                    PollFlags::empty()
                };
                self.wait(PollFlags::IN | out, deadline)?;
            }
        }
    }

    fn wait(&self, events: PollFlags, deadline: &Deadline) -> Result<(), Fault> {
        let poll_timeout =
            Timespec { tv_sec: 0, tv_nsec: Deadline::MAX_POLL_INTERVAL.subsec_nanos() as _ };
        loop {
            match rustix::event::poll(
                &mut [PollFd::new(&*self.0.socket, events)],
                Some(&poll_timeout),
            ) {
                Ok(0) | Err(rustix::io::Errno::INTR) => {
                    Fault::check(deadline, "PostgreSQL to answer")?
                }
                outcome => return Ok(outcome.map(drop).map_err(io::Error::from)?),
            }
        }
    }
}

fn resolve(address: &Address, deadline: &Deadline) -> Result<Vec<SockAddr>, Fault> {
    if let Some(file) = address.unix_socket() {
        return Ok(vec![SockAddr::unix(file)?]);
    }
    if let Ok(ip) = address.host.parse::<IpAddr>() {
        return Ok(vec![SocketAddr::new(ip, address.port).into()]);
    }
    // The system's resolver has no timeout, so it runs on a thread that can be abandoned.
    let name = (address.host.clone(), address.port);
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || drop(sender.send(name.to_socket_addrs())))?;
    loop {
        match receiver.recv_timeout(Deadline::MAX_POLL_INTERVAL) {
            Ok(found) => return Ok(found?.map(SockAddr::from).collect()),
            Err(_) => Fault::check(deadline, "the address of PostgreSQL's host")?,
        }
    }
}

fn unless_blocked<T>(outcome: io::Result<T>) -> Poll<io::Result<T>> {
    match outcome {
        Err(cause)
            if matches!(cause.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) =>
        {
            Poll::Pending
        }
        outcome => Poll::Ready(outcome),
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        // Zeroing all of a large buffer at each read would take quadratic time.
        let room = buffer.initialize_unfilled_to(buffer.remaining().min(64 << 10));
        unless_blocked((&*self.0.socket).read(room)).map_ok(|count| buffer.advance(count))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        // A C host may not ignore SIGPIPE, so suppress it here. On other systems the socket was
        // created with an option that suppresses it.
        #[cfg(any(target_os = "linux", target_os = "android", target_os = "freebsd"))]
        let sent = unless_blocked(self.0.socket.send_with_flags(bytes, libc::MSG_NOSIGNAL));
        #[cfg(not(any(target_os = "linux", target_os = "android", target_os = "freebsd")))]
        let sent = unless_blocked(self.0.socket.send(bytes));
        self.0.is_full.store(sent.is_pending(), Ordering::Relaxed);
        sent
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready((&*self.0.socket).flush())
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(self.0.socket.shutdown(std::net::Shutdown::Write))
    }
}
