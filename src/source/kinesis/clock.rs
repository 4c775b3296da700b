//! The service's time, by which records are stamped and trimmed.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use aws_sdk_kinesis::config::interceptors::BeforeDeserializationInterceptorContextRef as Reply;
use aws_sdk_kinesis::config::{ConfigBag, Intercept, RuntimeComponents};
use aws_sdk_kinesis::error::BoxError;
use aws_sdk_kinesis::primitives::DateTime as AwsTime;
use chrono::{DateTime, Utc};

use crate::model::MICROS_PER_SECOND;

/// A reply's date is in whole seconds and takes a while to arrive, so a smaller difference means nothing.
const LEAST_SKEW: i64 = 5 * MICROS_PER_SECOND;

/// Learns from each reply how far this machine's clock is off.
#[derive(Clone, Debug, Default)]
pub(super) struct Clock(Arc<AtomicI64>);

impl Clock {
    /// Microseconds since 1970.
    pub(super) fn now(&self) -> i64 {
        Utc::now().timestamp_micros() + self.0.load(Ordering::Relaxed)
    }
}

impl Intercept for Clock {
    fn name(&self) -> &'static str {
        "clock"
    }

    fn read_after_transmit(&self, reply: &Reply<'_>, _: &RuntimeComponents, _: &mut ConfigBag) -> Result<(), BoxError> {
        if let Some(Ok(date)) = reply.response().headers().get("date").map(DateTime::parse_from_rfc2822) {
            let skew = date.timestamp_micros() - Utc::now().timestamp_micros();
            self.0.store(if skew.abs() < LEAST_SKEW { 0 } else { skew }, Ordering::Relaxed);
        }
        Ok(())
    }
}

/// Microseconds since 1970. Kinesis sends whole milliseconds, as a float that is a little off.
pub(super) fn micros(time: &AwsTime) -> i64 {
    const YEAR_10000: f64 = 253_402_300_800.0;
    (time.as_secs_f64().clamp(0.0, YEAR_10000 - 1.0) * 1000.0).round() as i64 * 1000
}
