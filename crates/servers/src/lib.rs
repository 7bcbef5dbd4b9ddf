//! Servers, each a thin adapter over one mechanism.
//!
//! A [`Door`] lets a connection in as a [`Client`]. The client opens a [`Tap`] for each chain or view that it wants,
//! reads frames from it, and retunes it. The [`Station`] behind them all has a [`Site`] for each source.

mod berth;
mod client;
mod configured;
mod dial;
mod door;
mod guest;
mod health;
mod http;
mod inbox;
mod planner;
mod refusal;
mod rigctl;
mod rtl_tcp;
mod seat;
mod serving;
mod site;
mod soapy;
mod spare;
mod spyserver;
mod station;
mod tap;

pub use client::Client;
pub use configured::{ConfiguredChain, Tuning};
pub use door::Door;
pub use health::Fault;
pub use http::{asked, headers};
pub use planner::ClientPlanner;
pub use refusal::Refusal;
pub use serving::Serving;
pub use site::Site;
pub use station::{Reloads, Station};
pub use tap::Tap;
