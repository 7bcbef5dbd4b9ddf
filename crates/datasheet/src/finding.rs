//! One line of the datasheet.

use std::fmt;

use ozyd_dsp::Complex64;

/// The worst case seen of something that has a limit.
#[derive(Clone, Debug)]
pub struct Finding {
    pub what: &'static str,
    pub unit: &'static str,
    pub limit: f64,
    /// With the case that gave it. A finding with no case does not hold.
    pub worst: Option<(f64, String)>,
}

impl Finding {
    pub fn new(what: &'static str, limit: f64, unit: &'static str) -> Self {
        Self { what, unit, limit, worst: None }
    }

    pub fn see(&mut self, value: f64, case: impl FnOnce() -> String) {
        let value = if value.is_nan() { f64::INFINITY } else { value };
        if self.worst.as_ref().is_none_or(|(worst, _)| value > *worst) {
            self.worst = Some((value, case()));
        }
    }

    pub fn holds(&self) -> bool {
        self.worst.as_ref().is_some_and(|(worst, _)| *worst <= self.limit)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { what, unit, limit, worst } = self;
        let verdict = if self.holds() { "ok" } else { "FAIL" };
        let Some((worst, case)) = worst else { return write!(f, "{verdict:<4} {what}: nothing was measured") };
        let places = if worst.abs() < 1.0 && *worst != 0.0 { 4 } else { 1 };
        write!(f, "{verdict:<4} {what:<48} {worst:>8.places$} {unit:<7} limit {limit:<6} {case}")
    }
}

pub fn db(power: f64) -> f64 {
    10.0 * power.log10()
}

/// The mean power of the difference. Infinite unless both have the same number of samples, and some.
pub fn difference(a: &[Complex64], b: &[Complex64]) -> f64 {
    if a.len() != b.len() || a.is_empty() {
        return f64::INFINITY;
    }
    a.iter().zip(b).map(|(a, b)| (a - b).norm_sqr()).sum::<f64>() / a.len() as f64
}
