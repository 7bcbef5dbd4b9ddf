use std::io::{Read, Write};

use ozyd_outputs::Format;

use super::*;
use crate::support::level_dbfs;

pub struct Dongle(pub TcpStream);

impl Dongle {
    pub fn open(station: &Station, rate: u32, hertz: u32) -> Self {
        let (mut dongle, mut greeting) = (Self(station.connect("rtl_tcp")), [0; 12]);
        dongle.0.read_exact(&mut greeting).unwrap();
        assert_eq!(&greeting[..4], b"RTL0");
        [(2, rate), (3, 1), (1, hertz)].into_iter().for_each(|(code, value)| dongle.command(code, value));
        dongle
    }

    fn command(&mut self, code: u8, value: u32) {
        self.0.write_all(&[&[code][..], &value.to_be_bytes()].concat()).unwrap();
    }

    /// A tenth of a second at 250 kS/s, in steps.
    fn samples(&mut self) -> Vec<f32> {
        let mut bytes = vec![0; 50_000];
        self.0.read_exact(&mut bytes).unwrap();
        Format::Cu8.numbers(&bytes).collect()
    }
}

#[test]
fn a_signal_far_below_one_step_survives_beside_a_weak_one_at_a_rate_above_the_receivers() {
    let station = Station::start("--tone 7.101M,-70 --tone 7.097M,-120", "center = 7.1e6\nsample_rate = '48k'");
    let mut dongle = Dongle::open(&station, 250_000, 7_100_000);
    assert_level(-50.0, 0.3, || {
        let values = dongle.samples();
        level_dbfs(&values, -3000.0, 250_000.0) - level_dbfs(&values, 1000.0, 250_000.0)
    });
}

#[test]
fn an_uncovered_frequency_is_silent_and_an_impossible_rate_ends_the_connection() {
    let station = Station::start("--tone 7.101M", "center = 7.1e6\nsample_rate = '48k'");
    let mut dongle = Dongle::open(&station, 250_000, 100_000_000);
    assert!(dongle.samples().iter().all(|&step| step == 0.5));
    station.daemon.wait_for("100 MHz");
    dongle.command(1, 7_100_000);
    assert_level(30.0, 13.0, || level_dbfs(&dongle.samples(), 1000.0, 250_000.0));
    dongle.command(2, u32::MAX);
    std::io::copy(&mut dongle.0, &mut std::io::sink()).unwrap();
}
