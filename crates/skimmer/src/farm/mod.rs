//! Decoding on other machines, through a NATS JetStream work queue.
//!
//! A job in the queue only describes a slot. The daemon keeps the audio until it has a result, and the worker that takes
//! the job fetches it in pieces. So a slot of any length fits a default server, none is written to the server's disk,
//! and whatever the server or a worker loses is simply offered again.

mod daemon;
mod link;
mod protocol;
mod worker;

pub use daemon::Farm;
pub use worker::work;
