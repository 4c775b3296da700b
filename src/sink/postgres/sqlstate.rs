//! The one table that says whose fault an error is: a row's, the moment's, or the job's.

use std::error::Error as _;

use tokio_postgres::error::DbError;

use crate::model::{Error, ErrorKind};

#[derive(PartialEq, Eq)]
enum Blame {
    Row,
    Moment,
    Job,
}

/// The first prefix that matches decides. An unknown code stops the load.
const BLAME: [(&str, Blame); 22] = [
    // These two mean that the loader's encoding does not fit the column.
    ("22P03", Blame::Job),
    ("22P04", Blame::Job),
    ("21", Blame::Row),    // a subquery gave several rows
    ("22", Blame::Row),    // a bad value
    ("23", Blame::Row),    // a constraint, or no partition for the row
    ("38", Blame::Row),    // raised by a function in another language
    ("44", Blame::Row),    // a view's CHECK OPTION
    ("54000", Blame::Row), // too large for an index or a page
    ("54001", Blame::Row), // nested too deeply
    ("P0", Blame::Row),    // raised by PL/pgSQL
    ("08", Blame::Moment),
    ("25006", Blame::Moment), // read-only
    ("25P03", Blame::Moment), // idle in a transaction for too long
    ("25P04", Blame::Moment), // the transaction took too long
    ("40", Blame::Moment),    // a deadlock or a serialization failure
    ("53300", Blame::Moment), // too many connections
    ("55P03", Blame::Moment), // a lock timed out
    ("57014", Blame::Moment), // cancelled
    ("57P01", Blame::Moment), // shut down
    ("57P02", Blame::Moment), // crashed
    ("57P03", Blame::Moment), // starting up
    ("57P05", Blame::Moment), // idle for too long
];

fn blame(error: &DbError) -> &'static Blame {
    let code = error.code().code();
    match error.routine() {
        // A row-level policy refuses a row with the code of a missing right.
        Some("ExecWithCheckOptions") => &Blame::Row,
        // NaN cast from numeric to an integer is called an unsupported feature.
        Some(routine) if code == "0A000" && routine.starts_with("numeric") => &Blame::Row,
        // tsvector and tsquery call bad input a syntax error.
        _ if code == "42601"
            && error.file().is_some_and(|file| file.starts_with("tsvector") || file.starts_with("tsquery")) =>
        {
            &Blame::Row
        }
        _ => BLAME.iter().find(|(prefix, _)| code.starts_with(prefix)).map_or(&Blame::Job, |(_, blame)| blame),
    }
}

/// The reason for a reject, if a row is at fault.
pub(super) fn row_fault(error: &tokio_postgres::Error, hides_values: bool) -> Option<String> {
    const MAX_LETTERS: usize = 1000;
    let fault = error.as_db_error().filter(|fault| *blame(fault) == Blame::Row)?;
    if hides_values {
        let cause = fault.constraint().or(fault.column()).map_or(String::new(), |name| format!(", over {name}"));
        return Some(format!("the database refused the row with SQLSTATE {}{cause}", fault.code().code()));
    }
    Some(describe(error).chars().take(MAX_LETTERS).collect())
}

/// The row of a COPY that the error's context points at, from zero.
pub(super) fn row_hint(error: &tokio_postgres::Error) -> Option<usize> {
    let context = error.as_db_error()?.where_()?.lines().rfind(|line| line.starts_with("COPY "))?;
    let digits = context.split(", line ").nth(1)?.split(|letter: char| !letter.is_ascii_digit()).next()?;
    digits.parse::<usize>().ok()?.checked_sub(1)
}

/// For an error that no row can be blamed for.
pub(super) fn to_error(error: &tokio_postgres::Error) -> Error {
    let kind = match error.as_db_error() {
        // Somebody else got there first, or holds a lock: the server itself is well.
        Some(error) if ["23505", "42701", "40001", "40P01", "55P03"].contains(&error.code().code()) => ErrorKind::Stale,
        Some(error) if *blame(error) != Blame::Moment => ErrorKind::Target,
        _ => ErrorKind::TargetDown,
    };
    Error::new(kind, describe(error))
}

pub(super) fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(error), _) => match error.detail() {
            Some(detail) => format!("{} ({})", error.message(), detail.trim_end_matches('.')),
            None => error.message().to_owned(),
        },
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
