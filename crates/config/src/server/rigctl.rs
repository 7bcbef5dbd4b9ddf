//! `[server.rigctl]`.

use super::Protocol;
use crate::SourceConfig;
use crate::error::Result;
use crate::table::Table;

pub(super) fn read(table: &Table, sources: &[SourceConfig]) -> Result<Protocol> {
    table.allow(&["chain"])?;
    let value = table.required("chain", "\"ft8\"")?;
    let names: Vec<_> = sources.iter().flat_map(|source| &source.chains).map(|chain| &*chain.info.name).collect();
    let chain = value.literal()?;
    if names.contains(&&*chain) { Ok(Protocol::Rigctl { chain }) } else { Err(value.not_among(&chain, &names)) }
}
