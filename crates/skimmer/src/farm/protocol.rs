//! What a daemon and its workers say to each other, in JSON.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::decoder::{Decoded, DecoderTask};

/// The work queue's subject.
pub const JOBS: &str = "ozyd.jobs";
/// Every worker that can take jobs answers a request here.
pub const WORKERS: &str = "ozyd.workers";
/// Well within the megabyte that a default server allows.
pub const PIECE_BYTES: usize = 1 << 19;
/// A worker says this often that it is still at a job.
pub const BEAT: Duration = Duration::from_secs(2);
/// One that has not for this long has died, and another gets the job.
pub const SILENCE: Duration = Duration::from_secs(8);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Job {
    /// Chosen by chance at each start of a daemon.
    pub daemon: u64,
    pub id: u64,
    #[serde(flatten)]
    pub task: DecoderTask,
}

/// A worker's request to a daemon. The answer is empty if the daemon no longer wants the job done.
#[derive(Serialize, Deserialize)]
pub struct JobRequest {
    pub id: u64,
    pub step: JobStep,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobStep {
    /// The answer is the decoder's list of calls.
    Take,
    /// The answer is a piece of the audio, from this byte on.
    Fetch(usize),
    Working,
    Done(Decoded),
}

pub fn daemon_subject(daemon: u64) -> String {
    format!("ozyd.daemon.{daemon:016x}")
}

pub fn json(message: &impl Serialize) -> bytes::Bytes {
    serde_json::to_vec(message).expect("the keys are all text").into()
}
