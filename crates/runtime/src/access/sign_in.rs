//! From a password to a role, and the limit on guessing.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use ipnet::IpNet;
use ozyd_config::server::Role;
use subtle::ConstantTimeEq;

use super::household;
use crate::{Client, Refusal};

/// An address may give this many wrong passwords within [`REMEMBERED`].
const TRIES: usize = 5;
const REMEMBERED: Duration = Duration::from_secs(60);

/// Those that each address has lately given, to any server.
///
/// The same one again is no new guess, so a monitor with an old password locks nobody else at its address out.
#[derive(Default)]
pub(crate) struct WrongPasswords {
    /// Hashes, since a wrong password is often nearly the right one. The oldest comes first.
    by_household: HashMap<IpNet, Vec<(u64, Instant)>>,
    hasher: RandomState,
}

impl WrongPasswords {
    /// How long until the address may try again, if it may not now.
    fn wait(&mut self, household: IpNet, now: Instant) -> Option<Duration> {
        let wrong = self.by_household.get_mut(&household)?;
        wrong.retain(|&(_, then)| now - then < REMEMBERED);
        (wrong.len() >= TRIES).then(|| REMEMBERED - (now - wrong[0].1))
    }

    fn note(&mut self, household: IpNet, password: &[u8], now: Instant) {
        let (hash, wrong) = (self.hasher.hash_one(password), self.by_household.entry(household).or_default());
        if wrong.iter().all(|&(known, _)| known != hash) {
            wrong.push((hash, now));
        }
    }

    pub fn forget_old(&mut self, now: Instant) {
        self.by_household.retain(|_, wrong| wrong.last().is_some_and(|&(_, then)| now - then < REMEMBERED));
    }
}

impl Client {
    /// Gives it the role whose password this is. Call it before [`Self::join`]. A server with no passwords takes any.
    pub fn sign_in(&self, password: impl AsRef<[u8]>) -> Result<Role, Refusal> {
        let (config, password) = (self.server().config(), password.as_ref());
        if config.passwords.all().next().is_none() {
            return Ok(Role::Guest);
        }
        let (household, now, mut wrong) =
            (household(self.address()), Instant::now(), self.station().wrong_passwords.lock());
        // The right one is refused too, or the answer would tell it from the others.
        if let Some(wait) = wrong.wait(household, now) {
            return Err(Refusal::Guessing(wait));
        }
        let Some((role, _)) = config.passwords.all().find(|(_, right)| right.as_bytes().ct_eq(password).into()) else {
            wrong.note(household, password, now);
            return Err(Refusal::Password("the password is wrong"));
        };
        self.set_signed_in_as(Some(role));
        Ok(role)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_guesses_lock_one_address_for_a_minute_and_a_repeated_one_does_not() {
        let [guesser, neighbour, monitor] =
            ["2001:db8::1", "2001:db8::2", "192.0.2.1"].map(|text| household(text.parse().unwrap()));
        let (mut wrong, start) = (WrongPasswords::default(), Instant::now());
        let at = |seconds: u8| start + Duration::from_secs(seconds.into());
        for n in 0..5 {
            assert_eq!(wrong.wait(guesser, at(n)), None);
            wrong.note(guesser, &[n], at(n));
            wrong.note(monitor, b"old", at(n));
        }
        assert_eq!(wrong.wait(neighbour, at(10)), Some(Duration::from_secs(50)));
        assert_eq!((wrong.wait(monitor, at(10)), wrong.wait(guesser, at(60))), (None, None));
    }
}
