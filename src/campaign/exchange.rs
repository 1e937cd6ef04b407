//! Moves evidence between the board and the instances' files: ours out, and all others' in.

use super::{Background, Load, SharedState, siblings};
use crate::{
    error::{Error, Result},
    files,
    shared::{Board, Duty},
    steer::Team,
    store::{EvidenceFile, InstanceFolder, Ledger},
};
use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
/// The pause is at least this many times as long as the work, which so takes 2% at most.
const PAUSE_FACTOR: u32 = 50;
/// A project's other harnesses are looked at so often.
const SIBLINGS_PAUSE: Duration = Duration::from_secs(5);
/// An instance elsewhere counts as working for this long after its file changed.
const REMOTE_PRESENCE: Duration = Duration::from_secs(30 * 60);

/// What was last read of one instance's file.
struct Seen {
    modified: Option<SystemTime>,
    is_local: bool,
    changed: Option<Instant>,
    is_in_ledger: bool,
}

pub(super) struct Importer {
    out: PathBuf,
    binary: u64,
    keys: Arc<[u64]>,
    ledger: Ledger,
    seen: HashMap<PathBuf, Seen>,
    next_siblings: Instant,
}

impl Importer {
    pub fn new(out: &Path, binary: u64, keys: Arc<[u64]>) -> Self {
        let (ledger, seen) = Default::default();
        Self { out: out.to_owned(), binary, keys, ledger, seen, next_siblings: Instant::now() }
    }

    /// `name` is the board's. Instances that share it have written to it themselves.
    pub fn run(&mut self, board: &Board, name: &str) {
        let (mut local, mut remote) = (0, 0);
        let folders = InstanceFolder::find_all(&self.out).unwrap_or_default();
        for folder in &folders {
            let modified = folder.evidence_modified();
            let earlier = self.seen.get(folder.path());
            if earlier.is_none_or(|seen| seen.modified != modified)
                && let Ok(Some(file)) = folder.evidence()
            {
                let is_local = file.board == name;
                let changed = earlier.map(|_| Instant::now());
                self.seen.insert(
                    folder.path().to_owned(),
                    Seen { modified, is_local, changed, is_in_ledger: false },
                );
            }
            match self.seen.get(folder.path()) {
                Some(Seen { is_local: true, .. }) => {
                    let is_paused = || folder.progress().is_ok_and(|it| it.is_paused);
                    local += u32::from(folder.is_running() && !is_paused());
                }
                Some(Seen { changed: Some(changed), .. }) => {
                    remote += u32::from(changed.elapsed() < REMOTE_PRESENCE);
                }
                _ => {}
            }
        }
        board.set_team(Team { size: local.max(1) + remote, is_spread: remote > 0 });
        // The ledger is large, and a campaign on one machine never needs it.
        let is_news = |folder: &InstanceFolder| {
            self.seen.get(folder.path()).is_some_and(|seen| !seen.is_local && !seen.is_in_ledger)
        };
        if folders.iter().any(is_news) {
            self.absorb(&folders, board);
        }
        let now = Instant::now();
        if now >= self.next_siblings {
            let shared = siblings::evidence(&self.out, self.binary, &self.keys);
            board.absorb(shared.into_iter().flatten());
            self.next_siblings = now + SIBLINGS_PAUSE.max(PAUSE_FACTOR * now.elapsed());
        }
    }

    /// Local files count too, since effort adds up over all instances.
    fn absorb(&mut self, folders: &[InstanceFolder], board: &Board) {
        for folder in folders {
            if let Some(seen) = self.seen.get_mut(folder.path())
                && !seen.is_in_ledger
                && let Ok(Some(file)) = folder.evidence()
            {
                self.ledger.merge(&file.for_build(self.binary, board.created()));
                seen.is_in_ledger = true;
            }
        }
        board.absorb(self.keys.iter().map(|&key| self.ledger.total(key)));
    }
}

/// `saved` is this instance's file as it stands.
pub(super) fn start(
    state: &Arc<SharedState>,
    folder: InstanceFolder,
    mut saved: EvidenceFile,
    mut importer: Importer,
) -> Result<Background> {
    Background::start("bayzzer-exchange", Load::Computes, state, move |state, _| {
        let started = Instant::now();
        if state.board().take_loss() {
            go_on_alone(state, &importer.keys, &saved);
        }
        if let Err(error) = export(state, &importer.keys, &folder, &mut saved) {
            *state.problem.lock() = Some(error);
        }
        if state.membership.take(Duty::Import) {
            importer.run(state.board(), &state.membership.name);
        }
        (started.elapsed() * PAUSE_FACTOR).max(SHORTEST_PAUSE)
    })
}

