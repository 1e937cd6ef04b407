//! Runs a `build.sh` under the OSS-Fuzz contract, and leaves `$OUT` ready to fuzz without LLVM.

use crate::{
    analysis::{Request, analyze},
    error::{Error, IoContext, Result, notify},
    files,
    program::{Binary, Executable, is_instrumented},
    toolchain::{Installation, Language, afl, helper},
};
use std::{
    env,
    ffi::OsString,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

const COMMON_FLAGS: &str =
    "-O1 -fno-omit-frame-pointer -gline-tables-only -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION";
const SANITIZER_FLAGS: &str = "-fsanitize=address -fsanitize-address-use-after-scope";
/// Static, as in OSS-Fuzz's own image: the machine that fuzzes has no libc++.
const LIBCXX_FLAGS: &str = "-stdlib=libc++ -static-libstdc++";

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
        set_toolchain(&mut build, &installation, &work)?;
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
        for tool in [
            installation.plugin()?,
            installation.program("bayzzer")?,
            installation.afl("afl-fuzz")?,
        ] {
            let copy = out.join(tool.file_name().unwrap_or_default());
            // A campaign may be running from the old copy.
            let file = fs::read(&tool).and_then(|content| files::replace(&copy, &content));
            file.and_then(|file| file.set_permissions(fs::Permissions::from_mode(0o755)))
                .cannot("write", &copy)?;
        }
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

fn set_toolchain(build: &mut Command, installation: &Installation, work: &Path) -> Result<()> {
    // Older scripts link with -lFuzzingEngine.
    let engine_folder = work.join("bayzzer-engine");
    let engine = engine_folder.join("libFuzzingEngine.a");
    let driver = installation.afl_driver()?;
    fs::create_dir_all(&engine_folder)
        .and_then(|()| fs::copy(driver, &engine))
        .cannot("write", &engine)?;

    let cxx = installation.program(Language::Cxx.wrapper())?;
    let c_flags = format!("{COMMON_FLAGS} {SANITIZER_FLAGS}");
    let cxx_flags = if links_libcxx(&cxx, &engine_folder)? {
        format!("{c_flags} {LIBCXX_FLAGS}")
    } else {
        notify("libc++ is not installed for this clang, so C++ is built with libstdc++");
        c_flags.clone()
    };
    // The compilers go by bare names, since scripts do not quote $CC.
    build
        .env("PATH", prepend(cxx.parent().unwrap_or(&cxx), "PATH"))
        .env("LIBRARY_PATH", prepend(&engine_folder, "LIBRARY_PATH"))
        .env("LIB_FUZZING_ENGINE", engine)
        .env("CC", Language::C.wrapper())
        .envs(["CXX", "CCC"].map(|name| (name, Language::Cxx.wrapper())))
        .env("CFLAGS", c_flags)
        .env("CXXFLAGS", cxx_flags)
        .env("SANITIZER", "address")
        .env("SANITIZER_FLAGS", SANITIZER_FLAGS)
        .env("FUZZING_ENGINE", "afl")
        .env("FUZZING_LANGUAGE", env::var_os("FUZZING_LANGUAGE").unwrap_or("c++".into()))
        .env("ARCHITECTURE", env::consts::ARCH)
        // Builds run the tools that they have just built.
        .env("ASAN_OPTIONS", "detect_leaks=0")
        .env_remove(afl::MUTATORS);
    Ok(())
}

fn prepend(folder: &Path, variable: &str) -> OsString {
    let mut value = folder.as_os_str().to_owned();
    if let Some(rest) = env::var_os(variable).filter(|rest| !rest.is_empty()) {
        value.push(":");
        value.push(rest);
    }
    value
}

fn links_libcxx(cxx: &Path, scratch: &Path) -> Result<bool> {
    let source = scratch.join("probe.cpp");
    fs::write(&source, "#include <cstddef>\nint main() { throw 0; }\n").cannot("write", &source)?;
    let mut link = helper(cxx);
    link.args(LIBCXX_FLAGS.split(' ')).arg(&source).arg("-o").arg(source.with_extension(""));
    Ok(link.output().cannot("run", cxx)?.status.success())
}
