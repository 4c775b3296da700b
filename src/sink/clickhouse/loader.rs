//! The table made ready for one layout: how its rows are encoded and sent.
//!
//! A row is in the RowBinaryWithDefaults format: before each value, a byte says whether it is left out.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;

use super::connection::{Connection, Server};
use super::encode::{put_bytes, put_length, put_value, take, take_value, zero};
use super::guarantee::Guarantee;
use super::journal::Journal;
use super::kind::Kind;
use super::oracle::ClickHouseOracle;
use super::overtaking::OpenBatches;
use super::schema::Books;
use super::sql::{Place, column, list, literal, take_name};
use super::trial::TrialTable;
use super::writer::ClickHouseWriter;
use super::{ClickHouse, native};
use crate::model::{ColumnDefault, Encoder, Layout, Origin, Result, Size, Value, excerpt};
use crate::sink::{Defaults, Loader, Oracle, Step, Writer};

/// The column that a field fills.
pub(super) struct Target {
    pub name: String,
    pub spelled: String,
    pub kind: Kind,
    /// The encoded default, where it is always the same.
    pub default: Option<Vec<u8>>,
}

pub(super) struct TableLoader {
    pub server: Server,
    pub books: Books,
    pub guarantee: Guarantee,
    pub journal: Arc<Mutex<Journal>>,
    pub mapping: String,
    pub fingerprint: u64,
    pub hides_values: bool,
    pub targets: Vec<Target>,
    /// Each part that an insert makes takes a place in the window, and so do the other writers'.
    pub partition_limit: u64,
    pub open_batches: OpenBatches,
    pub trial_table: TrialTable,
    writers: usize,
    is_native: bool,
}

/// The body of an insert.
pub(super) struct Body {
    format: &'static str,
    pub pieces: Vec<Bytes>,
}

impl TableLoader {
    pub(super) fn new(sink: &ClickHouse, layout: &Layout) -> Result<Result<Self, Vec<String>>> {
        let (relation, guarantee) = (sink.relation()?, &sink.guarantee);
        let (mut targets, mut problems) = (Vec::new(), Vec::new());
        let mut sources = vec![(true, false); relation.spellings.len()];
        for output in &layout.outputs {
            let (&[index], &Origin::Field(field)) = (&output.columns[..], &output.origin) else { continue };
            let (found, spelled) = (&relation.table.columns[index], relation.spellings[index].clone());
            sources[index] = (layout.fields[field].may_be_absent, layout.fields[field].is_random);
            let Some(kind) = Kind::parse(&spelled).filter(|_| found.ty.is_known()) else {
                problems.push(format!(
                    "column {} has the type {spelled}, which the loader cannot write; compute it as a MATERIALIZED column, or give mappings for only the other columns",
                    found.name
                ));
                continue;
            };
            let default = match found.default {
                ColumnDefault::Hidden if layout.fields[field].may_be_absent => {
                    constant(&sink.connection, &relation.expressions[index], &spelled, &kind)?
                }
                _ => zero(&kind),
            };
            targets.push(Target { name: found.name.clone(), spelled, kind, default });
        }
        problems.extend(guarantee.unsteady_keys(relation, &sources));
        if !problems.is_empty() {
            return Ok(Err(problems));
        }
        Ok(Ok(Self {
            server: sink.server.clone(),
            books: sink.books.clone(),
            guarantee: guarantee.clone(),
            journal: sink.journal.clone(),
            mapping: sink.mapping.clone(),
            fingerprint: relation.fingerprint,
            hides_values: layout.hides_values,
            partition_limit: guarantee.window.map_or(0, |window| (window / 2 / sink.writers as u64).max(1)),
            open_batches: OpenBatches::default(),
            trial_table: TrialTable::default(),
            writers: sink.writers,
            is_native: targets.iter().all(|target| native::can_hold(&target.kind)),
            targets,
        }))
    }

