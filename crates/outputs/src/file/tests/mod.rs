//! The recorder, from frames to files.

mod slots;

use std::fs;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use ozyd_dsp::Hz;
use ozyd_formats::sigmf::{Metadata, SampleEvent};
use tempfile::TempDir;

use super::*;
use crate::encoder::Encoder;
use crate::{Chunk, Counts, Shape};
use ozyd_protocols::Format;
use ozyd_protocols::frame::Flags;

const RATE: u64 = 12_000;

struct Rig {
    folder: TempDir,
    stream: StreamInfo,
    settings: Settings,
    supervisor: Supervisor,
    when_full: WhenFull,
}

impl Rig {
    fn new(shape: Shape, pattern: &str, contents: Contents) -> Self {
        let (folder, stream) = (tempfile::tempdir().unwrap(), StreamInfo::example(shape));
        let path = PathTemplate::new(folder.path(), pattern, &stream).unwrap();
        let settings = Settings::example(folder.path(), path, contents);
        Self { folder, stream, settings, supervisor: Supervisor::new(1), when_full: WhenFull::Skip }
    }

    /// Bare audio in files of `seconds`.
    fn slotted(pattern: &str, seconds: f64) -> Self {
        let mut rig = Self::new(Shape::Audio, pattern, Contents::Samples(Format::F32));
        rig.settings.every = Some(Duration::from_secs_f64(seconds));
        rig
    }

    /// One life of the daemon.
    fn record(&self, chunks: &[Chunk]) -> Counts {
        self.record_tuned(chunks, |_| self.stream.frequency)
    }

    fn record_tuned(&self, chunks: &[Chunk], frequency: impl Fn(&Chunk) -> Hz) -> Counts {
        let mut recorder = self.begin(chunks, frequency);
        recorder.end().unwrap();
        recorder.prune();
        self.supervisor.counts().pop().unwrap()
    }

    /// To drop the recorder is to kill it.
    fn begin(&self, chunks: &[Chunk], frequency: impl Fn(&Chunk) -> Hz) -> Recorder {
        let (when_full, supervisor) = (self.when_full, &self.supervisor);
        let policy = Policy { if_exists: IfExists::Renumber, when_full, supervisor, has_host_time: true };
        let track = RecordedStream::of(&self.stream, self.settings.contents);
        let Writing { mut recorder, .. } = prepare(&self.stream, track, &self.settings, policy).unwrap();
        let mut encoder = Encoder::new(&self.stream, recorder.queued_format(), MAX_PAYLOAD_BYTES);
        for chunk in chunks {
            let mut frames = Vec::new();
            encoder.encode(&StreamInfo { frequency: frequency(chunk), ..self.stream.clone() }, chunk, &mut frames);
            recorder.write(&frames).ok();
        }
        recorder
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.folder.path().join(name)).unwrap()
    }

    fn floats(&self, name: &str) -> Vec<f32> {
        Format::F32.numbers(&self.read(name)).collect()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.retain(|name| name != ".ozyd");
        names.sort();
        names
    }
}

/// Index 0 is at noon.
fn chunk(index: u64, flags: Flags, values: &[f32]) -> Chunk<'_> {
    let noon: Timestamp = "2026-01-02T12:00:00Z".parse().unwrap();
    Chunk { index, utc: noon + SignedDuration::from_secs_f64(index as f64 / RATE as f64), flags, values }
}

/// Each sample is its own index.
fn ramp(seconds: u64) -> Vec<f32> {
    (0..seconds * RATE).map(|index| index as f32).collect()
}

fn in_chunks(ramp: &[f32], length: usize) -> Vec<Chunk<'_>> {
    ramp.chunks(length).map(|values| chunk(values[0] as u64, Flags::empty(), values)).collect()
}

#[test]
fn slots_are_cut_to_the_sample_however_the_stream_arrives() {
    let ramp = ramp(20);
    for length in [241, 9_000, 200_000] {
        let rig = Rig::slotted("%M%S", 7.5);
        rig.record(&in_chunks(&ramp[1234..], length));
        assert_eq!(rig.names(), ["0000", "0007", "0015"]);
        assert_eq!(rig.floats("0000"), ramp[1234..90_000]);
        assert_eq!(rig.floats("0007"), ramp[90_000..180_000]);
        assert_eq!(rig.floats("0015"), ramp[180_000..]);
    }
}

