//! The ways in which a stream leaves the daemon.
//!
//! Every output has two halves. Its [`Publisher`] runs on the thread that has the samples, and only encodes frames
//! into bounded queues. Its [`Task`] runs on tokio, and empties those queues into sockets and files.

pub mod consumer;
mod counts;
pub mod decoder;
pub mod disk;
mod disk_threads;
mod encoder;
pub mod file;
pub mod gain_log;
pub mod grape;
pub mod host_clock;
pub mod listener;
mod owners;
mod pool;
mod publisher;
mod quantizer;
mod queue;
mod stream;
mod supervisor;
pub mod tcp;
mod template;
pub mod udp;
mod zmq;

use std::pin::Pin;

pub use counts::{Counters, Counts};
pub use listener::Listener;
pub use pool::{Permit, PoolUser};
pub use publisher::{Publisher, Subscribers};
pub use quantizer::Quantizer;
pub use queue::{Progress, Subscription, WhenFull};
pub use stream::{Chunk, Framing, Shape, StreamInfo};
pub use supervisor::Supervisor;

/// An output's I/O. It ends once the [`Publisher`] is dropped and what was queued has been delivered.
pub type Task = Pin<Box<dyn Future<Output = std::io::Result<()>> + Send>>;

pub struct Output {
    pub publisher: Publisher,
    pub task: Task,
}
