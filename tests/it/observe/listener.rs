//! A load that listens, and requests to it.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::harness::{DEADLINE, Feed, Job, Running};

pub(super) struct Listener {
    pub load: Running,
    pub address: String,
}

pub(super) struct Answer {
    pub code: u16,
    pub head: String,
    pub body: String,
}

/// By hand, so that a test can send what a client library would put right.
pub(super) fn request(address: &str, line: &str, host: &str) -> Answer {
    let mut stream = TcpStream::connect(address).expect("the loader listens");
    stream.set_read_timeout(Some(DEADLINE)).unwrap();
    stream.write_all(format!("{line} HTTP/1.1\r\nHost: {host}\r\n\r\n").as_bytes()).unwrap();
    let mut text = String::new();
    stream.read_to_string(&mut text).expect("the loader answers");
    let (head, body) = text.split_once("\r\n\r\n").expect("the answer has a head");
    Answer { code: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
}

pub(super) fn get(address: &str, path: &str) -> Answer {
    request(address, &format!("GET {path}"), address)
}

/// `series` is a name with its labels, without the prefix.
pub(super) fn value_of(metrics: &str, series: &str) -> Option<f64> {
    let start = format!("dgkafka_{series} ");
    metrics.lines().find_map(|line| line.strip_prefix(&start)).map(|value| value.parse().unwrap())
}

impl Listener {
    #[track_caller]
    pub(super) fn start(job: &Job<impl Feed>) -> Self {
        const WORDS: &str = "listening on http://";
        let mut load = job.start(&["load", "--listen", "0"]);
        load.wait_for_log(WORDS);
        let address = load.stderr().split(WORDS).nth(1).unwrap().lines().next().unwrap().to_owned();
        Self { load, address }
    }

    pub(super) fn get(&self, path: &str) -> Answer {
        get(&self.address, path)
    }

    #[track_caller]
    pub(super) fn wait_for(&mut self, path: &str, is_awaited: impl Fn(&str) -> bool) -> Answer {
        let mut last = None;
        self.load
            .wait_until(&format!("{path} is as awaited"), || is_awaited(&last.insert(get(&self.address, path)).body));
        last.unwrap()
    }

    /// Gives all the metrics.
    #[track_caller]
    pub(super) fn wait_for_metric(&mut self, series: &str, is_awaited: impl Fn(f64) -> bool) -> String {
        self.wait_for("/metrics", |metrics| value_of(metrics, series).is_some_and(&is_awaited)).body
    }
}
