//! `type = "file"`.

use std::path::Path;
use std::time::Duration;

use ozyd_dsp::Layout;
use ozyd_formats::sigmf::{DATA_EXTENSION, META_EXTENSION};
use ozyd_outputs::file::{Contents, Owner, PathTemplate, Settings, Trigger, raw, resolve};
use ozyd_outputs::{Shape, StreamInfo};
use ozyd_protocols::Format;

use super::paths::{bad_path, min_free, template};
use super::{decoder, format, formats, keep};
use crate::document::{Table, Value};
use crate::error::Result;
use crate::read::context::Context;
use crate::settings::{OutputConfig, SourceConfig};
use crate::state;

const KEYS: &[&str] = &["type", "path", "every", "keep", "min_free", "then", "timeout", "workdir", "log"];
/// Extensions that say nothing of what a file holds. Any other must tell the truth.
const NEUTRAL: &[&str] = &["", "bin", "dat", "iq", "raw"];
const SIGMF: &[&str] = &["sigmf", DATA_EXTENSION, META_EXTENSION];
const MOST_LEAD_IN_BYTES: f64 = (256 << 20) as f64;
const LONGEST_LEAD_IN_SECONDS: f64 = 600.0;
const SHORTEST_SLOT: Duration = Duration::from_millis(100);

/// What a file output records.
struct Subject<'a> {
    stream: &'a StreamInfo,
    /// Such as `chain.ft8_7074000`.
    owner: String,
    /// Such as `chain.ft8`.
    table: String,
    /// The least that it writes.
    bytes_per_second: f64,
}

pub fn read(table: &Table, stream: &StreamInfo, context: &mut Context) -> Result<OutputConfig> {
    let is_spectrum = matches!(stream.shape, Shape::Spectrum { .. });
    table.allow(&[KEYS, if is_spectrum { &[] } else { &["format", "trigger"] }].concat())?;
    let value = table.required("path", if is_spectrum { "\"{chain}.csv\"" } else { "\"{chain}.wav\"" })?;
    let (extension, typed, default) = (extension(value)?, format(table, stream)?, formats(stream)[0]);
    let implied = formats(stream).iter().copied().find(|format| format.name() == extension);
    let contents = match extension.as_str() {
        "png" if is_spectrum => Contents::Png,
        _ if is_spectrum => Contents::Csv,
        "wav" => Contents::Wav(typed.unwrap_or(if stream.shape == Shape::Audio { Format::S16 } else { default })),
        sigmf if SIGMF.contains(&sigmf) => Contents::Sigmf(typed.unwrap_or(default)),
        _ => Contents::Samples(typed.or(implied).unwrap_or(default)),
    };
    let is_bare = matches!(contents, Contents::Samples(_) | Contents::Csv);
    if is_bare && extension != contents.to_string() && !NEUTRAL.contains(&extension.as_str()) {
        let cause = format!("the file would hold {contents}, but its name says .{extension}");
        let others = if is_spectrum { " or .png" } else { ", .wav or .sigmf-data" };
        return Err(value.mistake(cause, format!("end the path in .{contents}{others}")));
    } else if contents == Contents::Sigmf(Format::Ulaw) {
        return Err(table.mistake("format", "SigMF has no µ-law", "use \"s16\", or end the path in .wav"));
    }
    let group = if is_spectrum { stream.to_string() } else { format!("chain.{}", context.chain_table) };
    // A picture has no size that is known beforehand, and a row's text is longer than its floats.
    let bytes_per_second = if contents == Contents::Png { 0.0 } else { stream.bytes_per_second(contents.format()) };
    let subject = Subject { stream, owner: stream.to_string(), table: group, bytes_per_second };
    settings(table, value, contents, subject, context).map(OutputConfig::File)
}

/// A recording of a source's raw frames.
pub fn read_raw(table: &Table, source: &SourceConfig, context: &mut Context) -> Result<Settings> {
    table.allow(KEYS)?;
    let value = table.required("path", "\"%Y%m%d_%H%M%S.sigmf-data\"")?;
    let (extension, layout) = (extension(value)?, source.input.layout);
    let is_ozy = layout == Layout::ozy(layout.receivers);
    if !(SIGMF.contains(&extension.as_str()) || is_ozy && extension == "ozy") {
        let cause = format!("the file would hold the source's raw frames, but its name says .{extension}");
        let fix = format!("end the path in .{}, or record a chain", if is_ozy { "ozy" } else { DATA_EXTENSION });
        return Err(value.mistake(cause, fix));
    }
    let (owner, bytes_per_second) =
        (format!("source.{}", source.name), raw::bytes_per_second(&layout, source.input.rate));
    let subject = Subject { stream: &source.raw_stream(), table: owner.clone(), owner, bytes_per_second };
    settings(table, value, Contents::Frames, subject, context)
}

