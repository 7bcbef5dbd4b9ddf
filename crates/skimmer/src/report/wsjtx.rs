//! WSJT-X's UDP messages. A decode has no dial, so each band and mode poses as a WSJT-X of its own.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::Result;
use ozyd_spots::{DigitalMode, Spot};

use super::collector::{Collector, Pace, Spotter, VERSION};
use super::udp::UdpLink;

const MAGIC: u32 = 0xadbc_cbda;
const SCHEMA: u32 = 2;
const HEARTBEAT_EVERY: Duration = Duration::from_secs(15);
const DAY_MILLISECONDS: i64 = 86_400_000;
const NOT_APPLICABLE: u32 = u32::MAX;

#[derive(Clone, Copy)]
enum MessageType {
    Heartbeat = 0,
    Status = 1,
    Decode = 2,
    WsprDecode = 10,
}

pub struct Wsjtx {
    link: UdpLink,
    spotter: Spotter,
    /// Those that have sent anything.
    ids: BTreeSet<String>,
    last_heartbeat: Instant,
}

struct Datagram(Vec<u8>);

impl Wsjtx {
    pub fn new(to: SocketAddr, spotter: &Spotter) -> Self {
        let link = UdpLink::new(to.to_string());
        Self { link, spotter: spotter.clone(), ids: BTreeSet::new(), last_heartbeat: Instant::now() }
    }

    fn status(&self, id: &str, spot: &Spot) -> Vec<u8> {
        let (mode, Spotter { callsign, locator, .. }) = (spot.mode.family(), &self.spotter);
        let dial = Datagram::new(MessageType::Status, id).bytes(spot.dial.to_be_bytes()).text(mode);
        // No DX call or report, and it neither may transmit, nor does, nor is decoding.
        let idle = dial.text("").text("").text(mode).bytes([0; 3]).word(1500).word(1500);
        // No DX grid, watchdog, submode, fast mode or special operation.
        let own = idle.text(callsign.as_str()).text(locator.subsquare()).text("").bytes([0]).text("").bytes([0; 2]);
        own.word(NOT_APPLICABLE).word(spot.mode.slot().as_secs() as u32).text("ozyd").text("").0
    }
}

impl Collector for Wsjtx {
    /// A reader's socket holds only a few hundred.
    const MOST: u32 = 50;
    const LONGEST_PAUSE: Duration = HEARTBEAT_EVERY;

    fn pace(&self) -> Pace {
        Pace::default()
    }

    async fn send(&mut self, spots: &[Spot]) -> Result<()> {
        let (mut datagrams, mut ids) = (Vec::new(), self.ids.clone());
        for slot in spots.chunk_by(|a, b| (&a.source, a.mode, a.dial) == (&b.source, b.mode, b.dial)) {
            let id = format!("ozyd {} {} {}", slot[0].source, slot[0].band, slot[0].mode);
            datagrams.extend(ids.insert(id.clone()).then(|| heartbeat(&id)));
            datagrams.push(self.status(&id, &slot[0]));
            datagrams.extend(slot.iter().map(|spot| decode(&id, spot)));
        }
        self.link.send(&datagrams).await?;
        self.ids = ids;
        Ok(())
    }

    async fn keep_alive(&mut self) {
        if self.last_heartbeat.elapsed() >= HEARTBEAT_EVERY {
            self.last_heartbeat = Instant::now();
            let heartbeats = Vec::from_iter(self.ids.iter().map(|id| heartbeat(id)));
            self.link.send(&heartbeats).await.ok();
        }
    }
}

fn heartbeat(id: &str) -> Vec<u8> {
    Datagram::new(MessageType::Heartbeat, id).word(SCHEMA).text(VERSION).text("ozyd").0
}

/// Its last flag tells a reader not to pass on what came from a recording.
fn decode(id: &str, spot: &Spot) -> Vec<u8> {
    let (time, off_air) = (spot.time.as_millisecond().rem_euclid(DAY_MILLISECONDS) as u32, u8::from(!spot.is_on_air));
    let start = |kind| Datagram::new(kind, id).bytes([1]).word(time).word(spot.snr as u32).bytes(spot.dt.to_be_bytes());
    let mark = match spot.mode {
        DigitalMode::Wspr => {
            let call = spot.call.as_deref().or(spot.message.split(' ').next()).unwrap_or_default();
            let sender =
                start(MessageType::WsprDecode).bytes(spot.frequency.to_be_bytes()).word(spot.drift as u32).text(call);
            return sender
                .text(spot.locator.as_deref().unwrap_or_default())
                .word(spot.dbm().unwrap_or(0).into())
                .bytes([off_air])
                .0;
        }
        DigitalMode::Ft8 => "~",
        DigitalMode::Ft4 => "+",
        DigitalMode::Fst4w120 | DigitalMode::Fst4w300 | DigitalMode::Fst4w900 | DigitalMode::Fst4w1800 => "`",
    };
    let heard = start(MessageType::Decode).word((spot.frequency - spot.dial) as u32).text(mark).text(&spot.message);
    heard.bytes([spot.is_doubtful.into(), off_air]).0
}

impl Datagram {
    fn new(kind: MessageType, id: &str) -> Self {
        Self(Vec::new()).word(MAGIC).word(SCHEMA).word(kind as u32).text(id)
    }

    fn bytes(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.0.extend_from_slice(bytes.as_ref());
        self
    }

    fn word(self, word: u32) -> Self {
        self.bytes(word.to_be_bytes())
    }

    fn text(self, text: &str) -> Self {
        self.word(text.len() as u32).bytes(text)
    }
}
