use bayzzer::error::{IoContext, Result};
use clap::CommandFactory;
use clap_complete::Shell;
use std::{fs, path::PathBuf};

/// Write the man pages and shell completions into a share folder
#[derive(clap::Args)]
pub struct Options {
    /// Such as /usr/local/share
    share: PathBuf,
}

const COMPLETIONS: [(Shell, &str, &str); 3] = [
    (Shell::Bash, "bash-completion/completions", "bayzzer"),
    (Shell::Zsh, "zsh/site-functions", "_bayzzer"),
    (Shell::Fish, "fish/vendor_completions.d", "bayzzer.fish"),
];

impl Options {
    pub fn run(self) -> Result<()> {
        let folder = |name: &str| {
            let path = self.share.join(name);
            fs::create_dir_all(&path).cannot("create", &path).map(|()| path)
        };
        let pages = folder("man/man1")?;
        clap_mangen::generate_to(crate::Command::command(), &pages).cannot("write to", &pages)?;
        for (shell, place, name) in COMPLETIONS {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut crate::Command::command(), "bayzzer", &mut script);
            let path = folder(place)?.join(name);
            fs::write(&path, script).cannot("write", &path)?;
        }
        Ok(())
    }
}
