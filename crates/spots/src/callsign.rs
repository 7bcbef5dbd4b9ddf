//! Amateur callsigns.

use std::fmt;
use std::ops::RangeInclusive;

/// What a DX cluster's line has room for.
const LONGEST: usize = 12;

/// In capitals, such as `K1ABC` or `PJ4/K1ABC/P`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Callsign(String);

impl Callsign {
    pub fn parse(text: &str) -> Option<Self> {
        let call = text.to_ascii_uppercase();
        let is_affix = |part: &str| (1..=4).contains(&part.len()) && part.bytes().all(|it| it.is_ascii_alphanumeric());
        let parts: Vec<_> = call.split('/').collect();
        let is_whole = parts.iter().any(|part| is_base(part)) && parts.iter().all(|it| is_base(it) || is_affix(it));
        (is_whole && parts.len() <= 3 && call.len() <= LONGEST).then_some(Self(call))
    }

    /// Without what says where or how it is operated.
    pub fn base(&self) -> &str {
        self.0.split('/').filter(|part| is_base(part)).max_by_key(|part| part.len()).unwrap_or(&self.0)
    }

    /// Whether it is the one that examples use, which is nobody's.
    pub fn is_placeholder(&self) -> bool {
        self.base() == "N0CALL"
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Callsign {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Perhaps a digit, then letters, digits, and letters again.
fn is_base(text: &str) -> bool {
    let mut rest = text.as_bytes();
    let mut take = |is_wanted: fn(&u8) -> bool, counts: RangeInclusive<usize>| {
        let count = rest.iter().take_while(|byte| is_wanted(byte)).count();
        rest = &rest[count..];
        counts.contains(&count)
    };
    let (digit, letter) = (u8::is_ascii_digit, u8::is_ascii_uppercase);
    take(digit, 0..=1) && take(letter, 1..=2) && take(digit, 1..=4) && take(letter, 1..=6) && rest.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn real_shapes_pass_and_others_do_not() {
        for good in ["n0call", "W1A", "2E0ABC", "3DA0RS", "E73A", "YW18FIFA", "PJ4/K1ABC", "VP2E/K1ABC/P", "K1ABC/7"] {
            assert!(Callsign::parse(good).is_some(), "{good}");
        }
        for bad in ["", "MYCALL", "12345", "RR73", "K1", "K1ABC/", "K1 ABC", "K1ABC\r\n", "K1ÄBC", "F/G", "K1ABC-#"] {
            assert!(Callsign::parse(bad).is_none(), "{bad}");
        }
        assert_eq!(Callsign::parse("VP2E/K1ABC/P").unwrap().base(), "K1ABC");
    }
}
