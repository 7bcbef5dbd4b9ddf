//! What ends the daemon from outside its normal flow: a signal, or a panic on any thread.

use std::time::Duration;
use std::{io, thread};

use anyhow::{Result, bail};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::{Notify, oneshot};

/// From the request to the end of the process, whatever is stuck.
const DEADLINE: Duration = Duration::from_millis(1850);

static PANICKED: Notify = Notify::const_new();

pub struct Stop {
    interrupt: Signal,
    terminate: Signal,
}

impl Stop {
    /// Waits on a thread of its own, which needs no lock and no worker. It passes the request on, and ends the process
    /// if that is still there at the deadline.
    pub fn watch() -> io::Result<oneshot::Receiver<Result<()>>> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let mut stop = {
            let _entered = runtime.enter();
            Self::listen()?
        };
        let (request, requested) = oneshot::channel();
        thread::Builder::new().name("stop".into()).spawn(move || {
            request.send(runtime.block_on(stop.requested())).ok();
            thread::sleep(DEADLINE);
            std::process::exit(1);
        })?;
        Ok(requested)
    }

    fn listen() -> io::Result<Self> {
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
    async fn requested(&mut self) -> Result<()> {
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
