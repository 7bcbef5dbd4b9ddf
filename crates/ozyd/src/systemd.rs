//! What systemd is told: the daemon's state, a status line, and that its threads get on. Without systemd, nobody is.

use std::sync::Arc;
use std::time::Duration;

use ozyd_runtime::{Source, Station};
use sd_notify::NotifyState;
use tracing::debug;

const LOOK_EVERY: Duration = Duration::from_secs(1);
const RING_PATIENCE: Duration = Duration::from_millis(20);
/// Sources in the status line.
const MOST_NAMED: usize = 4;

/// After the start, and after each reload, whether that was applied or refused.
pub fn ready() {
    notify(&[NotifyState::Ready]);
}

pub fn reloading() {
    let now = NotifyState::monotonic_usec_now().expect("Linux has a monotonic clock");
    notify(&[NotifyState::Reloading, now]);
}

pub fn stopping() {
    notify(&[NotifyState::Stopping, NotifyState::Status("stopping")]);
}

/// Keeps the status line current, and feeds the watchdog while no thread hangs. It never ends. As a task it also
/// stands for the runtime: if that is stuck, so is this.
pub async fn monitor(station: Arc<Station>) {
    let watchdog = sd_notify::watchdog_enabled();
    let (mut shown, mut events) = (String::new(), station.events());
    loop {
        if watchdog.is_some() && !station.health().has_hang() {
            notify(&[NotifyState::Watchdog]);
        }
        let line = status_line(&station);
        if line != shown {
            notify(&[NotifyState::Status(&line)]);
            shown = line;
        }
        let pause = watchdog.map_or(LOOK_EVERY, |limit| LOOK_EVERY.min(limit / 4));
        tokio::time::timeout(pause, events.recv()).await.ok();
    }
}

/// The verdict comes first, since a narrow terminal cuts the line short.
fn status_line(station: &Station) -> String {
    let (health, sources) = (station.health(), station.sources());
    let clients: usize = station.servers().iter().map(|server| server.clients()).sum();
    let describe = |source: &Arc<Source>| {
        let (gauges, totals) = (source.gauges(), source.ring.totals_within(RING_PATIENCE));
        let (state, backend) = (gauges.source().state, if gauges.is_on_gpu() { "cuda" } else { "cpu" });
        let seconds = totals.map(|totals| (totals.lost + totals.overrun) as f64 / source.geometry.rate.as_f64());
        let lost = seconds.map(|seconds| format!(", {seconds:.1} s lost")).unwrap_or_default();
        format!("{} {state} on {backend}, load {:.0}%{lost}", source.name, 100.0 * gauges.load().engine)
    };
    let chains: usize = sources.iter().map(|source| station.chains(source).len()).sum();
    let counts = format!("chains: {chains}, clients: {clients}");
    let parts = [vec![health.to_string()], abridge(sources.iter().map(describe)), vec![counts]];
    // A new line in a name would start another message to systemd.
    parts.concat().join("; ").replace(char::is_control, " ")
}

fn abridge(parts: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let rest = (parts.len() > MOST_NAMED).then(|| format!("and {} more", parts.len() - MOST_NAMED));
    parts.take(MOST_NAMED).chain(rest).collect()
}

fn notify(states: &[NotifyState]) {
    if let Err(error) = sd_notify::notify(states) {
        debug!("cannot reach systemd: {error}");
    }
}
