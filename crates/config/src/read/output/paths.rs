//! The keys with which file outputs and decoders alike say where they write.

use ozyd_outputs::StreamInfo;
use ozyd_outputs::file::{PathTemplate, TemplateError};

use crate::document::{Table, Value};
use crate::error::{Mistake, Result};
use crate::read::context::Context;

const DEFAULT_MIN_FREE_BYTES: u64 = 1_000_000_000;

pub fn template(value: Value, stream: &StreamInfo, context: &Context) -> Result<PathTemplate> {
    let (folder, text) = value.path_parts(context.folder)?;
    PathTemplate::new(&folder, text, stream).map_err(|error| bad_path(value, &error))
}

pub fn bad_path(value: Value, error: &TemplateError) -> Mistake {
    let fix = match error {
        TemplateError::TooLong | TemplateError::NameTooLong(..) => "shorten it, or the name that {chain} stands for",
        _ => "write a file's path; it may hold {chain}, {frequency} and strftime fields, with %% for a percent sign",
    };
    value.mistake(error.to_string(), fix)
}

pub fn min_free(table: &Table) -> Result<u64> {
    Ok(table.optional("min_free", Value::bytes)?.unwrap_or(DEFAULT_MIN_FREE_BYTES))
}
