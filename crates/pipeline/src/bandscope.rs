//! A radio's bandscope, as spectra on the source's timeline.

use std::sync::{Arc, Weak};
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError};
use ozyd_config::BandscopeConfig;
use ozyd_dsp::Hz;
use ozyd_outputs::{Chunk, Publisher};
use ozyd_ring::{Flags, Reader, Ring};
use ozyd_sources::{AdcCapture, CaptureSpectrum};
use parking_lot::Mutex;

use crate::route::RowGain;

/// The longest that a finished row, or the source's end, goes unnoticed.
const PATIENCE: Duration = Duration::from_millis(50);

struct BandscopeRows {
    settings: BandscopeConfig,
    sinks: Vec<Publisher>,
    /// With the ADC rate and the length of the captures that it is for: only a capture tells them.
    average: Option<((Hz, usize), CaptureSpectrum)>,
    row: u64,
    flags: Flags,
    /// How far `flags` have been gathered.
    seen: u64,
    gain: RowGain,
}

/// All the spectra of one radio's bandscope. Clones are the same.
#[derive(Clone, Default)]
pub struct Bandscope(Arc<Mutex<Vec<Weak<Mutex<BandscopeRows>>>>>);

/// One of those spectra, which lasts as long as this does.
pub struct BandscopeGuard(Arc<Mutex<BandscopeRows>>);

impl BandscopeGuard {
    /// They take the place of those so far, and the row that has begun goes on.
    pub fn set_sinks(&self, sinks: Vec<Publisher>) {
        self.0.lock().sinks = sinks;
    }
}

impl Bandscope {
    pub fn add(&self, settings: &BandscopeConfig) -> BandscopeGuard {
        let rows = BandscopeRows {
            settings: settings.clone(),
            sinks: Vec::new(),
            average: None,
            row: 0,
            flags: Flags::empty(),
            seen: 0,
            gain: RowGain::default(),
        };
        let (rows, mut all) = (Arc::new(Mutex::new(rows)), self.0.lock());
        all.retain(|rows| rows.strong_count() > 0);
        all.push(Arc::downgrade(&rows));
        BandscopeGuard(rows)
    }

    /// Drops every sink.
    pub fn clear(&self) {
        self.each(|rows| rows.sinks.clear());
    }

    fn each(&self, mut visit: impl FnMut(&mut BandscopeRows)) {
        self.0.lock().iter().filter_map(Weak::upgrade).for_each(|rows| visit(&mut rows.lock()));
    }

    /// Runs until the source ends, and then drops the sinks.
    pub fn draw(&self, ring: &Arc<Ring>, captures: &Receiver<AdcCapture>) {
        let mut reader = Reader::new(ring.clone());
        loop {
            let capture = captures.recv_timeout(PATIENCE);
            let available = reader.wait_for(0, Duration::ZERO);
            if available.finished || matches!(capture, Err(RecvTimeoutError::Disconnected)) {
                return self.clear();
            }
            self.each(|spectrum| {
                spectrum.advance(ring, available.samples);
                capture.iter().for_each(|capture| spectrum.add(capture));
            });
        }
    }
}

impl BandscopeRows {
    fn add(&mut self, capture: &AdcCapture) {
        let (kind, bins) = ((capture.adc_rate, capture.samples.len()), self.settings.bins as usize);
        self.average.take_if(|(made_for, _)| *made_for != kind);
        let size = (bins as f64 * capture.adc_rate.as_f64() / self.settings.info.rate.as_f64()).round() as usize;
        self.average.get_or_insert_with(|| (kind, CaptureSpectrum::new(size, bins, kind.1))).1.add(&capture.samples);
    }

    /// Publishes the row that ended before the source's sample `index`, if any capture fell into it.
    fn advance(&mut self, ring: &Ring, index: u64) {
        let samples_a_row = self.settings.interval.as_secs_f64() * ring.rate().as_f64();
        self.flags |= ring.flags(std::mem::replace(&mut self.seen, index)..index);
        let finished = std::mem::replace(&mut self.row, (index as f64 / samples_a_row) as u64);
        let [start, end] = [finished, finished + 1].map(|row| (row as f64 * samples_a_row) as u64);
        if finished == self.row {
            return self.gain.gather(ring, start..index);
        }
        let flags = std::mem::take(&mut self.flags).into();
        if let Some(values) = self.average.as_mut().and_then(|(_, average)| average.take_row()) {
            let (utc, dbm_offset) = (ring.utc(start, ring.rate()), self.gain.of(ring, start..end).dbm_offset());
            for sink in &mut self.sinks {
                sink.calibrate(dbm_offset);
                sink.publish(&Chunk { index: finished, utc, flags, values: &values });
            }
        }
    }
}
