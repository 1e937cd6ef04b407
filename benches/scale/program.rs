//! A made-up program of any size. One translation unit is compiled and the others are renamed
//! copies of its object, since compiling a million sites takes ten minutes.

use std::{fmt::Write, fs, path::Path, process::Command};
use xxhash_rust::xxh64::xxh64;

const FUNCTIONS: usize = 256;
const STATE: &str =
    "struct state { unsigned char field[64]; const unsigned char *data; int depth; };
typedef void step(struct state *, unsigned);";

/// About 10,000 sites. Values flow through shared state, tables and calls, also into the next unit.
fn unit_source() -> Result<String, std::fmt::Error> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut pick = |count: usize| random.usize(..count);
    let mut text = format!("{STATE}\nextern step *const unit_next[] __attribute__((weak));\n");
    for own in 0..FUNCTIONS {
        writeln!(text, "static step f{own}; static unsigned char t{own}[512];")?;
    }
    for own in 0..FUNCTIONS {
        writeln!(text, "static void f{own}(struct state *s, unsigned v) {{")?;
        writeln!(text, "if (s->depth++ > 40) return;")?;
        for line in 0..5 {
            let [byte, from, to, bound, table] = [64, 64, 64, 256, FUNCTIONS].map(&mut pick);
            write!(text, "if (s->data[{byte}] > {bound}) ")?;
            writeln!(text, "t{own}[v % 256 + {line}] = t{table}[s->field[{from}]];")?;
            writeln!(text, "s->field[{to}] ^= t{own}[(v + {bound}) % 512];")?;
        }
        let (byte, callee) = (pick(64), pick(FUNCTIONS));
        writeln!(text, "if (s->data[{byte}] & 7) f{callee}(s, v + t{own}[v % 256]);")?;
        if own % 10 == 0 {
            writeln!(text, "else if (unit_next) unit_next[v % {FUNCTIONS}](s, v);")?;
        }
        writeln!(text, "}}")?;
    }
    let all: Vec<_> = (0..FUNCTIONS).map(|own| format!("f{own}")).collect();
    Ok(format!("{text}step *const unit_this[] = {{{}}};\n", all.join(",")))
}

fn harness_source(units: usize) -> String {
    let tables: Vec<_> = (0..units).map(|unit| format!("unit_{unit:04}")).collect();
    format!(
        "{STATE}
        extern step *const {}[];
        static step *const *const units[] = {{{}}};
        int LLVMFuzzerTestOneInput(const unsigned char *data, unsigned long size) {{
          struct state state = {{.data = data}};
          if (size >= 64) units[data[0] % {units}][data[1]](&state, data[2]);
          return 0;
        }}",
        tables.join("[], *const "),
        tables.join(",")
    )
}

fn replace(bytes: &mut [u8], old: &[u8], new: &[u8]) {
    let pattern: String = old.iter().map(|byte| format!("\\x{byte:02x}")).collect();
    let pattern = regex::bytes::RegexBuilder::new(&pattern).unicode(false).build().unwrap();
    let places: Vec<_> = pattern.find_iter(bytes).map(|found| found.range()).collect();
    places.into_iter().for_each(|place| bytes[place].copy_from_slice(new));
}

/// A unit is known by the hash of its record: see `llvm-pass/layout.h`.
fn renamed(object: &[u8], unit: usize) -> Vec<u8> {
    let mut copy = object.to_vec();
    replace(&mut copy, b"unit_this", format!("unit_{unit:04}").as_bytes());
    replace(&mut copy, b"unit_next", format!("unit_{:04}", unit + 1).as_bytes());
    let Some(record) = copy.windows(8).position(|word| word == b"BAYZUNIT") else { return copy };
    let [_, _, id, description, bitcode]: [u64; 5] =
        bytemuck::pod_read_unaligned(&copy[record..][..40]);
    let hash = xxh64(&copy[record + 40..][..(description + bitcode) as usize], 0);
    replace(&mut copy, &id.to_ne_bytes(), &hash.to_ne_bytes());
    copy
}

/// Leaves a program of that name in the folder.
pub fn build(folder: &Path, name: &str, compiler: &str, units: usize) {
    let compile = |arguments: &[String]| {
        let mut command = Command::new(compiler);
        command.arg("-O0").args(arguments).env("AFL_USE_ASAN", "1").env("AFL_QUIET", "1");
        assert!(command.current_dir(folder).status().unwrap().success());
    };
    let first = format!("{name}.o");
    if !folder.join(&first).exists() {
        fs::write(folder.join("unit_this.c"), unit_source().unwrap()).unwrap();
        // Otherwise the linker would take the copies' tables for one another's.
        let apart = "-fno-sanitize-address-globals-dead-stripping";
        compile(&[apart, "-c", "unit_this.c", "-o", &first].map(String::from));
    }
    let object = fs::read(folder.join(first)).unwrap();
    fs::write(folder.join("harness.c"), harness_source(units)).unwrap();
    let mut link = ["-fsanitize=fuzzer", "-o", name, "harness.c"].map(String::from).to_vec();
    for unit in 0..units {
        link.push(format!("{unit}.o"));
        fs::write(folder.join(format!("{unit}.o")), renamed(&object, unit)).unwrap();
    }
    compile(&link);
}
