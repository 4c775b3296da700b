//! Every type that the loader casts to.

use super::dice::Dice;
use super::spellings::*;

pub(super) const DEFINITIONS: &str = "CREATE TYPE mood AS ENUM ('sad', 'ok', 'so so', 'Glad');
    CREATE DOMAIN code AS varchar(3);
    CREATE DOMAIN price AS numeric(7,2);
    CREATE DOMAIN small AS integer CHECK (VALUE < 5000)";

/// A type with no limits, the types that add limits to it, and its values.
const FAMILIES: [(&str, &[&str], &Spellings); 20] = [
    ("smallint", &[], &INTEGER),
    ("integer", &["small"], &INTEGER),
    ("bigint", &[], &INTEGER),
    ("numeric", &["numeric(5,2)", "numeric(4)", "numeric(38,20)", "numeric(3,-1)", "numeric(2,3)", "price"], &DECIMAL),
    ("real", &[], &DECIMAL),
    ("double precision", &[], &DECIMAL),
    ("boolean", &[], &BOOLEAN),
    ("text", &[], &TEXT),
    ("varchar", &["varchar(3)", "code"], &TEXT),
    ("bpchar", &["char", "char(4)"], &TEXT),
    ("date", &[], &DATE),
    ("time", &["time(0)", "time(3)"], &TIME),
    ("timestamp", &["timestamp(0)", "timestamp(5)"], &TIMESTAMP),
    ("timestamptz", &["timestamptz(0)", "timestamp(2) with time zone"], &TIMESTAMP),
    ("uuid", &[], &UUID),
    ("bytea", &[], &BYTES),
    ("json", &[], &JSON),
    ("jsonb", &[], &JSON),
    ("mood", &[], &MOOD),
    ("date", &[], &TIMESTAMP),
];

pub(super) struct Target {
    pub name: String,
    pub unlimited: String,
    pub spellings: &'static Spellings,
    pub is_array: bool,
}

fn with_suffix(suffix: &'static str) -> impl Iterator<Item = Target> {
    FAMILIES.into_iter().flat_map(move |(unlimited, limited, spellings)| {
        [unlimited].into_iter().chain(limited.iter().copied()).map(move |name| Target {
            name: format!("{name}{suffix}"),
            unlimited: format!("{unlimited}{suffix}"),
            spellings,
            is_array: !suffix.is_empty(),
        })
    })
}

pub(super) fn scalars() -> impl Iterator<Item = Target> {
    with_suffix("")
}

pub(super) fn all() -> impl Iterator<Item = Target> {
    scalars().chain(with_suffix("[]"))
}

impl Target {
    pub(super) fn ordinary(&self, dice: &mut Dice) -> String {
        if self.is_array { ordinary_array(dice, self.spellings) } else { dice.matching(self.spellings.ordinary) }
    }

    pub(super) fn any(&self, dice: &mut Dice) -> String {
        if self.is_array { any_array(dice, self.spellings) } else { self.spellings.any(dice) }
    }
}
