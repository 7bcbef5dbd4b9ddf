//! Joins a bandscope's packets. A capture that lacks one is dropped.

use ozyd_dsp::Hz;
use ozyd_hpsdr::Protocol;

use crate::AdcCapture;
use crate::Radio;
use crate::radio::Uplink;

pub struct Captures<'a> {
    radio: &'a Radio,
    adc_rate: Hz,
    /// So many make one capture.
    packets: u32,
    samples: Vec<i16>,
    next: u32,
}

impl<'a> Captures<'a> {
    pub fn new(uplink: &Uplink<'a>, protocol: Protocol) -> Self {
        let board = uplink.registers.board;
        let packets = board.capture_packets(protocol).into();
        Self { radio: uplink.radio, adc_rate: board.adc_rate(), packets, samples: Vec::new(), next: 0 }
    }

    pub fn are_wanted(&self) -> bool {
        self.radio.bandscope.is_wanted()
    }

    pub fn take(&mut self, sequence: u32, bytes: &[u8], decode: fn([u8; 2]) -> i16) {
        let is_first = sequence.is_multiple_of(self.packets);
        if is_first || sequence != self.next {
            self.samples.clear();
        }
        if is_first || !self.samples.is_empty() {
            self.samples.extend(bytes.as_chunks().0.iter().map(|&word| decode(word)));
        }
        self.next = sequence.wrapping_add(1);
        if self.next.is_multiple_of(self.packets) && !self.samples.is_empty() {
            self.radio
                .bandscope
                .offer(AdcCapture { adc_rate: self.adc_rate, samples: std::mem::take(&mut self.samples) });
        }
    }
}
