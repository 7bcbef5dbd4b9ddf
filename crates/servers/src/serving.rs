//! A server at work.

use std::sync::Arc;

use ozyd_config::Server;
use ozyd_config::server::Protocol;
use ozyd_outputs::Listener;
use tokio::task::JoinHandle;
use tracing::info;

use crate::{Door, Station, http, rigctl, rtl_tcp, soapy, spyserver};

/// Dropping it frees the port and disconnects the clients.
pub struct Serving {
    pub listener: Listener,
    door: Arc<Door>,
    task: JoinHandle<()>,
}

impl Serving {
    /// `listener` has been opened.
    pub fn start(server: &Server, listener: Listener, station: &Arc<Station>) -> Self {
        if let Some(address) = listener.announce() {
            info!("server.{}: listening on {address}", server.name);
            if let Protocol::Http(settings) = &server.protocol {
                info!("server.{}: the page is at {}", server.name, http::page_address(settings, address));
            }
        }
        let door = Door::new(server, station);
        Self { task: tokio::spawn(serve(door.clone(), listener.clone())), listener, door }
    }

    pub fn name(&self) -> &str {
        &self.door.server.name
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.listener.close();
        self.task.abort();
        self.door.close();
    }
}

async fn serve(door: Arc<Door>, listener: Listener) {
    match door.server.protocol.clone() {
        Protocol::Http(settings) => http::serve(listener, door, settings).await,
        Protocol::Soapy => {
            let log = soapy::Log::new();
            door.serve(listener, soapy::refuse, move |socket, client| soapy::talk(socket, client, log.clone())).await;
        }
        Protocol::SpyServer => door.serve(listener, |_| Vec::new(), spyserver::talk).await,
        Protocol::RtlTcp => door.serve(listener, rtl_tcp::refuse, rtl_tcp::talk).await,
        Protocol::Rigctl { chain } => {
            let rig = rigctl::Rig::new(&chain);
            door.serve(listener, |_| Vec::new(), move |socket, client| rig.clone().talk(socket, client)).await;
        }
    }
}
