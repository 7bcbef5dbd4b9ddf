//! One file for each target.

mod clients;
mod configuration;
mod decodes;
mod expressions;
mod frames;
mod quantities;
mod radio;
mod requests;
mod sigmf;
mod wav;

use crate::Target;

pub const TARGETS: &[Target] = &[
    frames::TARGET,
    radio::TARGET,
    clients::TARGET,
    requests::TARGET,
    wav::TARGET,
    sigmf::TARGET,
    expressions::TARGET,
    quantities::TARGET,
    configuration::TARGET,
    decodes::TARGET,
];