#[test]
fn steered_time_does_not_reopen_a_slot_but_a_step_back_does() {
    let (rig, ramp) = (Rig::slotted("%M%S", 1.0), ramp(3));
    let mut chunks = in_chunks(&ramp, 12_000);
    chunks[1].utc -= SignedDuration::from_micros(20);
    chunks[2] = Chunk { utc: chunks[0].utc, flags: Flags::TIME_STEP, ..chunks[2] };
    rig.record(&chunks);
    assert_eq!(rig.names(), ["0000", "0001", "2_0000"]);
    assert_eq!(["0000", "0001", "2_0000"].map(|name| rig.floats(name)).concat(), ramp);
}

#[test]
fn what_the_disk_missed_becomes_a_marked_gap_and_an_outage_starts_a_new_file() {
    let rig = Rig::new(Shape::Audio, "%H%M%S.sigmf-data", Contents::Sigmf(Format::F32));
    let none = Flags::empty();
    let counts = rig.record(&[chunk(10, none, &[1.0]), chunk(13, Flags::MISSED, &[2.0]), chunk(RATE, none, &[3.0])]);
    assert_eq!(rig.floats("120000.sigmf-data"), [1.0, 0.0, 0.0, 2.0]);
    assert_eq!(rig.floats("120001.sigmf-data"), [3.0]);
    let metadata: Metadata = serde_json::from_slice(&rig.read("120000.sigmf-meta")).unwrap();
    let [gap] = &metadata.annotations[..] else { panic!("{metadata:?}") };
    assert_eq!((gap.event, gap.sample_start, gap.sample_count), (Some(SampleEvent::Gap), 1, Some(2)));
    assert_eq!((counts.files, counts.bytes, counts.lost_samples), (2, 20, 2));
}

#[test]
fn metadata_follows_scale_drift_and_overloads() {
    let rig = Rig::new(Shape::Iq { fixed_gain: false }, "a.sigmf-meta", Contents::Sigmf(Format::Cs16));
    let (weak, strong) = ([1e-5; 200], [0.5; 200]);
    let mut chunks: Vec<_> =
        (0..340).map(|n| chunk(100 * n, Flags::empty(), if n < 305 { &weak } else { &strong })).collect();
    [7, 9, 30].into_iter().for_each(|n| chunks[n].flags = Flags::OVERLOAD);
    chunks[335..].iter_mut().for_each(|chunk| chunk.utc += SignedDuration::from_millis(11));
    rig.record(&chunks);

    let metadata: Metadata = serde_json::from_slice(&rig.read("a.sigmf-meta")).unwrap();
    assert_eq!(metadata.captures.iter().map(|capture| capture.sample_start).collect::<Vec<_>>(), [0, 30_500, 33_500]);
    let marks: Vec<_> = metadata.annotations.iter().map(|mark| (mark.sample_start, mark.sample_count)).collect();
    assert_eq!(marks, [(700, Some(300)), (3000, Some(100))]);
    let numbers: Vec<f32> = Format::Cs16.numbers(&rig.read("a.sigmf-data")).collect();
    for (capture, level) in metadata.captures.iter().zip([1e-5, 0.5]) {
        let value = f64::from(numbers[2 * capture.sample_start as usize]) / 32768.0 * capture.full_scale.unwrap();
        assert!((value / level - 1.0).abs() < 1e-3, "{value}");
    }
}

#[test]
fn a_wav_file_of_any_size_suits_readers_that_expect_44_bytes() {
    let values: Vec<f32> = (0..1 << 21).map(|n| (n % 1000) as f32 / 1024.0).collect();
    for (format, chunks, header_bytes) in [(Format::Cs16, 1, 44), (Format::Cs16, 17, 80), (Format::Cf32, 9, 108)] {
        let rig = Rig::new(Shape::Iq { fixed_gain: true }, "a.wav", Contents::Wav(format));
        rig.record(&(0..chunks).map(|n| chunk(n << 20, Flags::empty(), &values)).collect::<Vec<_>>());
        let bytes = rig.read("a.wav");
        assert_eq!((&bytes[12..16], &bytes[24..28]), (&b"fmt "[..], &12_000u32.to_le_bytes()[..]));
        assert_eq!(&bytes[header_bytes - 8..header_bytes - 4], b"data");
        assert_eq!((header_bytes - 44) % format.sample_bytes(), 0);
        assert_eq!(bytes[4..8], (bytes.len() as u32 - 8).to_le_bytes());
        assert_eq!(u64::from(hound::WavReader::new(&bytes[..]).unwrap().duration()), chunks << 20);
        let numbers = format.numbers(&bytes[header_bytes..][..(format.sample_bytes() * chunks as usize) << 20]);
        assert!(
            numbers
                .zip(values.iter().cycle())
                .all(|(number, value)| (number / format.full_scale() - value).abs() < 1e-4)
        );
        assert_eq!(rig.names(), ["a.wav"]);
    }
}

