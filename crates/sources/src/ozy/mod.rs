//! Ozy or Magister with Mercury, over USB: the steps from a cold radio to a stream.

mod control;
mod device;
mod error;
mod image;
mod intake;
mod settings;

use std::convert::Infallible;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use control::ControlFlags;
pub use device::list_ozys;
use device::{FpgaStep, REQUEST_BYTES, UsbDevice};
use error::OzyError;
use image::Image;
use intake::Intake;
use ozyd_diagnostics::RECURRING;
use ozyd_hpsdr::{Board, FRAME_BYTES, Protocol};
use ozyd_ring::Writer;
pub use settings::OzySettings;
use tracing::{Span, debug, info, warn};

use crate::FrontEnd;
use crate::live::{self, LiveWriter};
use crate::radio::RateCheck;
use crate::source::Driver;
use crate::usb::{Queue, RadioError, Reads};
use crate::{Error, Radio, Speed, Status};

/// It holds 168 ms of one receiver at 384 kHz, where the radio's FIFO holds 2.6 ms.
const QUEUE: Queue = Queue { endpoint: 0x86, reads: 32, read_bytes: 16 << 10 };
/// Every wait is cut into steps of this length, with a look at the ring between them.
const STEP: Duration = Duration::from_millis(100);
/// An FX2 with new firmware is given this long to leave the bus, and that long to come back.
const DEPARTURE: Duration = Duration::from_secs(1);
const RETURN: Duration = Duration::from_secs(8);
const FPGA_SETTLING: Duration = Duration::from_secs(1);
/// How long data may take: from a loaded FPGA, and from a fresh one, which holds the Atlas bus in reset for 5.6 s.
const WARM_PATIENCE: Duration = Duration::from_secs(2);
const COLD_PATIENCE: Duration = Duration::from_secs(8);
/// Reads are dropped for this long after the registers are in: they hold older settings, and relays are moving.
const STALE: Duration = Duration::from_millis(100);

struct Ozy {
    radio: Arc<Radio>,
    firmware: Image,
    fpga: Image,
}

type Ended = live::Ended<OzyError>;

impl From<OzyError> for Ended {
    fn from(error: OzyError) -> Self {
        Self::Down(error)
    }
}

impl Driver for Ozy {
    fn run(&self, writer: &mut Writer, _: Speed, status: &Status) -> Result<(), Error> {
        live::supervise(writer, status, |feed| self.start_and_stream(feed))
    }

    fn front_end(&self) -> Option<Arc<dyn FrontEnd>> {
        Some(self.radio.clone())
    }
}

impl Ozy {
    fn start_and_stream(&self, feed: &LiveWriter) -> Result<Infallible, Ended> {
        let mut device = UsbDevice::open()?;
        let fpga;
        if let Some(version) = device.firmware_version() {
            debug!("the Ozy has firmware {version} already");
            for error in [self.firmware.hex_records().err(), self.fpga.bytes().err()].into_iter().flatten() {
                if matches!(error, OzyError::BadImage { .. }) {
                    warn!("the next cold start will fail: {error}");
                }
            }
            // Nothing tells whether the FPGA is loaded, except that a loaded one streams.
            match self.stream(&device, feed, WARM_PATIENCE) {
                Err(Ended::Down(OzyError::NoData | OzyError::NoFrames)) => fpga = self.fpga.bytes()?,
                ended => return ended,
            }
        } else {
            let records = self.firmware.hex_records()?;
            fpga = self.fpga.bytes()?;
            info!(target: RECURRING, "loading the Ozy's firmware");
            device.load_firmware(&records)?;
            device = await_return(feed)?;
        }
        load_fpga(&device, &fpga, feed)?;
        self.stream(&device, feed, COLD_PATIENCE)
    }

    fn stream(&self, device: &UsbDevice, feed: &LiveWriter, patience: Duration) -> Result<Infallible, Ended> {
        let (control, span) = (ControlFlags::default(), Span::current());
        let uplink = self.radio.connect(Board::Atlas, Protocol::One, feed.ring()).map_err(OzyError::Setting)?;
        let mut reads = Reads::start(&device.usb, QUEUE).map_err(OzyError::while_("queueing reads"))?;
        thread::scope(|scope| {
            let _stop = control.stop_on_drop();
            scope.spawn(|| control.send_registers(device, uplink, feed));
            if self.radio.bandscope.is_wanted() {
                scope.spawn(|| control.read_bandscope(device, &self.radio.bandscope));
            }
            scope.spawn(|| span.in_scope(|| control.poll_mercury(device)));
            receive(&mut reads, &control, feed, patience)
        })
    }
}

fn await_return(feed: &LiveWriter) -> Result<UsbDevice, Ended> {
    feed.sleep(DEPARTURE)?;
    let deadline = Instant::now() + RETURN;
    loop {
        // The new device may be there a moment before udev has set its permissions.
        match (UsbDevice::open(), Instant::now() < deadline) {
            (Ok(device), _) if device.firmware_version().is_some() => return Ok(device),
            (_, true) => feed.sleep(STEP)?,
            (Ok(_) | Err(OzyError::NoDevice), false) => return Err(OzyError::FirmwareDidNotStart.into()),
            (Err(error), false) => return Err(error.into()),
        }
    }
}

fn load_fpga(device: &UsbDevice, image: &[u8], feed: &LiveWriter) -> Result<(), Ended> {
    info!(target: RECURRING, "loading the Ozy's FPGA");
    device.load_fpga(FpgaStep::Begin, &[])?;
    for piece in image.chunks(REQUEST_BYTES) {
        feed.carry_on()?;
        device.load_fpga(FpgaStep::Data, piece)?;
    }
    device.load_fpga(FpgaStep::End, &[])?;
    Ok(feed.sleep(FPGA_SETTLING)?)
}

fn receive(
    reads: &mut Reads,
    control: &ControlFlags,
    feed: &LiveWriter,
    patience: Duration,
) -> Result<Infallible, Ended> {
    let mut intake = Intake::new(feed.ring().layout(), feed.ring().rate().as_f64());
    let (mut fresh_from, mut silence) = (None, Duration::ZERO);
    let (mut rate, mut frames) = (RateCheck::new(feed.ring().rate()), 0.0);
    let rows = feed.ring().layout().rows as f64;
    loop {
        feed.carry_on()?;
        let asked = Instant::now();
        let read = reads.next(STEP, |buffer, length| {
            let (bytes, now) = (&buffer[..length], Instant::now());
            if !control.has_configured() || bytes.is_empty() || now < *fresh_from.get_or_insert(now + STALE) {
                return Ok(false);
            }
            frames += bytes.len() as f64 / FRAME_BYTES as f64;
            match rate.judge(now, frames * rows) {
                Ok(true) => Ok(intake.take(bytes, now, feed)?),
                Ok(false) => Ok(true),
                Err(wrong) => Err(Ended::Down(OzyError::WrongRate(wrong))),
            }
        });
        let had_frames = read.map_err(OzyError::while_("reading samples"))?.transpose()?;
        // Time in which this thread did not run is not the radio's silence.
        silence = if had_frames == Some(true) { Duration::ZERO } else { silence + asked.elapsed().min(STEP) };
        match intake.has_started() {
            true if silence > live::SILENCE => return Err(OzyError::FellSilent.into()),
            false if silence > patience && fresh_from.is_some() => return Err(OzyError::NoFrames.into()),
            false if silence > patience => return Err(OzyError::NoData.into()),
            _ => {}
        }
    }
}
