//! Keeps a binary's analysis beside it, and notices when that is stale.

use super::{Analysis, Request};
use crate::{
    error::{IoContext, Result, notify, printable},
    files,
    findings::Findings,
    program::{Binary, Executable},
    toolchain::cache_folder,
};
use std::{
    fs::File,
    io::ErrorKind,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};
use xxhash_rust::xxh64::xxh64;

pub struct Analysed {
    pub analysis: Analysis,
    /// Where it is kept.
    pub file: PathBuf,
    /// The libraries in it that the program opens at run time.
    pub opened: Vec<PathBuf>,
}

/// Analyses a binary afresh. Libraries in the request replace those of an earlier analysis.
pub fn analyze(path: &Path, request: &Request) -> Result<Analysed> {
    let place = Place::lock(path)?;
    let earlier = place.load();
    let mut libraries = request.libraries.clone();
    if libraries.is_empty() {
        libraries.extend(earlier.iter().flat_map(|earlier| place.opened_by(earlier)));
    }
    let findings = earlier.map(|earlier| earlier.placement.unplaced()).unwrap_or_default();
    place.make(Binary::read(&place.executable, &libraries)?, request, findings)
}

/// The binary's stored analysis, made first if it is missing or stale. Libraries in the request
/// add to those that it has.
pub fn analysis_for(path: &Path, request: &Request) -> Result<Analysed> {
    let place = Place::lock(path)?;
    stored_or(&place, path, request, |binary, findings| place.make(binary, request, findings))
}

/// Whatever is stored for the binary, if it can be read.
pub(crate) fn stored_analysis(path: &Path) -> Option<Analysis> {
    Place::lock(path).ok()?.load()
}

/// Those that an earlier analysis has found the program to open at run time.
pub fn stored_libraries(path: &Path) -> Vec<PathBuf> {
    let of = |place: Place| Some(place.opened_by(&place.load()?).collect());
    Place::lock(path).ok().and_then(of).unwrap_or_default()
}

pub(super) fn stored_or(
    place: &Place,
    path: &Path,
    request: &Request,
    make: impl FnOnce(Binary, Findings) -> Result<Analysed>,
) -> Result<Analysed> {
    let stored =
        place.files().map(|file| Ok((Analysis::load(&file)?, file))).collect::<Result<Vec<_>>>()?;
    let known = stored.iter().flat_map(|(analysis, _)| place.opened_by(analysis));
    let libraries: Vec<_> = request.libraries.iter().cloned().chain(known).collect();
    let binary = Binary::read(&place.executable, &libraries)?;

    let mut reason = "has no analysis yet";
    let mut findings = None;
    for (analysis, file) in stored {
        if analysis.fingerprint != binary.fingerprint() {
            reason = "has changed, so its analysis is stale";
        } else if !request.value_flow.allows(analysis.back_end) {
            reason = "was analysed with the other value-flow back end";
        } else {
            let analysis = Analysis { rules: request.rules.clone(), ..analysis };
            return Ok(Analysed { analysis, file, opened: binary.opened });
        }
        findings.get_or_insert(analysis.placement.unplaced());
    }
    notify(printable(&format!("{} {reason}; analysing it", path.display())));
    make(binary, findings.unwrap_or_default())
}

/// Where one binary's analysis is kept, held so that instances that start together analyse once.
pub(super) struct Place {
    executable: Executable,
    beside: PathBuf,
    /// The binary itself, as its folder may be read-only.
    _lock: Option<File>,
}

impl Place {
    pub fn lock(path: &Path) -> Result<Self> {
        let executable = Executable::at(path)?;
        let mut beside =
            executable.path.canonicalize().cannot("read", &executable.path)?.into_os_string();
        beside.push(".bayzzer");
        // Some network file systems refuse. The work is then done twice, which is harmless.
        let file = executable.path.is_file().then(|| File::open(&executable.path).ok()).flatten();
        Ok(Self {
            executable,
            beside: beside.into(),
            _lock: file.filter(|file| file.lock().is_ok()),
        })
    }

    fn in_cache(&self) -> Result<PathBuf> {
        let key = xxh64(self.beside.as_os_str().as_bytes(), 0);
        Ok(cache_folder()?.join(format!("{key:016x}.bayzzer")))
    }

    /// While this file exists, the stored analysis is only a stand-in for SVF's.
    pub fn svf_note(&self) -> Result<PathBuf> {
        Ok(self.in_cache()?.with_extension("svf-due"))
    }

    pub fn load(&self) -> Option<Analysis> {
        self.files().find_map(|file| Analysis::load(&file).ok())
    }

    /// The cache comes first, as it is written only when the other cannot be.
    fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.in_cache().into_iter().chain([self.beside.clone()]).filter(|file| file.exists())
    }

    fn folder(&self) -> &Path {
        self.beside.parent().unwrap_or(Path::new("/"))
    }

    fn opened_by(&self, analysis: &Analysis) -> impl Iterator<Item = PathBuf> {
        analysis
            .opened
            .iter()
            .map(|library| self.folder().join(library))
            .filter(|library| library.exists())
    }

    pub fn make(&self, binary: Binary, request: &Request, earlier: Findings) -> Result<Analysed> {
        let mut analysis = Analysis::of(&binary, request, earlier)?;
        let _ = self.svf_note().map(std::fs::remove_file);
        let movable = |library: &PathBuf| {
            library.strip_prefix(self.folder()).unwrap_or(library).as_os_str().to_owned()
        };
        analysis.opened = binary.opened.iter().map(movable).collect();
        Ok(Analysed { file: self.store(&analysis.to_bytes())?, analysis, opened: binary.opened })
    }

    pub fn store(&self, bytes: &[u8]) -> Result<PathBuf> {
        match files::replace(&self.beside, bytes) {
            Err(failure)
                if matches!(
                    failure.kind(),
                    ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem
                ) =>
            {
                let file = self.in_cache()?;
                files::replace(&file, bytes).cannot("write", &file)?;
                Ok(file)
            }
            outcome => {
                outcome.cannot("write", &self.beside)?;
                // One from a time when the folder was read-only would hide this one.
                let _ = self.in_cache().map(std::fs::remove_file);
                Ok(self.beside.clone())
            }
        }
    }
}
