//! What is running: sources, streams, clients, health and reloads. It knows no protocol and opens no server's socket.
//!
//! The [`Runtime`] starts, reloads and stops a configuration. Its [`Station`] is what everyone else shares: a [`Source`]
//! for each source, and a [`Stream`] for each chain, spectrum or view, whoever asked for it. A protocol's adapter gets
//! a [`Client`] from its [`Server`], and that opens a [`StreamReader`] for each [`Request`].

mod access;
mod archived;
mod client;
mod cost;
mod hardware;
mod health;
mod history;
mod lifecycle;
mod numbering;
mod overload;
mod overview;
mod placement;
mod plan;
mod reader;
mod refusal;
mod relocate;
mod request;
mod server;
mod skimming;
mod source;
mod spare;
mod station;
mod stream;

pub use access::{Ban, Bans, ClientId, ClientReport, OwnerError, StreamReport};
pub use client::Client;
pub use hardware::choose_hardware;
pub use health::{Condition, Fault, Health, Part};
pub use lifecycle::{Prepared, RunMode, Runtime};
pub use ozyd_config::server::Role;
pub use ozyd_sources::{ReceiverId, State};
pub use plan::{ChainState, try_plan};
pub use reader::StreamReader;
pub use refusal::Refusal;
pub use request::{Request, Rewind, Start, View, Wanted};
pub use server::Server;
pub use skimming::{BandFigures, ReportFigures, SkimmedChain, Skimming, SkimmingFigures, SlotResult};
pub use source::Source;
pub use station::{Event, Station};
pub use stream::Stream;
