//! Runs one of WSJT-X's decoders on one slot, in the daemon or in a worker.

mod command;
mod task;
mod workdir;

use std::io;
use std::time::Duration;

use bytes::Bytes;
pub use command::find_decoders;
use ozyd_children::{NicedChild, keeper};
pub use task::{Decoded, DecoderTask, Depth, Printed};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};
use workdir::Workdir;
pub use workdir::{is_known_call, remove_abandoned_folders};

/// A busy band prints a tenth of this.
const MOST_PRINTED_BYTES: u64 = 1 << 16;
/// Something that has left the decoder's group can hold its pipes open for ever.
const LAST_LINES: Duration = Duration::from_secs(5);

pub async fn decode(task: DecoderTask, audio: Bytes, known_calls: Vec<String>) -> Decoded {
    run(task, audio, known_calls).await.map_err(|error| format!("{}: {error}", command::program(task.mode)))
}

async fn run(task: DecoderTask, audio: Bytes, known_calls: Vec<String>) -> io::Result<Printed> {
    let (workdir, input) = spawn_blocking(move || Workdir::new(&task, &audio, known_calls)).await??;
    let mut command = keeper::program(command::find(task.mode)?);
    command.args(command::arguments(&task)).current_dir(workdir.path()).stdin(input);
    let mut child = NicedChild::spawn(move || Ok(command)).await?;
    let (stdout, stderr) = child.output();
    let printing = tokio::spawn(async { tokio::join!(read(stdout), read(stderr)) });
    let ending = child.end(sleep(task.timeout)).await;
    let status = ending.map_err(|()| io::Error::other(format!("it was killed after {:?}", task.timeout)))??;
    let (text, complaint) = timeout(LAST_LINES, printing).await??;
    if !status.success() {
        let complaint = Vec::from_iter(complaint.split_whitespace()).join(" ");
        return Err(io::Error::other(format!("it ended with {status}. {complaint:.300}")));
    }
    Ok(Printed { text, learned_calls: spawn_blocking(move || workdir.finish()).await? })
}

/// The start of what comes, once the pipe has closed.
async fn read(mut pipe: impl AsyncRead + Unpin) -> String {
    let mut bytes = Vec::new();
    (&mut pipe).take(MOST_PRINTED_BYTES).read_to_end(&mut bytes).await.ok();
    tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await.ok();
    String::from_utf8_lossy(&bytes).into_owned()
}
