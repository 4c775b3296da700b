//! `produce`: sends lines to the job's topic, a message each.

use std::io::{self, BufRead, Read};

use crate::config::{Encoding, Job};
use crate::format::guess::{Sheet, is_total};
use crate::model::{Error, ErrorKind, Result};
use crate::source;

/// Above what brokers are usually set to take.
const MAX_LINE_BYTES: u64 = 64 << 20;
/// How far down a header is looked for.
const HEAD_LINES: usize = 10;

/// Gives the topic and the count of messages.
pub fn run(job: &Job, topic: Option<&str>, mut lines: impl BufRead) -> Result<(String, u64)> {
    let (mut origin, noun) = (job.input.origin.clone(), job.input.origin.words().topic);
    topic.inspect(|wanted| origin.keep_only(wanted));
    let [topic] = origin.topics() else {
        let all = job.input.topics().join(", ");
        return Err(Error::config(format!("choose one of the job's {noun}s with --{noun}: {all}")));
    };
    let (encoding, sheet) = (&job.input.format.encoding, Sheet::of(&job.input.format));
    // Only what has arrived is looked at, so that a slow pipe's first lines do not wait for more.
    let head = lines.fill_buf().map_err(|error| Error::config(format!("cannot read the input: {error}")))?;
    let (is_csv, end) = (sheet.is_some(), line_end(head, encoding).map_err(Error::config)?);
    let header = sheet.as_ref().map_or(Ok(None), |sheet| find_header(head, end, sheet)).map_err(Error::config)?;
    header.inspect(|number| tracing::info!("line {number} is the header, and is not sent"));
    let source = source::open(&origin, "dgkafka")?;
    let mut sender = source.sender(topic)?;
    let (mut line, mut unreadable, mut total) = (Vec::new(), None, None);
    for number in 1.. {
        line.clear();
        match read_record(lines.by_ref().take(MAX_LINE_BYTES), end, is_csv, &mut line) {
            Ok(0) => break,
            Ok(length) if length as u64 == MAX_LINE_BYTES => {
                unreadable = Some((number, "it is longer than 64 MiB".to_owned()))
            }
            Ok(_) => {}
            Err(error) => unreadable = Some((number, error.to_string())),
        }
        let text = content(&line);
        let is_empty = sheet.as_ref().map_or_else(|| text.trim_ascii().is_empty(), |sheet| sheet.is_empty(text));
        if unreadable.is_none() && (is_empty || header == Some(number)) {
            continue;
        }
        if number == 1 && *encoding == Encoding::Json && matches!(text.trim_ascii(), b"[" | b"{") {
            return Err(Error::config(
                "the input is JSON spread over several lines, but each line is sent as a message; put one document on each, as `jq -c '.[]'` does for an array",
            ));
        }
        if unreadable.is_some() || !sender.send(text, number) {
            break;
        }
        total = (is_csv && is_total(text)).then_some(number);
    }
    total.inspect(|number| tracing::warn!("line {number} looks like a total, and was sent like any other"));
    let deliveries = sender.settle();
    match deliveries.first_failure.or(unreadable) {
        Some((line, why)) => Err(Error::new(
            ErrorKind::Source,
            format!("line {line} was not sent: {why}. {} other messages reached {noun} {topic}", deliveries.delivered),
        )),
        None => Ok((topic.clone(), deliveries.delivered)),
    }
}

fn content(line: &[u8]) -> &[u8] {
    let text = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line);
    let text = text.strip_suffix(b"\n").unwrap_or(text);
    text.strip_suffix(b"\r").unwrap_or(text)
}

/// Spreadsheets on a Mac can end lines with a bare CR.
fn line_end(head: &[u8], encoding: &Encoding) -> Result<u8, &'static str> {
    // A line feed within quotes is a value's, and a last CR may be half of a CRLF.
    let mut unquoted = head.split(|byte| *byte == b'"' && *encoding != Encoding::Json).step_by(2).flatten();
    match head {
        _ if *encoding == Encoding::Binary => Ok(b'\n'),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            Err("the input is in UTF-16; convert it with `iconv -f UTF-16 -t UTF-8`")
        }
        [most @ .., _] if most.contains(&b'\r') && !unquoted.any(|byte| *byte == b'\n') => Ok(b'\r'),
        _ => Ok(b'\n'),
    }
}

/// Gives its line. A message cannot be taken back, so a file that does not fit is refused before any is sent.
fn find_header(mut head: &[u8], end: u8, sheet: &Sheet<'_>) -> Result<Option<usize>, String> {
    let mut title = None;
    for number in 1..=HEAD_LINES {
        let mut line = Vec::new();
        if read_record(&mut head, end, true, &mut line).is_err() || line.last() != Some(&end) {
            break;
        }
        if sheet.is_header(content(&line)).map_err(|why| format!("line {number}: {why}. Nothing was sent"))? {
            return title.map_or(Ok(Some(number)), |title| {
                Err(format!("line {number} is the header, so line {title} is no data; remove what is above the header. Nothing was sent"))
            });
        }
        title = title.or((!sheet.is_empty(content(&line))).then_some(number));
    }
    Ok(None)
}

/// In CSV, a line break within quotes ends no record.
fn read_record(mut input: impl BufRead, end: u8, is_csv: bool, record: &mut Vec<u8>) -> io::Result<usize> {
    let mut quotes = 0;
    loop {
        let length = input.read_until(end, record)?;
        quotes += if is_csv { memchr::memchr_iter(b'"', &record[record.len() - length..]).count() } else { 0 };
        if length == 0 || quotes % 2 == 0 {
            return Ok(record.len());
        }
    }
}
