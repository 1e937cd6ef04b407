//! Reads and writes `compile_commands.json`. Only the options that change what a source means are
//! kept: the rest may be for another compiler, write into the build, or load a plugin.

use super::unit::Unit;
use crate::{
    error::{Error, IoContext, Result, notify, printable},
    files,
    findings::read::{UNITS, has_extension},
    toolchain::expanded,
};
use serde::Deserialize;
use serde_json::json;
use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

const MAX_DATABASE_BYTES: u64 = 1 << 30;
const MAKE_AGAIN: &str =
    "make it again, with cmake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON or bear -- make";

const INCLUDE_OPTIONS: [&str; 4] = ["-I", "-iquote", "-isystem", "-idirafter"];
/// Kept, with a value that is joined to them or follows.
const VALUE_OPTIONS: [&str; 7] =
    ["-D", "-U", "-x", "-include", "-imacros", "-isysroot", "--sysroot"];
/// Dropped with the next argument, which may look like an option.
const PASSING_OPTIONS: [&str; 5] = ["-Xclang", "-Xlinker", "-Xassembler", "-mllvm", "-include-pch"];
/// How the other options that are kept start.
#[rustfmt::skip]
const PLAIN_OPTIONS: [&str; 19] = [
    "-std=", "-stdlib=", "-ansi", "-nostdinc", "-pthread", "-ffreestanding", "-fms-extensions",
    "-fsigned-char", "-funsigned-char", "--target=", "-m32", "-march=", "-msse", "-mssse", "-mavx",
    "-maes", "-mbmi", "-mfma", "-mpclmul",
];

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

pub fn read(path: &Path) -> Result<Vec<Unit>> {
    let fault = |cause: String, fix| Error::new(format!("{}: {cause}", path.display()), fix);
    let text = files::read_text(path, MAX_DATABASE_BYTES)?;
    let entries: Vec<Entry> = serde_json::from_str(&text).map_err(|failure| {
        fault(
            format!("this is not a compilation database: {failure}"),
            "name a folder of sources, or a whole compile_commands.json",
        )
    })?;
    let (mut units, mut absent) = (BTreeSet::new(), BTreeSet::new());
    for (number, entry) in
        (1..).zip(entries).filter(|(_, entry)| has_extension(&entry.file, &UNITS))
    {
        let directory = path.with_file_name("").join(entry.directory);
        let file = directory.join(entry.file);
        let arguments = entry.arguments.or_else(|| shlex::split(&entry.command?));
        let arguments = arguments
            .ok_or_else(|| fault(format!("entry {number} has no whole command"), MAKE_AGAIN))?;
        match file.canonicalize() {
            Ok(file) => drop(units.insert(unit(file, directory, arguments))),
            Err(_) => drop(absent.insert(file)),
        }
    }
    let absent = absent.first().map(|first| {
        format!("{} of its sources are not there, such as {}", absent.len(), first.display())
    });
    if units.is_empty() {
        return Err(fault(absent.unwrap_or("it lists no C or C++ source".to_owned()), MAKE_AGAIN));
    }
    if let Some(absent) = absent {
        notify(printable(&format!("{}: {absent}", path.display())));
    }
    Ok(Vec::from_iter(units))
}

fn unit(file: PathBuf, directory: PathBuf, arguments: Vec<String>) -> Unit {
    let (mut includes, mut options) = (Vec::new(), Vec::new());
    let mut arguments = arguments.into_iter().flat_map(|argument| expanded(argument, &directory));
    while let Some(argument) = arguments.next() {
        let starts = |option: &&str| argument.starts_with(option);
        let mut value = |option: &str| match argument[option.len()..].trim_start_matches('=') {
            "" => arguments.next().unwrap_or_default(),
            joined => joined.to_owned(),
        };
        if PASSING_OPTIONS.contains(&argument.as_str()) {
            value(&argument);
        } else if let Some(option) = INCLUDE_OPTIONS.into_iter().find(starts) {
            includes.push((option, directory.join(value(option))));
        } else if let Some(option) = VALUE_OPTIONS.into_iter().find(starts) {
            options.extend([option.to_owned(), value(option)]);
        } else if PLAIN_OPTIONS.iter().any(starts) {
            options.push(argument);
        }
    }
    drop(arguments);
    Unit { file, directory, includes, options }
}

/// Writes a database in which each unit is compiled with `options`.
pub fn write(path: &Path, units: &[Unit], options: fn(&Unit) -> Vec<String>) -> Result<()> {
    let entry = |unit: &Unit| {
        let file = unit.file.to_string_lossy();
        let compiler = if file.ends_with(".c") { "clang" } else { "clang++" };
        let mut arguments = vec![compiler.to_owned()];
        arguments.extend(options(unit));
        arguments.extend(["-c".to_owned(), file.to_string()]);
        json!({"directory": unit.directory.to_string_lossy(), "file": file, "arguments": arguments})
    };
    let entries = serde_json::Value::from_iter(units.iter().map(entry));
    fs::write(path, entries.to_string()).cannot("write", path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn response_files_may_name_others_and_themselves() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("outer"), "-DOUTER @inner -ULAST").unwrap();
        fs::write(folder.path().join("inner"), "@outer ".repeat(50) + "\r\n'-DINNER=a b'").unwrap();
        let unit = unit("a.c".into(), folder.path().into(), vec!["cc".into(), "@outer".into()]);
        assert_eq!(unit.options, ["-D", "OUTER", "-D", "INNER=a b", "-U", "LAST"]);
    }
}
