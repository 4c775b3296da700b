//! What became of the messages.

use std::ops::AddAssign;

/// `documents` is the sum of the outcomes. It equals `read` unless messages are split.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub read: u64,
    pub documents: u64,
    pub loaded: u64,
    pub rejected: u64,
    pub tombstones: u64,
    pub filtered: u64,
    /// By an expectation, or by a trigger or a rule of the table.
    pub dropped: u64,
    pub duplicates: u64,
    /// Messages for which `delete_when` is true.
    pub deletions: u64,
    /// Values that an explicit cast made shorter.
    pub cut_values: u64,
    /// Values of compiled mappings that the database had to work out.
    pub asked_values: u64,
    pub bytes: u64,
    /// Of each expectation, by its place among the job's rules.
    pub violations: [u64; 32],
}

impl Counts {
    /// The names of the stored counters of an expectation's violations: today's, in UTC, and all.
    pub fn violation_names(expectation: &str) -> [String; 2] {
        let name = format!("violations of {expectation}");
        [format!("{} {name}", chrono::Utc::now().date_naive()), name]
    }

    /// How the name of a counter of one minute starts. It starts with a date, so it expires.
    pub const MINUTE: &str = "%F %R ";

    /// What the history keeps, named for this minute in UTC.
    pub fn of_this_minute(&self) -> [(String, i64); 2] {
        let minute = chrono::Utc::now().format(Self::MINUTE);
        [("loaded", self.loaded), ("rejected", self.rejected)]
            .map(|(name, count)| (format!("{minute}{name}"), count as i64))
    }

    /// The counters that are stored, under the names that they are stored by.
    pub fn named(&self) -> [(&'static str, u64); 10] {
        [
            ("read", self.read),
            ("loaded", self.loaded),
            ("rejected", self.rejected),
            ("tombstones", self.tombstones),
            ("filtered", self.filtered),
            ("dropped", self.dropped),
            ("duplicates", self.duplicates),
            ("deletions", self.deletions),
            ("cut_values", self.cut_values),
            ("bytes", self.bytes),
        ]
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.read += other.read;
        self.documents += other.documents;
        self.loaded += other.loaded;
        self.rejected += other.rejected;
        self.tombstones += other.tombstones;
        self.filtered += other.filtered;
        self.dropped += other.dropped;
        self.duplicates += other.duplicates;
        self.deletions += other.deletions;
        self.cut_values += other.cut_values;
        self.asked_values += other.asked_values;
        self.bytes += other.bytes;
        self.violations.iter_mut().zip(other.violations).for_each(|(sum, more)| *sum += more);
    }
}
