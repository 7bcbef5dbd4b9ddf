//! The C interface of SoapySDR 0.8, loaded at run time. Only the driver's process comes here.
//!
//! The lists that the library returns are never freed: each is asked for once in a process.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int, c_long, c_longlong, c_void};
use std::ptr::null;
use std::time::Duration;

use super::Result;
use super::gains::Stage;

/// In 0.7, `setupStream` took other arguments.
const NAME: &str = "libSoapySDR.so.0.8";
const RX: c_int = 1;

type Handle = *mut c_void;
type Text = *const c_char;

#[repr(C)]
struct Range {
    minimum: f64,
    maximum: f64,
    step: f64,
}

#[repr(C)]
struct Kwargs {
    size: usize,
    keys: *const Text,
    values: *const Text,
}

#[repr(C)]
struct ArgInfo {
    key: Text,
    value_name_description_units: [Text; 4],
    kind: c_int,
    range: Range,
    option_count: usize,
    options_and_names: [*const Text; 2],
}

macro_rules! functions {
    ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case)]
        pub struct Library { $($name: unsafe extern "C" fn($($argument),*) -> $result,)* }

        impl Library {
            fn open() -> std::result::Result<Self, libloading::Error> {
                // SAFETY: the signatures are those of Device.h in 0.8, and the library is never unloaded.
                unsafe {
                    let library = Box::leak(Box::new(libloading::Library::new(NAME)?));
                    Ok(Self { $($name: *library.get(concat!("SoapySDRDevice_", stringify!($name)).as_bytes())?,)* })
                }
            }
        }
    };
}

functions! {
    lastError() -> Text;
    enumerateStrArgs(Text, *mut usize) -> *const Kwargs;
    makeStrArgs(Text) -> Handle;
    unmake(Handle) -> c_int;
    getHardwareKey(Handle) -> Text;
    getNumChannels(Handle, c_int) -> usize;
    getSettingInfo(Handle, *mut usize) -> *const ArgInfo;
    writeSetting(Handle, Text, Text) -> c_int;
    listAntennas(Handle, c_int, usize, *mut usize) -> *const Text;
    setAntenna(Handle, c_int, usize, Text) -> c_int;
    getSampleRateRange(Handle, c_int, usize, *mut usize) -> *const Range;
    setSampleRate(Handle, c_int, usize, f64) -> c_int;
    getSampleRate(Handle, c_int, usize) -> f64;
    setBandwidth(Handle, c_int, usize, f64) -> c_int;
    getFrequencyRange(Handle, c_int, usize, *mut usize) -> *const Range;
    setFrequency(Handle, c_int, usize, f64, *const Kwargs) -> c_int;
    getFrequency(Handle, c_int, usize) -> f64;
    hasGainMode(Handle, c_int, usize) -> bool;
    setGainMode(Handle, c_int, usize, bool) -> c_int;
    listGains(Handle, c_int, usize, *mut usize) -> *const Text;
    getGainRange(Handle, c_int, usize) -> Range;
    setGain(Handle, c_int, usize, f64) -> c_int;
    getGain(Handle, c_int, usize) -> f64;
    getGainElementRange(Handle, c_int, usize, Text) -> Range;
    setGainElement(Handle, c_int, usize, Text, f64) -> c_int;
    getGainElement(Handle, c_int, usize, Text) -> f64;
    setupStream(Handle, c_int, Text, *const usize, usize, *const Kwargs) -> Handle;
    getStreamMTU(Handle, Handle) -> usize;
    activateStream(Handle, Handle, c_int, c_longlong, usize) -> c_int;
    readStream(Handle, Handle, *const *mut u8, usize, *mut c_int, *mut c_longlong, c_long) -> c_int;
    deactivateStream(Handle, Handle, c_int, c_longlong) -> c_int;
    closeStream(Handle, Handle) -> c_int;
}

/// Calls a function on a [`Device`]'s receiving channel.
macro_rules! on_channel {
    ($device:ident.$name:ident($($argument:expr),*)) => {
        // SAFETY: the device is open, and any pointer among the arguments outlives the call.
        unsafe { ($device.library.$name)($device.handle, RX, $device.channel, $($argument),*) }
    };
}

/// The process then ends when its input does, by which it has time to close the radio.
pub fn ignore_sigterm() {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(libc::SIGTERM, libc::SIG_IGN) };
}

fn c_text(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| format!("{text:?} holds a NUL"))
}

/// `text` has come from the library.
fn owned(text: &Text) -> String {
    // SAFETY: the library ends its strings with a NUL.
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(*text) }.to_string_lossy().into() }
}

