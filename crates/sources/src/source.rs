//! What every kind of source has in common.

use std::sync::Arc;

use ozyd_dsp::{Hz, Layout};
use ozyd_ring::{Gain, Writer};

use crate::{
    Capabilities, CommandSettings, DemoSettings, Error, FileSettings, FrontEnd, HpsdrSettings, OzySettings,
    RadioSettings, ReceiverId, RelaySettings, Rx888Settings, SettingError, SoapySettings, SourceThread, Status,
};

/// A source as the user wrote it. Fields bear the names of their configuration keys, and paths are used as given.
#[derive(Clone, Debug, PartialEq)]
pub enum Settings {
    Ozy(OzySettings),
    Hpsdr(HpsdrSettings),
    Rx888(Rx888Settings),
    Soapy(SoapySettings),
    File(FileSettings),
    Command(CommandSettings),
    Relay(RelaySettings),
    Demo(DemoSettings),
    /// No user writes this one. It stands in for a source that would deliver this.
    Noise(Input),
}

impl Settings {
    /// What an OpenHPSDR radio on USB and one on the network have in common.
    pub fn radio(&self) -> Option<&RadioSettings> {
        match self {
            Self::Ozy(ozy) => Some(&ozy.radio),
            Self::Hpsdr(hpsdr) => Some(&hpsdr.radio),
            _ => None,
        }
    }

    /// The centres that a radio with a tuner is asked for.
    pub fn centers(&self) -> Option<&[Hz]> {
        match self {
            Self::Soapy(soapy) => Some(&soapy.center),
            _ => Some(&self.radio()?.center),
        }
    }

    /// The sample rate and the centres of a radio with a tuner.
    pub fn tuning_mut(&mut self) -> Option<(&mut Hz, &mut Vec<Hz>)> {
        match self {
            Self::Ozy(OzySettings { radio, .. }) | Self::Hpsdr(HpsdrSettings { radio, .. }) => {
                Some((&mut radio.sample_rate, &mut radio.center))
            }
            Self::Soapy(soapy) => Some((&mut soapy.sample_rate, &mut soapy.center)),
            _ => None,
        }
    }

    /// What it would deliver.
    pub fn describe(&self) -> Result<Input, SettingError> {
        Ok(self.open()?.input)
    }

    /// Checks the settings and fills in what they leave out. It reads a file's start, but never touches a radio.
    pub fn open(&self) -> Result<ReadySource, SettingError> {
        match self {
            Self::Ozy(ozy) => ozy.open(),
            Self::Hpsdr(hpsdr) => hpsdr.open(),
            Self::Rx888(rx888) => rx888.open(),
            Self::Soapy(soapy) => soapy.open(),
            Self::File(file) => file.open(),
            Self::Command(command) => command.open(),
            Self::Relay(relay) => relay.open(),
            Self::Demo(demo) => demo.open(),
            Self::Noise(input) => Ok(crate::noise::like(input)),
        }
    }
}

/// How fast a file or the demo plays. A radio keeps its own pace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speed {
    RealTime,
    /// As fast as the ring takes it, which should be a lossless one.
    FlatOut,
}

/// What a source delivers, with everything filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub layout: Layout,
    pub rate: Hz,
    /// How far from a centre its samples are good, if the front end's own filters end well short of half the rate.
    pub usable_offset: Option<Hz>,
    /// One for each receiver but the spare ones, which come after these. Real input covers 0 to rate / 2 above it.
    pub centers: Vec<Hz>,
    /// The other centres that a recording's receivers have for some of the time, the longest first.
    pub retunes: Vec<(ReceiverId, Hz)>,
    /// The samples that a file holds, give or take its damage. `None` is a source without end.
    pub length: Option<u64>,
    /// Every setting in force besides the rate and the centres, as key and value.
    pub values: Vec<(&'static str, String)>,
    /// As it starts. The ring's timeline has any changes.
    pub gain: Gain,
    /// If it has a [`FrontEnd`].
    pub capabilities: Option<Capabilities>,
}

impl Input {
    /// It has no end, no calibration and no hardware to steer.
    pub(crate) fn new(layout: Layout, rate: Hz, centers: Vec<Hz>, values: Vec<(&'static str, String)>) -> Self {
        let (gain, retunes) = Default::default();
        Self { layout, rate, centers, retunes, values, usable_offset: None, length: None, gain, capabilities: None }
    }
}

/// A source that is ready to start.
#[derive(Clone)]
pub struct ReadySource {
    pub input: Input,
    pub(crate) driver: Arc<dyn Driver>,
}

impl ReadySource {
    pub fn front_end(&self) -> Option<Arc<dyn FrontEnd>> {
        self.driver.front_end()
    }

    /// Starts filling `writer`, whose ring must have this source's layout. `name` labels its log lines.
    pub fn start(&self, name: &str, writer: Writer, speed: Speed) -> Result<SourceThread, Error> {
        assert_eq!(writer.ring().layout(), self.input.layout);
        for (receiver, &center) in self.input.centers.iter().enumerate() {
            writer.ring().tune(receiver, 0, Some(center));
        }
        writer.ring().set_gain(0, self.input.gain);
        let driver = self.driver.clone();
        SourceThread::spawn(name, writer, move |writer, status| driver.run(writer, speed, status))
    }
}

impl std::fmt::Debug for ReadySource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.input.fmt(f)
    }
}

pub(crate) trait Driver: Send + Sync {
    /// Writes until the input ends or the ring is closed.
    fn run(&self, writer: &mut Writer, speed: Speed, status: &Status) -> Result<(), Error>;

    fn front_end(&self) -> Option<Arc<dyn FrontEnd>> {
        None
    }
}
