//! Refuses a build that could only end in a misleading error, or in a program that we cannot steer.

use super::arguments::Arguments;
use crate::error::{Error, Result};
use std::env;

/// They cannot share a program with ASan. With each, the variable by which `afl-cc` adds it.
const RIVALS_OF_ASAN: [(&str, &str); 5] = [
    ("memory", "AFL_USE_MSAN"),
    ("thread", "AFL_USE_TSAN"),
    ("realtime", "AFL_USE_RTSAN"),
    ("hwaddress", ""),
    ("dataflow", ""),
];
const STATIC: [&str; 3] = ["-static", "--static", "-static-pie"];
const NARROW: [&str; 3] = ["-m32", "-mx32", "-m16"];
/// Each chooses a mode of `afl-cc` by a name within its value.
const MODE_VARIABLES: [&str; 4] = ["AFL_CC_COMPILER", "AFL_LLVM_INSTRUMENT", "AFL_CC", "AFL_CXX"];

pub(super) fn check(arguments: &Arguments) -> Result<()> {
    check_mode(arguments)?;
    if let Some(flag) =
        arguments.last_of(&[&NARROW[..], &["-m64"]].concat()).filter(|&last| last != "-m64")
    {
        return Err(Error::new(
            format!("{flag} is not supported, as Bayzzer fuzzes only 64-bit programs"),
            format!("leave out {flag}"),
        ));
    }
    if arguments.sanitizes("address") == Some(false) {
        return Ok(());
    }
    if let Some(flag) = arguments.last_of(&STATIC).filter(|_| arguments.links_program()) {
        return Err(Error::new(
            format!("{flag} is not supported, as AddressSanitizer needs the dynamic loader"),
            format!("leave out {flag}; name a library's .a file to link that one statically"),
        ));
    }
    for (name, variable) in RIVALS_OF_ASAN {
        let given = match arguments.sanitizes(name) {
            Some(true) => format!("-fsanitize={name}"),
            _ if !variable.is_empty() && env::var_os(variable).is_some() => variable.to_owned(),
            _ => continue,
        };
        return Err(Error::new(
            format!("{given} cannot be combined with AddressSanitizer, which Bayzzer turns on"),
            "leave it out; build that program with afl-clang-fast, and give it to afl-fuzz with -w",
        ));
    }
    Ok(())
}

fn check_mode(arguments: &Arguments) -> Result<()> {
    let flags = ["--afl-lto", "--afl-gcc", "--afl-gcc-plugin", "--afl-gcc_plugin"];
    let set = |name| Some((name, env::var(name).ok()?));
    let variables = MODE_VARIABLES.into_iter().filter_map(set).filter_map(|(name, value)| {
        let chosen = crate::files::base_name(&value).to_lowercase();
        // A plain gcc in the last two is refused with the other compilers that are no clang.
        let is_gcc = chosen.contains("gcc") && !["AFL_CC", "AFL_CXX"].contains(&name);
        (chosen.contains("lto") || is_gcc).then(|| format!("{name}={value}"))
    });
    let Some(given) =
        arguments.last_of(&flags).map(str::to_owned).into_iter().chain(variables).next()
    else {
        return Ok(());
    };
    let is_lto = given.to_lowercase().contains("lto");
    let mode = if is_lto { "afl-clang-lto" } else { "AFL++'s gcc mode" };
    Err(Error::new(
        format!("{given} asks for {mode}, and Bayzzer's pass works only with afl-clang-fast"),
        format!("leave out {given}"),
    ))
}
