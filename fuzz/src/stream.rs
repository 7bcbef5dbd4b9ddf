//! What every decoder of a stream of messages must do.

/// The messages in `bytes`, as they come in reads of `read` bytes, and whether the rest was refused.
fn messages(
    bytes: &[u8],
    read: usize,
    decode: &impl Fn(&[u8]) -> Decoded,
    longest: usize,
) -> (Vec<(String, usize)>, bool) {
    let (mut messages, mut start, mut end) = (Vec::new(), 0, 0);
    while end < bytes.len() {
        end = bytes.len().min(end + read);
        loop {
            match decode(&bytes[start..end]) {
                Ok(Some((message, length))) => {
                    assert!((1..=longest.min(end - start)).contains(&length), "{message} takes {length} bytes");
                    messages.push((message, length));
                    start += length;
                }
                Ok(None) => break assert!(end - start < longest, "it waits for more than a message can hold"),
                Err(()) => return (messages, true),
            }
        }
    }
    (messages, false)
}

/// A message in words and its length, `None` while it is incomplete, or a refusal.
type Decoded = Result<Option<(String, usize)>, ()>;

pub fn in_words<T: std::fmt::Debug, E>(decoded: Result<Option<(T, usize)>, E>) -> Decoded {
    decoded.map(|whole| whole.map(|(message, length)| (format!("{message:?}"), length))).map_err(drop)
}

/// It finds the same messages however the bytes are cut, and none is over `longest` bytes.
pub fn check(bytes: &[u8], longest: usize, decode: impl Fn(&[u8]) -> Decoded) {
    let at_once = messages(bytes, bytes.len(), &decode, longest);
    for read in [1, 13] {
        assert_eq!(messages(bytes, read, &decode, longest), at_once, "in reads of {read}");
    }
}
