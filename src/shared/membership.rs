//! Finds or makes the board of a campaign on this machine, and hands out its duties.
//!
//! All of it rests on file locks, which the kernel drops when their holder dies. The board is a
//! file in the output folder, so two campaigns cannot mix and nothing is left elsewhere.

use super::{Board, Shape, words::Words};
use crate::{
    error::{Error, IoContext, Result},
    files,
};
use std::{
    fs::{self, DirBuilder, File, TryLockError},
    os::unix::{
        ffi::OsStrExt,
        fs::{DirBuilderExt, MetadataExt, OpenOptionsExt},
    },
    path::{Path, PathBuf},
};
use xxhash_rust::xxh64::xxh64;

/// AFL++ passes over hidden folders when it syncs.
const FOLDER: &str = ".bayzzer";

/// Work that one instance does for all.
#[derive(Clone, Copy)]
pub enum Duty {
    Inference,
    /// Reading other machines' evidence.
    Import,
}

pub struct Membership {
    pub board: Board,
    /// Of the board's file. Instances share a board if, and only if, they have the same.
    pub name: String,
    /// Locked shared, which shows that the board is in use.
    _file: File,
    /// By duty. None where files cannot be locked; the board is then this instance's alone.
    duties: Option<[File; 2]>,
}

pub fn board_path(out: &Path, name: &str) -> PathBuf {
    out.join(FOLDER).join(name)
}

impl Membership {
    /// Instances with the same `analysis`, a checksum, share a board. If none is running, the board
    /// is made anew, and `fill` runs before any other can join.
    pub fn join(
        out: &Path,
        analysis: u64,
        shape: Shape,
        fill: impl FnOnce(&Board, &str),
    ) -> Result<Self> {
        let out = out.canonicalize().cannot("read", out)?;
        let folder = out.join(FOLDER);
        DirBuilder::new().recursive(true).mode(0o755).create(&folder).cannot("create", &folder)?;
        check_owner(&folder, &out)?;
        let host = host_name();
        let gate = open_own(&folder.join(format!("{host}.gate")))?;
        let can_lock = gate.lock().is_ok();
        // A mapping is coherent on one machine only, and a copied folder is another campaign.
        let boot = fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let place = xxh64(&[&boot, out.as_os_str().as_bytes()].concat(), analysis);
        let name = format!("{host}-{:016x}", if can_lock { place } else { fastrand::u64(..) });
        let path = folder.join(&name);
        if can_lock {
            remove_unused(&folder, &host);
        }

        let is_new = !path.exists();
        let file = open_own(&path)?;
        if is_new {
            let formatted = Board::format(&file, shape, files::milliseconds_now());
            formatted.inspect_err(|_| _ = fs::remove_file(&path)).cannot("write", &path)?;
        }
        let board = Board::check(Words::writable(&file).cannot("map", &path)?, &path)?;
        if is_new {
            fill(&board, &name);
        }
        let mut duties = None;
        if can_lock {
            file.lock_shared().cannot("lock", &path)?;
            let open = |duty| open_own(&path.with_extension(duty));
            duties = Some([open("inference")?, open("import")?]);
        }
        Ok(Self { board, name, _file: file, duties })
    }

    /// Says whether this instance has the duty now. It keeps it until [`Self::give_up`].
    pub fn take(&self, duty: Duty) -> bool {
        self.duties.as_ref().is_none_or(|duties| duties[duty as usize].try_lock().is_ok())
    }

    pub fn give_up(&self, duty: Duty) {
        let _ = self.duties.as_ref().map(|duties| duties[duty as usize].unlock());
    }
}

/// The same for one user on one machine, across restarts.
fn host_name() -> String {
    let user = rustix::process::geteuid().as_raw();
    format!("{:016x}", xxh64(rustix::system::uname().nodename().to_bytes(), user.into()))
}

/// Opens or creates a file that no other user can write.
fn open_own(path: &Path) -> Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
    options.open(path).cannot("open", path)
}

/// Whoever can write to the folder can put a board of their own there.
fn check_owner(folder: &Path, out: &Path) -> Result<()> {
    let found = folder.symlink_metadata().cannot("read", folder)?;
    let owners = [rustix::process::geteuid().as_raw(), out.metadata().cannot("read", out)?.uid()];
    if found.is_dir() && owners.contains(&found.uid()) {
        return Ok(());
    }
    Err(Error::new(
        format!("{} is a link, or belongs to another user", folder.display()),
        "remove it, or use an output folder of your own",
    ))
}

/// Only this machine's: locks may not reach others.
fn remove_unused(folder: &Path, host: &str) {
    let is_ours = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default();
        name.as_bytes().starts_with(host.as_bytes()) && path.extension().is_none()
    };
    for path in files::entries(folder).unwrap_or_default().into_iter().filter(is_ours) {
        let is_used = |file: File| matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        if !open_own(&path).is_ok_and(is_used) {
            for extension in ["", "inference", "import"] {
                let _ = fs::remove_file(path.with_extension(extension));
            }
        }
    }
}
