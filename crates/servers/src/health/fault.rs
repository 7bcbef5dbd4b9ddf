//! One way in which the station is not doing its job.

use std::fmt;

use strum::{Display, IntoStaticStr, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Stage {
    Source,
    Engine,
    Dispatch,
    Output,
    Server,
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
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fault {
    /// A table of the configuration, such as `source.hf` or `chain.ft8`.
    pub owner: String,
    pub stage: Stage,
    pub condition: Condition,
    /// In plain words. It goes to the network, so it holds no path, no address and no other program's text.
    pub reason: String,
}

impl Fault {
    pub(super) fn new(owner: &str, stage: Stage, condition: Condition, reason: impl Into<String>) -> Self {
        Self { owner: owner.into(), stage, condition, reason: reason.into() }
    }

    /// Whether a restart may mend it. That brings back no radio, no disk and no speed, and breaks every stream.
    pub fn is_hang(&self) -> bool {
        self.condition == Condition::Stalled && self.stage != Stage::Output
    }

    /// What stays the same while a fault lasts, whatever the figures in its reason do.
    pub(super) fn identity(&self) -> (&str, Stage, Condition) {
        (&self.owner, self.stage, self.condition)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.owner, self.reason)
    }
}
