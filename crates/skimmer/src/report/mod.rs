//! Tells others what was heard. A collector has an outbox in the store; a cluster port has only what comes now.

mod cluster;
mod collector;
mod counts;
mod pskreporter;
mod reporter;
mod reports;
mod udp;
mod wsjtx;
mod wsprnet;

pub use counts::ReportCounts;
pub use reports::{PreparedReports, Recipients, Reports};
