//! What an RX888's reads cost the source's thread, with a stand-in for the radio.

use std::time::Duration;

use ozyd_dsp::{Encoding, Hz, Layout};
use ozyd_ring::{Pace, Ring};
use ozyd_sources::{Rx888Load, measure_rx888};

use crate::{Figure, Machine, Result};

const RATE: u32 = 129_600_000;
/// The first goes round the ring once, and is not counted.
const RUNS: [Duration; 2] = [Duration::from_millis(1200), Duration::from_secs(3)];

pub fn rx888(machine: &Machine) -> Result<Vec<Figure>> {
    if !machine.cpu {
        return Ok(Vec::new());
    }
    let layout = Layout::bare(Encoding::S16Randomized, 1);
    let (mut writer, _) = Ring::create(layout, Hz::new(RATE.into()), RATE.into(), Pace::Live)?;
    let [_, counted] = RUNS.map(|duration| measure_rx888(&mut writer, duration));
    let Rx888Load { own, kernel_copy } = counted.map_err(|_| "the ring was closed")?;
    let figure = Figure::new("one core", "RX888 at 129.6 MS/s").with("own", 100.0 * own, "% for ozyd");
    Ok(vec![figure.with("kernel_copy", 100.0 * kernel_copy, "% for a copy like the kernel's")])
}
