//! The one way to share time. Whatever time is spent, each account earns its share of it, and the
//! spender pays. The richest goes next.

use super::{Find, yields::Yields};
use std::time::Duration;

/// Yields move a share by at most this factor.
const MOST_TILT: f64 = 4.0;
/// In seconds. An account that could not spend for a while does not then hold up the others.
const MOST_SAVED: f64 = 0.05;
const PRICE_OF_PASSING: f64 = 0.001;

/// An account's claim on time, beside the others'.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Worth {
    /// It has nothing to do.
    Idle,
    Fixed(f64),
    /// So much while it finds as much as the others do.
    ByYield(f64),
    /// It goes before all others.
    Pressing,
}

#[derive(Debug)]
pub struct Shares {
    /// These two are by account. A balance is in seconds.
    shares: Vec<f64>,
    balances: Vec<f64>,
    yields: Yields,
    follows_yields: bool,
}

impl Shares {
    pub fn new(count: usize, follows_yields: bool) -> Self {
        let (shares, balances) = (vec![0.0; count], vec![0.0; count]);
        Self { shares, balances, yields: Yields::new(count), follows_yields }
    }

    pub fn set(&mut self, account: usize, worth: Worth) {
        let merit = if self.follows_yields { self.yields.merit(account) } else { 1.0 };
        self.shares[account] = match worth {
            Worth::Idle => 0.0,
            Worth::Fixed(worth) => worth,
            Worth::ByYield(worth) => worth * merit.clamp(1.0 / MOST_TILT, MOST_TILT),
            Worth::Pressing => f64::INFINITY,
        };
    }

    pub fn richest(&self) -> Option<usize> {
        let rank = |&account: &usize| match self.shares[account] {
            f64::INFINITY => f64::INFINITY,
            _ => self.balances[account],
        };
        let active = (0..self.shares.len()).rev().filter(|&account| self.shares[account] > 0.0);
        active.max_by(|left, right| rank(left).total_cmp(&rank(right)))
    }

    /// In seconds. Below 0, the account has had more than its share.
    pub fn balance(&self, account: usize) -> f64 {
        self.balances[account]
    }

    pub fn spend(&mut self, spender: usize, time: Duration) {
        if self.shares.contains(&f64::INFINITY) {
            return;
        }
        self.yields.spend(spender, time);
        self.balances[spender] -= time.as_secs_f64();
        let unit = time.as_secs_f64() / self.shares.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        for (balance, share) in self.balances.iter_mut().zip(&self.shares) {
            *balance = MOST_SAVED.min(*balance + unit * share);
        }
    }

    /// It has nothing to do after all, and waits a little before it is asked again.
    pub fn pass(&mut self, account: usize) {
        (self.shares[account], self.balances[account]) = (0.0, -PRICE_OF_PASSING);
    }

    pub fn credit(&mut self, account: usize, find: Find) {
        self.yields.credit(account, find);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds that each gets of a hundred, with turns of those milliseconds.
    fn divide(accounts: [(Worth, u64); 3], finder: Option<usize>) -> [f64; 3] {
        let (mut shares, mut spent) = (Shares::new(3, true), [0.0; 3]);
        while spent.iter().sum::<f64>() < 100.0 {
            (0..3).for_each(|account| shares.set(account, accounts[account].0));
            let next = shares.richest().unwrap();
            let turn = Duration::from_millis(accounts[next].1);
            shares.spend(next, turn);
            spent[next] += turn.as_secs_f64();
            finder.filter(|&finder| finder == next).inspect(|_| shares.credit(next, Find::Edge));
        }
        spent.map(f64::round)
    }

    #[test]
    fn time_follows_worth_whatever_a_turn_takes() {
        let accounts = [(Worth::Fixed(3.0), 1), (Worth::Fixed(1.0), 40), (Worth::Idle, 1)];
        assert_eq!(divide(accounts, None), [75.0, 25.0, 0.0]);
    }

    #[test]
    fn time_goes_to_the_finder_and_none_starves() {
        let [finder, other, fixed] = divide(
            [(Worth::ByYield(1.0), 1), (Worth::ByYield(1.0), 1), (Worth::Fixed(1.0), 1)],
            Some(0),
        );
        assert!(finder > fixed && (fixed / 4.0 - other).abs() < 1.0, "{finder} {other} {fixed}");
    }
}
