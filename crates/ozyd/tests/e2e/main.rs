//! Tests of the real binary, from outside.

mod absurd;
mod audio;
mod clients;
mod combine;
mod commands;
mod days;
mod decoders;
mod endurance;
mod examples;
mod files;
mod front_ends;
mod ft8;
mod gpu_failure;
mod hpsdr;
mod http;
mod machines;
mod manual;
mod ozy;
mod page;
mod programs;
mod receivers;
mod recording;
mod reload;
mod service;
mod skimmer;
mod support;
