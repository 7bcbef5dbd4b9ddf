//! A slot is one file, whatever interrupts it.

use std::io::Write;

use ozyd_formats::read::read_own_wav;
use ozyd_ring::Gain;

use super::*;

const HOUR: Duration = Duration::from_secs(3600);
const NONE: Flags = Flags::empty();

impl Rig {
    fn hourly(name: &str, contents: Contents) -> Self {
        let mut rig = Self::new(Shape::Audio, &format!("%H.{name}"), contents);
        rig.settings.every = Some(HOUR);
        rig.restart();
        rig
    }

    fn restart(&mut self) {
        self.supervisor = Supervisor::new(1);
        self.supervisor.set_file_outputs(FileOutputs::new([(self.stream.frequency, vec![&self.settings])].into_iter()));
    }

    fn crash_after(&mut self, chunks: &[Chunk]) {
        self.begin(chunks, |_| self.stream.frequency);
        self.restart();
    }

    fn metadata(&self, stem: &str) -> Metadata {
        serde_json::from_slice(&self.read(&format!("{stem}.sigmf-meta"))).unwrap()
    }

    fn append(&self, name: &str, bytes: &[u8]) {
        fs::File::options().append(true).open(self.folder.path().join(name)).unwrap().write_all(bytes).unwrap();
    }
}

/// The first of a new timeline, at the time of the sample `at`.
fn afresh(at: u64, values: &[f32]) -> Chunk<'_> {
    Chunk { index: 0, ..chunk(at, NONE, values) }
}

fn marks(metadata: &Metadata, event: SampleEvent) -> Vec<(u64, u64)> {
    let found = metadata.annotations.iter().filter(|mark| mark.event == Some(event));
    found.map(|mark| (mark.sample_start, mark.sample_count.unwrap())).collect()
}

/// Where the samples are that are not silence, and how many there are in all.
fn sounds(bytes: &[u8], format: Format) -> (Vec<u64>, u64) {
    let samples = bytes.chunks(format.sample_bytes());
    let length = samples.len() as u64;
    let is_sound = |sample: &[u8]| format.numbers(sample).any(|number| number.abs() > 0.0);
    ((0..).zip(samples).filter(|(_, sample)| is_sound(sample)).map(|(at, _)| at).collect(), length)
}

#[test]
fn every_kind_of_file_goes_on_through_an_outage_a_reload_a_stop_and_a_crash() {
    let kinds = [
        ("sigmf-data", Contents::Sigmf(Format::F32)),
        ("f32", Contents::Samples(Format::F32)),
        ("wav", Contents::Wav(Format::F32)),
        ("wav", Contents::Wav(Format::Ulaw)),
    ];
    let [outage, reload, stop, crash] = [100, 101, 130, 230].map(|seconds| seconds * RATE);
    for (extension, contents) in kinds {
        let (mut rig, name) = (Rig::hourly(extension, contents), format!("12.{extension}"));
        rig.record(&[chunk(0, NONE, &[0.5]), chunk(outage, NONE, &[0.5])]);
        rig.record(&[chunk(reload, NONE, &[0.5])]);
        rig.restart();
        rig.crash_after(&[afresh(stop, &[0.5])]);
        if !matches!(contents, Contents::Wav(_)) {
            rig.append(&name, &[1, 2]);
        }
        rig.record(&[afresh(crash, &[0.5, 0.5])]);

        assert_eq!(rig.names()[0], name);
        assert_eq!(rig.names().len(), contents.files(name.as_ref()).len());
        let (mut bytes, mut metadata) = (rig.read(&name), None);
        if let Contents::Wav(_) = contents {
            let (samples, own) = read_own_wav(io::Cursor::new(&bytes)).unwrap();
            assert_eq!(bytes[4..8], (bytes.len() as u32 - 8).to_le_bytes());
            (bytes, metadata) = (bytes[samples.start as usize..samples.end as usize].into(), Some(own));
        }
        assert_eq!(sounds(&bytes, contents.format()), (vec![0, outage, reload, stop, crash, crash + 1], crash + 2));
        if let Some(metadata) = metadata.or_else(|| (extension == "sigmf-data").then(|| rig.metadata("12"))) {
            let gaps = [0, outage, reload, stop, crash]
                .windows(2)
                .map(|it| (it[0] + 1, it[1] - it[0] - 1))
                .collect::<Vec<_>>();
            assert_eq!(marks(&metadata, SampleEvent::Gap), gaps);
            assert_eq!(marks(&metadata, SampleEvent::PhaseBreak), [(stop, 1), (crash, 1)]);
            assert_eq!(Vec::from_iter(metadata.captures.iter().map(|it| it.sample_start)), [0, stop, crash]);
        }
    }
}

