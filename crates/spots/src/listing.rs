//! The spots that pass a filter, as text, a part at a time.

use std::io::{self, Write};

use strum::{EnumString, VariantNames};

use crate::store::Cursor;
use crate::{Filter, Spot, StoreError, StoreReader};

const CSV_HEADER: &str = "time,frequency,mode,snr,dt,message,call,locator,band,source,id\n";
const TABLE_HEADER: &str =
    "UTC                     band  mode              kHz   dB    DT  call          locator  message\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum ListingFormat {
    Table,
    Csv,
    /// One object a line.
    Json,
}

/// The oldest comes first. The store is not held between parts, so a slow reader is in nobody's way.
pub struct Listing {
    /// `None` once it has ended, and where no store has been made yet.
    reading: Option<(StoreReader, Cursor)>,
    format: ListingFormat,
    header: Option<&'static str>,
}

impl Listing {
    pub fn new(reader: Option<StoreReader>, filter: Filter, format: ListingFormat) -> Result<Self, StoreError> {
        let reading = reader.map(|reader| reader.seek(filter).map(|cursor| (reader, cursor))).transpose()?;
        let header = match format {
            ListingFormat::Table => Some(TABLE_HEADER),
            ListingFormat::Csv => Some(CSV_HEADER),
            ListingFormat::Json => None,
        };
        Ok(Self { reading, format, header })
    }
}

impl Iterator for Listing {
    type Item = Result<Vec<u8>, StoreError>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(header) = self.header.take() {
            return Some(Ok(header.into()));
        }
        let (reader, mut cursor) = self.reading.take()?;
        let spots = reader.read(&mut cursor).map(|spots| Some(spots).filter(|spots| !spots.is_empty())).transpose()?;
        self.reading = spots.is_ok().then_some((reader, cursor));
        Some(spots.map(|spots| self.format.text(spots)))
    }
}

impl ListingFormat {
    pub fn text(self, spots: Vec<Spot>) -> Vec<u8> {
        let mut text = Vec::new();
        let written = match self {
            Self::Table => spots.iter().try_for_each(|spot| write_row(&mut text, spot)),
            Self::Csv => write_csv(&mut text, spots),
            Self::Json => spots.iter().try_for_each(|spot| {
                serde_json::to_writer(&mut text, spot)?;
                writeln!(text)
            }),
        };
        written.expect("memory takes any spot");
        text
    }
}

fn write_row(out: &mut Vec<u8>, spot: &Spot) -> io::Result<()> {
    let Spot { time, band, mode, snr, dt, message, .. } = spot;
    let [call, locator] = [&spot.call, &spot.locator].map(|text| text.as_deref().unwrap_or_default());
    let (time, kilohertz) = (time.strftime("%F %T%.1f"), spot.frequency as f64 / 1e3);
    writeln!(
        out,
        "{time}  {band:>5}  {mode:<10}  {kilohertz:9.3}  {snr:3}  {dt:4.1}  {call:<12}  {locator:<7}  {message}"
    )
}

fn write_csv(out: &mut Vec<u8>, spots: Vec<Spot>) -> io::Result<()> {
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(out);
    for mut spot in spots {
        // A spreadsheet would run it as a formula.
        if spot.message.starts_with(['=', '+', '-', '@']) {
            spot.message.insert(0, '\'');
        }
        writer.serialize(spot)?;
    }
    writer.flush()
}
