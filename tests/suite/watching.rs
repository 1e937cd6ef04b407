//! `bayzzer status --watch`, in a real terminal.

use crate::support::*;
use std::{
    path::PathBuf,
    process::Command,
    thread::sleep,
    time::{Duration, Instant},
};

/// Only a failing test waits this long.
const DEADLINE: Duration = Duration::from_secs(120);
/// Watches, and then says whether the terminal's settings are as they were.
const SCRIPT: &str = r#"echo earlier text; before=$(stty -g)
sh -c 'echo $$ >pid; exec bayzzer status out --watch'
echo "status $?, $([ "$(stty -g)" = "$before" ] && echo restored)"; read -r _"#;

/// A tmux server of its own, whose one window runs [`SCRIPT`].
struct Terminal<'a> {
    workspace: &'a Workspace,
    tmux: PathBuf,
}

impl<'a> Terminal<'a> {
    fn watch(workspace: &'a Workspace) -> Self {
        Self::of_size(workspace, "100 -y 40")
    }

    fn of_size(workspace: &'a Workspace, size: &str) -> Self {
        let terminal = Self { workspace, tmux: tool("terminal").join("tmux") };
        terminal.tmux(&format!("new-session -d -x {size} sh -c")).arg(SCRIPT).succeeds();
        terminal
    }

    fn tmux(&self, words: &str) -> Command {
        let line = format!("{} -u -f /dev/null -S tmux.socket {words}", self.tmux.display());
        self.workspace.command(&line)
    }

    #[track_caller]
    fn wait_until(&self, accepts: impl Fn(&str) -> bool) -> String {
        let deadline = Instant::now() + DEADLINE;
        loop {
            let screen = self.tmux("capture-pane -p").succeeds();
            if accepts(&screen) {
                return screen;
            }
            assert!(Instant::now() < deadline, "gave up at:\n{screen}");
            sleep(Duration::from_millis(100));
        }
    }

    #[track_caller]
    fn wait_for(&self, parts: &[&str]) -> String {
        self.wait_until(|screen| parts.iter().all(|part| screen.contains(part)))
    }

    #[track_caller]
    fn assert_restored(&self) {
        self.wait_for(&["earlier text", "status 0, restored"]);
        let modes = self.tmux("display-message -p #{alternate_on},#{cursor_flag}").succeeds();
        assert_eq!(modes, "0,1\n");
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        let _ = self.tmux("kill-server").output();
    }
}

pub fn assert_shows(workspace: &Workspace, parts: &[&str]) {
    Terminal::watch(workspace).wait_for(parts);
}

pub fn assert_shows_at(workspace: &Workspace, size: &str, parts: &[&str]) {
    Terminal::of_size(workspace, size).wait_for(parts);
}

#[test]
fn the_view_follows_a_campaign_from_before_its_start_to_after_its_end() {
    let workspace = Workspace::new();
    workspace.build("siblings.c", "-O1 -DPERSISTENT").seed([0, 0]);
    let terminal = Terminal::watch(&workspace);
    terminal.wait_for(&["Waiting for the campaign to start"]);

    let fuzzer = workspace.start(&mut workspace.afl_fuzz("-t 2000 -- ./target"));
    let fault = "global-buffer-overflow  siblings.c:9  faulty_pair";
    terminal.wait_for(&["1 running", "/s ", "1 triggered", fault]);
    // Targets that are tried in vain fall, and rise again when that evidence is cleared.
    terminal.wait_until(|screen| screen.contains('▼') || screen.contains('▲'));
    terminal.wait_for(&["rank  probability  line"]);
    let status = fuzzer.stop_when(|_| true);
    let sites = format!("{} reached of {}", status["reached"], status["sites"]);
    terminal.wait_for(&["ended", "0 running", &sites, "policy bayes"]);

    workspace.shell("mv out away").succeeds();
    terminal.wait_for(&["retrying", fault]);
    workspace.shell("mv away out").succeeds();
    terminal.wait_until(|screen| !screen.contains("retrying"));

    for (size, shown, hidden) in [
        ("-x 60 -y 12", "siblings.c:9", "Likeliest lines"),
        ("-x 24 -y 6", "sites", "Triggered"),
        ("-x 2 -y 1", "", "Bayzzer"),
        ("-x 160 -y 30", "╮╭ Changes of rank", "retrying"),
    ] {
        terminal.tmux(&format!("resize-window {size}")).succeeds();
        terminal.wait_until(|screen| screen.contains(shown) && !screen.contains(hidden));
    }
    terminal.tmux("send-keys q").succeeds();
    terminal.wait_for(&["status 0, restored"]);
}

#[test]
fn every_way_out_restores_the_terminal() {
    for key in [Some("q"), Some("C-c"), None] {
        let workspace = Workspace::new();
        let terminal = Terminal::watch(&workspace);
        terminal.wait_for(&["q quit"]);
        match key {
            Some(key) => terminal.tmux(&format!("send-keys {key}")).succeeds(),
            None => workspace.shell("kill -TERM $(cat pid)").succeeds(),
        };
        terminal.assert_restored();
    }
}

#[test]
fn without_a_terminal_it_says_so() {
    let refusal = Workspace::new().command("bayzzer status out --watch").refuses();
    assert_contains(&refusal, &["stdout is not one", "--json"]);
}