#[test]
fn a_plain_wav_file_gets_its_larger_header_before_a_long_gap() {
    let mut rig = Rig::hourly("wav", Contents::Wav(Format::S16));
    rig.crash_after(&[chunk(0, NONE, &[0.5])]);
    rig.crash_after(&[afresh(3000 * RATE, &[0.5])]);
    rig.record(&[afresh(3001 * RATE, &[0.5])]);
    let mut wav = hound::WavReader::open(rig.folder.path().join("12.wav")).unwrap();
    assert_eq!(u64::from(wav.duration()), 3001 * RATE + 1);
    wav.seek(3000 * RATE as u32).unwrap();
    assert!(wav.samples::<i16>().next().unwrap().unwrap().abs_diff(16_384) <= 1);
}

#[test]
fn what_two_outputs_both_had_in_a_reload_is_recorded_once() {
    let (rig, ramp) = (Rig::hourly("f32", Contents::Samples(Format::F32)), ramp(2));
    rig.record(&in_chunks(&ramp[..15_000], 1000));
    rig.record(&in_chunks(&ramp[12_500..], 1000));
    assert_eq!((rig.names(), rig.floats("12.f32")), (vec!["12.f32".into()], ramp));
}

#[test]
fn a_slot_gets_zeros_only_if_the_signal_returns_within_it() {
    let mut rig = Rig::hourly("sigmf-data", Contents::Sigmf(Format::F32));
    rig.record(&[chunk(3599 * RATE, NONE, &[0.5]), chunk(3630 * RATE, NONE, &[0.5])]);
    rig.restart();
    rig.record(&[afresh(3 * 3600 * RATE + 7, &[0.5])]);
    let found = ["12", "13", "15"].map(|hour| sounds(&rig.read(&format!("{hour}.sigmf-data")), Format::F32));
    assert_eq!(found, [(vec![0], 1), (vec![30 * RATE], 30 * RATE + 1), (vec![7], 8)]);
    let metadata = rig.metadata("13");
    assert_eq!(metadata.captures[0].datetime.as_deref(), Some("2026-01-02T13:00:00Z"));
    assert_eq!((rig.names().len(), marks(&metadata, SampleEvent::Gap)), (6, vec![(0, 30 * RATE)]));
}

#[test]
fn a_step_of_the_clock_ahead_leaves_later_samples_at_their_own_time() {
    let rig = Rig::hourly("f32", Contents::Samples(Format::F32));
    rig.record(&[chunk(0, NONE, &[0.5]), Chunk { index: 1, ..chunk(2 * RATE, Flags::TIME_STEP, &[0.5]) }]);
    assert_eq!(sounds(&rig.read("12.f32"), Format::F32), (vec![0, 2 * RATE], 2 * RATE + 1));
}

#[test]
fn a_file_is_left_alone_unless_it_is_the_one_that_this_output_began() {
    let changes: [fn(&mut Rig); 7] = [
        |rig| fs::write(rig.folder.path().join("12.raw"), "another's").unwrap(),
        |rig| fs::remove_dir_all(rig.folder.path().join(".ozyd")).unwrap(),
        |rig| rig.stream.frequency = Hz::new(7_100_000),
        |rig| rig.stream.rate = Hz::new(8000),
        |rig| rig.settings.contents = Contents::Samples(Format::S16),
        |rig| rig.when_full = WhenFull::Wait,
        |rig| rig.settings.owner.configuration = "another.toml".into(),
    ];
    for (change, crashes) in changes.into_iter().flat_map(|change| [(change, false), (change, true)]) {
        let mut rig = Rig::hourly("raw", Contents::Samples(Format::F32));
        rig.settings.owner.configuration = rig.folder.path().into();
        let first = [chunk(0, NONE, &[0.5; 4])];
        if crashes {
            rig.crash_after(&first)
        } else {
            _ = rig.record(&first)
        }
        change(&mut rig);
        let before = rig.read("12.raw");
        rig.restart();
        rig.record(&[afresh(RATE, &[0.5])]);
        assert_eq!((rig.names(), rig.read("12.raw")), (vec!["12.raw".into(), "2_12.raw".into()], before));
    }
}

#[test]
fn a_time_that_the_file_holds_already_starts_another() {
    let (mut rig, ramp) = (Rig::hourly("f32", Contents::Samples(Format::F32)), ramp(1));
    for _ in 0..2 {
        rig.record(&in_chunks(&ramp, 1000));
        rig.restart();
    }
    assert_eq!([rig.floats("12.f32"), rig.floats("2_12.f32")], [ramp.clone(), ramp]);
}

