//! Finds the crashes that are bound to replay alike. A replay takes milliseconds, and the worker
//! tells a crash's kind and stack in microseconds.

use super::inputs::{Input, Source};
use crate::{
    error::Result,
    execute::Standalone,
    layout,
    program::Binary,
    steer::{Batch, Ending, Origin},
    toolchain::{LARGEST_INPUT, Lengths},
};
use std::collections::BTreeMap;

const IN_A_BATCH: usize = 64;

/// Sets of `numbers`, all of which are inputs of the source. Any input may be in none.
pub(super) fn sets(
    source: &Source,
    inputs: &[Input],
    numbers: &[usize],
    give_up: impl Fn() -> bool,
) -> Result<Vec<Vec<usize>>> {
    let mut record = (*source.examiner.runner.record).clone();
    let binary = Binary::read(&record.executable(), &[])?;
    let fits =
        |&&at: &&usize| (record.shortest_input.max(1)..=LARGEST_INPUT).contains(&inputs[at].length);
    let numbers =
        Vec::from_iter(numbers.iter().filter(fits).copied().filter(|_| binary.has_worker));
    let limit = record.hang_limit;
    record.environment.insert(layout::SIGNATURES_VARIABLE.into(), "1".into());
    let (mut program, mut rest) = (Standalone::new(record, &binary)?, &numbers[..]);
    let mut sets = BTreeMap::<u64, Vec<usize>>::new();
    while !rest.is_empty() && !give_up() {
        let mut batch = Batch::new(Lengths { least: 1, greatest: LARGEST_INPUT });
        batch.limit = limit;
        while batch.len() < rest.len().min(IN_A_BATCH) && !batch.is_full() {
            batch.push(&inputs[rest[batch.len()]].content()?, Origin::default());
        }
        let runs = &program.run(&batch)?.runs;
        for (run, &at) in runs.iter().zip(rest) {
            if let Ending::Crashed(signature @ 1..) = run.ending {
                sets.entry(signature).or_default().push(at);
            }
        }
        rest = &rest[runs.len()..];
    }
    Ok(sets.into_values().collect())
}
