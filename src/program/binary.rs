//! Reads the records that the pass left in a program and its libraries.

use super::Executable;
use crate::{
    error::{Error, IoContext, Result},
    layout,
};
use object::{Object, ObjectKind, ObjectSection, ReadCache};
use std::{
    collections::{BTreeMap, HashSet},
    fs::File,
    path::{Path, PathBuf},
};
use xxhash_rust::xxh64::{Xxh64, xxh64};

const REBUILD: &str =
    "rebuild it with CC=bayzzer-cc CXX=bayzzer-c++, for both compiling and linking";

/// One translation unit's record.
pub struct Unit {
    pub id: u64,
    pub(super) description: Vec<u8>,
    pub bitcode: Vec<u8>,
    /// Its library is opened at run time, so `dlsym` may find any of its functions.
    pub(super) opened: bool,
    /// The accesses with a label that the linker kept.
    pub(super) linked_accesses: HashSet<u32>,
}

/// The units of a program and of its instrumented libraries.
pub struct Binary {
    pub path: PathBuf,
    /// By ID. A unit that is linked twice counts once.
    pub units: BTreeMap<u64, Unit>,
    pub has_libraries: bool,
    /// The libraries that are opened at run time, and not linked.
    pub opened: Vec<PathBuf>,
}

struct Sections {
    records: Vec<u8>,
    labels: Vec<u8>,
    has_runtime: bool,
    is_object_file: bool,
}

impl Binary {
    /// Reads a program, the libraries that it links, and those that it opens at run time.
    pub fn read(executable: &Executable, opened: &[PathBuf]) -> Result<Self> {
        let path = &executable.path;
        let name = path.display();
        let sections = read_sections(path)?;
        if sections.is_object_file || (!sections.has_runtime && !sections.records.is_empty()) {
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
            opened: Vec::new(),
        };
        if sections.has_runtime {
            binary.add(path, &sections, false)?;
            for library in executable.linked_libraries()? {
                binary.has_libraries |= binary.add(&library, &read_sections(&library)?, false)?;
            }
            for library in opened {
                let sections = read_sections(library)?;
                if sections.records.is_empty() {
                    return Err(Error::new(
                        format!("{} was not built by bayzzer-cc", library.display()),
                        REBUILD,
                    ));
                }
                if binary.add(library, &sections, true)? {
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

    /// A libFuzzer-style harness.
    pub fn is_harness(&self) -> bool {
        self.mentions("\"LLVMFuzzerTestOneInput\"")
    }

    /// A harness whose `main` is AFL++'s, which outside the fuzzer takes inputs as arguments.
    pub fn has_driver(&self) -> bool {
        self.is_harness() && !self.mentions("\"main\"")
    }

    pub fn may_open_libraries(&self) -> bool {
        ["dlopen", "dlmopen", "g_module_open"].iter().any(|name| self.mentions(name))
    }

    /// Descriptions name every function that is defined or called.
    fn mentions(&self, text: &str) -> bool {
        let has =
            |unit: &Unit| str::from_utf8(&unit.description).is_ok_and(|all| all.contains(text));
        self.units.values().any(has)
    }

    /// Says whether any unit was new.
    fn add(&mut self, path: &Path, sections: &Sections, opened: bool) -> Result<bool> {
        let known = self.units.len();
        let mut rest = sections.records.as_slice();
        while !rest.is_empty() {
            let (unit, size) = read_record(rest)
                .map_err(|cause| Error::new(format!("{} {cause}", path.display()), REBUILD))?;
            self.units.entry(unit.id).or_insert(Unit { opened, ..unit });
            rest = rest.get(size.next_multiple_of(layout::RECORD_ALIGNMENT)..).unwrap_or_default();
        }
        for label in sections.labels.chunks_exact(layout::LABEL_SIZE) {
            if let Some(unit) =
                field(label, layout::LABEL_UNIT_AT).and_then(|id| self.units.get_mut(&id))
            {
                let access = field::<u32>(label, layout::LABEL_ACCESS_AT);
                unit.linked_accesses.extend(access.map(|access| access >> layout::LABEL_KIND_BITS));
            }
        }
        Ok(self.units.len() > known)
    }
}

/// Whether a file holds any code that `bayzzer-cc` compiled.
pub fn is_instrumented(path: &Path) -> bool {
    read_sections(path).is_ok_and(|sections| !sections.records.is_empty())
}

fn field<T: bytemuck::Pod>(bytes: &[u8], offset: usize) -> Option<T> {
    bytes.get(offset..offset + size_of::<T>()).map(bytemuck::pod_read_unaligned)
}

/// The first record in `bytes`, and its size.
fn read_record(bytes: &[u8]) -> std::result::Result<(Unit, usize), &'static str> {
    const DAMAGED: &str = "holds a damaged record of its code";
    let word = |offset| field::<u64>(bytes, offset).ok_or(DAMAGED);
    if word(layout::RECORD_MAGIC_AT)? != layout::RECORD_MAGIC {
        return Err(DAMAGED);
    }
    if word(layout::RECORD_FORMAT_AT)? != layout::FORMAT {
        return Err("was built by another release of Bayzzer");
    }
    let id = word(layout::RECORD_UNIT_AT)?;
    let description_size = word(layout::RECORD_DESCRIPTION_SIZE_AT)? as usize;
    let payload_size =
        description_size.saturating_add(word(layout::RECORD_BITCODE_SIZE_AT)? as usize);
    let payload = bytes[layout::RECORD_SIZE..]
        .get(..payload_size)
        .filter(|payload| xxh64(payload, 0) == id)
        .ok_or(DAMAGED)?;
    let (description, bitcode) = payload.split_at(description_size);
    let unit = Unit {
        id,
        description: description.to_vec(),
        bitcode: bitcode.to_vec(),
        opened: false,
        linked_accesses: HashSet::new(),
    };
    Ok((unit, layout::RECORD_SIZE + payload_size))
}

fn read_sections(path: &Path) -> Result<Sections> {
    let not_elf = |detail: &dyn std::fmt::Display| {
        Error::new(
            format!("{} is not a program built by bayzzer-cc ({detail})", path.display()),
            "name the program itself, built with CC=bayzzer-cc CXX=bayzzer-c++",
        )
    };
    // Opening a pipe would block.
    if !path.metadata().cannot("read", path)?.is_file() {
        return Err(not_elf(&"it is not a file"));
    }
    let cache = ReadCache::new(File::open(path).cannot("read", path)?);
    let elf = object::File::parse(&cache).map_err(|failure| not_elf(&failure))?;
    // Some linkers leave several sections of one name.
    let content = |name: &str| -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for section in elf.sections().filter(|section| section.name() == Ok(name)) {
            bytes.resize(bytes.len().next_multiple_of(layout::RECORD_ALIGNMENT), 0);
            bytes.extend(section.data().map_err(|failure| not_elf(&failure))?);
        }
        Ok(bytes)
    };
    Ok(Sections {
        records: content(layout::RECORD_SECTION)?,
        labels: content(layout::LABEL_SECTION)?,
        has_runtime: elf.section_by_name(layout::RUNTIME_SECTION).is_some(),
        is_object_file: elf.kind() == ObjectKind::Relocatable,
    })
}
