//! One batch: its intent, then its rows, rejects, counters and keys under one token, then the mark.
//!
//! Every step can be repeated, so whoever finds the intent finishes the batch by doing them all again.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, MutexGuard, PoisonError};

use serde_json::json;

use super::codes::{self, PARTITION_LIMIT};
use super::connection::Connection;
use super::intent::Intent;
use super::journal::Journal;
use super::loader::{Body, TableLoader};
use super::sql::{Place, list};
use super::{keys, rejects};
use crate::model::{Error, ErrorKind, Result};
use crate::sink::{Changes, KnownKey, Ledger, Step, Writer, Written};

pub(super) struct ClickHouseWriter {
    connection: Connection,
    loader: Arc<TableLoader>,
    /// What `write` was given, for `commit` to send.
    rows: Option<Step>,
    keys: Vec<Vec<u8>>,
    /// The times of the keys that the last look-up found.
    seen: HashMap<Vec<u8>, Vec<i64>>,
    /// The tokens of the batches that were open when this writer began its last.
    overtaken: HashSet<String>,
}

impl ClickHouseWriter {
    pub(super) fn new(connection: Connection, loader: Arc<TableLoader>) -> Self {
        Self { connection, loader, rows: None, keys: Vec::new(), seen: HashMap::new(), overtaken: HashSet::new() }
    }

    fn journal(&self) -> MutexGuard<'_, Journal> {
        self.loader.journal.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn insert(&self, body: &Body, token: &str) -> Result<()> {
        let limit = self.loader.partition_limit.to_string();
        // The id keeps a repeat from running beside an insert whose client has left.
        let settings = [("insert_deduplication_token", token), ("query_id", token), (PARTITION_LIMIT, &limit)];
        self.connection.insert(&self.loader.statement(&self.loader.books.output, body), &settings, &body.pieces)
    }

    fn trial(&self, body: &Body) -> Result<Written> {
        let table = self.loader.trial_table.get(&self.loader)?;
        match self.connection.insert(&self.loader.statement(&table, body), &[], &body.pieces) {
            Err(error) if codes::may_be_a_rows_fault(&error) => {
                let (reason, row) = codes::row_fault(&error, self.loader.hides_values);
                Ok(Written::Refused { reason, row })
            }
            outcome => outcome.map(|()| Written::Accepted { kept_out: 0 }),
        }
    }

    /// What an insert's failure means, and whether it is sure to have stored nothing.
    fn diagnose(&self, error: Error, body: &Body) -> Result<(Error, bool)> {
        let is_refusal = codes::may_be_a_rows_fault(&error) && matches!(self.trial(body)?, Written::Refused { .. });
        let (output, guarantee) = (&self.loader.books.output, &self.loader.guarantee);
        let (kind, is_local) = (error.kind, guarantee.shard.is_none());
        Ok(if is_refusal {
            // Only the sorting key is worked out after some table partitions may have been written.
            let is_early =
                codes::code_of(&error) == Some(codes::VIOLATED_CONSTRAINT) || !guarantee.has_computed_order();
            let refusal =
                Error::new(ErrorKind::Refused, "the database refused a row, whose message must be read again");
            (refusal, is_local && is_early)
        } else if error.message.contains(PARTITION_LIMIT) {
            let advice = format!(
                "a batch touches more than {} partitions of {output} or of a view's table ({PARTITION_LIMIT}, which is set to fit the \
                de-duplication window); raise the window, lower commit.max_row, or partition the table more coarsely",
                self.loader.partition_limit
            );
            (Error::new(kind, advice), is_local && guarantee.views.is_empty())
        } else if error.is_transient() || guarantee.views.is_empty() {
            (error.context(format_args!("cannot write to {output}")), false)
        } else {
            let views = list(guarantee.views.iter().map(Place::to_string));
            let advice = format!(
                "cannot write to {output} and its materialized view(s) {views}: {error}\n\
                The table may have this batch while a view lacks it. Mend the view and load again: each then has the batch once"
            );
            (Error::new(kind, advice), false)
        })
    }

