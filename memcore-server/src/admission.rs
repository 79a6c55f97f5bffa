//! Lets a request in: its token first, then that token's limits, and only then its body.

use std::sync::{Arc, OnceLock};

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use memcore::internal::{self, Bearer};
use memcore::{Error, ErrorKind, Identity, Store};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::headers;
use crate::limits::{Limiter, Limits};
use crate::refusal::Refusal;

/// Callers who have no token can keep only so many of the store's readers busy.
const CHECKS_AT_ONCE: usize = 8;
/// In place of a session's key, this opens a session.
const NEW_SESSION: &str = "new";

pub(crate) struct Door {
    store: Store,
    limits: Limits,
    limiter: Limiter,
    checks: Arc<Semaphore>,
}

/// A request that has been let in.
pub(crate) struct Admitted {
    door: Arc<Door>,
    secret: String,
    pub(crate) bearer: Bearer,
    asked: Identity,
    /// If it asks for a new session, what follows the key: a subagent's name, or nothing.
    opens: Option<String>,
    opened: OnceLock<String>,
    /// Work that goes on after its client has left still counts against the token.
    _place: OwnedSemaphorePermit,
}

/// The id of a response's token, for the log.
#[derive(Clone)]
pub(crate) struct TokenId(pub(crate) String);

/// Runs work that waits for the store.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    let ended = tokio::task::spawn_blocking(work).await;
    ended.map_err(|_| Error::new(ErrorKind::OutcomeUnknown, "a request's thread failed"))?
}

impl Door {
    pub(crate) fn new(store: Store, limits: Limits) -> Self {
        let checks = Arc::new(Semaphore::new(CHECKS_AT_ONCE));
        Self { store, limits, limiter: Limiter::new(limits), checks }
    }

    /// Looks a secret up in the store. Nothing is cached, so a revocation holds at once.
    pub(crate) async fn authenticate(&self, secret: &str) -> Result<Bearer, Refusal> {
        let turn = self.checks.clone().acquire_owned().await;
        let (store, secret) = (self.store.clone(), secret.to_owned());
        blocking(move || {
            let _turn = turn;
            internal::bearer(&store, &secret).map_err(|error| {
                Refusal::with_status_for(ErrorKind::Denied, StatusCode::UNAUTHORIZED, error)
            })
        })
        .await
    }

    async fn pass(
        self: Arc<Self>,
        secret: String,
        bearer: Bearer,
        request: Request,
        next: Next,
    ) -> Result<Response, Refusal> {
        let place = self.limiter.admit(&bearer.token().id)?;
        let (mut head, body) = request.into_parts();
        let asked = headers::identity(&head.headers)?;
        let opens = headers::text(&head.headers, &headers::SESSION)?
            .and_then(|named| named.strip_prefix(NEW_SESSION).map(str::to_owned))
            .filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let bearer = match headers::text(&head.headers, &headers::IDEMPOTENCY_KEY)? {
            Some(_) if opens.is_some() => {
                let cause = "a retry of this request would open another session";
                let error = Error::new(ErrorKind::InvalidInput, cause);
                return Err(error.with_hint("open the session first, and send its key").into());
            }
            Some(key) => bearer.once(&key)?,
            None => bearer,
        };
        let body = tokio::time::timeout(self.limits.client_timeout, self.read(body)).await;
        let body = body.map_err(|_| {
            let cause = "the request's body came too slowly";
            Refusal::new(StatusCode::REQUEST_TIMEOUT, ErrorKind::Busy, cause, "retry")
        })??;

        let opened = OnceLock::new();
        let admitted =
            Arc::new(Admitted { door: self, secret, bearer, asked, opens, opened, _place: place });
        head.extensions.insert(admitted.clone());
        let mut response = next.run(Request::from_parts(head, body.into())).await;
        if let Some(key) = admitted.opened.get().and_then(|key| HeaderValue::from_str(key).ok()) {
            response.headers_mut().insert(headers::SESSION, key);
        }
        Ok(response)
    }

    async fn read(&self, body: Body) -> Result<Vec<u8>, Error> {
        let most = self.limits.body_bytes;
        let too_large = || {
            Error::new(ErrorKind::TooLarge, format!("the body is over the limit of {most} bytes"))
                .with_hint("shorten or split it")
        };
        if body.size_hint().lower() > most as u64 {
            return Err(too_large());
        }
        let (mut bytes, mut chunks) = (Vec::new(), body.into_data_stream());
        while let Some(chunk) = chunks.next().await {
            let cut_short = |_| Error::new(ErrorKind::InvalidInput, "the body is cut short");
            bytes.extend_from_slice(&chunk.map_err(cut_short)?);
            if bytes.len() > most {
                return Err(too_large());
            }
        }
        Ok(bytes)
    }
}

/// The middleware of every route that needs a token.
pub(crate) async fn admit(
    State(door): State<Arc<Door>>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let secret = headers::secret(request.headers()).map(str::to_owned).ok_or_else(|| {
        let hint = "send it as `Authorization: Bearer TOKEN`";
        Refusal::new(StatusCode::UNAUTHORIZED, ErrorKind::Denied, "the request has no token", hint)
    })?;
    let bearer = door.authenticate(&secret).await?;
    let id = TokenId(bearer.token().id.clone());
    let mut response = door.pass(secret, bearer, request, next).await.into_response();
    response.extensions_mut().insert(id);
    Ok(response)
}

impl Admitted {
    /// Runs `work` as whoever the request's headers name.
    pub(crate) async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(Bearer) -> memcore::Result<T> + Send + 'static,
    ) -> Result<T, Refusal> {
        let this = self.clone();
        blocking(move || {
            let mut asked = this.asked.clone();
            if let Some(subagent) = &this.opens {
                let key = this.bearer.open_session()?;
                asked = asked.session(format!("{}{subagent}", this.opened.get_or_init(|| key)));
            }
            let bearer = this.bearer.clone().acting_as(asked).map_err(|error| {
                Refusal::with_status_for(ErrorKind::NotFound, StatusCode::GONE, error)
            })?;
            Ok(work(bearer)?)
        })
        .await
    }

    /// Fails if the token has ended since the request began.
    pub(crate) async fn check_again(&self) -> Result<(), Refusal> {
        self.door.authenticate(&self.secret).await.map(drop)
    }
}
