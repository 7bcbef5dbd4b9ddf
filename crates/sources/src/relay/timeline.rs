//! Puts each of another daemon's frames where its index says.

use jiff::{SignedDuration, Timestamp};
use ozyd_protocols::frame::{self, Frame};
use ozyd_ring::{Closed, Flags, Writer};

/// How far a steered clock strays from the nominal rate, at most.
const SLEW: f64 = 1e-3;
/// Index and UTC that disagree by more than this belong to another run of the other daemon.
const AGREEMENT_SECONDS: f64 = 1.0;
/// UTC is corrected once it is this far off, which keeps the ring's anchors few.
const PRECISION: SignedDuration = SignedDuration::from_nanos(100);

#[derive(Default)]
pub struct RemoteTimeline {
    /// Our index less theirs. It is zero until they restart, since ours never goes back.
    offset: i64,
    last: Option<Seen>,
    cf32: Vec<u8>,
}

/// A frame, by their index.
#[derive(Clone, Copy)]
struct Seen {
    start: u64,
    end: u64,
    utc: Timestamp,
}

impl Seen {
    /// Whether `next` is on the same timeline.
    fn leads_to(&self, next: &Self, rate: f64) -> bool {
        let (counted, timed) = (self.seconds_to(next, rate), next.utc.duration_since(self.utc).as_secs_f64());
        next.start == self.end || next.start > self.end && (counted - timed).abs() < AGREEMENT_SECONDS + SLEW * counted
    }

    fn seconds_to(&self, next: &Self, rate: f64) -> f64 {
        (next.start as f64 - self.start as f64) / rate
    }
}

impl RemoteTimeline {
    pub fn append(&mut self, frame: &Frame, writer: &mut Writer) -> Result<(), Closed> {
        let (header, rate) = (&frame.header, writer.ring().rate().as_f64());
        let seen = Seen { start: header.index, end: header.index + frame.samples() as u64, utc: header.utc };
        let (last, mut flags) = (self.last.replace(seen), marks(header.flags));
        match last {
            None if writer.index() == 0 => writer.start_at(seen.start),
            // A reload has restarted this source, on a timeline that may well be theirs.
            None if self.overlap(&seen, writer).abs() as f64 <= AGREEMENT_SECONDS * rate => {
                writer.flag_next(Flags::PHASE_BREAK);
            }
            Some(last)
                if last.leads_to(&seen, rate) && self.overlap(&seen, writer) as f64 <= AGREEMENT_SECONDS * rate => {}
            _ => {
                self.offset = writer.index() as i64 - seen.start as i64;
                flags |= Flags::PHASE_BREAK | Flags::TIME_STEP;
            }
        }
        // The gap that grows by our own clock while the link is down may have taken these samples' place.
        let overlap = self.overlap(&seen, writer);
        if overlap >= frame.samples() as i64 {
            return Ok(());
        }
        writer.gap((-overlap).max(0) as u64)?;
        let skipped = overlap.max(0) as usize;

        let utc = seen.utc + SignedDuration::from_secs_f64(skipped as f64 / rate);
        if last.is_none() || writer.ring().utc(writer.index(), header.rate).duration_since(utc).abs() > PRECISION {
            let pace = last.map(|last| last.seconds_to(&seen, rate) / seen.utc.duration_since(last.utc).as_secs_f64());
            writer.set_time(utc, rate * pace.filter(|pace| (pace - 1.0).abs() < SLEW).unwrap_or(1.0));
        }
        writer.flag_next(flags & (Flags::PHASE_BREAK | Flags::TIME_STEP));
        if flags.contains(Flags::GAP) {
            return writer.gap((frame.samples() - skipped) as u64);
        }
        self.cf32.clear();
        self.cf32.extend(frame.values().skip(2 * skipped).flat_map(f32::to_le_bytes));
        writer.push(&self.cf32, flags & Flags::OVERLOAD)
    }

    /// How many of a frame's samples lie before the ring's end; negative if some are missing between them.
    fn overlap(&self, frame: &Seen, writer: &Writer) -> i64 {
        writer.index() as i64 - (frame.start as i64 + self.offset)
    }
}

fn marks(flags: frame::Flags) -> Flags {
    let marked: Flags = Flags::all().iter().filter(|&mark| flags.contains(mark.into())).collect();
    if flags.contains(frame::Flags::CLIPPED) { marked | Flags::OVERLOAD } else { marked }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use ozyd_dsp::{Encoding, Hz, Layout};
    use ozyd_protocols::Format;
    use ozyd_protocols::frame::{Header, Kind, Levels};
    use ozyd_ring::{Pace, Ring};

    use super::*;

    const RATE: Hz = Hz::new(1000);
    const YEAR: u64 = 31_536_000_000;

    fn time(milliseconds: u64) -> Timestamp {
        Timestamp::from_millisecond(1_700_000_000_000 + milliseconds as i64).unwrap()
    }

    /// Ten samples.
    fn frame(index: u64, utc: Timestamp, flags: frame::Flags) -> Frame<'static> {
        let header = Header {
            kind: Kind::Iq,
            format: Format::Cs16,
            stream: 1,
            index,
            utc,
            frequency: Hz::ZERO,
            rate: RATE,
            scale: 1.0,
            flags,
            first_bin: 0,
            bins: 0,
            interval: Duration::ZERO,
            levels: Levels::default(),
        };
        Frame { header, payload: &[1; 40] }
    }

    #[test]
    fn index_time_and_marks_carry_over_and_only_a_restart_moves_the_index() {
        let (mut writer, ring) = Ring::create(Layout::bare(Encoding::Cf32, 1), RATE, 80_000, Pace::Live).unwrap();
        let (mut follower, none) = (RemoteTimeline::default(), frame::Flags::empty());
        for (index, flags) in [(0, none), (10, frame::Flags::GAP), (20, frame::Flags::OVERLOAD), (50, none)] {
            follower.append(&frame(YEAR + index, time(YEAR + index), flags), &mut writer).unwrap();
        }
        let flags = [0, 10, 20, 30, 50].map(|index| ring.flags(YEAR + index..YEAR + index + 10));
        assert_eq!(flags, [Flags::empty(), Flags::GAP, Flags::OVERLOAD, Flags::GAP, Flags::empty()]);
        assert_eq!((ring.totals().lost, ring.utc(YEAR + 55, RATE)), (30, time(YEAR + 55)));

        // The link was down, and the gap for it ran a little ahead.
        writer.gap(45).unwrap();
        follower.append(&frame(YEAR + 100, time(YEAR + 100), none), &mut writer).unwrap();
        assert_eq!((writer.index(), ring.flags(YEAR + 105..YEAR + 110)), (YEAR + 110, Flags::empty()));

        follower.append(&frame(7, time(YEAR + 9000), none), &mut writer).unwrap();
        assert_eq!((writer.index(), ring.utc(YEAR + 110, RATE)), (YEAR + 120, time(YEAR + 9000)));
        assert_eq!(ring.flags(YEAR + 110..YEAR + 120), Flags::PHASE_BREAK | Flags::TIME_STEP);
    }
}
