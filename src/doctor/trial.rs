//! The whole job on a tiny program, for `bayzzer doctor`.

use crate::{
    analysis::{Request, ValueFlow, analyze},
    campaign::CampaignView,
    error::{Error, IoContext, Result},
    toolchain::{Installation, Language, afl, helper},
};
use std::{env, fs, path::Path, process::Command};
use tempfile::TempDir;

/// OSS-Fuzz would take this program for a fuzz target if it held a harness's name in one piece.
const FILES: [(&str, &str); 3] = [
    ("lookup.c", "char table[4];\nint lookup(const char *data) { return table[*data & 3]; }\n"),
    (
        "harness.cpp",
        "#include <string>\nextern \"C\" int lookup(const char *);\n\
         #define NAMED(end) LLVMFuzzer##end\n\
         extern \"C\" int NAMED(TestOneInput)(const char *data, size_t size) {\n\
         return lookup(std::string(data, size).c_str());\n}\n",
    ),
    ("in/seed", "seed"),
];

pub(super) struct Trial<'a> {
    installation: &'a Installation,
    folder: TempDir,
}

impl<'a> Trial<'a> {
    pub fn build(installation: &'a Installation) -> Result<Self> {
        let folder = tempfile::tempdir().cannot("make a folder in", &env::temp_dir())?;
        fs::create_dir(folder.path().join("in")).cannot("write to", folder.path())?;
        for (name, content) in FILES {
            fs::write(folder.path().join(name), content).cannot("write to", folder.path())?;
        }
        let trial = Self { installation, folder };
        let compiler = |language: Language| installation.program(language.wrapper()).map(helper);
        trial.run(compiler(Language::C)?.args(["-c", "lookup.c"]))?;
        trial.run(compiler(Language::Cxx)?.args([
            "-O1",
            "-fsanitize=fuzzer",
            "harness.cpp",
            "lookup.o",
            "-o",
            "target",
        ]))?;
        Ok(trial)
    }

    pub fn analyse(&self, value_flow: ValueFlow) -> Result<String> {
        let analysis = analyze(
            &self.folder.path().join("target"),
            &Request { value_flow, ..Request::default() },
        )?
        .analysis;
        Ok(format!(
            "a small C and C++ program has {} sites ({} value flow)",
            analysis.program.site_count(),
            analysis.back_end
        ))
    }

    pub fn fuzz(&self) -> Result<String> {
        let mut fuzzer = helper(self.installation.afl("afl-fuzz")?);
        fuzzer
            .args("-i in -o out -E 1000 -t 5000 -- ./target".split(' '))
            .env(afl::MUTATORS, self.installation.plugin()?);
        // These are about the machine, which other checks cover, or would hide AFL++'s message.
        for name in [
            "AFL_NO_UI",
            "AFL_NO_AFFINITY",
            "AFL_SKIP_CPUFREQ",
            "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES",
        ] {
            fuzzer.env(name, "1");
        }
        self.run(fuzzer.env_remove("AFL_PRELOAD").env_remove("BAYZZER_VALUE_FLOW"))?;
        let sites = CampaignView::unranked(&self.folder.path().join("out"))?.sites;
        match sites.iter().filter(|site| site.reached).count() {
            0 => Err(Error::new(
                "afl-fuzz ran, but the plugin heard nothing from the target",
                "run scripts/install.sh --afl bundled",
            )),
            reached => Ok(format!("afl-fuzz runs it with the plugin, and reaches {reached} sites")),
        }
    }

    fn run(&self, command: &mut Command) -> Result<()> {
        let program = Path::new(command.get_program()).to_owned();
        let output = command.current_dir(self.folder.path()).output().cannot("run", &program)?;
        if output.status.success() {
            return Ok(());
        }
        let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        let is_cause =
            |line: &&str| ["error", "ABORT", "bayzzer: "].iter().any(|word| line.contains(word));
        Err(Error::new(
            format!(
                "{} failed on a small program: {}",
                program.display(),
                said.lines().rfind(is_cause).unwrap_or("no message")
            ),
            "mend any other error here; else run scripts/install.sh again",
        ))
    }
}
