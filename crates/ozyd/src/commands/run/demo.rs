//! The built-in demo, which `ozyd run` starts without a file.

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::path::Path;

use anyhow::Result;
use ozyd_config::server::Protocol;
use ozyd_config::{BackendChoice, Config, OutputConfig};
use ozyd_outputs::Shape;

const DEMO: &str = include_str!("../../../../../config/demo.toml");
const HINTS: &str = "
On a terminal that shows levels; into a pipe it writes cf32, f32 or CSV.
To listen, add this after an audio stream's command:  | aplay -f FLOAT_LE -r 12000
Ctrl-C ends the demo.

";

/// Its configuration, moved off any port that is taken, and how to connect to it.
pub fn prepare(backend: BackendChoice) -> Result<(Config, String)> {
    let mut config = Config { backend, ..Config::parse(DEMO, Path::new("demo.toml"))? };
    let program = std::env::args().next().unwrap_or("ozyd".into());
    let mut greeting = String::from("Or connect from another terminal:\n\n");
    for source in &mut config.sources {
        let chains = source.chains.iter_mut().map(|chain| (&chain.info, &mut chain.outputs));
        let spectra = source.spectra.iter_mut().map(|spectrum| (&spectrum.info, &mut spectrum.outputs));
        for (stream, outputs) in chains.chain(spectra) {
            let [OutputConfig::Tcp(tcp)] = &mut outputs[..] else { continue };
            tcp.listen = free(tcp.listen)?;
            let what = match stream.shape {
                Shape::Iq { .. } => "I/Q at",
                Shape::Audio => "audio from",
                Shape::Spectrum { .. } => "spectrum around",
            };
            greeting += &format!("  {program} cat {}    # {}: {what} {}\n", tcp.listen, stream.name, stream.center());
        }
    }
    for server in &mut config.servers {
        server.listen = free(server.listen)?;
        if matches!(server.protocol, Protocol::Http(_)) {
            let address = server.listen;
            greeting
                .insert_str(0, &format!("\nThe demo radio is on the air. See and hear it at http://{address}/\n\n"));
            greeting +=
                &format!("\n  {program} cat {address} --frequency 7.15M --mode lsb    # any frequency and mode\n");
            greeting += &format!("  {program} status {address}\n");
        }
    }
    Ok((config, greeting + HINTS))
}

fn free(address: SocketAddr) -> io::Result<SocketAddr> {
    TcpListener::bind(address).or_else(|_| TcpListener::bind((address.ip(), 0)))?.local_addr()
}
