//! SoapyRemote: calls over TCP, and a stream of packets that the client acknowledges.

mod call;
mod packet;
mod value;

pub use call::{Call, Format, Setup, Transport, decode};
pub use packet::{HEADER_BYTES, Packets};
pub use value::{Value, reply, warning};
