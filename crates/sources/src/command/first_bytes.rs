//! The first bytes that a program writes, which may be its usage text rather than samples.

use std::time::Duration;

/// A program that ends before it has written this much signal never had a radio.
const LEAST_SIGNAL: Duration = Duration::from_millis(50);
/// More than any usage text. So much is taken for samples, whatever it looks like.
const MOST_BYTES: usize = 1 << 16;
const QUOTED_CHARACTERS: usize = 200;

pub struct FirstBytes {
    bytes: Vec<u8>,
    least: usize,
}

impl FirstBytes {
    pub fn new(bytes_a_second: f64) -> Self {
        Self { bytes: Vec::new(), least: (bytes_a_second * LEAST_SIGNAL.as_secs_f64()).ceil() as usize }
    }

    pub fn extend(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub fn is_samples(&self) -> bool {
        self.bytes.len() >= MOST_BYTES || self.bytes.len() >= self.least && self.text().is_none()
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// The start of it on one line, if it is text.
    pub fn quotation(&self) -> Option<String> {
        let words: Vec<_> =
            self.text()?.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()).collect();
        (!words.is_empty()).then(|| words.join(" ").chars().take(QUOTED_CHARACTERS).collect())
    }

    /// Samples in any format soon hold a control character, or bytes that are no UTF-8.
    fn text(&self) -> Option<&str> {
        let is_text = |c: char| !c.is_control() || "\t\r\n\x1b".contains(c);
        str::from_utf8(&self.bytes).ok().filter(|text| text.chars().all(is_text))
    }
}
