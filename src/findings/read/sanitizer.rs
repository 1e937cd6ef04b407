//! The report of a crash, by a sanitizer, gdb, lldb or Valgrind, among the other lines of a log or
//! of a bug tracker's page.

use super::{Report, names, text::shortened};
use crate::{
    files::base_name,
    findings::{
        SANITIZER_TOOL,
        stacks::{CrashStack, ReportedFrame},
    },
    source::is_of_a_runtime,
};
use once_cell::sync::Lazy;
use regex::Regex;

/// Of the frames outside the run-time libraries, in each stack.
const MOST_CRASH_FRAMES: usize = 64;
const MOST_OTHER_FRAMES: usize = 3;
/// gdb folds a long frame at the terminal's width.
const MOST_FOLDS: usize = 16;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// With the kind of the crash.
static HEADING: Lazy<Regex> = Lazy::new(|| {
    pattern(concat!(
        r"(?:ERROR|WARNING): [A-Za-z]+Sanitizer:? *([^ :]*)|(?:received|with) signal (SIG[A-Z]+),|",
        r"==[0-9]+== (Invalid \w+|Conditional jump|Use of uninitialised value|Syscall param|",
        r"Mismatched free|Source and destination overlap|Process terminating|Jump to the invalid)"
    ))
});
/// A debugger gives an innermost or inlined frame no address, and puts its arguments in brackets.
static FRAME: Lazy<Regex> = Lazy::new(|| {
    pattern(
        r"#([0-9]+):? +0x[0-9a-fA-F]+ +(?:in )?(.*)|(?:^|[ >])#([0-9]+) +([A-Za-z_(].* \((?:$|\)|\w+=).*)",
    )
});
/// The function, the file and the line.
static OF_A_DEBUGGER: Lazy<Regex> = Lazy::new(|| {
    pattern(r"^(?:\S*`)?(.*?)(?: ?\(.*\))? +at ([^\x22()]+?):([0-9]+)(?::[0-9]+)?(?: |$)")
});
static OF_VALGRIND: Lazy<Regex> = Lazy::new(|| pattern(r"== +(at|by) 0x[0-9A-Fa-f]+: (.*)"));
static IN_BRACKETS: Lazy<Regex> = Lazy::new(|| pattern(r"^(.*) \(([^()]+):([0-9]+)\)$"));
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
    crash: CrashStack,
    stack: Stack,
    /// So far, in that stack: all frames, and those outside the run-time libraries.
    frames: usize,
    own_frames: usize,
    /// The lines so far of a frame that has named no place yet.
    folded: Vec<String>,
    /// Whether anything has looked like such a report.
    pub is_seen: bool,
}

pub fn recognises(head: &str) -> bool {
    [&HEADING, &FRAME, &SUMMARY, &OF_VALGRIND].iter().any(|each| each.is_match(head))
}

impl Stacks {
    /// Says whether the line is part of a report.
    pub fn read(&mut self, line: &str, report: &mut Report) -> bool {
        // A page's spaces may not break.
        let line = line.replace(['\u{a0}', '\t'], " ");
        let mut folded = std::mem::take(&mut self.folded);
        let groups = |pattern: &Regex| -> Option<Vec<&str>> {
            Some(pattern.captures(&line)?.iter().flatten().skip(1).map(|it| it.as_str()).collect())
        };
        if let Some([kind]) = groups(&HEADING).as_deref() {
            self.begin_crash(kind, report);
        } else if let Some(&[number, text]) = groups(&FRAME).as_deref() {
            self.count_frame(number == "0");
            match place_of_frame(text) {
                Some(place) => self.add(place, report),
                None => self.folded.push(text.to_owned()),
            }
        } else if let Some(&[word, text]) = groups(&OF_VALGRIND).as_deref() {
            self.count_frame(word == "at");
            place_in(&IN_BRACKETS, text).into_iter().for_each(|place| self.add(place, report));
        } else if let Some(&[kind, text]) = groups(&SUMMARY).as_deref() {
            if let Some((file, line)) = place(text).filter(|_| self.crash.frames.is_empty()) {
                self.begin_crash(kind, report);
                self.add(("", file, line), report);
            }
            self.begin(Stack::Other);
        } else if (line.contains(" by thread ") && line.ends_with("here:"))
            || (line.contains("==  ") && (line.ends_with("free'd") || line.contains("alloc'd")))
        {
            let is_free = line.contains("freed by") || line.ends_with("free'd");
            self.begin(if is_free { Stack::Free } else { Stack::Allocation });
        } else if line.contains(" in loss record ") {
            self.begin(Stack::Other);
        } else {
            folded.extend(
                (1..MOST_FOLDS)
                    .contains(&folded.len())
                    .then(|| line.trim_start_matches(['>', ' ']).to_owned()),
            );
            match place_in(&OF_A_DEBUGGER, &folded.join(" ")) {
                Some(place) => self.add(place, report),
                None => self.folded = folded,
            }
            return false;
        }
        self.is_seen = true;
        true
    }

