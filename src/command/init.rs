//! `init`: samples a topic and writes a config that loads it.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use toml::Value as Toml;

use crate::config::{Cluster, MessageOrigin};
use crate::format::guess::{self, Guess};
use crate::model::{Claim, Error, ErrorKind, Position, Result, Size};
use crate::source::{self, Assignment};

const SAMPLE: Size = Size { messages: 20_000, bytes: 64 << 20 };

pub struct Request<'a> {
    pub cluster: Cluster,
    pub url: &'a str,
    pub table: Option<&'a str>,
}

/// Gives the count of messages sampled and of columns found.
pub fn run(path: &Path, request: &Request<'_>) -> Result<(usize, usize)> {
    let exists = || Error::config(format!("{} exists already; name a new file", path.display()));
    if path.exists() {
        return Err(exists());
    }
    // The brokers and the options may name variables, which the config is to keep.
    let expand = |text: &String| crate::config::expand(text).map_err(|why| Error::config(format!("an argument {why}")));
    let options = request.cluster.options.iter().map(|(key, value)| Ok((key.clone(), expand(value)?)));
    let cluster = Cluster {
        brokers: expand(&request.cluster.brokers)?,
        options: options.collect::<Result<_>>()?,
        ..request.cluster.clone()
    };
    let messages = sample(&cluster)?;
    let topic = &cluster.topics.join(", ");
    if messages.is_empty() {
        return Err(Error::new(
            ErrorKind::Source,
            format!("topic {topic} has no messages to learn from; send some, then run init again"),
        ));
    }
    let guess = guess::format(&messages);
    // It may hold a password.
    let file = File::options().write(true).create_new(true).mode(0o600).open(path);
    let text = config_text(request, topic, &guess, messages.len());
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .map_err(|error| Error::config(format!("cannot write {}: {error}", path.display())))?;
    Ok((messages.len(), guess.columns.len()))
}

/// From both ends of every partition, since a topic's shape changes over time.
fn sample(cluster: &Cluster) -> Result<Vec<Vec<u8>>> {
    let source = source::open(&MessageOrigin::Kafka(cluster.clone()), "dgkafka")?;
    let extents = source.survey()?;
    let each = (SAMPLE.messages / extents.len().max(1) / 2).max(1) as i64;
    let mut messages = Vec::new();
    for is_head in [true, false] {
        let assignment = |extent: &crate::model::Extent| {
            let std::ops::Range { start, end } = extent.offsets();
            let middle = end.min(start + each);
            let (from, until) = if is_head { (start, middle) } else { (middle.max(end - each), end) };
            Assignment { claim: Claim::for_reading(extent, Position::at(from)).into(), until: Some(until.into()) }
        };
        let (mut reader, mut bytes) = (source.reader(extents.iter().map(assignment).collect(), 1)?, 0);
        while !reader.is_finished() && bytes < SAMPLE.bytes / 2 {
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
    let [url, brokers, topic, table] = [request.url, &request.cluster.brokers, topic, &table].map(Toml::from);
    let mut text = format!(
        "# Written by `dgkafka init` from {sampled} messages. Run `dgkafka preview` to see the rows,\n\
        # then `dgkafka setup` and `dgkafka load`.\n\n\
        [dgkafka]\n# Connection settings expand ${{VARIABLE}}, which keeps a password out of this file.\nurl = {url}\n\n\
        [kafka.input]\nbrokers = {brokers}\ntopic = {topic}\nformat = \"{}\"\n",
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
    if !request.cluster.options.is_empty() {
        text += "\n[kafka.input.options]\n";
        text.extend(
            request
                .cluster
                .options
                .iter()
                .map(|(key, value)| format!("{} = {}\n", Toml::from(&**key), Toml::from(&**value))),
        );
    }
    text += &format!(
        "\n[kafka.output]\n# `setup` creates the table. Messages that do not fit go to one that ends in _rejects.\noutput_table = {table}\n"
    );
    for column in guess.columns.iter().filter(|_| guess.format == "json") {
        text.extend(["\n".to_owned()].into_iter().chain(column.remark.map(|remark| format!("# {remark}\n"))));
        text += &format!(
            "[[kafka.output.mappings]]\nname = {}\nkey = {}\n",
            Toml::from(&*column.name),
            Toml::from(&*column.sql)
        );
    }
    text
}
