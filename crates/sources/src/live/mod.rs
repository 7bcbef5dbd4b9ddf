//! What keeps a radio or a program on the timeline: restarts, a gap for its absence, and UTC.

mod clock;
mod feed;
mod losses;
mod rails;

use std::convert::Infallible;
use std::fmt::Display;
use std::thread;
use std::time::Duration;

pub use feed::LiveWriter;
pub use losses::LossMarker;
use ozyd_ring::{Closed, Writer};
pub use rails::RailCounter;
use tracing::Span;

use crate::{Error, Status};

/// A source that has sent nothing for this long is down.
pub const SILENCE: Duration = Duration::from_millis(1500);
/// Between the end of one attempt and the next.
const PAUSE: Duration = Duration::from_millis(500);

/// Why an attempt is over.
pub enum Ended<E> {
    Closed,
    /// The message holds the cause and what to do about it. It is logged unless it has been since the last sample.
    Down(E),
}

impl<E> From<Closed> for Ended<E> {
    fn from(_: Closed) -> Self {
        Self::Closed
    }
}

/// Runs `attempt` again and again until the ring is closed. Each starts from nothing and streams for as long as it can.
pub fn supervise<E: Display>(
    writer: &mut Writer,
    status: &Status,
    mut attempt: impl FnMut(&LiveWriter) -> Result<Infallible, Ended<E>>,
) -> Result<(), Error> {
    let (feed, span) = (LiveWriter::new(writer, status.clone()), Span::current());
    thread::scope(|scope| {
        // An attempt may block for seconds, so the gap needs a thread of its own. A panic must end that one too.
        let _close = CloseOnDrop(&feed);
        let fill = || span.in_scope(|| feed.fill_absences());
        thread::Builder::new().name("absence".into()).spawn_scoped(scope, fill).map_err(Error::Thread)?;
        while let Err(Ended::Down(reason)) = attempt(&feed) {
            feed.go_down(reason.to_string());
            if feed.sleep(PAUSE).is_err() {
                break;
            }
        }
        Ok(())
    })
}

struct CloseOnDrop<'a, 'w>(&'a LiveWriter<'w>);

impl Drop for CloseOnDrop<'_, '_> {
    fn drop(&mut self) {
        self.0.ring().close();
    }
}

#[cfg(test)]
mod tests {
    use std::time::Instant;

    use ozyd_dsp::{Encoding, Hz, Layout};
    use ozyd_ring::{Flags, Pace, Ring};

    use super::*;
    use crate::State;

    #[test]
    fn an_absence_becomes_a_gap_of_its_length_but_a_late_start_loses_nothing() {
        let (mut writer, ring) = Ring::create(Layout::bare(Encoding::Cs8, 1), Hz::new(1000), 9000, Pace::Live).unwrap();
        let (status, mut attempts, mut deliveries) = (Status::default(), 0, Vec::new());
        let outcome = supervise(&mut writer, &status, |feed| {
            attempts += 1;
            if attempts > 1 {
                assert_eq!((status.report().state, status.report().reason), (State::Down, Some("unplugged".into())));
                let before = Instant::now();
                feed.deliver(10, |writer| writer.push(&[0; 20], Flags::empty()))?;
                deliveries.push((before, Instant::now(), ring.totals().samples));
                assert_eq!(status.report().state, State::Running);
            }
            Err(if attempts < 3 { Ended::Down("unplugged") } else { Ended::Closed })
        });
        outcome.unwrap();

        let [(first, first_done, 10), (second, second_done, end)] = deliveries[..] else { panic!("{deliveries:?}") };
        let elapsed = (second - first_done).as_millis() as u64..=(second_done - first).as_millis() as u64 + 2;
        assert!(elapsed.contains(&(end - 9)), "{end} after {elapsed:?} ms");
        assert_eq!((ring.totals().lost, ring.totals().gaps, status.report().recoveries), (end - 20, 1, 1));
        assert_eq!(ring.flags(end - 10..end), Flags::PHASE_BREAK);
    }
}
