/// Why something cannot be planned.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}: {fix}")]
pub struct PlanError {
    /// The configuration key at fault.
    pub key: &'static str,
    pub cause: String,
    /// What would work.
    pub fix: String,
}

impl PlanError {
    pub fn new(key: &'static str, cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { key, cause: cause.into(), fix: fix.into() }
    }
}
