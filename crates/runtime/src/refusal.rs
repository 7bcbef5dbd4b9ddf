//! Why a client is told no, or loses a stream. Every text is fit to be sent to the network.

use std::io;

use ozyd_dsp::PlanError;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The request makes no sense, or no filter can do it.
    #[error(transparent)]
    Invalid(#[from] PlanError),
    #[error("{0}")]
    Uncovered(String),
    /// The start lies outside the history.
    #[error("{0}")]
    NotHeld(String),
    #[error("{0}")]
    Forbidden(String),
    /// The client has its share already.
    #[error("{0}")]
    Limit(String),
    /// It may work later.
    #[error("{0}")]
    Busy(String),
    #[error("the client reads too slowly for a stream of bare samples")]
    TooSlow,
    #[error("the spare receiver has followed another of this client's streams")]
    Moved,
    #[error("the source has ended")]
    Ended,
}

impl Refusal {
    /// For programs to tell the kinds apart by.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Invalid(_) => "invalid",
            Self::Uncovered(_) => "uncovered",
            Self::NotHeld(_) => "not_held",
            Self::Forbidden(_) => "forbidden",
            Self::Limit(_) => "limit",
            Self::Busy(_) => "busy",
            Self::TooSlow => "too_slow",
            Self::Moved => "moved",
            Self::Ended => "ended",
        }
    }
}

impl From<Refusal> for io::Error {
    fn from(refusal: Refusal) -> Self {
        Self::other(refusal)
    }
}
