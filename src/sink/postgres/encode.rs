//! PostgreSQL's binary format. A row is a count of cells; a cell is a length and its bytes.
//!
//! An array holds the same cells, which lets rows turn into array parameters without decoding.

use bytes::{Buf, BufMut};
use tokio_postgres::types::Type as Pg;

use super::connection::{Encoded, Parameter};
use crate::model::{Decimal, POSTGRES_EPOCH_DAYS, POSTGRES_EPOCH_MICROS, Type, Value};

const NULL: i32 = -1;
/// Our own mark for a cell that is left to its default. It is taken out before rows are sent.
pub(super) const ABSENT: [u8; 4] = (-2i32).to_be_bytes();

#[inline(always)]
pub(super) fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend((bytes.len() as i32).to_be_bytes());
    out.extend_from_slice(bytes);
}

/// Unlike a slice, an array is appended without a call.
#[inline(always)]
fn put_fixed<const N: usize>(bytes: [u8; N], out: &mut Vec<u8>) {
    out.extend((N as i32).to_be_bytes());
    out.extend(bytes);
}

/// Writes a cell whose length is known only afterwards.
fn put_framed(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.put_i32(0);
    write(out);
    let length = (out.len() - start - 4) as i32;
    out[start..start + 4].copy_from_slice(&length.to_be_bytes());
}

/// `element_id` is the type id of an array's elements.
#[inline(always)]
pub(super) fn put_value(value: &Value<'_>, ty: &Type, element_id: u32, out: &mut Vec<u8>) {
    match (value, ty) {
        (Value::Null, _) => out.put_i32(NULL),
        (Value::Text(text), Type::Jsonb) => put_framed(out, |out| {
            out.put_u8(1);
            out.extend_from_slice(text.as_bytes());
        }),
        (Value::Text(text), _) => put_bytes(text.as_bytes(), out),
        (Value::Bytes(bytes), _) => put_bytes(bytes, out),
        (Value::Bool(truth), _) => put_fixed([u8::from(*truth)], out),
        (Value::Int(number), Type::Int2) => put_fixed((*number as i16).to_be_bytes(), out),
        (Value::Int(number), Type::Int4) => put_fixed((*number as i32).to_be_bytes(), out),
        (Value::Int(number) | Value::Time(number), _) => put_fixed(number.to_be_bytes(), out),
        (Value::Float4(number), _) => put_fixed(number.to_be_bytes(), out),
        (Value::Float8(number), _) => put_fixed(number.to_be_bytes(), out),
        (Value::Numeric(number), _) => put_numeric(*number, out),
        (Value::Date(days), _) => put_fixed(((days - POSTGRES_EPOCH_DAYS) as i32).to_be_bytes(), out),
        (Value::Timestamp(micros) | Value::Timestamptz(micros), _) => {
            put_fixed((micros - POSTGRES_EPOCH_MICROS).to_be_bytes(), out)
        }
        (Value::Uuid(bytes), _) => put_bytes(bytes, out),
        (Value::Array(elements), _) => put_array(elements, ty.element(), element_id, out),
    }
}

pub(super) fn put_array(elements: &[Value<'_>], element: &Type, element_id: u32, out: &mut Vec<u8>) {
    put_framed(out, |out| {
        put_array_header(elements.len(), element_id, out);
        elements.iter().for_each(|value| put_value(value, element, 0, out));
    });
}

/// The server finds NULLs by itself, whatever the header's flag says.
fn put_array_header(length: usize, element_id: u32, out: &mut Vec<u8>) {
    for word in [1, 0, element_id, length as u32, 1] {
        out.put_u32(word);
    }
}

/// Digits are in base 10,000, with the point between two of them.
fn put_numeric(number: Decimal, out: &mut Vec<u8>) {
    let (mut groups, mut count) = ([0u16; 12], 0);
    let mut rest = number.digits.unsigned_abs();
    let mut width = (u32::from(number.scale) + 3) % 4 + 1;
    while rest > 0 {
        let unit = 10u64.pow(width);
        let (higher, group) = match u64::try_from(rest) {
            Ok(small) => ((small / unit).into(), small % unit),
            Err(_) => (rest / u128::from(unit), (rest % u128::from(unit)) as u64),
        };
        groups[count] = (group * 10u64.pow(4 - width)) as u16;
        (rest, count, width) = (higher, count + 1, 4);
    }
    out.put_i32(8 + 2 * count as i32);
    out.put_u16(count as u16);
    out.put_i16(count as i16 - 1 - number.scale.div_ceil(4) as i16);
    out.put_u16(if number.digits < 0 { 0x4000 } else { 0 });
    out.put_u16(number.scale);
    groups[..count].iter().rev().for_each(|group| out.put_u16(*group));
}

/// Takes the next cell, with its length, off the front of `rows`.
#[inline]
fn take_cell<'a>(rows: &mut &'a [u8]) -> &'a [u8] {
    let length = (&rows[..4]).get_i32().max(0) as usize;
    let (cell, rest) = rows.split_at(4 + length);
    *rows = rest;
    cell
}

