//! What the server's error codes mean for the load. One that is not listed stops it.

use std::error::Error as _;

use crate::model::{Error, ErrorKind};

/// Time-outs, cut connections, overload, a full disk, and replicas that are read-only or away.
const PASSING: &[u32] = &[
    3, 32, 33, 159, 164, 202, 203, 209, 210, 216, 225, 236, 241, 242, 243, 244, 252, 279, 285, 286, 319, 394, 425, 439,
    499, 519, 745, 999, 1000,
];
/// A value that a constraint, a default or the JSON type does not take.
const OF_A_ROW: &[u32] = &[
    6, 25, 26, 27, 36, 38, 41, 69, 70, 72, 117, 128, 131, 153, 190, 321, 349, 376, 395, 407, 441, 467, 469, 675, 676,
    691,
];
const BAD_LOGIN: &[u32] = &[192, 193, 194, 516];
pub(super) const UNKNOWN_IDENTIFIER: u32 = 47;
pub(super) const UNKNOWN_DATABASE: u32 = 81;
pub(super) const VIOLATED_CONSTRAINT: u32 = 469;
pub(super) const ACCESS_DENIED: u32 = 497;
/// It shares its code with "too many parts", but waiting never helps.
pub(super) const PARTITION_LIMIT: &str = "max_partitions_per_insert_block";

pub(super) fn code_of(error: &Error) -> Option<u32> {
    let (_, rest) = error.message.split_once("Code: ")?;
    rest.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()
}

pub(super) fn to_error(error: clickhouse::error::Error) -> Error {
    let clickhouse::error::Error::BadResponse(text) = &error else {
        let causes = std::iter::successors(error.source(), |&cause| cause.source());
        let text = causes.last().map_or_else(|| error.to_string(), ToString::to_string);
        let is_lasting = text.contains("certificate");
        return Error::new(if is_lasting { ErrorKind::Target } else { ErrorKind::TargetDown }, text);
    };
    let text = text.split(" (version ").next().unwrap_or(text).replace("DB::Exception: ", "");
    let error = Error::new(ErrorKind::Target, text.chars().take(1000).collect::<String>().trim());
    match code_of(&error) {
        Some(code) if BAD_LOGIN.contains(&code) => {
            Error::new(ErrorKind::Target, "the server refuses the login; check the user and password in dgkafka.url")
        }
        Some(code) if !PASSING.contains(&code) || error.message.contains(PARTITION_LIMIT) => error,
        // With no code, it is a proxy's answer.
        _ => Error { kind: ErrorKind::TargetDown, ..error },
    }
}

pub(super) fn may_be_a_rows_fault(error: &Error) -> bool {
    code_of(error).is_some_and(|code| OF_A_ROW.contains(&code))
}

/// A reject's reason, and which row the server points at.
pub(super) fn row_fault(error: &Error, hides_values: bool) -> (String, Option<usize>) {
    let text = error.message.split_once(". ").map_or(&*error.message, |(_, text)| text);
    let Some((constraint, rest)) = text.split_once(" is violated at row ") else {
        let name = text.rsplit_once('(').map_or("", |(_, name)| name.trim_end_matches(')'));
        let is_name = name.chars().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_');
        let general = format!("the table does not take a value: {}", if is_name { name } else { "" });
        return (if hides_values { general } else { text.split(": while ").next().unwrap_or(text).to_owned() }, None);
    };
    let (row, detail) = rest.split_once(". ").unwrap_or((rest, ""));
    let constraint = constraint.split(" for table ").next().unwrap_or(constraint);
    let reason = format!("{constraint} is violated. {}", if hides_values { "" } else { detail });
    (reason.trim().to_owned(), row.parse::<usize>().ok().and_then(|row| row.checked_sub(1)))
}
