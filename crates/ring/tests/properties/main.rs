//! Seeded runs of a writer and its readers, against a model and on real threads.

mod model;
mod steps;
mod threads;

use ozyd_dsp::{Encoding, Layout};

/// Frames of one row and of many, with lengths that are and are not a whole number of words.
const LAYOUTS: [Layout; 4] =
    [Layout::bare(Encoding::Cs8, 1), Layout::bare(Encoding::Hpsdr24, 3), Layout::ozy(1), Layout::ozy(7)];
