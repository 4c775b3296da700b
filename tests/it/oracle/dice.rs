//! The one source of chance. `ORACLE_SEED` picks other cases, and `ORACLE_SCALE` multiplies their count.

use std::collections::HashMap;

use proptest::strategy::{Strategy, ValueTree};
use proptest::string::{RegexGeneratorStrategy, string_regex};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

fn setting(name: &str) -> u64 {
    std::env::var(name).map_or(1, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

pub(crate) fn scaled(count: usize) -> usize {
    count * setting("ORACLE_SCALE") as usize
}

pub(crate) struct Dice {
    runner: TestRunner,
    patterns: HashMap<&'static str, RegexGeneratorStrategy<String>>,
}

impl Dice {
    /// Each `purpose` has a sequence of its own.
    pub(crate) fn new(purpose: &str) -> Self {
        let seed = setting("ORACLE_SEED");
        // The test runner shows this if the test fails.
        println!("ORACLE_SEED={seed} ORACLE_SCALE={}", scaled(1));
        let key: Vec<u8> = seed.to_le_bytes().into_iter().chain(purpose.bytes().cycle()).take(32).collect();
        let runner = TestRunner::new_with_rng(Config::default(), TestRng::from_seed(RngAlgorithm::ChaCha, &key));
        Self { runner, patterns: HashMap::new() }
    }

    pub(crate) fn below(&mut self, limit: usize) -> usize {
        (0..limit).new_tree(&mut self.runner).unwrap().current()
    }

    pub(crate) fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub(crate) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// Text that matches one of the regular expressions.
    pub(crate) fn matching(&mut self, patterns: &[&'static str]) -> String {
        let pattern = self.pick(patterns);
        let strategy = self.patterns.entry(pattern).or_insert_with(|| string_regex(pattern).unwrap());
        strategy.new_tree(&mut self.runner).unwrap().current()
    }

    /// Drops, replaces or adds one character.
    pub(crate) fn damaged(&mut self, text: &str) -> String {
        let mut letters: Vec<char> = text.chars().collect();
        let at = self.below(letters.len() + 1);
        let end = (at + self.below(2)).min(letters.len());
        letters.splice(at..end, self.matching(&[r#"[-+.,:_ 019eETZx{}\[\]"\\\t\x0b\x0c\u{a0}]?"#]).chars());
        letters.into_iter().collect()
    }
}