/// `call` gives an array from the library, and writes its length.
fn listed<T, U>(call: impl FnOnce(*mut usize) -> *const T, convert: impl Fn(&T) -> U) -> Vec<U> {
    let mut length = 0;
    let first = call(&raw mut length);
    if first.is_null() {
        return Vec::new();
    }
    // SAFETY: the array has so many items.
    unsafe { std::slice::from_raw_parts(first, length) }.iter().map(convert).collect()
}

fn ends(range: &Range) -> [f64; 2] {
    [range.minimum, range.maximum]
}

impl Library {
    pub fn load() -> Result<Self> {
        Self::open().map_err(|cause| format!("SoapySDR 0.8 is not installed ({cause}): install your radio's module"))
    }

    pub fn enumerate(&self) -> Vec<BTreeMap<String, String>> {
        // SAFETY: both arrays of a `Kwargs` have `size` items.
        let pair = |device: &Kwargs, at| unsafe { (owned(&*device.keys.add(at)), owned(&*device.values.add(at))) };
        // SAFETY: the pointers outlive the call.
        let call = |length| unsafe { (self.enumerateStrArgs)(c"".as_ptr(), length) };
        listed(call, |device| (0..device.size).map(|at| pair(device, at)).collect())
    }

    /// What the latest call threw.
    fn failure(&self, doing: &str) -> String {
        // SAFETY: it takes nothing.
        let thrown = owned(&unsafe { (self.lastError)() });
        format!("cannot {doing}: {}", if thrown.is_empty() { "the driver gives no reason" } else { &thrown })
    }
}

/// One receiving channel of an open device.
pub struct Device<'a> {
    library: &'a Library,
    handle: Handle,
    channel: usize,
}

impl<'a> Device<'a> {
    pub fn open(library: &'a Library, arguments: &str, channel: usize) -> Result<Self> {
        // SAFETY: the text outlives the call.
        let handle = unsafe { (library.makeStrArgs)(c_text(arguments)?.as_ptr()) };
        if handle.is_null() {
            let failure = library.failure(&format!("open \"{arguments}\""));
            return Err(format!("{failure}; `ozyd devices` lists the radios that SoapySDR finds"));
        }
        // SAFETY: the device is open.
        let (device, channels) = (Self { library, handle, channel }, unsafe { (library.getNumChannels)(handle, RX) });
        if channel < channels {
            Ok(device)
        } else {
            Err(format!("the radio has {channels} receiving channels, numbered from 0"))
        }
    }

    fn check(&self, status: c_int, doing: &str) -> Result<()> {
        if status == 0 { Ok(()) } else { Err(self.library.failure(doing)) }
    }

    pub fn name(&self) -> String {
        // SAFETY: the device is open.
        owned(&unsafe { (self.library.getHardwareKey)(self.handle) })
    }

    pub fn setting_keys(&self) -> Vec<String> {
        // SAFETY: the device is open, and the pointer outlives the call.
        listed(|length| unsafe { (self.library.getSettingInfo)(self.handle, length) }, |setting| owned(&setting.key))
    }

    pub fn write_setting(&self, key: &str, value: &str) -> Result<()> {
        // SAFETY: the device is open, and the texts outlive the call.
        let status =
            unsafe { (self.library.writeSetting)(self.handle, c_text(key)?.as_ptr(), c_text(value)?.as_ptr()) };
        self.check(status, &format!("set {key} to {value}"))
    }

    pub fn antennas(&self) -> Vec<String> {
        listed(|length| on_channel!(self.listAntennas(length)), owned)
    }

    pub fn set_antenna(&self, name: &str) -> Result<()> {
        self.check(on_channel!(self.setAntenna(c_text(name)?.as_ptr())), "choose the antenna")
    }

    pub fn sample_rates(&self) -> Vec<[f64; 2]> {
        listed(|length| on_channel!(self.getSampleRateRange(length)), ends)
    }

    /// Gives the rate that the radio then has.
    pub fn set_sample_rate(&self, hertz: f64) -> Result<f64> {
        self.check(on_channel!(self.setSampleRate(hertz)), "set the sample rate")?;
        Ok(on_channel!(self.getSampleRate()))
    }

    pub fn set_bandwidth(&self, hertz: f64) -> Result<()> {
        self.check(on_channel!(self.setBandwidth(hertz)), "set the bandwidth")
    }

    pub fn frequencies(&self) -> Vec<[f64; 2]> {
        listed(|length| on_channel!(self.getFrequencyRange(length)), ends)
    }

    /// Gives the frequency that the radio then has.
    pub fn set_frequency(&self, hertz: f64) -> Result<f64> {
        self.check(on_channel!(self.setFrequency(hertz, null())), &format!("tune to {hertz} Hz"))?;
        Ok(on_channel!(self.getFrequency()))
    }

