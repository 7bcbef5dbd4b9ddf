//! What only the CPU back end has to promise.

use ozyd_dsp::{ChainSpec, Encoding, Hz, Latency, Layout};
use ozyd_engine::with_workers;

use crate::rig::assorted_chains;
use crate::{Rig, open_cpu};

#[test]
fn no_bit_of_a_chain_depends_on_the_workers_or_on_other_chains() {
    for (encoding, rate) in [(Encoding::Hpsdr24, 15_360_000), (Encoding::S16, 30_720_000)] {
        let play = |threads: usize, others: i64| {
            with_workers(threads, || {
                let mut run =
                    Rig::new(&open_cpu, Latency::Normal).source(Layout::bare(encoding, 1), Hz::new(rate)).unwrap();
                let specs = &assorted_chains(&run.geometry)[..4];
                let crowd =
                    (0..others).map(|n| ChainSpec { offset: Hz::new(50_000 + 9_001 * n), ..specs[n as usize % 4] });
                for spec in specs.iter().copied().chain(crowd) {
                    run.add_chain(spec).unwrap();
                }
                run.finish(&run.noise(0.03)).unwrap();
                run.chains.drain(..4).map(|chain| chain.samples).collect::<Vec<_>>()
            })
        };
        let alone = play(1, 0);
        assert!(alone.iter().all(|samples| samples.len() > 300) && alone == play(3, 200), "{encoding:?}");
    }
}
