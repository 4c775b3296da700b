//! Runs statements, and holds the state of a client's transaction.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::atomic::AtomicBool;

use bytes::Bytes;
use pgwire::messages::response::TransactionStatus as Status;

use super::fault::{Answer, Fault};
use super::limits::{MAX_CURSORS, MAX_SAVEPOINTS};
use super::offsets::OffsetList;
use super::scan::{Scan, Topics};
use super::server::Server;
use super::statement::{Select, Statement};
use super::wire::Wire;
use super::writes::{Mark, Writes};
use crate::bridge::{ADMINISTRATOR, Request};
use crate::mapping::Condition;

/// The rows of a cursor.
pub(super) trait Rows {
    /// Sends `count` rows, and fewer only at the end, which is how postgres_fdw knows the end.
    fn fetch(&mut self, count: usize, wire: &mut Wire) -> Answer<usize>;
    fn rewind(&mut self);
}

struct Cursor<'a> {
    columns: Vec<String>,
    /// How many savepoints there were when it was opened.
    depth: usize,
    rows: Box<dyn Rows + 'a>,
}

#[derive(Default)]
struct Transaction<'a> {
    cursors: HashMap<String, Cursor<'a>>,
    savepoints: Vec<(String, Mark)>,
    writes: Writes,
    /// By job, its topics as this transaction first saw them.
    topics: HashMap<String, Rc<Topics>>,
}

pub(super) struct Executor<'a> {
    pub server: &'a Server,
    pub is_cancelled: &'a AtomicBool,
    pub status: Status,
    login: String,
    transaction: Transaction<'a>,
}

impl<'a> Executor<'a> {
    pub(super) fn new(server: &'a Server, login: String, is_cancelled: &'a AtomicBool) -> Self {
        Self { server, is_cancelled, status: Status::Idle, login, transaction: Transaction::default() }
    }

    pub(super) fn note_failure(&mut self) {
        if self.status == Status::Transaction {
            self.status = Status::Error;
        }
    }

    pub(super) fn result_columns(&self, statement: &Statement) -> Option<Vec<String>> {
        match statement {
            Statement::Fetch(name, _) => Some(self.transaction.cursors.get(name)?.columns.clone()),
            Statement::Insert(insert) if !insert.returning.is_empty() => Some(insert.returning.clone()),
            Statement::Request(_) => Some(vec!["answer".into()]),
            _ => None,
        }
    }

    /// Gives the command's tag.
    pub(super) fn execute(
        &mut self,
        statement: &Statement,
        parameters: &[Option<Bytes>],
        wire: &mut Wire,
    ) -> Answer<String> {
        let tag = match (statement, self.status) {
            (Statement::Rollback, _) | (Statement::Commit, Status::Error) => {
                self.end();
                "ROLLBACK"
            }
            (Statement::Commit, _) => self.end().writes.commit(self.server).map(|()| "COMMIT")?,
            (Statement::RollbackTo(name), _) => self.roll_back_to(name).map(|()| "ROLLBACK")?,
            (_, Status::Error) => {
                return Err(Fault::new("25P02", "the transaction has failed, and must be rolled back"));
            }
            (Statement::Nothing(tag), _) => tag,
            (Statement::Deallocate(_), _) => "DEALLOCATE",
            (Statement::Request(request), _) => self.answer(request, wire).map(|()| "SELECT 1")?,
            (Statement::Begin, _) => {
                self.status = Status::Transaction;
                "BEGIN"
            }
            (_, Status::Idle) => return Err(Fault::new("25P01", "this statement needs a transaction")),
            (Statement::Savepoint(name), _) => self.save(name).map(|()| "SAVEPOINT")?,
            (Statement::Release(name), _) => self.release(name).map(|()| "RELEASE")?,
            (Statement::Declare(name, select), _) => {
                self.declare(name, select, parameters).map(|()| "DECLARE CURSOR")?
            }
            (Statement::Fetch(name, count), _) => {
                return Ok(format!("FETCH {}", self.cursor(name)?.rows.fetch(*count, wire)?));
            }
            (Statement::Rewind(name), _) => self.cursor(name).map(|cursor| cursor.rows.rewind()).map(|()| "MOVE 0")?,
            (Statement::Close(name), _) => {
                self.transaction.cursors.remove(name);
                "CLOSE CURSOR"
            }
            (Statement::Insert(insert), _) => {
                let job = self.server.registry.job(&self.login, &insert.relation.job, |job| {
                    job.producers > 0 && insert.relation.part == "write"
                })?;
                self.transaction.writes.add(&job, insert, parameters, &self.server.config.dir, wire)?;
                return Ok(format!("INSERT 0 {}", insert.rows));
            }
        };
        Ok(tag.into())
    }

