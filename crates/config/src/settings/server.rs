//! A server: its address, its limits, and what is particular to its protocol.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use ipnet::IpNet;
use ozyd_dsp::Hz;

#[derive(Clone, Debug, PartialEq)]
pub struct ServerConfig {
    pub name: String,
    pub listen: SocketAddr,
    /// `None` is everybody who can reach `listen`.
    pub allow: Option<Vec<IpNet>>,
    /// The only source that its clients can use; `None` is all.
    pub source: Option<String>,
    pub limits: Limits,
    pub protocol: Protocol,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Protocol {
    Http(Http),
    Soapy,
    SpyServer,
    RtlTcp,
    /// Tunes the configured chain of this name.
    Rigctl {
        chain: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub clients: usize,
    /// `None` is [`Self::PER_REMOTE_ADDRESS`], and no limit for loopback.
    pub clients_per_address: Option<usize>,
    /// The sample rates of one client's streams together.
    pub rate: Hz,
    pub handshake: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Http {
    pub password: Option<String>,
    pub public_url: Option<PublicUrl>,
    /// The proxies that are believed when they give a client's address.
    pub trusted_proxies: Vec<IpNet>,
}

/// The parts of `public_url`, in the forms that a browser sends.
#[derive(Clone, Debug, PartialEq)]
pub struct PublicUrl {
    /// Such as `https://example.org:8443`.
    pub origin: String,
    pub host: String,
    /// Empty, or such as `/radio`.
    pub path: String,
}

impl ServerConfig {
    pub fn offers(&self, source: &str) -> bool {
        self.source.as_ref().is_none_or(|only| only == source)
    }

    /// Whether `address` is a proxy that is believed when it gives a client's address.
    pub fn trusts(&self, address: IpAddr) -> bool {
        matches!(&self.protocol, Protocol::Http(http) if http.trusted_proxies.iter().any(|net| net.contains(&address)))
    }

    /// Whether a server that runs as `running` can become this one without closing its port or its connections.
    pub fn can_go_on_from(&self, running: &Self) -> bool {
        (&self.name, self.listen, &self.protocol) == (&running.name, running.listen, &running.protocol)
    }
}

impl Limits {
    pub const PER_REMOTE_ADDRESS: usize = 64;
}
