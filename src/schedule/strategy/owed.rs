//! The paper's exploration within functions, which leaves the choice to the fuzzer. It only makes
//! up for the turns that steering took from the fuzzer's entries.

use super::{Config, Context, Job, Offer, ProgramView, Stage, Strategy};
use crate::schedule::{
    Mechanism,
    job::{Budget, USUAL_MUTANTS},
};
use std::time::Duration;

struct Owed;

pub(super) fn build(config: Config, _: &ProgramView, _: Duration) -> Option<Box<dyn Strategy>> {
    (!config.mechanisms.has(Mechanism::FreshSeeds)).then(|| Box::new(Owed) as _)
}

impl Strategy for Owed {
    fn stage(&self) -> Stage {
        Stage::ExploreWithinFunctions
    }

    fn next(&mut self, context: &mut Context) -> Offer {
        // The fuzzer's present entry is about to get its own turn.
        context.seeds.mark_entry_fuzzed();
        let budget = Budget::of(USUAL_MUTANTS, context.lengths.exploring_turn);
        match context.seeds.take_owed() {
            None if context.seeds.may_have_new_entries() => Offer::Wait,
            owed => owed.map(|seed| Job::exploring(seed, budget)).into(),
        }
    }
}
