//! Rows written over time, from the counters that are named for a minute.

use std::collections::BTreeMap;

use chrono::{DateTime, DurationRound, NaiveDateTime, TimeDelta, Utc};
use serde::Serialize;

use crate::model::Counts;

/// Every sink keeps a minute's counters at least this long.
const KEPT_HOURS: i64 = 24;

#[derive(Serialize)]
pub struct History {
    pub kept_hours: i64,
    /// Those in which something was written, the oldest first.
    pub minutes: Vec<Minute>,
    pub charts: [Chart; 2],
}

#[derive(Serialize)]
pub struct Minute {
    pub start: DateTime<Utc>,
    pub loaded: i64,
    pub rejected: i64,
}

/// Its last bar ends with this minute.
#[derive(Serialize)]
pub struct Chart {
    pub title: &'static str,
    pub start: DateTime<Utc>,
    pub minutes_per_bar: i64,
    pub loaded: Vec<i64>,
    pub rejected: Vec<i64>,
}

impl History {
    pub(super) fn new(counters: &BTreeMap<String, i64>, now: DateTime<Utc>) -> Self {
        let end = now.duration_trunc(TimeDelta::minutes(1)).unwrap_or(now) + TimeDelta::minutes(1);
        let mut minutes = BTreeMap::new();
        for (name, count) in counters {
            let Ok((start, outcome)) = NaiveDateTime::parse_and_remainder(name, Counts::MINUTE) else { continue };
            let start = start.and_utc();
            if start >= end - TimeDelta::hours(KEPT_HOURS) {
                let minute = minutes.entry(start).or_insert(Minute { start, loaded: 0, rejected: 0 });
                match outcome {
                    "loaded" => minute.loaded = *count,
                    "rejected" => minute.rejected = *count,
                    _ => {}
                }
            }
        }
        let minutes: Vec<Minute> = minutes.into_values().collect();
        let charts =
            [Chart::new("Last hour", &minutes, end, 60, 1), Chart::new("Last 24 hours", &minutes, end, 60, 24)];
        Self { kept_hours: KEPT_HOURS, minutes, charts }
    }
}

impl Chart {
    fn new(title: &'static str, minutes: &[Minute], end: DateTime<Utc>, bars: usize, minutes_per_bar: i64) -> Self {
        let start = end - TimeDelta::minutes(bars as i64 * minutes_per_bar);
        let mut chart = Self { title, start, minutes_per_bar, loaded: vec![0; bars], rejected: vec![0; bars] };
        for minute in minutes.iter().filter(|minute| minute.start >= start) {
            // The loader's clock may be ahead of this one.
            let bar = (((minute.start - start).num_minutes() / minutes_per_bar) as usize).min(bars - 1);
            chart.loaded[bar] += minute.loaded;
            chart.rejected[bar] += minute.rejected;
        }
        chart
    }
}
