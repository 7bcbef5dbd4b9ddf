//! Tests of the real binary, from outside.

mod audio;
mod clients;
mod commands;
mod files;
mod front_ends;
mod ft8;
mod ozy;
mod support;
