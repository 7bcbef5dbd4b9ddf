//! Receivers that are computed from others.

use ozyd_dsp::Complex64;
use ozyd_protocols::Format;

use crate::support::{Folder, cf32, level_dbfs, text, tone};

fn two_antennas(centers: &str, combine: &str, chains: &str) -> Folder {
    let source = format!("[source.hf]\ntype = 'file'\npath = 'in.cf32'\nsample_rate = 48000\ncenter = {centers}");
    let folder = Folder::new(&format!("{source}\n[source.hf.combine]\n{combine}\n{chains}"));
    let (wanted, noise) = (tone(1000.0, -70.0, 48_000.0), tone(-2500.0, -6.0, 48_000.0));
    let rows = wanted.zip(noise).flat_map(|(wanted, noise)| [wanted + noise * Complex64::new(0.6, 0.3), noise]);
    folder.write("in.cf32", cf32(rows.take(2 * 48_000)));
    folder
}

#[test]
fn a_second_antenna_cancels_noise_and_leaves_the_signal() {
    let chain = "[chain.a]\nreceiver = 'quiet'\nfrequency = 7e6\noutput = { type = 'file', path = 'a.cf32' }";
    let folder = two_antennas("[7e6, 7e6]", "quiet = 'rx1 - (0.6 + 0.3j) * rx2'", chain);
    folder.ozyd("process ozyd.toml", 0);
    let numbers: Vec<_> = Format::Cf32.numbers(&folder.read("a.cf32")).collect();
    let samples = &numbers[2 * 600..][..2 * 6000];
    assert!((level_dbfs(samples, 1000.0, 12_000.0) + 70.0).abs() < 0.02);
    assert!(level_dbfs(samples, -2500.0, 12_000.0) < -120.0);
}

#[test]
fn a_mistake_is_pointed_at_by_line_and_column() {
    for (centers, combine, expected) in [
        ("[7e6, 7e6]", "quiet = \"rx1 - rx3\"", "ozyd.toml:7:16: `rx3` is not known"),
        ("[7e6, 7e6]", "quiet = '''\nrx1\n  + min(rx2, 1)'''", "ozyd.toml:9:9: this value is complex"),
        ("[7e6, 8e6]", "quiet = 'rx1 - rx2'", "rx1 is at 7 MHz and rx2 at 8 MHz"),
        ("[7e6, 7e6]", "abs = 'rx1'", "cannot be called \"abs\""),
    ] {
        let message = text(&two_antennas(centers, combine, "").ozyd("check ozyd.toml", 2).stderr);
        assert!(message.contains(expected), "{message}");
    }
}
