//! Hamlib's rigctld: lines of text, each answered in one piece.

use std::ops::RangeInclusive;

use ozyd_dsp::Hz;

use crate::{Decoded, Violation};

const MAX_LINE_BYTES: usize = 256;
/// The level of S9 on HF.
const S9_DBM: f32 = -73.0;

/// Hamlib's names, and its bit for each.
const MODES: [(&str, u32, Mode); 9] = [
    ("AM", 0x1, Mode::Am),
    ("CW", 0x2, Mode::Cw),
    ("USB", 0x4, Mode::Usb),
    ("LSB", 0x8, Mode::Lsb),
    ("FM", 0x20, Mode::Fm),
    ("WFM", 0x40, Mode::Wfm),
    ("PKTLSB", 0x400, Mode::PacketLsb),
    ("PKTUSB", 0x800, Mode::PacketUsb),
    ("SAM", 0x1_0000, Mode::Sam),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Am,
    Sam,
    Cw,
    Usb,
    Lsb,
    /// The same as `Usb` and `Lsb`, but programs expect to read back the name that they set.
    PacketUsb,
    PacketLsb,
    Fm,
    Wfm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Unchanged,
    Normal,
    Of(Hz),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    GetFrequency,
    SetFrequency(Hz),
    GetMode,
    SetMode(Mode, Width),
    GetStrength,
    DumpState,
    Quit,
    /// One whose answer does not depend on the receiver.
    Answered(&'static str),
}

pub const DONE: &str = "RPRT 0\n";
pub const INVALID: &str = "RPRT -1\n";
const UNAVAILABLE: &str = "RPRT -11\n";

/// The commands on one line.
pub fn decode(bytes: &[u8]) -> Decoded<Vec<Command>> {
    let Some(end) = bytes.iter().take(MAX_LINE_BYTES).position(|&byte| byte == b'\n') else {
        return if bytes.len() < MAX_LINE_BYTES { Ok(None) } else { Err(Violation::TooLong(MAX_LINE_BYTES)) };
    };
    // Any web page can make a browser post lines of its choice to a port on loopback.
    let line = str::from_utf8(&bytes[..end]).ok().filter(|line| !line.contains(" HTTP/"));
    let mut words = line.ok_or(Violation::Foreign("rigctl"))?.split_whitespace();
    let commands =
        std::iter::from_fn(|| Some(command(words.next()?, &mut words).unwrap_or(Command::Answered(INVALID))));
    Ok(Some((commands.collect(), end + 1)))
}

/// `None` if an argument is missing or wrong.
fn command(name: &str, words: &mut std::str::SplitWhitespace) -> Option<Command> {
    let hertz = |word: &str| word.parse().ok().filter(|hertz: &f64| hertz.is_finite()).map(Hz::from_f64);
    Some(match name {
        "f" | "\\get_freq" => Command::GetFrequency,
        "F" | "\\set_freq" => Command::SetFrequency(hertz(words.next()?)?),
        "m" | "\\get_mode" => Command::GetMode,
        "M" | "\\set_mode" => {
            let (name, width) = (words.next()?, words.next().map_or(Some(Hz::ZERO), hertz)?);
            let width = match width.cmp(&Hz::ZERO) {
                std::cmp::Ordering::Less => Width::Unchanged,
                std::cmp::Ordering::Equal => Width::Normal,
                std::cmp::Ordering::Greater => Width::Of(width),
            };
            Command::SetMode(MODES.iter().find(|mode| mode.0.eq_ignore_ascii_case(name))?.2, width)
        }
        "l" | "\\get_level" if words.next()? == "STRENGTH" => Command::GetStrength,
        "\\dump_state" => Command::DumpState,
        "q" | "Q" => Command::Quit,
        "v" | "\\get_vfo" => Command::Answered("VFOA\n"),
        "V" | "\\set_vfo" => words.next().map(|_| Command::Answered(DONE))?,
        "s" | "\\get_split_vfo" => Command::Answered("0\nVFOA\n"),
        "t" | "\\get_ptt" | "\\chk_vfo" => Command::Answered("0\n"),
        // Turning off the transmitter or split, as programs do when they start, is as good as done.
        "T" | "\\set_ptt" if words.next()? == "0" => Command::Answered(DONE),
        "S" | "\\set_split_vfo" if words.next()? == "0" => words.next().map(|_| Command::Answered(DONE))?,
        "\\get_powerstat" => Command::Answered("1\n"),
        "\\get_lock_mode" => Command::Answered("0\nRPRT 0\n"),
        _ => {
            // The rest of the line is its arguments.
            words.for_each(drop);
            Command::Answered(UNAVAILABLE)
        }
    })
}

pub fn frequency(frequency: Hz) -> String {
    format!("{:.0}\n", frequency.as_f64())
}

pub fn mode(mode: Mode, width: Hz) -> String {
    let (name, ..) = MODES.iter().find(|listed| listed.2 == mode).expect("every mode is listed");
    format!("{name}\n{}", frequency(width))
}

/// With no level to tell, the meter rests at S0.
pub fn strength(dbm: Option<f32>) -> String {
    format!("{}\n", dbm.map_or(-54, |dbm| (dbm - S9_DBM).round() as i32))
}

/// A receiver that covers `range`, tunes by the hertz, has an S-meter and cannot transmit.
pub fn state(range: &RangeInclusive<Hz>) -> String {
    let modes = MODES.iter().fold(0, |modes, mode| modes | mode.1);
    let (low, high) = (range.start().as_f64(), range.end().as_f64());
    let no_more_ranges = "0 0 0 0 0 0 0\n";
    [
        "0\n2\n0\n",
        &format!("{low:.0} {high:.0} {modes:#x} -1 -1 0x1 0x1\n"),
        &no_more_ranges.repeat(2),
        &format!("{modes:#x} 1\n0 0\n"),
        "0xc0c 2800\n0x2 500\n0x10001 9000\n0x20 16000\n0x40 200000\n0 0\n",
        &"0\n".repeat(8),
        "0x40000000\n0\n0\n0\n",
    ]
    .concat()
}

#[cfg(test)]
mod tests {
    use super::Command::*;
    use super::*;

    fn commands(line: &str) -> Vec<Command> {
        decode(line.as_bytes()).unwrap().unwrap().0
    }

    #[test]
    fn lines_are_read_as_hamlib_and_people_write_them() {
        assert_eq!(commands("F 7074000.000000\n"), [SetFrequency(Hz::new(7_074_000))]);
        assert_eq!(commands("\\set_freq 7.074e6 f\r\n"), [SetFrequency(Hz::new(7_074_000)), GetFrequency]);
        assert_eq!(commands("M PKTUSB -1\n"), [SetMode(Mode::PacketUsb, Width::Unchanged)]);
        assert_eq!(commands("M cw\n"), [SetMode(Mode::Cw, Width::Normal)]);
        assert_eq!(commands("\n"), []);
        crate::assert_robust(decode, b"M PKTUSB 3000 F 7074000 l STRENGTH\n");
    }

    #[test]
    fn each_mistake_gets_one_answer_and_nothing_can_transmit() {
        for line in ["F\n", "F NaN\n", "M RTTY 250\n"] {
            assert_eq!(commands(line), [Answered(INVALID)], "{line}");
        }
        for line in ["T 1\n", "S 1 VFOB\n", "l SWR\n", "b F 7000000\n"] {
            assert_eq!(commands(line), [Answered(UNAVAILABLE)], "{line}");
        }
        assert_eq!(decode(&[b'f'; 256]), Err(Violation::TooLong(256)));
    }
}