pub(super) fn cell(row: &[u8], index: usize) -> &[u8] {
    let mut cells = &row[2..];
    (0..=index).map(|_| take_cell(&mut cells)).last().unwrap_or_default()
}

/// Calls `visit` with the cells of each row.
pub(super) fn for_each_row<'a>(pieces: &'a [bytes::Bytes], mut visit: impl FnMut(&[&'a [u8]])) {
    let mut cells = Vec::new();
    for piece in pieces {
        let mut rows = &piece[..];
        while !rows.is_empty() {
            cells.clear();
            cells.extend((0..rows.get_u16()).map(|_| take_cell(&mut rows)));
            visit(&cells);
        }
    }
}

/// The type of an array parameter and of its elements. What has no fixed id travels as text.
fn parameter_types(ty: &Type) -> (Pg, Pg) {
    match ty {
        Type::Bool => (Pg::BOOL_ARRAY, Pg::BOOL),
        Type::Int2 => (Pg::INT2_ARRAY, Pg::INT2),
        Type::Int4 => (Pg::INT4_ARRAY, Pg::INT4),
        Type::Int8 => (Pg::INT8_ARRAY, Pg::INT8),
        Type::Numeric(_) => (Pg::NUMERIC_ARRAY, Pg::NUMERIC),
        Type::Float4 => (Pg::FLOAT4_ARRAY, Pg::FLOAT4),
        Type::Float8 => (Pg::FLOAT8_ARRAY, Pg::FLOAT8),
        Type::Varchar(_) => (Pg::VARCHAR_ARRAY, Pg::VARCHAR),
        Type::Char(_) => (Pg::BPCHAR_ARRAY, Pg::BPCHAR),
        Type::Date => (Pg::DATE_ARRAY, Pg::DATE),
        Type::Time(_) => (Pg::TIME_ARRAY, Pg::TIME),
        Type::Timestamp(_) => (Pg::TIMESTAMP_ARRAY, Pg::TIMESTAMP),
        Type::Timestamptz(_) => (Pg::TIMESTAMPTZ_ARRAY, Pg::TIMESTAMPTZ),
        Type::Uuid => (Pg::UUID_ARRAY, Pg::UUID),
        Type::Bytea => (Pg::BYTEA_ARRAY, Pg::BYTEA),
        Type::Json => (Pg::JSON_ARRAY, Pg::JSON),
        Type::Jsonb => (Pg::JSONB_ARRAY, Pg::JSONB),
        _ => (Pg::TEXT_ARRAY, Pg::TEXT),
    }
}

/// Rows as one array parameter for each name, and the subquery that makes them rows again.
pub(super) struct Columns {
    arrays: Vec<(Encoded, Pg)>,
    pub subquery: String,
}

impl Columns {
    pub(super) fn new<'a>(columns: impl Iterator<Item = (&'a str, &'a Type)>, rows: usize) -> Self {
        let (mut arrays, mut selected) = (Vec::new(), Vec::new());
        for (name, ty) in columns {
            let ((array, element), mut bytes) = (parameter_types(ty), Vec::new());
            put_array_header(rows, element.oid(), &mut bytes);
            arrays.push((Encoded(bytes), array));
            let cast = if element == Pg::TEXT { format!("::{}", ty.unbounded()) } else { String::new() };
            selected.push(format!("unnest(${}){cast} AS {}", arrays.len(), crate::model::quote_identifier(name)));
        }
        if selected.is_empty() {
            selected.push(format!("generate_series(1, {rows}) AS dgkafka_row"));
        }
        Self { arrays, subquery: format!("(SELECT {}) message", selected.join(", ")) }
    }

    /// Where each column's next cell goes.
    pub(super) fn ends(&mut self) -> impl Iterator<Item = &mut Vec<u8>> {
        self.arrays.iter_mut().map(|(array, _)| &mut array.0)
    }

    pub(super) fn parameters(&self) -> Vec<Parameter<'_>> {
        self.arrays.iter().map(|(array, ty)| -> Parameter<'_> { (array, ty.clone()) }).collect()
    }
}
