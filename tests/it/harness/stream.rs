//! A Kinesis stream for one test, reached by plain HTTP requests that share no code with the program under test.

use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value as Json, json};

use super::{DEADLINE, Feed, service_variable, unique_name, wait_until};

/// The status and the body of the emulator's reply.
pub(super) fn call_kinesis(action: &str, request: &Json) -> Result<(u16, Json), ureq::Error> {
    let config = ureq::Agent::config_builder().http_status_as_error(false).timeout_global(Some(DEADLINE));
    let mut reply = ureq::Agent::from(config.proxy(None).build())
        .post(service_variable("KINESIS_ENDPOINT"))
        .header("content-type", "application/x-amz-json-1.1")
        .header("x-amz-target", format!("Kinesis_20131202.{action}"))
        .header("x-amz-date", "20240101T000000Z")
        .header("authorization", "AWS4-HMAC-SHA256 Credential=dummy, SignedHeaders=host, Signature=0")
        .send(request.to_string())?;
    let body = reply.body_mut().with_config().read_to_vec()?;
    Ok((reply.status().as_u16(), serde_json::from_slice(&body).unwrap_or(json!({}))))
}

pub(crate) fn shard_id(number: u32) -> String {
    format!("shardId-{number:012}")
}

pub(crate) struct Stream {
    pub name: String,
    shards: i32,
    created: SystemTime,
}

impl Stream {
    pub(crate) fn new(shards: i32) -> Self {
        let mut stream = Self { name: unique_name(), shards, created: SystemTime::now() };
        stream.make();
        stream
    }

    fn make(&mut self) {
        self.change("CreateStream", json!({"ShardCount": self.shards}));
        self.created = SystemTime::now();
    }

    fn try_call(&self, action: &str, mut request: Json) -> Result<Json, String> {
        request["StreamName"] = json!(self.name);
        let (status, body) = call_kinesis(action, &request).map_err(|error| error.to_string())?;
        if status == 200 { Ok(body) } else { Err(body.to_string()) }
    }

    #[track_caller]
    fn call(&self, action: &str, request: Json) -> Json {
        self.try_call(action, request).expect(action)
    }

    /// Returns when the stream is active again.
    #[track_caller]
    pub(crate) fn change(&self, action: &str, request: Json) {
        self.call(action, request);
        wait_until("the stream is active", || {
            self.call("DescribeStreamSummary", json!({}))["StreamDescriptionSummary"]["StreamStatus"] == "ACTIVE"
        });
    }

    /// In half. The children get the next two numbers.
    pub(crate) fn split(&self, shard: u32) {
        let keys = &self.call("ListShards", json!({}))["Shards"][shard as usize]["HashKeyRange"];
        let [first, last] =
            ["StartingHashKey", "EndingHashKey"].map(|end| keys[end].as_str().unwrap().parse::<u128>().unwrap());
        let middle = first.midpoint(last).to_string();
        self.change("SplitShard", json!({"ShardToSplit": shard_id(shard), "NewStartingHashKey": middle}));
    }

    pub(crate) fn merge(&self, lower: u32, upper: u32) {
        self.change("MergeShards", json!({"ShardToMerge": shard_id(lower), "AdjacentShardToMerge": shard_id(upper)}));
    }

    pub(crate) fn delete(&self) {
        self.call("DeleteStream", json!({}));
        wait_until("the stream is gone", || self.try_call("DescribeStreamSummary", json!({})).is_err());
    }

    /// Takes each record's partition key and data, and gives its sequence number.
    pub(crate) fn put(&self, records: impl IntoIterator<Item = (impl ToString, impl AsRef<[u8]>)>) -> Vec<String> {
        let record =
            |(key, data): (_, _)| json!({"PartitionKey": ToString::to_string(&key), "Data": STANDARD.encode(data)});
        let (records, mut numbers) = (records.into_iter().map(record).collect::<Vec<_>>(), Vec::new());
        for some in records.chunks(500) {
            let reply = self.call("PutRecords", json!({"Records": some}));
            let stored = reply["Records"].as_array().unwrap().iter();
            numbers.extend(stored.map(|it| it["SequenceNumber"].as_str().expect("the record is stored").to_owned()));
        }
        numbers
    }

    /// Each with its place in `messages` as its key.
    pub(crate) fn send(&self, messages: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<String> {
        self.put(messages.into_iter().enumerate())
    }
}

impl Feed for Stream {
    const SECTION: &str = "kinesis";
    const NOUN: &str = "stream";

    fn with_partitions(count: i32) -> Self {
        Self::new(count)
    }

    fn settings(&self) -> Vec<(&'static str, String)> {
        vec![("endpoint_url", service_variable("KINESIS_ENDPOINT")), ("stream", self.name.clone())]
    }

    fn feed(&self, messages: impl IntoIterator<Item = impl AsRef<[u8]>>) {
        self.send(messages);
    }

    fn make_anew(&mut self) {
        wait_until("the time of creation, in seconds, will differ", || self.created.elapsed().unwrap().as_secs() > 0);
        self.delete();
        self.make();
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.try_call("DeleteStream", json!({}));
    }
}
