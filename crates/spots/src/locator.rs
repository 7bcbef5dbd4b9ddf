//! Maidenhead locators.

use std::fmt;

/// For each pair of characters: its first symbol, and into how many parts it divides.
const PAIRS: [(u8, u8); 4] = [(b'A', 18), (b'0', 10), (b'a', 24), (b'0', 10)];

/// Of 4, 6 or 8 characters, such as `JO51xl`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Locator(String);

/// In degrees north and east.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Position {
    pub latitude: f64,
    pub longitude: f64,
}

impl Locator {
    pub fn parse(text: &str) -> Option<Self> {
        let (field, rest) = text.split_at_checked(2)?;
        let locator = field.to_ascii_uppercase() + &rest.to_ascii_lowercase();
        let mut pairs = locator.as_bytes().chunks(2).zip(PAIRS);
        let is_in_range = pairs.all(|(pair, (first, parts))| pair.iter().all(|it| it.wrapping_sub(first) < parts));
        (is_in_range && [4, 6, 8].contains(&locator.len())).then_some(Self(locator))
    }

    /// The middle of its square.
    pub fn position(&self) -> Position {
        let [east, north] = [0, 1].map(|axis| {
            let pairs = self.0.as_bytes().chunks(2).zip(PAIRS);
            let (start, size) = pairs.fold((0.0, 1.0), |(start, size), (pair, (first, parts))| {
                let size = size / f64::from(parts);
                (start + size * f64::from(pair[axis] - first), size)
            });
            start + size / 2.0 - 0.5
        });
        Position { latitude: 180.0 * north, longitude: 360.0 * east }
    }

    /// At most the 6 characters that every collector takes.
    pub fn subsquare(&self) -> &str {
        self.0.get(..6).unwrap_or(&self.0)
    }
}

impl fmt::Display for Locator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn w1aw_lies_in_newington_and_nonsense_is_refused() {
        let Position { latitude, longitude } = Locator::parse("fn31PR").unwrap().position();
        assert!((latitude - 41.7148).abs() < 0.021 && (longitude + 72.7273).abs() < 0.042);
        for bad in ["", "JO", "JO5", "JO51x", "JS51", "JO51xy", "5151", "JOAB", "JO51xl1", "ÄO51", "JO51xl12ab"] {
            assert_eq!(Locator::parse(bad), None, "{bad}");
        }
    }
}
