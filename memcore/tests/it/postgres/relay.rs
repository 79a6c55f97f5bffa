//! A relay between a client and its server, which counts round trips and can break the line.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use memcore::Location;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    /// The line breaks before the server gets the request.
    RequestLost,
    /// The server gets it, and the line breaks before the answer.
    AnswerLost,
    /// Nothing more is delivered, and nobody is told.
    Silence,
}

#[derive(Default)]
struct State {
    round_trips: usize,
    /// Counting starts afresh at the next request that holds this word.
    counts_from: Option<&'static str>,
    delay: Duration,
    plan: Option<(&'static str, Mishap)>,
}

pub struct Relay {
    pub location: Location,
    state: Arc<Mutex<State>>,
}

impl Relay {
    pub fn to(location: &Location) -> Self {
        let url = location.expose().to_str().unwrap();
        let server = url.split_once('@').unwrap().1.split_once('/').unwrap().0.to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let location = url.replace(&server, &listener.local_addr().unwrap().to_string()).into();
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        std::thread::spawn(move || {
            for client in listener.incoming() {
                let (state, server) = (shared.clone(), TcpStream::connect(&server).unwrap());
                std::thread::spawn(move || relay(&client.unwrap(), &server, &state));
            }
        });
        Self { location, state }
    }

    /// Has `mishap` befall the next request that holds `word`.
    pub fn plan(&self, word: &'static str, mishap: Mishap) {
        self.state.lock().unwrap().plan = Some((word, mishap));
    }

    /// Holds each request back for this long, as a long line does.
    pub fn delay(&self, delay: Duration) {
        self.state.lock().unwrap().delay = delay;
    }

    pub fn is_planning(&self) -> bool {
        self.state.lock().unwrap().plan.is_some()
    }

    /// Counts those after authentication. With no delay, a long request may count more than once.
    pub fn round_trips<T>(&self, call: impl FnOnce() -> T) -> usize {
        self.state.lock().unwrap().round_trips = 0;
        call();
        self.state.lock().unwrap().round_trips
    }

    /// Counts from the first request that holds `word`, which is included.
    pub fn round_trips_from<T>(&self, word: &'static str, call: impl FnOnce() -> T) -> usize {
        self.state.lock().unwrap().counts_from = Some(word);
        self.round_trips(call)
    }
}

fn relay(mut client: &TcpStream, mut server: &TcpStream, state: &Mutex<State>) {
    /// The client waits for no answer to these.
    const ROLLBACK: &[u8] = b"Q\0\0\0\x0dROLLBACK\0";
    const TERMINATE: &[u8] = b"X\0\0\0\x04";
    /// The server says this first once it has authenticated the client.
    const READY: &[u8] = b"Z\0\0\0\x05I";
    [client, server].iter().for_each(|stream| stream.set_nodelay(true).unwrap());
    let was_answered = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let (mut from, mut to, answered) = (server, client, &was_answered);
        scope.spawn(move || {
            let (mut buffer, mut is_authenticated) = (vec![0; 1 << 16], false);
            while let Ok(count @ 1..) = from.read(&mut buffer) {
                is_authenticated |= buffer[..count].ends_with(READY);
                answered.store(is_authenticated, SeqCst);
                let _ = to.write_all(&buffer[..count]);
            }
            let _ = to.shutdown(Shutdown::Both);
        });
        // Requests travel one behind the other, so a long one is no later than a short one.
        let (line, arrivals) = mpsc::channel::<(Instant, Vec<u8>)>();
        scope.spawn(move || {
            for (due, request) in arrivals {
                std::thread::sleep(due.saturating_duration_since(Instant::now()));
                if server.write_all(&request).is_err() {
                    break;
                }
            }
            let _ = server.shutdown(Shutdown::Write);
        });
        let (mut buffer, mut is_silent) = (vec![0; 1 << 16], false);
        while let Ok(count @ 1..) = client.read(&mut buffer) {
            let (request, mut state) = (&buffer[..count], state.lock().unwrap());
            let is_awaited =
                ![&[][..], TERMINATE].contains(&request.strip_prefix(ROLLBACK).unwrap_or(request));
            state.round_trips += usize::from(is_awaited && was_answered.swap(false, SeqCst));
            let holds =
                |word: &str| request.windows(word.len()).any(|window| window == word.as_bytes());
            if state.counts_from.take_if(|word| holds(word)).is_some() {
                state.round_trips = 1;
            }
            match state.plan.take_if(|(word, _)| holds(word)).map(|(_, mishap)| mishap) {
                Some(Mishap::RequestLost) => break,
                Some(Mishap::AnswerLost) => client.shutdown(Shutdown::Both).unwrap(),
                Some(Mishap::Silence) => is_silent = true,
                None => {}
            }
            if !is_silent && line.send((Instant::now() + state.delay, request.to_vec())).is_err() {
                break;
            }
        }
    });
}
