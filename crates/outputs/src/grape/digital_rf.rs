//! A day as Digital RF 2.6, laid out as HamSCI's Personal Space Weather Station network expects it.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use hdf5_pure::AttrValue::{self, AsciiString, I32, I64, U64};
use hdf5_pure::{CompoundTypeBuilder, FileBuilder};
use jiff::Timestamp;
use ozyd_dsp::{Complex32, Hz};
use ozyd_formats::sigmf::{Capture, SampleEvent};

use super::day::{Subchannel, complex};
use super::{DAY, DAY_SAMPLES, RATE, SeriesSettings};
use crate::disk::naming;

/// The server looks for this name.
const CHANNEL: &str = "ch0";
const FILE_SECONDS: i64 = 3600;
const FILE_SAMPLES: usize = FILE_SECONDS as usize * RATE as usize;
const FREQUENCIES: &str = "center_frequencies";
const FIELD_NAME_BYTES: usize = 128;
const TIME_DESCRIPTION: &str = "A sample's index is the number of samples since the epoch, without leap seconds.";

/// The value of a field of the metadata.
enum Field {
    Text(String),
    Degrees(f64),
    Megahertz(Vec<f64>),
    /// Each row is a subchannel, a place in the day, and a count or a value.
    Stretches(Vec<[u64; 3]>),
    Changes(Vec<[f64; 3]>),
}

/// Where the files of the day that begins at `start` lie.
pub struct Dataset {
    channel: PathBuf,
    start: Timestamp,
}

impl Dataset {
    pub fn at(folder: &Path, start: Timestamp) -> Self {
        Self { channel: folder.join(CHANNEL), start }
    }

    /// Everything has reached the disk when this returns.
    pub fn write(&self, subchannels: &[Subchannel], series: &SeriesSettings) -> io::Result<()> {
        let uuid = String::from_iter([0, 1].map(|half| format!("{:016x}", RandomState::new().hash_one(half))));
        let mut file = FileBuilder::new();
        properties(subchannels.len()).into_iter().for_each(|(name, value)| file.set_attr(name, value));
        save(file, &self.channel.join("drf_properties.h5"))?;
        (0..DAY_SAMPLES / FILE_SAMPLES).try_for_each(|hour| self.write_hour(hour, subchannels, &uuid))?;
        self.write_metadata(&fields(subchannels, series, uuid))
    }

    /// `None` if it has no such subchannel.
    pub fn read(&self, frequency: Hz) -> io::Result<Option<Vec<Complex32>>> {
        let read = || {
            let metadata = hdf5_pure::File::open(self.metadata_path())?;
            let megahertz = metadata.dataset(&format!("{}/{FREQUENCIES}", self.first_index()))?.read_f64()?;
            let Some(own) = megahertz.iter().position(|&it| it == frequency.as_f64() / 1e6) else { return Ok(None) };
            let mut samples = Vec::with_capacity(DAY_SAMPLES);
            for hour in 0..DAY_SAMPLES / FILE_SAMPLES {
                let all = hdf5_pure::File::open(self.hour_path(hour))?.dataset("rf_data")?.read_raw()?;
                samples.extend(complex(&all).into_iter().skip(own).step_by(megahertz.len()));
            }
            Ok::<_, hdf5_pure::Error>(Some(samples))
        };
        read().map_err(io::Error::other)
    }

    fn write_hour(&self, hour: usize, subchannels: &[Subchannel], uuid: &str) -> io::Result<()> {
        let places = hour * FILE_SAMPLES..(hour + 1) * FILE_SAMPLES;
        let mut bytes = Vec::with_capacity(places.len() * subchannels.len() * size_of::<Complex32>());
        for sample in places.clone().flat_map(|place| subchannels.iter().map(move |it| it.samples[place])) {
            bytes.extend_from_slice([sample.re, sample.im].map(f32::to_le_bytes).as_flattened());
        }
        let sample = CompoundTypeBuilder::new().f32_field("r").f32_field("i").build().map_err(io::Error::other)?;
        let (mut file, shape) = (FileBuilder::new(), [places.len() as u64, subchannels.len() as u64]);
        let data =
            file.create_dataset("rf_data").with_compound_data(sample, bytes, shape[0] * shape[1]).with_shape(&shape);
        let own = [
            ("sequence_num", I32(hour as i32)),
            ("init_utc_timestamp", U64(self.start.as_second() as u64)),
            ("computer_time", U64(Timestamp::now().as_second() as u64)),
            ("uuid_str", AsciiString(uuid.into())),
        ];
        properties(subchannels.len()).into_iter().chain(own).for_each(|(name, value)| _ = data.set_attr(name, value));
        let index = [self.first_index() + places.start as u64, 0];
        file.create_dataset("rf_data_index").with_u64_data(&index).with_shape(&[1, 2]);
        save(file, &self.hour_path(hour))
    }

