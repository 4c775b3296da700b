//! Listens, and gives each client a thread.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::config::Config;
use super::fault::{Answer, Fault};
use super::home::{Home, trouble};
use super::limits::{Limits, Permit};
use super::login::{Arrival, Gate};
use super::producers::Producers;
use super::registry::Registry;
use super::session::Session;
use super::wire::Wire;
use crate::cli::logging;
use crate::model::{Error, ErrorKind, Result};

/// How long commits in hand may take after a signal.
pub(super) const STOP_WAIT: Duration = Duration::from_secs(30);
/// Only reserved: a long condition's syntax tree is dropped by recursion.
const STACK_BYTES: usize = 64 << 20;
const LOGIN_TIME: Duration = Duration::from_secs(10);

/// What all connections share.
pub(super) struct Server {
    pub config: Config,
    pub gate: Gate,
    pub limits: Limits,
    pub registry: Registry,
    pub producers: Producers,
    /// By each session's random key, the flag that cancels its statement.
    cancel_flags: Mutex<HashMap<i32, Weak<AtomicBool>>>,
}

/// Calls `announce` once it listens, and returns after a signal.
pub(super) fn run(config: Config, verbose: bool, announce: impl FnOnce(&str) -> Result<()>) -> Result<()> {
    let home = Home::deploy(&config)?;
    let _lock = home.lock()?;
    let log = Arc::new(File::options().create(true).append(true).open(home.log()).map_err(trouble(&home.log()))?);
    logging::start(verbose, logging::LogFormat::Text, move |line| {
        drop((writeln!(&*log, "{line}"), writeln!(io::stderr(), "{line}")))
    });
    config.remarks.iter().for_each(|remark| tracing::warn!("{remark}"));
    let (certificate, key) = config.certificate.clone().unwrap_or((home.certificate(), home.certificate()));
    let gate = Gate::new(home.secret()?, &certificate, &key)?;
    let listeners = listen(&config).inspect_err(|error| tracing::error!("{error}"))?;
    if let Err(error) = home.share_secret(config.port) {
        tracing::warn!("{error}; dgkafka will need xdrive_password");
    }
    // A hang-up is caught so that it does not end a server whose terminal has closed.
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP]).map_err(trouble(&home.dir))?;
    let server = Arc::new(Server {
        limits: Limits::new(config.max_connections),
        registry: Registry::open(home.dir.join("jobs.json"))?,
        producers: Producers::new(config.port),
        cancel_flags: Mutex::default(),
        config,
        gate,
    });
    let addresses: Vec<String> = listeners.iter().map(|(address, _)| address.to_string()).collect();
    for (_, listener) in listeners {
        let server = server.clone();
        thread::spawn(move || accept(&listener, &server));
    }
    let greeting = format!("xdrive is listening on {}, as process {}.", addresses.join(", "), std::process::id());
    tracing::info!("{greeting}");
    announce(&(greeting + "\n"))?;
    signals.forever().find(|signal| *signal != SIGHUP);
    server.producers.close(STOP_WAIT);
    tracing::info!("stopped");
    Ok(())
}

/// The hosts may include other machines, which run their own xdrive.
fn listen(config: &Config) -> Result<Vec<(SocketAddr, TcpListener)>> {
    let mut listeners: Vec<(SocketAddr, TcpListener)> = Vec::new();
    for address in config.hosts.iter().filter_map(|host| (host.as_str(), config.port).to_socket_addrs().ok()).flatten()
    {
        if listeners.iter().any(|(bound, _)| *bound == address) {
            continue;
        }
        match TcpListener::bind(address) {
            Ok(listener) => listeners.push((address, listener)),
            Err(error) if matches!(error.kind(), io::ErrorKind::AddrInUse | io::ErrorKind::PermissionDenied) => {
                return Err(Error::new(
                    ErrorKind::Other,
                    format!("cannot listen on {address}: {error}; free that port, or set another"),
                ));
            }
            Err(_) => {}
        }
    }
    if listeners.is_empty() {
        return Err(Error::config(format!(
            "none of the hosts ({}) is this machine; list one of its addresses in host",
            config.hosts.join(", ")
        )));
    }
    Ok(listeners)
}

fn accept(listener: &TcpListener, server: &Arc<Server>) {
    for stream in listener.incoming() {
        let shared = server.clone();
        let permit = server.limits.logins.take(1);
        let started = stream.and_then(|stream| match permit {
            Ok(_) => {
                thread::Builder::new().stack_size(STACK_BYTES).spawn(move || shared.serve(stream, permit)).map(drop)
            }
            Err(_) => {
                shared.serve(stream, permit);
                Ok(())
            }
        });
        if let Err(error) = started {
            tracing::warn!("cannot take a connection: {error}");
            // Such as too many open files, which trying again at once will not mend.
            thread::sleep(Duration::from_millis(100));
        }
    }
}

impl Server {
    fn serve(&self, stream: TcpStream, login_permit: Answer<Permit>) {
        let peer = stream.peer_addr().map_or("a client".into(), |address| address.to_string());
        let Ok(mut wire) = Wire::new(stream, LOGIN_TIME, self.limits.packet_bytes.clone()) else { return };
        tracing::debug!("{peer} connected");
        if let Err(fault) = login_permit.and_then(|permit| self.converse(&mut wire, permit)) {
            tracing::warn!("{peer}: {}", fault.message);
            let _ = wire.report(&fault.fatal());
        }
    }

    fn converse(&self, wire: &mut Wire, login_permit: Permit) -> Answer<()> {
        let flags = || self.cancel_flags.lock().unwrap_or_else(PoisonError::into_inner);
        match self.gate.admit(wire)? {
            Arrival::Gone => Ok(()),
            Arrival::Cancel(key) => {
                let flag = key.as_i32().and_then(|key| flags().get(&key)?.upgrade());
                flag.inspect(|flag| flag.store(true, Ordering::Relaxed));
                Ok(())
            }
            Arrival::Login(login) => {
                let _permit = self.limits.sessions.take(1).map_err(|fault| Fault { code: "53300", ..fault })?;
                drop(login_permit);
                let (key, is_cancelled) = (uuid::Uuid::new_v4().as_fields().0 as i32, Arc::new(AtomicBool::new(false)));
                flags().retain(|_, flag| flag.strong_count() > 0);
                flags().insert(key, Arc::downgrade(&is_cancelled));
                Session::new(self, login, &is_cancelled).run(wire, key)
            }
        }
    }
}
