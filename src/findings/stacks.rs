//! The stack of a reported crash. Its first frame that the program has is the target.

use super::{CRASH_RULE, Finding, Findings, SANITIZER_TOOL, closest_files};
use crate::program::Program;

/// The target, and its callers.
const MOST_FRAMES: usize = 8;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CrashStack {
    pub(super) kind: String,
    /// Innermost first.
    pub(super) frames: Vec<ReportedFrame>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct ReportedFrame {
    /// Empty if it is not known.
    pub function: String,
    pub file: String,
    pub line: u32,
}

impl CrashStack {
    pub(super) fn findings(&self) -> impl Iterator<Item = Finding> {
        self.frames.iter().take(MOST_FRAMES).enumerate().map(|(depth, frame)| Finding {
            file: frame.file.clone(),
            line: frame.line,
            tool: SANITIZER_TOOL.into(),
            rule: if depth == 0 { CRASH_RULE } else { "caller" }.into(),
            message: format!("{}{}", if depth == 0 { "" } else { "a caller of the " }, self.kind),
        })
    }
}

impl ReportedFrame {
    /// Another library may have a file of the same name, but hardly the function too.
    fn is_in(&self, program: &Program) -> bool {
        let head =
            self.function.split(['(', '<']).find(|part| !part.is_empty()).unwrap_or_default();
        let name = head.trim_end().rsplit([':', ' ']).next().unwrap_or_default();
        closest_files(&self.file, &program.lines).into_iter().any(|file| {
            let (path, code) = (program.lines.path(file), program.lines.code(file));
            let mut sites = program.sites().map(|(_, site)| site).filter(|site| site.file == path);
            let is_its_own = |site: &crate::program::Site| site.function.contains(name);
            let (named, others): (Vec<_>, Vec<_>) = sites.by_ref().partition(is_its_own);
            let is_in_another = others.iter().any(|site| site.line == self.line);
            let is_past_end = code.last().is_none_or(|last| last.line < self.line);
            !named.is_empty() || !(is_in_another || is_past_end)
        })
    }
}

impl Findings {
    /// Takes the frames of other libraries off the top of each stack.
    pub(super) fn aim_at_own_frames(&mut self, program: &Program) {
        let mut stacks = std::mem::take(&mut self.stacks);
        stacks.iter().flat_map(CrashStack::findings).for_each(|it| _ = self.list.remove(&it));
        for stack in &mut stacks {
            let first = stack.frames.iter().position(|frame| frame.is_in(program));
            stack.frames.drain(..first.unwrap_or(0));
            self.list.extend(stack.findings());
        }
    }
}
