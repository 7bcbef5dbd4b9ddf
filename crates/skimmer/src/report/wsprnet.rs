//! WSPRnet's upload of many spots at once.

use std::time::Duration;

use anyhow::{Result, ensure};
use ozyd_config::CollectorConfig;
use ozyd_spots::{DigitalMode, Spot};
use tokio::task::spawn_blocking;
use ureq::Agent;

use super::collector::{Collector, Pace, Spotter, VERSION};

/// No call, locator or number has small letters.
const BOUNDARY: &str = "ozyd-spots";
const GATHER: Duration = Duration::from_secs(15);
const CONNECTING: Duration = Duration::from_secs(15);
/// The service is slow at the top of each cycle, and giving up early would send the spots twice.
const PATIENCE: Duration = Duration::from_secs(300);

pub struct Wsprnet {
    config: CollectorConfig,
    spotter: Spotter,
}

impl Wsprnet {
    pub fn new(config: &CollectorConfig, spotter: &Spotter) -> Self {
        Self { config: config.clone(), spotter: spotter.clone() }
    }
}

impl Collector for Wsprnet {
    const MOST: u32 = 999;

    fn pace(&self) -> Pace {
        Pace { gather: GATHER.min(self.config.every), apart: self.config.every }
    }

    async fn send(&mut self, spots: &[Spot]) -> Result<()> {
        let mut spots = Vec::from_iter(spots);
        spots.sort_by_key(|spot| (spot.time, spot.frequency));
        let parts = [
            ("\"version\"", format!("ozyd{VERSION}")),
            ("\"call\"", self.spotter.callsign.to_string()),
            ("\"grid\"", self.spotter.locator.subsquare().into()),
            ("\"allmept\"; filename=\"spots.txt\"\r\nContent-Type: text/plain", spots.into_iter().map(line).collect()),
        ];
        let part =
            |(name, value)| format!("--{BOUNDARY}\r\nContent-Disposition: form-data; name={name}\r\n\r\n{value}\r\n");
        let (url, form) = (self.config.to.clone(), parts.map(part).concat() + &format!("--{BOUNDARY}--\r\n"));
        spawn_blocking(move || post(&url, &form)).await?
    }
}

/// A redirection is not followed, since it could lead to a service that must not get these spots.
fn post(url: &str, form: &str) -> Result<()> {
    let settings = Agent::config_builder().proxy(None).max_redirects(0).user_agent(format!("ozyd/{VERSION}"));
    let agent = settings.timeout_connect(Some(CONNECTING)).timeout_global(Some(PATIENCE)).build().new_agent();
    let mut reply = agent.post(url).content_type(format!("multipart/form-data; boundary={BOUNDARY}")).send(form)?;
    ensure!(reply.status().is_success(), "it answers {}", reply.status());
    // Any other reply means that it has looked at the spots, even if it has added none.
    let text = reply.body_mut().read_to_string().unwrap_or_default();
    ensure!(!text.contains("Upload limit"), "its upload limit is reached");
    Ok(())
}

/// The third field is the quality of the sync, which the decoders do not print.
fn line(spot: &Spot) -> String {
    let Spot { snr, dt, drift, .. } = spot;
    let [call, locator] = [&spot.call, &spot.locator].map(|text| text.as_deref().unwrap_or_default());
    let mode = match spot.mode {
        DigitalMode::Fst4w120 => 3,
        other => other.slot().as_secs() / 60,
    };
    let (time, megahertz, dbm) =
        (spot.time.strftime("%y%m%d %H%M"), spot.frequency as f64 / 1e6, spot.dbm().unwrap_or(0));
    format!("{time}  0.00 {snr:3} {dt:5.2} {megahertz:12.7} {call} {locator:4} {dbm} {drift} {mode}\n")
}
