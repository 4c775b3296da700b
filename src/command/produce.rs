//! `produce`: sends lines to the job's topic, a message each.

use std::io::{self, BufRead, Read};

use crate::config::{Encoding, Job};
use crate::model::{Error, ErrorKind, Result};
use crate::source;

/// Above what brokers are usually set to take.
const MAX_LINE_BYTES: u64 = 64 << 20;

/// Gives the topic and the count of messages.
pub fn run(job: &Job, topic: Option<&str>, mut lines: impl BufRead) -> Result<(String, u64)> {
    let (mut origin, noun) = (job.input.origin.clone(), job.input.origin.words().topic);
    topic.inspect(|wanted| origin.keep_only(wanted));
    let [topic] = origin.topics() else {
        let all = job.input.topics().join(", ");
        return Err(Error::config(format!("choose one of the job's {noun}s with --{noun}: {all}")));
    };
    let source = source::open(&origin, "dgkafka")?;
    let mut sender = source.sender(topic)?;
    let is_csv = matches!(job.input.format.encoding, Encoding::Csv { .. });
    let (mut line, mut unreadable) = (Vec::new(), None);
    for number in 1.. {
        line.clear();
        match read_record(lines.by_ref().take(MAX_LINE_BYTES), is_csv, &mut line) {
            Ok(0) => break,
            Ok(length) if length as u64 == MAX_LINE_BYTES => {
                unreadable = Some((number, "it is longer than 64 MiB".to_owned()))
            }
            Ok(_) => {}
            Err(error) => unreadable = Some((number, error.to_string())),
        }
        let text = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&line);
        let text = text.strip_suffix(b"\n").unwrap_or(text);
        let text = text.strip_suffix(b"\r").unwrap_or(text);
        if unreadable.is_none() && if is_csv { text } else { text.trim_ascii() }.is_empty() {
            continue;
        }
        if number == 1 && job.input.format.encoding == Encoding::Json && matches!(text.trim_ascii(), b"[" | b"{") {
            return Err(Error::config(
                "the input is JSON spread over several lines, but each line is sent as a message; put one document on each, as `jq -c '.[]'` does for an array",
            ));
        }
        if unreadable.is_some() || !sender.send(text, number) {
            break;
        }
    }
    let deliveries = sender.settle();
    match deliveries.first_failure.or(unreadable) {
        Some((line, why)) => Err(Error::new(
            ErrorKind::Source,
            format!("line {line} was not sent: {why}. {} other messages reached {noun} {topic}", deliveries.delivered),
        )),
        None => Ok((topic.clone(), deliveries.delivered)),
    }
}

/// In CSV, a line break within quotes ends no record.
fn read_record(mut input: impl BufRead, is_csv: bool, record: &mut Vec<u8>) -> io::Result<usize> {
    let mut quotes = 0;
    loop {
        let length = input.read_until(b'\n', record)?;
        quotes += if is_csv { memchr::memchr_iter(b'"', &record[record.len() - length..]).count() } else { 0 };
        if length == 0 || quotes % 2 == 0 {
            return Ok(record.len());
        }
    }
}
