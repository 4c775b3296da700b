//! The definitions of the relations through which SQL reaches xdrive.
//!
//! postgres_fdw sends on every condition that it can, and never checks one again. The barrier of
//! a view keeps joins, sorts and aggregates here, and a COALESCE keeps a column's conditions here.
//! So xdrive gets conditions on partition, offset and timestamp alone.

use crate::config::{Encoding, MessageFormat};
use crate::model::{TableName, quote_identifier, quote_literal};

/// Something that `setup` creates. It holds no data, so it can be made anew.
pub(super) struct Object {
    pub kind: &'static str,
    pub name: TableName,
    /// What follows the name in CREATE.
    pub definition: String,
}

pub(super) struct Definitions<'a> {
    pub server: &'a str,
    pub job: &'a str,
    pub format: &'a MessageFormat,
    pub version: i32,
}

fn kept_here(column: &str) -> String {
    format!("COALESCE({column}, {column})")
}

fn view(name: TableName, columns: &[String], from: &str) -> Object {
    Object {
        kind: "VIEW",
        name,
        definition: format!("WITH (security_barrier) AS SELECT {} FROM {from}", columns.join(", ")),
    }
}

impl Definitions<'_> {
    /// `part` tells xdrive what is wanted of the job.
    fn foreign_table(&self, name: TableName, columns: &[String], part: &str, job: &str) -> Object {
        let tuning = match part {
            "write" if self.version >= 140_000 => ", batch_size '100'",
            "write" => "",
            _ if self.version >= 90600 => ", updatable 'false', fetch_size '2000'",
            _ => ", updatable 'false'",
        };
        let definition = format!(
            "({}) SERVER {} OPTIONS (schema_name '{part}', table_name {}{tuning})",
            columns.join(", "),
            self.server,
            quote_literal(job)
        );
        Object { kind: "FOREIGN TABLE", name, definition }
    }

    /// xdrive knows the input columns by their places, so their names cannot clash with its own.
    pub(super) fn write_table(&self, name: &TableName) -> Vec<Object> {
        let columns = self.format.columns.iter().enumerate();
        let columns = columns.map(|(index, it)| {
            format!("{} {} OPTIONS (column_name 'c{index}')", quote_identifier(&it.name), it.type_name)
        });
        vec![self.foreign_table(name.clone(), &columns.collect::<Vec<_>>(), "write", self.job)]
    }

    /// The views `name` and `name_messages`, after what they rest on.
    pub(super) fn read_tables(&self, name: &TableName) -> Vec<Object> {
        let (rows, messages, judge) = (hidden(name, "_rows"), hidden(name, "_all"), hidden(name, "_error"));
        let is_csv = matches!(self.format.encoding, Encoding::Csv { .. });
        let columns = self.format.columns.iter().enumerate();
        // One bad field must not fail the query, so CSV arrives as text and is cast once it is known to be good.
        let mut sent: Vec<String> = columns
            .clone()
            .map(|(index, it)| format!("c{index} {}", if is_csv { "text" } else { &it.type_name }))
            .collect();
        sent.push("_unsure boolean".into());
        let cells: Vec<String> = self.format.used_columns().map(|(index, _)| format!("c{index}")).collect();
        let local_error =
            format!("CASE WHEN COALESCE(_unsure, false) THEN {judge}(ARRAY[{}]::text[]) END", cells.join(", "));
        let shown = columns.map(|(index, column)| {
            let value = if is_csv && !column.is_ignored {
                // A malformed row's NULL must not meet a domain's constraints, so it is typed only for plain types.
                let otherwise = if column.ty().is_known() { format!("NULL::{}", column.type_name) } else { "NULL".into() };
                format!("CASE WHEN NOT COALESCE(_unsure, false) AND c{index} IS NULL OR ({local_error}) IS NOT NULL THEN {otherwise} ELSE c{index}::{} END", column.type_name)
            } else {
                kept_here(&format!("c{index}"))
            };
            format!("{value} AS {}", quote_identifier(&column.name))
        });
        let mut shown: Vec<String> = shown.collect();
        let mut objects = Vec::from_iter(is_csv.then(|| self.judge(judge.clone())));
        let only_good = if is_csv { format!(" WHERE ({local_error}) IS NULL") } else { String::new() };
        objects.push(self.foreign_table(rows.clone(), &sent, "rows", self.job));
        objects.push(view(name.clone(), &shown, &format!("{rows}{only_good}")));

        let metadata = "_topic text, _partition integer, _offset bigint, _timestamp timestamptz, _key text, _headers jsonb, _error text, _raw bytea";
        sent.push(metadata.into());
        let error = if is_csv { format!("COALESCE(_error, {local_error})") } else { kept_here("_error") };
        let raw = if is_csv { format!("CASE WHEN {error} IS NOT NULL THEN _raw END") } else { kept_here("_raw") };
        let [topic, key, headers] =
            ["_topic", "_key", "_headers"].map(|column| format!("{} AS {column}", kept_here(column)));
        shown.push(format!(
            "{topic}, _partition, _offset, _timestamp, {key}, {headers}, {error} AS _error, {raw} AS _raw"
        ));
        objects.push(self.foreign_table(messages.clone(), &sent, "messages", self.job));
        objects.push(view(name.with_suffix("_messages"), &shown, &messages.to_string()));
        objects
    }

    /// A function that gives the error, if any, of reading the fields of a CSV row as their types.
    fn judge(&self, name: TableName) -> Object {
        let columns = self.format.used_columns().zip(1..);
        let declared: String =
            columns.map(|((_, column), place)| format!("v{place} {} := $1[{place}]; ", column.type_name)).collect();
        let body = format!(
            "BEGIN DECLARE {declared}BEGIN RETURN NULL; END; EXCEPTION WHEN data_exception OR integrity_constraint_violation OR syntax_error THEN RETURN SQLERRM; END"
        );
        Object {
            kind: "FUNCTION",
            name,
            definition: format!(
                "RETURNS text LANGUAGE plpgsql STABLE SET search_path FROM CURRENT AS {}",
                quote_literal(&body)
            ),
        }
    }

    /// The offset table is the truth; the consumer groups' copies fill in for jobs that use another.
    pub(super) fn offset_tables(&self, name: &TableName, stored: &str) -> Vec<Object> {
        let source = hidden(name, "_kafka");
        let sent = "consumer_group text, topic text, partition_number integer, committed_offset bigint, latest_offset bigint, ts timestamptz";
        let shown = "consumer_group, topic, partition_number, COALESCE(s.committed_offset, k.committed_offset) AS committed_offset, \
            COALESCE(k.latest_offset, s.latest_offset) AS latest_offset, COALESCE(k.ts, s.batch_end) AS ts";
        let from = format!(
            "(SELECT * FROM {source} OFFSET 0) k FULL JOIN (SELECT consumer_group, topic, substring(partition_id FROM '^[0-9]+$')::integer AS partition_number, \
            committed_offset::bigint, latest_offset::bigint, batch_end FROM {stored}) s USING (consumer_group, topic, partition_number)"
        );
        vec![self.foreign_table(source, &[sent.into()], "offsets", "all"), view(name.clone(), &[shown.into()], &from)]
    }
}

fn hidden(name: &TableName, suffix: &str) -> TableName {
    name.sibling(format!("_xdrive_{}", name.table.name)).with_suffix(suffix)
}
