//! The cursor: which block is next, what is in flight, and when changes take effect.

mod run_up;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ozyd_dsp::combine::Program;
use ozyd_dsp::{ChainPlan, Geometry, Latency, SpectrumPlan};
use ozyd_ring::{Available, Piece, Reader, Ring};

pub use self::run_up::BackendChange;
use self::run_up::RunUp;
use crate::rows::{RowCursor, Schedule};
use crate::{
    Backend, Block, BlockWork, ChainEntry, EngineError, HEADPHONE_FRAME_BYTES, HEADPHONE_FRAME_SAMPLES, Roster,
    SpectrumEntry, StreamId,
};

pub enum Step<'a> {
    Block(Block<'a>),
    /// No block was complete in time.
    Idle,
    /// The source's `samples` were passed over. Every stream goes on from a later index.
    Outage {
        samples: Range<u64>,
    },
    /// The source has ended, and every filter's tail has been delivered.
    End,
}

/// What is remembered of a block between submitting and collecting it.
#[derive(Default)]
struct Flight {
    /// From when its rows are scheduled until its output has come.
    is_open: bool,
    number: u64,
    end: Option<u64>,
    schedule: Schedule,
}

pub struct Engine {
    // Declared before the reader, so that a GPU has let go of the ring's bytes when the reader does.
    backend: Box<dyn Backend>,
    reader: Reader,
    geometry: Geometry,
    chains: BTreeMap<StreamId, ChainEntry>,
    spectra: BTreeMap<StreamId, SpectrumEntry>,
    programs: Arc<[Program]>,
    cursors: HashMap<u64, RowCursor>,
    serials: u64,
    /// What the back end runs. It lags `chains` and `spectra` while `changed`.
    roster: Arc<Roster>,
    changed: bool,
    /// The longest filter or window, in the source's samples.
    memory: u64,
    silenced: bool,
    /// The work that priming the next roster's chains may take, as in [`Roster::work`].
    priming_budget: usize,
    run_up: RunUp,
    next_block: u64,
    /// Used in turn, by the counts below.
    flights: Vec<Flight>,
    submitted: usize,
    collected: usize,
    waited: Duration,
}

impl Engine {
    pub fn new(reader: Reader, geometry: Geometry, backend: Box<dyn Backend>) -> Self {
        Self {
            flights: (0..backend.depth()).map(|_| Flight::default()).collect(),
            backend,
            reader,
            geometry,
            chains: BTreeMap::new(),
            spectra: BTreeMap::new(),
            programs: Arc::default(),
            cursors: HashMap::new(),
            serials: 0,
            roster: Arc::default(),
            changed: true,
            memory: 0,
            silenced: true,
            priming_budget: 0,
            run_up: RunUp::default(),
            next_block: 0,
            submitted: 0,
            collected: 0,
            waited: Duration::ZERO,
        }
    }

    pub fn ring(&self) -> &Ring {
        self.reader.ring()
    }

    pub fn backend_name(&self) -> String {
        self.backend.name()
    }

    /// The time spent so far in waiting for input.
    pub fn waited(&self) -> Duration {
        self.waited
    }

    /// The index of the source's first sample that no block has taken yet.
    pub fn position(&self) -> u64 {
        self.next_block * self.geometry.hop as u64
    }

    /// Before any stream is added: begins with the block that holds `index`, as if only zeros had come before it.
    pub fn start_at(&mut self, index: u64) {
        assert_eq!(self.serials, 0, "a stream was added");
        self.next_block = index / self.geometry.hop as u64;
    }

