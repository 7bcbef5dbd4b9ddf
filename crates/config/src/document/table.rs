//! A TOML table that knows where it stands in the file.

use std::ops::Range;

use ozyd_dsp::PlanError;
use toml::de::DeTable;

use super::Value;
use crate::error::{Mistake, Result, suggest};

#[derive(Clone)]
pub struct Table<'a> {
    pub entries: &'a DeTable<'a>,
    /// Its header, or its braces.
    pub span: Range<usize>,
    /// Keys that it may have whatever its type.
    pub common: &'static [&'static str],
}

impl<'a> Table<'a> {
    /// Refuses any other key. Call it first, so that a misspelt key is not reported as a missing one.
    pub fn allow(&self, keys: &[&str]) -> Result<()> {
        let keys = &[keys, self.common].concat();
        let Some(key) = self.entries.keys().find(|key| !keys.contains(&key.get_ref().as_ref())) else { return Ok(()) };
        Err(Mistake::new(key.span(), format!("unknown key `{}`", key.get_ref()), suggest(key.get_ref(), keys)))
    }

    pub fn values(&self) -> impl Iterator<Item = Value<'a>> + use<'a> {
        self.entries.iter().map(|(key, value)| Value { key: key.get_ref(), value })
    }

    pub fn get(&self, key: &str) -> Option<Value<'a>> {
        self.entries.get_key_value(key).map(|(key, value)| Value { key: key.get_ref(), value })
    }

    pub fn optional<T>(&self, key: &str, read: impl FnOnce(Value<'a>) -> Result<T>) -> Result<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn required(&self, key: &str, example: &str) -> Result<Value<'a>> {
        let missing = || self.mistake(key, format!("`{key}` is missing"), format!("add it, as in {key} = {example}"));
        self.get(key).ok_or_else(missing)
    }

    /// One value or a list of them; none if the key is left out.
    pub fn list<T>(&self, key: &str, read: impl FnMut(Value<'a>) -> Result<T>) -> Result<Vec<T>> {
        self.get(key).into_iter().flat_map(Value::items).map(read).collect()
    }

    /// Points at the key's value, or at the table if the key is left out.
    pub fn mistake(&self, key: &str, cause: impl Into<String>, fix: impl Into<String>) -> Mistake {
        Mistake::new(self.get(key).map_or(self.span.clone(), |value| value.value.span()), cause, fix)
    }

    pub fn unplannable(&self, error: PlanError) -> Mistake {
        self.mistake(error.key, error.cause, error.fix)
    }
}

impl<'a> Value<'a> {
    pub fn table(self, example: &str) -> Result<Table<'a>> {
        let entries = self.value.get_ref().as_table().ok_or_else(|| self.expected(&format!("a table: {example}")))?;
        Ok(Table { entries, span: self.value.span(), common: &[] })
    }
}