fn extension(path: Value) -> Result<String> {
    Ok(Path::new(path.text()?).extension().unwrap_or_default().to_string_lossy().to_lowercase())
}

fn settings(
    table: &Table,
    value: Value,
    contents: Contents,
    subject: Subject,
    context: &mut Context,
) -> Result<Settings> {
    let (stream, owner) = (subject.stream, &subject.owner);
    let (mut path, extension) = (template(value, stream, context)?, extension(value)?);
    if SIGMF.contains(&extension.as_str()) {
        path = path.with_extension(if extension == DATA_EXTENSION { DATA_EXTENSION } else { META_EXTENSION });
    }
    if matches!(contents, Contents::Sigmf(_) | Contents::Frames) {
        let samples = if extension == "ozy" { path.clone() } else { path.with_extension(DATA_EXTENSION) };
        path.with_extension(META_EXTENSION).check_length().map_err(|error| bad_path(value, &error))?;
        context.claims.write(&samples, owner, value)?;
        context.claims.write(&path.with_extension(META_EXTENSION), owner, value)?;
    } else {
        context.claims.write(&path, owner, value)?;
    }
    let every = table.optional("every", |value| every(value, &path, stream))?;
    let then = decoder::then(table, stream, &path, every, context)?;
    let cutting = keep::FileCutting { every, bytes_per_second: subject.bytes_per_second, is_decoded: then.is_some() };
    let (keep, min_free_bytes) = (table.optional("keep", |value| keep::read(value, &cutting))?, min_free(table)?);
    let trigger = table.optional("trigger", |value| trigger(value, stream.bytes_per_second(contents.format())))?;
    if trigger.is_some() && every.is_some() {
        return Err(table.mistake(
            "every",
            "`trigger` makes a file of each burst, so `every` cannot cut them",
            "remove one",
        ));
    } else if keep.is_some() && every.is_none() && trigger.is_none() {
        let fix = "add `every`, as in every = \"1 h\", and time fields to the path";
        return Err(table.mistake("keep", "`keep` removes finished files, and this one would never be finished", fix));
    }
    let owner = Box::new(self::owner(value, subject.table, context)?);
    Ok(Settings { path, contents, every, trigger, keep, owner, min_free_bytes, then })
}

/// Of the output with this `path`, in a `table` such as `chain.ft8`.
pub fn owner(path: Value, table: String, context: &Context) -> Result<Owner> {
    // The file itself may be a link to another version each time.
    let configuration = resolve(&context.folder.join(".")).join(context.file.file_name().unwrap_or_default());
    Ok(Owner { configuration, state: state::folder(context.folder), table, pattern: path.text()?.into() })
}

fn every(value: Value, path: &PathTemplate, stream: &StreamInfo) -> Result<Duration> {
    let step = match stream.shape {
        Shape::Spectrum { interval, .. } => interval,
        _ => Duration::from_secs_f64(stream.rate.as_f64().recip()),
    };
    let (every, least) = (value.duration()?, step.max(SHORTEST_SLOT));
    if every < least {
        return Err(value.mistake(format!("a file cannot be as short as {every:?}"), format!("give {least:?} or more")));
    } else if !path.tells_apart(every) {
        let cause = format!("files that are {every:?} apart would both be named {path}");
        return Err(value.mistake(cause, "put the time in the path, as in %y%m%d_%H%M%S"));
    }
    Ok(every)
}

fn trigger(value: Value, bytes_per_second: f64) -> Result<Trigger> {
    let table = value.table("{ above_noise_db = 15, before = \"2 s\", after = \"1 s\" }")?;
    table.allow(&["above_noise_db", "before", "after"])?;
    let above_noise_db = table.required("above_noise_db", "15")?.decibels()? as f32;
    let [before, after] = ["before", "after"].map(|key| table.optional(key, Value::duration));
    let [before, after] = [before?, after?].map(|time| time.unwrap_or(Duration::from_secs(1)));
    let longest = LONGEST_LEAD_IN_SECONDS.min(MOST_LEAD_IN_BYTES / bytes_per_second);
    if above_noise_db <= 0.0 {
        return Err(table.mistake("above_noise_db", "the noise alone would set this trigger off", "use 6 or more"));
    } else if before.as_secs_f64() > longest {
        let cause = format!("a lead-in of {before:?} is too much to keep in memory");
        return Err(table.mistake("before", cause, format!("use at most {} s", (longest * 10.0).floor() / 10.0)));
    }
    Ok(Trigger { above_noise_db, before, after })
}
