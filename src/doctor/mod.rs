//! Checks the toolchain and the settings, by using them.

mod trial;

use crate::{
    analysis::ValueFlow,
    error::{Error, IoContext, Result, printable},
    files::is_same_file,
    plugin::{Settings, check_afl_environment},
    toolchain::{Installation, Language, afl, clang_major, helper},
};
use serde::Serialize;
use std::{
    env, fmt, fs,
    path::{Path, PathBuf},
};
use trial::Trial;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    Warning,
    Error,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    level: Level,
    detail: String,
    fix: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Diagnosis {
    /// False if any check is an error.
    ok: bool,
    afl_fuzz: Option<PathBuf>,
    afl_cc: Option<PathBuf>,
    plugin: Option<PathBuf>,
    checks: Vec<Check>,
}

impl Diagnosis {
    pub fn make() -> Self {
        let mut diagnosis = Self::default();
        let settings = Settings::from_environment().and_then(|_| check_afl_environment());
        diagnosis.add(
            "settings",
            Level::Error,
            settings.map(|()| "nothing rules out steering or hides crashes".into()),
        );
        match Installation::find() {
            Ok(installation) => diagnosis.check_installation(&installation),
            Err(error) => diagnosis.add("installation", Level::Error, Err(error)),
        }
        diagnosis.add("core dumps", Level::Warning, check_core_pattern());
        diagnosis.ok = diagnosis.first_error().is_none();
        diagnosis
    }

    pub fn first_error(&self) -> Option<Error> {
        let check = self.checks.iter().find(|check| check.level == Level::Error)?;
        Some(Error::new(&check.detail, check.fix.as_ref()?))
    }

    fn check_installation(&mut self, installation: &Installation) {
        let (afl_fuzz, plugin) = (installation.afl("afl-fuzz"), installation.plugin());
        let afl_cc = installation.afl(Language::C.afl_compiler());
        (self.afl_fuzz, self.afl_cc, self.plugin) =
            (afl_fuzz.clone().ok(), afl_cc.clone().ok(), plugin.clone().ok());

        self.add(
            "AFL++",
            Level::Error,
            afl_fuzz
                .clone()
                .and_then(|path| Ok(format!("{} at {}", afl::version(&path)?, path.display()))),
        );
        self.add("clang", Level::Error, afl_cc.and_then(|path| check_clang(installation, &path)));
        self.add("plugin", Level::Error, plugin.clone().map(|path| path.display().to_string()));
        match Trial::build(installation) {
            Ok(trial) => {
                self.add("build", Level::Error, trial.analyse(ValueFlow::Builtin));
                self.add("SVF", Level::Warning, trial.analyse(ValueFlow::Svf));
                self.add("fuzzing", Level::Error, trial.fuzz());
            }
            Err(error) => self.add("build", Level::Error, Err(error)),
        }
        if let (Ok(afl_fuzz), Ok(plugin)) = (afl_fuzz, plugin) {
            self.add("PATH", Level::Warning, check_path(&afl_fuzz));
            self.add("loader", Level::Warning, check_loader(&plugin));
        }
    }

    fn add(&mut self, name: &'static str, failure: Level, outcome: Result<String>) {
        self.checks.push(match outcome {
            Ok(detail) => Check { name, level: Level::Ok, detail: printable(&detail), fix: None },
            Err(error) => Check { name, level: failure, detail: error.cause, fix: Some(error.fix) },
        });
    }
}

fn check_clang(installation: &Installation, afl_cc: &Path) -> Result<String> {
    let major = clang_major(afl_cc, Language::C)?;
    clang_major(afl_cc, Language::Cxx)?;
    installation.pass(major)?;
    Ok(format!("{major}, the release that the pass was built for"))
}

fn export(variable: &str, file: &Path) -> String {
    let folder = file.parent().unwrap_or(file).to_string_lossy();
    format!(
        "export {variable}={}${{{variable}:+:${variable}}}",
        shlex::try_quote(&folder).unwrap_or_default()
    )
}

fn check_path(afl_fuzz: &Path) -> Result<String> {
    let cause = match which::which("afl-fuzz") {
        Ok(found) if is_same_file(&found, afl_fuzz) => {
            return Ok("afl-fuzz is the one that bayzzer-cc builds for".into());
        }
        Ok(found) => {
            format!("afl-fuzz is {}, which may not run what bayzzer-cc builds", found.display())
        }
        Err(_) => "afl-fuzz is not on PATH".into(),
    };
    Err(Error::new(cause, export("PATH", afl_fuzz)))
}

/// Preloading searches as `dlopen` does, and in tracing mode the loader only says what it found.
fn check_loader(plugin: &Path) -> Result<String> {
    let mut trace = helper("true");
    let trace = trace
        .env("LD_PRELOAD", afl::PLUGIN)
        .env("LD_TRACE_LOADED_OBJECTS", "1")
        .output()
        .cannot("run", Path::new("true"))?;
    let text = String::from_utf8_lossy(&trace.stdout);
    let found = text.lines().find_map(|line| {
        Some(line.trim().strip_prefix("libbayzzer.so => ")?.rsplit_once(" (0x")?.0)
    });
    let cause = match found {
        Some(found) if is_same_file(Path::new(found), plugin) => {
            return Ok("the bare name libbayzzer.so is found".into());
        }
        Some(found) => {
            format!("the bare name libbayzzer.so finds {found}, of another installation")
        }
        None => "the bare name libbayzzer.so is not found".into(),
    };
    Err(Error::new(cause, export("LD_LIBRARY_PATH", plugin)))
}

fn check_core_pattern() -> Result<String> {
    const OVERRIDE: &str = "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES";
    let pattern = fs::read_to_string("/proc/sys/kernel/core_pattern").unwrap_or_default();
    if pattern.starts_with('|') && env::var_os(OVERRIDE).is_none() {
        return Err(Error::new(
            "the kernel pipes core dumps to a program, so afl-fuzz will not start",
            format!("export {OVERRIDE}=1, or as root: echo core >/proc/sys/kernel/core_pattern"),
        ));
    }
    Ok("afl-fuzz accepts how they are handled".into())
}

impl fmt::Display for Diagnosis {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for check in &self.checks {
            let level = match check.level {
                Level::Ok => "ok",
                Level::Warning => "warning",
                Level::Error => "ERROR",
            };
            writeln!(out, "{level:<8} {:<12} {}", check.name, check.detail)?;
            if let Some(fix) = &check.fix {
                writeln!(out, "{:<21} fix: {fix}", "")?;
            }
        }
        Ok(())
    }
}
