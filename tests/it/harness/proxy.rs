//! A loopback relay between a job and its database, which can fail as networks do.

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;

use super::{Job, Server};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Network {
    #[default]
    Up,
    /// Connections are closed.
    Down,
    /// Nothing passes, not even the news that a connection has closed. Those that meet it never recover.
    Silent,
}

/// What happens to the first request that has certain words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mishap {
    /// It stops just before the words, until `release`.
    Hold,
    /// The connection is closed in its place.
    CutRequest,
    /// It arrives, and the connection is closed in place of the reply.
    CutReply,
    /// It arrives, and the client never hears from that connection again.
    SwallowReply,
    /// It never arrives, and the client is told this.
    Answer(&'static str),
    /// It arrives, and the client is told this in place of the reply.
    ChangeReply(&'static str),
}

struct Trap {
    /// `None` once they have been seen.
    words: Option<&'static str>,
    /// How many more requests must begin after that. A request is what a client sends between two replies.
    later: usize,
    mishap: Mishap,
}

impl Trap {
    /// Where in the bytes it springs, if it does.
    fn meet(&mut self, bytes: &[u8], begin_a_request: bool) -> Option<usize> {
        let at = match self.words {
            Some(words) => memchr::memmem::find(bytes, words.as_bytes())?,
            None => {
                self.later -= usize::from(begin_a_request);
                0
            }
        };
        self.words = None;
        (self.later == 0).then_some(at)
    }
}

#[derive(Default)]
struct Rules {
    network: Network,
    /// Each is set once the one before has sprung.
    traps: VecDeque<Trap>,
    is_holding: bool,
    has_swallowed: bool,
    /// Keeps silent connections open.
    sockets: Vec<Arc<TcpStream>>,
}

#[derive(Default)]
struct Shared {
    rules: Mutex<Rules>,
    released: Condvar,
    is_closed: AtomicBool,
}

impl Shared {
    fn rules(&self) -> MutexGuard<'_, Rules> {
        self.rules.lock().unwrap()
    }
}

pub(crate) struct Proxy {
    shared: Arc<Shared>,
    port: u16,
}

impl Proxy {
    /// The job's later commands connect through it.
    pub(crate) fn before_database(job: &mut Job<impl super::Feed>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a port is free");
        let proxy = Self { shared: Arc::default(), port: listener.local_addr().unwrap().port() };
        let (shared, server) = (proxy.shared.clone(), job.db.server.clone());
        let front = Server { host: "127.0.0.1".into(), port: proxy.port, user: server.user.clone() };
        job.set("dgkafka.url", job.db.url_at(&front));
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !shared.is_closed.load(Ordering::SeqCst)) {
                let server = TcpStream::connect((&*server.host, server.port)).expect("the database is running");
                Link::start(shared.clone(), client, server);
            }
        });
        proxy
    }

    pub(crate) fn set(&self, network: Network) {
        let mut rules = self.shared.rules();
        rules.network = network;
        if network == Network::Down {
            rules.sockets.drain(..).for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
        }
    }

    pub(crate) fn lay_trap(&self, words: &'static str, mishap: Mishap) {
        self.lay_trap_after(words, 0, mishap);
    }

    /// For the request that comes so many after the one with the words.
    pub(crate) fn lay_trap_after(&self, words: &'static str, later: usize, mishap: Mishap) {
        self.shared.rules().traps.push_back(Trap { words: Some(words), later, mishap });
    }

    pub(crate) fn has_swallowed_a_reply(&self) -> bool {
        self.shared.rules().has_swallowed
    }

    pub(crate) fn is_sprung(&self) -> bool {
        self.shared.rules().traps.is_empty()
    }

    pub(crate) fn release(&self) {
        self.shared.rules().is_holding = false;
        self.shared.released.notify_all();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.is_closed.store(true, Ordering::SeqCst);
        self.set(Network::Down);
        self.release();
        // Wakes the listener, so that it ends.
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

/// One connection.
struct Link {
    shared: Arc<Shared>,
    client: Arc<TcpStream>,
    server: Arc<TcpStream>,
    mishap: Mutex<Option<Mishap>>,
    is_silent: AtomicBool,
    awaits_reply: AtomicBool,
}

impl Link {
    fn start(shared: Arc<Shared>, client: TcpStream, server: TcpStream) {
        let [client, server] = [client, server].map(Arc::new);
        for socket in [&client, &server] {
            let _ = socket.set_nodelay(true);
            shared.rules().sockets.push(socket.clone());
        }
        let link = Arc::new(Self {
            shared,
            client,
            server,
            mishap: Mutex::default(),
            is_silent: false.into(),
            awaits_reply: false.into(),
        });
        let other = link.clone();
        thread::spawn(move || link.pump(&link.client, Self::pass_request));
        thread::spawn(move || other.pump(&other.server, Self::pass_reply));
    }

    /// `pass` gives `None` to close the connection.
    fn pump(&self, mut from: &TcpStream, pass: fn(&Self, &[u8]) -> Option<()>) {
        let mut buffer = vec![0; 1 << 16];
        loop {
            let length = from.read(&mut buffer).unwrap_or(0);
            let network = self.shared.rules().network;
            if network == Network::Silent || self.is_silent.load(Ordering::SeqCst) {
                return self.is_silent.store(true, Ordering::SeqCst);
            }
            if length == 0 || network == Network::Down || pass(self, &buffer[..length]).is_none() {
                break;
            }
        }
        let _ = (self.client.shutdown(Shutdown::Both), self.server.shutdown(Shutdown::Both));
    }

    fn pass_request(&self, mut bytes: &[u8]) -> Option<()> {
        let mut rules = self.shared.rules();
        let is_new = !self.awaits_reply.swap(true, Ordering::SeqCst);
        let found = rules.traps.front_mut().and_then(|trap| Some((trap.meet(bytes, is_new)?, trap.mishap)));
        if let Some((_, mishap)) = found {
            rules.traps.pop_front();
            rules.is_holding = mishap == Mishap::Hold;
            *self.mishap.lock().unwrap() = Some(mishap);
        }
        drop(rules);
        match found {
            Some((_, Mishap::CutRequest)) => return None,
            Some((_, Mishap::Answer(text))) => return self.answer(text),
            Some((at, Mishap::Hold)) => {
                (&*self.server).write_all(&bytes[..at]).ok()?;
                drop(self.shared.released.wait_while(self.shared.rules(), |rules| rules.is_holding));
                bytes = &bytes[at..];
            }
            _ => {}
        }
        (&*self.server).write_all(bytes).ok()
    }

    /// The client's last news of this connection.
    fn answer(&self, text: &str) -> Option<()> {
        self.is_silent.store(true, Ordering::SeqCst);
        (&*self.client).write_all(text.as_bytes()).ok()
    }

    fn pass_reply(&self, bytes: &[u8]) -> Option<()> {
        self.awaits_reply.store(false, Ordering::SeqCst);
        let mishap = *self.mishap.lock().unwrap();
        match mishap {
            Some(Mishap::CutReply) => return None,
            Some(Mishap::ChangeReply(text)) => self.answer(text)?,
            Some(Mishap::SwallowReply) => {
                self.is_silent.store(true, Ordering::SeqCst);
                self.shared.rules().has_swallowed = true;
            }
            _ => (&*self.client).write_all(bytes).ok()?,
        }
        Some(())
    }
}
