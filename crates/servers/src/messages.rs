//! A client's messages, cut from its bytes by a protocol's parser.

use std::io;

use ozyd_protocols::Decoded;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};

const READ_BYTES: usize = 1024;

pub(crate) struct Messages<T> {
    reader: OwnedReadHalf,
    pending: Vec<u8>,
    decode: fn(&[u8]) -> Decoded<T>,
}

impl<T> Messages<T> {
    pub fn split(socket: TcpStream, decode: fn(&[u8]) -> Decoded<T>) -> (Self, OwnedWriteHalf) {
        let (reader, writer) = socket.into_split();
        (Self { reader, pending: Vec::new(), decode }, writer)
    }

    /// All that have arrived, and at least one. Nothing is lost if the future is dropped.
    pub async fn next(&mut self) -> io::Result<Vec<T>> {
        let mut messages = Vec::new();
        while messages.is_empty() {
            self.pending.reserve(READ_BYTES);
            if (&mut self.reader).take(READ_BYTES as u64).read_buf(&mut self.pending).await? == 0 {
                return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it closed the connection"));
            }
            while let Some((message, length)) = (self.decode)(&self.pending).map_err(io::Error::other)? {
                self.pending.drain(..length);
                messages.push(message);
            }
        }
        Ok(messages)
    }
}
