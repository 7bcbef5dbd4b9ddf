//! Numbers that differ from one daemon to the next.

use std::hash::{BuildHasher, RandomState};

pub fn random() -> u64 {
    RandomState::new().hash_one(())
}