#[test]
fn keep_holds_across_restarts_and_spares_what_is_not_ours() {
    let (mut rig, ramp) = (Rig::slotted("%M%S", 1.0), ramp(10));
    let (chunks, path) = (in_chunks(&ramp, 12_000), |rig: &Rig, name| rig.folder.path().join(name));
    rig.when_full = WhenFull::Wait;
    rig.settings.keep = Some(Keep { age: None, bytes: Some(3 * 48_000) });
    fs::write(path(&rig, "0000"), "named like ours").unwrap();
    rig.record(&chunks[..4]);
    assert_eq!(rig.names(), ["0000", "0001", "0002", "0003"]);

    fs::write(path(&rig, "0002"), "edited since").unwrap();
    rig.record(&chunks[4..8]);
    assert_eq!(rig.names(), ["0000", "0002", "0005", "0006", "0007"]);

    rig.settings.keep = Some(Keep { age: Some(Duration::from_millis(90_500)), bytes: None });
    let counts = rig.record(&[chunk(97 * RATE, Flags::empty(), &ramp[..12_000])]);
    assert_eq!(rig.names(), ["0000", "0002", "0007", "0137"]);
    assert_eq!(counts.removed_files, 2);
}

#[test]
fn keep_leaves_neither_empty_dated_folders_nor_a_growing_ledger() {
    let (mut rig, ramp) = (Rig::slotted("%M%S/%3f", 0.1), ramp(60));
    rig.settings.keep = Some(Keep { age: None, bytes: Some(10_000) });
    rig.record(&in_chunks(&ramp, 6_000));
    assert_eq!(rig.names(), ["0059"]);
    let lists =
        fs::read_dir(rig.folder.path().join(".ozyd")).unwrap().flat_map(|it| fs::read_to_string(it.unwrap().path()));
    assert!((1..300).contains(&lists.collect::<String>().lines().count()));
}

#[test]
fn keep_leaves_no_empty_folders_of_earlier_frequencies() {
    let (mut rig, ramp) = (Rig::slotted("{frequency}/%M/%S", 1.0), ramp(6));
    rig.settings.keep = Some(Keep { age: None, bytes: Some(2 * 48_000) });
    rig.record_tuned(&in_chunks(&ramp, 12_000), |chunk| Hz::new(7_074_000 + (chunk.index / RATE) as i64));
    assert_eq!(rig.names(), ["7074004", "7074005"]);
}

#[test]
fn below_min_free_nothing_is_written_and_every_sample_is_counted() {
    let (mut rig, ramp) = (Rig::slotted("%M%S", 1.0), ramp(3));
    rig.settings.min_free_bytes = u64::MAX;
    assert_eq!(rig.record(&in_chunks(&ramp[500..], 7_000)).lost_samples, 35_500);
    assert!(rig.names().is_empty());
}

#[test]
fn a_row_has_the_columns_of_rtl_power() {
    let rig = Rig::new(Shape::Spectrum { bins: 4, interval: Duration::from_secs(2) }, "a.csv", Contents::Csv);
    rig.record(&[Chunk::example(0, &[-100.0, -3.014, 0.0, -99.5])]);
    assert_eq!(
        rig.read("a.csv"),
        b"2026-01-02, 03:04:05, 7074000, 7086000, 3000, 24000, -100.00, -3.01, 0.00, -99.50\n"
    );
}

#[test]
fn a_download_keeps_each_sample_at_its_index_after_an_outage_whose_silence_fell_short() {
    let stream = StreamInfo::example(Shape::Audio);
    let (first, mut frames) = (chunk(0, Flags::empty(), &[1.0]), Vec::new());
    let mut download = Download::new(&stream, Contents::Wav(Format::F32), (0, first.utc), 6, Default::default());
    let silence = Chunk { utc: Timestamp::UNIX_EPOCH, ..chunk(0, Flags::GAP, &[0.0]) };
    for chunk in [first, silence, chunk(4, Flags::empty(), &[2.0, 3.0])] {
        Encoder::new(&stream, Format::F32, 64).encode(&stream, &chunk, &mut frames);
    }
    let wav = download.add(&frames);
    let samples = Vec::from_iter(hound::WavReader::new(&wav[..]).unwrap().into_samples::<f32>().map(Result::unwrap));
    assert_eq!(samples, [1.0, 0.0, 0.0, 0.0, 2.0, 3.0]);
}
