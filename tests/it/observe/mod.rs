//! What operators see: metrics, health, statistics and the page.

mod browser;
mod deployment;
mod health;
mod history;
mod lag_limit;
mod listener;
mod metrics;
mod page;
mod sampling;
mod shards;
mod stats;

use serde_json::Value;

use crate::harness::{Feed, Job, Target};

const TARGETS: &[Target] = &[Target::Postgres, Target::ClickHouse];

impl<F: Feed> Job<F> {
    #[track_caller]
    fn stats(&self) -> Value {
        self.run(&["stats", "--json"]).succeeds().json()
    }
}

/// The given keys of each object of a list.
fn pick(list: &Value, keys: &[&str]) -> Value {
    let all = list.as_array().unwrap_or_else(|| panic!("{list} is no list"));
    all.iter().map(|it| keys.iter().map(|key| it[key].clone()).collect::<Value>()).collect()
}
