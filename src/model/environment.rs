//! The settings of the target database that change what an expression gives.

use super::MICROS_PER_SECOND;

#[derive(Clone, Debug)]
pub struct Environment {
    pub zone: Zone,
    /// The database can work out what the loader does not compile, or is unsure of.
    pub runs_sql: bool,
    /// Text is stored as UTF-8, so lengths, hashes and bytes are those that the loader sees.
    pub is_utf8: bool,
    /// Dates are written as `2024-05-06`.
    pub iso_dates: bool,
    /// A float of few digits is written with just those digits.
    pub short_floats: bool,
    /// `lower` and `upper` pair A-Z with a-z, which Turkish does not.
    pub plain_ascii_case: bool,
    /// Text sorts by its bytes.
    pub bytewise_order: bool,
}

impl Environment {
    /// For expressions that no database's settings bear on.
    pub fn neutral() -> Self {
        Self {
            zone: Zone::utc(),
            runs_sql: true,
            is_utf8: true,
            iso_dates: true,
            short_floats: false,
            plain_ascii_case: false,
            bytewise_order: false,
        }
    }
}

/// Stretches of time over which the database's offset from UTC is known.
///
/// They come from the database, since the loader's zone rules could be of another year.
#[derive(Clone, Debug)]
pub struct Zone {
    stretches: Vec<Stretch>,
    /// Each stretch ends just where the next begins.
    is_exact: bool,
}

#[derive(Clone, Debug)]
struct Stretch {
    from: i64,
    to: i64,
    offset: i64,
}

impl Zone {
    pub fn utc() -> Self {
        let (from, to, offset) = (i64::MIN, i64::MAX, 0);
        let stretches = vec![Stretch { from, to, offset }];
        Self { stretches, is_exact: false }
    }

    /// The zone of that name, if it needs no rules.
    pub fn plain(name: &str) -> Option<Self> {
        ["UTC", "Etc/UTC", "GMT", "Etc/GMT"].contains(&name).then(Self::utc)
    }

    /// Takes `(from, offset)` in seconds, in order, and the second at which knowledge ends.
    pub fn exact(changes: &[(i64, i64)], end: i64) -> Self {
        let ends = changes.iter().skip(1).map(|(from, _)| *from).chain([end]);
        let stretch = |((from, offset), end): (&(i64, i64), i64)| Stretch {
            from: from * MICROS_PER_SECOND,
            to: end * MICROS_PER_SECOND - 1,
            offset: offset * MICROS_PER_SECOND,
        };
        Self { stretches: changes.iter().zip(ends).map(stretch).collect(), is_exact: true }
    }

    /// Takes `(first, last, offset)` in seconds, in order.
    pub fn new(steady: impl IntoIterator<Item = (i64, i64, i64)>) -> Self {
        // Near a change, one local time can mean two instants.
        const MARGIN: i64 = 2 * 3600;
        let stretch = |(first, last, offset): (i64, i64, i64)| Stretch {
            from: (first + MARGIN) * MICROS_PER_SECOND,
            to: (last - MARGIN) * MICROS_PER_SECOND,
            offset: offset * MICROS_PER_SECOND,
        };
        let stretches = steady.into_iter().map(stretch).collect();
        Self { stretches, is_exact: false }
    }

    pub fn is_utc(&self) -> bool {
        matches!(self.stretches[..], [Stretch { from: i64::MIN, to: i64::MAX, offset: 0 }])
    }

    /// Microseconds to add to `instant` to get the local time.
    pub fn offset_at(&self, instant: i64) -> Option<i64> {
        let index = self.stretches.partition_point(|it| it.to < instant);
        let stretch = self.stretches.get(index)?;
        (stretch.from <= instant).then_some(stretch.offset)
    }

    pub fn instant_of(&self, local: i64) -> Option<i64> {
        let index = self.stretches.partition_point(|it| it.to < local - it.offset);
        let stretch = self.stretches.get(index)?;
        let instant = local - stretch.offset;
        let repeat = self.stretches.get(index + 1).filter(|next| next.from <= local - next.offset);
        // As PostgreSQL has it: a time that comes twice is the later, and a skipped one keeps the old offset.
        match repeat {
            None if stretch.from <= instant => Some(instant),
            _ if !self.is_exact => None,
            Some(next) => Some(local - next.offset),
            None => Some(local - self.stretches[index.checked_sub(1)?].offset),
        }
    }
}
