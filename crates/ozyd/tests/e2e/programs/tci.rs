use std::io::{Read, Write};

use tungstenite::client::IntoClientRequest;
use tungstenite::{Message, WebSocket};

use super::*;
use crate::support::{level_dbfs, uninterrupted};

const AUDIO: u32 = 1;
const IQ: u32 = 0;

struct Tci(WebSocket<TcpStream>);

impl Tci {
    /// With what the server said before `ready`.
    fn connect(station: &Station) -> (Self, Vec<String>) {
        let mut tci = Self(tungstenite::client("ws://sdr.example.org/", station.connect("tci")).unwrap().0);
        let greeting = std::iter::repeat_with(|| tci.text()).take_while(|line| line != "ready;").collect();
        (tci, greeting)
    }

    fn text(&mut self) -> String {
        loop {
            if let Message::Text(line) = uninterrupted(|| self.0.read()).unwrap() {
                return line.to_string();
            }
        }
    }

    /// What follows `start` in the first answer that has it.
    fn ask(&mut self, commands: &str, start: &str) -> String {
        self.0.send(commands.into()).unwrap();
        std::iter::repeat_with(|| self.text()).find_map(|line| Some(line.strip_prefix(start)?.into())).unwrap()
    }

    /// A tenth of a second of one stream, whose headers must give this rate, sample type and number of channels.
    fn values(&mut self, receiver: u32, kind: u32, [rate, sample_type, channels]: [u32; 3]) -> Vec<f32> {
        let mut values = Vec::new();
        while values.len() < (rate * channels / 10) as usize {
            let Message::Binary(bytes) = uninterrupted(|| self.0.read()).unwrap() else { continue };
            let header: Vec<_> = bytes[..64].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
            if [header[0], header[6]] == [receiver, kind] {
                assert_eq!([header[1], header[2], header[7]], [rate, sample_type, channels]);
                let format = if sample_type == 0 { Format::S16 } else { Format::F32 };
                assert_eq!(header[5] as usize * format.sample_bytes(), bytes.len() - 64);
                values.extend(format.numbers(&bytes[64..]).map(|number| number / format.full_scale()));
            }
        }
        values.truncate((rate * channels / 10) as usize);
        values
    }
}

fn start(keys: &str) -> Station {
    let source = "center = 7.1e6\nsample_rate = '48k'\ngain_db = 0\ncalibration_db = -13";
    Station::with_servers("--tone 7.101M,-60 --tone 7.09M,-40", source, &format!("tci = {{ listen = 0{keys} }}"))
}

#[test]
fn the_owner_disconnects_or_bans_one_client_and_guests_have_their_places() {
    let station = start(", guests = { places = 2 }");
    let clients = |arguments| station.folder.clients(&station.daemon, arguments);
    let is_let_in = || tungstenite::client("ws://localhost/", station.connect("tci")).is_ok();
    let ((mut first, _), (mut second, _)) = (Tci::connect(&station), Tci::connect(&station));
    assert!(!is_let_in());
    second.ask("vfo:0,0,7100000;audio_start:0;", "audio_start:0;");
    assert!(clients("").lines().any(|line| line.starts_with("2 ") && line.ends_with("7.1 MHz usb")));

    clients("disconnect 1");
    while uninterrupted(|| first.0.read()).is_ok() {}
    assert_eq!(second.ask("vfo:0,0,7100500;", "vfo:0,0,71005"), "00;");
    clients("ban 2");
    while uninterrupted(|| second.0.read()).is_ok() {}
    assert!(!is_let_in());
    clients("unban 127.0.0.1");
    assert!(is_let_in());
}

