//! Ozy or Magister with Mercury, over USB: the steps from a cold radio to a stream.

mod control;
mod device;
mod error;
mod image;
mod intake;
mod loss;
mod reads;
mod settings;

use std::convert::Infallible;
use std::thread;
use std::time::{Duration, Instant};

use control::Control;
use device::{Device, FpgaStep, REQUEST_BYTES};
pub use error::OzyError;
use image::Image;
use intake::Intake;
use ozyd_hpsdr::Registers;
use ozyd_ring::{Closed, Writer};
use reads::Reads;
pub use settings::{FilterBoard, OzySettings};
use tracing::{Span, info, warn};

use crate::source::Driver;
use crate::{Error, Speed};

/// Every wait is cut into steps of this length, with a look at the ring between them.
const STEP: Duration = Duration::from_millis(100);
/// An FX2 with new firmware is given this long to leave the bus, and that long to come back.
const DEPARTURE: Duration = Duration::from_secs(1);
const RETURN: Duration = Duration::from_secs(8);
const FPGA_SETTLING: Duration = Duration::from_secs(1);
/// How long data may take: from a loaded FPGA; from a fresh one, which holds the Atlas bus in reset for 5.6 s; and
/// from one that has been streaming.
const WARM_PATIENCE: Duration = Duration::from_secs(2);
const COLD_PATIENCE: Duration = Duration::from_secs(8);
const RUNNING_PATIENCE: Duration = Duration::from_secs(5);
/// Reads are dropped for this long after the registers are in: they hold older settings, and relays are moving.
const STALE: Duration = Duration::from_millis(100);

struct Ozy {
    registers: Registers,
    firmware: Image,
    fpga: Image,
}

enum Ended {
    Closed,
    Failed(OzyError),
}

impl From<Closed> for Ended {
    fn from(_: Closed) -> Self {
        Self::Closed
    }
}

impl From<OzyError> for Ended {
    fn from(error: OzyError) -> Self {
        Self::Failed(error)
    }
}

impl Driver for Ozy {
    fn run(&self, writer: &mut Writer, _: Speed) -> Result<(), Error> {
        match self.start_and_stream(writer) {
            Err(Ended::Closed) => Ok(()),
            Err(Ended::Failed(error)) => Err(error.into()),
        }
    }
}

impl Ozy {
    fn start_and_stream(&self, writer: &mut Writer) -> Result<Infallible, Ended> {
        let mut device = Device::open()?;
        let fpga;
        if let Some(version) = device.firmware_version() {
            info!("the Ozy has firmware {version} already");
            for error in [self.firmware.hex_records().err(), self.fpga.bytes().err()].into_iter().flatten() {
                if matches!(error, OzyError::BadImage { .. }) {
                    warn!("the next cold start will fail: {error}");
                }
            }
            // Nothing tells whether the FPGA is loaded, except that a loaded one streams.
            match self.stream(&device, writer, WARM_PATIENCE) {
                Err(Ended::Failed(OzyError::NoData | OzyError::NoFrames)) => fpga = self.fpga.bytes()?,
                ended => return ended,
            }
        } else {
            let records = self.firmware.hex_records()?;
            fpga = self.fpga.bytes()?;
            info!("loading the Ozy's firmware");
            device.load_firmware(&records)?;
            device = await_return(writer)?;
        }
        load_fpga(&device, &fpga, writer)?;
        self.stream(&device, writer, COLD_PATIENCE)
    }

    fn stream(&self, device: &Device, writer: &mut Writer, patience: Duration) -> Result<Infallible, Ended> {
        let (control, span) = (Control::default(), Span::current());
        let mut reads = Reads::start(device).map_err(OzyError::while_("queueing reads"))?;
        thread::scope(|scope| {
            let _stop = control.stop_on_drop();
            scope.spawn(|| control.send_registers(device, &self.registers));
            scope.spawn(|| span.in_scope(|| control.poll_mercury(device)));
            receive(&mut reads, &control, writer, patience)
        })
    }
}

fn await_return(writer: &Writer) -> Result<Device, Ended> {
    sleep(DEPARTURE, writer)?;
    let deadline = Instant::now() + RETURN;
    loop {
        // The new device may be there a moment before udev has set its permissions.
        match (Device::open(), Instant::now() < deadline) {
            (Ok(device), _) if device.firmware_version().is_some() => return Ok(device),
            (_, true) => sleep(STEP, writer)?,
            (Ok(_) | Err(OzyError::NoDevice), false) => return Err(OzyError::FirmwareDidNotStart.into()),
            (Err(error), false) => return Err(error.into()),
        }
    }
}

fn load_fpga(device: &Device, image: &[u8], writer: &Writer) -> Result<(), Ended> {
    info!("loading the Ozy's FPGA");
    device.load_fpga(FpgaStep::Begin, &[])?;
    for piece in image.chunks(REQUEST_BYTES) {
        carry_on(writer)?;
        device.load_fpga(FpgaStep::Data, piece)?;
    }
    device.load_fpga(FpgaStep::End, &[])?;
    Ok(sleep(FPGA_SETTLING, writer)?)
}

fn receive(reads: &mut Reads, control: &Control, writer: &mut Writer, patience: Duration) -> Result<Infallible, Ended> {
    let mut intake = Intake::new(writer.ring().layout(), writer.ring().rate().as_f64());
    let (mut fresh_from, mut silence) = (None, Duration::ZERO);
    loop {
        carry_on(writer)?;
        let asked = Instant::now();
        let read = reads.next(STEP, |bytes| {
            let now = Instant::now();
            if control.has_configured() && !bytes.is_empty() && now >= *fresh_from.get_or_insert(now + STALE) {
                intake.take(bytes, now, writer)
            } else {
                Ok(false)
            }
        });
        let had_frames = read.map_err(OzyError::while_("reading samples"))?.transpose()?;
        // Time in which this thread did not run is not the radio's silence.
        silence = if had_frames == Some(true) { Duration::ZERO } else { silence + asked.elapsed().min(STEP) };
        match intake.has_started() {
            true if silence > RUNNING_PATIENCE => return Err(OzyError::FellSilent.into()),
            false if silence > patience && fresh_from.is_some() => return Err(OzyError::NoFrames.into()),
            false if silence > patience => return Err(OzyError::NoData.into()),
            _ => {}
        }
    }
}

fn sleep(duration: Duration, writer: &Writer) -> Result<(), Closed> {
    (0..duration.as_millis() / STEP.as_millis()).try_for_each(|_| {
        thread::sleep(STEP);
        carry_on(writer)
    })
}

fn carry_on(writer: &Writer) -> Result<(), Closed> {
    if writer.is_closed() { Err(Closed) } else { Ok(()) }
}
