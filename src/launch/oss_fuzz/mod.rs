//! Runs a `build.sh` under the OSS-Fuzz contract, and leaves `$OUT` ready to fuzz without LLVM.

mod environment;
mod tools;

pub use tools::become_afl_fuzz;

use crate::{
    analysis::{Request, analyze},
    error::{Error, IoContext, Result},
    files,
    program::{Binary, Executable, is_instrumented},
    toolchain::Installation,
};
use environment::Sanitizer;
use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

#[derive(Debug)]
pub struct OssFuzzBuild {
    pub script: PathBuf,
    pub source: PathBuf,
    pub out: PathBuf,
    pub work: PathBuf,
    pub analysis: Request,
}

#[derive(Debug, serde::Serialize)]
pub struct BuiltTarget {
    pub path: String,
    pub sites: usize,
}

impl OssFuzzBuild {
    pub fn run(&self) -> Result<Vec<BuiltTarget>> {
        let installation = Installation::find()?;
        let sanitizer = Sanitizer::from_environment()?;
        let script = self.script.canonicalize().cannot("read", &self.script)?;
        let [out, work] = [&self.out, &self.work].map(|folder| {
            fs::create_dir_all(folder).and_then(|()| folder.canonicalize()).cannot("create", folder)
        });
        let (out, work) = (out?, work?);

        let mut build = Command::new("bash");
        build.arg("-eux").arg(&script).stdin(Stdio::null()).stdout(std::io::stderr());
        build
            .env("SRC", self.source.canonicalize().cannot("read", &self.source)?)
            .env("OUT", &out)
            .env("WORK", &work);
        environment::set(&mut build, &installation, sanitizer, &work)?;
        let status = build.status().cannot("run", Path::new("bash"))?;
        if !status.success() {
            return Err(Error::new(
                format!("{} failed ({status})", self.script.display()),
                "see its output above; install what its Dockerfile installs, and run it from that file's WORKDIR",
            ));
        }

        let targets = self.analyse_targets(&out)?;
        if targets.is_empty() {
            return Err(Error::new(
                format!("{} left no fuzz target in {}", self.script.display(), out.display()),
                "link each harness with $CXX $CXXFLAGS $LIB_FUZZING_ENGINE, into a file in $OUT without extension",
            ));
        }
        tools::add(&installation, &out)?;
        Ok(targets)
    }

    fn analyse_targets(&self, out: &Path) -> Result<Vec<BuiltTarget>> {
        let is_library = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.to_string_lossy().contains(".so"))
        };
        let mut targets = Vec::new();
        for path in files::entries(out)?
            .into_iter()
            .filter(|path| path.extension().is_none() && is_instrumented(path))
        {
            let binary = Binary::read(&Executable::at(&path)?, &[])?;
            if !binary.is_harness() {
                continue;
            }
            let mut request = self.analysis.clone();
            if binary.may_open_libraries() {
                // Where it will run, a library that was left out could not be analysed.
                request.libraries.extend(
                    files::below(out).filter(|file| is_library(file) && is_instrumented(file)),
                );
            }
            let sites = analyze(&path, &request)?.analysis.program.site_count();
            targets.push(BuiltTarget { path: path.to_string_lossy().into_owned(), sites });
        }
        Ok(targets)
    }
}
