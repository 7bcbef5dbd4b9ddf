//! What the modes promise, measured through the real engine. `--nocapture` prints the figures.

mod agc;
mod demodulators;
mod edges;
mod levels;
mod rig;
mod signal;
mod timeline;
