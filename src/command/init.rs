//! `init`: samples a topic and writes a config that loads it.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use toml::Value as Toml;

use crate::config::{Cluster, Database, MessageOrigin, Streams};
use crate::format::guess::{self, Guess};
use crate::model::{Error, ErrorKind, Extent, Position, Result, Size};
use crate::source::{self, Assignment};

const SAMPLE: Size = Size { messages: 20_000, bytes: 64 << 20 };

pub struct Request<'a> {
    pub origin: MessageOrigin,
    pub url: &'a str,
    pub table: Option<&'a str>,
}

/// Gives the count of messages sampled and of columns found.
pub fn run(path: &Path, request: &Request<'_>) -> Result<(usize, usize)> {
    let exists = || Error::config(format!("{} exists already; name a new file", path.display()));
    if path.exists() {
        return Err(exists());
    }
    Database::check_url(request.url).map_err(|why| Error::config(format!("--url {why}")))?;
    let origin = expanded(&request.origin).map_err(|why| Error::config(format!("an argument {why}")))?;
    let messages = sample(&origin)?;
    let (topic, noun) = (&origin.topics().join(", "), origin.words().topic);
    if messages.is_empty() {
        return Err(Error::new(
            ErrorKind::Source,
            format!("{noun} {topic} has no messages to learn from; send some, then run init again"),
        ));
    }
    let guess = guess::format(&messages);
    guess.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    // It may hold a password.
    let file = File::options().write(true).create_new(true).mode(0o600).open(path);
    let text = config_text(request, topic, &guess, messages.len());
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|error| Error::config(format!("cannot write {}: {error}", path.display())))?;
    Ok((messages.len(), guess.columns.len()))
}

/// Settings may name variables, which the config is to keep.
fn expanded(origin: &MessageOrigin) -> Result<MessageOrigin, String> {
    use crate::config::expand;
    Ok(match origin {
        MessageOrigin::Kafka(Cluster { brokers, options, topics }) => {
            let options = options.iter().map(|(key, value)| Ok((key.clone(), expand(value)?)));
            let options = options.collect::<Result<_, String>>()?;
            MessageOrigin::Kafka(Cluster { brokers: expand(brokers)?, options, topics: topics.clone() })
        }
        MessageOrigin::Kinesis(streams) => {
            let [region, endpoint_url, role_arn] = [&streams.region, &streams.endpoint_url, &streams.role_arn]
                .map(|setting| setting.as_deref().map(expand).transpose());
            let names = streams.names.clone();
            let streams = Streams { names, region: region?, endpoint_url: endpoint_url?, role_arn: role_arn? };
            MessageOrigin::Kinesis(streams.checked().map_err(|why| format!("is wrong: {why}"))?)
        }
    })
}

/// From both ends of every partition, since a topic's shape changes over time. A shard can be read only from its head.
fn sample(origin: &MessageOrigin) -> Result<Vec<Vec<u8>>> {
    let source = source::open(origin, "dgkafka")?;
    let extents = source.survey()?;
    let each = (SAMPLE.messages / extents.len().max(1) / 2).max(1) as i64;
    let mut messages = Vec::new();
    for is_head in [true, false] {
        let assignment = |extent: &Extent| {
            let std::ops::Range { start, end } = extent.offsets();
            let middle = end.min(start + each);
            let (from, until) = if is_head { (start, middle) } else { (middle.max(end - each), end) };
            let until = if is_head && extent.shard().is_some() { extent.until() } else { until.into() };
            Assignment::for_reading(extent, Position::at(from), Some(until))
        };
        let (mut reader, mut bytes) = (source.reader(extents.iter().map(assignment).collect(), 1)?, 0);
        while !reader.is_finished() && bytes < SAMPLE.bytes / 2 && messages.len() < SAMPLE.messages {
            let Some(chunk) = reader.read(Size { messages: 1000, bytes: 1 << 20 })? else { continue };
            bytes += chunk.size.bytes;
            let values =
                chunk.runs.iter().flat_map(|run| run.messages.clone()).filter_map(|index| chunk.messages.value(index));
            messages.extend(values.filter(|value| !value.is_empty()).map(<[u8]>::to_vec));
        }
    }
    Ok(messages)
}

fn config_text(request: &Request<'_>, topic: &str, guess: &Guess, sampled: usize) -> String {
    let table = request.table.map_or_else(|| guess::column_name(topic), str::to_owned);
    let ([url, table], section) = ([request.url, &table].map(Toml::from), request.origin.words().section);
    let (place, options) = match &request.origin {
        MessageOrigin::Kafka(it) => (vec![("brokers", Some(&*it.brokers)), ("topic", Some(topic))], Some(&it.options)),
        MessageOrigin::Kinesis(Streams { region, endpoint_url, role_arn, .. }) => {
            let others = [("region", region), ("endpoint_url", endpoint_url), ("role_arn", role_arn)];
            ([&[("stream", Some(topic))][..], &others.map(|(key, value)| (key, value.as_deref()))].concat(), None)
        }
    };
    let place: String =
        place.iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", Toml::from((*value)?)))).collect();
    let mut text = format!(
        "# Written by `dgkafka init` from {sampled} messages. Run `dgkafka preview` to see the rows,\n\
        # then `dgkafka setup` and `dgkafka load`.\n\n\
        [dgkafka]\n# Connection settings expand ${{VARIABLE}}, which keeps a password out of this file.\nurl = {url}\n\n\
        [{section}.input]\n{place}format = \"{}\"\n",
        guess.format
    );
    text.extend(guess.delimiter.map(|delimiter| format!("delimiter = {}\n", Toml::from(delimiter))));
    text.extend(guess.split.then_some("# Messages hold several documents, each of which gives a row.\nsplit = true\n"));
    if guess.delimiter.is_some() {
        text += "# The fields of a message, in order. Each fills the column of its name.\ncolumns = [\n";
        text.extend(
            guess
                .columns
                .iter()
                .map(|it| format!("    {{ name = {}, type = {} }},\n", Toml::from(&*it.name), Toml::from(&*it.sql))),
        );
        text += "]\n";
    }
    if let Some(options) = options.filter(|options| !options.is_empty()) {
        text += "\n[kafka.input.options]\n";
        text.extend(options.iter().map(|(key, value)| format!("{} = {}\n", Toml::from(&**key), Toml::from(&**value))));
    }
    text += &format!(
        "\n[{section}.output]\n# `setup` creates the table. Messages that do not fit go to one that ends in _rejects.\noutput_table = {table}\n"
    );
    for column in guess.columns.iter().filter(|_| guess.format == "json") {
        text.extend(["\n".to_owned()].into_iter().chain(column.remark.map(|remark| format!("# {remark}\n"))));
        text += &format!(
            "[[{section}.output.mappings]]\nname = {}\nkey = {}\n",
            Toml::from(&*column.name),
            Toml::from(&*column.sql)
        );
    }
    text
}
