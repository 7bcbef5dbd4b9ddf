//! Cuts an expression into numbers, names and symbols.

use std::ops::Range;

use num_complex::Complex64;

use super::ExpressionError;

const SYMBOLS: [&str; 13] = ["<=", ">=", "==", "!=", "<", ">", "+", "-", "*", "/", "(", ")", ","];
/// The minus sign and the en dash, as they come from web pages and word processors.
const PASTED_MINUS: [char; 2] = ['−', '–'];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Number(Complex64),
    Name(&'a str),
    Symbol(&'static str),
    End,
}

/// The last token is [`Token::End`].
pub fn tokens(text: &str) -> Result<Vec<(Token<'_>, Range<usize>)>, ExpressionError> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let start = text.len() - rest.len();
        let (token, len) = if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)) {
            (Token::Symbol(symbol), symbol.len())
        } else if PASTED_MINUS.contains(&first) {
            (Token::Symbol("-"), first.len_utf8())
        } else if first.is_ascii_digit() || first == '.' {
            let word = number_at(rest);
            let fix = "write numbers like 0.6, 1e-3 or 0.3j, and put * before a name";
            let not_a_number =
                || ExpressionError::new(start..start + word.len(), format!("`{word}` is not a number"), fix);
            (Token::Number(number(word).ok_or_else(not_a_number)?), word.len())
        } else if first.is_ascii_alphabetic() || first == '_' {
            let len = rest.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(rest.len());
            (Token::Name(&rest[..len]), len)
        } else {
            let fix = format!("the symbols are {}", SYMBOLS.join(" "));
            return Err(ExpressionError::new(
                start..start + first.len_utf8(),
                format!("{first:?} means nothing here"),
                fix,
            ));
        };
        tokens.push((token, start..start + len));
        rest = rest[len..].trim_start();
    }
    let end = text.trim_end().len();
    tokens.push((Token::End, end..end));
    Ok(tokens)
}

/// All that is attached to the number that `text` starts with.
fn number_at(text: &str) -> &str {
    let belongs = |(at, letter): &(usize, char)| {
        letter.is_ascii_alphanumeric()
            || "._".contains(*letter)
            || ("+-".contains(*letter) && text[..*at].ends_with(['e', 'E']))
    };
    &text[..text.char_indices().take_while(belongs).count()]
}

fn number(word: &str) -> Option<Complex64> {
    let (digits, unit) = word.strip_suffix(['j', 'J']).map_or((word, Complex64::ONE), |digits| (digits, Complex64::I));
    digits.replace('_', "").parse::<f64>().ok().filter(|value| value.is_finite()).map(|value| unit * value)
}
