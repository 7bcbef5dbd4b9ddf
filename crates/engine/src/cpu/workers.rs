//! Spreading a block over cores.

/// Transform points that are worth waking another core for.
const POINTS_A_PART: usize = 100_000;

/// Runs `work`, which steps an engine, with `threads` in all to share its large jobs.
///
/// Handing work to a pool from outside allocates, and from inside does not: hence the engine's loop runs inside.
pub fn with_workers<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).thread_name(|n| format!("engine-{n}"));
    pool.build().expect("the system refused a thread").install(work)
}

/// Into how many parts to split work of about `points`.
pub fn parts_for(points: usize) -> usize {
    if points < 2 * POINTS_A_PART { 1 } else { (points / POINTS_A_PART).min(rayon::current_num_threads()) }
}

/// Calls `work` with each numbered chunk of `data`. Adjacent chunks share a scratch, and scratches run at once.
pub fn each_chunk<T: Send, S: Send>(
    data: &mut [T],
    chunk: usize,
    scratch: &mut [S],
    work: impl Fn(usize, &mut [T], &mut S) + Sync,
) {
    use rayon::prelude::*;
    let chunks_a_part = data.len().div_ceil(chunk).div_ceil(scratch.len()).max(1);
    let run_part = |(part, (data, scratch)): (usize, (&mut [T], &mut S))| {
        data.chunks_mut(chunk).zip(part * chunks_a_part..).for_each(|(data, number)| work(number, data, scratch));
    };
    match scratch {
        [only] => run_part((0, (data, only))),
        _ => data.par_chunks_mut(chunks_a_part * chunk).zip(scratch).enumerate().for_each(run_part),
    }
}
