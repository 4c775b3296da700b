//! A message as a row of the read tables. No row is sent that the database could not read.

use std::fmt::NumBuffer;
use std::ops::Range;

use super::fault::{Answer, Fault};
use super::statement::Select;
use super::wire::Wire;
use crate::config::{Encoding, MessageFormat};
use crate::format::{Content, Decoder, json};
use crate::mapping::{TextCheck, headers_json, spelled};
use crate::model::{Message, Type, Value};

#[derive(Clone, Copy)]
enum Column {
    Null,
    Input(usize),
    /// Only the database can tell whether the row's CSV fields fit their types.
    Unsure,
    Topic,
    Partition,
    Offset,
    Timestamp,
    Key,
    Headers,
    Error,
    Raw,
}

pub(super) struct Projection {
    columns: Vec<Column>,
    /// Malformed messages and tombstones give rows too.
    shows_all: bool,
    checks: Vec<(usize, TextCheck)>,
    is_jsonb: bool,
    no_paths: json::Paths,
}

/// The place of the input column that SQL calls `name`.
pub(super) fn input_column(format: &MessageFormat, name: &str) -> Answer<usize> {
    let index =
        name.strip_prefix('c').and_then(|index| index.parse().ok()).filter(|index| *index < format.columns.len());
    index.ok_or_else(|| Fault::new("42703", format!("the job has no column {name}; run `dgkafka setup` again")))
}

impl Projection {
    pub(super) fn new(format: &MessageFormat, select: &Select) -> Answer<Self> {
        let column = |name: &String| {
            Ok(match name.as_str() {
                "null" => Column::Null,
                "_unsure" => Column::Unsure,
                "_topic" => Column::Topic,
                "_partition" => Column::Partition,
                "_offset" => Column::Offset,
                "_timestamp" => Column::Timestamp,
                "_key" => Column::Key,
                "_headers" => Column::Headers,
                "_error" => Column::Error,
                "_raw" => Column::Raw,
                other => Column::Input(input_column(format, other)?),
            })
        };
        Ok(Self {
            columns: select.columns.iter().map(column).collect::<Answer<_>>()?,
            shows_all: select.relation.part == "messages",
            checks: format.used_columns().map(|(index, column)| (index, TextCheck::new(&column.ty()))).collect(),
            is_jsonb: format.columns.first().is_some_and(|column| column.ty() == Type::Jsonb),
            no_paths: json::Paths::default(),
        })
    }

    /// Whether the database is sure to take `content`, or why it would not.
    fn check(&self, format: &MessageFormat, content: &Content<'_>) -> Result<bool, String> {
        match format.encoding {
            Encoding::Binary => Ok(true),
            Encoding::Json => {
                // json would hold such a string, but every operator on the document would then fail.
                json::check_strings(if content.json.has_escapes { content.json.text } else { "" })?;
                json::check_numbers(if self.is_jsonb { content.json.text } else { "" })?;
                Ok(true)
            }
            Encoding::Csv { .. } => self.checks.iter().try_fold(true, |is_sure, (index, check)| {
                let verdict = content.cells.get(*index).map_or(Ok(true), |text| check.is_surely_valid(text));
                Ok(verdict.map_err(|why| format!("column {}: {why}", format.columns[*index].name))? && is_sure)
            }),
        }
    }
}

pub(super) struct RowSender<'a> {
    format: &'a MessageFormat,
    projection: &'a Projection,
    decoder: Decoder<'a>,
}

impl<'a> RowSender<'a> {
    pub(super) fn new(format: &'a MessageFormat, projection: &'a Projection) -> Self {
        Self { format, projection, decoder: Decoder::new(format, &projection.no_paths) }
    }

    /// False if the document gives no row in this table.
    pub(super) fn send(
        &mut self,
        message: Message<'_>,
        document: Option<Range<usize>>,
        wire: &mut Wire,
    ) -> Answer<bool> {
        let (format, projection, value) = (self.format, self.projection, message.value().unwrap_or_default());
        let decoded = document
            .clone()
            .map(|range| self.decoder.decode(&value[range]).and_then(|it| Ok((it, projection.check(format, &it)?))));
        let (content, is_sure, error) = match decoded {
            Some(Ok((content, is_sure))) => (Some(content), is_sure, None),
            _ if !projection.shows_all => return Ok(false),
            other => (None, true, other.and_then(Result::err)),
        };
        let as_bytea = |bytes: &[u8]| Value::Bytes(bytes.into()).to_string();
        for column in &projection.columns {
            match (*column, &format.encoding) {
                (Column::Null, _) => wire.add_cell(None::<&str>),
                (Column::Input(_), Encoding::Json) => wire.add_cell(content.map(|it| it.bytes)),
                (Column::Input(_), Encoding::Binary) => wire.add_cell(content.map(|it| as_bytea(it.bytes))),
                (Column::Input(index), _) => wire.add_cell(content.and_then(|it| it.cells.get(index))),
                (Column::Unsure, _) => wire.add_cell((!is_sure).then_some("t")),
                (Column::Topic, _) => wire.add_cell(Some(&message.partition.topic)),
                (Column::Partition, _) => wire.add_cell(Some(&message.partition.id)),
                (Column::Offset, _) => {
                    wire.add_cell(Some(message.offset().as_i64().unwrap_or(0).format_into(&mut NumBuffer::new())))
                }
                (Column::Timestamp, _) => {
                    wire.add_cell(message.timestamp().map(|it| Value::Timestamptz(it).to_string()))
                }
                (Column::Key, _) => wire.add_cell(message.key().map(spelled)),
                (Column::Headers, _) => wire.add_cell(Some(headers_json(message))),
                (Column::Error, _) => wire.add_cell(error.as_ref()),
                (Column::Raw, _) => {
                    let bytes = document
                        .clone()
                        .filter(|_| error.is_some() || !is_sure)
                        .map(|range| if format.split { &value[range] } else { value });
                    wire.add_cell(bytes.map(as_bytea));
                }
            }
        }
        wire.end_row().map(|()| true)
    }
}
