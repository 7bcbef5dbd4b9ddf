//! What any protocol on a WebSocket needs: the upgrade, a limit on messages, pings, and an end for a peer that stalls.

use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::response::Response;
use futures_util::SinkExt;
use ozyd_runtime::{Client, Refusal};
use tokio::time::{Instant, interval_at, timeout, timeout_at};

use crate::accept::VANISHED_AFTER;

const MAX_MESSAGE_BYTES: usize = 4096;
/// Behind a proxy, only an answer from the far end shows that it is still there.
const PING_EVERY: Duration = Duration::from_secs(4);
/// In the range that is left to applications. The reason is the refusal's code.
const DISMISSED: u16 = 4000;
/// For a client that is dismissed to be sent why.
const FAREWELL_WITHIN: Duration = Duration::from_secs(1);

/// One client's protocol. Sending [`Message::Close`] ends it.
pub(crate) trait Conversation: Send + Sync + 'static {
    /// What to send unasked. Nothing may be lost if the future is dropped.
    fn next(&mut self) -> impl Future<Output = Vec<Message>> + Send;

    /// `message` is text or binary.
    fn answer(&mut self, message: Message) -> impl Future<Output = Vec<Message>> + Send;

    /// What a message has asked for, if its answer must not wait for that. An error ends the conversation.
    fn carry_out(&mut self) -> impl Future<Output = Result<(), Refusal>> + Send {
        async { Ok(()) }
    }

    /// Returns once a stream has been taken away. A client that does not read cannot be told that, so it goes too.
    fn lost(&self) -> impl Future<Output = ()> + Send;

    /// The client has read everything up to a [`Message::Ping`] that `next` gave with this payload.
    fn pong(&mut self, _payload: &[u8]) {}

    /// The last that a dismissed client is sent.
    fn farewell(&self, cause: &Refusal) -> Vec<Message> {
        vec![Message::Close(Some(CloseFrame { code: DISMISSED, reason: cause.code().into() }))]
    }
}

/// From here on, the connection counts as a client.
pub(crate) fn accept(
    upgrade: WebSocketUpgrade,
    client: Client,
    conversation: impl Conversation,
) -> Result<Response, Refusal> {
    client.join()?;
    Ok(self::upgrade(upgrade, client, conversation))
}

/// For a protocol whose client gives its password on the socket. The conversation then calls [`Client::join`].
pub(crate) fn upgrade(upgrade: WebSocketUpgrade, client: Client, mut conversation: impl Conversation) -> Response {
    let upgrade = upgrade.read_buffer_size(MAX_MESSAGE_BYTES).max_frame_size(MAX_MESSAGE_BYTES);
    upgrade.max_message_size(MAX_MESSAGE_BYTES).on_upgrade(|mut socket| async move {
        // An upgraded connection is a task of its own, which would outlive a server that a reload has closed.
        let cause = tokio::select! {
            biased;
            cause = client.dismissed() => cause,
            () = run(&mut socket, &mut conversation, &client) => return,
        };
        let farewell = conversation.farewell(&cause);
        drop((conversation, client));
        let tell = async {
            for message in farewell {
                socket.send(message).await.ok();
            }
            // Closing a socket with a command unread resets it, and the client may never see the cause.
            while let Some(Ok(_)) = socket.recv().await {}
        };
        timeout(FAREWELL_WITHIN, tell).await.ok();
    })
}

async fn run(socket: &mut WebSocket, conversation: &mut impl Conversation, client: &Client) {
    let (mut heard, mut pings) = (Instant::now(), interval_at(Instant::now() + PING_EVERY, PING_EVERY));
    while heard.elapsed() < VANISHED_AFTER {
        let mut is_answer = false;
        let messages = tokio::select! {
            messages = conversation.next() => messages,
            _ = pings.tick() => vec![Message::Ping(Default::default())],
            received = socket.recv() => {
                heard = Instant::now();
                match received {
                    Some(Ok(message @ (Message::Text(_) | Message::Binary(_)))) => {
                        is_answer = true;
                        conversation.answer(message).await
                    }
                    Some(Ok(Message::Pong(payload))) => {
                        conversation.pong(&payload);
                        continue;
                    }
                    Some(Ok(_)) => continue,
                    Some(Err(_)) => {
                        let reason = format!("a message must be valid, and at most {MAX_MESSAGE_BYTES} bytes").into();
                        vec![Message::Close(Some(CloseFrame { code: close_code::POLICY, reason }))]
                    }
                    None => return,
                }
            }
        };
        let goes_on = tokio::select! {
            biased;
            sent = timeout_at(heard + VANISHED_AFTER, send(socket, messages, client)) => matches!(sent, Ok(Ok(true))),
            () = conversation.lost() => false,
        };
        if !goes_on {
            return;
        }
        if is_answer && conversation.carry_out().await.is_err() {
            timeout(FAREWELL_WITHIN, socket.send(Message::Close(None))).await.ok();
            return;
        }
    }
}

/// Returns whether the conversation goes on. The messages go in one write, since TCI's clients take a late part of one
/// answer for the next answer.
async fn send(socket: &mut WebSocket, messages: Vec<Message>, client: &Client) -> Result<bool, axum::Error> {
    for message in messages {
        match &message {
            Message::Binary(bytes) => client.count_written(bytes.len()),
            Message::Close(_) => return socket.send(message).await.map(|()| false),
            _ => {}
        }
        socket.feed(message).await?;
    }
    socket.flush().await.map(|()| true)
}
