//! `type = "file"`.

use std::path::Path;
use std::time::Duration;

use ozyd_dsp::Layout;
use ozyd_formats::sigmf::{DATA_EXTENSION, META_EXTENSION};
use ozyd_outputs::file::{Contents, Keep, PathTemplate, Settings, Trigger};
use ozyd_outputs::{Format, Shape, Stream};

use super::{Output, decoder, format, formats};
use crate::config::Context;
use crate::error::Result;
use crate::table::Table;
use crate::value::Value;
use crate::{Source, quantity};

const KEYS: &[&str] = &["type", "path", "every", "keep", "min_free", "then", "timeout", "workdir", "log"];
/// Extensions that say nothing of what a file holds. Any other must tell the truth.
const NEUTRAL: &[&str] = &["", "bin", "dat", "iq", "raw"];
const SIGMF: &[&str] = &["sigmf", DATA_EXTENSION, META_EXTENSION];
const DEFAULT_MIN_FREE_BYTES: u64 = 1_000_000_000;
const MOST_LEAD_IN_BYTES: f64 = (256 << 20) as f64;
const LONGEST_LEAD_IN_SECONDS: f64 = 600.0;
const SHORTEST_SLOT: Duration = Duration::from_millis(100);

pub fn read(table: &Table, stream: &Stream, context: &mut Context) -> Result<Output> {
    let is_spectrum = matches!(stream.shape, Shape::Spectrum { .. });
    table.allow(&[KEYS, if is_spectrum { &[] } else { &["format", "trigger"] }].concat())?;
    let value = table.required("path", if is_spectrum { "\"{chain}.csv\"" } else { "\"{chain}.wav\"" })?;
    let (extension, typed, default) = (extension(value)?, format(table, stream)?, formats(stream)[0]);
    let implied = formats(stream).iter().copied().find(|format| format.name() == extension);
    let contents = match extension.as_str() {
        "png" if is_spectrum => table.allow(&["type", "path"]).map(|()| Contents::Png)?,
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
    settings(table, value, contents, stream, &stream.to_string(), context).map(Output::File)
}

/// A recording of a source's raw frames.
pub fn read_raw(table: &Table, source: &Source, context: &mut Context) -> Result<Settings> {
    table.allow(KEYS)?;
    let value = table.required("path", "\"%Y%m%d_%H%M%S.sigmf-data\"")?;
    let (extension, layout) = (extension(value)?, source.input.layout);
    let is_ozy = layout == Layout::ozy(layout.receivers);
    if !(SIGMF.contains(&extension.as_str()) || is_ozy && extension == "ozy") {
        let cause = format!("the file would hold the source's raw frames, but its name says .{extension}");
        let fix = format!("end the path in .{}, or record a chain", if is_ozy { "ozy" } else { DATA_EXTENSION });
        return Err(value.mistake(cause, fix));
    }
    settings(table, value, Contents::Frames, &source.raw_stream(), &format!("source.{}", source.name), context)
}

pub fn template(value: Value, stream: &Stream, context: &Context) -> Result<PathTemplate> {
    let (folder, text) = value.path_parts(context.folder)?;
    let fix = "write a file's path; it may hold {chain}, {frequency} and strftime fields, with %% for a percent sign";
    PathTemplate::new(&folder, text, stream).map_err(|error| value.mistake(error.to_string(), fix))
}

fn extension(path: Value) -> Result<String> {
    Ok(Path::new(path.text()?).extension().unwrap_or_default().to_string_lossy().to_lowercase())
}

fn settings(
    table: &Table,
    value: Value,
    contents: Contents,
    stream: &Stream,
    owner: &str,
    context: &mut Context,
) -> Result<Settings> {
    let (mut path, extension) = (template(value, stream, context)?, extension(value)?);
    if SIGMF.contains(&extension.as_str()) {
        path = path.with_extension(if extension == DATA_EXTENSION { DATA_EXTENSION } else { META_EXTENSION });
    }
    if matches!(contents, Contents::Sigmf(_) | Contents::Frames) {
        let samples = if extension == "ozy" { path.clone() } else { path.with_extension(DATA_EXTENSION) };
        context.claims.write(&samples, owner, value)?;
        context.claims.write(&path.with_extension(META_EXTENSION), owner, value)?;
    } else {
        context.claims.write(&path, owner, value)?;
    }
    let every = table.optional("every", |value| every(value, &path, stream))?;
    let then = decoder::then(table, stream, &path, every, context)?;
    let min_free_bytes = table.optional("min_free", Value::bytes)?.unwrap_or(DEFAULT_MIN_FREE_BYTES);
    let keep = table.optional("keep", keep)?;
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
    Ok(Settings { path, contents, every, trigger, keep, min_free_bytes, then })
}

fn every(value: Value, path: &PathTemplate, stream: &Stream) -> Result<Duration> {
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

fn keep(value: Value) -> Result<Keep> {
    let (mut keep, fix) = (Keep::default(), "write an age, a size or both: \"7 d\", \"10 GB\" or [\"7 d\", \"10 GB\"]");
    for limit in value.items() {
        let text = limit.literal()?;
        match (quantity::duration(&text), quantity::bytes(&text)) {
            // As an age, "500 M" would be minutes.
            _ if text.ends_with(['m', 'M']) => {
                return Err(limit.mistake(format!("\"{text:.60}\" could be minutes or megabytes"), "write min or MB"));
            }
            (Ok(age), _) if keep.age.is_none() => keep.age = Some(age),
            (Err(_), Ok(bytes)) if keep.bytes.is_none() => keep.bytes = Some(bytes),
            _ => return Err(limit.mistake(format!("`keep` cannot be \"{text:.60}\" here"), fix)),
        }
    }
    if keep == Keep::default() { Err(value.mistake("`keep` sets no limit", fix)) } else { Ok(keep) }
}
