//! Finds the pass's records in one ELF file. They stay on disk, as they may be gigabytes.

use super::literals;
use crate::{
    error::{Error, IoContext, Result},
    layout,
};
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, ReadCache};
use std::{
    fs::File,
    ops::Range,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};
use xxhash_rust::xxh64::xxh64;

pub(super) const REBUILD: &str =
    "rebuild it with CC=bayzzer-cc CXX=bayzzer-c++, for both compiling and linking";
const OWN_MUTATOR: &str = "LLVMFuzzerCustom";
const CONSTANTS: &str = ".rodata";
/// No more is searched for strings.
const MOST_CONSTANTS: u64 = 64 << 20;
const DAMAGED: &str = "holds a damaged record of its code";

/// It stays open, so that a linker can replace it meanwhile.
pub(super) struct Elf {
    path: PathBuf,
    file: File,
    /// Some linkers leave several sections of one name.
    record_sections: Vec<Range<u64>>,
    label_sections: Vec<Range<u64>>,
    /// Its read-only data, and the address of that.
    constants: (Vec<Range<u64>>, u64),
    pub written: SystemTime,
    pub has_runtime: bool,
    pub has_worker: bool,
    pub is_object_file: bool,
    /// A mutator or a cross-over for libFuzzer. They are often built without our pass.
    pub exports_mutator: bool,
}

/// Where one translation unit's description and bitcode are.
pub(super) struct Record {
    pub id: u64,
    elf: Arc<Elf>,
    payload: Range<u64>,
    description_size: usize,
}

impl Elf {
    pub fn open(path: &Path) -> Result<Arc<Self>> {
        let not_elf = |detail: &dyn std::fmt::Display| {
            Error::new(
                format!("{} is not a program built by bayzzer-cc ({detail})", path.display()),
                "name the program itself, built with CC=bayzzer-cc CXX=bayzzer-c++",
            )
        };
        // Opening a pipe would block.
        let metadata = path.metadata().cannot("read", path)?;
        if !metadata.is_file() {
            return Err(not_elf(&"it is not a file"));
        }
        let file = File::open(path).cannot("read", path)?;
        let cache = ReadCache::new(&file);
        let elf = object::File::parse(&cache).map_err(|failure| not_elf(&failure))?;
        let sections = |name: &str| -> Result<Vec<Range<u64>>> {
            let named = elf.sections().filter(|section| section.name() == Ok(name));
            let within_file = |(start, size): (u64, u64)| {
                let end = start.checked_add(size).filter(|&end| end <= metadata.len());
                Ok(start..end.ok_or_else(|| not_elf(&"it is cut short"))?)
            };
            named.filter_map(|section| section.file_range()).map(within_file).collect()
        };
        Ok(Arc::new(Self {
            path: path.to_owned(),
            record_sections: sections(layout::RECORD_SECTION)?,
            label_sections: sections(layout::LABEL_SECTION)?,
            constants: (
                sections(CONSTANTS)?,
                elf.section_by_name(CONSTANTS).map_or(0, |it| it.address()),
            ),
            written: metadata.modified().cannot("read", path)?,
            has_runtime: elf.section_by_name(layout::RUNTIME_SECTION).is_some(),
            has_worker: elf
                .section_by_name(layout::WORKER_SECTION)
                .is_some_and(|section| section.data() == Ok(&[layout::WORKER_VERSION])),
            is_object_file: elf.kind() == ObjectKind::Relocatable,
            exports_mutator: names(&elf, OWN_MUTATOR, &[".dynstr"])
                && elf.dynamic_symbols().any(|symbol| {
                    !symbol.is_undefined()
                        && symbol.name().is_ok_and(|it| it.starts_with(OWN_MUTATOR))
                }),
            file,
        }))
    }

    pub fn has_records(&self) -> bool {
        self.record_sections.iter().any(|section| !section.is_empty())
    }