    fn end(&mut self) -> Transaction<'a> {
        self.status = Status::Idle;
        std::mem::take(&mut self.transaction)
    }

    fn save(&mut self, name: &str) -> Answer<()> {
        let Transaction { savepoints, writes, .. } = &mut self.transaction;
        if savepoints.len() == MAX_SAVEPOINTS || name.len() > 63 {
            return Err(Fault::limit(format!("a transaction can have {MAX_SAVEPOINTS} savepoints open")));
        }
        savepoints.push((name.into(), writes.mark()));
        Ok(())
    }

    fn savepoint(&self, name: &str) -> Answer<usize> {
        let place = self.transaction.savepoints.iter().rposition(|(other, _)| other == name);
        place.ok_or_else(|| Fault::new("3B001", format!("there is no savepoint {name}")))
    }

    fn release(&mut self, name: &str) -> Answer<()> {
        let depth = self.savepoint(name)?;
        self.transaction.savepoints.truncate(depth);
        self.transaction.cursors.values_mut().for_each(|cursor| cursor.depth = cursor.depth.min(depth));
        Ok(())
    }

    fn roll_back_to(&mut self, name: &str) -> Answer<()> {
        let depth = self.savepoint(name)?;
        let Transaction { savepoints, writes, cursors, .. } = &mut self.transaction;
        savepoints.truncate(depth + 1);
        cursors.retain(|_, cursor| cursor.depth <= depth);
        writes.roll_back_to(savepoints[depth].1)?;
        self.status = Status::Transaction;
        Ok(())
    }

    fn cursor(&mut self, name: &str) -> Answer<&mut Cursor<'a>> {
        self.transaction.cursors.get_mut(name).ok_or_else(|| Fault::new("34000", format!("there is no cursor {name}")))
    }

    fn declare(&mut self, name: &str, select: &Select, parameters: &[Option<Bytes>]) -> Answer<()> {
        if self.transaction.cursors.len() >= MAX_CURSORS {
            return Err(Fault::limit(format!("a transaction can have {MAX_CURSORS} scans of topics open")));
        }
        let beyond = || {
            Fault::unsupported(
                "xdrive cannot evaluate this condition; compute its values in a subquery, or apply it to (SELECT * FROM the table OFFSET 0)",
            )
        };
        let condition = select.condition(parameters).map_err(|()| beyond())?;
        let condition = condition.map(|tree| Condition::compile(&tree).ok_or_else(beyond)).transpose()?;
        let rows: Box<dyn Rows + 'a> = match select.relation.part.as_str() {
            "offsets" if condition.is_some() => return Err(beyond()),
            "offsets" => Box::new(OffsetList::new(self.server, &self.login, &select.columns)?),
            "write" => {
                return Err(Fault::unsupported(
                    "the write table only takes rows; read the topic through ext_read_table",
                ));
            }
            part => {
                let job = self.server.registry.job(&self.login, &select.relation.job, |job| {
                    job.is_readable && matches!(part, "rows" | "messages")
                })?;
                let topics = match self.transaction.topics.get(&job.id) {
                    Some(topics) => topics.clone(),
                    None => Rc::new(Topics::survey(self.server, &job)?),
                };
                self.transaction.topics.insert(job.id.clone(), topics.clone());
                Box::new(Scan::new(
                    job,
                    topics,
                    select,
                    condition,
                    self.server.limits.scans.take(1)?,
                    self.is_cancelled,
                )?)
            }
        };
        let cursor = Cursor { columns: select.columns.clone(), depth: self.transaction.savepoints.len(), rows };
        self.transaction.cursors.insert(name.into(), cursor);
        Ok(())
    }

    fn answer(&self, request: &str, wire: &mut Wire) -> Answer<()> {
        if self.login != ADMINISTRATOR {
            return Err(Fault::forbidden("only the holder of xdrive's secret may do that"));
        }
        let Server { config, registry, gate, .. } = self.server;
        let answer = match serde_json::from_str(request)
            .map_err(|_| Fault::unsupported("dgkafka and xdrive are of different releases"))?
        {
            Request::Mount(name) => serde_json::json!(config.mount(&name)?),
            Request::Register(job) => {
                [&job.mount].into_iter().chain(&job.offset_mount).try_for_each(|name| config.mount(name).map(drop))?;
                let password = gate.password_of(&job.login)?;
                registry.add(*job)?;
                password.into()
            }
        };
        wire.add_cell(Some(answer.to_string()));
        wire.end_row()
    }
}
