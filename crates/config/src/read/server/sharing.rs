//! A server's passwords, and `[server.NAME.guests]`.

use std::time::Duration;

use crate::document::{Table, Value};
use crate::error::Result;
use crate::settings::server::{GuestLimits, Passwords};

/// A protocol that can carry a password allows these.
pub const PASSWORD_KEYS: [&str; 3] = ["password", "member_password", "owner_password"];

pub fn passwords(table: &Table) -> Result<Passwords> {
    let mut taken = Vec::new();
    let mut password = |value: Value| match value.text()?.to_owned() {
        text if text.is_empty() => {
            Err(value.mistake("the password is empty", format!("give one, or leave `{}` out", value.key)))
        }
        text if taken.contains(&text) => {
            Err(value.mistake("two roles have the same password", "give each a password of its own"))
        }
        text => {
            taken.push(text.clone());
            Ok(text)
        }
    };
    let [guest, member, owner] = PASSWORD_KEYS.map(|key| table.optional(key, &mut password));
    Ok(Passwords { guest: guest?, member: member?, owner: owner? })
}

pub fn guests(server: &Table) -> Result<GuestLimits> {
    let usual = GuestLimits::default();
    let Some(table) = server.optional("guests", |value| value.table("[server.NAME.guests]"))? else { return Ok(usual) };
    table.allow(&["places", "time_limit", "come_back_after", "past", "downloads", "spare_receivers"])?;
    let time = |value: Value| match value.duration()? {
        Duration::ZERO => Err(value.mistake(format!("`{}` is zero", value.key), "give a time, such as \"30 min\"")),
        time => Ok(time),
    };
    let may = |key| table.optional(key, Value::boolean).map(|may| may.unwrap_or(true));
    Ok(GuestLimits {
        places: table.optional("places", Value::whole)?.unwrap_or(usual.places),
        time_limit: table.optional("time_limit", time)?,
        come_back_after: table.optional("come_back_after", time)?.unwrap_or(usual.come_back_after),
        past: may("past")?,
        downloads: may("downloads")?,
        spare_receivers: may("spare_receivers")?,
    })
}
