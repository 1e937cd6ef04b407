//! Reads enough of a compiler's command line to tell what it will do.

use std::{
    ffi::{OsStr, OsString},
    fs,
    path::Path,
};

const MAX_RESPONSE_DEPTH: usize = 8;

/// Options whose value is the next argument.
#[rustfmt::skip]
const TAKE_VALUE: &[&str] = &[
    "-o", "-x", "-I", "-L", "-D", "-U", "-B", "-T", "-e", "-u", "-z", "-MF", "-MT", "-MQ", "-MJ",
    "-include", "-include-pch", "-imacros", "-isystem", "-iquote", "-idirafter", "-isysroot",
    "-iprefix", "--sysroot", "-target", "--param", "-mllvm", "-Xclang", "-Xlinker", "-Xassembler",
    "-Xpreprocessor", "-Xanalyzer",
];
const STOP_BEFORE_LINKING: &[&str] =
    &["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "--precompile", "--analyze"];
const LINK_LIBRARY: &[&str] = &["-shared", "--shared", "-Wl,-shared"];
const LINK_OBJECT: &[&str] = &["-r", "--relocatable", "-Wl,-r", "-Wl,-i", "-Wl,--relocatable"];

#[derive(Clone, Copy, PartialEq)]
enum Input {
    Source,
    Header,
    Object,
}

#[derive(Default)]
pub(super) struct Arguments {
    options: Vec<String>,
    inputs: Vec<Input>,
}

impl Arguments {
    pub fn read(given: &[OsString]) -> Self {
        let mut arguments = Self::default();
        let mut language = String::from("none");
        let mut words = given.iter().flat_map(|word| expanded(word, Path::new("")));
        while let Some(word) = words.next() {
            if TAKE_VALUE.contains(&word.as_str()) {
                let value = words.next().unwrap_or_default();
                if word == "-x" {
                    language = value;
                }
            } else if let Some(name) = word.strip_prefix("-x") {
                language = name.to_owned();
            } else if word.starts_with("-l") {
                arguments.inputs.push(Input::Object);
            } else if word.starts_with('-') && word != "-" {
                arguments.options.push(word);
            } else {
                arguments.inputs.push(classify(&word, &language));
            }
        }
        arguments
    }

    /// False for questions such as `--version` and `-print-prog-name=ld`.
    pub fn has_inputs(&self) -> bool {
        !self.inputs.is_empty()
    }

    pub fn compiles(&self) -> bool {
        self.inputs.iter().any(|&input| input != Input::Object)
    }

    pub fn only_precompiles_headers(&self) -> bool {
        self.inputs.iter().all(|&input| input == Input::Header)
            && !self.has_any(STOP_BEFORE_LINKING)
    }

    pub fn links_program(&self) -> bool {
        ![STOP_BEFORE_LINKING, LINK_LIBRARY, LINK_OBJECT].iter().any(|each| self.has_any(each))
    }

    pub fn links_library(&self) -> bool {
        !self.has_any(STOP_BEFORE_LINKING) && self.has_any(LINK_LIBRARY)
    }

    /// None if no option turns that sanitizer on or off.
    pub fn sanitizes(&self, name: &str) -> Option<bool> {
        self.options.iter().rev().find_map(|option| {
            let (switch, names) = option.split_once('=')?;
            let has = |wanted| names.split(',').any(|each| each == wanted);
            match switch {
                "-fsanitize" => has(name).then_some(true),
                "-fno-sanitize" => {
                    (has(name) || (has("all") && name != "address")).then_some(false)
                }
                _ => None,
            }
        })
    }

    /// Build systems clear the slate with `-fno-sanitize=all`. Only its own name turns ASan off.
    pub fn resets_sanitizers(&self) -> bool {
        self.sanitizes("all") == Some(false) && self.sanitizes("address") != Some(false)
    }

    pub fn last_of(&self, wanted: &[&str]) -> Option<&str> {
        self.options.iter().map(String::as_str).rfind(|option| wanted.contains(option))
    }

    pub fn has_line_tables(&self) -> bool {
        let level = self.options.iter().rev().find_map(|option| match option.as_str() {
            "-g0" | "-ggdb0" => Some(false),
            "-g" | "-g1" | "-g2" | "-g3" | "-gline-tables-only" => Some(true),
            other => (other.starts_with("-ggdb") || other.starts_with("-gdwarf")).then_some(true),
        });
        level.unwrap_or(false)
    }

    pub fn asks_for_lto(&self) -> bool {
        self.options.iter().any(|option| option.starts_with("-flto"))
    }

    fn has_any(&self, wanted: &[&str]) -> bool {
        self.last_of(wanted).is_some()
    }
}

fn classify(path: &str, language: &str) -> Input {
    let extension = Path::new(path).extension().and_then(|end| end.to_str()).unwrap_or_default();
    match (language, extension) {
        ("none", "h" | "hh" | "hpp" | "hxx" | "H") => Input::Header,
        ("none", "o" | "lo" | "a" | "so") => Input::Object,
        _ if language.ends_with("-header") => Input::Header,
        _ => Input::Source,
    }
}

/// The word, or those of the response file that it names. One that cannot be read stays as it is,
/// for clang to complain about.
pub(crate) fn expanded(word: impl AsRef<OsStr>, folder: &Path) -> Vec<String> {
    let mut words = Vec::new();
    expand(word.as_ref().to_string_lossy().into_owned(), folder, &[], &mut words);
    words
}

/// Response files may name others, or one of those that they are `within`.
fn expand(word: String, folder: &Path, within: &[&Path], words: &mut Vec<String>) {
    let file = word.strip_prefix('@').and_then(|name| folder.join(name).canonicalize().ok());
    let file = file.filter(|_| within.len() < MAX_RESPONSE_DEPTH);
    // Reading a pipe would leave nothing for clang.
    let file = file.as_deref().filter(|file| !within.contains(file) && file.is_file());
    let bytes = file.and_then(|file| fs::read(file).ok());
    let inner = bytes.and_then(|it| shlex::split(&crate::files::text(&it).replace('\r', " ")));
    let Some((file, inner)) = file.zip(inner) else { return words.push(word) };
    let within = [within, &[file]].concat();
    inner.into_iter().for_each(|word| expand(word, folder, &within, words));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Arguments {
        Arguments::read(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn only_programs_get_the_run_time() {
        assert!(read("a.c -o a").links_program());
        assert!(read("-MD -MF -c a.o").links_program());
        for line in ["-c a.c", "-E -", "-MM a.c", "-S a.c", "-shared a.o", "-r a.o b.o"] {
            assert!(!read(line).links_program(), "{line}");
        }
    }

    #[test]
    fn option_values_are_not_inputs() {
        assert!(!read("-v -o out -I include -target x86_64-linux-gnu").has_inputs());
        assert!(read("-x c -").compiles());
        assert!(!read("a.o libb.a -lm -o c.c").compiles());
    }

    #[test]
    fn headers_are_known_by_name_or_language() {
        assert!(read("a.hpp -o a.pch").only_precompiles_headers());
        assert!(read("-xc++-header a.in -o a.pch").only_precompiles_headers());
        assert!(!read("-x c a.h").only_precompiles_headers());
    }

    #[test]
    fn the_last_debug_level_counts() {
        assert!(read("-g0 -g a.c").has_line_tables());
        assert!(!read("-g -g0 -gz a.c").has_line_tables());
    }
}
