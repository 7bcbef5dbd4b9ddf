//! One thread takes random steps with a ring and with the model, and compares them after each.

use std::ops::Range;
use std::time::Duration;

use ozyd_dsp::{Hz, Layout};
use ozyd_ring::{Available, Flags, Pace, Piece, Reader, Ring, Writer};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::LAYOUTS;
use crate::model::Model;

/// A piece that was read and not released, as a GPU would still be fetching it.
struct Held {
    end: usize,
    frame: usize,
    bytes: *const [u8],
}

struct Cursor {
    reader: Reader,
    is_trailing: bool,
    index: usize,
    held: Vec<Held>,
}

/// How often the runs came upon each of the cases that they are for.
#[derive(Debug, Default)]
struct Seen {
    wraps: usize,
    outages: usize,
    dropped: usize,
    lapped: usize,
    trailed_too_late: usize,
}

struct Run<'a> {
    random: &'a mut SmallRng,
    seen: &'a mut Seen,
    pace: Pace,
    layout: Layout,
    /// The frames that the ring was asked to keep.
    history: usize,
    writer: Writer,
    cursors: Vec<Cursor>,
    model: Model,
}

fn wide(range: Range<usize>) -> Range<u64> {
    range.start as u64..range.end as u64
}

impl<'a> Run<'a> {
    fn new(random: &'a mut SmallRng, seen: &'a mut Seen, pace: Pace) -> Self {
        let (layout, rate) = (*LAYOUTS.choose(random).unwrap(), random.random_range(2..30));
        let samples = random.random_range(1..70 * layout.rows);
        let (writer, ring) = Ring::create(layout, Hz::new(rate as i64), samples as u64, pace).unwrap();
        let cursor = |is_trailing| {
            let reader = if is_trailing { Reader::trailing(ring.clone()) } else { Reader::new(ring.clone()) };
            Cursor { reader, is_trailing, index: 0, held: Vec::new() }
        };
        let capacity = Ring::bytes_for(&layout, samples as u64) as usize / layout.frame_bytes;
        let (cursors, model) = ([false, false, true].map(cursor).into(), Model::new(rate, layout.rows, capacity));
        let history = samples.div_ceil(layout.rows);
        assert!(history < capacity / 16 * 15);
        Self { random, seen, pace, layout, history, writer, cursors, model }
    }

    fn step(&mut self) {
        let cursor = self.random.random_range(0..self.cursors.len());
        match self.random.random_range(0..20) {
            0..5 => self.push(),
            5..7 => {
                let longest = *[3, 3, 12 * self.model.rate].choose(self.random).unwrap();
                let samples = self.random.random_range(0..longest);
                self.writer.gap(samples as u64).unwrap();
                self.model.gap(samples);
            }
            7 => {
                self.writer.flag_next(Flags::PHASE_BREAK);
                self.model.next_flags |= Flags::PHASE_BREAK;
            }
            8..14 => self.read(cursor),
            _ => {
                let Cursor { reader, index, held, .. } = &mut self.cursors[cursor];
                let upto = *[self.random.random_range(0..=*index), usize::MAX].choose(self.random).unwrap();
                reader.release(upto as u64);
                held.retain(|piece| piece.end > upto);
            }
        }
        self.compare();
    }

    fn push(&mut self) {
        let held = self.cursors.iter().flat_map(|cursor| &cursor.held).map(|piece| piece.frame).min();
        let longest = *[3, self.model.capacity / 2, 2 * self.model.capacity].choose(self.random).unwrap();
        let mut count = self.random.random_range(0..=longest);
        if self.pace == Pace::Lossless {
            // With any more, this thread might wait for itself.
            let unread = self.cursors.iter().filter(|cursor| !cursor.is_trailing).map(|cursor| cursor.index).min();
            let next = self.model.samples[unread.unwrap()..].iter().find_map(|sample| Some(sample.place?.0));
            let backlog = held.into_iter().chain(next).min().map_or(0, |oldest| self.model.frames.len() - oldest);
            count = count.min(self.history - backlog);
        }
        let mut bytes = vec![0; count * self.layout.frame_bytes];
        self.random.fill(&mut bytes[..]);
        let flags = if self.random.random_bool(0.2) { Flags::OVERLOAD } else { Flags::empty() };
        self.writer.push(&bytes, flags).unwrap();
        let before = self.model.frames.len();
        bytes.chunks(self.layout.frame_bytes).for_each(|frame| self.model.push(frame, flags, held));
        self.seen.dropped += before + count - self.model.frames.len();
        self.seen.wraps += self.model.frames.len() / self.model.capacity - before / self.model.capacity;
    }

