mod accepted;
mod grape;
mod mistakes;
mod radios;
mod reference;
mod typed;

use std::path::Path;

use ozyd_config::{Config, Error};

/// Three lines: a demo source that covers 7.1 and 14.1 MHz.
const SOURCE: &str = "[source.hf]\ntype = \"demo\"\ncenter = [\"7.1 MHz\", \"14.1 MHz\"]\n";

fn parse(text: &str) -> Result<Config, Error> {
    Config::parse(text, Path::new("/etc/ozyd/test.toml"))
}
