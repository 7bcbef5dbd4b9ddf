//! Every target's check, on its seeds and on seeded damage to them.

use std::panic;

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

fn damage(input: &mut Vec<u8>, seeds: &[Vec<u8>], words: &[&str], rng: &mut SmallRng) {
    // Headers are short, and lie at the start.
    let reach = if rng.random() { input.len() } else { input.len().min(96) };
    let at = rng.random_range(0..=reach);
    let (length, new): (usize, Vec<u8>) = match rng.random_range(0..6) {
        0 => (1, vec![rng.random()]),
        1 => {
            let width = *[1, 2, 4, 8].choose(rng).unwrap();
            (width, vec![*[0, 0x7f, 0x80, 0xff].choose(rng).unwrap(); width])
        }
        2 => (rng.random_range(1..600), Vec::new()),
        3 => (0, seeds.choose(rng).unwrap().iter().skip(rng.random_range(0..64)).take(200).copied().collect()),
        4 => (0, words.choose(rng).unwrap().bytes().collect()),
        _ => {
            let word = input[at..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
            (word, words.choose(rng).unwrap().bytes().collect())
        }
    };
    input.splice(at..(at + length).min(input.len()), new);
}

fn withstands(name: &str, cases: usize) {
    let target = crate::TARGETS.iter().find(|target| target.name == name).unwrap();
    let (seeds, words, folder) = ((target.seeds)(), Vec::from_iter(target.words()), tempfile::tempdir().unwrap());
    let mut rng = SmallRng::seed_from_u64(8);
    for (case, seed) in seeds.iter().cycle().take(cases).enumerate() {
        let mut input = seed.clone();
        for _ in 0..if case < seeds.len() { 0 } else { rng.random_range(1..4) } {
            damage(&mut input, &seeds, &words, &mut rng);
        }
        let outcome = panic::catch_unwind(|| (target.check)(&input, folder.path()));
        assert!(outcome.is_ok(), "case {case}: b\"{}\"", input.escape_ascii());
    }
}

macro_rules! tests {
    ($($name:ident: $cases:expr),*) => {
        $(#[test]
        fn $name() {
            withstands(stringify!($name), $cases);
        })*
        const _: () = assert!([$($cases),*].len() == crate::TARGETS.len(), "every target has a test");
    };
}

tests!(
    frames: 20_000, radio: 3_000, clients: 30_000, tci: 5_000, kiwi: 3_000, hpsdr_server: 3_000, conversations: 60,
    requests: 2_000, wav: 2_000, sigmf: 2_000, expressions: 30_000,
    quantities: 10_000, configuration: 1_500, decodes: 20_000
);
