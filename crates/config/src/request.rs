//! What a client asks for while the daemon runs.

use std::time::Duration;

use ozyd_audio::{Mode, Settings};
use ozyd_dsp::{Hz, PlanError};
use ozyd_outputs::{Format, Framing};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::{Mistake, Result};
use crate::table::Table;
use crate::value::Value;
use crate::{Rewind, chain};

const KEYS: &[&str] = &["source", "receiver", "frequency", "mode", "format", "start", "history", "pace"];
const VIEW_KEYS: &[&str] = &["span", "pixels", "interval"];

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// `None` is whichever covers the frequency, and likewise `receiver`.
    pub source: Option<String>,
    pub receiver: Option<String>,
    /// A chain's, or the middle of a view.
    pub frequency: Hz,
    pub wanted: Wanted,
    pub format: Format,
    /// A raw client cannot be told what it missed, so it is given up if it falls behind. It hears silence in an outage.
    pub framing: Framing,
    /// The stream id in its frames.
    pub id: u32,
    /// `None` starts with the next block.
    pub rewind: Option<Rewind>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wanted {
    Chain(Settings),
    View(View),
}

/// Rows of a spectrum, cut to the size of a screen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct View {
    pub span: Hz,
    pub pixels: u32,
    pub interval: Duration,
}

impl Request {
    /// On any receiver, with stream id 0.
    pub fn new(frequency: Hz, wanted: Wanted, format: Format, framing: Framing) -> Self {
        Self { source: None, receiver: None, frequency, wanted, format, framing, id: 0, rewind: None }
    }

    /// From keys and values as a query has them: the configuration's, with a comma between a passband's ends.
    pub fn parse(pairs: &[(String, String)], framing: Framing) -> std::result::Result<Self, PlanError> {
        let text = |text: &str| Spanned::new(0..0, DeValue::String(text.to_owned().into()));
        let mut entries = DeTable::new();
        for (key, typed) in pairs {
            let ends = || typed.trim_matches(['[', ']']).split(',').map(text).collect();
            let value = if key == "passband" { Spanned::new(0..0, DeValue::Array(ends())) } else { text(typed) };
            if entries.insert(Spanned::new(0..0, key.into()), value).is_some() {
                return Err(PlanError::new("request", format!("`{key:.60}` is given twice"), "give each key once"));
            }
        }
        Self::read(&Table { entries: &entries, span: 0..0, common: KEYS }, framing).map_err(Mistake::unlocated)
    }

    fn read(table: &Table, framing: Framing) -> Result<Self> {
        let wanted = if table.optional("mode", Value::literal)?.is_some_and(|mode| mode.eq_ignore_ascii_case("view")) {
            table.allow(VIEW_KEYS)?;
            Wanted::View(View {
                span: table.required("span", "384000")?.frequency()?,
                pixels: table.optional("pixels", Value::whole)?.unwrap_or(1024),
                interval: table.optional("interval", Value::duration)?.unwrap_or(Duration::from_millis(100)),
            })
        } else {
            table.allow(chain::SETTINGS)?;
            Wanted::Chain(chain::settings(table)?)
        };
        let formats: Vec<_> = wanted.formats().iter().map(|&format| (format.name(), format)).collect();
        let format = table.optional("format", |value| value.choice(&formats))?.unwrap_or(formats[0].1);
        Ok(Self {
            source: table.optional("source", Value::literal)?,
            receiver: table.optional("receiver", Value::literal)?,
            rewind: Rewind::read(table)?,
            ..Self::new(table.required("frequency", "7074000")?.frequency()?, wanted, format, framing)
        })
    }
}

impl Wanted {
    /// Those that suit it, the default first.
    pub fn formats(&self) -> &'static [Format] {
        match self {
            Self::Chain(settings) if settings.mode == Mode::Iq => &[Format::Cf32, Format::Cs16, Format::Cu8],
            Self::Chain(_) => &[Format::F32, Format::S16, Format::Ulaw],
            Self::View(_) => &[Format::U8, Format::F32],
        }
    }
}