    pub fn records(self: &Arc<Self>) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for mut rest in self.record_sections.iter().cloned() {
            while !rest.is_empty() {
                let record = self.first_record(&rest)?;
                let size = record.payload.end - rest.start;
                rest.start += size.next_multiple_of(layout::RECORD_ALIGNMENT as u64);
                records.push(record);
            }
        }
        Ok(records)
    }

    /// The unit and the access of each label that the linker kept.
    pub fn labels(&self) -> Result<Vec<(u64, u32)>> {
        let label = |bytes: &[u8]| {
            let access: u32 = field(bytes, layout::LABEL_ACCESS_AT);
            (field(bytes, layout::LABEL_UNIT_AT), access >> layout::LABEL_KIND_BITS)
        };
        let mut labels = Vec::new();
        for section in &self.label_sections {
            labels.extend(self.read(section)?.chunks_exact(layout::LABEL_SIZE).map(label));
        }
        Ok(labels)
    }

    pub fn literals(&self) -> Vec<Vec<u8>> {
        let (sections, address) = &self.constants;
        let start =
            |it: &Range<u64>| self.read(&(it.start..it.end.min(it.start + MOST_CONSTANTS))).ok();
        let constants = sections.first().and_then(start).unwrap_or_default();
        literals::in_section(&constants, *address).map(Vec::from).collect()
    }

    fn first_record(self: &Arc<Self>, place: &Range<u64>) -> Result<Record> {
        let start = place.start + layout::RECORD_SIZE as u64;
        if start > place.end {
            return Err(self.fault(DAMAGED));
        }
        let header = self.read(&(place.start..start))?;
        let word = |offset| field::<u64>(&header, offset);
        if word(layout::RECORD_MAGIC_AT) != layout::RECORD_MAGIC {
            return Err(self.fault(DAMAGED));
        }
        if word(layout::RECORD_FORMAT_AT) != layout::FORMAT {
            return Err(self.fault("was built by another release of Bayzzer"));
        }
        let description_size = word(layout::RECORD_DESCRIPTION_SIZE_AT);
        let size = description_size.saturating_add(word(layout::RECORD_BITCODE_SIZE_AT));
        if size > place.end - start {
            return Err(self.fault(DAMAGED));
        }
        Ok(Record {
            id: word(layout::RECORD_UNIT_AT),
            elf: Arc::clone(self),
            payload: start..start + size,
            description_size: description_size as usize,
        })
    }

    fn read(&self, place: &Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (place.end - place.start) as usize];
        self.file.read_exact_at(&mut bytes, place.start).cannot("read", &self.path)?;
        Ok(bytes)
    }

    fn fault(&self, cause: &str) -> Error {
        Error::new(format!("{} {cause}", self.path.display()), REBUILD)
    }
}

/// Whether a program has ASan's run-time, or needs it as a library.
pub(crate) fn has_asan(path: &Path) -> bool {
    let Ok(cache) = File::open(path).map(ReadCache::new) else { return false };
    object::File::parse(&cache).is_ok_and(|elf| names(&elf, "__asan_init", &[".dynstr", ".strtab"]))
}

/// As [`super::Binary::has_worker`].
pub(crate) fn has_worker(path: &Path) -> bool {
    Elf::open(path).is_ok_and(|elf| elf.has_worker)
}

/// Far quicker than reading the symbols.
fn names<'a>(elf: &impl Object<'a>, name: &str, tables: &[&str]) -> bool {
    let mut texts = tables.iter().filter_map(|table| elf.section_by_name(table)?.data().ok());
    texts.any(|text| text.windows(name.len()).any(|part| part == name.as_bytes()))
}

impl Record {
    pub fn description(&self) -> Result<Vec<u8>> {
        let mut payload = self.payload()?;
        payload.truncate(self.description_size);
        Ok(payload)
    }

    pub fn bitcode(&self) -> Result<Vec<u8>> {
        Ok(self.payload()?.split_off(self.description_size))
    }

    fn payload(&self) -> Result<Vec<u8>> {
        let payload = self.elf.read(&self.payload)?;
        if xxh64(&payload, 0) == self.id { Ok(payload) } else { Err(self.elf.fault(DAMAGED)) }
    }
}

fn field<T: bytemuck::Pod>(bytes: &[u8], offset: usize) -> T {
    bytemuck::pod_read_unaligned(&bytes[offset..][..size_of::<T>()])
}
