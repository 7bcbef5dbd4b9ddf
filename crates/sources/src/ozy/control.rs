//! The threads that talk to a streaming Ozy.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use ozyd_hpsdr::{Board, ControlFrames, FRAME_BYTES};
use tracing::warn;

use super::device::UsbDevice;
use crate::AdcCapture;
use crate::live::LiveWriter;
use crate::radio::{BandscopeSender, ControlStream, Uplink};

const CONTROL_ENDPOINT: u8 = 0x02;
const BANDSCOPE_ENDPOINT: u8 = 0x84;
const BANDSCOPE_BYTES: usize = 8192;
const BANDSCOPE_PERIOD: Duration = Duration::from_millis(25);
/// The radio holds about six, and each write is a wake-up.
const FRAMES_A_WRITE: usize = 4;
const WRITE_TIMEOUT: Duration = Duration::from_millis(250);
const MERCURY_POLL: Duration = Duration::from_millis(50);
const MERCURY_ATTEMPTS: u32 = 200;

#[derive(Default)]
pub struct ControlFlags {
    configured: AtomicBool,
    stopping: AtomicBool,
}

impl ControlFlags {
    /// Every register has been sent twice, which is more than the radio can have left waiting.
    pub fn has_configured(&self) -> bool {
        self.configured.load(Ordering::Relaxed)
    }

    /// Ends every loop when the guard drops, in a panic too.
    pub fn stop_on_drop(&self) -> impl Drop {
        struct Guard<'a>(&'a AtomicBool);
        impl Drop for Guard<'_> {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }
        Guard(&self.stopping)
    }

    /// Keeps the radio fed with its registers. It never waits for the engine: late audio is left out.
    pub fn send_registers(&self, device: &UsbDevice, uplink: Uplink, feed: &LiveWriter) {
        let mut frames = ControlStream::new(uplink);
        let (period, mut due, mut sent) = (ControlFrames::PERIOD * FRAMES_A_WRITE as u32, Instant::now(), 0usize);
        while !self.stopping.load(Ordering::Relaxed) {
            let write: [_; FRAMES_A_WRITE] = std::array::from_fn(|_| frames.next_frame());
            // A frame is one USB packet, so a write that fails part-way leaves no part of one behind.
            if device.usb.write_bulk(CONTROL_ENDPOINT, write.as_flattened(), WRITE_TIMEOUT)
                == Ok(FRAMES_A_WRITE * FRAME_BYTES)
            {
                sent = sent.saturating_add(FRAMES_A_WRITE);
                self.configured.store(sent >= 2 * frames.cycle_length(), Ordering::Relaxed);
                frames.sent(feed);
            } else {
                // An FPGA that is not ready takes nothing, and needs address 0 first once it is.
                frames.restart();
            }
            let now = Instant::now();
            due = (due + period).max(now);
            thread::sleep(due - now);
        }
    }

    pub fn read_bandscope(&self, device: &UsbDevice, bandscope: &BandscopeSender) {
        let mut bytes = [0; BANDSCOPE_BYTES];
        while !self.stopping.load(Ordering::Relaxed) {
            thread::sleep(BANDSCOPE_PERIOD);
            if device.usb.read_bulk(BANDSCOPE_ENDPOINT, &mut bytes, WRITE_TIMEOUT) == Ok(BANDSCOPE_BYTES)
                && self.has_configured()
            {
                let samples = bytes.as_chunks().0.iter().map(|&word| i16::from_be_bytes(word)).collect();
                bandscope.offer(AdcCapture { adc_rate: Board::Atlas.adc_rate(), samples });
            }
        }
    }

    pub fn poll_mercury(&self, device: &UsbDevice) {
        let mut failures = 0;
        while !self.stopping.load(Ordering::Relaxed) {
            thread::sleep(MERCURY_POLL);
            if self.has_configured() {
                failures = if device.poll_mercury().is_ok() { 0 } else { failures + 1 };
            }
            if failures == MERCURY_ATTEMPTS {
                return warn!(
                    "Mercury does not answer over I2C, so ADC overload cannot be seen: fit Ozy's SCL and SDA jumpers"
                );
            }
        }
    }
}
