//! What any protocol on a WebSocket needs: the upgrade, a limit on messages, pings, and an end for a peer that stalls.

use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::response::Response;
use ozyd_runtime::{Client, Refusal};
use tokio::time::{Instant, interval_at, timeout};

use crate::accept::VANISHED_AFTER;

const MAX_MESSAGE_BYTES: usize = 4096;
/// Behind a proxy, only an answer from the far end shows that it is still there.
const PING_EVERY: Duration = Duration::from_secs(4);

/// One client's protocol. Sending [`Message::Close`] ends it.
pub(crate) trait Conversation: Send + Sync + 'static {
    /// What to send unasked. Nothing may be lost if the future is dropped.
    fn next(&mut self) -> impl Future<Output = Vec<Message>> + Send;

    /// `message` is text or binary.
    fn answer(&mut self, message: Message) -> impl Future<Output = Vec<Message>> + Send;

    /// Returns once a stream has been taken away. A client that does not read cannot be told that, so it goes too.
    fn lost(&self) -> impl Future<Output = ()> + Send;
}

/// From here on, the connection counts as a client.
pub(crate) fn accept(
    upgrade: WebSocketUpgrade,
    client: Client,
    conversation: impl Conversation,
) -> Result<Response, Refusal> {
    client.join()?;
    let upgrade = upgrade.read_buffer_size(MAX_MESSAGE_BYTES).max_frame_size(MAX_MESSAGE_BYTES);
    Ok(upgrade.max_message_size(MAX_MESSAGE_BYTES).on_upgrade(|socket| async move {
        // An upgraded connection is a task of its own, which would outlive a server that a reload has closed.
        tokio::select! {
            () = run(socket, conversation) => {}
            _ = client.dismissed() => {}
        }
    }))
}

async fn run(mut socket: WebSocket, mut conversation: impl Conversation) {
    let (mut heard, mut pings) = (Instant::now(), interval_at(Instant::now() + PING_EVERY, PING_EVERY));
    while heard.elapsed() < VANISHED_AFTER {
        let messages = tokio::select! {
            messages = conversation.next() => messages,
            _ = pings.tick() => vec![Message::Ping(Default::default())],
            received = socket.recv() => {
                heard = Instant::now();
                match received {
                    Some(Ok(message @ (Message::Text(_) | Message::Binary(_)))) => conversation.answer(message).await,
                    Some(Ok(_)) => continue,
                    Some(Err(_)) => {
                        let reason = format!("a message must be valid, and at most {MAX_MESSAGE_BYTES} bytes").into();
                        vec![Message::Close(Some(CloseFrame { code: close_code::POLICY, reason }))]
                    }
                    None => return,
                }
            }
        };
        for message in messages {
            let (is_last, left) =
                (matches!(message, Message::Close(_)), VANISHED_AFTER.saturating_sub(heard.elapsed()));
            let is_sent = tokio::select! {
                biased;
                sent = timeout(left, socket.send(message)) => matches!(sent, Ok(Ok(()))),
                () = conversation.lost() => false,
            };
            if is_last || !is_sent {
                return;
            }
        }
    }
}
