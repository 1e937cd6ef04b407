//! Sees whether a program takes in a file. That is the proof that an input has reached it, and it
//! needs nothing of the program, which may be any.

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use std::{
    fs::{File, FileTimes},
    mem::MaybeUninit,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

thread_local! {
    /// Closing one takes milliseconds, so it is kept. A watch goes with its file.
    static EVENTS: Option<OwnedFd> = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Contact {
    None,
    Opened,
    Read,
}

/// It stays on the thread that made it, which has one at a time.
pub(super) struct Witness(Vec<Watched>);

struct Watched {
    path: PathBuf,
    watch: Option<i32>,
    contact: Contact,
}

impl Witness {
    pub fn of(files: &[&Path]) -> Self {
        // Mapping a file makes no event, but it does move this time.
        let never = FileTimes::new().set_accessed(UNIX_EPOCH);
        files.iter().for_each(|path| drop(File::open(path).and_then(|file| file.set_times(never))));
        let watched = |path: &&Path| {
            let kinds = WatchFlags::OPEN | WatchFlags::ACCESS;
            let watch =
                EVENTS.with(|events| inotify::add_watch(events.as_ref()?, *path, kinds).ok());
            Watched { path: path.into(), watch, contact: Contact::None }
        };
        Self(files.iter().map(watched).collect())
    }

    /// So far, with the file of that number.
    pub fn contact(&mut self, number: usize) -> Contact {
        EVENTS.with(|events| events.iter().for_each(|events| self.take_in(events)));
        let Watched { path, contact, .. } = &self.0[number];
        let time = path.metadata().and_then(|file| file.accessed());
        if time.is_ok_and(|time| time > UNIX_EPOCH) { Contact::Read } else { *contact }
    }

    fn take_in(&mut self, events: &OwnedFd) {
        let mut buffer = [MaybeUninit::uninit(); 1024];
        let mut reader = inotify::Reader::new(events, &mut buffer);
        while let Ok(event) = reader.next() {
            let contact = match event.events() {
                kinds if kinds.contains(ReadFlags::ACCESS) => Contact::Read,
                kinds if kinds.contains(ReadFlags::OPEN) => Contact::Opened,
                _ => Contact::None,
            };
            for file in self.0.iter_mut().filter(|file| file.watch == Some(event.wd())) {
                file.contact = file.contact.max(contact);
            }
        }
    }
}
