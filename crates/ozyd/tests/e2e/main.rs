//! Tests of the real binary, from outside.

mod clients;
mod commands;
mod files;
mod support;
