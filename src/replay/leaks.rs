//! Reads LeakSanitizer's report, and says which of many inputs has leaked where.

use super::{
    Address,
    symptom::{pattern, stacks},
    trace::Trace,
};
use once_cell::sync::Lazy;
use regex::{Captures, Regex};
use std::collections::{BTreeMap, BTreeSet};

/// A leak is known again by this many frames: the allocator's, and its nearest callers'.
pub(crate) const LEAK_FRAMES: usize = 6;
static HEADING: Lazy<Regex> = Lazy::new(|| pattern(r"(Direct|Indirect) leak of (\d+) byte"));

/// All blocks that one stack allocated, and that are lost in one way.
pub(super) struct Leak<'a> {
    /// No other lost block points to them.
    is_direct: bool,
    pub bytes: &'a str,
    /// With the stack, and with the blocks' addresses if those were asked for.
    pub report: &'a str,
}

/// A leak in a process of many inputs.
pub(crate) struct Traced {
    /// Its first [`LEAK_FRAMES`], or as many as are the harness's and its callees'.
    pub stack: Vec<Address>,
    /// The inputs that allocated its blocks. None stands for any other origin, or an unknown one.
    pub inputs: BTreeSet<Option<usize>>,
    /// Its blocks hang on a ring. In another run, another of that ring's stacks may stand for it.
    pub is_ring: bool,
}

/// For a process of many inputs. No stack can be unwound past a bundle's call of the harness, so
/// its last frame is either that call or one too many.
pub(super) fn options_for_many() -> String {
    format!("report_objects=1:max_leaks=0:malloc_context_size={}", LEAK_FRAMES + 1)
}

fn all_in<'a>(log: &'a str) -> Vec<Leak<'a>> {
    let leak = |(heading, report): (Captures<'a>, _)| {
        let (_, [kind, bytes]) = heading.extract();
        Leak { is_direct: kind == "Direct", bytes, report }
    };
    HEADING.captures_iter(log).zip(HEADING.split(log).skip(1)).map(leak).collect()
}

/// Indirect leaks follow from the direct ones, unless they form a ring.
fn keep_telling<T>(of_one_input: &mut Vec<T>, is_direct: impl Fn(&T) -> bool) {
    match of_one_input.iter().any(&is_direct) {
        true => of_one_input.retain(is_direct),
        false => of_one_input.truncate(1),
    }
}

pub(super) fn of_one_input(log: &str) -> Vec<Leak<'_>> {
    let mut leaks = all_in(log);
    keep_telling(&mut leaks, |leak| leak.is_direct);
    leaks
}

/// None if some may be missing from the report.
pub(super) fn of_many_inputs(trace: &Trace) -> Option<Vec<Traced>> {
    let logs = || trace.other_logs.iter().chain([&trace.log]);
    let is_cut = |log: &String| {
        log.contains("Too many leaks!") || (HEADING.is_match(log) && !log.contains("SUMMARY: "))
    };
    if logs().any(is_cut) {
        return None;
    }
    let of_children = trace.other_logs.iter().flat_map(|log| traced_in(log, |_| None));
    let owner = |block| trace.account.as_ref()?.owners.get(&block).copied();
    Some(of_children.chain(traced_in(&trace.log, owner)).collect())
}

fn traced_in(log: &str, owner: impl Fn(u64) -> Option<usize>) -> Vec<Traced> {
    let (leaks, mut by_input) = (all_in(log), BTreeMap::<_, Vec<usize>>::new());
    for (number, leak) in leaks.iter().enumerate() {
        let blocks =
            leak.report.lines().filter_map(|line| line.strip_prefix("0x")?.split(' ').next());
        let mut inputs =
            BTreeSet::from_iter(blocks.map(|it| owner(u64::from_str_radix(it, 16).ok()?)));
        inputs.extend(inputs.is_empty().then_some(None));
        inputs.into_iter().for_each(|input| by_input.entry(input).or_default().push(number));
    }
    let mut by_leak = BTreeMap::<_, BTreeSet<_>>::new();
    for (input, mut own) in by_input {
        keep_telling(&mut own, |&number| leaks[number].is_direct);
        own.into_iter().for_each(|number| _ = by_leak.entry(number).or_default().insert(input));
    }
    let traced = |(number, inputs): (usize, _)| {
        let mut stack = stacks(leaks[number].report).next().unwrap_or_default();
        stack.pop();
        Traced { stack, inputs, is_ring: !leaks[number].is_direct }
    };
    by_leak.into_iter().map(traced).collect()
}
