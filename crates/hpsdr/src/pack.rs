//! Frames as a radio sends them, for whatever stands in for one.

use ozyd_dsp::{Complex64, Layout};

use crate::{FRAME_BYTES, Frame, SYNC};

/// Gathers rows into frames. Status bytes and the microphone are zero.
pub struct Packer {
    layout: Layout,
    frame: Frame,
    row: usize,
}

impl Packer {
    pub fn new(receivers: usize) -> Self {
        let mut frame = [0; FRAME_BYTES];
        frame[..3].copy_from_slice(&SYNC);
        Self { layout: Layout::ozy(receivers), frame, row: 0 }
    }

    /// Takes one sample for each receiver, and gives the frame if that filled it.
    pub fn push(&mut self, row: impl IntoIterator<Item = Complex64>) -> Option<&Frame> {
        let start = self.layout.header_bytes + self.row * self.layout.row_stride;
        let words = self.frame[start..].chunks_exact_mut(self.layout.receiver_stride).take(self.layout.receivers);
        for (bytes, sample) in words.zip(row) {
            self.layout.encoding.encode(sample, bytes);
        }
        self.row += 1;
        (self.row == self.layout.rows).then(|| {
            self.row = 0;
            &self.frame
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_of_three_receivers_has_25_rows_and_4_bytes_of_padding() {
        let row = [Complex64::new(0.5, -0.25), Complex64::new(0.0, 0.0), Complex64::new(-1.0, 0.5)];
        let mut packer = Packer::new(3);
        assert!((0..24).all(|_| packer.push(row).is_none()));
        let wire_row = [0xe0, 0, 0, 0x40, 0, 0, 0, 0, 0, 0, 0, 0, 0x40, 0, 0, 0x80, 0, 0, 0, 0];
        let expected = [&[0x7f, 0x7f, 0x7f, 0, 0, 0, 0, 0][..], &wire_row.repeat(25), &[0; 4]].concat();
        assert_eq!(packer.push(row).unwrap()[..], expected);
    }
}
