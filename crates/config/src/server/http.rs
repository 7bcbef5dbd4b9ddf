//! `[server.http]`.

use ipnet::IpNet;

use super::{Protocol, network};
use crate::Source;
use crate::error::Result;
use crate::table::Table;

#[derive(Clone, Debug, PartialEq)]
pub struct Http {
    /// Those whose word on a client's address is taken.
    pub trusted_proxies: Vec<IpNet>,
}

pub(super) fn read(table: &Table, _sources: &[Source]) -> Result<Protocol> {
    table.allow(&["trusted_proxies"])?;
    Ok(Protocol::Http(Http { trusted_proxies: table.list("trusted_proxies", network)? }))
}
