//! Standard input and output, as a transport that answers every request and holds a bounded number.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ErrorCode, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use serde::Serialize;
use serde_json::json;
use tokio::runtime::Handle;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::message::{self, Line};

/// Once the unanswered requests take this much, no more input is read until one is answered.
const ROOM_BYTES: usize = 4 * message::MAX_BYTES;
/// The least that a request counts as, so that 4,096 may wait.
const LEAST_BYTES: usize = ROOM_BYTES / 4096;

/// A message's share of the room, which it holds until its answer is written.
type Share = OwnedSemaphorePermit;

pub(super) struct Pipes {
    input: UnboundedReceiver<(Line, Share)>,
    output: mpsc::Sender<(Vec<u8>, Option<Share>)>,
    unanswered: HashMap<RequestId, Share>,
}

impl Pipes {
    /// Also returns the thread that writes, which ends once this is dropped and all is written.
    pub fn open(runtime: Handle) -> io::Result<(Self, JoinHandle<io::Result<()>>)> {
        let (lines, input) = unbounded_channel();
        let room = Arc::new(Semaphore::new(ROOM_BYTES));
        // A read of standard input cannot be cancelled, so this thread is never waited for.
        thread::Builder::new().spawn(move || -> Option<()> {
            loop {
                let (line, bytes) = message::read(&mut io::stdin().lock()).ok()??;
                let share = Arc::clone(&room).acquire_many_owned(bytes.max(LEAST_BYTES) as u32);
                lines.send((line, runtime.block_on(share).ok()?)).ok()?;
            }
        })?;
        let (output, answers) = mpsc::channel::<(Vec<u8>, Option<Share>)>();
        let writer = thread::Builder::new().spawn(move || {
            let mut out = io::stdout().lock();
            answers.iter().try_for_each(|(line, _share)| out.write_all(&line).and(out.flush()))
        })?;
        Ok((Self { input, output, unanswered: HashMap::new() }, writer))
    }

    fn write(&self, message: &impl Serialize, share: Option<Share>) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.output.send((line, share)).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}

impl Transport<RoleServer> for Pipes {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let id = match &message {
            ServerJsonRpcMessage::Response(response) => Some(&response.id),
            ServerJsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        let share = id.and_then(|id| self.unanswered.remove(id));
        std::future::ready(self.write(&message, share))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while let Some((line, share)) = self.input.recv().await {
            let message = match line {
                Line::Message(message) => *message,
                Line::Refused(answer) => {
                    self.write(&answer, Some(share)).ok()?;
                    continue;
                }
                Line::Ignored => continue,
            };
            match &message {
                ClientJsonRpcMessage::Request(new) if self.unanswered.contains_key(&new.id) => {
                    let cause = "a request with this id is still unanswered";
                    let answer =
                        message::refusal(&json!(new.id), ErrorCode::INVALID_REQUEST, cause);
                    self.write(&answer, Some(share)).ok()?;
                    continue;
                }
                ClientJsonRpcMessage::Request(new) => {
                    self.unanswered.insert(new.id.clone(), share);
                }
                ClientJsonRpcMessage::Notification(sent) => {
                    if let ClientNotification::CancelledNotification(cancel) = &sent.notification
                        && let Some(id) = &cancel.params.request_id
                    {
                        self.unanswered.remove(id);
                    }
                }
                _ => {}
            }
            return Some(message);
        }
        // The service would give waiting calls only a few seconds more. It must drop this future
        // to send an answer, and then asks again.
        if !self.unanswered.is_empty() {
            std::future::pending::<()>().await;
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
