//! A card's own limits, for `ozyd bench` to judge the engine by: the bus, each route across it, and cuFFT.

use std::ffi::c_int;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cust::sys::CUstream;
use libloading::Library;
use ozyd_dsp::Complex32;
use ozyd_dsp::combine::Program;
use ozyd_engine::EngineError;

use crate::abi::{self, Address, Step};
use crate::arena::{Arena, Region};
use crate::combine::Combiner;
use crate::executor::Executor;
use crate::fft::{Ffts, Pass};
use crate::host_memory::Pinned;
use crate::resident::Resident;
use crate::stream::Stream;
use crate::{Gpu, LANES, Result, parking};

/// The median time of `work`, after a run to warm up.
fn median(runs: usize, mut work: impl FnMut() -> Result<()>) -> Result<Duration> {
    let mut times = time_each(runs + 1, &mut work)?.split_off(1);
    times.sort_unstable();
    Ok(times[runs / 2])
}

fn time_each(runs: usize, mut work: impl FnMut() -> Result<()>) -> Result<Vec<Duration>> {
    let timed = |_| {
        let start = Instant::now();
        work().map(|()| start.elapsed())
    };
    (0..runs).map(timed).collect()
}

/// Bytes a second.
#[derive(Clone, Copy, Debug)]
pub struct BusRates {
    pub upload: f64,
    pub download: f64,
    /// Each way, with both at once.
    pub two_way: f64,
}

#[derive(Clone, Copy, Debug)]
pub enum Route {
    /// Upload, launch, download.
    Copy,
    /// One launch that reads and writes host memory.
    Mapped,
    /// A post to the resident kernel.
    Resident,
}

/// Two buffers on each side of the bus.
pub struct Bus {
    streams: [Stream; 2],
    host: [Pinned; 2],
    device: [Region; 2],
    arena: Arc<Arena>,
}

impl Bus {
    const BYTES: usize = 128 << 20;

    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let arena = Arena::new(gpu)?;
        let host = [Pinned::new(gpu, Self::BYTES)?, Pinned::new(gpu, Self::BYTES)?];
        let device = [arena.reserve::<u8>(Self::BYTES)?, arena.reserve::<u8>(Self::BYTES)?];
        // SAFETY: the buffer is this long, and nothing else has it yet.
        let bytes = unsafe { std::slice::from_raw_parts_mut(host[0].host, Self::BYTES) };
        bytes.iter_mut().zip(0u32..).for_each(|(byte, n)| *byte = (n.wrapping_mul(2_654_435_761) >> 13) as u8);
        Ok(Self { streams: [Stream::new()?, Stream::new()?], host, device, arena })
    }

    fn host_bytes(&self, buffer: usize, bytes: usize) -> &[u8] {
        assert!(bytes <= Self::BYTES);
        // SAFETY: the buffer is long enough, and callers hold the slice only while nothing writes there.
        unsafe { std::slice::from_raw_parts(self.host[buffer].host, bytes) }
    }

    fn upload(&self, stream: &Stream, bytes: usize) -> Result<()> {
        stream.upload(self.device[0].address, self.host_bytes(0, bytes))
    }

    fn download(&self, stream: &Stream, bytes: usize) -> Result<()> {
        // SAFETY: the buffer is long enough, and is read only after a wait for the stream.
        unsafe { stream.download(self.host[1].host, self.device[1].address, bytes.min(Self::BYTES)) }
    }

    pub fn rates(&self) -> Result<BusRates> {
        let rate = |up: bool, down: bool| {
            let time = median(9, || {
                up.then(|| self.upload(&self.streams[0], Self::BYTES)).transpose()?;
                down.then(|| self.download(&self.streams[1], Self::BYTES)).transpose()?;
                self.streams.iter().try_for_each(Stream::spin_until_idle)
            });
            time.map(|time| Self::BYTES as f64 / time.as_secs_f64())
        };
        Ok(BusRates { upload: rate(true, false)?, download: rate(false, true)?, two_way: rate(true, true)? })
    }

    /// The least time a block that its copies take, with no kernel between them. It is the best of many rounds, with
    /// the two directions sharing streams and apart, and with buffers as few and as warm as an engine's can be.
    pub fn least_time(&self, up: usize, down: usize) -> Result<Duration> {
        const BLOCKS: usize = 200;
        const ROUNDS: usize = 7;
        assert!(LANES * up.max(down) <= Self::BYTES);
        let streams = (0..2 * LANES).map(|_| Stream::new()).collect::<Result<Vec<_>>>()?;
        let round = |apart: usize| {
            for lane in (0..LANES).cycle().take(BLOCKS) {
                streams[lane]
                    .upload(self.device[0].at::<u8>(lane * up), &self.host_bytes(0, LANES * up)[lane * up..][..up])?;
                let from = self.device[1].at::<u8>(lane * down);
                // SAFETY: the buffer is long enough, and nothing reads it before the wait below.
                unsafe { streams[lane + apart].download(self.host[1].host.add(lane * down), from, down) }?;
            }
            streams.iter().try_for_each(Stream::spin_until_idle)
        };
        let times = [time_each(ROUNDS, || round(0))?, time_each(ROUNDS, || round(LANES))?].concat();
        Ok(times.into_iter().fold(Duration::MAX, Duration::min) / BLOCKS as u32)
    }

    /// The times that `bytes` take from host memory, through a kernel, back to host memory.
    pub fn round_trips(&self, route: Route, bytes: usize, runs: usize) -> Result<Vec<Duration>> {
        let (gpu, stream, threads) = (&self.arena.gpu, &self.streams[0], abi::MOST_THREADS);
        let copy = |from: Address, to: Address| {
            Step::new(abi::Copy { from, to, count: bytes as u64 / 16 }, (bytes / 16).div_ceil(threads), threads, 0)
        };
        let across = copy(self.host[0].address, self.host[1].address);
        // SAFETY: the buffer is long enough, and the GPU is idle.
        unsafe { self.host[1].host.write_bytes(0, bytes.min(Self::BYTES)) };
        let times = match route {
            Route::Copy => time_each(runs, || {
                self.upload(stream, bytes)?;
                stream.launch(gpu, &copy(self.device[0].address, self.device[1].address))?;
                self.download(stream, bytes)?;
                stream.spin_until_idle()
            }),
            Route::Mapped => time_each(runs, || stream.launch(gpu, &across).and_then(|()| stream.spin_until_idle())),
            Route::Resident => {
                let mut resident = Resident::new(&self.arena)?;
                resident.prepare(bytes, 0)?;
                time_each(runs, || {
                    let _unparked = parking::hold_off()?;
                    resident.run(across)?;
                    resident.finish(0)?;
                    resident.collect().map(|_| ())
                })
            }
        }?;
        if self.host_bytes(0, bytes) != self.host_bytes(1, bytes) {
            return Err(EngineError(format!("{bytes} bytes came back changed by the {route:?} route")));
        }
        Ok(times)
    }
}

