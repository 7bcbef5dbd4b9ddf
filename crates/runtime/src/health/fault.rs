//! One way in which the station is not doing its job.

use std::fmt;
use std::time::Duration;

use strum::{Display, IntoStaticStr, VariantArray};

/// A loss counts against health for this long.
pub(super) const MEMORY: Duration = Duration::from_secs(5);

/// The stage that is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
    Source,
    Engine,
    Dispatch,
    Output,
    Server,
    Skimmer,
    Report,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Condition {
    Down,
    Failed,
    Stalled,
    Losing,
    Behind,
    Paused,
    Failing,
    Waiting,
    Mistimed,
    Withheld,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// A table of the configuration, such as `source.hf` or `chain.ft8`.
    pub owner: String,
    pub part: Part,
    pub condition: Condition,
    /// In plain words. It goes to the network, so it holds no path, no address and no other program's text.
    pub reason: String,
    /// The serial number of the one output that it concerns, since an owner may have several.
    pub output: Option<u64>,
}

impl Fault {
    pub fn new(owner: &str, part: Part, condition: Condition, reason: impl Into<String>) -> Self {
        Self { owner: owner.into(), part, condition, reason: reason.into(), output: None }
    }

    /// Whether a restart may mend it. That brings back no radio, no disk and no speed, and breaks every stream.
    pub fn is_hang(&self) -> bool {
        self.condition == Condition::Stalled && self.part != Part::Output
    }

    /// What stays the same while a fault lasts, whatever the figures in its reason do.
    pub(super) fn identity(&self) -> (&str, Part, Condition) {
        (&self.owner, self.part, self.condition)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.owner, self.reason)
    }
}
