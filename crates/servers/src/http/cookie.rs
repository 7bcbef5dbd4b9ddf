//! The cookie that proves a sign-in, so that the password is sent once and kept nowhere in the browser.
//!
//! It is its expiry, and a signature over that, the role and the role's password. So a new password ends every earlier
//! sign-in. The key is stored, so that a restart ends none.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::OnceLock;

use axum::http::HeaderMap;
use axum::http::header::{COOKIE, ORIGIN};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use ozyd_runtime::{Client, Role};
use ring::hmac::{self, HMAC_SHA256, Key};
use ring::rand::{self, SystemRandom};
use tracing::warn;

const LIFE_SECONDS: i64 = 30 * 86_400;
/// With no `Path`, it holds for `api/`, wherever a proxy has put that.
const ATTRIBUTES: &str = "HttpOnly; SameSite=Strict";

type Secret = [u8; 32];

/// The value of a `Set-Cookie` header.
pub fn grant(client: &Client, role: Role, request: &HeaderMap) -> String {
    let (config, expiry) = (client.server().config(), Timestamp::now().as_second() + LIFE_SECONDS);
    let Some(password) = config.passwords.of(role) else { return revoke(client) };
    let signature = BASE64_URL_SAFE_NO_PAD.encode(hmac::sign(key(client), &claim(expiry, role, password)));
    let is_encrypted = request.get(ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let secure = if is_encrypted { "; Secure" } else { "" };
    format!("{}={expiry}.{signature}; Max-Age={LIFE_SECONDS}; {ATTRIBUTES}{secure}", name(client))
}

pub fn revoke(client: &Client) -> String {
    format!("{}=; Max-Age=0; {ATTRIBUTES}", name(client))
}

/// The one that the request's cookie proves, if any.
pub fn role(client: &Client, request: &HeaderMap) -> Option<Role> {
    let (name, config) = (name(client), client.server().config());
    let cookies = request.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok()).flat_map(|line| line.split(';'));
    cookies.filter_map(|cookie| cookie.trim().strip_prefix(&name)?.strip_prefix('=')?.split_once('.')).find_map(
        |(expiry, signature)| {
            let expiry = expiry.parse().ok().filter(|&expiry| expiry > Timestamp::now().as_second())?;
            let signature = BASE64_URL_SAFE_NO_PAD.decode(signature).ok()?;
            let is_signed = |claim: Vec<u8>| hmac::verify(key(client), &claim, &signature).is_ok();
            config.passwords.all().find(|&(role, password)| is_signed(claim(expiry, role, password))).map(|it| it.0)
        },
    )
}

/// A browser sends a host's cookies to all its ports, and another daemon may be on one of those.
fn name(client: &Client) -> String {
    format!("ozyd-{}", client.server().config().listen.port())
}

fn claim(expiry: i64, role: Role, password: &str) -> Vec<u8> {
    format!("{expiry} {role} {password}").into()
}

/// It is made when it is first needed.
fn key(client: &Client) -> &'static Key {
    static KEY: OnceLock<Key> = OnceLock::new();
    KEY.get_or_init(|| {
        let file = &client.station().config().cookie_key;
        let stored = std::fs::read(file).ok().and_then(|bytes| Secret::try_from(bytes).ok());
        let secret = stored.unwrap_or_else(|| {
            let secret: Secret = rand::generate(&SystemRandom::new()).expect("Linux has random numbers").expose();
            if let Err(error) = store(file, &secret) {
                warn!("cannot write {}, so visitors must sign in again after a restart: {error}", file.display());
            }
            secret
        });
        Key::new(HMAC_SHA256, &secret)
    })
}

fn store(file: &Path, secret: &Secret) -> io::Result<()> {
    std::fs::create_dir_all(file.parent().unwrap_or(file))?;
    OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(file)?.write_all(secret)
}
