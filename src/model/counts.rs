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
    /// Rows that a trigger or a rule kept out of the table.
    pub dropped: u64,
    /// Values that an explicit cast made shorter.
    pub cut_values: u64,
    /// Values of compiled mappings that the database had to work out.
    pub asked_values: u64,
    pub bytes: u64,
}

impl Counts {
    /// The counters that are stored, under the names that they are stored by.
    pub fn named(&self) -> [(&'static str, u64); 7] {
        [
            ("read", self.read),
            ("loaded", self.loaded),
            ("rejected", self.rejected),
            ("tombstones", self.tombstones),
            ("dropped", self.dropped),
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
        self.dropped += other.dropped;
        self.cut_values += other.cut_values;
        self.asked_values += other.asked_values;
        self.bytes += other.bytes;
    }
}
