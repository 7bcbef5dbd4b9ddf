//! Spare receivers, retuned while the simulator streams.

use std::f64::consts::TAU;
use std::time::{Duration, Instant};

use ozyd_dsp::{Complex64, Hz};
use ozyd_hpsdr::discovery::Mac;
use ozyd_hpsdr::{Board, Protocol};
use ozyd_ring::{Pace, Piece, Reader, Ring};
use ozyd_sim::{Faults, Simulator, TestSignal, Tone};
use ozyd_sources::{HpsdrSettings, RadioSettings, ReceiverId, Settings, Speed};

const DEADLINE: Duration = Duration::from_secs(60);
const TONES: [Hz; 3] = [Hz::new(7_101_000), Hz::new(14_075_000), Hz::new(28_200_000)];

/// The frequency between each two samples of `receiver` from `index` on, for 20 ms.
fn offsets(reader: &mut Reader, receiver: usize, index: u64) -> Vec<f64> {
    let (layout, end, mut all) = (reader.ring().layout(), index + 960, Vec::<Complex64>::new());
    reader.wait_for(end, DEADLINE);
    while all.len() < 960 {
        let Piece::Data { frames, skip, samples } = reader.read(index + all.len() as u64..end) else { panic!("a gap") };
        all.extend((skip..skip + samples).map(|row| layout.encoding.decode(&frames[layout.offset(row, receiver)..])));
    }
    reader.release(end);
    all.windows(2).map(|pair| (pair[1] * pair[0].conj()).arg() / TAU * 48_000.0).collect()
}

/// The index from which the receiver's newest centre holds, once the ring knows it.
fn settled(ring: &Ring, receiver: usize) -> u64 {
    let started = Instant::now();
    loop {
        if let Some(tuned) = ring.tuned(receiver, u64::MAX - 1) {
            return tuned.samples.start;
        }
        assert!(started.elapsed() < DEADLINE);
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn the_ring_tells_from_which_sample_each_centre_holds() {
    for protocol in [Protocol::One, Protocol::Two] {
        let simulator = Simulator::bind(ozyd_sim::Settings {
            listen: "127.0.0.1:0".parse().unwrap(),
            protocol,
            board: Board::Hermes,
            mac: Mac([2; 6]),
            test_signal: TestSignal::Tones(TONES.map(|frequency| Tone { frequency, dbfs: -20.0 }).into()),
            ppm: 0.0,
            faults: Faults::default(),
        })
        .unwrap();
        let address = simulator.address().to_string().parse().ok();
        std::thread::spawn(|| simulator.run());

        let (sample_rate, center) = (Hz::new(48_000), vec![Hz::new(7_100_000)]);
        let radio = RadioSettings { sample_rate, center, spare_receivers: 2, ..RadioSettings::default() };
        let source = Settings::Hpsdr(HpsdrSettings { radio, address, ..HpsdrSettings::default() }).open().unwrap();
        let (writer, ring) = Ring::create(source.input.layout, source.input.rate, 100 * 48_000, Pace::Live).unwrap();
        let (mut reader, radio) = (Reader::new(ring.clone()), source.front_end().unwrap());
        let handle = source.start("hf", writer, Speed::RealTime).unwrap();
        assert_eq!((radio.spares(), ring.tuned(2, 0)), (vec![ReceiverId(1), ReceiverId(2)], None));
        assert!(radio.tune_spare(&ring, ReceiverId(2), Hz::new(145_000_000)).is_err());

        let mut history = Vec::new();
        for (tone, below) in [(TONES[1], 5000), (TONES[2], -7000), (TONES[1], 300)] {
            let center = radio.tune_spare(&ring, ReceiverId(2), tone - Hz::new(below)).unwrap();
            let index = settled(&ring, 2);
            for (receiver, expected) in [(2, (tone - center).as_f64()), (0, 1000.0)] {
                let heard = offsets(&mut reader, receiver, index);
                assert!(heard.iter().all(|hertz| (hertz - expected).abs() < 1.0), "{expected} Hz: {:?}", &heard[..9]);
            }
            history.push((index, center));
        }
        radio.release_spare(&ring, ReceiverId(2));
        assert_eq!(ring.tuned(2, ring.totals().samples), None);
        for (index, center) in history {
            let tuned = ring.tuned(2, index + 959).unwrap();
            assert_eq!((tuned.samples.start, tuned.center, ring.tuned(2, tuned.samples.end)), (index, center, None));
        }
        assert_eq!(ring.tuned(0, 5000).unwrap().center, source.input.centers[0]);
        handle.stop().unwrap();
    }
}
