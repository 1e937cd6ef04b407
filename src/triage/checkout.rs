//! Finds the program's source files, which may have moved since the build.

use crate::{
    campaign::CampaignView,
    error::{IoContext, Result},
    files,
    program::{Code, Provenance},
    source,
};
use parking_lot::Mutex;
use std::{
    collections::{BTreeMap, HashMap},
    env,
    fs::{self, File},
    io::Read,
    path::{Component, Path, PathBuf},
    time::SystemTime,
};

pub struct Checkout {
    /// The user's `--source`.
    named: Option<PathBuf>,
    /// The repository that we are run in, or else the current folder.
    here: PathBuf,
    /// The folder that the fuzzer ran in.
    campaign: PathBuf,
    built: Option<SystemTime>,
    /// As [`Provenance::sources`], for the builds that were fuzzed.
    hashes: BTreeMap<String, u64>,
    /// Those that inputs are replayed on, which may be later ones.
    replayed: Vec<Code>,
    /// By file, and then by line.
    statements: Mutex<HashMap<String, HashMap<u32, u64>>>,
}

pub(crate) struct Source {
    pub text: String,
    /// It is not, or may not be, what the program was built from.
    pub has_changed: bool,
}

impl Checkout {
    pub const MAX_SOURCE_BYTES: usize = 16 << 20;

    pub fn of(view: &CampaignView, named: Option<&Path>) -> Result<Self> {
        let mut checkout = Self::here(named)?;
        checkout.add(view);
        Ok(checkout)
    }

    /// Before any campaign has been added.
    pub fn here(named: Option<&Path>) -> Result<Self> {
        Self::of_program("".as_ref(), ".".as_ref(), named)
    }

    pub fn add(&mut self, view: &CampaignView) {
        self.campaign = files::real_name(view.instances[0].progress.invocation.folder.as_ref());
        self.built = self.built.into_iter().chain(files::modified(&view.program_path())).min();
        self.hashes.extend(view.analysis.program.provenance.sources.clone());
    }

    pub fn for_replays(mut self, builds: impl Iterator<Item = Code>) -> Self {
        self.replayed.extend(builds);
        self
    }

    /// `ran_in` is the folder in which the program runs.
    pub fn of_program(program: &Path, ran_in: &Path, named: Option<&Path>) -> Result<Self> {
        let folder = |path: &Path| {
            fs::read_dir(path).and_then(|_| path.canonicalize()).cannot("read the folder", path)
        };
        let current = env::current_dir().cannot("read", Path::new("."))?;
        Ok(Self {
            named: named.map(folder).transpose()?,
            here: repository_of(&current).unwrap_or(&current).to_owned(),
            campaign: ran_in.to_owned(),
            built: files::modified(program),
            hashes: BTreeMap::new(),
            replayed: Vec::new(),
            statements: Mutex::default(),
        })
    }

    /// The path from the root of its checkout, if one is known; else the path as it is.
    pub fn relative(&self, file: &str) -> String {
        let found = self.locate(file).unwrap_or_else(|| file.into());
        let roots = self.named.as_deref().into_iter().chain([self.here.as_path()]);
        let mut roots = roots.chain(repository_of(&found)).chain([self.campaign.as_path()]);
        let relative = roots.find_map(|root| found.strip_prefix(root).ok());
        relative.unwrap_or(&found).to_string_lossy().into_owned()
    }

    /// The error says why not, as the end of a sentence.
    pub(crate) fn read(&self, file: &str) -> std::result::Result<Source, &'static str> {
        let path = self.locate(file).ok_or("it was not found; name its checkout with --source")?;
        let mut bytes = Vec::new();
        let written = File::open(path)
            .and_then(|file| {
                (&file).take(Self::MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
                file.metadata()?.modified()
            })
            .map_err(|_| "it cannot be read")?;
        if bytes.len() > Self::MAX_SOURCE_BYTES {
            return Err("it is too large");
        }
        if bytes.contains(&0) {
            return Err("it is not text");
        }
        let mut replayed = self.replayed.iter().rev().filter_map(Code::program);
        let hash = replayed.find_map(|program| program.provenance.sources.get(file));
        Ok(Source {
            text: files::text(&bytes),
            has_changed: match hash.or(self.hashes.get(file)) {
                Some(&built) => source::hash(&bytes) != built,
                None => self.built.is_some_and(|built| written > built),
            },
        })
    }

    /// Whether the file is known to differ from what that program was built from.
    pub(crate) fn has_changed_since(&self, provenance: &Provenance, file: &str) -> bool {
        self.locate(file).is_some_and(|path| provenance.has_changed(file, &path))
    }

    /// A name for the code on that line, if the program's own source is at hand.
    pub(super) fn statement(&self, file: &str, line: u32) -> Option<u64> {
        let read = || {
            let source = self.read(file).ok().filter(|source| !source.has_changed);
            source.map(|source| source::statement_ids(&source.text)).unwrap_or_default()
        };
        self.statements.lock().entry(file.to_owned()).or_insert_with(read).get(&line).copied()
    }

    /// Where it was built, or else below `--source` by the longest end of its path. Only regular
    /// files count, as opening a pipe would block.
    pub(crate) fn locate(&self, file: &str) -> Option<PathBuf> {
        let is_name = |part: &Component| matches!(part, Component::Normal(_));
        let mut names: Vec<_> = Path::new(file).components().rev().take_while(is_name).collect();
        names.reverse();
        let ends = (0..names.len()).map(|start| PathBuf::from_iter(&names[start..]));
        let moved = ends.filter_map(|end| Some(self.named.as_ref()?.join(end)));
        [self.campaign.join(file)]
            .into_iter()
            .chain(moved)
            .map(|path| files::real_name(&path))
            .find(|path| path.is_file())
    }
}

fn repository_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}
