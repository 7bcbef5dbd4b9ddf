//! The layouts of WAV and SigMF, without I/O.
//!
//! ozyd describes every recording with one [`sigmf::Metadata`]. It lies beside a SigMF dataset or a source's raw
//! frames as `NAME.sigmf-meta`, and inside a WAV file as its last chunk.

pub mod read;
pub mod sigmf;
pub mod wav;