    fn read(&mut self, cursor: usize) {
        let (Cursor { reader, is_trailing, index, held }, model) = (&mut self.cursors[cursor], &mut self.model);
        let (newest, most) = (model.samples.len(), model.capacity * model.rows);
        let mut end = *index + self.random.random_range(1..=most);
        if self.pace == Pace::Lossless && !*is_trailing {
            end = end.min(newest);
        } else {
            let anywhere = self.random.random_range(newest.saturating_sub(2 * most)..=newest);
            let start = model.remembered_from().max(*[*index, anywhere].choose(self.random).unwrap());
            (*index, end) = (start, start + end - *index);
        }
        while *index < end {
            let piece = reader.read(wide(*index..end));
            let (Piece::Data { samples, .. } | Piece::Zeros { samples }) = piece;
            let range = *index..*index + samples;
            assert!(samples > 0 && range.end <= end);
            if let Piece::Data { frames, skip, .. } = piece {
                let (first, _) = model.readable(*index).expect("data where there is none");
                let count = (skip + samples).div_ceil(model.rows);
                assert_eq!(frames, model.frames[first..first + count].concat());
                for (index, row) in range.clone().zip(skip..) {
                    assert_eq!(model.readable(index), Some((first + row / model.rows, row % model.rows)));
                }
                held.extend((!*is_trailing).then_some(Held { end: range.end, frame: first, bytes: frames }));
            } else {
                assert!(range.clone().all(|index| model.readable(index).is_none()), "zeros in place of data");
                let too_late = usize::from(model.samples.get(*index).is_some_and(|sample| sample.place.is_some()));
                if *is_trailing {
                    self.seen.trailed_too_late += too_late;
                } else {
                    self.seen.lapped += too_late;
                    range.clone().for_each(|index| model.miss(index));
                }
            }
            *index = range.end;
        }
    }

    #[allow(unsafe_code)]
    fn compare(&mut self) {
        let (ring, model) = (self.writer.ring(), &self.model);
        assert_eq!((ring.totals(), ring.origin()), (model.totals, model.origin as u64));
        for piece in self.cursors.iter().flat_map(|cursor| &cursor.held) {
            // SAFETY: the ring's memory is still mapped, and only this thread writes to it.
            let frames = unsafe { &*piece.bytes }.chunks(self.layout.frame_bytes);
            assert!(frames.zip(&model.frames[piece.frame..]).all(|(now, then)| now == then), "a held frame changed");
        }
        let (from, newest) = (model.remembered_from(), model.samples.len());
        if from == newest {
            return;
        }
        let start = self.random.random_range(from..newest);
        let window = start..newest.min(start + self.random.random_range(1..400));
        let (mut marks, mut marked) = (Vec::new(), vec![Flags::empty(); window.len()]);
        ring.marks(wide(window.clone()), &mut marks);
        for mark in &marks {
            let samples = wide(window.clone()).zip(&mut marked).filter(|(index, _)| mark.samples.contains(index));
            assert!(samples.map(|(_, flags)| *flags |= mark.flag).count() > 0, "a mark outside the window");
        }
        assert!(marks.windows(2).all(|two| two[0].flag != two[1].flag || two[0].samples.end < two[1].samples.start));
        assert_eq!(marked, Vec::from_iter(model.samples[window.clone()].iter().map(|sample| sample.flags)));
        assert_eq!(ring.flags(wide(window)), marked.into_iter().collect());
        // Whether a gap is an outage depends on the ten seconds before it.
        if from == 0 || start > from + 10 * model.rate {
            let outage = self.cursors[0].reader.outage_at(start as u64, 0);
            assert_eq!(outage, model.outage_at(start).map(|end| end as u64));
            self.seen.outages += usize::from(outage.is_some() && start >= model.origin);
        }
    }

    /// Takes its steps, and ends the stream. Returns a reader of it.
    fn play(mut self) -> (Reader, Model) {
        (0..150).for_each(|_| self.step());
        let (mut reader, samples) = (self.cursors.swap_remove(0).reader, self.model.totals.samples);
        assert_eq!(reader.wait_for(u64::MAX, Duration::ZERO), Available { samples, finished: false });
        drop(self.writer);
        assert_eq!(reader.wait_for(u64::MAX, Duration::from_secs(60)), Available { samples, finished: true });
        (reader, self.model)
    }
}

/// Each seed makes a ring, and then another that follows it at a different rate and with a different layout.
fn play(pace: Pace) -> Seen {
    let mut seen = Seen::default();
    for seed in 0..100 {
        println!("seed {seed}");
        let mut random = SmallRng::seed_from_u64(seed);
        let mut first = Run::new(&mut random, &mut seen, pace);
        let origin = seed % 3 * 77;
        first.writer.start_at(origin);
        first.model.start_at(origin as usize);
        let (reader, model) = first.play();
        let mut second = Run::new(&mut random, &mut seen, pace);
        second.writer.follow(reader.ring());
        second.model.follow(&model);
        // The samples stand for minutes that have not passed, so the time is mostly set anew.
        let index = second.writer.index();
        second.model.next_flags = second.writer.ring().flags(index..index + 1) & Flags::TIME_STEP;
        second.play();
    }
    seen
}

#[test]
fn a_live_ring_agrees_with_the_model_also_when_readers_stall_or_are_lapped() {
    let seen @ Seen { wraps, outages, dropped, lapped, trailed_too_late } = play(Pace::Live);
    assert!([wraps, outages, dropped, lapped, trailed_too_late].iter().all(|&count| count > 100), "{seen:?}");
}

#[test]
fn a_lossless_ring_agrees_with_the_model_and_loses_nothing() {
    let seen @ Seen { wraps, outages, dropped, lapped, .. } = play(Pace::Lossless);
    assert!(wraps > 100 && outages > 100 && (dropped, lapped) == (0, 0), "{seen:?}");
}
