//! How fast each token may call, and how many of its calls may be under way.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use memcore::ErrorKind;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::refusal::Refusal;

/// A token may save up this many seconds of its rate, and spend them at once.
const BURST_SECONDS: f64 = 2.0;
const FORGOTTEN_AFTER: Duration = Duration::from_secs(60);

/// What one server allows each token. A request over a limit is refused at once.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Requests a second.
    pub rate: u32,
    /// Requests under way, open streams included.
    pub concurrency: u16,
    /// Bytes in a request's body.
    pub body_bytes: usize,
    /// How long a client may take over a TLS handshake, a request's head or its body, and how long
    /// it may stay idle or leave a response unread.
    pub client_timeout: Duration,
}

impl Limits {
    /// The limits of a server that is given no others.
    pub const DEFAULT: Self = Self {
        rate: 200,
        concurrency: 32,
        body_bytes: 8 << 20,
        client_timeout: Duration::from_secs(15),
    };
}

pub(crate) struct Limiter {
    limits: Limits,
    /// Each token's usage by its id, and when the idle ones were last forgotten.
    state: Mutex<(HashMap<String, Usage>, Instant)>,
}

struct Usage {
    credit: f64,
    at: Instant,
    places: Arc<Semaphore>,
}

impl Limiter {
    pub(crate) fn new(limits: Limits) -> Self {
        Self { limits, state: Mutex::new((HashMap::new(), Instant::now())) }
    }

    /// Counts a request. It is under way until the permit is dropped.
    pub(crate) fn admit(&self, token: &str) -> Result<OwnedSemaphorePermit, Refusal> {
        let Limits { rate, concurrency, .. } = self.limits;
        let most = f64::from(rate) * BURST_SECONDS;
        let (all, tidied) = &mut *self.state.lock();
        let now = Instant::now();
        if now - *tidied > FORGOTTEN_AFTER {
            all.retain(|_, it| now - it.at < FORGOTTEN_AFTER || Arc::strong_count(&it.places) > 1);
            *tidied = now;
        }
        let usage = all.entry(token.to_owned()).or_insert_with(|| Usage {
            credit: most,
            at: now,
            places: Arc::new(Semaphore::new(concurrency.into())),
        });
        usage.credit = most.min(usage.credit + (now - usage.at).as_secs_f64() * f64::from(rate));
        usage.at = now;
        let refuse = |cause: String| {
            Refusal::new(StatusCode::TOO_MANY_REQUESTS, ErrorKind::Busy, &cause, "wait, and retry")
        };
        if usage.credit < 1.0 {
            return Err(refuse(format!("the token is over its limit of {rate} requests a second")));
        }
        usage.credit -= 1.0;
        usage.places.clone().try_acquire_owned().map_err(|_| {
            refuse(format!("the token is at its limit of {concurrency} requests at once"))
        })
    }
}
