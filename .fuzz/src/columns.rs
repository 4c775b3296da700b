//! Columns of every type for both databases, and an encoder that checks each value that it is given.

use std::sync::LazyLock;

use crate::encode::{put_value, take_value};
use crate::format::json;
use crate::kind::Kind;
use crate::model::{Column, ColumnDefault, Encoder, Environment, Layout, MICROS_PER_DAY, Type, Value, Zone};

const OF_POSTGRES: &str = "text;bool;int2;int4;int8;numeric;numeric(10,2);numeric(5,-2);real;float8;varchar(3);char(3);\
    date;time;time(0);timestamp;timestamp(2);timestamptz;uuid;bytea;json;jsonb;int4[];text[];timestamptz[];jsonb[]";
const OF_CLICKHOUSE: &str = "String;Nullable(String);FixedString(3);Bool;Int8;UInt32;UInt64;Int128;Int256;UInt256;\
    Decimal(9, 2);Decimal(38, 10);Decimal(76, 38);Decimal(50, 3);Float32;Float64;UUID;Date;Date32;DateTime;\
    DateTime64(3);DateTime64(9);Enum8('a' = 1, 'b' = -2);IPv4;IPv6;JSON;Array(Nullable(Int32));Array(Array(UInt64));\
    Map(String, Int64);Map(UInt64, Array(Date));Tuple(a Int32, b Nullable(String));Tuple(DateTime64(9), Float32)";

/// A column's type, with its layout if it is ClickHouse's.
pub struct Target {
    pub ty: Type,
    kind: Option<Kind>,
}

pub static TARGETS: LazyLock<Vec<Target>> = LazyLock::new(|| {
    let postgres = OF_POSTGRES.split(';').map(|name| Target { ty: Type::built_in(name).unwrap(), kind: None });
    let kinds = OF_CLICKHOUSE.split(';').map(|name| Kind::parse(name).unwrap());
    postgres.chain(kinds.map(|kind| Target { ty: kind.ty(), kind: Some(kind) })).collect()
});

impl Target {
    pub fn column(&self) -> Column {
        Column {
            name: "a".into(),
            ty: self.ty.clone(),
            type_id: 0,
            refuses_null: self.kind.as_ref().is_some_and(|kind| !matches!(kind, Kind::Nullable(_))),
            default: ColumnDefault::Hidden,
            was_added: false,
            environment: None,
        }
    }

    pub fn environment(&self, has_summer_time: bool) -> Environment {
        let changes = [(-2_208_988_800, 3600), (1_711_846_800, 7200), (1_729_990_800, 3600)];
        Environment {
            zone: if has_summer_time { Zone::exact(&changes, 10_413_792_000) } else { Zone::utc() },
            runs_sql: self.kind.is_none(),
            short_floats: true,
            plain_ascii_case: true,
            bytewise_order: true,
            ..Environment::neutral()
        }
    }
}

pub struct Checker<'a>(pub &'a Target, pub &'a Layout);

impl Encoder for Checker<'_> {
    fn start_row(&self, _: &mut Vec<u8>) {}

    fn write_value(&self, field: usize, value: &Value<'_>, out: &mut Vec<u8>) -> Result<(), Box<str>> {
        let Some(kind) = &self.0.kind else {
            assert!(fits(value, &self.1.field(field).ty), "{value:?} is no {}", self.1.field(field).ty);
            out.extend(value.to_string().bytes());
            return Ok(());
        };
        let mut cell = Vec::new();
        put_value(kind, value, &mut cell)?;
        assert_eq!(take_value(kind, &mut &cell[..]), cell);
        out.extend(cell);
        Ok(())
    }

    fn write_absent(&self, _: usize, _: &mut Vec<u8>) {}

    fn key(&self, _: &[u8], _: &[usize], _: &mut Vec<u8>) -> bool {
        false
    }
}

/// What PostgreSQL's encoder takes on trust.
fn fits(value: &Value<'_>, ty: &Type) -> bool {
    let is_day = |day: i64| (-719_163..=2_932_897).contains(&day);
    match (value, ty) {
        (Value::Null, _) | (Value::Int(_), Type::Int8) | (Value::Numeric(_), Type::Numeric(_)) => true,
        (Value::Bool(_), Type::Bool) | (Value::Uuid(_), Type::Uuid) | (Value::Bytes(_), Type::Bytea) => true,
        (Value::Float4(_), Type::Float4) | (Value::Float8(_), Type::Float8) => true,
        (Value::Int(number), Type::Int2) => i16::try_from(*number).is_ok(),
        (Value::Int(number), Type::Int4) => i32::try_from(*number).is_ok(),
        (Value::Text(text), Type::Json | Type::Jsonb) => text.len() >= 400 || json::validate(text).is_ok(),
        (Value::Text(text), Type::Varchar(Some(most))) => text.chars().count() <= *most,
        (Value::Text(text), ty) => !text.contains('\0') && (ty.is_text() || !ty.is_known()),
        (Value::Date(day), Type::Date) => is_day(*day),
        (Value::Time(micros), Type::Time(_)) => (0..=MICROS_PER_DAY).contains(micros),
        (Value::Timestamp(micros), Type::Timestamp(_)) | (Value::Timestamptz(micros), Type::Timestamptz(_)) => {
            is_day(micros.div_euclid(MICROS_PER_DAY))
        }
        (Value::Array(elements), Type::Array(element)) => elements.iter().all(|value| fits(value, element)),
        _ => false,
    }
}
