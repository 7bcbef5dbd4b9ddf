//! Wire formats, without I/O: ozyd's own [`frame`], and other programs' protocols from the server's side.
//!
//! Each `decode` looks at the start of what a client has sent. It refuses a message that is too long as soon as the
//! length is known, so a caller's buffer stays small.

pub mod adpcm;
pub mod difi;
mod format;
pub mod frame;
pub mod kiwi;
pub mod packed;
pub mod rigctl;
pub mod rtl_tcp;
pub mod soapy;
pub mod spyserver;
pub mod stream_tags;
pub mod tci;
pub mod zmtp;

pub use format::Format;

/// A message and the bytes that it took, or `None` while it is incomplete.
pub type Decoded<T> = Result<Option<(T, usize)>, Violation>;

/// Why a connection cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    #[error("it does not speak {0}")]
    Foreign(&'static str),
    #[error("it sent a message of over {0} bytes")]
    TooLong(usize),
    #[error("it sent a malformed message")]
    Malformed,
}

impl From<bytes::TryGetError> for Violation {
    fn from(_: bytes::TryGetError) -> Self {
        Self::Malformed
    }
}

/// What every `decode` must do, tried on a valid message. `fuzz/` tries damaged ones.
#[cfg(test)]
fn assert_robust<T: std::fmt::Debug>(decode: fn(&[u8]) -> Decoded<T>, valid: &[u8]) {
    for length in 0..valid.len() {
        assert!(matches!(decode(&valid[..length]), Ok(None)), "{length} bytes: {:?}", decode(&valid[..length]));
    }
    assert_eq!(decode(&[valid, valid].concat()).unwrap().unwrap().1, valid.len());
    let browser = b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/plain\r\n\r\nF 7000000\n";
    assert!(decode(browser).is_err(), "a web page could reach it");
}
