//! Finds the source and the receiver that a chain's or a spectrum's table names.

use ozyd_sources::ReceiverId;

use crate::document::Table;
use crate::error::Result;
use crate::settings::SourceConfig;

/// The table need not name a source if there is only one.
pub fn source<'a>(table: &Table, sources: &'a mut [SourceConfig]) -> Result<&'a mut SourceConfig> {
    if sources.len() == 1 && table.get("source").is_none() {
        return Ok(&mut sources[0]);
    }
    let names: Vec<&str> = sources.iter().map(|source| source.name.as_str()).collect();
    let value = table.required("source", &format!("{:?}", names[0]))?;
    let typed = value.literal()?;
    let index = names.iter().position(|&name| name == typed).ok_or_else(|| value.not_among(&typed, &names))?;
    Ok(&mut sources[index])
}

pub fn receiver(table: &Table, source: &SourceConfig) -> Result<Option<ReceiverId>> {
    table.optional("receiver", |value| {
        value.choice(&source.receivers.iter().map(|receiver| (&*receiver.name, receiver.id)).collect::<Vec<_>>())
    })
}
