//! Why a client is told no, or loses a stream. Every text is fit to be sent to the network.

use std::io;
use std::time::Duration;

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
    /// It is missing or wrong.
    #[error("{0}")]
    Password(&'static str),
    /// With the time until it may try again, as for `TimeUp`.
    #[error("too many wrong passwords have come from this address; try again in {}", rounded_up(.0))]
    Guessing(Duration),
    /// With what guests are kept from, and its verb.
    #[error("{0} for members only")]
    Members(&'static str),
    #[error("a guest's time is up; come back in {}", rounded_up(.0))]
    TimeUp(Duration),
    #[error("a member needed the place, and guests give way")]
    GaveWay,
    #[error("the owner has disconnected this client")]
    Disconnected,
    #[error("the owner has banned this address")]
    Banned,
    /// The client has its share already.
    #[error("{0}")]
    Limit(String),
    /// It may work later.
    #[error("{0}")]
    Busy(String),
    #[error("the client reads too slowly for a stream of bare samples")]
    TooSlow,
    #[error("the spare receiver has followed another stream")]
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
            Self::Password(_) => "password",
            Self::Guessing(_) => "guessing",
            Self::Members(_) => "members",
            Self::TimeUp(_) => "time_up",
            Self::GaveWay => "gave_way",
            Self::Disconnected => "disconnected",
            Self::Banned => "banned",
            Self::Limit(_) => "limit",
            Self::Busy(_) => "busy",
            Self::TooSlow => "too_slow",
            Self::Moved => "moved",
            Self::Ended => "ended",
        }
    }
}

fn rounded_up(time: &Duration) -> String {
    match time.as_secs_f64().ceil().max(1.0) {
        seconds @ ..=90.0 => format!("{seconds} s"),
        seconds => format!("{} min", (seconds / 60.0).ceil()),
    }
}

impl From<Refusal> for io::Error {
    fn from(refusal: Refusal) -> Self {
        Self::other(refusal)
    }
}
