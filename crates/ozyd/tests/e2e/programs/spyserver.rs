use std::io::{Read, Write};

use super::*;
use crate::support::{eventually, level_dbfs};

const VERSION: u32 = 0x0200_06a4;
pub const U8: u32 = 1;
pub const I16: u32 = 2;
pub const F32: u32 = 4;

/// Does what SDR++ does, and fails on what would make SDR++ stop reading.
pub struct SdrPlusPlus {
    socket: TcpStream,
    device: Vec<u32>,
    next_iq: u32,
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

impl SdrPlusPlus {
    pub fn connect(station: &Station) -> Self {
        let mut client = Self { socket: station.connect("spyserver"), device: Vec::new(), next_iq: 0 };
        client.command(0, &[&VERSION.to_le_bytes()[..], b"SDR++"].concat());
        client.device = words(&client.receive(|kind| kind == 0).1);
        client.receive(|kind| kind == 1);
        client
    }

    fn command(&mut self, kind: u32, body: &[u8]) {
        self.socket.write_all(&[&kind.to_le_bytes(), &(body.len() as u32).to_le_bytes(), body].concat()).unwrap();
    }

    fn set(&mut self, settings: &[(u32, u32)]) {
        for &(setting, value) in settings {
            self.command(2, [setting, value].map(u32::to_le_bytes).as_flattened());
        }
    }

    pub fn start(&mut self, format: u32, decimation: u32, hertz: u32) {
        self.set(&[(100, format), (102, decimation), (101, hertz), (0, 1), (2, 0), (103, 9), (1, 1)]);
    }

    /// The type and flags, and the body, of the next message of a wanted type.
    fn receive(&mut self, is_wanted: impl Fn(u32) -> bool) -> (u32, Vec<u8>) {
        loop {
            let mut head = [0; 20];
            self.socket.read_exact(&mut head).unwrap();
            let [version, kind, stream, sequence, length] = words(&head)[..] else { unreachable!() };
            assert!(version == VERSION && (1..=1 << 20).contains(&length) && kind & 0xffff != 102);
            if stream == 1 {
                assert_eq!(sequence, std::mem::replace(&mut self.next_iq, sequence + 1));
            }
            let mut body = vec![0; length as usize];
            self.socket.read_exact(&mut body).unwrap();
            if is_wanted(kind & 0xffff) {
                return (kind, body);
            }
        }
    }

    /// At least so many, as I and Q by turns.
    pub fn samples(&mut self, count: usize) -> Vec<f32> {
        let mut values = Vec::new();
        while values.len() < 2 * count {
            let (kind, body) = self.receive(|kind| (100..200).contains(&kind));
            let gain = 10f32.powf((kind >> 16) as f32 / 20.0);
            match kind & 0xffff {
                100 => values.extend(body.iter().map(|&byte| (f32::from(byte) - 128.0) / 128.0 / gain)),
                101 => {
                    values.extend(body.as_chunks().0.iter().map(|&b| f32::from(i16::from_le_bytes(b)) / 32768.0 / gain))
                }
                _ => values.extend(words(&body).into_iter().map(|word| f32::from_bits(word) * gain)),
            }
        }
        values
    }

    /// At 12 kS/s.
    #[track_caller]
    fn assert_tone(&mut self, hertz: f64, dbfs: f64) {
        assert_level(dbfs, 0.05, || level_dbfs(&self.samples(2400), hertz, 12_000.0));
    }
}

#[test]
fn every_format_has_the_true_level_of_weak_and_strong_signals() {
    let station = Station::start("--tone 7.101M,-100 --tone 7.112M,-3", "center = 7.1e6\nsample_rate = '48k'");
    for format in [U8, I16, 3, F32] {
        let mut client = SdrPlusPlus::connect(&station);
        let [kind, _, rate, _, stages, _, _, lowest, highest, _, least, _] = client.device[..] else { panic!() };
        assert_eq!((kind, rate, least, stages), (2, 48_000, 0, 3));
        assert!((7_076_000..7_080_000).contains(&lowest) && (7_120_000..7_124_000).contains(&highest));
        client.start(format, 2, 7_100_000);
        client.assert_tone(1000.0, -100.0);
        client.set(&[(101, 7_114_000)]);
        client.assert_tone(-2000.0, -3.0);
        client.set(&[(101, 7_100_500)]);
        client.assert_tone(500.0, -100.0);
    }
}

#[test]
fn rows_show_a_tone_in_its_pixel_at_its_level() {
    let station = Station::start("--tone 7.10495M,-50", "center = 7.1e6\nsample_rate = '48k'");
    let mut client = SdrPlusPlus::connect(&station);
    assert_eq!(client.device[3], 38_400);
    client.set(&[(200, 1), (201, 7_101_000), (202, 1), (203, -10i32 as u32), (204, 102), (205, 192), (0, 4), (1, 1)]);
    assert_level(-50.0, 0.5, || {
        let row = client.receive(|kind| kind == 301).1;
        assert_eq!(row.len(), 192);
        // 100 Hz a pixel, from 7.0914 MHz.
        let [tone, mirror] = [135, 56].map(|pixel| -10.0 - 102.0 * (1.0 - f64::from(row[pixel]) / 255.0));
        if mirror < -100.0 { tone } else { f64::NAN }
    });
}

#[test]
fn a_spare_receiver_goes_to_one_client_and_the_next_is_told_no_until_it_leaves() {
    let air = "--tone 14.101M,-40 --tone 21.099M,-60";
    let station = Station::start(air, "center = 7.1e6\nsample_rate = '48k'\nspare_receivers = 1");
    let [mut first, mut second] = [(); 2].map(|()| SdrPlusPlus::connect(&station));
    first.start(F32, 2, 14_100_000);
    first.assert_tone(1000.0, -40.0);

    second.start(F32, 2, 7_100_000);
    second.samples(1);
    second.set(&[(101, 21_100_000)]);
    assert_eq!(words(&second.receive(|kind| kind == 1).1)[3], 7_100_000);
    let sent = second.next_iq;
    first.samples(6000);
    second.set(&[(101, 21_100_001)]);
    second.receive(|kind| kind == 1);
    assert_eq!(second.next_iq, sent, "samples of the old frequency");

    drop(first);
    let mut frequencies = [21_099_999, 21_100_001].into_iter().cycle();
    eventually("the spare receiver", || {
        second.set(&[(101, frequencies.next()?)]);
        (words(&second.receive(|kind| kind == 1).1)[3] > 21_000_000).then_some(())
    });
    second.set(&[(101, 21_100_000)]);
    second.assert_tone(-1000.0, -60.0);
}
