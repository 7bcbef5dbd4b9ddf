//! What a skimmer hears, and the store that keeps it. Nothing here runs a program or opens a socket.

mod band;
mod callsign;
mod decode;
mod listing;
mod locator;
mod message;
mod mode;
mod spot;
mod store;
mod sun;

pub use band::HamBand;
pub use callsign::Callsign;
pub use decode::Decode;
pub use listing::{Listing, ListingFormat};
pub use locator::{Locator, Position};
pub use mode::DigitalMode;
pub use spot::{SlotInfo, Spot};
pub use store::{Added, BandHour, Filter, Outbox, Selection, SlotRecord, Store, StoreError, StoreReader, Waiting};
pub use sun::{Daylight, Sun};
