//! Puts the samples of a day's recordings in their places among the day's 864,000.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::{fs, io};

use jiff::Timestamp;
use ozyd_dsp::{Complex32, Hz};
use ozyd_formats::sigmf::{Capture, DATA_EXTENSION, META_EXTENSION, Metadata, SampleEvent};
use ozyd_protocols::Format;
use tracing::warn;

use super::{DAY_SAMPLES, RATE, names_in};
use crate::file::DROPOUT_SECONDS;

/// Place n is for a sample that was taken from n to n + 1 tenths of a second after midnight. Time stamps jitter, so
/// samples stay in an unbroken row until they are this much of a place outside that.
const SLACK: f64 = 0.25;
/// Times are rounded, so a sample that is meant for the start of a place may seem this much of one early.
const ROUNDING: f64 = 1e-5;

/// One carrier's day.
pub struct Subchannel {
    pub frequency: Hz,
    /// Zero where there is none.
    pub samples: Vec<Complex32>,
    is_present: Vec<bool>,
    /// Each that holds any signal, with its first place, in the order of those.
    pub captures: Vec<(usize, Capture)>,
    pub events: Vec<(Range<usize>, SampleEvent)>,
}

impl Subchannel {
    /// The carriers that have a recording in `folder`, the lowest first. `start` is the day's.
    pub fn read_all(folder: &Path, start: Timestamp, only: Option<Hz>) -> io::Result<Vec<Self>> {
        let mut names = Vec::from_iter(names_in(folder).filter(|name| name.ends_with(META_EXTENSION)));
        // A file with a number before its name came later, and gives way where the clock has gone back.
        names.sort_by_key(|name| (name.len(), name.clone()));
        let mut subchannels = BTreeMap::new();
        for path in names.iter().map(|name| folder.join(name)) {
            let (json, data) = (fs::read(&path)?, path.with_extension(DATA_EXTENSION));
            let Ok(metadata) = serde_json::from_slice::<Metadata>(&json) else {
                // A crash may have come before the first write.
                if only.is_none() && data.metadata().is_ok_and(|data| data.len() > 0) {
                    warn!("{} is damaged, so its samples have no time and are left out", path.display());
                }
                continue;
            };
            let frequency = metadata.captures.first().and_then(|first| first.frequency).map(Hz::from_f64);
            if let Some(frequency) = frequency.filter(|&it| only.is_none_or(|only| only == it) && data.exists()) {
                let subchannel = subchannels.entry(frequency).or_insert_with(|| Self::empty(frequency));
                subchannel.place(&metadata, &complex(&fs::read(data)?), start);
            }
        }
        Ok(subchannels.into_values().collect())
    }

    fn empty(frequency: Hz) -> Self {
        let (samples, is_present) = (vec![Complex32::ZERO; DAY_SAMPLES], vec![false; DAY_SAMPLES]);
        Self { frequency, samples, is_present, captures: Vec::new(), events: Vec::new() }
    }

    /// The places that got no sample.
    pub fn gaps(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let stretches = self.is_present.chunk_by(|one, next| one == next).map(|stretch| {
            end += stretch.len();
            (!stretch[0]).then_some(end - stretch.len()..end)
        });
        stretches.flatten().collect()
    }

    fn place(&mut self, metadata: &Metadata, samples: &[Complex32], day: Timestamp) {
        let marks = metadata.annotations.iter().filter_map(|mark| {
            let [start, end] = [0, mark.sample_count?].map(|on| ((mark.sample_start + on) as usize).min(samples.len()));
            // The filter has bridged so short a gap, and zeros in its place would spread noise over the whole band.
            let is_bridged = mark.event? == SampleEvent::Gap
                && (end - start) as f64 <= DROPOUT_SECONDS * f64::from(RATE)
                && !samples[start..end].contains(&Complex32::ZERO);
            Some((start..end, if is_bridged { SampleEvent::Dropouts } else { mark.event? }))
        });
        let (gaps, events): (Vec<_>, Vec<_>) = marks.partition(|(_, event)| *event == SampleEvent::Gap);
        let mut is_gap = vec![false; samples.len()];
        gaps.into_iter().for_each(|(gap, _)| is_gap[gap].fill(true));

        let ends = metadata.captures.iter().skip(1).map(|next| next.sample_start as usize).chain([samples.len()]);
        // What is added to a position in the file for its place in the day.
        let mut shift: Option<isize> = None;
        for (capture, end) in metadata.captures.iter().zip(ends) {
            let Some(utc) = capture.datetime.as_ref().and_then(|text| text.parse().ok()) else { continue };
            let positions = capture.sample_start as usize..end.min(samples.len());
            let exact = day.duration_until(utc).as_secs_f64() * f64::from(RATE) - positions.start as f64;
            let unbroken = shift.filter(|&shift| (-SLACK..1.0 + SLACK).contains(&(exact - shift as f64)));
            let shift = *shift.insert(unbroken.unwrap_or((exact + ROUNDING).floor() as isize));
            let place_of = |position: usize| position.checked_add_signed(shift).filter(|&place| place < DAY_SAMPLES);

            let mut first = None;
            for position in positions.clone().filter(|&position| !is_gap[position]) {
                if let Some(place) = place_of(position).filter(|&place| !self.is_present[place]) {
                    (self.samples[place], self.is_present[place]) = (samples[position], true);
                    first.get_or_insert(place);
                }
            }
            self.captures.extend(first.map(|first| (first, capture.clone())));
            for (marked, event) in events.iter().filter(|(marked, _)| positions.contains(&marked.start)) {
                let places = place_of(marked.start).map(|start| start..DAY_SAMPLES.min(start + marked.len()));
                self.events.extend(places.map(|places| (places, *event)));
            }
        }
        self.captures.sort_by_key(|&(place, _)| place);
    }
}

pub fn complex(cf32: &[u8]) -> Vec<Complex32> {
    let mut numbers = Format::Cf32.numbers(&cf32[..cf32.len() - cf32.len() % Format::Cf32.sample_bytes()]);
    std::iter::from_fn(|| Some(Complex32::new(numbers.next()?, numbers.next()?))).collect()
}