    pub fn switch_agc_off(&self) -> Result<()> {
        let status = if on_channel!(self.hasGainMode()) { on_channel!(self.setGainMode(false)) } else { 0 };
        self.check(status, "switch the radio's AGC off")
    }

    pub fn gain_stages(&self) -> Vec<Stage> {
        let stage = |name: &Text| {
            let Range { minimum, maximum, step } = on_channel!(self.getGainElementRange(*name));
            Stage { name: owned(name), least: minimum, most: maximum, step }
        };
        listed(|length| on_channel!(self.listGains(length)), stage)
    }

    pub fn gain_range(&self) -> [f64; 2] {
        ends(&on_channel!(self.getGainRange()))
    }

    /// Of one stage, or of all together, as in the next.
    pub fn gain(&self, stage: Option<&str>) -> Result<f64> {
        Ok(match stage {
            Some(stage) => on_channel!(self.getGainElement(c_text(stage)?.as_ptr())),
            None => on_channel!(self.getGain()),
        })
    }

    pub fn set_gain(&self, stage: Option<&str>, db: f64) -> Result<()> {
        let status = match stage {
            Some(stage) => on_channel!(self.setGainElement(c_text(stage)?.as_ptr(), db)),
            None => on_channel!(self.setGain(db)),
        };
        self.check(status, "set the gain")
    }

    /// `sample_bytes` must be the size of a sample in `format`.
    pub fn stream(&self, format: &str, sample_bytes: usize) -> Result<Stream<'_>> {
        const MOST_SAMPLES: usize = 1 << 20;
        let (library, name) = (self.library, c_text(format)?);
        // SAFETY: the device is open, and the pointers outlive the call.
        let handle = unsafe { (library.setupStream)(self.handle, RX, name.as_ptr(), &self.channel, 1, null()) };
        if handle.is_null() {
            return Err(library.failure(&format!("stream in the format {format}")));
        }
        // SAFETY: both are open.
        let samples = unsafe { (library.getStreamMTU)(self.handle, handle) }.clamp(1, MOST_SAMPLES);
        let words = vec![0; (samples * sample_bytes).div_ceil(size_of::<u64>())];
        let stream = Stream { device: self, handle, words, samples, sample_bytes };
        // SAFETY: both are open.
        self.check(unsafe { (library.activateStream)(self.handle, handle, 0, 0, 0) }, "start the stream")?;
        Ok(stream)
    }
}

impl Drop for Device<'_> {
    fn drop(&mut self) {
        // SAFETY: it is open, and a stream would borrow it.
        unsafe { (self.library.unmake)(self.handle) };
    }
}

pub struct Stream<'a> {
    device: &'a Device<'a>,
    handle: Handle,
    /// Room for one of the driver's buffers, aligned for any format.
    words: Vec<u64>,
    samples: usize,
    sample_bytes: usize,
}

#[derive(Default)]
pub struct Read<'a> {
    pub bytes: &'a mut [u8],
    pub nanoseconds: Option<i64>,
    /// Samples are missing after these.
    pub has_overflowed: bool,
}

impl Stream<'_> {
    /// It is empty if nothing has come within `timeout`.
    pub fn read(&mut self, timeout: Duration) -> Result<Read<'_>> {
        const TIMEOUT: c_int = -1;
        const CORRUPTION: c_int = -3;
        const OVERFLOW: c_int = -4;
        const HAS_TIME: c_int = 4;
        const END_ABRUPT: c_int = 8;
        let (Device { library, handle, .. }, buffer) = (self.device, self.words.as_mut_ptr().cast::<u8>());
        let (mut flags, mut time, micros) = (0, 0, timeout.as_micros() as c_long);
        // SAFETY: both are open, and the buffer has room for so many samples.
        match unsafe {
            (library.readStream)(*handle, self.handle, &buffer, self.samples, &mut flags, &mut time, micros)
        } {
            TIMEOUT => Ok(Read::default()),
            CORRUPTION | OVERFLOW => Ok(Read { has_overflowed: true, ..Read::default() }),
            code @ ..0 => Err(library.failure(&format!("read samples (error {code})"))),
            count => Ok(Read {
                // SAFETY: these bytes lie within `words`, which stays borrowed.
                bytes: unsafe {
                    std::slice::from_raw_parts_mut(buffer, self.samples.min(count as usize) * self.sample_bytes)
                },
                nanoseconds: (flags & HAS_TIME != 0).then_some(time),
                has_overflowed: flags & END_ABRUPT != 0,
            }),
        }
    }
}

impl Drop for Stream<'_> {
    fn drop(&mut self) {
        let Device { library, handle, .. } = self.device;
        // SAFETY: both are open.
        unsafe {
            (library.deactivateStream)(*handle, self.handle, 0, 0);
            (library.closeStream)(*handle, self.handle);
        }
    }
}
