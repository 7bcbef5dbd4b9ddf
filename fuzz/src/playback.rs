//! What every recording that is accepted must do.

use std::thread;
use std::time::Duration;

use ozyd_ring::{Pace, Ring};
use ozyd_sources::{FileSettings, Settings, Speed, State};

/// It plays to its end, is as long as was said, and each of its samples has a time.
pub fn check(settings: FileSettings) {
    let Ok(source) = Settings::File(settings).open() else { return };
    // The configuration refuses the rest.
    if source.input.rate > ozyd_dsp::Geometry::MAX_RATE {
        return;
    }
    assert_eq!(source.input.centers.len(), source.input.layout.receivers);
    assert!(source.input.layout.receivers <= ozyd_hpsdr::MAX_RECEIVERS);
    let (writer, ring) = Ring::create(source.input.layout, source.input.rate, 1024, Pace::Live).expect("a small ring");
    let player = source.start("fuzz", writer, Speed::FlatOut).expect("a thread");
    while !matches!(player.state(), State::Finished | State::Failed) {
        thread::sleep(Duration::from_micros(20));
    }
    player.stop().expect("it plays to its end");
    let played = ring.totals().samples;
    assert_eq!(Some(played), source.input.length);
    assert!(played < 1 << 56, "sums of indices cannot overflow");
    assert!(ring.utc(played - 1, source.input.rate) <= ring.utc(played, source.input.rate));
}