/// The board is now empty memory of this process's own.
fn go_on_alone(state: &SharedState, keys: &[u64], saved: &EvidenceFile) {
    let records = keys.iter().copied().zip(state.own.lock().iter().copied()).collect();
    let mut own = Ledger::default();
    own.merge(&EvidenceFile { records, board: String::new(), ..*saved });
    state.board().absorb(keys.iter().map(|&key| own.total(key)));
    state.board().ask();
    *state.problem.lock() = Some(Error::new(
        "the shared ranking in .bayzzer was cut short, so this instance goes on with one of its own",
        "copy nothing over that folder; stop and resume the campaign to share a ranking again",
    ));
}

fn export(
    state: &SharedState,
    keys: &[u64],
    folder: &InstanceFolder,
    saved: &mut EvidenceFile,
) -> Result<()> {
    let mut records = Vec::new();
    for (slot, record) in
        state.own.lock().iter_mut().enumerate().filter(|(_, record)| record.reached)
    {
        // Any instance may have done the clearing.
        if !state.board().progress_of(slot).failed {
            record.cleared = record.attempts;
        }
        records.push((keys[slot], *record));
    }
    if records != saved.records || saved.board != state.membership.name {
        let board = state.membership.name.clone();
        let file = EvidenceFile { records, board, written: files::milliseconds_now(), ..*saved };
        folder.save_evidence(&file)?;
        *saved = file;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        shared::{Membership, Shape},
        steer::Counters,
        store::Record,
    };

    fn join(out: &Path) -> Membership {
        Membership::join(out, 1, Shape { sites: 1, flags: 0 }, |_, _| {}).unwrap()
    }

    /// It runs for as long as its lock is kept.
    fn start(out: &Path, name: &str, progress: &str, evidence: EvidenceFile) -> impl Sized + use<> {
        std::fs::create_dir_all(out.join(name)).unwrap();
        let (folder, lock) = InstanceFolder::claim(&out.join(name), true).unwrap();
        std::fs::write(folder.path().join("progress.json"), progress).unwrap();
        folder.save_evidence(&evidence).unwrap();
        lock
    }

    #[test]
    fn local_evidence_enters_the_ledger_only_to_be_added_to_another_machines() {
        let out = tempfile::tempdir().unwrap();
        let Membership { board, name, .. } = &join(out.path());
        let save = |origin: u64, board: &str, mutants: u64| {
            let records = vec![(8, Record { reached: true, mutants, ..Record::default() })];
            let file = EvidenceFile { origin, binary: 1, board: board.into(), written: 0, records };
            start(out.path(), &origin.to_string(), "", file);
        };
        let mut importer = Importer::new(out.path(), 1, [8].into());

        save(1, name, 100);
        importer.run(board, name);
        assert_eq!(importer.ledger, Ledger::default());

        save(2, "elsewhere", 20);
        importer.run(board, name);
        assert_eq!(board.progress_of(0).mutants, 120);
    }

    #[test]
    fn the_team_is_the_instances_that_run_and_have_not_paused() {
        let out = tempfile::tempdir().unwrap();
        let Membership { board, name, .. } = &join(out.path());
        let progress = |is_paused: bool| {
            let all = serde_json::json!({
                "version": 1, "invocation": { "folder": "", "environment": [], "words": [] },
                "policy": "bayes", "stage": "exploit", "seconds": 0, "counters": Counters::default(),
                "is_paused": is_paused, "analysis": 0, "board": name,
            });
            all.to_string()
        };
        let start = |own_name: &str, progress: &str| {
            let evidence = EvidenceFile { board: name.clone(), ..Default::default() };
            start(out.path(), own_name, progress, evidence)
        };
        let _locks = [
            start("one", &progress(false)),
            start("damaged", "{"),
            start("paused", &progress(true)),
        ];
        drop(start("ended", &progress(false)));
        Importer::new(out.path(), 1, [8].into()).run(board, name);
        assert_eq!(board.team().size, 2);
    }
}