    fn write_metadata(&self, fields: &[(&str, Field)]) -> io::Result<()> {
        let (mut file, day) = (FileBuilder::new(), DAY.as_secs() as i64);
        let attributes = [
            ("subdir_cadence_secs", I64(day)),
            ("file_cadence_secs", I64(day)),
            ("sample_rate_numerator", I64(RATE.into())),
            ("sample_rate_denominator", I64(1)),
            ("file_name", AsciiString("metadata".into())),
            ("digital_metadata_version", AsciiString("2.5".into())),
        ];
        attributes.into_iter().for_each(|(name, value)| file.set_attr(name, value));
        let text = hdf5_pure::Datatype::String {
            size: FIELD_NAME_BYTES as u32,
            padding: hdf5_pure::StringPadding::NullPad,
            charset: hdf5_pure::CharacterSet::Ascii,
        };
        let column = CompoundTypeBuilder::new().field("column", text).build().map_err(io::Error::other)?;
        let names = String::from_iter(fields.iter().map(|(name, _)| format!("{name:\0<FIELD_NAME_BYTES$}")));
        file.create_dataset("fields").with_compound_data(column, names.into(), fields.len() as u64);
        save(file, &self.channel.join("metadata/dmd_properties.h5"))?;

        let mut file = FileBuilder::new();
        let mut group = file.create_group(&self.first_index().to_string());
        for (name, field) in fields {
            let data = group.create_dataset(name);
            match field {
                Field::Text(text) => data.with_vlen_strings(&[text]).with_shape(&[]),
                Field::Degrees(degrees) => data.with_f32_data(&[*degrees as f32]).with_shape(&[]),
                Field::Megahertz(all) => data.with_f64_data(all),
                Field::Stretches(rows) => data.with_u64_data(rows.as_flattened()).with_shape(&[rows.len() as u64, 3]),
                Field::Changes(rows) => data.with_f64_data(rows.as_flattened()).with_shape(&[rows.len() as u64, 3]),
            };
        }
        file.add_group(group.finish());
        save(file, &self.metadata_path())
    }

    fn first_index(&self) -> u64 {
        self.start.as_second() as u64 * u64::from(RATE)
    }

    fn hour_path(&self, hour: usize) -> PathBuf {
        let second = self.start.as_second() + hour as i64 * FILE_SECONDS;
        self.channel.join(format!("{}/rf@{second}.000.h5", self.start.strftime("%FT%H-%M-%S")))
    }

    fn metadata_path(&self) -> PathBuf {
        self.channel.join(self.start.strftime("metadata/%FT%H-%M-%S/metadata@%s.h5").to_string())
    }
}

fn save(file: FileBuilder, path: &Path) -> io::Result<()> {
    let bytes = file.finish().map_err(io::Error::other)?;
    let created = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create_new(path));
    created.and_then(|mut file| file.write_all(&bytes).and_then(|()| file.sync_all())).map_err(|it| naming(path, it))
}

/// The first five describe a little-endian float of 32 bits, in HDF5's terms.
fn properties(subchannels: usize) -> [(&'static str, AttrValue); 15] {
    [
        ("H5Tget_class", U64(1)),
        ("H5Tget_size", U64(4)),
        ("H5Tget_order", U64(0)),
        ("H5Tget_precision", U64(32)),
        ("H5Tget_offset", U64(0)),
        ("subdir_cadence_secs", U64(DAY.as_secs())),
        ("file_cadence_millisecs", U64(1000 * FILE_SECONDS as u64)),
        ("sample_rate_numerator", U64(RATE.into())),
        ("sample_rate_denominator", U64(1)),
        ("is_complex", I32(1)),
        ("is_continuous", I32(1)),
        ("num_subchannels", I32(subchannels as i32)),
        ("epoch", AsciiString("1970-01-01T00:00:00Z".into())),
        ("digital_rf_version", AsciiString("2.6.0".into())),
        ("digital_rf_time_description", AsciiString(TIME_DESCRIPTION.into())),
    ]
}

/// The network's seven, and then ozyd's own.
fn fields(subchannels: &[Subchannel], series: &SeriesSettings, uuid: String) -> Vec<(&'static str, Field)> {
    let stretches = |of: &dyn Fn(&Subchannel) -> Vec<Range<usize>>| {
        let rows = (0..).zip(subchannels).flat_map(|(number, subchannel)| {
            of(subchannel).into_iter().map(move |places| [number, places.start as u64, places.len() as u64])
        });
        Field::Stretches(rows.collect())
    };
    let marked = |wanted: SampleEvent| {
        stretches(&|it| {
            it.events.iter().filter(|(_, event)| *event == wanted).map(|(places, _)| places.clone()).collect()
        })
    };
    let changes = |of: fn(&Capture) -> Option<f64>| {
        let rows = (0..).zip(subchannels).flat_map(|(number, subchannel)| {
            let steady = subchannel.captures.chunk_by(move |(_, one), (_, next)| of(one) == of(next));
            steady.map(move |it| [f64::from(number), it[0].0 as f64, of(&it[0].1).unwrap_or(f64::NAN)])
        });
        Field::Changes(rows.collect())
    };
    let [latitude, longitude] = series.site.position.unwrap_or([f64::NAN; 2]);
    vec![
        ("callsign", Field::Text(series.site.callsign.clone())),
        (FREQUENCIES, Field::Megahertz(subchannels.iter().map(|it| it.frequency.as_f64() / 1e6).collect())),
        ("grid_square", Field::Text(series.site.locator.clone())),
        ("lat", Field::Degrees(latitude)),
        ("long", Field::Degrees(longitude)),
        ("receiver_name", Field::Text(series.source.clone())),
        ("uuid_str", Field::Text(uuid)),
        ("gaps", stretches(&Subchannel::gaps)),
        ("dropouts", marked(SampleEvent::Dropouts)),
        ("overloads", marked(SampleEvent::Overload)),
        ("phase_breaks", marked(SampleEvent::PhaseBreak)),
        ("gain_db", changes(|capture| capture.gain_db)),
        ("calibration_db", changes(|capture| capture.calibration_db)),
        ("clock_synchronized", changes(|capture| capture.clock_synchronized.map(f64::from))),
    ]
}
