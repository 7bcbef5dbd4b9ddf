//! The kinds of line whose rate the daemon's log limits, beside warnings and errors.

/// A line that a lasting fault can repeat, though it is no warning.
pub const RECURRING: &str = "recurring";
/// What a decoder prints on its standard output.
pub const DECODED: &str = "decoded";
/// What any program prints on its standard error.
pub const PROGRAM_STDERR: &str = "stderr";
