//! Benchmarks. Each job runs through the engine that the daemon uses, is checked against the reference, and stands
//! beside a baseline measured in the same run.

mod audio;
mod bus;
mod combine;
mod demand;
mod fft;
mod figure;
mod jobs;
mod latency;
mod throughput;
mod usb;
mod workload;

use std::sync::Arc;

pub use demand::Demand;
pub use figure::{Figure, Value};
use ozyd_cuda::{CudaBackend, Gpu};
use ozyd_datasheet::{Failure, Open, open_cpu};
pub use workload::{Bench, Load, Workload};

type Result<T> = std::result::Result<T, Failure>;

/// What is to be measured.
pub struct Machine {
    pub cpu: bool,
    pub gpu: Option<Arc<Gpu>>,
}

impl Machine {
    fn backends(&self) -> Vec<Box<Open<'_>>> {
        self.cpu.then(|| Box::new(open_cpu) as _).into_iter().chain(self.gpu.as_ref().map(on)).collect()
    }
}

fn on(gpu: &Arc<Gpu>) -> Box<Open<'_>> {
    Box::new(|geometry, ring| CudaBackend::open(gpu, geometry, ring))
}

pub struct Section {
    pub name: &'static str,
    pub title: &'static str,
    run: fn(&Machine) -> Result<Vec<Figure>>,
}

pub const SECTIONS: &[Section] = &[
    Section { name: "jobs", title: "Jobs", run: throughput::jobs },
    Section { name: "real", title: "Real 16-bit samples into 100 usb chains", run: throughput::real_input },
    Section { name: "latency", title: "From a read to 16 outputs", run: latency::of_a_read },
    Section { name: "chains", title: "Time against chains, at 1.536 MS/s", run: throughput::against_chains },
    Section { name: "audio", title: "256 demodulators at 1.536 MS/s", run: audio::against_iq },
    Section { name: "crossover", title: "One core against the GPU", run: throughput::crossover },
    Section { name: "combine", title: "rx1 - (0.6 + 0.3j) * rx2", run: combine::against_samples },
    Section { name: "fft", title: "The shared-memory FFT", run: fft::on_the_gpu },
    Section { name: "routes", title: "Round trips across the bus, p50", run: bus::routes },
    Section { name: "usb", title: "The source's thread", run: usb::rx888 },
];

impl Section {
    pub fn measure(&self, machine: &Machine) -> Result<Vec<Figure>> {
        Ok((self.run)(machine)?.into_iter().map(|figure| Figure { section: self.name, ..figure }).collect())
    }
}
