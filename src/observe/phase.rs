//! A load's state in one word.

use std::time::Duration;

use chrono::TimeDelta;

/// How long messages may wait with no commit, beyond the job's own interval.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    Starting,
    Loading,
    Retrying,
    Stalled,
    Stopping,
}

impl Phase {
    pub(super) const ALL: [Self; 5] = [Self::Starting, Self::Loading, Self::Retrying, Self::Stalled, Self::Stopping];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Starting => "starting",
            Self::Loading => "loading",
            Self::Retrying => "retrying",
            Self::Stalled => "stalled",
            Self::Stopping => "stopping",
        }
    }
}

#[derive(Default)]
pub(super) struct Evidence {
    pub is_stopping: bool,
    pub has_begun: bool,
    /// No session has begun since the last fault.
    pub is_retrying: bool,
    pub since_fault: Option<TimeDelta>,
    /// How long messages have been waiting with no commit.
    pub waited: Option<TimeDelta>,
    pub commit_interval: Duration,
}

impl Evidence {
    pub(super) fn phase(&self) -> Phase {
        // A new session proves little: a locked table lets each one begin.
        let is_unresolved = self.since_fault.zip(self.waited).is_some_and(|(fault, waited)| waited >= fault);
        let waited = self.waited.and_then(|it| it.to_std().ok()).unwrap_or_default();
        if self.is_stopping {
            Phase::Stopping
        } else if self.is_retrying || is_unresolved {
            Phase::Retrying
        } else if !self.has_begun {
            Phase::Starting
        } else if waited > PATIENCE.saturating_add(self.commit_interval) {
            Phase::Stalled
        } else {
            Phase::Loading
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn phase(waited: i64, since_fault: Option<i64>, interval: u64) -> Phase {
        let (waited, since_fault) = (Some(TimeDelta::seconds(waited)), since_fault.map(TimeDelta::seconds));
        let commit_interval = Duration::from_secs(interval);
        Evidence { has_begun: true, waited, since_fault, commit_interval, ..Evidence::default() }.phase()
    }

    #[test]
    fn a_load_is_stalled_once_messages_have_waited_a_minute_past_its_interval() {
        let phases = [phase(60, None, 0), phase(61, None, 0), phase(360, None, 300), phase(361, None, 300)];
        assert_eq!(phases, [Phase::Loading, Phase::Stalled, Phase::Loading, Phase::Stalled]);
    }

    #[test]
    fn a_fault_lasts_until_the_messages_that_it_held_up_commit() {
        assert_eq!([phase(12, Some(2), 0), phase(2, Some(12), 0)], [Phase::Retrying, Phase::Loading]);
    }
}
