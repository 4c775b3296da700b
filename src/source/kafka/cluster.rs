//! Questions to the cluster: its topics, their ends, and the consumer group's offsets.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::bounded;
use rdkafka::consumer::{CommitMode, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::{Offset, TopicPartitionList};

use super::client::{Client, failure};
use super::group::Member;
use super::producer::Dealer;
use super::raw::{Queue, TopicDescription};
use super::reader::KafkaReader;
use super::settings;
use crate::config::Cluster;
use crate::model::{Contents, Error, ErrorKind, Extent, Log, Partition, Position, Result, Start};
use crate::source::{Assignment, Loss, Membership, Reader, Sender, Source, Upcoming};

pub(super) const TIMEOUT: Duration = Duration::from_secs(10);
/// A host's next address, or the next broker, may yet answer.
const GRACE: Duration = Duration::from_secs(2);

pub struct Kafka {
    input: Cluster,
    group: String,
    client: Arc<Client>,
}

pub(super) fn call_failed(action: &str) -> impl Fn(KafkaError) -> Error {
    move |error| failure(error.rdkafka_error_code(), format!("cannot {action}: {error}"))
}

pub(super) fn partition_list<'a>(offsets: impl Iterator<Item = (&'a Partition, Offset)>) -> Result<TopicPartitionList> {
    let mut list = TopicPartitionList::new();
    for (partition, offset) in offsets {
        let number =
            partition.id.parse().map_err(|_| Error::config(format!("{partition} is not a Kafka partition")))?;
        list.add_partition(&partition.topic, number).set_offset(offset).map_err(call_failed("set an offset"))?;
    }
    Ok(list)
}

pub(super) fn offsets_in(list: &TopicPartitionList, action: &str) -> Result<Vec<Option<i64>>> {
    let offset = |element: &rdkafka::topic_partition_list::TopicPartitionListElem<'_>| {
        element.error().map_err(call_failed(action))?;
        Ok(element.offset().to_raw().filter(|offset| *offset >= 0))
    };
    list.elements().iter().map(offset).collect()
}

impl Kafka {
    pub fn new(input: &Cluster, group: &str) -> Result<Self> {
        settings::check(input)?;
        let client = Arc::new(Client::new(&settings::consumer(input, group, &[]))?);
        Ok(Self { input: input.clone(), group: group.to_owned(), client })
    }

    /// Waits for the answer itself, so that a refused connection is reported soon and by name.
    fn describe_topics(&self) -> Result<Vec<TopicDescription>> {
        let (started, mut deadline) = (Instant::now(), TIMEOUT);
        let mut reason = "no answer".to_owned();
        let mut kind = ErrorKind::SourceDown;
        let mut queue = Queue::new(self.client.clone());
        self.client.serve_events()?;
        queue.request_topics(&self.input.topics);
        while started.elapsed() < deadline {
            match queue.topic_descriptions(Duration::from_millis(20)) {
                Some(Ok(topics)) => return Ok(topics),
                Some(Err(code)) => (reason, deadline) = (code.to_string(), Duration::ZERO),
                None => {}
            }
            let trouble = self.client.serve_events()?;
            reason = trouble.reason.unwrap_or(reason);
            if trouble.is_refusal {
                (kind, deadline) = (ErrorKind::Source, Duration::ZERO);
            } else if trouble.all_brokers_down {
                deadline = deadline.min(started.elapsed() + GRACE);
            }
        }
        Err(Error::new(kind, format!("cannot reach Kafka at {}: {reason}", self.input.brokers)))
    }

    fn cluster_id(&self) -> String {
        self.client.client().fetch_cluster_id(TIMEOUT).unwrap_or_default()
    }

    /// Their offsets are not filled in, so no leader is asked.
    fn partitions(&self) -> Result<Vec<Extent>> {
        let (topics, cluster_id) = (self.describe_topics()?, self.cluster_id());
        let mut extents = Vec::new();
        for TopicDescription { name, id, partitions, error } in topics {
            match error {
                Some(Code::UnknownTopicOrPartition) => {
                    return Err(Error::new(
                        ErrorKind::Source,
                        format!("topic {name} does not exist; create it, or correct kafka.input.topic"),
                    ));
                }
                Some(code) => return Err(failure(error, format!("cannot read topic {name}: {code}"))),
                None => extents.extend((0..partitions).map(|number| Extent {
                    partition: Partition { topic: name.clone(), id: number.to_string() },
                    cluster_id: cluster_id.clone(),
                    topic_id: id.clone(),
                    contents: Contents::Log(Log::default()),
                })),
            }
        }
        extents.sort_by(|a, b| a.partition.cmp(&b.partition));
        Ok(extents)
    }

    fn look_up(&self, partitions: impl Iterator<Item = Partition>, wanted: Offset) -> Result<Vec<Option<i64>>> {
        const ACTION: &str = "get the partitions' offsets";
        let partitions: Vec<Partition> = partitions.collect();
        let list = partition_list(partitions.iter().map(|partition| (partition, wanted)))?;
        offsets_in(&self.client.offsets_for_times(list, TIMEOUT).map_err(call_failed(ACTION))?, ACTION)
    }
}