#[test]
fn rows_go_on_after_the_last_whole_line() {
    let mut rig = Rig::hourly("csv", Contents::Csv);
    rig.stream.shape = Shape::Spectrum { bins: 1, interval: Duration::from_secs(1) };
    rig.crash_after(&[afresh(0, &[-1.0])]);
    rig.append("12.csv", b"2026-01-02, 12:0");
    rig.record(&[afresh(60 * RATE, &[-2.0])]);
    let text = String::from_utf8(rig.read("12.csv")).unwrap();
    assert_eq!(Vec::from_iter(text.lines().map(|line| &line[..20])), ["2026-01-02, 12:00:00", "2026-01-02, 12:01:00"]);
}

#[test]
fn a_picture_through_a_crash_and_a_stop_is_the_one_that_would_have_been_drawn() {
    let [mut broken, mut whole] = [(); 2].map(|()| Rig::hourly("png", Contents::Png));
    for rig in [&mut broken, &mut whole] {
        rig.stream.shape = Shape::Spectrum { bins: 2, interval: Duration::from_secs(1) };
    }
    let rows = [(0, &[-100.0, -90.0]), (10, &[-80.5, -100.0]), (3000, &[-70.0, -95.0]), (3600, &[-1.0, -1.0])];
    let rows = rows.map(|(second, levels)| Chunk { index: second, ..chunk(second * RATE, NONE, levels) });
    whole.record(&rows);
    broken.crash_after(&rows[..1]);
    broken.record(&[Chunk { index: 0, ..rows[1] }]);
    broken.restart();
    broken.record(&[Chunk { index: 0, ..rows[2] }, Chunk { index: 600, ..rows[3] }]);
    assert!(broken.names() == ["12.png", "13.png"] && broken.read("12.png") == whole.read("12.png"));
}

#[test]
fn keep_counts_a_file_that_was_taken_up_once() {
    let mut rig = Rig::hourly("f32", Contents::Samples(Format::F32));
    rig.settings.keep = Some(Keep { age: None, bytes: Some(4 * 350) });
    rig.record(&[chunk(3600 * RATE - 100, NONE, &[0.5; 200])]);
    rig.crash_after(&[chunk(3600 * RATE + 100, NONE, &[0.5; 100])]);
    rig.record(&[afresh(3600 * RATE + 200, &[0.5; 10])]);
    assert_eq!(rig.names(), ["12.f32", "13.f32"]);
    rig.restart();
    rig.record(&[afresh(3600 * RATE + 300, &[0.5; 10])]);
    assert_eq!(rig.names(), ["13.f32"]);
}

#[test]
fn a_change_of_gain_starts_a_capture_at_its_very_sample() {
    let rig = Rig::hourly("sigmf-data", Contents::Sigmf(Format::F32));
    let mut recorder = rig.begin(&[], |_| rig.stream.frequency);
    for (index, db) in [(0, 20.0), (700, 10.0)] {
        recorder.sources.gains.note(index, Gain { db: Some(db), calibration_db: Some(-3.0) });
    }
    let mut frames = Vec::new();
    Encoder::new(&rig.stream, Format::F32, 1 << 20).encode(&rig.stream, &chunk(0, NONE, &[0.5; 1000]), &mut frames);
    recorder.write(&frames).unwrap();
    let captures = rig.metadata("12").captures.into_iter().map(|it| (it.sample_start, it.gain_db, it.calibration_db));
    assert_eq!(Vec::from_iter(captures), [(0, Some(20.0), Some(-3.0)), (700, Some(10.0), Some(-3.0))]);
}

#[test]
fn overloads_all_day_do_not_fill_the_metadata() {
    let rig = Rig::hourly("sigmf-data", Contents::Sigmf(Format::F32));
    let track = RecordedStream::of(&rig.stream, rig.settings.contents);
    let (mut notes, mut frames) = (notes::Notes::new(track.metadata.clone()), Vec::new());
    Encoder::new(&rig.stream, Format::F32, 4).encode(&rig.stream, &chunk(0, Flags::OVERLOAD, &[0.5]), &mut frames);
    let first = run::Run::of(&ozyd_protocols::frame::split(&frames).next().unwrap().0, 1);
    for index in (0..86_400).map(|second| second * RATE) {
        notes.add(index, &run::Run { index, utc: chunk(index, NONE, &[]).utc, ..first }, &track);
    }
    assert!(!notes.is_full() && notes.metadata.annotations.len() > 2000);
}

