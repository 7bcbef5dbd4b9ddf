//! What differs between the two protocols while a radio streams.

mod captures;
mod protocol1;
mod protocol2;

use std::io;

pub use protocol1::Protocol1Link;
pub use protocol2::Protocol2Link;

use super::Ended;
use super::intake::{Intake, PacketLayout};
use super::socket::RadioSocket;
use crate::live::LiveWriter;

pub trait RadioLink {
    fn wire(&self) -> PacketLayout;
    /// Says it twice, in case a packet is lost.
    fn stop(&mut self, socket: &RadioSocket) -> io::Result<()>;
    /// Sends every setting, and then the command to stream.
    fn start(&mut self, socket: &RadioSocket, feed: &LiveWriter) -> Result<(), Ended>;
    /// Repeats the settings, and the start until it has worked, and keeps the radio fed.
    /// `audio_due` is at 48 kHz; returns how much of it has been dealt with.
    fn tend(&mut self, socket: &RadioSocket, feed: &LiveWriter, audio_due: usize) -> io::Result<usize>;
    /// `port` is the sender's, counted from the discovery port.
    fn receive(&mut self, port: u16, packet: &[u8], intake: &mut Intake);
}