    fn store(&self, intent: Intent, rows: Option<Body>, keys: &[Vec<u8>], ledger: &Ledger<'_>) -> Result<()> {
        let loader = &self.loader;
        let is_idle = ledger.replayed.is_none() && ledger.counters.iter().all(|(_, count)| *count == 0);
        if intent.is_new
            && !is_idle
            && self.journal().go_on(&self.connection, intent.rows.clone())? != loader.fingerprint
        {
            self.journal().go_on(&self.connection, intent.withdrawn())?;
            return Err(Error::new(ErrorKind::Stale, format!("table {} has changed", loader.books.output)));
        }
        if intent.has_more_rejects {
            self.journal().go_on(&self.connection, intent.rows.clone())?;
        }
        if let Some(body) = rows
            && let Err(error) = self.insert(&body, &intent.token)
        {
            let (error, stored_nothing) = self.diagnose(error, &body)?;
            if stored_nothing && intent.is_new {
                self.journal().go_on(&self.connection, intent.withdrawn())?;
            }
            return Err(error);
        }
        rejects::store(&self.connection, &loader.books, &intent.token, &ledger.rejects, loader.hides_values)?;
        self.store_counters(ledger, &intent.token)?;
        if let Some(table) = &loader.books.keys {
            keys::store(&self.connection, table, &intent.token, keys)?;
        }
        // This changes what a repeat is made of, so all that it could add comes before.
        rejects::remove(&self.connection, &loader.books, ledger.replayed.as_deref().unwrap_or_default())?;
        self.journal().go_on(&self.connection, intent.fulfilled()).map(drop)
    }

    fn store_counters(&self, ledger: &Ledger<'_>, token: &str) -> Result<()> {
        let books = &self.loader.books;
        let topic = ledger.advances.first().map(|(advance, _)| &advance.claim.partition.topic);
        let counts = ledger.counters.iter().filter(|(_, count)| *count != 0);
        let lines = counts
            .map(|(name, count)| format!("{}\n", json!([books.group, books.output.to_string(), topic, name, count])));
        let statement = format!(
            "INSERT INTO {} (consumer_group, output_table, topic, name, value) FORMAT JSONCompactEachRow",
            books.counters
        );
        self.connection.insert_once(&statement, token, lines.collect::<String>().into())
    }
}

impl Writer for ClickHouseWriter {
    fn known_keys(&mut self, wanted: &[&[u8]]) -> Result<Vec<KnownKey>> {
        let mut unsettled: Vec<String> =
            self.journal().rows.values().filter_map(|row| Some(row.pending.as_ref()?.token.clone())).collect();
        unsettled.dedup();
        let known = keys::known(&self.connection, self.loader.books.keys.as_ref(), wanted, &unsettled)?;
        self.seen = known.iter().map(|it| (it.key.clone(), it.times.clone())).collect();
        Ok(known)
    }

    fn write(&mut self, changes: &Changes) -> Result<Written> {
        self.rows = changes.steps.iter().find(|step| step.count > 0).cloned();
        self.keys = keys::encode(&changes.keys, &self.seen);
        Ok(Written::Accepted { kept_out: 0 })
    }

    fn try_out(&mut self, changes: &Changes) -> Result<Written> {
        let body = changes.steps.iter().find(|step| step.count > 0).map(|step| self.loader.body(step.clone()));
        body.map_or(Ok(Written::Accepted { kept_out: 0 }), |body| self.trial(&body))
    }

    fn commit(&mut self, ledger: Ledger<'_>) -> Result<()> {
        let (loader, rows, keys) = (self.loader.clone(), self.rows.take(), std::mem::take(&mut self.keys));
        let rows = rows.map(|step| loader.body(step));
        let intent = Intent::of(&self.journal(), &ledger, &loader.mapping)?;
        let (token, mut overtaken) = (intent.token.clone(), std::mem::take(&mut self.overtaken));
        let outcome = loader.open_batches.in_turn(&token, &mut overtaken, || self.store(intent, rows, &keys, &ledger));
        self.overtaken = overtaken;
        outcome
    }

    fn roll_back(&mut self) -> Result<()> {
        (self.rows, self.keys) = (None, Vec::new());
        Ok(())
    }
}
