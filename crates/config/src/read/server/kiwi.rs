//! `[server.kiwi]`.

use super::http::public_url;
use super::sharing::PASSWORD_KEYS;
use crate::document::Table;
use crate::error::Result;
use crate::settings::SourceConfig;
use crate::settings::server::Protocol;

pub fn read(table: &Table, _sources: &[SourceConfig]) -> Result<Protocol> {
    table.allow(&[&PASSWORD_KEYS[..], &["public_url"]].concat())?;
    Ok(Protocol::Kiwi { public_url: table.optional("public_url", public_url)? })
}
