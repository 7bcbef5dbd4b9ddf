//! Servers, each a thin adapter over one mechanism.
//!
//! A [`Door`] lets a connection in as a [`Client`]. The client opens a [`Tap`] for each chain or view that it wants,
//! reads frames from it, and retunes it. The [`Station`] behind them all has a [`Site`] for each source.

mod client;
mod configured;
mod dial;
mod door;
mod health;
mod http;
mod inbox;
mod planner;
mod refusal;
mod rigctl;
mod rtl_tcp;
mod seat;
mod site;
mod soapy;
mod spare;
mod spyserver;
mod station;
mod tap;

use std::io;
use std::pin::Pin;
use std::sync::Arc;

pub use client::Client;
pub use configured::{ConfiguredChain, Tuning};
pub use door::Door;
pub use health::Fault;
pub use http::{asked, headers};
use ozyd_config::Server;
use ozyd_config::server::Protocol;
pub use planner::ClientPlanner;
pub use refusal::Refusal;
pub use site::Site;
pub use station::{Reloads, Station};
pub use tap::Tap;
use tokio::net::TcpListener;
use tracing::info;

/// Starts to listen. The future that it yields serves clients until it is dropped.
pub async fn open(server: &Server, station: &Arc<Station>) -> io::Result<Pin<Box<dyn Future<Output = ()> + Send>>> {
    let Server { name, listen, .. } = server;
    let listener = TcpListener::bind(listen).await.map_err(|error| {
        let fix = "check the address, and that no other program has the port";
        io::Error::new(error.kind(), format!("server.{name} cannot listen on {listen}; {fix}: {error}"))
    })?;
    info!("server.{name}: listening on {}", listener.local_addr()?);
    if let Protocol::Http(settings) = &server.protocol {
        info!("server.{name}: the page is at {}", http::page_address(settings, listener.local_addr()?));
    }
    let door = Door::new(server, station);
    Ok(match &server.protocol {
        Protocol::Http(settings) => Box::pin(http::serve(listener, door, settings.clone())),
        Protocol::Soapy => Box::pin(door.serve(listener, soapy::refuse, soapy::talk)),
        Protocol::SpyServer => Box::pin(door.serve(listener, |_| Vec::new(), spyserver::talk)),
        Protocol::RtlTcp => Box::pin(door.serve(listener, |_| Vec::new(), rtl_tcp::talk)),
        Protocol::Rigctl { chain } => {
            let rig = rigctl::Rig::new(station, chain);
            Box::pin(door.serve(listener, |_| Vec::new(), move |socket, client| rig.clone().talk(socket, client)))
        }
    })
}
