//! Fuzzes the harnesses of a folder in turns.

use super::{Campaign, Harness, Wish, harnesses_in, member::Member, turns::Turns};
use crate::{
    error::{Error, IoContext, Result},
    files,
    store::{InstanceFolder, Roster},
    toolchain::Installation,
};
use std::{
    fs::{self, File, TryLockError},
    path::Path,
    time::{Duration, Instant},
};

const SAVING_PAUSE: Duration = Duration::from_secs(2);

pub struct Project {
    /// Its target is the folder.
    pub(super) whole: Campaign,
    pub harnesses: Vec<Harness>,
}

impl Project {
    /// It refuses all that it can before anything has been touched.
    pub fn of(whole: Campaign) -> Result<Self> {
        Installation::find()?;
        let member = Member::from_environment()?;
        member.instance_names(whole.instances)?;
        if member.has_other_tasks() {
            return Err(Error::new(
                "the tasks of a Slurm job cannot share a folder of harnesses",
                "run one task with -j, or give each task a harness",
            ));
        }
        whole.check_shares_no_file()?;
        whole.seeds.iter().try_for_each(|seeds| files::entries(seeds).map(drop))?;
        if Roster::load(&whole.out)?.is_none() && InstanceFolder::find_all(&whole.out).is_ok() {
            return Err(Error::new(
                format!("{} holds the campaign of one program", whole.out.display()),
                "give the folder of harnesses another -o",
            ));
        }
        let harnesses = harnesses_in(whole.target.as_ref(), !whole.arguments.is_empty())?;
        Ok(Self { whole, harnesses })
    }

    pub fn campaign_of(&self, harness: &Harness) -> Campaign {
        let (out, target) = (self.whole.out.join(&harness.name), harness.path.clone().into());
        Campaign { out, target, seconds: None, is_in_project: true, ..self.whole.clone() }
    }

    pub(super) fn instances_of(&self, harness: usize) -> Vec<InstanceFolder> {
        let out = self.whole.out.join(&self.harnesses[harness].name);
        InstanceFolder::find_all(&out).unwrap_or_default()
    }

    /// A harness that fails is noted in the roster, and the others go on. Unless the `wish` is to
    /// stop, each has one turn, however short the time.
    pub fn run(&self, mut wish: impl FnMut() -> Wish) -> Result<()> {
        let (out, began) = (&self.whole.out, Instant::now());
        let _lock = lock(out)?;
        let time = self.whole.seconds.map(Duration::from_secs);
        let (mut turns, mut next_saving) = (Turns::new(self, time)?, began);
        let earlier = turns.roster.seconds;
        turns.roster.save(out)?;
        loop {
            let wish = if turns.supervisor.is_interrupted { Wish::Stop } else { wish() };
            let is_over = wish != Wish::GoOn || time.is_some_and(|time| began.elapsed() >= time);
            if wish == Wish::Stop {
                turns.supervisor.stop(|_| true);
            } else {
                turns.review(is_over);
            }
            turns.roster.seconds = earlier + began.elapsed().as_secs_f64();
            if turns.supervisor.is_empty() {
                return turns.roster.save(out);
            }
            if Instant::now() >= next_saving {
                // A full disk must not end the fuzzing.
                let _ = turns.roster.save(out);
                next_saving = Instant::now() + SAVING_PAUSE;
            }
            for (key, outcome) in turns.supervisor.wait() {
                turns.end(key, outcome);
            }
        }
    }
}

fn lock(out: &Path) -> Result<File> {
    let folder = fs::create_dir_all(out).and_then(|()| File::open(out)).cannot("create", out)?;
    match folder.try_lock() {
        Err(TryLockError::WouldBlock) => Err(Error::new(
            format!("{} is in use by a running campaign", out.display()),
            "stop that first",
        )),
        _ => Ok(folder),
    }
}
