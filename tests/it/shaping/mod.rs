//! What happens to messages on the way in, and the commands that show or repeat it.

mod add_columns;
mod dedup;
mod exclude;
mod init;
mod preview;
mod replay;
mod rules;
mod upsert;

use crate::harness::{Job, Message};

impl Job {
    /// `conditions` are a name, what is expected, and the action.
    pub(crate) fn expect_that(&mut self, conditions: &[[&str; 3]]) -> &mut Self {
        let table = |texts: &[&str; 3]| {
            toml::Table::from_iter(
                ["name", "expect", "on_violation"]
                    .into_iter()
                    .zip(texts)
                    .map(|(key, text)| (key.into(), (*text).into())),
            )
        };
        self.set("kafka.output.expectations", conditions.iter().map(table).collect::<Vec<_>>())
    }

    pub(crate) fn dedup(&mut self, columns: &[&str], window: &str) -> &mut Self {
        self.set("kafka.output.dedup.columns", columns.to_vec()).set("kafka.output.dedup.window", window)
    }
}

fn keyed(key: &str, value: Option<&str>) -> Message {
    Message { key: Some(key.into()), value: value.map(Into::into), ..Message::default() }
}
