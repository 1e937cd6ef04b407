//! The variables that OSS-Fuzz gives a build script.

use crate::{
    error::{Error, IoContext, Result, notify},
    toolchain::{Installation, Language, afl, clang_major, helper},
};
use std::{env, ffi::OsString, fs, ops::RangeInclusive, path::Path, process::Command};

const COMMON_FLAGS: &str =
    "-O1 -fno-omit-frame-pointer -gline-tables-only -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION";
/// Old code builds because these are only warnings. With each, the releases of clang that know it.
const FORGIVEN: [(&str, RangeInclusive<u32>); 7] = [
    ("incompatible-function-pointer-types", 0..=u32::MAX),
    ("int-conversion", 0..=u32::MAX),
    ("deprecated-declarations", 0..=u32::MAX),
    ("implicit-function-declaration", 0..=u32::MAX),
    ("implicit-int", 0..=u32::MAX),
    ("enum-constexpr-conversion", 16..=19),
    ("vla-cxx-extension", 18..=u32::MAX),
];
const ADDRESS_FLAGS: &str = "-fsanitize=address -fsanitize-address-use-after-scope";
/// OSS-Fuzz adds unsigned overflow, but only as a signal to libFuzzer that is never reported.
const UNDEFINED_CHECKS: &str = "array-bounds,bool,builtin,enum,function,integer-divide-by-zero,\
    null,object-size,return,returns-nonnull-attribute,shift,signed-integer-overflow,unreachable,\
    vla-bound,vptr";
/// Static, as in OSS-Fuzz's own image: the machine that fuzzes has no libc++.
const LIBCXX_FLAGS: &str = "-stdlib=libc++ -static-libstdc++";

#[derive(Clone, Copy)]
pub(super) enum Sanitizer {
    Address,
    Undefined,
}

impl Sanitizer {
    /// It also refuses an `ARCHITECTURE` that is not this machine's.
    pub fn from_environment() -> Result<Self> {
        let own = env::consts::ARCH;
        if let Some(other) = given("ARCHITECTURE").filter(|name| name != own) {
            return Err(Error::new(
                format!("ARCHITECTURE={} is not supported on this machine", other.display()),
                format!("set ARCHITECTURE={own}"),
            ));
        }
        match given("SANITIZER").as_deref().map(|name| name.to_string_lossy()).as_deref() {
            None | Some("address") => Ok(Self::Address),
            Some("undefined") => Ok(Self::Undefined),
            Some(other) => Err(Error::new(
                format!("SANITIZER={other} is not supported"),
                "set SANITIZER=address or SANITIZER=undefined",
            )),
        }
    }

    fn name_and_flags(self) -> (&'static str, String) {
        match self {
            Self::Address => ("address", ADDRESS_FLAGS.into()),
            // OSS-Fuzz rejects a build that mixes the two.
            Self::Undefined => (
                "undefined",
                format!(
                    "-fno-sanitize=address -fsanitize={UNDEFINED_CHECKS} \
                     -fno-sanitize-recover={UNDEFINED_CHECKS}"
                ),
            ),
        }
    }
}

pub(super) fn set(
    build: &mut Command,
    installation: &Installation,
    sanitizer: Sanitizer,
    work: &Path,
) -> Result<()> {
    // Older scripts link with -lFuzzingEngine.
    let engine_folder = work.join("bayzzer-engine");
    let engine = engine_folder.join("libFuzzingEngine.a");
    let driver = installation.afl_driver()?;
    fs::create_dir_all(&engine_folder)
        .and_then(|()| fs::copy(driver, &engine))
        .cannot("write", &engine)?;

    let clang = clang_major(&installation.afl(Language::C.afl_compiler())?, Language::C)?;
    let known = FORGIVEN.iter().filter(|(_, releases)| releases.contains(&clang));
    let forgiven: String = known.map(|(name, _)| format!(" -Wno-error={name}")).collect();
    let (name, sanitizer_flags) = sanitizer.name_and_flags();
    let sanitizer_flags = with_users(sanitizer_flags, " ", "SANITIZER_FLAGS");
    let mut c_flags = OsString::from(format!("{COMMON_FLAGS}{forgiven} "));
    c_flags.push(&sanitizer_flags);

    let cxx = installation.program(Language::Cxx.wrapper())?;
    let library_flags = if links_libcxx(&cxx, &engine_folder)? {
        LIBCXX_FLAGS
    } else {
        notify("no libc++ that suits this clang is installed, so C++ is built with libstdc++");
        ""
    };
    let extra_flags = with_users(library_flags, " ", "CXXFLAGS_EXTRA");
    let cxx_flags = [&*c_flags, &extra_flags].join(" ".as_ref());
    // The compilers go by bare names, since scripts do not quote $CC.
    build
        .env("PATH", with_users(cxx.parent().unwrap_or(&cxx), ":", "PATH"))
        .env("LIBRARY_PATH", with_users(&engine_folder, ":", "LIBRARY_PATH"))
        .envs(["LIB_FUZZING_ENGINE", "LIB_FUZZING_ENGINE_DEPRECATED"].map(|name| (name, &engine)))
        .env("CC", Language::C.wrapper())
        .envs(["CXX", "CCC"].map(|name| (name, Language::Cxx.wrapper())))
        .env("CFLAGS", with_users(c_flags, " ", "CFLAGS"))
        .env("CXXFLAGS", with_users(cxx_flags, " ", "CXXFLAGS"))
        .env("CXXFLAGS_EXTRA", extra_flags)
        .envs(["COVERAGE_FLAGS", "FUZZER_LDFLAGS"].map(|name| (name, with_users("", "", name))))
        .env("SANITIZER", name)
        .env("SANITIZER_FLAGS", sanitizer_flags)
        .env("FUZZING_ENGINE", "afl")
        .env("FUZZING_LANGUAGE", given("FUZZING_LANGUAGE").unwrap_or("c++".into()))
        .env("ARCHITECTURE", env::consts::ARCH)
        // Builds run the tools that they have just built.
        .env("ASAN_OPTIONS", with_users("detect_leaks=0", ":", "ASAN_OPTIONS"))
        .env_remove(afl::MUTATORS);
    Ok(())
}

fn given(variable: &str) -> Option<OsString> {
    env::var_os(variable).filter(|value| !value.is_empty())
}

/// The user's value comes last, where a flag wins.
fn with_users(ours: impl Into<OsString>, separator: &str, variable: &str) -> OsString {
    let mut value = ours.into();
    value.extend(given(variable).into_iter().flat_map(|rest| [separator.into(), rest]));
    value
}

fn links_libcxx(cxx: &Path, scratch: &Path) -> Result<bool> {
    let source = scratch.join("probe.cpp");
    // The libc++ that is installed may be too new for this clang.
    fs::write(&source, "#include <string>\nint main() { throw 0; }\n").cannot("write", &source)?;
    let mut link = helper(cxx);
    link.args(LIBCXX_FLAGS.split(' ')).arg(&source).arg("-o").arg(source.with_extension(""));
    Ok(link.output().cannot("run", cxx)?.status.success())
}
