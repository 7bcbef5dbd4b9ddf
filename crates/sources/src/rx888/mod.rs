//! An RX888 MkII, over USB 3: the steps from a cold radio to a stream of real samples.

mod control;
mod device;
mod error;
mod firmware;
mod hardware;
mod intake;
mod settings;
mod stand_in;

use std::convert::Infallible;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use control::{Control, Shared};
use device::{BootRom, UsbDevice};
pub use device::{FoundRx888, list_rx888s};
use error::Rx888Error;
use firmware::Firmware;
use hardware::Amplifier;
use intake::Intake;
use ozyd_diagnostics::RECURRING;
use ozyd_ring::Writer;
pub use settings::Rx888Settings;
pub use stand_in::{Rx888Load, measure_rx888};
use tracing::{Span, info};

use crate::auto_gain::AutoGain;
use crate::live::{self, LiveWriter};
use crate::source::Driver;
use crate::usb::{RadioError, Reads, UsbError};
use crate::{Error, Speed, Status};

/// Every wait is cut into steps of this length, with a look at the ring between them.
const STEP: Duration = Duration::from_millis(100);
/// So many steps are allowed for a radio to come back with its firmware, and for its clock to lock.
const RETURN_STEPS: u32 = 60;
const LOCKING_STEPS: u32 = 10;

struct Rx888(Rx888Settings);

type Ended = live::Ended<Rx888Error>;

impl From<Rx888Error> for Ended {
    fn from(error: Rx888Error) -> Self {
        Self::Down(error)
    }
}

/// Whether the file is whole, and of the kind that an RX888 boots from.
pub fn is_rx888_firmware(path: &Path) -> bool {
    Firmware::read(path).is_ok()
}

impl Driver for Rx888 {
    fn run(&self, writer: &mut Writer, _: Speed, status: &Status) -> Result<(), Error> {
        let mut auto_gain = self.0.auto_gain.then(|| AutoGain::new(Amplifier::steps_db(), self.0.gain_db));
        live::supervise(writer, status, |feed| {
            let device = self.find(feed)?;
            info!(target: RECURRING, "{}", device.identify()?);
            let ended = self.stream(&device, auto_gain.as_mut(), feed);
            device.shut_down();
            if let Err(Ended::Down(Rx888Error::Silent | Rx888Error::Usb(UsbError::Other { .. }))) = ended {
                device.clear_halt();
            }
            ended
        })
    }
}

impl Rx888 {
    /// A radio without firmware cannot say which it is, so any such is loaded while the one that is wanted is missing.
    fn find(&self, feed: &LiveWriter) -> Result<UsbDevice, Ended> {
        let open = || UsbDevice::open(self.0.serial.as_deref());
        let missing = match open() {
            Ok(device) => return Ok(device),
            Err(missing) => missing,
        };
        let boot_rom = BootRom::open()?.ok_or(missing)?;
        let firmware = Firmware::read(self.0.firmware.as_deref().ok_or(Rx888Error::NoFirmware)?)?;
        info!(target: RECURRING, "loading the RX888's firmware");
        boot_rom.load(&firmware)?;
        for _ in 0..RETURN_STEPS {
            feed.sleep(STEP)?;
            // The new device may be there a moment before udev has set its permissions.
            if let outcome @ (Ok(_) | Err(Rx888Error::SlowLink)) = open() {
                return Ok(outcome?);
            }
        }
        Ok(open()
            .map_err(|error| if let Rx888Error::NoDevice = error { Rx888Error::FirmwareDidNotStart } else { error })?)
    }

    fn stream(
        &self,
        device: &UsbDevice,
        mut auto_gain: Option<&mut AutoGain>,
        feed: &LiveWriter,
    ) -> Result<Infallible, Ended> {
        let (settings, ring) = (&self.0, feed.ring());
        let amplifier = Amplifier::nearest(auto_gain.as_ref().map_or(settings.gain_db, |auto| auto.gain_db()));
        device.set_up(settings, amplifier).map_err(Rx888Error::while_("setting the radio up"))?;
        await_lock(device, feed)?;
        let (index, queue) = (ring.totals().samples, intake::queue(ring.rate()));
        ring.set_gain(index, settings.gain(amplifier));
        auto_gain.iter_mut().for_each(|auto_gain| auto_gain.applied(index));
        let mut reads = Reads::start(&device.usb, queue).map_err(|cause| match cause {
            rusb::Error::NoMem => {
                Rx888Error::NoUsbMemory { megabytes: (queue.reads * queue.read_bytes).div_ceil(1 << 20) }
            }
            cause => Rx888Error::while_("queueing reads")(cause),
        })?;
        device.start().map_err(Rx888Error::while_("starting the stream"))?;

        let (shared, span) = (&Shared::default(), Span::current());
        thread::scope(|scope| {
            let (_stop, stopped) = crossbeam_channel::bounded(0);
            let control = Control { device, settings, auto_gain, shared };
            let control = scope.spawn(move || span.in_scope(|| control.run(feed, &stopped)));
            let (mut intake, mut silence) = (Intake::new(ring.rate(), shared), Duration::ZERO);
            while !control.is_finished() {
                feed.carry_on()?;
                let asked = Instant::now();
                let take = |buffer: &mut _, length| intake.take(buffer, length, Instant::now(), feed).map(|()| length);
                let length = reads.next(STEP, take).map_err(Rx888Error::while_("reading samples"))?.transpose()?;
                // Time in which this thread did not run is not the radio's silence.
                silence = if length > Some(0) { Duration::ZERO } else { silence + asked.elapsed().min(STEP) };
                if silence > live::SILENCE {
                    return Err(Rx888Error::Silent.into());
                }
            }
            Err(control.join().expect("it does not panic").expect_err("it has not been told to stop").into())
        })
    }
}

fn await_lock(device: &UsbDevice, feed: &LiveWriter) -> Result<(), Ended> {
    for _ in 0..LOCKING_STEPS {
        if device.is_locked().map_err(Rx888Error::while_("asking the sample clock"))? {
            return Ok(());
        }
        feed.sleep(STEP)?;
    }
    Err(Rx888Error::Unlocked.into())
}
