//! Requests for programs that cannot be told that their filter is impossible.

use ozyd_audio::{Gain, Mode, Settings};
use ozyd_dsp::Hz;
use ozyd_outputs::Framing;
use ozyd_runtime::{Request, Wanted};

/// What a passband leaves for its filter's edge: below half the rate, and above 0 Hz in CW's audio.
const EDGE: Hz = Hz::new(100);
const NARROWEST: Hz = Hz::new(10);
const CW_PITCH: Hz = Hz::new(700);
/// AM and FM are demodulated at a rate of their own, so their filters can be wider than their audio.
const WIDEST_DEMODULATED: Hz = Hz::new(12_000);

/// Floats, in the nearest passband that `mode` can have at `rate`.
pub(crate) fn nearest(frequency: Hz, mode: Mode, rate: u32, [low, high]: [Hz; 2], gain: Gain) -> Request {
    let reach = Hz::new(rate.into()) / 2 - EDGE;
    let within = |bottom: Hz, top: Hz| {
        let low = low.clamp(bottom, top - NARROWEST);
        [low, high.clamp(low + NARROWEST, top)]
    };
    let around_carrier = |reach: Hz| [low.clamp(-reach, Hz::ZERO), high.clamp(Hz::ZERO, reach)];
    let passband = match mode {
        Mode::Iq => within(-reach, reach),
        Mode::Usb => within(Hz::ZERO, reach),
        Mode::Lsb => within(-reach, Hz::ZERO),
        Mode::Cw => within(EDGE - CW_PITCH, reach - CW_PITCH),
        Mode::Am | Mode::Sam | Mode::Fm | Mode::Wfm => match around_carrier(WIDEST_DEMODULATED.max(reach)) {
            [low, high] if high - low < EDGE * 2 => [-EDGE, EDGE],
            passband => passband,
        },
    };
    chain(
        frequency,
        Settings {
            mode,
            sample_rate: Some(rate),
            passband: Some(passband),
            transition: (mode == Mode::Iq).then_some(EDGE),
            pitch: (mode == Mode::Cw).then_some(CW_PITCH),
            // FM's level does not depend on the signal's.
            gain: (!matches!(mode, Mode::Fm | Mode::Wfm)).then_some(gain),
            ..Settings::default()
        },
    )
}

/// I/Q that is flat over 95% of its rate, which is what CW Skimmer uses of a radio's.
pub(crate) fn wide_iq(frequency: Hz, rate: u32) -> Request {
    let reach = Hz::new(rate.into()) * 19 / 40;
    chain(frequency, Settings { sample_rate: Some(rate), passband: Some([-reach, reach]), ..Settings::default() })
}

fn chain(frequency: Hz, settings: Settings) -> Request {
    let wanted = Wanted::Chain(settings);
    Request::new(frequency, wanted, wanted.formats()[0], Framing::Raw)
}