    /// Starts a chain with the next block, in place of any stream with its id. It delivers once its filters have
    /// filled, which [`Self::allow_priming`] can make at once, and then what a chain that had run all along would.
    /// Returns the index of its first sample.
    pub fn add_chain(&mut self, id: StreamId, plan: ChainPlan) -> u64 {
        assert_eq!(plan.geometry, self.geometry, "planned for another source");
        let (serial, primed) = (self.replace(id), self.book_priming(&plan));
        let next = plan.filter.outputs(self.next_block).start.max(0) as u64;
        let first = plan.filter.first_settled(self.next_block - primed).max(next);
        self.chains
            .insert(id, ChainEntry { id, serial, plan: Arc::new(plan), first, is_priming: primed > 0, output: 0 });
        first
    }

    /// Starts a spectrum with its next whole row, in place of any stream with its id.
    pub fn add_spectrum(&mut self, id: StreamId, plan: SpectrumPlan) {
        assert_eq!(plan.geometry, self.geometry, "planned for another source");
        let serial = self.replace(id);
        self.cursors.insert(serial, RowCursor::new(&plan, self.position()));
        self.spectra.insert(id, SpectrumEntry { id, serial, plan: Arc::new(plan) });
    }

    /// Sets the programs of the computed receivers, from the next block. Each may use the receivers before its own.
    pub fn combine(&mut self, programs: &[Program]) {
        assert_eq!(programs.len(), self.geometry.computed, "a program for each computed receiver");
        let mut numbered = (self.geometry.layout.receivers..).zip(programs);
        assert!(numbered.all(|(own, program)| program.receivers().all(|used| used < own)), "a later receiver");
        (self.programs, self.changed) = (programs.into(), true);
    }

    /// Packs mono 48 kHz `audio`, full scale 1.0, into whole `frames` for the radio's headphone jack. Transmit I/Q
    /// is zero, and so are the sync and control bytes, which are the sender's to fill.
    pub fn pack_headphones(&mut self, audio: &[f32], frames: &mut [u8]) -> Result<(), EngineError> {
        assert!(frames.len().is_multiple_of(HEADPHONE_FRAME_BYTES), "a partial frame");
        assert_eq!(audio.len(), frames.len() / HEADPHONE_FRAME_BYTES * HEADPHONE_FRAME_SAMPLES);
        self.backend.pack_headphones(audio, frames)
    }

    /// Blocks already in flight still carry the stream.
    pub fn remove(&mut self, id: StreamId) {
        self.chains.remove(&id);
        if let Some(spectrum) = self.spectra.remove(&id) {
            self.cursors.remove(&spectrum.serial);
        }
        self.changed = true;
    }

    fn replace(&mut self, id: StreamId) -> u64 {
        self.remove(id);
        self.serials += 1;
        self.serials
    }

    /// Returns once [`Self::step`] would not have to wait for input, or after `timeout`.
    pub fn wait(&mut self, timeout: Duration) {
        if self.submitted == self.collected {
            self.wait_for(self.position() + self.geometry.hop as u64, timeout);
        }
    }

    /// Keeps the back end as full as the ring allows, and returns its oldest block. Waits up to `timeout` for input.
    pub fn step(&mut self, timeout: Duration) -> Result<Step<'_>, EngineError> {
        let hop = self.geometry.hop as u64;
        while self.submitted - self.collected < self.flights.len() {
            let idle = self.submitted == self.collected;
            if self.changed && !idle {
                break;
            } else if self.changed {
                self.install()?;
            }
            let samples = self.position()..self.position() + hop;
            let available = self.wait_for(samples.end, if idle { timeout } else { Duration::ZERO });
            let end = available.finished.then_some(available.samples);
            let outage = self.reader.outage_at(samples.start, self.memory).filter(|&until| until >= samples.end);
            let incomplete = available.samples < samples.end;
            if outage.is_none() && !(incomplete && end.is_none_or(|end| self.has_delivered(end))) {
                self.submit(samples, end)?;
            } else if !idle {
                break;
            } else if let Some(until) = outage {
                return self.skip_to(until / hop);
            } else {
                return Ok(if end.is_some() { Step::End } else { Step::Idle });
            }
        }