    /// UBSan names its line as a compiler would, and the stack may follow.
    pub fn begin_at(&mut self, file: &str, line: u32, message: &str, report: &mut Report) {
        self.begin_crash(message, report);
        self.add(("", file, line), report);
    }

    pub fn finish(&mut self, report: &mut Report) {
        let mut crash = std::mem::take(&mut self.crash);
        if !crash.frames.is_empty() {
            crash.kind = Some(crash.kind).filter(|kind| !kind.is_empty()).unwrap_or("crash".into());
            report.ran(SANITIZER_TOOL);
            report.findings.list.extend(crash.findings());
            report.findings.stacks.push(crash);
        }
    }

    fn begin_crash(&mut self, kind: &str, report: &mut Report) {
        self.finish(report);
        (self.crash.kind, self.is_seen) = (shortened(kind), true);
        self.begin(Stack::Crash);
    }

    fn begin(&mut self, stack: Stack) {
        (self.stack, self.frames, self.own_frames) = (stack, 0, 0);
    }

    fn count_frame(&mut self, is_innermost: bool) {
        if is_innermost && self.frames > 0 {
            self.begin(Stack::Other);
        }
        self.frames += 1;
    }

    fn add(&mut self, (function, file, line): (&str, &str, u32), report: &mut Report) {
        let is_runtime =
            ["__interceptor_", "__asan_", "__sanitizer", "fuzzer::", "__libc_", "__GI_"];
        let file = names::path(file);
        if is_of_a_runtime(&file)
            || is_runtime.iter().any(|start| function.starts_with(start))
            || base_name(&file).starts_with("vg_replace_")
        {
            return;
        }
        self.own_frames += 1;
        let (rule, what) = match self.stack {
            Stack::Free => ("free", "frees"),
            Stack::Allocation => ("allocation", "allocates"),
            Stack::Other => return,
            Stack::Crash => {
                let frames = &mut self.crash.frames;
                // UBSan's line, which is the first frame again.
                let is_repeat = matches!(&frames[..], [first] if first.function.is_empty()
                    && (base_name(&first.file), first.line) == (base_name(&file), line));
                if !is_repeat && frames.len() < MOST_CRASH_FRAMES {
                    frames.push(ReportedFrame { function: function.to_owned(), file, line });
                }
                return;
            }
        };
        if self.own_frames <= MOST_OTHER_FRAMES {
            let kind = if self.crash.kind.is_empty() { "crash" } else { &self.crash.kind };
            report.add(
                SANITIZER_TOOL,
                &file,
                line,
                rule,
                &format!("{what} the memory of the {kind}"),
            );
        }
    }
}

fn place(text: &str) -> Option<(&str, u32)> {
    let (_, [before, line]) = PLACE.captures(text)?.extract();
    Some((before, line.parse().ok()?))
}

fn place_in<'a>(pattern: &Regex, text: &'a str) -> Option<(&'a str, &'a str, u32)> {
    let (_, [function, file, line]) = pattern.captures(text)?.extract();
    Some((function, file, line.parse().ok()?))
}

/// The function, the file and the line. Both of the first two may have spaces.
fn place_of_frame(text: &str) -> Option<(&str, &str, u32)> {
    // A debugger shows the arguments, whose text may look like a place.
    static ARGUMENTS: Lazy<Regex> = Lazy::new(|| pattern(r"\(\w+=|\) at |`"));
    if let Some(found) = place_in(&OF_A_DEBUGGER, text).filter(|_| ARGUMENTS.is_match(text)) {
        return Some(found);
    }
    let (both, line) = place(text).filter(|(before, _)| !before.contains("=0x"))?;
    let rooted = ROOTED_PATH.find(both).map(|found| found.start());
    let space = rooted.or(both.rfind(") ").map(|at| at + 1)).or(both.find(' '));
    let (function, file) = both.split_at(space.unwrap_or(0));
    Some((function, file.trim().trim_start_matches("const ").trim_start_matches("at "), line))
}