/// Says so if the log does not reach to `position`.
fn shortfall(extent: &Extent, position: Position) -> Option<Loss> {
    let Contents::Log(Log { offsets, diverged_at }) = &extent.contents else { return None };
    let offset = position.offset.as_i64().unwrap_or(i64::MAX);
    let (what, resume) = if offset < offsets.start {
        (format!("offsets {offset} to {} were deleted before they were loaded", offsets.start - 1), offsets.start)
    } else if let Some(at) = diverged_at.map(|at| at.min(offsets.end).max(offsets.start)) {
        (format!("the log was truncated at offset {at} and has grown again, but the job is at {offset}"), at)
    } else if offset > offsets.end {
        (format!("the log was truncated: it ends at offset {}, but the job is at {offset}", offsets.end), offsets.end)
    } else {
        return None;
    };
    Some(Loss { what, resume: Position::at(resume) })
}

impl Source for Kafka {
    fn greet(&self) -> Result<String> {
        self.describe_topics()?;
        Ok(format!("{}, cluster {}", self.input.brokers, self.cluster_id()))
    }

    fn survey(&self) -> Result<Vec<Extent>> {
        let mut extents = self.partitions()?;
        let bound = |wanted| self.look_up(extents.iter().map(|it| it.partition.clone()), wanted);
        let bounds = bound(Offset::Beginning)?.into_iter().zip(bound(Offset::End)?);
        for (extent, bounds) in extents.iter_mut().zip(bounds) {
            let (Some(earliest), Some(end)) = bounds else {
                return Err(failure(None, format!("{} has no leader", extent.partition)));
            };
            extent.contents = Contents::Log(Log { offsets: earliest..end, diverged_at: None });
        }
        Ok(extents)
    }

    fn locate(&self, start: Start, extents: &[Extent]) -> Result<Vec<Position>> {
        let found = match start {
            Start::Earliest | Start::Latest => vec![None; extents.len()],
            Start::Group => self.published(extents)?,
            Start::Time(time) => {
                self.look_up(extents.iter().map(|it| it.partition.clone()), Offset::Offset(time.timestamp_millis()))?
            }
        };
        let otherwise = |extent: &Extent| {
            if matches!(start, Start::Earliest | Start::Group) { extent.offsets().start } else { extent.offsets().end }
        };
        Ok(extents.iter().zip(found).map(|(extent, found)| Position::at(found.unwrap_or(otherwise(extent)))).collect())
    }

    fn losses(&self, places: &[(&Extent, Position)]) -> Result<Vec<Option<Loss>>> {
        Ok(places.iter().map(|(extent, position)| shortfall(extent, *position)).collect())
    }

    fn upcoming(&self, places: &[(&Extent, Position)]) -> Result<Vec<Option<Upcoming>>> {
        let upcoming = |(extent, position): &(&Extent, Position)| {
            extent.may_have_unread(*position).then_some(Upcoming { offset: position.offset, time: None })
        };
        Ok(places.iter().map(upcoming).collect())
    }

    fn reader(&self, assignments: Vec<Assignment>, readers: usize) -> Result<Box<dyn Reader>> {
        let count_brokers =
            || Some(self.client.fetch_metadata(Some(self.input.topics.first()?), GRACE).ok()?.brokers().len());
        let config = settings::reader(&self.input, &self.group, &assignments, readers, count_brokers);
        Ok(Box::new(KafkaReader::new(&config, assignments)?))
    }

    fn sender(&self, topic: &str) -> Result<Box<dyn Sender>> {
        let partitions = self.partitions()?.iter().filter(|extent| extent.partition.topic == topic).count();
        Ok(Box::new(Dealer::new(&self.input, topic, partitions)?))
    }

    fn publish(&self, offsets: &[(Partition, i64)]) {
        let Ok(list) = partition_list(offsets.iter().map(|(partition, offset)| (partition, Offset::Offset(*offset))))
        else {
            return;
        };
        // The call has no time limit of its own.
        let (client, (report, answer)) = (self.client.clone(), bounded(1));
        thread::spawn(move || report.send(client.commit(&list, CommitMode::Sync)));
        if let Ok(Err(error)) = answer.recv_timeout(GRACE) {
            tracing::debug!("the consumer group did not take the offsets: {error}");
        }
    }

    fn join(&self, job_id: &str) -> Result<Box<dyn Membership>> {
        let config = settings::member(&self.input, &self.group);
        Ok(Box::new(Member::join(config, &self.input.topics, &self.group, job_id)?))
    }

    fn published(&self, extents: &[Extent]) -> Result<Vec<Option<i64>>> {
        const ACTION: &str = "get the consumer group's offsets";
        let list = partition_list(extents.iter().map(|extent| (&extent.partition, Offset::Invalid)))?;
        offsets_in(&self.client.committed_offsets(list, TIMEOUT).map_err(call_failed(ACTION))?, ACTION)
    }
}
