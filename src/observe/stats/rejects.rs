//! The rejects, grouped by their reason without its values, and the latest of them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::secrecy::Secrecy;
use crate::model::Result;
use crate::sink::{Coverage, InspectedReject, Inspector, LONGEST_VALUE};

const SAMPLED: usize = 5000;
const LISTED_REASONS: usize = 20;
const LATEST: usize = 10;
const WITHHELD: &str = "not shown: it was stored before the job excluded fields";
/// After these words, quotes hold a name from the schema and no value.
const NAMING_WORDS: [&str; 5] = ["column", "constraint", "index", "relation", "table"];

#[derive(Serialize)]
pub struct Rejects {
    pub sampled_rows: usize,
    #[serde(flatten)]
    pub coverage: Coverage,
    pub basis: String,
    pub reasons: Vec<Reason>,
    pub latest: Vec<Latest>,
}

#[derive(Serialize)]
pub struct Reason {
    pub reason: String,
    /// In the sample.
    pub count: usize,
    pub share: f64,
}

#[derive(Serialize)]
pub struct Latest {
    pub rejected_at: DateTime<Utc>,
    pub topic: String,
    pub partition: String,
    pub offset: String,
    pub reason: String,
    /// Its start; `None` if none is kept or may be shown.
    pub payload: Option<String>,
}

impl Rejects {
    pub(super) fn gather(inspector: &dyn Inspector, secrecy: &Secrecy) -> Result<Self> {
        // A job that excludes fields stores no payload, so a reject that has one is from before.
        let shown =
            |reason: String, has_payload| if has_payload && secrecy.is_needed() { WITHHELD.into() } else { reason };
        let sample = inspector.sample_reasons(SAMPLED)?;
        let (sampled_rows, coverage) = (sample.rows.len(), sample.coverage);
        let mut counts = BTreeMap::<String, usize>::new();
        for (reason, has_payload) in sample.rows {
            *counts.entry(without_values(&shown(reason, has_payload))).or_default() += 1;
        }
        let reason = |(reason, count)| Reason { reason, count, share: count as f64 / sampled_rows as f64 };
        let mut reasons: Vec<Reason> = counts.into_iter().map(reason).collect();
        reasons.sort_by_key(|it| Reverse(it.count));
        reasons.truncate(LISTED_REASONS);
        let latest = |InspectedReject { rejected_at, partition, offset, reason, payload }| Latest {
            rejected_at,
            topic: partition.topic,
            partition: partition.id,
            offset,
            reason: shown(reason, !payload.is_empty()),
            payload: (!payload.is_empty() && !secrecy.is_needed()).then(|| start_of(&payload)),
        };
        let latest = inspector.latest_rejects(LATEST)?.into_iter().map(latest).collect();
        Ok(Self { sampled_rows, coverage, basis: super::describe(coverage, sampled_rows, "rejects"), reasons, latest })
    }
}

fn start_of(payload: &[u8]) -> String {
    let start = String::from_utf8_lossy(&payload[..payload.len().min(LONGEST_VALUE)]);
    if payload.len() > LONGEST_VALUE { format!("{}…", start.trim_end_matches('\u{fffd}')) } else { start.into() }
}

/// What is the same for all rejects of one cause.
fn without_values(reason: &str) -> String {
    // The server's detail, such as the failing row, follows in brackets.
    let is_detail = |(at, _): &(usize, &str)| reason[at + 2..].starts_with(char::is_uppercase);
    let reason = &reason[..reason.match_indices(" (").find(is_detail).map_or(reason.len(), |(at, _)| at)];
    // ClickHouse lists a row's values after a broken constraint.
    let reason = reason.split(" Column values: ").next().unwrap_or(reason);
    let (mut words, mut rest, mut previous) = (Vec::new(), reason, "");
    while !rest.is_empty() {
        let (word, after) = rest.split_once(' ').unwrap_or((rest, ""));
        rest = after;
        let quote = word.chars().next().filter(|first| matches!(first, '"' | '\''));
        if let Some(quote) = quote.filter(|_| !NAMING_WORDS.contains(&previous)) {
            // A value may hold quotes of its own, so it is taken to run to the last.
            let closed = after.rfind(quote).map(|at| &after[at + 1..]);
            rest = closed.or(word[1..].contains(quote).then_some(after)).unwrap_or("").trim_start_matches(['.', ' ']);
            words.push("\"…\"");
        } else if word.trim_start_matches('-').starts_with(|it: char| it.is_ascii_digit()) && previous != "SQLSTATE" {
            words.push("N");
        } else {
            words.push(word);
        }
        previous = word;
    }
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::without_values;

    #[test]
    fn reasons_lose_their_values_and_keep_their_names() {
        for (reason, pattern) in [
            (
                r#"c1: invalid input syntax for type integer: "a "b" c"..."#,
                r#"c1: invalid input syntax for type integer: "…""#,
            ),
            (
                r#"n: value "70000" is out of range for type smallint"#,
                r#"n: value "…" is out of range for type smallint"#,
            ),
            (r#"n: value "a (B) c" is odd"#, r#"n: value "…""#),
            ("Cannot parse string 'a b' as UInt8", r#"Cannot parse string "…" as UInt8"#),
            ("not JSON: expected value at byte 17", "not JSON: expected value at byte N"),
            ("value too long for type character varying(5)", "value too long for type character varying(5)"),
            ("refused with SQLSTATE 23514, over é", "refused with SQLSTATE 23514, over é"),
            (
                r#"new row for relation "t" violates check constraint "positive" (Failing row contains (-1, "x"))"#,
                r#"new row for relation "t" violates check constraint "positive""#,
            ),
        ] {
            assert_eq!(without_values(reason), pattern);
        }
    }
}
