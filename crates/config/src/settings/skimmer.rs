//! Skimmers, their reports, and the farm.

use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use ozyd_audio::Mode;
use ozyd_dsp::Hz;
use ozyd_spots::{Callsign, Daylight, DigitalMode, HamBand, Locator, Sun};
use percent_encoding::percent_decode_str;

/// Receivers move this long before a slot's edge. Every transmission has ended by then, and none has begun.
const MOVE_AHEAD: Duration = Duration::from_millis(500);

/// All that a configuration says about skimming.
#[derive(Debug)]
pub struct SkimmingConfig {
    pub store: PathBuf,
    /// How long a spot stays, from when it was stored.
    pub keep: Duration,
    pub station: StationConfig,
    pub skimmers: Vec<SkimmerConfig>,
    pub farm: Option<NatsAddress>,
    /// If a radio's receivers move with the sun: that, and what they are placed for.
    pub placed_for: Option<(Sun, Daylight)>,
}

/// Who hears.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StationConfig {
    pub callsign: Option<Callsign>,
    pub locator: Option<Locator>,
    pub antenna: String,
    /// This and the rest are for visitors.
    pub name: String,
    pub place: String,
    /// From 1 to 3. Without it, the page goes by the locator.
    pub itu_region: Option<u8>,
    pub bookmarks: Vec<Bookmark>,
}

/// A frequency that the owner points out to visitors.
#[derive(Clone, Debug, PartialEq)]
pub struct Bookmark {
    pub name: String,
    pub frequency: Hz,
    /// `None` is the one that is usual there.
    pub mode: Option<Mode>,
}

#[derive(Debug)]
pub struct SkimmerConfig {
    pub name: String,
    /// Each is the output of a chain, unless its receiver is on another band until the sun rises or sets.
    pub slots: Vec<SlotsConfig>,
    pub left_out: Vec<LeftOut>,
    pub reports: Vec<ReportConfig>,
}

/// The slots of one mode on one dial.
#[derive(Clone, Debug, PartialEq)]
pub struct SlotsConfig {
    pub skimmer: String,
    pub source: String,
    pub band: HamBand,
    pub mode: DigitalMode,
    /// In hertz.
    pub dial: i64,
    pub only_by: Option<(Sun, Daylight)>,
    /// For one run of the decoder.
    pub timeout: Duration,
    /// The source is a live radio, as far as the configuration can tell.
    pub is_on_air: bool,
}

#[derive(Debug)]
pub struct LeftOut {
    pub band: HamBand,
    pub mode: DigitalMode,
    /// `None` if the mode has none on that band.
    pub dial: Option<i64>,
    pub why: &'static str,
    /// The band was asked for by name.
    pub is_named: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ReportConfig {
    PskReporter(CollectorConfig),
    Wsprnet(CollectorConfig),
    Wsjtx { to: SocketAddr },
    Cluster { listen: SocketAddr },
}

#[derive(Clone, Debug, PartialEq)]
pub struct CollectorConfig {
    /// A host and its port, or a URL. The name is looked up for each report.
    pub to: String,
    pub is_public: bool,
    /// The least time between two reports that are not full.
    pub every: Duration,
}

/// Such as `nats://user:password@host:4222`. It never shows the password.
#[derive(Clone, PartialEq, Eq)]
pub struct NatsAddress {
    server: String,
    /// A user and a password, or a token alone.
    pub login: Option<(String, Option<String>)>,
}

impl SkimmingConfig {
    pub fn modes(&self) -> impl Iterator<Item = DigitalMode> {
        self.skimmers.iter().flat_map(|skimmer| &skimmer.slots).map(|slots| slots.mode)
    }

    /// Whether the configuration must be read again, for its receivers to follow the sun.
    pub fn is_overtaken_by_the_sun(&self) -> bool {
        self.placed_for.is_some_and(|(sun, placed_for)| coming_daylight(&sun) != placed_for)
    }
}

/// What receivers are to be placed for now.
pub(crate) fn coming_daylight(sun: &Sun) -> Daylight {
    sun.daylight(Timestamp::now() + MOVE_AHEAD)
}

impl ReportConfig {
    pub fn is_public(&self) -> bool {
        matches!(self, Self::PskReporter(collector) | Self::Wsprnet(collector) if collector.is_public)
    }

    /// Its `type`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::PskReporter(_) => "pskreporter",
            Self::Wsprnet(_) => "wsprnet",
            Self::Wsjtx { .. } => "wsjtx",
            Self::Cluster { .. } => "cluster",
        }
    }
}

impl fmt::Display for ReportConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PskReporter(collector) | Self::Wsprnet(collector) => write!(f, "{} to {}", self.kind(), collector.to),
            Self::Wsjtx { to } => write!(f, "{} to {to}", self.kind()),
            Self::Cluster { listen } => write!(f, "{} on {listen}", self.kind()),
        }
    }
}

impl FromStr for NatsAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (scheme, rest) = text.trim().split_once("://").unwrap_or(("nats", text.trim()));
        let (login, host) = rest.rsplit_once('@').map_or((None, rest), |(login, host)| (Some(login), host));
        let host = host.trim_end_matches('/').parse::<http::uri::Authority>().ok();
        let is_whole = |host: &http::uri::Authority| host.port_u16().is_some() || host.host() == host.as_str();
        let host = host.filter(|host| is_whole(host) && !host.host().is_empty() && ["nats", "tls"].contains(&scheme));
        let host = host.ok_or("write it as in nats://127.0.0.1:4222, or nats://user:password@host:4222")?;
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = login.map(|login| match login.split_once(':') {
            Some((user, password)) => (decoded(user), Some(decoded(password))),
            None => (decoded(login), None),
        });
        Ok(Self { server: format!("{scheme}://{host}"), login })
    }
}

impl fmt::Display for NatsAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.server)
    }
}

impl fmt::Debug for NatsAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
