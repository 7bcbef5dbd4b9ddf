//! Child processes that never outlive the daemon, and leave nothing behind.

pub mod keeper;
pub mod orphans;
