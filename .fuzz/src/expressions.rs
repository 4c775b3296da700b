//! The input is a byte of settings, a byte that picks a column type, an expression, then messages.

use crate::SEPARATOR;
use crate::columns::TARGETS;
use crate::config::{Action, Mapping, Rule};
use crate::rows::{self, JOB, Values};

const ALWAYS: &str = r#"{"a":-2147483648,"b":"2024-03-31 02:30:00","c":[1,"é",null],"d":{"e":1.5e30},"e":" 7 "}"#;

pub fn run(input: &[u8]) {
    let [settings, target, rest @ ..] = input else { return };
    let [is_filter, has_summer_time, excludes, is_jsonb, is_from_shards] =
        std::array::from_fn(|bit| settings >> bit & 1 == 1);
    let mut parts = rest.split(|byte| *byte == SEPARATOR);
    // No database takes SQL that holds a NUL.
    let Some(sql) = parts.next().and_then(|sql| str::from_utf8(sql).ok()).filter(|sql| !sql.contains('\0')) else {
        return;
    };
    let mut job = JOB.clone();
    match is_filter {
        true => job.output.shaping.rules.push(Rule { name: "filter".into(), sql: sql.into(), action: Action::Filter }),
        false => job.output.mappings.push(Mapping { sql: sql.into(), ..Mapping::of_input("a", "") }),
    }
    job.output.shaping.exclude.extend(excludes.then(|| "d.e".into()));
    job.input.format.columns[0].type_name = if is_jsonb { "jsonb" } else { "json" }.into();
    job.input.format.is_from_shards = is_from_shards;
    let values = Values(parts.chain([ALWAYS.as_bytes()]).map(<[u8]>::to_vec).collect());
    rows::build(&job, &TARGETS[usize::from(*target) % TARGETS.len()], has_summer_time, &values);
}
