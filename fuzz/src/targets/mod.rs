//! One file for each target.

mod clients;
mod configuration;
mod conversations;
mod decodes;
mod expressions;
mod frames;
mod hpsdr_server;
mod kiwi;
mod quantities;
mod radio;
mod requests;
mod sigmf;
mod tci;
mod wav;

use crate::Target;

pub const TARGETS: &[Target] = &[
    frames::TARGET,
    radio::TARGET,
    clients::TARGET,
    tci::TARGET,
    kiwi::TARGET,
    hpsdr_server::TARGET,
    conversations::TARGET,
    requests::TARGET,
    wav::TARGET,
    sigmf::TARGET,
    expressions::TARGET,
    quantities::TARGET,
    configuration::TARGET,
    decodes::TARGET,
];
