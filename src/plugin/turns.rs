//! Shares the time between the engine, the handing over of its survivors, and AFL++'s own stages.

use super::hang_gate::HangGate;
use crate::steer::{Engine, Find, Finder, Queue, Shares, Survivor, Worth};
use std::time::{Duration, Instant};

/// AFL++ gets a turn once its havoc has saved up so many seconds.
const SHORTEST_TURN: f64 = 0.005;
/// Once begun on an entry, the stages before havoc may run up a debt of this part of the age.
const OVERDRAFTS_IN_AGE: u32 = 64;
const LEAST_OVERDRAFT: Duration = Duration::from_millis(50);
/// Without a worker, AFL++'s runs are as fast as ours, and its shares so many times the usual.
const WITHOUT_WORKER: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Account {
    Engine,
    /// Trimming, FrameShift, cmplog and the deterministic stages.
    Stages,
    /// Havoc, and the stages of later mutators.
    Havoc,
    Edges,
    Rest,
    Slow,
    /// AFL++ is making mutants for the engine, whose time that is.
    Loans,
    /// The dry run, imports and first crashes, none of which may be put off.
    Free,
}

impl Account {
    fn is_afls(self) -> bool {
        matches!(self, Self::Stages | Self::Havoc)
    }
}

const HANDOVERS: [(Account, Queue); 3] =
    [(Account::Edges, Queue::Edges), (Account::Slow, Queue::Slow), (Account::Rest, Queue::Rest)];

pub(super) struct Turns {
    shares: Shares,
    payer: Account,
    /// That of AFL++'s stages which last made an entry.
    afls_finder: Account,
    since: Instant,
    /// Cmplog's work on an entry is of no use unless all of it runs.
    has_cmplog: bool,
    pub has_worker: bool,
    /// Beside a post-processor, AFL++ runs every mutant that it makes, and lends none.
    pub can_lend: bool,
    /// A hang takes AFL++ a second, and the first few tell the most.
    slow_count: u32,
    hang_gate: HangGate,
}

impl Turns {
    pub fn new(has_cmplog: bool, follows_yields: bool, hang_gate: HangGate) -> Self {
        Self {
            shares: Shares::new(Account::Loans as usize, follows_yields),
            payer: Account::Free,
            afls_finder: Account::Havoc,
            since: Instant::now(),
            has_cmplog,
            has_worker: true,
            can_lend: true,
            slow_count: 0,
            hang_gate,
        }
    }

    /// The time so far is the last payer's. Returns the present.
    pub fn begin(&mut self, payer: Account, engine: &mut Engine) -> Instant {
        let (now, age) = (Instant::now(), engine.world.now);
        let time = now - std::mem::replace(&mut self.since, now);
        for (finder, find) in engine.take_finds() {
            let account = if finder == Finder::Afl { self.afls_finder } else { Account::Engine };
            self.shares.credit(account as usize, find);
            if find == Find::Edge {
                self.hang_gate.found_edge(age);
            }
        }
        let afls = if self.has_worker { 1.0 } else { WITHOUT_WORKER };
        self.shares.set(Account::Engine as usize, Worth::ByYield(1.0));
        self.shares.set(Account::Stages as usize, Worth::ByYield(afls / 48.0));
        self.shares.set(Account::Havoc as usize, Worth::ByYield(afls / 24.0));
        let slow = 1.0 / f64::from(16 + 8 * self.slow_count.min(6));
        for (account, worth) in
            [(Account::Edges, 0.5), (Account::Rest, 0.04), (Account::Slow, slow)]
        {
            self.shares.set(account as usize, Worth::Fixed(worth));
        }
        match std::mem::replace(&mut self.payer, payer) {
            Account::Free => {}
            Account::Loans => {
                engine.charge_for_loans(time);
                self.shares.spend(Account::Engine as usize, time);
            }
            account => self.shares.spend(account as usize, time),
        }
        now
    }

    pub fn payer(&self) -> Account {
        self.payer
    }

    /// Unless AFL++ is running an input of ours.
    pub fn credit_afl(&mut self, find: Find) {
        if self.payer.is_afls() {
            self.shares.credit(self.payer as usize, find);
        }
    }

    /// The worker will tell what the entry is worth, if there is one.
    pub fn note_afls_entry(&mut self) {
        if self.payer.is_afls() {
            self.afls_finder = self.payer;
        }
        if !self.has_worker {
            self.credit_afl(Find::Edge);
        }
    }

    /// One that AFL++ is to run now, at the cost of its queue's account.
    pub fn take_survivor(&mut self, engine: &mut Engine) -> Option<Survivor> {
        let first = engine.take_survivor(Queue::FirstCrashes).map(|each| (Account::Free, each));
        let takes_hangs = self.hang_gate.is_open(engine.world.now);
        let is_due = |account| self.is_due(account) && (account != Account::Slow || takes_hangs);
        let mut due = HANDOVERS.into_iter().filter(|&(account, _)| is_due(account));
        let (account, survivor) = first.or_else(|| {
            due.find_map(|(account, queue)| Some((account, engine.take_survivor(queue)?)))
        })?;
        self.slow_count += u32::from(account == Account::Slow);
        self.begin(account, engine);
        Some(survivor)
    }

    /// Whether AFL++ is to go on, through its havoc, to its next entry.
    pub fn is_afls(&self, wants_loans: bool) -> bool {
        ((wants_loans && self.can_lend)
            || self.shares.balance(Account::Havoc as usize) > SHORTEST_TURN)
            && (!self.has_cmplog || self.is_due(Account::Stages))
    }

    pub fn is_due(&self, account: Account) -> bool {
        self.shares.balance(account as usize) >= 0.0
    }

    /// Whether the stages before havoc may go on with an entry that they have begun.
    pub fn may_finish_stages(&self, age: Duration) -> bool {
        let overdraft = (age / OVERDRAFTS_IN_AGE).max(LEAST_OVERDRAFT).as_secs_f64();
        self.has_cmplog || self.shares.balance(Account::Stages as usize) > -overdraft
    }
}