    pub(super) fn body(&self, Step { rows, count, .. }: Step) -> Body {
        let rows = match if self.is_native { native::block(&self.targets, rows, count) } else { Err(rows) } {
            Ok(pieces) => return Body { format: "Native", pieces },
            Err(rows) => rows,
        };
        if !self.server.checks_row_types {
            return Body { format: "RowBinaryWithDefaults", pieces: rows };
        }
        let mut heading = Vec::new();
        put_length(self.targets.len(), &mut heading);
        self.targets.iter().for_each(|target| put_bytes(&target.name, &mut heading));
        self.targets.iter().for_each(|target| put_bytes(&target.spelled, &mut heading));
        Body { format: "RowBinaryWithNamesAndTypesAndDefaults", pieces: [&[heading.into()], &rows[..]].concat() }
    }

    pub(super) fn statement(&self, table: &Place, body: &Body) -> String {
        let columns = list(self.targets.iter().map(|target| column(&target.name)));
        format!("INSERT INTO {table} ({columns}) FORMAT {}", body.format)
    }

    /// For each field, its value; `None` if it is left to its default.
    pub(super) fn cells<'a>(&'a self, mut row: &'a [u8]) -> impl Iterator<Item = Option<&'a [u8]>> {
        self.targets.iter().map(move |target| (take(1, &mut row) == [0]).then(|| take_value(&target.kind, &mut row)))
    }
}

/// The value of a default that is a plain number or string. With it, a missing key costs no speed.
fn constant(connection: &Connection, expression: &str, spelled: &str, kind: &Kind) -> Result<Option<Vec<u8>>> {
    let is_string = expression.starts_with('\'') && take_name(expression).1.is_empty();
    let is_number = expression.parse::<f64>().is_ok_and(f64::is_finite) || ["true", "false"].contains(&expression);
    if !(is_string || is_number) || !native::can_hold(kind) {
        return Ok(None);
    }
    Ok(Some(connection.bytes(&format!("SELECT CAST({expression}, {})", literal(spelled)), "RowBinary")?.into()))
}

#[cold]
fn misfit(why: &str, target: &Target, value: &Value<'_>) -> Box<str> {
    let shown = match value {
        Value::Bytes(_) | Value::Array(_) => String::new(),
        other => format!(": {}", excerpt(&other.to_string())),
    };
    let spelled: String = target.spelled.chars().take(100).collect();
    format!("{why} {spelled}{shown}").into()
}

impl Encoder for TableLoader {
    fn start_row(&self, _: &mut Vec<u8>) {}

    fn write_value(&self, field: usize, value: &Value<'_>, out: &mut Vec<u8>) -> Result<(), Box<str>> {
        let (target, start) = (&self.targets[field], out.len());
        out.push(0);
        put_value(&target.kind, value, out).map_err(|why| {
            out.truncate(start);
            misfit(why, target, value)
        })
    }

    fn write_absent(&self, field: usize, out: &mut Vec<u8>) {
        let default = &self.targets[field].default;
        out.push(default.is_none().into());
        out.extend_from_slice(default.as_deref().unwrap_or_default());
    }

    fn key(&self, row: &[u8], fields: &[usize], key: &mut Vec<u8>) -> bool {
        key.clear();
        fields.iter().all(|field| {
            let cell = self.cells(row).nth(*field).flatten();
            let value = match self.targets[*field].kind {
                Kind::Nullable(_) => cell.and_then(|cell| cell.strip_prefix(&[0])),
                _ => cell,
            };
            value.inspect(|value| key.extend_from_slice(value)).is_some()
        })
    }
}

impl Loader for TableLoader {
    fn defaults(&self) -> Defaults {
        // Each insert is a part on disk, which the server must merge with the others. It writes one
        // on a single thread, so a second writer keeps another core busy.
        Defaults {
            batch: Size { messages: 400_000, bytes: 40 << 20 },
            interval: Duration::from_secs(1),
            writers: self.writers,
        }
    }

    fn has_transactions(&self) -> bool {
        false
    }

    fn method(&self) -> String {
        format!("{} inserts, each under a de-duplication token", if self.is_native { "Native" } else { "RowBinary" })
    }

    fn writer(self: Arc<Self>) -> Result<Box<dyn Writer>> {
        Ok(Box::new(ClickHouseWriter::new(self.server.connect()?, self)))
    }

    fn oracle(self: Arc<Self>) -> Result<Box<dyn Oracle>> {
        Ok(Box::new(ClickHouseOracle { connection: self.server.connect()?, loader: self }))
    }
}
