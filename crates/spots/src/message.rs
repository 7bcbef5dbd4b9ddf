//! Who sent a message, and whether it may be reported, by WSJT-X's rules.

use crate::{Callsign, DigitalMode, Locator};

/// A call whose hash the decoder could not resolve.
const UNRESOLVED: &str = "<...>";
const LONGEST_FREE_TEXT: usize = 13;
const MOST_DBM: u8 = 60;

#[derive(Debug, PartialEq)]
pub struct Sender<'a> {
    pub call: Callsign,
    pub locator: Option<&'a str>,
    /// The message is a beacon's or a CQ, or has a locator. A false decode seldom looks like one of those.
    pub is_reportable: bool,
}

/// `None` for free text, and where the sender is not known.
pub fn sender(message: &str, mode: DigitalMode) -> Option<Sender<'_>> {
    if mode.is_beacon() { of_beacon(message) } else { of_contact(message) }
}

fn of_beacon(message: &str) -> Option<Sender<'_>> {
    let (sender, locator, power) = match Vec::from_iter(message.split(' '))[..] {
        [sender, power] => (sender, None, power),
        [sender, locator, power] if is_locator(locator) => (sender, Some(locator), power),
        _ => return None,
    };
    power.parse().ok().filter(|&dbm: &u8| dbm <= MOST_DBM)?;
    Some(Sender { call: call(sender)?, locator, is_reportable: true })
}

fn of_contact(message: &str) -> Option<Sender<'_>> {
    let words = Vec::from_iter(message.rsplit("; ").next()?.split(' '));
    let (sender, rest) = match &words[..] {
        ["CQ", whom, sender, rest @ ..] if is_direction(whom) => (sender, rest),
        ["CQ" | "QRZ" | "DE" | UNRESOLVED, sender, rest @ ..] => (sender, rest),
        [called, sender, rest @ ..] if call(called).is_some() => (sender, rest),
        _ => return None,
    };
    let (locator, is_reportable) = match *rest {
        // `CQ DX IO91WM` is free text, though its locator could pass for a call.
        [] => (None, words[0] == "CQ" && (words.len() == 2 || !is_locator(sender))),
        [locator] | ["R", locator] if is_locator(locator) && locator != "RR73" => (Some(locator), true),
        [last] if last == "RRR" || last == "RR73" || last.trim_start_matches('R').parse::<i8>().is_ok() => {
            (None, false)
        }
        // A contest's exchange.
        [_, _, ..] if message.len() > LONGEST_FREE_TEXT => (None, false),
        _ => return None,
    };
    Some(Sender { call: call(sender)?, locator, is_reportable })
}

fn call(word: &str) -> Option<Callsign> {
    let bare = word.strip_prefix('<').and_then(|rest| rest.strip_suffix('>')).unwrap_or(word);
    Callsign::parse(bare).filter(|call| call.as_str() == bare)
}

/// Such as `DX`, `TEST` or `123`.
fn is_direction(word: &str) -> bool {
    word.len() <= 4 && (word.bytes().all(|it| it.is_ascii_uppercase()) || word.bytes().all(|it| it.is_ascii_digit()))
}

fn is_locator(word: &str) -> bool {
    word.len() <= 6 && Locator::parse(word).is_some() && word == word.to_ascii_uppercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(message: &str, mode: DigitalMode) -> String {
        sender(message, mode).map_or(String::new(), |Sender { call, locator, is_reportable }| {
            format!("{call} {} {is_reportable}", locator.unwrap_or("-"))
        })
    }

    #[test]
    fn a_contact_is_reportable_with_a_locator_or_a_cq() {
        for (message, expected) in [
            ("CQ EA2BFM IN83", "EA2BFM IN83 true"),
            ("CQ DX DL8YHR JO41", "DL8YHR JO41 true"),
            ("CQ 123 K1ABC FN42", "K1ABC FN42 true"),
            ("CQ PJ4/K1ABC", "PJ4/K1ABC - true"),
            ("K1JT HA0DU R KN07", "HA0DU KN07 true"),
            ("<...> W9XYZ EN37", "W9XYZ EN37 true"),
            ("W0RSJ EA3BMU RR73", "EA3BMU - false"),
            ("N1JFU EA6EE R-07", "EA6EE - false"),
            ("K1ABC RR73; W9XYZ <KH1/KH7Z> -08", "KH1/KH7Z - false"),
            ("TU; 7N9RST EI8TRF 589 5732", "EI8TRF - false"),
            ("W9XYZ <...> -11", ""),
            ("CQ DX IO91WM", "IO91WM - false"),
            ("TNX K1AB FN42", ""),
            ("CQ K1ABC HI", ""),
            ("CQ <script> FN42", ""),
        ] {
            assert_eq!(described(message, DigitalMode::Ft8), expected, "{message}");
        }
    }

    #[test]
    fn a_beacon_has_three_forms() {
        for (message, expected) in [
            ("K1ABC FN42 33", "K1ABC FN42 true"),
            ("PJ4/K1ABC 33", "PJ4/K1ABC - true"),
            ("<PJ4/K1ABC> FK52UD 33", "PJ4/K1ABC FK52UD true"),
            ("<...> FK52UD 33", ""),
            ("K1ABC ZZ42 33", ""),
            ("K1ABC FN42 99", ""),
        ] {
            assert_eq!(described(message, DigitalMode::Wspr), expected, "{message}");
        }
    }
}
