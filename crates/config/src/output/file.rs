//! `type = "file"`.

use std::path::Path;

use ozyd_outputs::file::{self, Contents, PathTemplate};
use ozyd_outputs::{Shape, Stream};

use super::{Output, format, formats};
use crate::config::Context;
use crate::error::Result;
use crate::table::Table;

/// Extensions that say nothing of what a file holds. Any other must tell the truth.
const NEUTRAL: &[&str] = &["", "bin", "dat", "iq", "raw"];

pub fn read(table: &Table, stream: &Stream, context: &mut Context) -> Result<Output> {
    let is_spectrum = matches!(stream.shape, Shape::Spectrum { .. });
    table.allow(if is_spectrum { &["type", "path"] } else { &["type", "path", "format"] })?;
    let value = table.required("path", if is_spectrum { "\"{chain}.csv\"" } else { "\"{chain}.cf32\"" })?;
    let (folder, text) = value.path_parts(context.folder)?;
    let fix = "write a file's path; it may hold {chain}, {frequency} and strftime fields, with %% for a percent sign";
    let path = PathTemplate::new(&folder, text, stream).map_err(|error| value.mistake(error.to_string(), fix))?;

    let extension = Path::new(text).extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let implied = formats(stream).iter().copied().find(|format| format.name() == extension);
    let samples = format(table, stream)?.or(implied).unwrap_or(formats(stream)[0]);
    let contents = if is_spectrum { Contents::Csv } else { Contents::Samples(samples) };
    if extension != contents.to_string() && !NEUTRAL.contains(&extension.as_str()) {
        let cause = format!("the file would hold {contents}, but its name says .{extension}");
        return Err(value.mistake(cause, format!("end the path in .{contents}")));
    }
    context.claims.write(&path, &stream.to_string(), value)?;
    Ok(Output::File(file::Settings { path, contents }))
}
