//! What ends the daemon from outside its normal flow: a signal, or a panic on any thread.

use std::io;

use anyhow::{Result, bail};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::Notify;

static PANICKED: Notify = Notify::const_new();

pub struct Stop {
    interrupt: Signal,
    terminate: Signal,
}

impl Stop {
    pub fn listen() -> io::Result<Self> {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            PANICKED.notify_one();
            report(panic);
        }));
        // Once it has a handler, a limit on file size is an error of one output, and no longer ends the process.
        drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
        Ok(Self { interrupt: signal(SignalKind::interrupt())?, terminate: signal(SignalKind::terminate())? })
    }

    /// Returns on Ctrl-C or SIGTERM, and fails on a panic.
    pub async fn requested(&mut self) -> Result<()> {
        tokio::select! {
            _ = self.interrupt.recv() => Ok(()),
            _ = self.terminate.recv() => Ok(()),
            () = PANICKED.notified() => bail!("a thread panicked, which is a bug in ozyd"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_panic_on_any_thread_stops_the_daemon() {
        let mut stop = Stop::listen().unwrap();
        std::thread::spawn(|| panic!("on purpose"));
        assert!(stop.requested().await.is_err());
    }
}
