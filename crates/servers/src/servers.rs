//! The servers of a configuration. A start and a reload take the same two steps as the runtime's.

use std::sync::Arc;

use ozyd_config::ServerConfig;
use ozyd_config::server::Protocol;
use ozyd_outputs::Listener;
use ozyd_runtime::{Server, Station};
use tokio::task::JoinHandle;
use tracing::info;

use crate::accept::serve;
use crate::hpsdr;
use crate::http::{HttpAdapter, page_address};
use crate::kiwi::KiwiAdapter;
use crate::rigctl::RigctlAdapter;
use crate::rtl_tcp::RtlTcpAdapter;
use crate::soapy::SoapyAdapter;
use crate::spyserver::SpyServerAdapter;
use crate::tci::TciAdapter;

/// Dropping it frees the ports and disconnects the clients.
pub struct Servers {
    station: Arc<Station>,
    running: Vec<RunningServer>,
}

/// Each has a listener unless it goes on from one that runs.
pub struct PreparedServers(Vec<(ServerConfig, Option<Listener>)>);

struct RunningServer {
    server: Arc<Server>,
    listener: Listener,
    task: JoinHandle<()>,
}

impl Servers {
    pub fn new(station: &Arc<Station>) -> Self {
        Self { station: station.clone(), running: Vec::new() }
    }

    pub fn listeners(&self) -> impl Iterator<Item = &Listener> {
        self.running.iter().map(|running| &running.listener)
    }

    pub fn prepare(&self, configs: &[ServerConfig]) -> PreparedServers {
        let listener = |config: &ServerConfig| {
            let goes_on = self.running.iter().any(|running| config.can_go_on_from(&running.server.config()));
            let new = if config.protocol == Protocol::Hpsdr { Listener::udp } else { Listener::new };
            (!goes_on).then(|| new(format!("server.{}", config.name), config.listen))
        };
        PreparedServers(configs.iter().map(|config| (config.clone(), listener(config))).collect())
    }

    pub fn commit(&mut self, PreparedServers(servers): PreparedServers) {
        self.running.retain(|RunningServer { server, .. }| {
            let next = servers.iter().find(|(config, _)| config.can_go_on_from(&server.config()));
            next.inspect(|(config, _)| server.update(config)).is_some()
        });
        for (config, listener) in servers {
            self.running.extend(listener.map(|listener| RunningServer::start(&self.station, &config, listener)));
        }
    }
}

impl PreparedServers {
    /// They are still closed, and must be opened before the commit.
    pub fn listeners(&self) -> impl Iterator<Item = &Listener> {
        self.0.iter().flat_map(|(_, listener)| listener)
    }
}

impl RunningServer {
    fn start(station: &Arc<Station>, config: &ServerConfig, listener: Listener) -> Self {
        if let Some(address) = listener.announce() {
            info!("server.{}: listening on {address}", config.name);
            if let Protocol::Http(settings) = &config.protocol {
                info!("server.{}: the page is at {}", config.name, page_address(settings, address));
            }
        }
        let server = Server::open(station, config, listener.clone());
        let (to, on) = (server.clone(), listener.clone());
        let task = match &config.protocol {
            Protocol::Http(settings) => tokio::spawn(serve(HttpAdapter::new(settings), to, on)),
            Protocol::Soapy => tokio::spawn(serve(SoapyAdapter::new(), to, on)),
            Protocol::SpyServer => tokio::spawn(serve(SpyServerAdapter, to, on)),
            Protocol::RtlTcp => tokio::spawn(serve(RtlTcpAdapter, to, on)),
            Protocol::Rigctl { chain } => tokio::spawn(serve(RigctlAdapter::new(chain), to, on)),
            Protocol::Tci => tokio::spawn(serve(TciAdapter, to, on)),
            Protocol::Kiwi { public_url } => tokio::spawn(serve(KiwiAdapter::new(public_url.clone()), to, on)),
            Protocol::Hpsdr => tokio::spawn(hpsdr::serve(to, on)),
        };
        Self { server, listener, task }
    }
}

impl Drop for RunningServer {
    fn drop(&mut self) {
        self.listener.close();
        self.task.abort();
        self.server.close();
    }
}
