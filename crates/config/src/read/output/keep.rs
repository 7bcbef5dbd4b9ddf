//! A file output's `keep`. A limit that could only destroy recordings is refused.

use std::time::Duration;

use ozyd_outputs::file::Keep;

use crate::document::Value;
use crate::error::Result;
use crate::quantity;

/// How the output's files come about.
pub struct FileCutting {
    pub every: Option<Duration>,
    pub bytes_per_second: f64,
    pub is_decoded: bool,
}

pub fn read(value: Value, cutting: &FileCutting) -> Result<Keep> {
    let (mut keep, fix) = (Keep::default(), "write an age, a size or both: \"7 d\", \"10 GB\" or [\"7 d\", \"10 GB\"]");
    for limit in value.items() {
        let text = limit.literal()?;
        match (quantity::duration(&text), quantity::bytes(&text)) {
            // As an age, "500 M" would be minutes.
            _ if text.ends_with(['m', 'M']) => {
                return Err(limit.mistake(format!("\"{text:.60}\" could be minutes or megabytes"), "write min or MB"));
            }
            (Ok(age), _) if keep.age.is_none() => keep.age = Some(checked_age(limit, &text, age, cutting)?),
            (Err(_), Ok(bytes)) if keep.bytes.is_none() => {
                keep.bytes = Some(checked_size(limit, &text, bytes, cutting)?)
            }
            _ => return Err(limit.mistake(format!("`keep` cannot be \"{text:.60}\" here"), fix)),
        }
    }
    if keep == Keep::default() { Err(value.mistake("`keep` sets no limit", fix)) } else { Ok(keep) }
}

fn checked_age(limit: Value, text: &str, age: Duration, cutting: &FileCutting) -> Result<Duration> {
    let (is_bare, is_short) = (!text.ends_with(char::is_alphabetic), cutting.every.is_some_and(|every| age < every));
    if age.is_zero() && !cutting.is_decoded {
        let cause = "`keep = 0` removes each file once it is decoded, and there is no decoder";
        Err(limit.mistake(cause, "add `then`, or give an age such as \"7 d\"; without `keep`, every file stays"))
    } else if !age.is_zero() && is_bare && (is_short || cutting.every.is_none()) {
        let cause = format!("`keep = {text:.60}` would be {age:?}, and not a number of files");
        Err(limit.mistake(cause, "give an age or a size with its unit, such as \"10 h\" or \"10 GB\""))
    } else if let Some(every) = cutting.every.filter(|_| is_short && !cutting.is_decoded) {
        let cause = format!("each file would take {every:?} to record, and be removed {age:?} later");
        Err(limit.mistake(cause, "keep files for at least as long as `every`"))
    } else {
        Ok(age)
    }
}

fn checked_size(limit: Value, text: &str, bytes: u64, cutting: &FileCutting) -> Result<u64> {
    let file_bytes = cutting.every.unwrap_or_default().as_secs_f64() * cutting.bytes_per_second;
    if bytes as f64 > file_bytes {
        return Ok(bytes);
    }
    let fix =
        format!("give more than {:.3} MB, or a shorter `every`; `keep = 0` removes what is decoded", file_bytes / 1e6);
    Err(limit.mistake(format!("\"{text:.60}\" has no room for one finished file"), fix))
}
