//! TOML's tables and values, each of which knows where it stands in the file.

pub mod syntax;
mod table;
mod value;

pub use table::Table;
pub use value::Value;
