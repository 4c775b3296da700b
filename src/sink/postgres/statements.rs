//! The SQL that takes a layout's rows: to insert, upsert, delete, or only show them.

use super::encode::Columns;
use super::loader::TableLoader;
use crate::model::{ColumnDefault, Origin, quote_identifier};

/// The columns that some outputs fill, each with SQL for its value over `from`.
pub(super) struct Selection {
    values: Vec<(usize, String)>,
    from: String,
}

impl TableLoader {
    pub(super) fn column_list(&self, columns: impl Iterator<Item = usize>) -> String {
        columns.map(|column| self.column_name(column)).collect::<Vec<_>>().join(", ")
    }

    fn column_name(&self, column: usize) -> String {
        quote_identifier(&self.relation.table.columns[column].name)
    }

    pub(super) fn match_columns(&self) -> impl Iterator<Item = usize> {
        self.layout.match_fields.iter().filter_map(|field| self.columns[*field])
    }

    /// For rows that have just these fields.
    pub(super) fn copy_statement(&self, fields: &[usize]) -> String {
        let columns = self.column_list(fields.iter().filter_map(|field| self.columns[*field]));
        format!("COPY {} ({columns}) FROM STDIN (FORMAT binary)", self.relation.sql)
    }

    /// The outputs that rows with just `fields` can fill; of a deletion, those of the match columns.
    pub(super) fn selection(&self, fields: &[usize], rows: &Columns, is_deletion: bool) -> Selection {
        let is_given = |(index, _): &(usize, &Vec<String>)| match self.layout.outputs[*index].origin {
            Origin::Field(field) => {
                fields.contains(&field) && (!is_deletion || self.layout.match_fields.contains(&field))
            }
            Origin::Sql(_) => !is_deletion,
        };
        self.selection_of(self.casts.iter().enumerate().filter(is_given), rows)
    }

    pub(super) fn selection_of<'a>(
        &self,
        outputs: impl Iterator<Item = (usize, &'a Vec<String>)>,
        rows: &Columns,
    ) -> Selection {
        let (mut expressions, mut values) = (Vec::new(), Vec::new());
        for (index, casts) in outputs {
            let output = &self.layout.outputs[index];
            expressions.push(match &output.origin {
                Origin::Field(field) => quote_identifier(&self.layout.fields[*field].name),
                Origin::Sql(sql) => format!("{sql}\n"),
            });
            values.extend(
                output.columns.iter().zip(casts).map(|(column, cast)| (*column, format!("result.c{column}{cast}"))),
            );
        }
        let names: Vec<String> = values.iter().map(|(column, _)| format!("c{column}")).collect();
        Selection {
            from: format!("(SELECT {} FROM {}) result({})", expressions.join(", "), rows.subquery, names.join(", ")),
            values,
        }
    }

    pub(super) fn insert(&self, Selection { values, from }: &Selection) -> String {
        let columns = self.column_list(values.iter().map(|(column, _)| *column));
        let values: Vec<&str> = values.iter().map(|(_, value)| value.as_str()).collect();
        format!("INSERT INTO {} ({columns}) SELECT {} FROM {from}", self.relation.sql, values.join(", "))
    }

    /// A column whose key is missing goes back to its default, but a row keeps the number that it drew.
    pub(super) fn upsert(&self, selection: &Selection) -> String {
        let is_drawn = |column: usize| match &self.relation.table.columns[column].default {
            ColumnDefault::Sql(sql) => sql.contains("nextval(") || sql.contains("uuid"),
            other => *other == ColumnDefault::Hidden && !self.relation.is_view,
        };
        let is_given = |column: usize| selection.values.iter().any(|(given, _)| *given == column);
        let filled = self.layout.outputs.iter().flat_map(|output| output.columns.iter().copied());
        let replaced = filled.filter(|column| {
            (is_given(*column) || !is_drawn(*column)) && self.match_columns().all(|key| key != *column)
        });
        let mut replaced: Vec<usize> = replaced.collect();
        // Doing nothing would make the row look as if a trigger had dropped it.
        replaced.extend(self.match_columns().next().filter(|_| replaced.is_empty()));
        let assignments: Vec<String> =
            replaced.into_iter().map(|column| format!("{0} = excluded.{0}", self.column_name(column))).collect();
        format!(
            "{} ON CONFLICT ({}) DO UPDATE SET {}",
            self.insert(selection),
            self.column_list(self.match_columns()),
            assignments.join(", ")
        )
    }

    pub(super) fn delete(&self, Selection { values, from }: &Selection) -> String {
        let matches = values.iter().map(|(column, value)| {
            format!("target.{} = {}", self.column_name(*column), self.as_stored(*column, value))
        });
        format!(
            "DELETE FROM {} target USING {from} WHERE {}",
            self.relation.sql,
            matches.collect::<Vec<_>>().join(" AND ")
        )
    }

    /// Each row as the text of a JSON object.
    pub(super) fn show(&self, Selection { values, from }: &Selection) -> String {
        let mut values: Vec<&(usize, String)> = values.iter().collect();
        values.sort();
        let values = values
            .iter()
            .map(|(column, value)| format!("{} AS {}", self.as_stored(*column, value), self.column_name(*column)));
        format!(
            "SELECT row_to_json(shown.*)::text FROM (SELECT {} FROM {from}) shown",
            values.collect::<Vec<_>>().join(", ")
        )
    }

    /// A cast to a length would cut, where storing would fail.
    fn as_stored(&self, column: usize, value: &str) -> String {
        let ty = &self.relation.table.columns[column].ty;
        format!("({value})::{}", if ty.element().is_text() { ty.unbounded() } else { ty.clone() })
    }
}
