//! Reads keys that come from elsewhere than a file, such as a query, by the rules and with the messages of a file's.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

pub use crate::document::{Table, Value};
pub use crate::error::Mistake;
pub use crate::read::chain::{SETTINGS as CHAIN_SETTINGS, settings as chain_settings};

/// Gives `read` the keys and their texts as a table. A comma stands between the ends of a passband.
pub fn read<T>(pairs: &[(String, String)], read: impl FnOnce(&Table) -> Result<T, Mistake>) -> Result<T, Mistake> {
    let text = |text: &str| Spanned::new(0..0, DeValue::String(text.to_owned().into()));
    let mut entries = DeTable::new();
    for (key, typed) in pairs {
        let ends = || typed.trim_matches(['[', ']']).split(',').map(text).collect();
        let value = if key == "passband" { Spanned::new(0..0, DeValue::Array(ends())) } else { text(typed) };
        if entries.insert(Spanned::new(0..0, key.into()), value).is_some() {
            return Err(Mistake::new(0..0, format!("`{key:.60}` is given twice"), "give each key once"));
        }
    }
    read(&Table { entries: &entries, span: 0..0, common: &[] })
}