        let slot = self.collected % self.flights.len();
        let flight = &mut self.flights[slot];
        let output = &self.backend.collect()?[..flight.schedule.output_len];
        (self.collected, flight.is_open) = (self.collected + 1, false);
        self.reader.release((flight.number + 1) * hop);
        let (number, end, rows) = (flight.number, flight.end, &flight.schedule.rows);
        Ok(Step::Block(Block { number, roster: &self.roster, rows, end, output }))
    }

    fn wait_for(&mut self, index: u64, timeout: Duration) -> Available {
        let started = Instant::now();
        let available = match self.geometry.latency {
            Latency::Normal => self.reader.wait_for(index, timeout),
            Latency::Lowest => self.reader.spin_for(index, timeout),
        };
        self.waited += started.elapsed();
        available
    }

    fn install(&mut self) -> Result<(), EngineError> {
        let roster = Roster::new(
            self.chains.values().cloned().collect(),
            self.spectra.values().cloned().collect(),
            self.programs.clone(),
        );
        self.backend.install(&roster, self.position())?;
        self.chains.values_mut().for_each(|chain| chain.is_priming = false);
        let filters =
            roster.chains.iter().map(|chain| 2.0 * chain.plan.delay().as_secs_f64() * self.geometry.rate.as_f64());
        self.memory = filters.map(|samples| samples as u64).fold(roster.ring_len(&self.geometry) as u64, u64::max);
        let rows: usize = roster.spectra.iter().map(|spectrum| spectrum.plan.most_rows()).sum();
        for Flight { schedule, .. } in &mut self.flights {
            schedule.spans.reserve(rows + roster.spectra.len());
            schedule.rows.reserve(rows);
        }
        (self.roster, self.changed) = (Arc::new(roster), false);
        self.run_up()
    }

    fn feed(&mut self, samples: Range<u64>) -> Result<(), EngineError> {
        let mut index = samples.start;
        while index < samples.end {
            let piece = self.reader.read(index..samples.end);
            self.backend.feed(index, piece)?;
            let (Piece::Data { samples, .. } | Piece::Zeros { samples }) = piece;
            index += samples as u64;
        }
        Ok(())
    }

    fn submit(&mut self, samples: Range<u64>, end: Option<u64>) -> Result<(), EngineError> {
        self.feed(samples.clone())?;
        let slot = self.submitted % self.flights.len();
        let flight = &mut self.flights[slot];
        (flight.is_open, flight.number, flight.end) = (true, self.next_block, end);
        flight.schedule.clear(&self.roster);
        flight.schedule.add_spectra(&self.roster, &mut self.cursors, samples, end);
        let Schedule { ref spans, output_len, .. } = flight.schedule;
        self.backend.submit(&BlockWork { block: self.next_block, spans, output_len, only_priming: false })?;
        self.submitted += 1;
        self.next_block += 1;
        self.silenced = false;
        Ok(())
    }

    fn skip_to(&mut self, block: u64) -> Result<Step<'_>, EngineError> {
        if !std::mem::replace(&mut self.silenced, true) {
            self.backend.silence()?;
        }
        let from = self.position();
        self.next_block = block;
        let to = self.position();
        for spectrum in &self.roster.spectra {
            self.cursors.get_mut(&spectrum.serial).expect("every spectrum has a cursor").skip_to(&spectrum.plan, to);
        }
        Ok(Step::Outage { samples: from..to })
    }

    /// Whether the blocks so far hold all the output of a source that ended at sample `end`.
    fn has_delivered(&self, end: u64) -> bool {
        let chain_is_done = |ChainEntry { plan, .. }: &ChainEntry| {
            plan.filter.outputs(self.next_block).start >= self.geometry.rate.rescale(end, plan.rate()) as i64
        };
        self.roster.chains.iter().all(chain_is_done)
            && self.roster.spectra.iter().all(|spectrum| self.cursors[&spectrum.serial].is_past(&spectrum.plan, end))
    }
}
