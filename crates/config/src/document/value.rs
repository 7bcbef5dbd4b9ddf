//! One TOML value, read as the type that its key wants.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use ozyd_dsp::Hz;
use ozyd_outputs::file::MAX_PATH_BYTES;
use ozyd_spots::HamBand;
use strum::VariantNames;
use toml::Spanned;
use toml::de::DeValue;

use crate::error::{Mistake, Result, suggest};
use crate::quantity::{self, QuantityError};

#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub key: &'a str,
    pub value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Value<'a> {
    pub fn mistake(self, cause: impl Into<String>, fix: impl Into<String>) -> Mistake {
        Mistake::new(self.value.span(), cause, fix)
    }

    pub(super) fn expected(self, what: &str) -> Mistake {
        let found = self.value.get_ref().type_str();
        self.mistake(format!("`{}` cannot be this {found}", self.key), format!("write {what}"))
    }

    /// A list's items, or the value alone.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let items = self.value.get_ref().as_array().map_or(std::slice::from_ref(self.value), |array| array);
        items.iter().map(move |value| Self { value, ..self })
    }

    pub fn text(self) -> Result<&'a str> {
        self.value.get_ref().as_str().ok_or_else(|| self.expected("text in quotes"))
    }

    pub fn boolean(self) -> Result<bool> {
        self.value.get_ref().as_bool().ok_or_else(|| self.expected("true or false, without quotes"))
    }

    /// Text as it stands, or a number as text.
    pub fn literal(self) -> Result<String> {
        match self.value.get_ref() {
            DeValue::String(text) => Ok(text.trim().into()),
            DeValue::Integer(number) => Ok(number.to_string()),
            DeValue::Float(number) => Ok(number.as_str().into()),
            _ => Err(self.expected("a number, or text in quotes")),
        }
    }

    pub fn whole<T: FromStr>(self) -> Result<T> {
        let text = self.literal()?;
        let mistake = |_| self.mistake(format!("`{}` cannot be {text:.60}", self.key), "write a whole number in range");
        text.replace(|c: char| c.is_whitespace() || c == '_', "").trim_end_matches(".0").parse().map_err(mistake)
    }

    fn quantity<T>(self, parse: fn(&str) -> std::result::Result<T, QuantityError>) -> Result<T> {
        parse(&self.literal()?).map_err(|error| self.mistake(error.cause, error.fix))
    }

    pub fn frequency(self) -> Result<Hz> {
        self.quantity(quantity::frequency)
    }

    /// A frequency for a radio, which could tune to the few hertz that a forgotten unit makes of it.
    pub fn on_the_air(self) -> Result<Hz> {
        let frequency = self.frequency()?;
        if Hz::ZERO < frequency && frequency < Hz::new(1000) && !self.literal()?.ends_with(char::is_alphabetic) {
            let fix = format!("{} \"{} MHz\"?", quantity::FORGOTTEN_UNIT, frequency.as_f64());
            return Err(self.mistake(format!("no antenna hears {frequency}"), fix));
        }
        Ok(frequency)
    }

    pub fn ppm(self) -> Result<f64> {
        self.quantity(quantity::ppm)
    }

    pub fn duration(self) -> Result<Duration> {
        self.quantity(quantity::duration)
    }

    pub fn bytes(self) -> Result<u64> {
        self.quantity(quantity::bytes)
    }

    pub fn decibels(self) -> Result<f64> {
        self.quantity(quantity::decibels)
    }

    pub fn time(self) -> Result<Timestamp> {
        let text = self.value.get_ref().as_datetime().map_or_else(|| self.literal(), |time| Ok(time.to_string()))?;
        let fix = "write the date, the time and its zone, as in \"2026-01-01T00:00:00Z\"";
        text.parse().map_err(|_| self.mistake(format!("\"{text:.60}\" is not a time with a zone"), fix))
    }

    /// A time in a query: one before `now`, or a date. Without a zone it is UTC, as every time in a log is.
    pub fn moment(self, now: Timestamp) -> Result<Timestamp> {
        let text = self.literal()?;
        let in_utc = || TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
        let ago = || now.checked_sub(quantity::duration(text.trim_start_matches('-')).ok()?).ok();
        let fix = "write a time ago, such as 1h, or one in UTC, such as 2026-01-02 or 2026-01-02T03:04:05Z";
        let time = self.time().ok().or_else(in_utc).or_else(ago);
        time.ok_or_else(|| self.mistake(format!("`{}` cannot be \"{text:.60}\"", self.key), fix))
    }

    /// The folder that the path starts from, and the rest. `~/` is the home folder.
    pub fn path_parts(self, folder: &Path) -> Result<(PathBuf, &'a str)> {
        let text = self.text()?;
        if text.len() > MAX_PATH_BYTES {
            return Err(self.mistake(format!("this path is over the limit of {MAX_PATH_BYTES} bytes"), "shorten it"));
        }
        Ok(text
            .strip_prefix("~/")
            .and_then(|rest| Some((std::env::home_dir()?, rest)))
            .unwrap_or((folder.into(), text)))
    }

    pub fn path(self, folder: &Path) -> Result<PathBuf> {
        self.path_parts(folder).map(|(folder, rest)| folder.join(rest))
    }

    /// One of some words, in any case.
    pub fn choice<T: Copy>(self, choices: &[(&str, T)]) -> Result<T> {
        let typed = self.literal()?;
        let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(&typed));
        let names = || choices.iter().map(|&(name, _)| name).collect::<Vec<_>>();
        found.map(|&(_, choice)| choice).ok_or_else(|| self.not_among(&typed, &names()))
    }

    pub fn variant<T: FromStr + VariantNames>(self) -> Result<T> {
        let typed = self.literal()?;
        typed.parse().map_err(|_| self.not_among(&typed, T::VARIANTS))
    }

    /// Such as `40m`, `40 m` or 40.
    pub fn band(self) -> Result<HamBand> {
        let typed = self.literal()?;
        let band = format!("{}m", typed.trim_end_matches(['m', 'M']).trim_end()).parse();
        band.map_err(|_| self.not_among(&typed, HamBand::VARIANTS))
    }

    pub fn not_among(self, typed: &str, names: &[&str]) -> Mistake {
        self.mistake(format!("`{}` cannot be \"{typed:.60}\"", self.key), suggest(typed, names))
    }
}
