//! Kaiser-window filters in continuous time, so that one design serves at any sample rate.
//!
//! Distances from a cutoff are in units of 1 / duration. In those units every filter of one depth has the same edge.

use std::f64::consts::{PI, TAU};

use num_complex::Complex64;

/// Quadrature points over half a window.
const POINTS: usize = 128;
/// Beyond this distance from a cutoff the ripple is 25 dB under its peak, and is taken as none.
const REACH: f64 = 48.0;

/// The edge of a filter: how far from its cutoff it is flat, and how far it has reached its depth.
#[derive(Clone, Debug)]
pub struct Edge {
    beta: f64,
    pub pass: f64,
    pub stop: f64,
    /// window(t) / πt at the quadrature points, times their spacing.
    terms: Vec<f64>,
}

impl Edge {
    /// The shortest edge that is `depth_db` down on one side and within `droop` (a ratio) of unity on the other.
    pub fn new(depth_db: f64, droop: f64) -> Self {
        let ripple = 10f64.powf(-depth_db / 20.0);
        // The highest ripple lies at the first null of the window's transform.
        let first_null = |beta: f64| (beta / PI).hypot(1.0);
        let beta = bisect(2.0, 20.0, |beta| -Self::shape(beta).tail(first_null(beta)) > ripple);
        let edge = Self::shape(beta);
        let reaches = |level: f64| bisect(0.0, first_null(beta), |distance| edge.tail(distance) > level);
        Self { pass: reaches(droop), stop: reaches(ripple), ..edge }
    }

    fn shape(beta: f64) -> Self {
        let term = |point: f64| window(beta, point / POINTS as f64) / (PI * point);
        Self { beta, pass: 0.0, stop: 0.0, terms: (0..POINTS).map(|i| term(i as f64 + 0.5)).collect() }
    }

    /// A filter's duration times its transition.
    pub fn width(&self) -> f64 {
        self.pass + self.stop
    }

    /// The gain at `distance` outside a cutoff; inside is negative.
    fn tail(&self, distance: f64) -> f64 {
        if distance.abs() > REACH {
            return f64::from(distance < 0.0);
        }
        let angle = PI * distance / POINTS as f64;
        let (step, mut phasor, mut sum) = (Complex64::cis(angle), Complex64::cis(angle / 2.0), 0.0);
        for term in &self.terms {
            sum += term * phasor.im;
            phasor *= step;
        }
        0.5 - sum
    }

    /// The filter that is flat over `passband` and at its depth `transition` beyond either end.
    pub fn kernel(&self, passband: [f64; 2], transition: f64) -> Kernel {
        let duration = self.width() / transition;
        let outside = self.pass / duration;
        Kernel { cutoffs: [passband[0] - outside, passband[1] + outside], duration, beta: self.beta }
    }

    /// The gain of one of this edge's kernels. It is real: kernels are centred on time zero.
    pub fn gain(&self, kernel: &Kernel, frequency: f64) -> f64 {
        let [low, high] = kernel.cutoffs.map(|cutoff| self.tail((frequency - cutoff) * kernel.duration));
        high - low
    }
}

/// A windowed sinc, centred on time zero. Times and frequencies are in any reciprocal units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kernel {
    pub cutoffs: [f64; 2],
    pub duration: f64,
    beta: f64,
}

impl Kernel {
    pub fn impulse(&self, time: f64) -> Complex64 {
        let [low, high] = self.cutoffs;
        let sinc = if time == 0.0 { high - low } else { (PI * (high - low) * time).sin() / (PI * time) };
        Complex64::from_polar(sinc * window(self.beta, 2.0 * time / self.duration), TAU * (low + high) / 2.0 * time)
    }
}

/// The Kaiser window over -1 to 1.
fn window(beta: f64, x: f64) -> f64 {
    if x.abs() > 1.0 { 0.0 } else { bessel_i0(beta * (1.0 - x * x).sqrt()) / bessel_i0(beta) }
}

fn bessel_i0(x: f64) -> f64 {
    let (mut sum, mut term, mut k) = (1.0, 1.0, 1.0);
    while term > 1e-14 * sum {
        term *= x * x / (4.0 * k * k);
        sum += term;
        k += 1.0;
    }
    sum
}

/// The point between `low` and `high` at which `is_below` stops holding.
fn bisect(mut low: f64, mut high: f64, is_below: impl Fn(f64) -> bool) -> f64 {
    while high - low > 1e-4 {
        let middle = (low + high) / 2.0;
        *(if is_below(middle) { &mut low } else { &mut high }) = middle;
    }
    high
}
