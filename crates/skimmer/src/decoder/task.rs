//! What a decoder is asked, and what it answers.

use std::time::Duration;

use jiff::Timestamp;
use ozyd_spots::DigitalMode;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Depth {
    Least,
    Less,
    Full,
}

/// All that a decoder is told. It comes from the farm too, so nothing in it names a program or a file.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct DecoderTask {
    pub mode: DigitalMode,
    pub time: Timestamp,
    pub dial: i64,
    pub depth: Depth,
    pub timeout: Duration,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Printed {
    pub text: String,
    /// The lines that it has added to its list of calls.
    pub learned_calls: Vec<String>,
}

/// What a run has printed, or why it failed.
pub type Decoded = Result<Printed, String>;
