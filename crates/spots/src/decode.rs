//! A line that `jt9` or `wsprd` prints. It comes off the air, or from another machine, and is not trusted.

use crate::DigitalMode;

/// The longest real message has 37.
const LONGEST_MESSAGE: usize = 64;
/// A longer text with `?` at its end is no free text, so that is the decoder's mark.
const LONGEST_FREE_TEXT: usize = 13;
const LARGEST_DT: f64 = 30.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Decode {
    /// On the air, in hertz.
    pub frequency: i64,
    /// In 2500 Hz.
    pub snr: i8,
    /// The seconds by which it began late.
    pub dt: f64,
    /// In hertz over the transmission. Only WSPR has it.
    pub drift: i8,
    /// Printable, with single spaces between its words.
    pub message: String,
    /// The decoder has little confidence in it.
    pub is_doubtful: bool,
}

impl Decode {
    /// `None` for any other line. The time that it starts with is a guess from a file's name, and is ignored.
    pub fn parse(line: &str, mode: DigitalMode, dial: i64) -> Option<Self> {
        let mut rest = line;
        let mut field = || {
            let (field, after) = rest.trim_start().split_once(' ')?;
            rest = after;
            Some(field)
        };
        let (_time, snr, dt) = (field()?, field()?.parse().ok()?, field()?.parse::<f64>().ok()?);
        let (number, fifth) = (field()?.parse::<f64>().ok()?, field()?);
        let (audio, drift) = match mode {
            DigitalMode::Wspr => (number * 1e6 - dial as f64, fifth.parse().ok()?),
            _ => (number, ["~", "+", "`"].contains(&fifth).then_some(0)?),
        };
        let text = without_prior_knowledge(rest.trim());
        let doubted = text.strip_suffix('?').filter(|_| text.len() > LONGEST_FREE_TEXT);
        let words = Vec::from_iter(doubted.unwrap_or(text).split_whitespace()).join(" ");
        let printable = |c: char| if c == ' ' || c.is_ascii_graphic() { c } else { char::REPLACEMENT_CHARACTER };
        let message: String = words.chars().map(printable).take(LONGEST_MESSAGE).collect();
        let is_possible = (0.0..f64::from(DigitalMode::SAMPLE_RATE) / 2.0).contains(&audio) && dt.abs() < LARGEST_DT;
        let (frequency, is_doubtful) = (dial.saturating_add(audio.round() as i64), doubted.is_some());
        // Adding zero turns the decoders' "-0.0" into 0.
        (is_possible && !message.is_empty()).then_some(Self {
            frequency,
            snr,
            dt: dt + 0.0,
            drift,
            message,
            is_doubtful,
        })
    }
}

/// Takes off a last word such as `a1`. No message has small letters.
fn without_prior_knowledge(text: &str) -> &str {
    match text.rsplit_once(' ') {
        Some((message, note)) if matches!(note.as_bytes(), [b'a' | b'q', b'0'..=b'9']) => message.trim_end(),
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_decoders_line_is_read() {
        let read = |line, mode| {
            Decode::parse(line, mode, 14_095_600).map(|it| (it.frequency, it.snr, it.drift, it.message, it.is_doubtful))
        };
        let wspr = read("0918 -11  0.8  14.097187 -1  W3HH EL89 30 ", DigitalMode::Wspr);
        assert_eq!(wspr, Some((14_097_187, -11, -1, "W3HH EL89 30".into(), false)));
        let fst4w = read("1202 -20  0.0 1460 `  K1ABC FN42 33", DigitalMode::Fst4w120);
        assert_eq!(fst4w, Some((14_097_060, -20, 0, "K1ABC FN42 33".into(), false)));
        for (text, message, is_doubtful) in [
            ("CQ EA2BFM IN83                        a1", "CQ EA2BFM IN83", false),
            ("CQ EA2BFM IN83                      ? a2", "CQ EA2BFM IN83", true),
            ("HOW COPY ?", "HOW COPY ?", false),
            ("A\u{1b}[2J\rB", "A\u{fffd}[2J B", false),
        ] {
            let decode = Decode::parse(&format!("133430 -17  0.1 2280 ~  {text}"), DigitalMode::Ft8, 0).unwrap();
            assert_eq!((&*decode.message, decode.is_doubtful), (message, is_doubtful));
        }
        for other in ["<DecodeFinished>   0  14        0", "0 -1 nan 900 ~  CQ K1ABC", "0 -1 0.1 9000 ~  CQ K1ABC"] {
            assert_eq!(read(other, DigitalMode::Ft8), None, "{other}");
        }
    }
}
