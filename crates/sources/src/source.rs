//! What every kind of source has in common.

use std::sync::Arc;

use ozyd_dsp::{Hz, Layout};
use ozyd_ring::Writer;

use crate::{
    CommandSettings, DemoSettings, Error, FileSettings, Handle, HpsdrSettings, OzySettings, Radio, RadioSettings,
    RelaySettings, SettingError, Status,
};

/// A source as the user wrote it. Fields bear the names of their configuration keys, and paths are used as given.
#[derive(Clone, Debug, PartialEq)]
pub enum Settings {
    Ozy(OzySettings),
    Hpsdr(HpsdrSettings),
    File(FileSettings),
    Command(CommandSettings),
    Relay(RelaySettings),
    Demo(DemoSettings),
}

impl Settings {
    /// What a radio on USB and one on the network have in common.
    pub fn radio(&self) -> Option<&RadioSettings> {
        match self {
            Self::Ozy(ozy) => Some(&ozy.radio),
            Self::Hpsdr(hpsdr) => Some(&hpsdr.radio),
            _ => None,
        }
    }

    pub fn radio_mut(&mut self) -> Option<&mut RadioSettings> {
        match self {
            Self::Ozy(ozy) => Some(&mut ozy.radio),
            Self::Hpsdr(hpsdr) => Some(&mut hpsdr.radio),
            _ => None,
        }
    }

    /// Checks the settings and fills in what they leave out. It reads a file's start, but never touches a radio.
    pub fn describe(&self) -> Result<Source, SettingError> {
        match self {
            Self::Ozy(ozy) => ozy.describe(),
            Self::Hpsdr(hpsdr) => hpsdr.describe(),
            Self::File(file) => file.describe(),
            Self::Command(command) => command.describe(),
            Self::Relay(relay) => relay.describe(),
            Self::Demo(demo) => demo.describe(),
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

/// A source that is ready to start.
#[derive(Clone)]
pub struct Source {
    pub layout: Layout,
    pub rate: Hz,
    /// How far from a centre its samples are good, if the front end's own filters end well short of half the rate.
    pub usable_offset: Option<Hz>,
    /// One for each receiver but the spare ones, which come after these. Real input covers 0 to rate / 2 above it.
    pub centers: Vec<Hz>,
    /// The samples that a file holds, give or take its damage. `None` is a source without end.
    pub length: Option<u64>,
    /// Every setting in force besides the rate and the centres, as key and value.
    pub values: Vec<(&'static str, String)>,
    pub(crate) driver: Arc<dyn Driver>,
}

impl Source {
    /// Its spare receivers, headphones and bandscope, if it is a radio.
    pub fn radio(&self) -> Option<&Arc<Radio>> {
        self.driver.radio()
    }

    /// Starts filling `writer`, whose ring must have this source's layout. `name` labels its log lines.
    pub fn start(&self, name: &str, writer: Writer, speed: Speed) -> Result<Handle, Error> {
        assert_eq!(writer.ring().layout(), self.layout);
        for (receiver, &center) in self.centers.iter().enumerate() {
            writer.ring().tune(receiver, 0, Some(center));
        }
        let driver = self.driver.clone();
        Handle::spawn(name, writer, move |writer, status| driver.run(writer, speed, status))
    }
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_map().entry(&"rate", &self.rate).entry(&"centers", &self.centers).entries(self.values.clone()).finish()
    }
}

pub(crate) trait Driver: Send + Sync {
    /// Writes until the input ends or the ring is closed.
    fn run(&self, writer: &mut Writer, speed: Speed, status: &Status) -> Result<(), Error>;

    fn radio(&self) -> Option<&Arc<Radio>> {
        None
    }
}
