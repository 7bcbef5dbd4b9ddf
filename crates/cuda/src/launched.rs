//! Runs steps as kernel launches, with one block uploading, one computing and one downloading.

use std::ops::RangeInclusive;
use std::sync::Arc;

use ozyd_dsp::Geometry;

use crate::Result;
use crate::abi::{Address, Step};
use crate::arena::{Arena, Region};
use crate::executor::Executor;
use crate::graph::Graph;
use crate::host_memory::Pinned;
use crate::stream::{Event, Stream};

/// Blocks in flight, each with its own copy of input and output.
pub const LANES: usize = 3;
/// The lengths that a block's list of steps usually has. Others are launched one by one.
const GRAPH_STEPS: RangeInclusive<usize> = 3..=8;
/// A launch waits inside the driver once about a thousand are queued, so a block waits for itself after this many.
const MOST_QUEUED_STEPS: usize = 128;
/// Up to this size, kernels reach across the bus themselves sooner than a copy could be set up.
const MAPPED_BYTES: usize = 128 << 10;
/// The unpacker's last load may reach this far past the frames.
const SLACK_BYTES: usize = 16;

/// What one block in flight needs.
struct Lane {
    stream: Stream,
    graphs: Vec<Graph>,
    computed: Event,
    done: Event,
    /// On the device, unless kernels use host memory in place.
    input: Option<Region>,
    output: Option<Region>,
    host_output: Pinned,
    output_bytes: usize,
}

pub struct Launched {
    lanes: Vec<Lane>,
    /// Of the block being built.
    input_bytes: usize,
    step_count: usize,
    steps: Vec<Step>,
    finished: usize,
    collected: usize,
    arena: Arc<Arena>,
}

impl Launched {
    pub fn new(arena: &Arc<Arena>, geometry: &Geometry) -> Result<Self> {
        let layout = geometry.layout;
        let input_bytes = (geometry.hop.div_ceil(layout.rows) + 2) * layout.frame_bytes + SLACK_BYTES;
        let lane = |_| {
            Ok(Lane {
                stream: Stream::new()?,
                graphs: arena.gpu.manage_memory(|| GRAPH_STEPS.map(|steps| Graph::new(&arena.gpu, steps)).collect())?,
                computed: Event::new()?,
                done: Event::new()?,
                input: staging(arena, input_bytes)?,
                output: None,
                host_output: Pinned::new(&arena.gpu, 0)?,
                output_bytes: 0,
            })
        };
        let lanes = (0..LANES).map(lane).collect::<Result<_>>()?;
        Ok(Self {
            lanes,
            input_bytes: 0,
            step_count: 0,
            steps: Vec::with_capacity(32),
            finished: 0,
            collected: 0,
            arena: arena.clone(),
        })
    }

    fn lane(&self) -> &Lane {
        &self.lanes[self.finished % LANES]
    }

    /// With no copies there is nothing to overlap, and one stream keeps the order for nothing.
    fn has_copies(&self) -> bool {
        self.lane().input.is_some() || self.lane().output.is_some()
    }

    fn stream(&self) -> &Stream {
        if self.has_copies() { &self.lane().stream } else { &self.lanes[0].stream }
    }

    /// Steps wait here until the block's uploads are queued, so that those need not wait for the block before.
    fn launch_steps(&mut self) -> Result<()> {
        let has_backlog = self.collected < self.finished;
        if has_backlog && self.has_copies() {
            self.stream().wait_for(&self.lanes[(self.finished - 1) % LANES].computed)?;
        }
        let (gpu, stream) = (&self.arena.gpu, self.stream());
        // A graph gains in a backlog. For a lone block, after a sleep, it takes longer than its launches would.
        match self.lane().graphs.iter().find(|graph| has_backlog && graph.steps() == self.steps.len()) {
            Some(graph) => graph.launch(gpu, &self.steps, stream)?,
            None => self.steps.iter().try_for_each(|step| stream.launch(gpu, step))?,
        }
        self.steps.clear();
        Ok(())
    }
}

fn staging(arena: &Arc<Arena>, bytes: usize) -> Result<Option<Region>> {
    (bytes > MAPPED_BYTES && !arena.gpu.card.integrated).then(|| arena.reserve::<u8>(bytes)).transpose()
}

impl Executor for Launched {
    fn depth(&self) -> usize {
        LANES
    }

    fn pause(&mut self) -> Result<()> {
        self.lanes.iter().try_for_each(|lane| lane.stream.synchronize())
    }

    fn prepare(&mut self, _points: usize, output_bytes: usize) -> Result<()> {
        for lane in &mut self.lanes {
            if lane.host_output.bytes < output_bytes {
                lane.host_output = Pinned::new(&self.arena.gpu, output_bytes.next_power_of_two())?;
            }
            lane.output = None;
            lane.output = staging(&self.arena, output_bytes)?;
        }
        Ok(())
    }

    fn input(&mut self, frames: &[u8], mapped: Address) -> Result<Address> {
        let Some(input) = &self.lane().input else { return Ok(mapped) };
        assert!(self.input_bytes + frames.len() + SLACK_BYTES <= input.bytes, "more than a block of input");
        let address = input.at::<u8>(self.input_bytes);
        self.stream().upload(address, frames)?;
        self.input_bytes += frames.len();
        Ok(address)
    }

    fn output(&self) -> Address {
        self.lane().output.as_ref().map_or(self.lane().host_output.address, |output| output.address)
    }

    fn run(&mut self, step: Step) -> Result<()> {
        if self.steps.len() == self.steps.capacity() {
            self.launch_steps()?;
        }
        self.steps.push(step);
        self.step_count += 1;
        if self.step_count.is_multiple_of(MOST_QUEUED_STEPS) {
            self.stream().synchronize()?;
        }
        Ok(())
    }

    fn finish(&mut self, output_bytes: usize) -> Result<()> {
        self.launch_steps()?;
        let (lane, stream) = (self.lane(), self.stream());
        assert!(output_bytes <= lane.host_output.bytes, "more output than was prepared for");
        if self.has_copies() {
            stream.record(&lane.computed)?;
        }
        if let Some(output) = &lane.output {
            // SAFETY: it has the room, and `collect` lends it out only after `done`.
            unsafe { stream.download(lane.host_output.host, output.address, output_bytes) }?;
        }
        stream.record(&lane.done)?;
        self.lanes[self.finished % LANES].output_bytes = output_bytes;
        (self.input_bytes, self.step_count) = (0, 0);
        self.finished += 1;
        Ok(())
    }

    fn collect(&mut self) -> Result<&[f32]> {
        let lane = &self.lanes[self.collected % LANES];
        self.collected += 1;
        lane.done.wait()?;
        // SAFETY: the GPU is done with it, and gets it again only through `&mut self`.
        Ok(unsafe { std::slice::from_raw_parts(lane.host_output.host.cast(), lane.output_bytes / size_of::<f32>()) })
    }
}

impl Drop for Launched {
    fn drop(&mut self) {
        self.lanes.iter().for_each(|lane| lane.stream.drain());
        self.arena.gpu.release_memory(|| self.lanes.iter_mut().for_each(|lane| lane.graphs.clear()));
    }
}
