//! A server: its address, its limits, and what is particular to its protocol.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use ipnet::IpNet;
use ozyd_dsp::Hz;
use strum::Display;

#[derive(Clone, Debug, PartialEq)]
pub struct ServerConfig {
    pub name: String,
    pub listen: SocketAddr,
    /// `None` is everybody who can reach `listen`.
    pub allow: Option<Vec<IpNet>>,
    /// The only source that its clients can use; `None` is all.
    pub source: Option<String>,
    pub limits: Limits,
    pub passwords: Passwords,
    pub guests: GuestLimits,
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
    Tci,
    Kiwi {
        public_url: Option<PublicUrl>,
    },
    /// Protocol 1, on UDP.
    Hpsdr,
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

/// Each may do what the one before may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    Guest,
    Member,
    Owner,
}

#[derive(Clone, PartialEq)]
pub struct Passwords {
    /// With `None`, anybody is a guest.
    pub guest: Option<String>,
    pub member: Option<String>,
    pub owner: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GuestLimits {
    /// How many of the server's clients may be guests.
    pub places: usize,
    /// For all the guests at one address together, until they have stayed away for `come_back_after`.
    pub time_limit: Option<Duration>,
    pub come_back_after: Duration,
    pub past: bool,
    pub downloads: bool,
    pub spare_receivers: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Http {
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
            && self.passwords.guest == running.passwords.guest
    }
}

impl Passwords {
    pub fn of(&self, role: Role) -> Option<&str> {
        match role {
            Role::Guest => self.guest.as_deref(),
            Role::Member => self.member.as_deref(),
            Role::Owner => self.owner.as_deref(),
        }
    }

    /// Those that are set.
    pub fn all(&self) -> impl Iterator<Item = (Role, &str)> {
        [Role::Guest, Role::Member, Role::Owner].into_iter().filter_map(|role| Some((role, self.of(role)?)))
    }
}

/// Only the roles that have one.
impl fmt::Debug for Passwords {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.all().map(|(role, _)| role)).finish()
    }
}

/// None beyond the server's own.
impl Default for GuestLimits {
    fn default() -> Self {
        let come_back_after = Duration::from_secs(3600);
        Self {
            places: usize::MAX,
            time_limit: None,
            come_back_after,
            past: true,
            downloads: true,
            spare_receivers: true,
        }
    }
}

impl Limits {
    pub const PER_REMOTE_ADDRESS: usize = 64;
}
