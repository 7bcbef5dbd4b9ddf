//! One line of results.

use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Value {
    /// A key for programs.
    pub name: &'static str,
    pub value: f64,
    /// What follows the number in a table.
    pub unit: &'static str,
}

#[derive(Clone, Debug, Serialize)]
pub struct Figure {
    pub section: &'static str,
    pub hardware: String,
    pub case: String,
    pub values: Vec<Value>,
    pub note: String,
}

impl Figure {
    pub(crate) fn new(hardware: &str, case: impl Into<String>) -> Self {
        Self { section: "", hardware: hardware.into(), case: case.into(), values: Vec::new(), note: String::new() }
    }

    pub(crate) fn with(mut self, name: &'static str, value: f64, unit: &'static str) -> Self {
        self.values.push(Value { name, value, unit });
        self
    }

    pub(crate) fn noting(self, note: impl Into<String>) -> Self {
        Self { note: note.into(), ..self }
    }
}

/// Sorts `values`. A `share` of 0.5 gives the median.
pub(crate) fn percentile<T: Copy + PartialOrd>(values: &mut [T], share: f64) -> T {
    values.sort_unstable_by(|a, b| a.partial_cmp(b).expect("times are numbers"));
    values[(values.len() as f64 * share) as usize]
}
