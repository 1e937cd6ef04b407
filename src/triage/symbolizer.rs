//! Turns addresses into source lines. One process serves all crashes in a module, where ASan
//! would load the debug information again for each.

use super::stack::{Frame, Place};
use crate::{
    files,
    replay::Address,
    toolchain::{Installation, helper},
};
use serde::Deserialize;
use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    io::{self, Seek, Write},
    path::{Component, Path, PathBuf},
    sync::OnceLock,
};

const PROGRAM: &str = "llvm-symbolizer";

#[derive(Default)]
pub(crate) struct Symbols {
    /// For each address, the functions that were inlined there, innermost first.
    places: BTreeMap<Address, Vec<Place>>,
    symbolizer: OnceLock<Option<PathBuf>>,
    /// A failure only costs the names, so it becomes a note.
    pub failure: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Answer {
    #[serde(default)]
    symbol: Vec<Symbol>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Symbol {
    function_name: String,
    file_name: String,
    line: u32,
}

impl Symbols {
    pub fn look_up<'a>(&mut self, addresses: impl Iterator<Item = &'a Address>) {
        let new: BTreeSet<_> = addresses.filter(|each| !self.places.contains_key(each)).collect();
        let addresses = Vec::from_iter(new);
        if addresses.is_empty() {
            return;
        }
        let symbolizer = self.symbolizer.get_or_init(find).clone();
        let outcome = symbolizer.ok_or(io::Error::other("none was found")).and_then(|symbolizer| {
            let mut modules = addresses.chunk_by(|left, right| left.module == right.module);
            modules.try_for_each(|addresses| self.ask(&symbolizer, addresses))
        });
        if let Err(failure) = outcome {
            self.failure = Some(format!(
                "Frames show a module and an offset, for want of a working {PROGRAM} ({failure}). Install it, or name it in ASAN_SYMBOLIZER_PATH."
            ));
        }
    }

    pub fn frames(&self, stack: &[Address]) -> Vec<Frame> {
        let frames_at = |address: &Address| {
            let places = self.places.get(address).cloned().unwrap_or(vec![Place::default()]);
            let (module, offset) = (address.module.clone(), address.offset);
            let frame = move |place| Frame { place, module: module.clone(), offset };
            places.into_iter().map(frame)
        };
        stack.iter().flat_map(frames_at).collect()
    }

    /// The addresses are all in one module.
    fn ask(&mut self, symbolizer: &Path, addresses: &[&Address]) -> io::Result<()> {
        let mut questions = tempfile::tempfile()?;
        addresses.iter().try_for_each(|address| writeln!(questions, "{:#x}", address.offset))?;
        questions.rewind()?;
        let output = helper(symbolizer)
            .args(["--output-style=JSON", "--obj"])
            .arg(files::real_name(addresses[0].module.as_ref()))
            // With this, it would ask a server about each library.
            .env_remove("DEBUGINFOD_URLS")
            .stdin(questions)
            .output()?;
        if output.stdout.is_empty() {
            return Err(io::Error::other(format!("{} gave no answer", symbolizer.display())));
        }
        for (address, line) in addresses.iter().zip(output.stdout.split(|&byte| byte == b'\n')) {
            let answer: Answer = serde_json::from_slice(line)?;
            if !answer.symbol.is_empty() {
                self.places.insert(
                    (*address).clone(),
                    answer.symbol.into_iter().map(Place::from).collect(),
                );
            }
        }
        Ok(())
    }
}

impl From<Symbol> for Place {
    fn from(symbol: Symbol) -> Self {
        let known = |text: String| Some(text).filter(|text| !text.is_empty());
        Self {
            function: known(symbol.function_name),
            file: known(without_dots(&symbol.file_name)),
            line: Some(symbol.line).filter(|&line| line > 0),
        }
    }
}

/// As the pass writes a site's file.
fn without_dots(file: &str) -> String {
    let mut path = PathBuf::new();
    for part in Path::new(file).components().filter(|&part| part != Component::CurDir) {
        if part == Component::ParentDir && path.file_name().is_some() {
            path.pop();
        } else {
            path.push(part);
        }
    }
    path.to_string_lossy().into_owned()
}

/// The one that the user names, else that of the installation's clang, else any.
fn find() -> Option<PathBuf> {
    if let Some(chosen) = env::var_os("ASAN_SYMBOLIZER_PATH") {
        return which::which(chosen).ok();
    }
    let own = Installation::find().ok().and_then(|installation| installation.symbolizer());
    own.or_else(|| which::which(PROGRAM).ok())
}
