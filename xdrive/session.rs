//! The protocol of a client that has logged in: simple and extended queries.

use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use pgwire::messages::PgWireFrontendMessage as Received;
use pgwire::messages::data::NoData;
use pgwire::messages::extendedquery::{Bind, BindComplete, CloseComplete, Parse, ParseComplete};
use pgwire::messages::response::{EmptyQueryResponse, ReadyForQuery};
use pgwire::messages::startup::{Authentication, BackendKeyData, ParameterStatus, SecretKey};

use super::execute::Executor;
use super::fault::{Answer, Fault};
use super::limits::{MAX_DIFFERENT_PREPARED, MAX_PREPARED};
use super::server::Server;
use super::statement::{self, Statement};
use super::wire::Wire;

/// postgres_fdw words its statements by the version.
const PARAMETERS: [(&str, &str); 6] = [
    ("server_version", "15.0"),
    ("server_encoding", "UTF8"),
    ("client_encoding", "UTF8"),
    ("DateStyle", "ISO, MDY"),
    ("integer_datetimes", "on"),
    ("standard_conforming_strings", "on"),
];

pub(super) struct Session<'a> {
    executor: Executor<'a>,
    prepared: HashMap<String, Rc<Statement>>,
    /// The statements that are prepared, by their text: postgres_fdw leaves many behind that are alike.
    parsed: HashMap<String, Weak<Statement>>,
    /// The unnamed portal, which is the only one.
    portal: Option<(Rc<Statement>, Vec<Option<Bytes>>)>,
}

impl<'a> Session<'a> {
    pub(super) fn new(server: &'a Server, login: String, is_cancelled: &'a AtomicBool) -> Self {
        Self {
            executor: Executor::new(server, login, is_cancelled),
            prepared: HashMap::new(),
            parsed: HashMap::new(),
            portal: None,
        }
    }

    pub(super) fn run(mut self, wire: &mut Wire, cancel_key: i32) -> Answer<()> {
        wire.end_login(self.executor.server.config.idle_timeout)?;
        wire.send(&Authentication::Ok)?;
        for (name, value) in PARAMETERS {
            wire.send(&ParameterStatus::new(name.into(), value.into()))?;
        }
        wire.send(&BackendKeyData::new(std::process::id() as i32, SecretKey::I32(cancel_key)))?;
        self.ready(wire)?;
        // After an error in an extended query, all is passed over up to its Sync.
        let mut is_skipping = false;
        loop {
            let (outcome, ends_query) = match wire.receive()? {
                None | Some(Received::Terminate(_)) => return Ok(()),
                Some(Received::Sync(_)) => (Ok(()), true),
                Some(_) if is_skipping => continue,
                Some(Received::Query(query)) => (self.simple_query(&query.query, wire), true),
                Some(other) => (self.extended_step(other, wire), false),
            };
            match outcome {
                Err(fault) if fault.is_fatal => return Err(fault),
                Err(fault) => {
                    tracing::debug!("{}", fault.message);
                    self.executor.note_failure();
                    is_skipping = true;
                    wire.report(&fault)?;
                }
                Ok(()) => {}
            }
            if ends_query {
                (is_skipping, self.portal) = (false, None);
                self.ready(wire)?;
            }
        }
    }

    fn ready(&self, wire: &mut Wire) -> Answer<()> {
        self.executor.is_cancelled.store(false, Ordering::Relaxed);
        wire.send(&ReadyForQuery::new(self.executor.status))
    }

    fn simple_query(&mut self, sql: &str, wire: &mut Wire) -> Answer<()> {
        let statements = statement::parse(sql)?;
        if statements.is_empty() {
            return wire.send(&EmptyQueryResponse::new());
        }
        for statement in &statements {
            if let Some(columns) = self.executor.result_columns(statement) {
                wire.describe(&columns)?;
            }
            self.execute(statement, &[], wire)?;
        }
        Ok(())
    }

    fn execute(&mut self, statement: &Statement, parameters: &[Option<Bytes>], wire: &mut Wire) -> Answer<()> {
        if let Statement::Deallocate(name) = statement {
            match name {
                Some(name) => drop(self.prepared.remove(name)),
                None => self.prepared.clear(),
            }
        }
        let tag = self.executor.execute(statement, parameters, wire)?;
        wire.complete(tag)
    }

    fn extended_step(&mut self, message: Received, wire: &mut Wire) -> Answer<()> {
        let portal = || self.portal.clone().ok_or_else(|| Fault::new("34000", "no statement is bound"));
        match message {
            Received::Parse(parse) => self.prepare(parse).and_then(|()| wire.send(&ParseComplete::new())),
            Received::Bind(bind) => self.bind(bind).and_then(|()| wire.send(&BindComplete::new())),
            Received::Describe(describe) if describe.target_type == b'P' => {
                match self.executor.result_columns(&portal()?.0) {
                    Some(columns) => wire.describe(&columns),
                    None => wire.send(&NoData::new()),
                }
            }
            Received::Execute(_) => {
                let (statement, parameters) = portal()?;
                self.execute(&statement, &parameters, wire)
            }
            Received::Close(close) => {
                if close.target_type == b'S' {
                    self.prepared.remove(&close.name.unwrap_or_default());
                }
                wire.send(&CloseComplete::new())
            }
            Received::Flush(_) => wire.flush(),
            Received::Describe(_) => {
                Err(Fault::unsupported("xdrive serves postgres_fdw, and does not describe statements"))
            }
            _ => Err(Fault::protocol("a message came out of turn")),
        }
    }

    fn prepare(&mut self, parse: Parse) -> Answer<()> {
        self.parsed.retain(|_, statement| statement.strong_count() > 0);
        let statement = match self.parsed.get(&parse.query).and_then(Weak::upgrade) {
            Some(statement) => statement,
            None => {
                let one = <[Statement; 1]>::try_from(statement::parse(&parse.query)?);
                let [statement] = one.map_err(|_| Fault::new("42601", "one statement at a time can be prepared"))?;
                Rc::new(statement)
            }
        };
        if self.prepared.len() >= MAX_PREPARED || self.parsed.len() >= MAX_DIFFERENT_PREPARED {
            return Err(Fault::limit(format!(
                "a connection can have {MAX_PREPARED} prepared statements, of {MAX_DIFFERENT_PREPARED} kinds"
            )));
        }
        let name = parse.name.unwrap_or_default();
        // Only an INSERT is small once it is parsed.
        if !name.is_empty() && !matches!(*statement, Statement::Insert(_)) || name.len() > 63 {
            return Err(Fault::unsupported("only an INSERT can be prepared under a name"));
        }
        self.parsed.insert(parse.query, Rc::downgrade(&statement));
        self.prepared.insert(name, statement);
        Ok(())
    }

    fn bind(&mut self, bind: Bind) -> Answer<()> {
        if bind.parameter_format_codes.iter().chain(&bind.result_column_format_codes).any(|format| *format != 0) {
            return Err(Fault::unsupported("xdrive takes and gives values only as text"));
        }
        let statement = self.prepared.get(&bind.statement_name.unwrap_or_default());
        self.portal = Some((
            statement.ok_or_else(|| Fault::new("26000", "no such statement is prepared"))?.clone(),
            bind.parameters,
        ));
        Ok(())
    }
}
