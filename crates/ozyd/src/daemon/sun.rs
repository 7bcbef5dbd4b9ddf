//! Tells when a radio's receivers must move to the bands of the day or of the night.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use ozyd_runtime::Station;
use tokio::time::{Instant, sleep, sleep_until};

/// The host's clock may be set at any time, so it is looked at rather than waited for.
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// Returns once the receivers are on the wrong bands, but not before `earliest`.
pub async fn has_turned(station: Arc<Station>, earliest: Instant) {
    let config = station.skimming.get().and_then(|skimming| skimming.config());
    let Some(config) = config.filter(|config| config.placed_for.is_some()) else { return pending().await };
    sleep_until(earliest).await;
    while !config.is_overtaken_by_the_sun() {
        sleep(LOOK_EVERY).await;
    }
}
