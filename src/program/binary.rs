//! The translation units of a program and its libraries.

use super::{
    Executable,
    records::{Elf, REBUILD, Record},
};
use crate::error::{Error, IoContext, Result};
use once_cell::sync::Lazy;
use rustc_hash::FxHashSet;
use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};
use xxhash_rust::xxh64::{Xxh64, xxh64};

/// OSS-Fuzz takes any program that holds this name for a fuzz target, so ours does not hold it.
pub(crate) static HARNESS: Lazy<String> = Lazy::new(|| "LLVMFuzzer?TestOneInput".replace('?', ""));
static QUOTED_HARNESS: Lazy<String> = Lazy::new(|| format!("\"{}\"", *HARNESS));
const OWN_MUTATORS: [&str; 2] = ["LLVMFuzzerCustomMutator", "LLVMFuzzerCustomCrossOver"];
const MAIN: &str = "\"main\"";
/// These two are fields of a description. In its strings, a quotation mark is escaped.
const HARNESS_POINTER: &str = "\"harness_pointer\":true";
const UNCHECKED: &str = "\"unchecked\":true";
const OPENERS: [&str; 3] = ["dlopen", "dlmopen", "g_module_open"];

/// One translation unit.
pub struct Unit {
    pub id: u64,
    pub(super) record: Record,
    /// Its library is opened at run time, so `dlsym` may find any of its functions.
    pub(super) opened: bool,
    /// The accesses with a label that the linker kept.
    pub(super) linked_accesses: FxHashSet<u32>,
}

impl Unit {
    pub fn bitcode(&self) -> Result<Vec<u8>> {
        self.record.bitcode()
    }
}

/// The units of a program and of its instrumented libraries.
pub struct Binary {
    pub path: PathBuf,
    /// By ID. A unit that is linked twice counts once.
    pub units: BTreeMap<u64, Unit>,
    pub has_libraries: bool,
    /// One that speaks as this release does.
    pub has_worker: bool,
    /// ASan was turned off for all of its code.
    pub(super) lacks_checks: bool,
    /// The libraries that are opened at run time, and not linked.
    pub opened: Vec<PathBuf>,
    /// When the last of its files was.
    pub written: SystemTime,
    files: Vec<Arc<Elf>>,
    /// Of the names above. Descriptions name every function that is defined or called.
    mentioned: HashSet<&'static str>,
}

impl Binary {
    /// Reads a program, the libraries that it links, and those that it opens at run time.
    pub fn read(executable: &Executable, opened: &[PathBuf]) -> Result<Self> {
        let path = &executable.path;
        let name = path.display();
        let elf = Elf::open(path)?;
        if elf.is_object_file || (!elf.has_runtime && elf.has_records()) {
            return Err(Error::new(
                format!(
                    "{name} was compiled by bayzzer-cc, but is not a program that was linked by it"
                ),
                "name the program rather than a library or object, and link it with bayzzer-cc or bayzzer-c++",
            ));
        }
        let mut binary = Self {
            path: path.to_owned(),
            units: BTreeMap::new(),
            has_libraries: false,
            has_worker: elf.has_worker,
            lacks_checks: true,
            opened: Vec::new(),
            written: SystemTime::UNIX_EPOCH,
            files: Vec::new(),
            mentioned: HashSet::new(),
        };
        if elf.has_runtime {
            binary.add(&elf, false)?;
            for library in executable.linked_libraries()? {
                binary.has_libraries |= binary.add(&Elf::open(&library)?, false)?;
            }
            for library in opened {
                let elf = Elf::open(library)?;
                if !elf.has_records() {
                    return Err(Error::new(
                        format!("{} was not built by bayzzer-cc", library.display()),
                        REBUILD,
                    ));
                }
                if binary.add(&elf, true)? {
                    binary.has_libraries = true;
                    binary.opened.push(library.canonicalize().cannot("read", library)?);
                }
            }
        }
        if binary.units.is_empty() {
            return Err(Error::new(format!("{name} was not built by bayzzer-cc"), REBUILD));
        }
        Ok(binary)
    }

    /// Changes with any code that the analysis reads, but not with stripping or moving.
    pub fn fingerprint(&self) -> u64 {
        let mut hash = Xxh64::new(0);
        for unit in self.units.values() {
            let linked = unit.linked_accesses.iter().map(|access| xxh64(&access.to_le_bytes(), 0));
            hash.update(&unit.id.to_le_bytes());
            hash.update(&linked.fold(0, u64::wrapping_add).to_le_bytes());
        }
        hash.digest()
    }

    /// The short strings of its own code.
    pub fn literals(&self) -> impl Iterator<Item = Vec<u8>> {
        self.files.iter().flat_map(|file| file.literals())
    }

    /// A libFuzzer-style harness.
    pub fn is_harness(&self) -> bool {
        self.mentioned.contains(QUOTED_HARNESS.as_str())
    }

    /// A harness whose `main` is AFL++'s, which outside the fuzzer takes inputs as arguments.
    pub fn has_driver(&self) -> bool {
        self.is_harness() && !self.mentioned.contains(MAIN)
    }

    /// The run-time can call the harness itself.
    pub(super) fn has_harness_pointer(&self) -> bool {
        self.mentioned.contains(HARNESS_POINTER)
    }

    pub(crate) fn has_own_mutator(&self) -> bool {
        OWN_MUTATORS.iter().any(|name| self.mentioned.contains(name))
    }

    pub fn may_open_libraries(&self) -> bool {
        OPENERS.iter().any(|name| self.mentioned.contains(name))
    }

    /// Says whether any unit was new.
    fn add(&mut self, elf: &Arc<Elf>, opened: bool) -> Result<bool> {
        let known = self.units.len();
        self.files.extend(elf.has_records().then(|| Arc::clone(elf)));
        self.mentioned.extend(OWN_MUTATORS.into_iter().filter(|_| elf.exports_mutator));
        for record in elf.records()? {
            self.written = self.written.max(elf.written);
            let (id, description) = (record.id, record.description()?);
            let text = String::from_utf8_lossy(&description);
            let names = [QUOTED_HARNESS.as_str(), MAIN, HARNESS_POINTER]
                .into_iter()
                .chain(OPENERS)
                .chain(OWN_MUTATORS);
            self.mentioned.extend(names.filter(|name| text.contains(name)));
            self.lacks_checks = self.lacks_checks && text.contains(UNCHECKED);
            let linked_accesses = FxHashSet::default();
            self.units.entry(id).or_insert(Unit { id, record, opened, linked_accesses });
        }
        for (id, access) in elf.labels()? {
            if let Some(unit) = self.units.get_mut(&id) {
                unit.linked_accesses.insert(access);
            }
        }
        Ok(self.units.len() > known)
    }
}

/// Whether a file holds any code that `bayzzer-cc` compiled.
pub fn is_instrumented(path: &Path) -> bool {
    Elf::open(path).is_ok_and(|elf| elf.has_records())
}
