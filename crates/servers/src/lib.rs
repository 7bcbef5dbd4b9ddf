//! The servers. Each is an adapter that translates one protocol into calls on [`ozyd_runtime`], and knows nothing else.

mod accept;
mod hpsdr;
mod http;
mod kiwi;
mod messages;
pub mod owner;
mod programs;
mod requests;
mod rigctl;
mod rtl_tcp;
mod servers;
mod soapy;
mod spyserver;
mod tci;
mod tuner;
mod websocket;

pub use http::{headers, query};
pub use servers::{PreparedServers, Servers};
