//! A decoder's keys: its command, `timeout`, `workdir` and `log`.

use std::path::{self, PathBuf};
use std::time::Duration;

use ozyd_outputs::StreamInfo;
use ozyd_outputs::decoder::{CommandLine, PLACEHOLDERS, Settings};
use ozyd_outputs::file::{PathTemplate, fitted};

use super::paths::{min_free, template};
use crate::document::{Table, Value};
use crate::error::{Result, suggest};
use crate::read::context::Context;
use crate::state;

const SHORTEST_DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// For a file of unknown length.
const UNSLOTTED_TIMEOUT: Duration = Duration::from_secs(3600);
/// A word in braces that starts like this is meant for a placeholder. Other braces are the program's business.
const PLACEHOLDER_STEMS: &[&str] = &["path", "file", "chain", "freq", "sample", "rate"];

/// The `then` of a file output.
pub fn then(
    table: &Table,
    stream: &StreamInfo,
    path: &PathTemplate,
    every: Option<Duration>,
    context: &mut Context,
) -> Result<Option<Settings>> {
    let Some(value) = table.get("then") else {
        let Some(key) = ["timeout", "workdir", "log"].into_iter().find(|key| table.get(key).is_some()) else {
            return Ok(None);
        };
        return Err(table.mistake(key, format!("`{key}` is for a decoder, and there is none"), "add `then`"));
    };
    let timeout = every.map_or(UNSLOTTED_TIMEOUT, |every| (4 * every).max(SHORTEST_DEFAULT_TIMEOUT));
    let command = command(value, &PLACEHOLDERS, context)?;
    settings(table, stream, command, timeout, &[path.state_path("work")], context).map(Some)
}

/// The `command` of an exec output.
pub fn piped(table: &Table, stream: &StreamInfo, context: &mut Context) -> Result<Settings> {
    let value = table.required("command", "[\"multimon-ng\", \"-t\", \"raw\", \"-\"]")?;
    let command = command(value, &PLACEHOLDERS[1..], context)?;
    let folder = state::folder(context.folder);
    let name = format!("{}.{}", stream.name.replace('/', "+"), command.name());
    let numbered = (2..=super::MAX_OUTPUTS).map(|number| folder.join(fitted(&name, &format!("{number}.work"))));
    let workdirs: Vec<_> = [folder.join(fitted(&name, "work"))].into_iter().chain(numbered).collect();
    settings(table, stream, command, SHORTEST_DEFAULT_TIMEOUT, &workdirs, context)
}

/// Unless the table names its own, the first of `workdirs` that is free is taken.
fn settings(
    table: &Table,
    stream: &StreamInfo,
    command: CommandLine,
    default_timeout: Duration,
    workdirs: &[PathBuf],
    context: &mut Context,
) -> Result<Settings> {
    let named = table.optional("workdir", |value| {
        let (folder, text) = value.path_parts(context.folder)?;
        let fix = "write a folder's path; it may hold {chain} and {frequency}, but no time";
        let template = PathTemplate::new(&folder, text.trim_end_matches('/'), stream);
        let template = template.map_err(|error| value.mistake(format!("this cannot be a `workdir`: {error}"), fix))?;
        template.fixed().ok_or_else(|| value.mistake("this cannot be a `workdir`", fix))
    })?;
    let candidates = if named.is_some() { named.as_slice() } else { workdirs };
    let workdir = candidates.iter().find(|folder| context.claims.work_in(folder)).cloned().ok_or_else(|| {
        let cause = format!("another decoder works in {}", candidates[0].display());
        table.mistake("workdir", cause, "give each a `workdir` of its own, for instance with {chain} in it")
    })?;
    let log = table.optional("log", |value| {
        let path = template(value, stream, context)?;
        context.claims.append(&path, &stream.to_string(), value).map(|()| path)
    })?;
    let timeout = table.optional("timeout", Value::duration)?.unwrap_or(default_timeout);
    if timeout.is_zero() {
        return Err(table.mistake("timeout", "no program is done in no time", "give a time, such as \"60 s\""));
    }
    Ok(Settings { command, workdir, timeout, log, min_free_bytes: min_free(table)? })
}

fn command(value: Value, placeholders: &[&str], context: &Context) -> Result<CommandLine> {
    let fix = "write a list with the program first and each argument apart, as in [\"jt9\", \"-8\", \"{path}\"]";
    let mut words = value.items();
    let Some(first) = words.next().filter(|_| value.value.get_ref().is_array()) else {
        return Err(value.mistake(format!("`{}` is a list, since it never passes through a shell", value.key), fix));
    };
    let program = match first.text()? {
        // It will run in another folder.
        name if name.contains('/') => path::absolute(first.path(context.folder)?).ok(),
        name => Some(name.into()).filter(|_| !name.is_empty() && !name.contains(' ')),
    };
    let program = program.ok_or_else(|| first.mistake("this is not the name of a program", fix))?;
    Ok(CommandLine { program, arguments: words.map(|word| argument(word, placeholders)).collect::<Result<_>>()? })
}

fn argument(value: Value, placeholders: &[&str]) -> Result<String> {
    let text = value.text().map(String::from).or_else(|_| value.literal())?;
    // A shell's `${name}` is not ours.
    let openings = text.split_inclusive('}').filter_map(|piece| piece.strip_suffix('}')?.rsplit_once('{'));
    let words = openings.filter(|(before, _)| !before.ends_with('$')).map(|(_, word)| word);
    let meant = words.filter(|word| {
        let is_name = word.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
        is_name && PLACEHOLDER_STEMS.iter().any(|stem| word.to_lowercase().starts_with(stem))
    });
    match meant.map(|word| format!("{{{word:.60}}}")).find(|word| !placeholders.contains(&word.as_str())) {
        Some(word) => Err(value.mistake(format!("there is no placeholder {word} here"), suggest(&word, placeholders))),
        None => Ok(text),
    }
}
