//! Servers, each a thin adapter over one mechanism.
//!
//! A [`Door`] lets a connection in as a [`Client`]. The client opens a [`Tap`] for each chain or view that it wants,
//! reads frames from it, and retunes it. The [`Station`] behind them all has a [`Site`] for each source.
//!
//! Behind a tap, a `Seat` is the receiver that it runs on, a `Berth` is its place in that source's pipeline, and a
//! `Guest` is its entry in the site's list, by which the site can close it or pass it on to its successor.

mod berth;
mod client;
mod configured;
mod dial;
mod door;
mod guest;
mod health;
mod http;
mod inbox;
mod occupancy;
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

use client::Client;
pub use configured::ConfiguredChain;
use configured::Tuning;
use door::Door;
pub use health::{Fault, Health, Stage};
pub use http::{asked, headers};
pub use planner::ClientPlanner;
use refusal::Refusal;
pub use serving::Serving;
pub use site::Site;
pub use station::{Station, WatchedOutput};
use tap::Tap;
