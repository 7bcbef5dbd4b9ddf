//! The SQLite file of spots, slots and unsent reports. One process may write while any number read.

mod outbox;
mod read;
mod schema;
mod write;

pub use outbox::{Outbox, Selection, Waiting};
pub(crate) use read::Cursor;
pub use read::{BandHour, Filter, StoreReader};
pub use schema::{Store, StoreError};
pub use write::{Added, SlotRecord};
