//! The sources to analyse, and how each is compiled.

use super::{database, guess, unit::Unit};
use crate::{
    error::{Error, IoContext, Result, notify, printable},
    files,
    findings::read::{HEADERS, UNITS, has_extension},
};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

/// Where a folder of sources may have its database.
const DATABASES: [&str; 2] = ["compile_commands.json", "build/compile_commands.json"];

/// Every path is absolute.
pub struct Project {
    /// A folder that holds all the files.
    pub root: PathBuf,
    pub database: Option<PathBuf>,
    pub units: Vec<Unit>,
    /// Sources and headers, for the tools that do not preprocess.
    pub files: Vec<PathBuf>,
}

impl Project {
    /// `given` is a folder or a compilation database.
    pub fn at(given: &Path) -> Result<Self> {
        let path = given.canonicalize().cannot("read", given)?;
        if !path.is_dir() {
            return Self::from_database(path);
        }
        if let Some(database) =
            DATABASES.iter().map(|name| path.join(name)).find(|file| file.is_file())
        {
            return Self::from_database(database);
        }
        let files = sources_among(files::below(&path));
        if files.is_empty() {
            return Err(Error::new(
                format!("{} holds no C or C++ sources", path.display()),
                "name the folder of the program's sources, or its compile_commands.json",
            ));
        }
        Ok(Self { units: guess::units(&path, &files), root: path, database: None, files })
    }

    /// A database lists no headers, so they are looked for round its units.
    fn from_database(database: PathBuf) -> Result<Self> {
        let units = database::read(&database)?;
        let homes: BTreeSet<_> = units.iter().filter_map(|unit| unit.file.parent()).collect();
        let project_folder = common_folder(homes.iter().copied().chain(database.parent()));
        // With the build and the sources far apart, the system's headers lie between them too.
        let is_own = |folder: &PathBuf| folder.starts_with(&project_folder) && !is_system(folder);
        let includes: BTreeSet<_> =
            units.iter().flat_map(|unit| &unit.includes).map(|(_, folder)| folder).collect();
        let includes =
            includes.iter().filter_map(|folder| folder.canonicalize().ok()).filter(is_own);
        let headers = includes
            .flat_map(|folder| files::below(&folder))
            .filter(|file| has_extension(file, &HEADERS));
        let neighbours = homes.iter().flat_map(|home| files::entries(home).unwrap_or_default());
        let files = sources_among(headers.chain(neighbours));
        let root =
            common_folder(homes.into_iter().chain(files.iter().filter_map(|file| file.parent())));
        Ok(Self { root, database: Some(database), units, files })
    }
}

/// Links are resolved, as some tools refuse them.
fn sources_among(paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let is_source = |path: &PathBuf| has_extension(path, &UNITS) || has_extension(path, &HEADERS);
    let mut sources: BTreeSet<_> =
        paths.filter(is_source).filter_map(|path| path.canonicalize().ok()).collect();
    sources.retain(|path| {
        if path.to_str().is_none() {
            notify(printable(&format!("{} is left out: its name is not UTF-8", path.display())));
        }
        path.to_str().is_some() && path.is_file()
    });
    Vec::from_iter(sources)
}

fn is_system(folder: &Path) -> bool {
    ["/usr/include", "/usr/lib", "/usr/local/include"].iter().any(|start| folder.starts_with(start))
}

fn common_folder<'a>(folders: impl Iterator<Item = &'a Path>) -> PathBuf {
    let shared = |one: &'a Path, other: &Path| {
        one.ancestors().find(|folder| other.starts_with(folder)).unwrap_or(one)
    };
    folders.reduce(|one, other| shared(one, other)).unwrap_or(Path::new("/")).to_owned()
}
