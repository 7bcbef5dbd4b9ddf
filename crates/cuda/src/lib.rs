//! The CUDA back end. It needs only NVIDIA's driver, and only when it runs; the kernels are in `kernels/`.
#![allow(unsafe_code)]

mod abi;
mod arena;
mod backend;
mod chains;
mod combine;
mod driver;
mod executor;
mod fft;
mod gpu;
mod graph;
mod headphones;
mod host_memory;
mod launched;
mod parking;
pub mod probe;
mod processor;
mod receivers;
mod resident;
mod spectra;
mod stream;
mod timeout;

pub use backend::CudaBackend;
pub use gpu::{Card, Gpu};
pub use launched::LANES;
use ozyd_engine::EngineError;

type Result<T> = std::result::Result<T, EngineError>;
