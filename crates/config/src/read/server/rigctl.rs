//! `[server.rigctl]`.

use crate::document::Table;
use crate::error::Result;
use crate::settings::SourceConfig;
use crate::settings::server::Protocol;

pub fn read(table: &Table, sources: &[SourceConfig]) -> Result<Protocol> {
    table.allow(&["chain"])?;
    let value = table.required("chain", "\"ft8\"")?;
    // A skimmer's chain that was tuned elsewhere would report wrong frequencies.
    let chains = sources.iter().flat_map(|source| &source.chains).filter(|chain| !chain.is_skimmed());
    let names: Vec<_> = chains.map(|chain| &*chain.info.name).collect();
    let chain = value.literal()?;
    if names.contains(&&*chain) { Ok(Protocol::Rigctl { chain }) } else { Err(value.not_among(&chain, &names)) }
}
