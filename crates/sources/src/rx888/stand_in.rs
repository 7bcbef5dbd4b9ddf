//! Reads at an RX888's pace with no radio, to measure what the source's thread costs.

use std::thread;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use ozyd_ring::{Closed, Writer};
use rand::rngs::SmallRng;
use rand::{RngCore, SeedableRng};
use tracing::subscriber::NoSubscriber;

use super::control::Shared;
use super::intake::{self, Intake};
use crate::Status;
use crate::live::LiveWriter;

/// Shares of one core.
pub struct Rx888Load {
    /// All that ozyd does with a read, and waking up for it.
    pub own: f64,
    /// A copy like the one with which Linux hands each read over.
    pub kernel_copy: f64,
}

/// Fills `writer` in real time with noise that clips all the time, which is the dearest to count.
pub fn measure_rx888(writer: &mut Writer, duration: Duration) -> Result<Rx888Load, Closed> {
    let _no_warnings = tracing::subscriber::set_default(NoSubscriber::new());
    let (rate, shared) = (writer.ring().rate(), Shared::default());
    let (queue, feed) = (intake::queue(rate), LiveWriter::new(writer, Status::default()));
    let (mut intake, mut noise) = (Intake::new(rate, &shared), vec![0; queue.reads * queue.read_bytes]);
    SmallRng::seed_from_u64(1).fill_bytes(&mut noise);
    let mut buffers = vec![vec![1; queue.read_bytes]; queue.reads];
    let period = Duration::from_secs_f64((queue.read_bytes / 2) as f64 / rate.as_f64());
    let (started, cpu, mut copying) = (Instant::now(), ThreadTime::now(), Duration::ZERO);
    for read in 1..=duration.div_duration_f64(period) as u32 {
        thread::sleep((period * read).saturating_sub(started.elapsed()));
        let (slot, copy) = (read as usize % queue.reads, ThreadTime::now());
        buffers[slot].copy_from_slice(&noise[slot * queue.read_bytes..][..queue.read_bytes]);
        copying += copy.elapsed();
        feed.carry_on()?;
        intake.take(&mut buffers[slot], queue.read_bytes, Instant::now(), &feed)?;
    }
    let share = |time: Duration| time.div_duration_f64(started.elapsed());
    Ok(Rx888Load { own: share(cpu.elapsed() - copying), kernel_copy: share(copying) })
}
