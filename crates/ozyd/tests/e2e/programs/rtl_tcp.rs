use std::io::{self, Read, Write};
use std::thread;
use std::time::Duration;

use ozyd_protocols::Format;

use super::*;
use crate::support::level_dbfs;

pub struct Dongle(pub TcpStream);

impl Dongle {
    pub fn open(station: &Station, rate: u32, hertz: u32) -> Self {
        let mut dongle = Self::greeted(station);
        [(2, rate), (3, 1), (1, hertz)].into_iter().for_each(|(code, value)| dongle.command(code, value));
        dongle
    }

    fn greeted(station: &Station) -> Self {
        let (mut dongle, mut greeting) = (Self(station.connect("rtl_tcp")), [0; 12]);
        dongle.0.read_exact(&mut greeting).unwrap();
        assert_eq!(&greeting[..4], b"RTL0");
        dongle
    }

    /// The only end that gr-osmosdr notices.
    #[track_caller]
    fn assert_reset(mut self) {
        assert_eq!(io::copy(&mut self.0, &mut io::sink()).unwrap_err().kind(), io::ErrorKind::ConnectionReset);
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
    dongle.assert_reset();
}

#[test]
fn silence_ends_by_itself_once_a_spare_receiver_is_free() {
    let station =
        Station::start("--tone 14.101M --tone 21.101M", "center = 7.1e6\nsample_rate = '48k'\nspare_receivers = 1");
    let mut first = Dongle::open(&station, 250_000, 14_100_000);
    first.samples();
    let mut second = Dongle::open(&station, 250_000, 21_100_000);
    assert!(second.samples().iter().all(|&step| step == 0.5));
    drop(first);
    assert_level(30.0, 13.0, || level_dbfs(&second.samples(), 1000.0, 250_000.0));
}

#[test]
fn a_frequency_waits_for_its_rate_as_sdr_plus_plus_sends_them() {
    let station =
        Station::with_servers("--tone 7.101M", "center = 7.1e6\nsample_rate = '48k'", "rtl_tcp.max_rate = '300k'");
    let mut dongle = Dongle::greeted(&station);
    dongle.command(1, 7_100_000);
    thread::sleep(Duration::from_millis(100));
    [(2, 250_000), (5, 0), (9, 0), (8, 0), (14, 0), (10, 0), (3, 1), (13, 0)]
        .into_iter()
        .for_each(|(code, value)| dongle.command(code, value));
    assert_level(30.0, 13.0, || level_dbfs(&dongle.samples(), 1000.0, 250_000.0));
}

#[test]
fn a_client_that_names_no_rate_gets_a_dongles() {
    let station = Station::start("--tone 7.101M", "center = 7.1e6\nsample_rate = '48k'");
    let mut dongle = Dongle::greeted(&station);
    dongle.command(1, 7_100_000);
    assert_level(30.0, 13.0, || level_dbfs(&dongle.samples(), 1000.0, 2_048_000.0));
}

#[test]
fn a_full_server_a_stop_and_a_kill_all_end_with_a_reset() {
    for signal in ["TERM", "KILL"] {
        let mut station = Station::with_servers("", "center = 7.1e6\nsample_rate = '48k'", "rtl_tcp.max_clients = 1");
        let mut dongle = Dongle::open(&station, 250_000, 7_100_000);
        dongle.samples();
        if signal == "TERM" {
            Dongle::open(&station, 250_000, 7_100_000).assert_reset();
        }
        station.daemon.stop(signal);
        dongle.assert_reset();
    }
}
