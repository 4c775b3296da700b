//! Finds the rows that the database refuses, by choosing how much to offer it next.
//!
//! Rows are offered in order and stay once accepted, so each is judged as if it came alone after
//! those before it. A row is rejected only when it fails with no other unproven row beside it.

use super::decode::Record;

pub(super) struct Search {
    /// The records before this are known to be acceptable.
    proven: usize,
    /// How many unproven rows to offer while none is suspect.
    stride: usize,
    rows_since_reject: usize,
    suspect: Option<Suspect>,
}

/// The unproven rows before `end` include a bad one.
struct Suspect {
    end: usize,
    /// The server pointed at the last of them.
    is_hinted: bool,
}

impl Search {
    pub(super) fn new(start: usize) -> Self {
        Self { proven: start, stride: usize::MAX, rows_since_reject: 0, suspect: None }
    }

    fn unproven(&self, records: &[Record], end: usize) -> impl Iterator<Item = usize> {
        (self.proven..end).filter(|index| records[*index].is_row())
    }

    /// Where the next offer ends, at `limit` at most.
    pub(super) fn next_end(&self, records: &[Record], limit: usize) -> usize {
        let wanted = match &self.suspect {
            None if self.stride >= limit.saturating_sub(self.proven) => return limit,
            None => self.stride,
            Some(Suspect { end, is_hinted: true }) => self.unproven(records, *end).count().saturating_sub(1),
            Some(Suspect { end, .. }) => self.unproven(records, *end).count() / 2,
        };
        self.unproven(records, limit).nth(wanted.max(1) - 1).map_or(limit, |last| last + 1)
    }

    pub(super) fn accepted(&mut self, records: &[Record], end: usize) {
        if self.stride < usize::MAX {
            self.rows_since_reject += self.unproven(records, end).count();
            self.stride = self.stride.saturating_mul(2);
        }
        self.proven = end;
        self.suspect.take_if(|suspect| suspect.end <= end);
    }

    /// Learns from the refusal of `offered`. Gives the record to reject, once that is certain.
    pub(super) fn refused(
        &mut self,
        records: &[Record],
        offered: std::ops::Range<usize>,
        hint: Option<usize>,
    ) -> Option<usize> {
        let unproven: Vec<usize> = self.unproven(records, offered.end).take(2).collect();
        // Expect the next bad row about as far off as this one was.
        self.stride = 2 * self.rows_since_reject + 1;
        self.suspect = None;
        match unproven[..] {
            // Another writer has changed what the table takes, so nothing here is proven any more.
            [] => self.proven = offered.start,
            [bad] => {
                (self.proven, self.rows_since_reject) = (bad + 1, 0);
                return Some(bad);
            }
            _ => {
                let hinted = hint.and_then(|row| offered.clone().filter(|index| records[*index].is_row()).nth(row));
                let hinted = hinted.filter(|index| *index >= self.proven);
                self.suspect =
                    Some(Suspect { end: hinted.map_or(offered.end, |index| index + 1), is_hinted: hinted.is_some() });
            }
        }
        None
    }
}