#[test]
fn more_lost_packets_than_the_metadata_can_list_leave_one_file_and_no_false_gap() {
    let rig = Rig::hourly("sigmf-data", Contents::Sigmf(Format::F32));
    let (sound, outage) = ([0.5; 29], 6000..6200);
    let lost = Vec::from_iter((0..12_000).filter(|n| !outage.contains(n)).map(|n| 30 * n + n / 100 * 1500));
    let (mut encoder, mut frames) = (Encoder::new(&rig.stream, Format::F32, 1 << 20), Vec::new());
    let mut recorder = rig.begin(&[], |_| rig.stream.frequency);
    for (n, &at) in lost.iter().enumerate() {
        let pause = vec![0.5; lost.get(n + 1).map_or(0, |next| next - at - 30) as usize % 1501 / 1500 * 1500];
        for chunk in [chunk(at, NONE, &sound), chunk(at + 29, Flags::GAP, &[0.0]), chunk(at + 30, NONE, &pause)] {
            if !chunk.values.is_empty() {
                encoder.encode(&rig.stream, &chunk, &mut frames);
            }
        }
    }
    recorder.write(&frames).unwrap();

    assert_eq!(rig.names(), ["12.sigmf-data", "12.sigmf-meta"]);
    let (metadata, samples) = (rig.metadata("12"), rig.floats("12.sigmf-data"));
    let [gaps, dropouts] = [SampleEvent::Gap, SampleEvent::Dropouts].map(|event| marks(&metadata, event));
    assert!(metadata.annotations.len() < 5000 && metadata.annotations.is_sorted_by_key(|it| it.sample_start));
    assert!(gaps.contains(&(lost[5999] + 29, lost[6000] - lost[5999] - 29)));
    let mut marked = vec![None; samples.len()];
    for (stretches, is_gap) in [(dropouts, false), (gaps, true)] {
        stretches.iter().for_each(|&(start, count)| marked[start as usize..][..count as usize].fill(Some(is_gap)));
    }
    let is_true =
        |(&sample, mark): (&f32, Option<bool>)| if sample == 0.0 { mark.is_some() } else { mark != Some(true) };
    assert!(samples.iter().zip(marked).all(is_true));
}

#[test]
fn a_slot_goes_on_after_a_failed_write_unless_only_its_own_file_keeps_failing() {
    for failures in [1, 2] {
        let rig = Rig::hourly("sigmf-data", Contents::Sigmf(Format::F32));
        let mut recorder = rig.begin(&[chunk(0, NONE, &[0.5])], |_| rig.stream.frequency);
        let obstacle = rig.folder.path().join(".12.sigmf-meta.draft");
        fs::create_dir(&obstacle).unwrap();
        let mut write = |at| {
            let (mut encoder, mut frames) = (Encoder::new(&rig.stream, Format::F32, 4), Vec::new());
            encoder.encode(&rig.stream, &chunk(at, Flags::OVERLOAD, &[0.5]), &mut frames);
            recorder.write(&frames)
        };
        (1..=failures).for_each(|at| _ = write(at).unwrap_err());
        fs::remove_dir(&obstacle).unwrap();
        write(RATE).unwrap();
        let found = (sounds(&rig.read("12.sigmf-data"), Format::F32).0, rig.names().len());
        assert_eq!(found, if failures == 1 { (vec![0, RATE], 2) } else { (vec![0], 4) });
    }
}

#[test]
fn a_slot_waits_for_a_folder_that_is_away() {
    let mut rig = Rig::new(Shape::Audio, "disk/%H.sigmf-data", Contents::Sigmf(Format::F32));
    rig.settings.every = Some(HOUR);
    let mut recorder = rig.begin(&[chunk(0, NONE, &[0.5])], |_| rig.stream.frequency);
    let mut write = |at| {
        let (mut encoder, mut frames) = (Encoder::new(&rig.stream, Format::F32, 4), Vec::new());
        encoder.encode(&rig.stream, &chunk(at, Flags::OVERLOAD, &[0.5]), &mut frames);
        recorder.write(&frames)
    };
    let [here, away] = ["disk", "away"].map(|name| rig.folder.path().join(name));
    fs::rename(&here, &away).and_then(|()| fs::write(&here, "")).unwrap();
    (1..5).for_each(|at| _ = write(at).unwrap_err());
    fs::remove_file(&here).and_then(|()| fs::rename(&away, &here)).unwrap();
    write(RATE).unwrap();
    assert_eq!(sounds(&rig.read("disk/12.sigmf-data"), Format::F32).0, [0, RATE]);
}

#[test]
fn bare_integers_keep_their_scale_and_so_their_file_through_a_restart() {
    let mut rig = Rig::hourly("cs16", Contents::Samples(Format::Cs16));
    rig.stream.shape = Shape::Iq { fixed_gain: false };
    for (second, level) in [(0, 0.01), (10, 0.02), (20, 0.005)] {
        rig.record(&[afresh(second * RATE, &[level; 2])]);
        rig.restart();
    }
    let numbers = Vec::from_iter(Format::Cs16.numbers(&rig.read("12.cs16")).step_by(20 * RATE as usize));
    assert_eq!((rig.names().len(), numbers.len()), (1, 3));
    assert!((numbers[1] / numbers[0] - 2.0).abs() < 0.01 && (numbers[2] / numbers[0] - 0.5).abs() < 0.01);
}
