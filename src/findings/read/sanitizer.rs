//! A sanitizer's report, among the other lines of a log or of a bug tracker's page.

use super::Report;
use crate::{
    findings::{CRASH_RULE, SANITIZER_TOOL},
    triage::{Place, is_in_library},
};
use once_cell::sync::Lazy;
use regex::Regex;

/// Of the program's own frames in each stack.
const MOST_CRASH_FRAMES: usize = 8;
const MOST_OTHER_FRAMES: usize = 3;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static HEADING: Lazy<Regex> =
    Lazy::new(|| pattern(r"(?:ERROR|WARNING): [A-Za-z]+Sanitizer:? *([^ :]*)"));
static FRAME: Lazy<Regex> = Lazy::new(|| pattern(r"#([0-9]+) +0x[0-9a-fA-F]+ +(?:in )?(.*)"));
static SUMMARY: Lazy<Regex> = Lazy::new(|| pattern(r"SUMMARY: [A-Za-z]+Sanitizer: ([^ ]+) (.*)"));
/// What comes before a line and a column that end a word.
static PLACE: Lazy<Regex> = Lazy::new(|| pattern(r"^(.*?[^0-9:]):([0-9]+)(?::[0-9]+)?(?:$|[ `<])"));
static ROOTED_PATH: Lazy<Regex> = Lazy::new(|| pattern(r" (?:\.{0,2}/|[A-Za-z]:[\\/])"));

#[derive(Clone, Copy, Default, PartialEq)]
enum Stack {
    /// People paste the frames alone, too.
    #[default]
    Crash,
    Free,
    Allocation,
    /// Such as where a thread was created.
    Other,
}

#[derive(Default)]
pub struct Stacks {
    kind: String,
    stack: Stack,
    /// So far, in that stack: all frames, and the program's own.
    frames: usize,
    own_frames: usize,
    has_crash: bool,
    /// Whether anything has looked like such a report.
    pub is_seen: bool,
}

pub fn recognises(head: &str) -> bool {
    HEADING.is_match(head) || FRAME.is_match(head) || SUMMARY.is_match(head)
}

impl Stacks {
    /// Says whether the line is part of a report.
    pub fn read(&mut self, line: &str, report: &mut Report) -> bool {
        // A page's spaces may not break.
        let line = line.replace(['\u{a0}', '\t'], " ");
        if let Some((_, [kind])) = HEADING.captures(&line).map(|found| found.extract()) {
            *self = Self { kind: kind.to_owned(), ..Self::default() };
        } else if let Some((_, [number, text])) = FRAME.captures(&line).map(|found| found.extract())
        {
            if number == "0" && self.frames > 0 {
                self.begin(Stack::Other);
            }
            self.frames += 1;
            if let Some((function, file, line)) = place_of_frame(text) {
                self.add(function, file, line, report);
            }
        } else if let Some((_, [kind, text])) = SUMMARY.captures(&line).map(|found| found.extract())
        {
            if let Some((file, line)) = place(text).filter(|_| !self.has_crash) {
                *self = Self { kind: kind.to_owned(), ..Self::default() };
                self.add("", file, line, report);
            }
            self.begin(Stack::Other);
        } else if line.contains(" by thread ") && line.ends_with("here:") {
            self.begin(if line.contains("freed by") { Stack::Free } else { Stack::Allocation });
        } else {
            return false;
        }
        self.is_seen = true;
        true
    }

    /// UBSan names its line as a compiler would, and the stack may follow.
    pub fn begin_at(&mut self, file: &str, line: u32, message: &str, report: &mut Report) {
        report.add(SANITIZER_TOOL, file, line, CRASH_RULE, message);
        *self =
            Self { kind: message.to_owned(), has_crash: true, is_seen: true, ..Self::default() };
    }

    fn begin(&mut self, stack: Stack) {
        (self.stack, self.frames, self.own_frames) = (stack, 0, 0);
    }

    fn add(&mut self, function: &str, file: &str, line: u32, report: &mut Report) {
        let is_runtime =
            ["__interceptor_", "__asan_", "__sanitizer", "fuzzer::", "__libc_", "__GI_"];
        let place = Place { file: Some(file.replace('\\', "/")), line: Some(line), function: None };
        if is_in_library(&place) || is_runtime.iter().any(|start| function.starts_with(start)) {
            return;
        }
        self.own_frames += 1;
        let (rule, what, most) = match self.stack {
            Stack::Crash if !self.has_crash => (CRASH_RULE, "", 1),
            Stack::Crash if self.own_frames == 1 => return,
            Stack::Crash => ("caller", "a caller of the ", MOST_CRASH_FRAMES),
            Stack::Free => ("free", "frees the memory of the ", MOST_OTHER_FRAMES),
            Stack::Allocation => ("allocation", "allocates the memory of the ", MOST_OTHER_FRAMES),
            Stack::Other => return,
        };
        self.has_crash |= rule == CRASH_RULE;
        if self.own_frames <= most {
            let kind = if self.kind.is_empty() { "crash" } else { &self.kind };
            report.add(SANITIZER_TOOL, file, line, rule, &format!("{what}{kind}"));
        }
    }
}

fn place(text: &str) -> Option<(&str, u32)> {
    let (_, [before, line]) = PLACE.captures(text)?.extract();
    Some((before, line.parse().ok()?))
}

/// The function, the file and the line. Both of the first two may have spaces.
fn place_of_frame(text: &str) -> Option<(&str, &str, u32)> {
    let (both, line) = place(text)?;
    let rooted = ROOTED_PATH.find(both).map(|found| found.start());
    let space = rooted.or(both.rfind(") ").map(|at| at + 1)).or(both.find(' '));
    let (function, file) = both.split_at(space.unwrap_or(0));
    Some((function, file.trim().trim_start_matches("const ").trim_start_matches("at "), line))
}
