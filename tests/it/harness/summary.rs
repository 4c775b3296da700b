//! The counts that `load` prints when it ends.

use super::Finished;

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Summary {
    pub read: u64,
    pub loaded: u64,
    pub rejected: u64,
    pub tombstones: u64,
    pub dropped: u64,
    pub filtered: u64,
    pub duplicates: u64,
    pub deletions: u64,
}

impl Summary {
    pub(crate) fn loaded_and_rejected(&self) -> (u64, u64) {
        (self.loaded, self.rejected)
    }
}

impl Finished {
    /// Fails unless the counts add up.
    #[track_caller]
    pub(crate) fn summary(&self) -> Summary {
        let line = self.stdout.lines().find(|line| line.starts_with("Read "));
        let line = line.unwrap_or_else(|| panic!("there is no summary; {self}"));
        let words: Vec<&str> = line.split([' ', ',', '.', '(', ')']).collect();
        let number = |name: &str| words.windows(2).find(|pair| pair[1] == name).and_then(|pair| pair[0].parse().ok());
        let names = ["messages", "loaded", "rejected", "tombstones", "dropped"];
        let [read, loaded, rejected, tombstones, dropped] = names.map(|name| number(name).unwrap_or(0));
        let [filtered, duplicates, deletions] =
            ["filtered", "duplicates", "deletions"].map(|name| number(name).unwrap_or(0));
        let outcomes = loaded + rejected + tombstones + dropped + filtered + duplicates + deletions;
        assert_eq!(number("documents").unwrap_or(read), outcomes, "{self}");
        Summary { read, loaded, rejected, tombstones, dropped, filtered, duplicates, deletions }
    }
}
