//! What the two kinds of socket share: the password, the setup, and how a listener is turned away.

use std::future::pending;
use std::time::Duration;

use axum::extract::ws::Message;
use ozyd_protocols::kiwi::{self, Command};
use ozyd_runtime::{Client, Refusal};
use tokio::time::{Instant, sleep_until};

use super::describe;
use super::listeners::Seat;
use crate::websocket::Conversation;

/// For a refused client to read why. Closing at once, with its commands unread, could reset the connection.
const LINGER: Duration = Duration::from_secs(1);
/// A client sets its gain and its compression after its frequency, and decodes by what it has set, whatever a packet's
/// flags say. So the first packet waits for its first keep-alive, or this long.
const SETTING_UP: Duration = Duration::from_millis(200);
/// What programs send for no password. wsprdaemon's is the last.
const NO_PASSWORD: [&str; 3] = ["", "#", "NULL"];

pub type Packets = Result<Vec<Vec<u8>>, Refusal>;

/// The sound or the waterfall. Its futures are as [`Conversation`]'s.
pub trait Feed: Send + Sync + 'static {
    /// Returns whether it must now be tuned.
    fn obey(&mut self, command: Command) -> bool;
    fn tune(&mut self, client: &Client) -> impl Future<Output = Packets> + Send;
    fn next(&mut self, client: &Client) -> impl Future<Output = Packets> + Send;
    fn lost(&self) -> impl Future<Output = ()> + Send;
}

pub struct KiwiConversation<F> {
    seat: Seat,
    feed: F,
    phase: Phase,
}

/// With the time at which it ends.
enum Phase {
    AwaitingPassword(Instant),
    Admitted,
    SettingUp(Instant),
    Streaming,
    Refused(Instant),
}

impl<F: Feed> KiwiConversation<F> {
    pub fn new(seat: Seat, feed: F) -> Self {
        let patience = seat.client().server().config().limits.handshake;
        Self { seat, feed, phase: Phase::AwaitingPassword(Instant::now() + patience) }
    }

    /// As on a Kiwi, a password that is not needed does no harm. Each of a listener's sockets must give its own.
    fn admit(&mut self, [typed, decoded]: &[String; 2]) -> Packets {
        let client = self.seat.client();
        let signed_in = if NO_PASSWORD.contains(&typed.as_str()) {
            Err(Refusal::Password("this server needs its password"))
        } else {
            client.sign_in(typed).or_else(|wrong| if typed == decoded { Err(wrong) } else { client.sign_in(decoded) })
        };
        if client.signed_in_as().is_some() || client.server().config().passwords.guest.is_some() {
            signed_in.inspect_err(|refusal| client.server().note_refusal(refusal))?;
        }
        client.join()?;
        self.phase = Phase::Admitted;
        Ok(describe(client).opening(self.seat.socket))
    }

    async fn obey(&mut self, command: Command) -> Packets {
        self.seat.note(&command);
        let (ends_setup, must_tune) = (command == Command::KeepAlive, self.feed.obey(command));
        match self.phase {
            Phase::Admitted if must_tune => self.phase = Phase::SettingUp(Instant::now() + SETTING_UP),
            Phase::SettingUp(_) if ends_setup => return self.tune().await,
            Phase::Streaming if must_tune => return self.tune().await,
            _ => {}
        }
        Ok(Vec::new())
    }

    async fn tune(&mut self) -> Packets {
        self.feed.tune(self.seat.client()).await.inspect(|_| self.phase = Phase::Streaming)
    }

    fn send(&mut self, packets: Packets) -> Vec<Message> {
        let packets = packets.unwrap_or_else(|refusal| {
            self.phase = Phase::Refused(Instant::now() + LINGER);
            self.explain(&refusal)
        });
        packets.into_iter().map(Message::binary).collect()
    }

    /// A client gives up at a wrong password, and tries again later when told that the server is too busy.
    fn explain(&self, refusal: &Refusal) -> Vec<Vec<u8>> {
        match refusal {
            Refusal::Password(_) | Refusal::Guessing(_) | Refusal::Banned => vec![kiwi::wrong_password()],
            Refusal::Busy(_) | Refusal::Limit(_) | Refusal::Members(_) | Refusal::TimeUp(_) | Refusal::GaveWay => {
                vec![describe(self.seat.client()).too_busy()]
            }
            _ => Vec::new(),
        }
    }
}

impl<F: Feed> Conversation for KiwiConversation<F> {
    async fn next(&mut self) -> Vec<Message> {
        let packets = match self.phase {
            Phase::AwaitingPassword(end) | Phase::Refused(end) => {
                sleep_until(end).await;
                return vec![Message::Close(None)];
            }
            Phase::Admitted => pending().await,
            Phase::SettingUp(end) => {
                sleep_until(end).await;
                self.tune().await
            }
            Phase::Streaming => self.feed.next(self.seat.client()).await,
        };
        self.send(packets)
    }

    async fn answer(&mut self, message: Message) -> Vec<Message> {
        let packets = match (&self.phase, message.to_text().ok().and_then(Command::parse)) {
            (Phase::AwaitingPassword(_), Some(Command::Password(given))) => self.admit(&given),
            (Phase::AwaitingPassword(_) | Phase::Refused(_), _) | (_, None) => return Vec::new(),
            (_, Some(command)) => self.obey(command).await,
        };
        self.send(packets)
    }

    async fn lost(&self) {
        self.feed.lost().await;
    }

    fn farewell(&self, cause: &Refusal) -> Vec<Message> {
        self.explain(cause).into_iter().map(Message::binary).chain([Message::Close(None)]).collect()
    }
}
