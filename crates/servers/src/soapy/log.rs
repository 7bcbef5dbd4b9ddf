//! Warnings that SoapySDR prints in the client's own program.

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;

use ozyd_protocols::soapy;
use tokio::io::AsyncWriteExt;
use tokio::net::tcp::OwnedWriteHalf;
use tokio::sync::broadcast;

/// A reader that is further behind misses some.
const KEPT: usize = 64;

/// One for a server. Only the address ties a program's log connection to its device, so a warning goes to all the
/// programs of a host.
#[derive(Clone)]
pub(crate) struct Log(broadcast::Sender<(IpAddr, String)>);

pub(super) struct LogReader {
    host: IpAddr,
    warnings: broadcast::Receiver<(IpAddr, String)>,
    unsent: io::Cursor<Vec<u8>>,
}

impl Log {
    pub fn new() -> Self {
        Self(broadcast::Sender::new(KEPT))
    }

    pub(super) fn warn(&self, host: IpAddr, text: String) {
        self.0.send((host, text)).ok();
    }

    pub(super) fn reader(&self, host: IpAddr) -> LogReader {
        LogReader { host, warnings: self.0.subscribe(), unsent: io::Cursor::default() }
    }
}

impl LogReader {
    /// If the future is dropped, [`Self::flush`] must come before any other write.
    pub async fn forward(&mut self, writer: &mut OwnedWriteHalf) -> io::Result<Infallible> {
        loop {
            match self.warnings.recv().await {
                Ok((host, text)) if host == self.host => self.unsent = io::Cursor::new(soapy::warning(&text)),
                Ok(_) | Err(broadcast::error::RecvError::Lagged(_)) => {}
                Err(closed) => return Err(io::Error::other(closed)),
            }
            self.flush(writer).await?;
        }
    }

    pub async fn flush(&mut self, writer: &mut OwnedWriteHalf) -> io::Result<()> {
        writer.write_all_buf(&mut self.unsent).await
    }
}
