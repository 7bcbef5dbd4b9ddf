//! Real files, with nothing configured but the path.

use std::path::{Path, PathBuf};

use ozyd_dsp::{Complex64, Hz};
use ozyd_sources::{FileSettings, ReadySource};

use crate::compressed::sox;
use crate::file::described;
use crate::play;
use crate::recorders::warnings;

fn folder() -> PathBuf {
    std::env::var_os("OZYD_RECORDINGS").expect("OZYD_RECORDINGS is not set").into()
}

fn recording(name: impl AsRef<Path>) -> ReadySource {
    described(FileSettings { path: folder().join(name), ..FileSettings::default() })
}

#[test]
#[ignore = "needs the recordings"]
fn dcf77_from_a_kiwisdr_dips_on_each_second_of_utc() {
    let source = recording("20200813T065220Z_77500_HB9ODP_iq.wav");
    let (samples, ring) = play(&source, 0, u64::MAX);
    assert_eq!(
        (samples.len(), source.input.centers[0], source.input.rate),
        (360_960, Hz::new(77_500), Hz::new(12_001))
    );
    let levels: Vec<f64> = samples.chunks(12).map(|run| run.iter().sum::<Complex64>().norm()).collect();
    let half = levels.iter().sum::<f64>() / levels.len() as f64 / 2.0;
    // Static crashes break into the dips, but last only a millisecond or two.
    let high = |run: &[f64]| run.iter().filter(|&&level| level >= half).count();
    let dips = (20..levels.len() - 50)
        .filter(|&at| high(&levels[at - 20..at]) == 20 && levels[at] < half && high(&levels[at..at + 50]) < 10);
    let times: Vec<_> = dips.map(|at| ring.utc(12 * at as u64, source.input.rate)).collect();
    assert_eq!((times.len(), times[0].strftime("%F %T").to_string()), (30, "2020-08-13 06:52:21".into()), "{times:?}");
    assert!(times.iter().all(|time| time.subsec_millisecond() < 10), "{times:?}");
}

#[test]
#[ignore = "needs the recordings"]
fn audio_ends_where_its_samples_do() {
    for name in ["210703_133430.wav", "000000_000002.wav", "150426_0918.wav"] {
        let source = recording(name);
        let reader = hound::WavReader::open(&source.input.values[0].1).unwrap();
        let expected =
            reader.into_samples::<i16>().map(|sample| Complex64::from(f64::from(sample.unwrap()) / 16_384.0));
        assert!(play(&source, 0, u64::MAX).0.into_iter().eq(expected), "{name}");
        assert_eq!(source.input.rate, Hz::new(12_000));
    }
}

#[test]
#[ignore = "needs the recordings"]
fn the_sigmf_logo_is_two_real_receivers() {
    let source = recording("sigmf_logo.sigmf-meta");
    let (samples, ring) = play(&source, 1, u64::MAX);
    assert_eq!((samples.len(), source.input.centers.len()), (288_000, 2));
    assert!(samples.iter().all(|sample| sample.im == 0.0) && samples.iter().any(|sample| sample.re != 0.0));
    assert_eq!(ring.utc(48_000, source.input.rate).to_string(), "2021-06-18T23:17:52.163959Z");
}

#[test]
#[ignore = "needs the recordings"]
fn rtl_433_names_its_frequency_and_rate() {
    let source = recording("g002_433.92M_250k.cu8");
    assert_eq!(
        (source.input.centers[0], source.input.rate, source.input.length),
        (Hz::new(433_920_000), Hz::new(250_000), Some(131_072))
    );
}

#[test]
#[ignore = "needs the recordings"]
fn wsjtx_names_its_slots_and_notes_its_dial() {
    for (name, start) in [("210703_133430.wav", "2021-07-03T13:34:30Z"), ("150426_0918.wav", "2015-04-26T09:18:00Z")] {
        let source = recording(name);
        assert_eq!(play(&source, 0, 1).1.utc(0, source.input.rate).to_string(), start);
    }
    assert!(warnings(&recording("210703_133430.wav")).contains("dial, 50.313 MHz"));
}

#[test]
#[ignore = "needs the recordings and sox"]
fn a_real_flac_file_plays_as_sox_decodes_it() {
    let (name, scratch) = ("POCSAG_sample_-_1200_bps.flac", tempfile::TempDir::new().unwrap());
    sox(&folder().join(name), &scratch.path().join("a.wav"));
    let [flac, wav] = [recording(name), recording(scratch.path().join("a.wav"))];
    assert_eq!((flac.input.rate, flac.input.length), (Hz::new(22_050), Some(54_880)));
    assert!(play(&flac, 0, u64::MAX).0 == play(&wav, 0, u64::MAX).0);
}