/// The time from launching `program` to its end, and its result. `receivers` lie one after another.
pub fn combine_time(
    gpu: &Arc<Gpu>,
    program: &Program,
    receivers: &[Complex32],
    samples: usize,
) -> Result<(Duration, Vec<Complex32>)> {
    let arena = Arena::new(gpu)?;
    let (rings, combiner) = (arena.zeros::<Complex32>(receivers.len() + samples)?, Combiner::new(&arena, program)?);
    arena.stream.upload(rings.address, receivers)?;
    let step = combiner.step(rings.address, samples, receivers.len() / samples, 0, samples);
    let time = median(15, || arena.stream.launch(gpu, &step).and_then(|()| arena.stream.spin_until_idle()))?;
    Ok((time, arena.stream.read(rings.at::<Complex32>(receivers.len()), samples)?))
}

/// One batch of transforms, by our kernel and by cuFFT.
pub struct FftTimes {
    pub ours: Duration,
    /// Where cuFFT is installed.
    pub cufft: Option<Duration>,
    /// Our transform of the batch's last line.
    pub last_line: Vec<Complex32>,
}

/// Transforms `lines` of `size` points in device memory. The input is `pattern`, over and over.
pub fn fft_times(gpu: &Arc<Gpu>, pattern: &[Complex32], size: usize, lines: usize) -> Result<FftTimes> {
    let (arena, points) = (Arena::new(gpu)?, size * lines);
    let (input, output, stream) =
        (arena.reserve::<Complex32>(points)?, arena.zeros::<Complex32>(points)?, &arena.stream);
    for start in (0..points).step_by(pattern.len()) {
        stream.upload(input.at::<Complex32>(start), &pattern[..pattern.len().min(points - start)])?;
    }
    let time = |launch: &dyn Fn() -> Result<()>| {
        median(9, || (0..10).try_for_each(|_| launch()).and_then(|()| stream.spin_until_idle())).map(|time| time / 10)
    };
    let pass = Pass::new(&gpu.card, Ffts::default().get(&arena, size)?, lines, 0);
    let step = pass.step(1, input.address, points, 0, output.address);
    let ours = time(&|| stream.launch(gpu, &step))?;
    let last_line = stream.read(output.at::<Complex32>(points - size), size)?;
    let cufft = CuFft::plan(size, lines, stream).map(|plan| time(&|| plan.forward(input.address, output.address)));
    Ok(FftTimes { ours, cufft: cufft.transpose()?, last_line })
}

/// A plan of NVIDIA's library, which is a baseline and never a dependency.
struct CuFft {
    library: Library,
    plan: c_int,
}

impl CuFft {
    const COMPLEX_TO_COMPLEX: c_int = 0x29;
    const FORWARD: c_int = -1;

    fn plan(size: usize, lines: usize, stream: &Stream) -> Option<Self> {
        let mut plan = 0;
        // SAFETY: the signatures are those of cufft.h, unchanged across these versions.
        unsafe {
            let library = ["libcufft.so.12", "libcufft.so.11"].into_iter().find_map(|name| Library::new(name).ok())?;
            let make =
                *library.get::<unsafe extern "C" fn(*mut c_int, c_int, c_int, c_int) -> c_int>(b"cufftPlan1d").ok()?;
            let set_stream = *library.get::<unsafe extern "C" fn(c_int, CUstream) -> c_int>(b"cufftSetStream").ok()?;
            let made = make(&mut plan, size as c_int, Self::COMPLEX_TO_COMPLEX, lines as c_int) == 0;
            made.then(|| Self { library, plan }).filter(|_| set_stream(plan, stream.raw()) == 0)
        }
    }

    fn forward(&self, input: Address, output: Address) -> Result<()> {
        // SAFETY: the signature is that of cufft.h, and both buffers hold the plan's batch.
        let status = unsafe {
            let execute =
                self.library.get::<unsafe extern "C" fn(c_int, Address, Address, c_int) -> c_int>(b"cufftExecC2C");
            execute.map_or(-1, |execute| execute(self.plan, input, output, Self::FORWARD))
        };
        if status == 0 { Ok(()) } else { Err(EngineError(format!("cuFFT failed with status {status}"))) }
    }
}

impl Drop for CuFft {
    fn drop(&mut self) {
        // SAFETY: the signature is that of cufft.h, and the plan is not used again.
        unsafe {
            self.library.get::<unsafe extern "C" fn(c_int) -> c_int>(b"cufftDestroy").map(|destroy| destroy(self.plan))
        }
        .ok();
    }
}