#[test]
fn two_receivers_tune_apart_with_true_levels_and_nothing_transmits() {
    let station = start("");
    let (mut tci, greeting) = Tci::connect(&station);
    assert!(greeting[0] == "protocol:ExpertSDR3,1.9;" && greeting.last().unwrap() == "start;", "{greeting:?}");
    assert_eq!(tci.ask("trx:0,true,tci;", "trx:"), "0,false;");

    tci.ask("vfo:0,0,7100000;audio_start:0;", "audio_start:0;");
    let left = |values: Vec<f32>| values.into_iter().step_by(2).collect::<Vec<_>>();
    assert_agc(|| audio_dbfs(&left(tci.values(0, AUDIO, [48_000, 3, 2])), 1000.0, 48e3));
    assert_level(-73.0, 0.5, || tci.ask("rx_smeter:0,0;", "rx_smeter:0,0,").trim_end_matches(';').parse().unwrap());
    let mut sensor = || tci.ask("rx_sensors_enable:true,50;", "rx_sensors:0,").trim_end_matches(';').parse().unwrap();
    assert_level(-73.0, 0.15, &mut sensor);

    tci.ask(
        "audio_samplerate:12000;audio_stream_sample_type:int16;audio_stream_channels:1;",
        "audio_stream_channels:1",
    );
    tci.ask("vfo:1,0,7091500;modulation:1,digl;agc_mode:1,off;agc_gain:1,20;audio_start:1;", "audio_start:1;");
    assert_level(-20.0, 0.05, || audio_dbfs(&tci.values(1, AUDIO, [12_000, 0, 1]), 1500.0, 12e3));
    tci.ask("rx_filter_band:1,-1000,-300;", "rx_filter_band:1,-1000,-300;");
    eventually("the filter", || tci.values(1, AUDIO, [12_000, 0, 1]).iter().all(|&value| value == 0.0).then_some(()));
    assert_agc(|| audio_dbfs(&tci.values(0, AUDIO, [12_000, 0, 1]), 1000.0, 12e3));

    tci.ask("dds:0,7098000;iq_start:0;", "iq_start:0;");
    assert_level(-60.0, 0.05, || level_dbfs(&tci.values(0, IQ, [48_000, 3, 2]), 3000.0, 48e3));
}

#[test]
fn any_filter_plays_and_a_frequency_out_of_band_is_acknowledged_and_silent() {
    let station = start("");
    let (mut tci, _) = Tci::connect(&station);
    tci.ask("audio_samplerate:8000;audio_start:0;", "audio_start");
    for mode in ["am", "sam", "lsb", "usb", "cw", "nfm"] {
        for filter in ["-9000,9000", "0,1", "-1,0", "7000,8000"] {
            tci.ask(&format!("modulation:0,{mode};rx_filter_band:0,{filter};"), &format!("rx_filter_band:0,{filter}"));
        }
    }
    assert!(!station.daemon.log().contains("turned away"));
    assert_eq!(tci.ask("modulation:0,usb;vfo:0,0,14074000;", "vfo:0,0,"), "14074000;");
    // The first message may begin with what was heard before.
    tci.values(0, AUDIO, [8000, 3, 2]);
    assert!(tci.values(0, AUDIO, [8000, 3, 2]).iter().all(|&value| value == 0.0));
    station.daemon.wait_for("no receiver covers");
}

/// JTDX waits for any of several lines, and fails if one that belongs to the last answer ends its next wait.
#[test]
fn the_lines_of_an_answer_come_in_one_piece() {
    let station = start("");
    let (mut tci, _) = Tci::connect(&station);
    let (socket, mut bytes) = (tci.0.get_mut(), [0; 1000]);
    for megahertz in 1..=20 {
        let command = format!("vfo:0,0,{megahertz}000000;");
        socket.write_all(&[&[0x81, 0x80 | command.len() as u8, 0, 0, 0, 0], command.as_bytes()].concat()).unwrap();
        // A ping has two bytes.
        let length = std::iter::repeat_with(|| uninterrupted(|| socket.read(&mut bytes)).unwrap())
            .find(|&length| length != 2)
            .unwrap();
        let answer = String::from_utf8_lossy(&bytes[..length]);
        assert!(answer.contains(&command) && answer.contains("if:0,0,0;"), "{answer}");
    }
}

#[test]
fn a_page_from_another_site_and_a_client_too_many_are_turned_away() {
    let station = start(", max_clients = 1");
    let status = |host: &str, origin: Option<&str>| {
        let mut request = format!("ws://{host}/").into_client_request().unwrap();
        request.headers_mut().extend(origin.map(|origin| (tungstenite::http::header::ORIGIN, origin.parse().unwrap())));
        match tungstenite::client(request, station.connect("tci")) {
            Err(tungstenite::HandshakeError::Failure(tungstenite::Error::Http(response))) => response.status().as_u16(),
            other => other.unwrap().1.status().as_u16(),
        }
    };
    for host in ["127.0.0.1:40001", "example.org"] {
        assert_eq!(status(host, Some("http://example.org")), 403);
    }
    station.daemon.wait_for("a web page may not use this server");
    let _has_not_asked_yet = station.connect("tci");
    let _first = Tci::connect(&station);
    assert_eq!(status("127.0.0.1:40001", None), 403);
}
