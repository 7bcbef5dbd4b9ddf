use std::fs;
use std::path::Path;

use ozyd_config::{ChainConfig, Config, Period};
use ozyd_dsp::Hz;

use crate::{SOURCE, parse};

fn chain(keys: &str) -> ChainConfig {
    parse(&format!("{SOURCE}[chain.a]\n{keys}")).unwrap().sources.remove(0).chains.remove(0)
}

fn project_file(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

#[test]
fn every_example_is_valid() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("capture.cs16"), [0; 400]).unwrap();
    std::os::unix::fs::symlink("/bin/true", folder.path().join("rx888_stream")).unwrap();
    let examples: Vec<_> = fs::read_dir(project_file("config")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(examples.len() >= 3);
    for example in examples {
        let copy = folder.path().join(example.file_name().unwrap());
        fs::copy(&example, &copy).unwrap();
        Config::load(&copy).unwrap_or_else(|error| panic!("{error}"));
    }
}

#[test]
fn a_chain_has_the_documented_defaults_on_the_receiver_that_covers_it() {
    let spec = chain("frequency = '14.074 MHz'").plan.spec;
    assert_eq!((spec.receiver, spec.offset, spec.rate), (1, Hz::new(-26_000), 12_000));
    assert_eq!((spec.passband, spec.transition), ([Hz::new(-4800), Hz::new(4800)], Hz::new(1200)));
    assert_eq!(spec.stopband_db, 120.0);
}

#[test]
fn defaults_give_way_to_the_receiver_and_to_a_wide_passband() {
    let above_the_receivers_rate = chain("frequency = '7.1 MHz'\nsample_rate = '1 MHz'").plan;
    assert_eq!(above_the_receivers_rate.spec.passband, above_the_receivers_rate.geometry.coverage());
    assert_eq!(chain("frequency = '7.1 MHz'\npassband = [-5500, 5500]").plan.spec.transition, Hz::new(500));
}

#[test]
fn a_file_as_people_type_it_means_the_same_as_a_clean_one() {
    let clean = chain("frequency = 7074000\noutput = [{ type = 'tcp', listen = '127.0.0.1:5001', format = 'cs16' }]");
    let typed = format!(
        "\u{feff}{SOURCE}[chain.a]\nmode = 'IQ'\nreceiver = 'RX1'\nfrequency = '7074 khz'\nsample_rate = 12_000.0\n\
         [[chain.a.output]]\ntype = 'TCP'\nlisten = 5001\nformat = 'CS16'"
    );
    let typed = parse(&typed.replace('\n', "\r\n")).unwrap().sources.remove(0).chains.remove(0);
    assert_eq!((typed.info, typed.plan.spec, typed.outputs), (clean.info, clean.plan.spec, clean.outputs));
}

#[test]
fn a_path_starts_beside_the_file_and_its_extension_gives_the_format() {
    let outputs = chain("frequency = 7.1e6\noutput = { type = 'file', path = 'iq/{chain}.CU8' }").outputs;
    assert_eq!(outputs[0].to_string(), "file /etc/ozyd/iq/a.CU8, cu8");
}

#[test]
fn a_period_of_the_past_may_lack_the_bands_of_the_day_or_of_the_night() {
    let folder = tempfile::tempdir().unwrap();
    let load = |bands: &str, period: Option<Period>| {
        let file = folder.path().join("ozyd.toml");
        let skimmer = format!("[station]\nlocator = 'JO51'\n[skimmer.all]\nmodes = 'ft8'\n{bands}");
        fs::write(&file, format!("{SOURCE}{skimmer}")).unwrap();
        period.map_or_else(|| Config::load(&file), |it| Config::load_during(it, &file))
    };
    let (by_turns, period) = ("day = ['20m', '15m']\nnight = ['20m', '40m']", Some(Default::default()));
    let config = load(by_turns, period).unwrap();
    let skimmer = &config.skimming.skimmers[0];
    assert_eq!((skimmer.slots.len(), skimmer.left_out[0].band.to_string()), (2, "15m".into()));
    for refused in [load(by_turns, None), load("bands = ['20m', '15m']", period)] {
        assert!(refused.unwrap_err().to_string().contains("cannot skim 15m"));
    }
}
