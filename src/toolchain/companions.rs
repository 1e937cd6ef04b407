//! The files that OSS-Fuzz keeps beside a target: `NAME.dict` and `NAME.options`.

use super::{AflCommand, LARGEST_INPUT, afl, sanitizer};
use crate::{
    error::{Error, IoContext, Result, notify, printable},
    files,
};
use ini::{Ini, ParseOption};
use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

const MAX_OPTIONS_BYTES: u64 = 1 << 20;
const MAX_INPUT_BYTES: u64 = LARGEST_INPUT as u64;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Companions {
    /// Options of `afl-fuzz`, with their values.
    pub afl_options: Vec<(&'static str, OsString)>,
    /// Each is `name=value`.
    asan_options: Vec<String>,
    environment: Vec<(String, String)>,
    ignored: Vec<String>,
}

pub(crate) fn beside(target: &Path, suffix: &str) -> PathBuf {
    let mut path = target.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

impl Companions {
    pub fn of(target: &Path) -> Result<Self> {
        let mut found = Self::default();
        let options = beside(target, ".options");
        if options.exists() {
            found.read_options(&options)?;
        }
        let dictionary = beside(target, ".dict");
        if dictionary.exists() && found.afl_options.iter().all(|(option, _)| *option != "-x") {
            found.afl_options.push(("-x", dictionary.into()));
        }
        Ok(found)
    }

    pub fn tell_of_ignored(&self) {
        let tell = |setting| {
            notify(printable(&format!("{setting} means nothing to AFL++, and is ignored")))
        };
        self.ignored.iter().for_each(tell);
    }

    /// What must be set for `afl-fuzz`, so that the target gets its options and variables.
    pub fn variables(&self) -> Vec<(String, String)> {
        let mut variables = self.environment.clone();
        if !self.asan_options.is_empty() {
            let usual = std::env::var("ASAN_OPTIONS").unwrap_or(sanitizer::AFL_DEFAULTS.into());
            let options = format!("{usual}:{}", self.asan_options.join(":"));
            variables.insert(0, ("ASAN_OPTIONS".into(), options));
        }
        let names: Vec<_> = self.environment.iter().map(|(name, _)| name.as_str()).collect();
        variables.push((afl::TARGET_VARIABLES.into(), names.join("=")));
        variables
    }

    /// How `bayzzer fuzz` would run the target from here, without arguments.
    pub fn command(&self) -> AflCommand {
        let options =
            self.afl_options.iter().flat_map(|(option, value)| [option.into(), value.clone()]);
        AflCommand::planned(&Vec::from_iter(options), Vec::new(), self.variables())
    }

    /// OSS-Fuzz runs targets in `$OUT`, and some read files from there.
    pub fn folder_for(target: &Path) -> Option<PathBuf> {
        Some(target.parent()?.to_owned()).filter(|folder| folder.join(afl::PLUGIN).exists())
    }

    fn read_options(&mut self, path: &Path) -> Result<()> {
        let text = files::read_text(path, MAX_OPTIONS_BYTES)?;
        let lines: Vec<&str> = files::lines(&text).map(str::trim).collect();
        // The parser would take such a line for the start of the next line's name.
        let is_broken = |line: &&str| {
            !line.is_empty() && !line.starts_with(['#', ';', '[']) && !line.contains(['=', ':'])
        };
        const FORM: &str = "write [section] lines, and name = value lines under them";
        if let Some(index) = lines.iter().position(is_broken) {
            return Err(Error::new(
                format!("{}:{}: this line sets nothing", path.display(), index + 1),
                FORM,
            ));
        }
        let verbatim = ParseOption { enabled_escape: false, ..ParseOption::default() };
        let ini = Ini::load_from_str_opt(&lines.join("\n"), verbatim).map_err(|failure| {
            Error::new(format!("{}:{}: {}", path.display(), failure.line, failure.msg), FORM)
        })?;

        for (section, settings) in &ini {
            let section = section.unwrap_or_default().to_ascii_lowercase();
            for (name, value) in settings {
                let number = || {
                    value.parse::<u64>().map_err(|_| {
                        Error::new(
                            format!("{}: {name} = {value} is not a number", path.display()),
                            "give a whole number",
                        )
                    })
                };
                match (section.as_str(), name.to_ascii_lowercase().as_str()) {
                    ("libfuzzer", "dict") => {
                        let dictionary = path.with_file_name(value);
                        dictionary.metadata().cannot("find the dictionary", &dictionary)?;
                        self.afl_options.push(("-x", dictionary.into()));
                    }
                    // To libFuzzer, 0 means no limit.
                    ("libfuzzer", "max_len" | "timeout") if number()? == 0 => {}
                    ("libfuzzer", "max_len") => self
                        .afl_options
                        .push(("-G", number()?.min(MAX_INPUT_BYTES).to_string().into())),
                    // Without a plus, with which AFL++ would take a far lower limit from the seeds.
                    ("libfuzzer", "timeout") => self
                        .afl_options
                        .push(("-t", (number()?.min(3600) * 1000).to_string().into())),
                    ("asan", name) => self.asan_options.push(format!("{name}={value}")),
                    ("env", _) => self.environment.push((name.to_owned(), value.to_owned())),
                    _ => self.ignored.push(format!("{}: [{section}] {name}", path.display())),
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(options: &str) -> Result<Companions> {
        let folder = tempfile::tempdir().unwrap();
        for (name, content) in [("t.options", options), ("t.dict", ""), ("öther one.dict", "")] {
            std::fs::write(folder.path().join(name), content).unwrap();
        }
        let mut found = Companions::of(&folder.path().join("t"))?;
        for (_, value) in &mut found.afl_options {
            *value = Path::new(value).file_name().unwrap().to_owned();
        }
        Ok(found)
    }

    #[test]
    fn options_are_read_as_people_save_them() {
        let expected = Companions {
            afl_options: vec![
                ("-G", "64".into()),
                ("-x", "öther one.dict".into()),
                ("-t", "3000".into()),
            ],
            asan_options: vec!["redzone=64".into()],
            environment: vec![("Mode".into(), "a\\b".into())],
            ignored: Vec::new(),
        };
        let plain = "[libfuzzer]\nmax_len=64\ndict=öther one.dict\ntimeout=3\n[asan]\nredzone=64\n[env]\nMode=a\\b\n";
        let saved =
            format!("\u{feff}# note\n\n{}", plain.replace('=', " = ").replace("max", "  MAX"))
                .replace('\n', " \r\n");
        assert_eq!(read(plain).unwrap(), expected);
        assert_eq!(read(&saved).unwrap(), expected);
        assert_eq!(
            read("[libfuzzer]\nmax_len = 0").unwrap().afl_options,
            [("-x", "t.dict".into())]
        );
    }

    #[test]
    fn mistakes_are_named() {
        assert!(read("[libfuzzer]\nmax_len = lots").unwrap_err().cause.contains("max_len = lots"));
        assert!(
            read("[libfuzzer]\nmax_len 5\ntimeout = 1").unwrap_err().cause.contains("t.options:2")
        );
        assert!(read("[libfuzzer]\ndict = gone").unwrap_err().cause.contains("gone"));
    }
}
