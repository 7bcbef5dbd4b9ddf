//! What every parser must do with any input. `fuzz/run` gives these checks to libFuzzer, and `cargo test` gives them
//! seeded damage to their seeds.

mod daemon;
#[cfg(test)]
mod damage;
mod playback;
mod stream;
mod targets;

use std::path::Path;

pub use targets::TARGETS;

pub struct Target {
    pub name: &'static str,
    /// Panics if a parser mishandles the input. It may write to the folder.
    pub check: fn(&[u8], &Path),
    /// Valid inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// What its parsers look for, with `|` between.
    pub words: &'static str,
}

impl Target {
    /// Its own, and numbers that lie at some limit.
    pub fn words(&self) -> impl Iterator<Item = &'static str> {
        let numbers =
            "0|-1|0.001|1e-9|1e9|1e12|1e300|nan|inf|65536|4294967295|9223372036854775807|18446744073709551615";
        self.words.split('|').chain(numbers.split('|'))
    }
}

/// One seed for each line.
fn lines(text: &str) -> Vec<Vec<u8>> {
    text.lines().map(|line| line.trim().into()).collect()
}
