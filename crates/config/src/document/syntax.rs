//! From text as it was typed or pasted to TOML's tables.

use toml::Spanned;
use toml::de::DeTable;
use toml_parser::Source;
use toml_parser::lexer::TokenKind::{BasicString, LiteralString, MlBasicString, MlLiteralString};

use crate::error::{Mistake, Result};

/// Words, signs and runs of spaces. Each takes up to 300 bytes while the file is read.
const MAX_TOKENS: usize = 3_000_000;

/// Outside quotes, whatever shows as a space or as nothing becomes as many plain spaces as it has bytes.
pub fn plain(typed: &str) -> Result<String> {
    let is_blank = |c: char| !c.is_ascii() && c.is_whitespace() || ['\u{200b}', '\u{feff}'].contains(&c);
    let mut spaced = String::with_capacity(typed.len());
    for c in typed.chars() {
        if is_blank(c) { spaced.push_str(&"   "[..c.len_utf8()]) } else { spaced.push(c) }
    }
    let mut text = String::with_capacity(typed.len());
    for (number, token) in Source::new(&spaced).lex().enumerate() {
        let span = token.span().start()..token.span().end();
        if number > MAX_TOKENS {
            let cause = format!("the file is over the limit of {MAX_TOKENS} words and signs here");
            return Err(Mistake::new(span, cause, "give a chain a list of frequencies, or split it between daemons"));
        }
        let is_quoted = matches!(token.kind(), BasicString | LiteralString | MlBasicString | MlLiteralString);
        text.push_str(&(if is_quoted { typed } else { &spaced })[span]);
    }
    Ok(text)
}

pub fn parse(text: &str) -> Result<Spanned<DeTable<'_>>> {
    DeTable::parse(text).map_err(|error| {
        let span = error.span().unwrap_or_default();
        let (before, after) = text.split_at_checked(span.start).unwrap_or_default();
        let is_digit = |c: char| c.is_ascii_digit();
        let (cause, fix) = if after.starts_with(['“', '”', '„', '‘', '’', '«']) {
            ("these quotes are curly", "use straight ones, as in \"7.074 MHz\"")
        } else if before.ends_with(is_digit) && after.strip_prefix(',').is_some_and(|rest| rest.starts_with(is_digit)) {
            let fix = "write a point for decimals and nothing between thousands, as in \"7.074 MHz\" or 7074000";
            ("this number has a comma, which can be read in two ways", fix)
        } else if text.contains('\r') && !text.contains('\n') {
            ("the lines end in a carriage return alone", "save the file with Unix or Windows line ends")
        } else if before.rsplit('\n').next().into_iter().chain([after]).any(|line| line.starts_with("```")) {
            ("this line is Markdown's, and no part of the configuration", "remove the lines that start with ```")
        } else if error.message().contains("recursion") {
            ("the TOML is nested too deep", "no key of ozyd's lies more than five deep")
        } else {
            (error.message(), "mend the TOML here; text goes in straight quotes, as in frequency = \"7.074 MHz\"")
        };
        Mistake::new(span, cause, fix)
    })
}
