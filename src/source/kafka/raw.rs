//! The librdkafka calls that its safe wrapper lacks: reading in batches, leader epochs, topic ids.
//!
//! Every handle here keeps its client alive, and is destroyed exactly once, on drop.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char};
use std::ptr::{self, NonNull};
use std::slice;
use std::sync::Arc;
use std::time::Duration;

use rdkafka::TopicPartitionList;
use rdkafka::bindings as ffi;
use rdkafka::consumer::Consumer;
use rdkafka::error::RDKafkaErrorCode as Code;

use super::client::Client;
use crate::model::{Header, Messages, Offset, Position};

/// # Safety
/// `text` is null or ends with a NUL.
unsafe fn copied(text: *const c_char) -> String {
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

/// # Safety
/// `start` is null or points to `length` items that live for `'a`.
unsafe fn borrowed<'a, T>(start: *const T, length: usize) -> Option<&'a [T]> {
    (!start.is_null()).then(|| unsafe { slice::from_raw_parts(start, length) })
}

pub(super) fn waiting_events(client: &Client) -> usize {
    // SAFETY: the client is alive, and has a consumer queue because it has a group.
    unsafe {
        let queue = ffi::rd_kafka_queue_get_consumer(client.client().native_ptr());
        let length = ffi::rd_kafka_queue_length(queue);
        ffi::rd_kafka_queue_destroy(queue);
        length
    }
}

/// Lets the broker check that its log still has the history before each start position.
pub(super) fn set_leader_epochs(list: &mut TopicPartitionList, epochs: impl Iterator<Item = Option<i32>>) {
    for (index, epoch) in epochs.enumerate().take(list.count()) {
        // SAFETY: the index is within the list, which is borrowed exclusively.
        unsafe { ffi::rd_kafka_topic_partition_set_leader_epoch((*list.ptr()).elems.add(index), epoch.unwrap_or(-1)) };
    }
}

/// Just past the last message or transaction marker that was taken from the partition's queue.
pub(super) fn position(client: &Client, topic: &str, partition: i32) -> Position {
    let mut list = TopicPartitionList::new();
    list.add_partition(topic, partition);
    // SAFETY: the client is alive, and the list has one element.
    unsafe {
        ffi::rd_kafka_position(client.client().native_ptr(), list.ptr());
        let element = (*list.ptr()).elems;
        let epoch = ffi::rd_kafka_topic_partition_get_leader_epoch(element);
        position_of((*element).offset, epoch)
    }
}

fn position_of(offset: i64, epoch: i32) -> Position {
    Position { leader_epoch: (epoch >= 0).then_some(epoch), ..Position::at(offset) }
}

pub(super) struct Queue {
    queue: *mut ffi::rd_kafka_queue_t,
    /// Dropping one of these could end its partition's forwarding.
    feeders: Vec<*mut ffi::rd_kafka_queue_t>,
    client: Arc<Client>,
}

// SAFETY: librdkafka's queues may be used from any thread.
unsafe impl Send for Queue {}

pub(super) struct TopicDescription {
    pub name: String,
    pub id: String,
    pub partitions: usize,
    pub error: Option<Code>,
}

impl Queue {
    pub(super) fn new(client: Arc<Client>) -> Self {
        // SAFETY: the client is alive.
        let queue = unsafe { ffi::rd_kafka_queue_new(client.client().native_ptr()) };
        Self { queue, feeders: Vec::new(), client }
    }

    /// Must come before the partition is assigned, or its first messages could go elsewhere.
    pub(super) fn receive_from(&mut self, topic: &str, partition: i32) -> Option<()> {
        let topic = CString::new(topic).ok()?;
        // SAFETY: all three arguments are alive, and the handle is checked.
        unsafe {
            let feeder = NonNull::new(ffi::rd_kafka_queue_get_partition(
                self.client.client().native_ptr(),
                topic.as_ptr(),
                partition,
            ))?;
            ffi::rd_kafka_queue_forward(feeder.as_ptr(), self.queue);
            self.feeders.push(feeder.as_ptr());
        }
        Some(())
    }

    pub(super) fn empty_batch(&self) -> Batch {
        Batch { messages: Vec::new(), _client: self.client.clone() }
    }

    /// Appends up to `most` messages and events. Taking `&mut self` keeps such calls from overlapping.
    pub(super) fn consume(&mut self, batch: &mut Batch, most: usize, wait: Duration) -> usize {
        let messages = &mut batch.messages;
        messages.reserve(most);
        // SAFETY: there is room for `most` pointers, and the call sets as many as it reports.
        unsafe {
            let free = messages.as_mut_ptr().add(messages.len());
            let count =
                ffi::rd_kafka_consume_batch_queue(self.queue, wait.as_millis() as i32, free, most).max(0) as usize;
            messages.set_len(messages.len() + count);
            count
        }
    }

    /// The answer comes through `topic_descriptions`.
    pub(super) fn request_topics(&mut self, topics: &[String]) {
        let names: Vec<CString> = topics.iter().filter_map(|name| CString::new(name.as_str()).ok()).collect();
        let mut pointers: Vec<*const c_char> = names.iter().map(|name| name.as_ptr()).collect();
        // SAFETY: both calls copy what they are given.
        unsafe {
            let collection = ffi::rd_kafka_TopicCollection_of_topic_names(pointers.as_mut_ptr(), pointers.len());
            ffi::rd_kafka_DescribeTopics(self.client.client().native_ptr(), collection, ptr::null(), self.queue);
            ffi::rd_kafka_TopicCollection_destroy(collection);
        }
    }

    pub(super) fn topic_descriptions(&mut self, wait: Duration) -> Option<Result<Vec<TopicDescription>, Code>> {
        // SAFETY: everything is copied out of the event before it is destroyed.
        unsafe {
            let event = NonNull::new(ffi::rd_kafka_queue_poll(self.queue, wait.as_millis() as i32))?.as_ptr();
            let (code, result) =
                (Code::from(ffi::rd_kafka_event_error(event)), ffi::rd_kafka_event_DescribeTopics_result(event));
            let answer = if code == Code::NoError && !result.is_null() {
                let mut count = 0;
                let topics = ffi::rd_kafka_DescribeTopics_result_topics(result, &mut count);
                Ok(borrowed(topics, count).unwrap_or_default().iter().map(|topic| described(*topic)).collect())
            } else {
                Err(code)
            };
            ffi::rd_kafka_event_destroy(event);
            Some(answer)
        }
    }
}

/// # Safety
/// `topic` belongs to an event that is alive.
unsafe fn described(topic: *const ffi::rd_kafka_TopicDescription_t) -> TopicDescription {
    unsafe {
        let mut partitions = 0;
        ffi::rd_kafka_TopicDescription_partitions(topic, &mut partitions);
        let code = Code::from(ffi::rd_kafka_error_code(ffi::rd_kafka_TopicDescription_error(topic)));
        TopicDescription {
            name: copied(ffi::rd_kafka_TopicDescription_name(topic)),
            id: copied(ffi::rd_kafka_Uuid_base64str(ffi::rd_kafka_TopicDescription_topic_id(topic))),
            partitions,
            error: (code != Code::NoError).then_some(code),
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        for queue in self.feeders.iter().chain([&self.queue]) {
            // SAFETY: each handle is ours and is not used again.
            unsafe { ffi::rd_kafka_queue_destroy(*queue) };
        }
    }
}

/// Messages, and events that look like messages, in librdkafka's own buffers.
pub(super) struct Batch {
    messages: Vec<*mut ffi::rd_kafka_message_t>,
    _client: Arc<Client>,
}

// SAFETY: a delivered message is not changed by librdkafka, and may be freed on any thread. Only
// `headers` writes to one, and it does so under a lock.
unsafe impl Send for Batch {}
unsafe impl Sync for Batch {}

/// The first look at a message's headers parses and stores them.
static HEADER_PARSING: std::sync::Mutex<()> = std::sync::Mutex::new(());

impl Batch {
    fn message(&self, index: usize) -> &ffi::rd_kafka_message_t {
        // SAFETY: the messages live until the batch is dropped.
        unsafe { &*self.messages[index] }
    }

    pub(super) fn len(&self) -> usize {
        self.messages.len()
    }

    pub(super) fn log_offset(&self, index: usize) -> i64 {
        self.message(index).offset
    }

    fn leader_epoch(&self, index: usize) -> i32 {
        // SAFETY: the message is alive.
        unsafe { ffi::rd_kafka_message_leader_epoch(self.messages[index]) }
    }

    /// Equal for two messages just when they are of one partition.
    pub(super) fn origin(&self, index: usize) -> (usize, i32) {
        (self.message(index).rkt.addr(), self.message(index).partition)
    }

    pub(super) fn topic(&self, index: usize) -> String {
        let topic = NonNull::new(self.message(index).rkt);
        // SAFETY: the message keeps its topic alive.
        topic.map_or(String::new(), |topic| unsafe { copied(ffi::rd_kafka_topic_name(topic.as_ptr())) })
    }

    /// For an event, its code. Its text is then the value.
    #[inline]
    pub(super) fn event(&self, index: usize) -> Option<Code> {
        let code = self.message(index).err;
        (code != ffi::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR).then(|| code.into())
    }
}

impl Messages for Batch {
    fn value(&self, index: usize) -> Option<&[u8]> {
        let message = self.message(index);
        // SAFETY: the payload lives as long as its message.
        unsafe { borrowed(message.payload.cast::<u8>(), message.len) }
    }

    fn key(&self, index: usize) -> Option<&[u8]> {
        let message = self.message(index);
        // SAFETY: the key lives as long as its message.
        unsafe { borrowed(message.key.cast::<u8>(), message.key_len) }
    }

    fn headers(&self, index: usize) -> Vec<Header<'_>> {
        let _parsing = HEADER_PARSING.lock();
        let mut list = ptr::null_mut();
        // SAFETY: the list and its contents belong to the message, and indexes are below the count.
        unsafe {
            ffi::rd_kafka_message_headers(self.messages[index], &mut list);
            let count = if list.is_null() { 0 } else { ffi::rd_kafka_header_cnt(list) };
            let header = |index| {
                let (mut name, mut value, mut size) = (c"".as_ptr(), ptr::null(), 0);
                ffi::rd_kafka_header_get_all(list, index, &mut name, &mut value, &mut size);
                Header { name: CStr::from_ptr(name).to_bytes(), value: borrowed(value.cast::<u8>(), size) }
            };
            (0..count).map(header).collect()
        }
    }

    fn timestamp(&self, index: usize) -> Option<i64> {
        const YEAR_10000: i64 = 253_402_300_800_000;
        // SAFETY: the message is alive, and the timestamp's type may be left out.
        let millis = unsafe { ffi::rd_kafka_message_timestamp(self.messages[index], ptr::null_mut()) };
        (0..YEAR_10000).contains(&millis).then(|| millis * 1000)
    }

    fn offset(&self, index: usize) -> Offset {
        self.log_offset(index).into()
    }

    fn position_after(&self, index: usize) -> Position {
        position_of(self.log_offset(index) + 1, self.leader_epoch(index))
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        for message in &self.messages {
            // SAFETY: each message is ours and is not used again.
            unsafe { ffi::rd_kafka_message_destroy(*message) };
        }
    }
}
