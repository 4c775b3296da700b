//! The input is a byte of settings, a byte that picks a column type, then messages.

use md5::{Digest, Md5};

use crate::columns::TARGETS;
use crate::config::{Encoding, InputColumn};
use crate::format::{csv, guess};
use crate::model::Identifier;
use crate::rows::{self, JOB, Values};
use crate::{SEPARATOR, json, unpack};

pub fn run(input: &[u8]) {
    let [settings, target, rest @ ..] = input else { return };
    let [is_split, is_csv, has_summer_time, excludes, adds_columns, upserts, are_edits, is_packed] =
        std::array::from_fn(|bit| settings >> bit & 1 == 1);
    let mut values: Vec<Vec<u8>> = match is_packed {
        true => unpacked(rest),
        false => rest.split(|byte| *byte == SEPARATOR).map(<[u8]>::to_vec).collect(),
    };
    if are_edits {
        apply_edits(&mut values);
    }
    let (mut job, target) = (JOB.clone(), &TARGETS[usize::from(*target) % TARGETS.len()]);
    let (format, shaping) = (&mut job.input.format, &mut job.output.shaping);
    format.split = is_split;
    if is_csv {
        let delimiter = if excludes { "¦," } else { "," };
        let column = |name: &str, type_name| InputColumn { name: name.into(), type_name, is_ignored: false };
        format.columns = vec![column("a", target.ty.to_string()), column("b", "text".into())];
        (format.encoding, format.matches_keys) = (Encoding::Csv { delimiter: delimiter.into() }, false);
        values.iter().for_each(|line| check_csv(line, delimiter));
    } else {
        shaping.exclude.extend(excludes.then(|| "a.b".into()));
        shaping.added_columns = adds_columns.then_some(3);
        json::check(&values);
    }
    shaping.match_columns.extend(upserts.then(|| Identifier::parse("a").unwrap()));
    if adds_columns {
        guess::format(&values);
    }
    rows::build(&job, target, has_summer_time, &Values(values));
}

/// The fuzzer cannot work out an aggregate's digest.
fn unpacked(record: &[u8]) -> Vec<Vec<u8>> {
    let digest = record.strip_prefix(b"\xf3\x89\x9a\xc2").map(|body| Md5::digest(body).to_vec());
    let parts = unpack::unpack(None, [record, &digest.unwrap_or_default()].concat().into());
    assert!(!parts.is_empty());
    parts.iter().filter(|part| part.value.len() < 10_000).map(|part| part.value.to_vec()).collect()
}

/// Reads each value after the first as a place, a length and new bytes for them, which gives near copies of the first.
fn apply_edits(values: &mut [Vec<u8>]) {
    let Some((first, edits)) = values.split_first_mut() else { return };
    for edit in edits {
        if let [place, length, bytes @ ..] = &edit[..] {
            let (before, after) = first.split_at(usize::from(*place) % (first.len() + 1));
            *edit = [before, bytes, after.get(usize::from(length % 8)..).unwrap_or_default()].concat();
        }
    }
}

fn check_csv(line: &[u8], delimiter: &str) {
    let (mut first, mut second) = (csv::Splitter::new(delimiter, 2), csv::Splitter::new(delimiter, 2));
    let Ok(cells) = first.split(line) else { return };
    let (cells, mut written) = ([cells.get(0), cells.get(1)], Vec::new());
    csv::write(cells.iter().map(|cell| cell.map(str::as_bytes)), delimiter, &mut written);
    let again = second.split(&written).unwrap();
    assert_eq!([again.get(0), again.get(1)], cells);
}
