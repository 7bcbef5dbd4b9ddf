//! PSKReporter's IPFIX messages.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use ozyd_config::CollectorConfig;
use ozyd_spots::Spot;

use super::collector::{Collector, Pace, Spotter, VERSION};
use super::udp::UdpLink;
use crate::chance::random;

const MOST_BYTES: usize = 1400;
/// A set's header, and the most padding.
const SET_BYTES: usize = 7;
const HEADER_BYTES: usize = 16;
const ENTERPRISE: u32 = 30351;
const RECEIVER: u16 = 0x9992;
const SENDER: u16 = 0x9993;
const TEXT: u16 = 0xffff;
/// The one field that IANA has defined.
const SECONDS: u16 = 150;
/// Each field's id and length: call, locator, software, antenna.
const RECEIVER_FIELDS: [(u16, u16); 4] = [(2, TEXT), (4, TEXT), (8, TEXT), (9, TEXT)];
/// Call, hertz, SNR, mode, locator, how it was heard, time.
const SENDER_FIELDS: [(u16, u16); 7] = [(1, TEXT), (5, 4), (6, 1), (10, TEXT), (3, TEXT), (11, 1), (SECONDS, 4)];
const AUTOMATIC: u8 = 1;
/// Templates go with so many datagrams at first, and after that once in this time.
const TEMPLATES: (u32, Duration) = (3, Duration::from_secs(3600));
const GATHER: Duration = Duration::from_secs(10);

pub struct PskReporter {
    link: UdpLink,
    every: Duration,
    /// Its set, which is in every message.
    receiver: Vec<u8>,
    session: u32,
    /// Spots sent.
    sequence: u32,
    templates_sent: (u32, Instant),
}

impl PskReporter {
    pub fn new(config: &CollectorConfig, spotter: &Spotter) -> Self {
        let software = format!("ozyd {VERSION}");
        let receiver = [spotter.callsign.as_str(), &spotter.locator.to_string(), &software, &spotter.antenna].map(text);
        Self {
            link: UdpLink::new(config.to.clone()),
            every: config.every,
            receiver: set(RECEIVER, &receiver.concat()),
            session: random() as u32,
            sequence: 0,
            templates_sent: (0, Instant::now()),
        }
    }
}

impl Collector for PskReporter {
    const MOST: u32 = 100;

    /// By chance a little longer, so that the world's stations do not all send at a slot's end.
    fn pace(&self) -> Pace {
        let chance = f64::from(random() as u16) / 65_536.0;
        Pace { gather: GATHER.min(self.every).mul_f64(0.5 + chance), apart: self.every.mul_f64(1.0 + chance / 10.0) }
    }

    fn fit(&self, spots: &[Spot]) -> usize {
        let mut bytes = HEADER_BYTES + templates().len() + self.receiver.len() + SET_BYTES;
        let fits = |spot: &&Spot| {
            bytes += record(spot).len();
            bytes <= MOST_BYTES
        };
        spots.iter().take_while(fits).count()
    }

    async fn send(&mut self, spots: &[Spot]) -> Result<()> {
        let (count, last) = self.templates_sent;
        let has_templates = count < TEMPLATES.0 || last.elapsed() > TEMPLATES.1;
        let records = set(SENDER, &Vec::from_iter(spots.iter().flat_map(record)));
        let sets = [if has_templates { templates() } else { Vec::new() }, self.receiver.clone(), records].concat();
        let lengths = [10, (HEADER_BYTES + sets.len()) as u16].map(u16::to_be_bytes);
        let numbers = [Timestamp::now().as_second() as u32, self.sequence, self.session].map(u32::to_be_bytes);
        // A collector that has been away has forgotten them.
        self.templates_sent.0 = 0;
        self.link.send(&[[lengths.as_flattened(), numbers.as_flattened(), &sets].concat()]).await?;
        self.templates_sent = if has_templates { (count.saturating_add(1), Instant::now()) } else { (count, last) };
        self.sequence = self.sequence.wrapping_add(spots.len() as u32);
        Ok(())
    }
}

fn templates() -> Vec<u8> {
    let field = |&(id, length): &(u16, u16)| match id {
        SECONDS => [id, length].map(u16::to_be_bytes).concat(),
        _ => [[0x8000 | id, length].map(u16::to_be_bytes).concat(), ENTERPRISE.to_be_bytes().into()].concat(),
    };
    let template = |set_id, head: &[u16], fields: &[(u16, u16)]| {
        let head = head.iter().flat_map(|word| word.to_be_bytes());
        set(set_id, &Vec::from_iter(head.chain(fields.iter().flat_map(field))))
    };
    // The receiver's is a template of options, whose first field is its scope.
    let receiver = template(3, &[RECEIVER, RECEIVER_FIELDS.len() as u16, 1], &RECEIVER_FIELDS);
    [receiver, template(2, &[SENDER, SENDER_FIELDS.len() as u16], &SENDER_FIELDS)].concat()
}

fn record(spot: &Spot) -> Vec<u8> {
    let [call, locator] = [&spot.call, &spot.locator].map(|it| text(it.as_deref().unwrap_or_default()));
    let [hertz, seconds] = [spot.frequency, spot.time.as_second()].map(|number| (number as u32).to_be_bytes());
    [&call[..], &hertz, &spot.snr.to_be_bytes(), &text(spot.mode.family()), &locator, &[AUTOMATIC], &seconds].concat()
}

fn set(id: u16, content: &[u8]) -> Vec<u8> {
    let length = (4 + content.len()).next_multiple_of(4);
    let mut set = [&id.to_be_bytes(), &(length as u16).to_be_bytes(), content].concat();
    set.resize(length, 0);
    set
}

/// None is as long as 255 bytes.
fn text(text: &str) -> Vec<u8> {
    [&[text.len() as u8], text.as_bytes()].concat()
}
