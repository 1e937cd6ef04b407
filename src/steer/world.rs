//! What all tasks may see and change.

use super::{
    Batch, Config, Corpus, Editor, Knowledge, Mechanism, NegativeFeedback, Origin, Policy,
    ProgramView, Role, SeedId, SiteEvent, Stage, Targets, Work, attention::Attention, news::News,
    sieve::Sieve,
};
use crate::{analysis::Effort, program::SiteId};
use std::time::Duration;

/// A batch of blind mutants is made to take about this long.
const BATCH_TIME: Duration = Duration::from_millis(2);
const FEWEST_MUTANTS: usize = 4;
/// A mutant may take so many times as long as its seed, and a little more.
const PATIENCE: u32 = 5;
const LEAST_LIMIT: Duration = Duration::from_micros(200);
/// With all tools agreed, a flagged target first weighs this many times another.
const FLAGGED_WEIGHT: f64 = 16.0;
/// A claim outlasts the work that it covers by this much.
const CLAIM_SLACK: Duration = Duration::from_secs(5);

pub struct World {
    pub config: Config,
    pub corpus: Corpus,
    pub targets: Targets,
    pub knowledge: Box<dyn Knowledge>,
    pub editor: Editor,
    pub random: fastrand::Rng,
    /// The time since the campaign began.
    pub now: Duration,
    pub stage: Stage,
    /// Completed rounds of exploitation and feedback, or SASTFuzz's intervals.
    pub rounds: u64,
    /// The program has gauges, and can log what it compares.
    pub has_gauges: bool,
    /// The seed of the latest blind mutants.
    pub last_seed: Option<SeedId>,
    /// Likewise, of those that were for targets.
    pub last_exploited: Option<SeedId>,
    /// By target: the policy's weight, as findings raise it.
    weights: Vec<f32>,
    /// They take in all evidence up to the end of the last round.
    pub are_weights_current: bool,
    pub(super) has_fresh_finding: bool,
    pub(super) attention: Attention,
    pub(super) sieve: Sieve,
    /// For every task to hear, once the present one has done.
    pub(super) news: Vec<News>,
    mutant: Vec<u8>,
}

impl World {
    pub fn new(
        config: Config,
        program: &ProgramView,
        knowledge: Box<dyn Knowledge>,
        mut random: fastrand::Rng,
        now: Duration,
    ) -> Self {
        Self {
            config,
            corpus: Corpus::default(),
            targets: Targets::new(program, config.policy == Policy::Bayes),
            knowledge,
            editor: Editor::new(config, random.fork()),
            random,
            now,
            stage: Stage::ExploreWithinFunctions,
            rounds: 0,
            has_gauges: false,
            last_seed: None,
            last_exploited: None,
            weights: vec![1.0; program.site_count + program.flags.len()],
            are_weights_current: false,
            has_fresh_finding: false,
            attention: Attention::default(),
            sieve: Sieve::default(),
            news: Vec::new(),
            mutant: Vec::new(),
        }
    }

    /// Fills the batch with blind mutants of the seed.
    pub fn mutate(&mut self, id: SeedId, work: Work, batch: &mut Batch) {
        let (seed, count) = (&self.corpus[id], self.batch_length(id));
        self.editor.review(matches!(
            work,
            Work::Exploiting | Work::Closing | Work::Relatives | Work::Varying
        ));
        while batch.len() < count && !batch.is_full() {
            let tactic = Some(self.editor.mutate(seed, &self.corpus, &mut self.mutant));
            batch.push(&self.mutant, Origin { tactic, ..Origin::of(work, Some(id)) });
        }
        batch.limit = self.limit_for(id);
        if seed.role != Role::Private {
            self.last_seed = Some(id);
        }
        if work == Work::Exploiting {
            self.last_exploited = Some(id);
        }
    }

    pub fn batch_length(&self, id: SeedId) -> usize {
        (BATCH_TIME.div_duration_f32(self.corpus[id].run_time) as usize).max(FEWEST_MUTANTS)
    }

    /// Of one run of the seed's mutants.
    pub fn limit_for(&self, id: SeedId) -> Duration {
        let limit = usual_limit(self.corpus[id].run_time);
        let most = self.config.hang_limit;
        if self.config.has(Mechanism::Charges) { limit.min(most) } else { most }
    }

    /// Makes a seed, for all tasks, of an input in which AFL++ would see nothing new.
    pub fn keep(&mut self, input: &[u8], origin: Origin, run_time: Duration) {
        let seed = self.corpus.add(input, Role::Kept, origin, run_time);
        self.make_ready(seed, true);
    }

    /// The seed will not change any more.
    pub(super) fn make_ready(&mut self, seed: SeedId, is_important: bool) {
        self.corpus.make_common(seed);
        self.corpus[seed].awaits_survey = true;
        self.news.push(News::Ready { seed, is_important });
    }

    pub fn weight(&self, target: SiteId) -> f32 {
        self.weights[target.index()]
    }

    pub fn round_length(&self) -> Duration {
        self.config.lengths.round(self.now)
    }

    /// Whether it is the findings' turn.
    pub fn is_aiming(&self) -> bool {
        self.attention.is_aiming() || self.knowledge.puts_findings_first()
    }

    /// Whether it is being aimed at, is reached, and has neither been triggered nor begun to fade.
    pub fn is_fresh_finding(&self, target: SiteId) -> bool {
        self.targets.scores().contains_key(&target)
            && self.is_aiming()
            && self.targets.fastest_seed(target).is_some()
            && self.knowledge.evidence(target) != Some(true)
            && self.failures(target) == 0
    }

    /// Whether no evidence rules it out.
    pub fn allows(&self, target: SiteId) -> bool {
        let retries = self.config.has(Mechanism::SoftFailure)
            && self.config.negative_feedback == NegativeFeedback::Clear;
        self.knowledge.evidence(target).is_none_or(|is_triggered| !is_triggered && retries)
    }

    /// The paper's Algorithm 3: the heaviest targets that seeds reach and no other instance is
    /// working on, best first, with ties at random. Fresh findings are always among them.
    pub fn choose_targets(&mut self) -> Vec<SiteId> {
        let is_open = |&target: &SiteId| {
            self.targets.fastest_seed(target).is_some()
                && self.weight(target) > 0.0
                && self.allows(target)
                && !self.knowledge.is_claimed(target)
        };
        let mut chosen: Vec<_> = self.targets.ids().filter(is_open).collect();
        self.random.shuffle(&mut chosen);
        chosen.sort_by(|&left, &right| self.weight(right).total_cmp(&self.weight(left)));
        let rest = chosen.split_off(self.targets.quarter().min(chosen.len()));
        chosen.extend(rest.into_iter().filter(|&target| self.is_fresh_finding(target)));
        chosen
    }

    /// Says whether no other instance is working on it.
    pub fn claim(&mut self, target: SiteId, lease: Duration) -> bool {
        self.knowledge.claim(target, lease + CLAIM_SLACK)
    }

    /// The paper's Algorithm 4: the target has survived its budget.
    pub fn tried(&mut self, target: SiteId, mutants: u32) {
        let failed = self.config.policy == Policy::Bayes;
        self.knowledge.learn(target, SiteEvent::Tried { mutants, failed });
    }

    /// The paper's Algorithm 5.
    pub fn clear_failures(&mut self) {
        if self.config.negative_feedback == NegativeFeedback::Clear {
            self.knowledge.clear_failures();
            self.are_weights_current = false;
        }
    }

    pub fn end_round(&mut self) {
        self.rounds += 1;
        self.targets.tell_effort(&mut *self.knowledge);
        self.are_weights_current = false;
    }

    /// Says whether it could. While inference is catching up, the last weights serve.
    pub(super) fn reweigh(&mut self) -> bool {
        if !self.are_weights_current {
            self.knowledge.update();
        }
        let Some(mut weights) =
            self.config.policy.weigh(&self.targets, &mut *self.knowledge, &mut self.random)
        else {
            return false;
        };
        weights.resize(self.weights.len(), 0.0);
        let mut best = f32::MIN_POSITIVE;
        for (target, weight) in self.targets.ids().zip(&mut weights) {
            if self.targets.fastest_seed(target).is_some() {
                *weight *= f32::from(self.allows(target));
                best = best.max(*weight);
            }
        }
        for (&target, &score) in self.targets.scores() {
            let weight = &mut weights[target.index()];
            *weight = self.emphasised(target, score, (*weight).into(), best.into()) as f32;
        }
        self.has_fresh_finding =
            self.targets.scores().keys().any(|&target| self.is_fresh_finding(target));
        (self.weights, self.are_weights_current) = (weights, true);
        true
    }

    /// Until work that came to it has failed, a finding is at least as good as the `best` site.
    fn emphasised(&self, target: SiteId, score: f64, mut weight: f64, best: f64) -> f64 {
        let fading = 1.0 + f64::from(self.failures(target));
        let factor = 1.0 + (FLAGGED_WEIGHT - 1.0) * score / fading;
        // A flagged block without sites has no probability.
        if self.targets.flag_of(target).is_some() {
            weight = best / fading;
        }
        match self.is_aiming() {
            // The network has raised it so far that a few findings would still take half the time.
            false => weight / factor,
            true if self.is_fresh_finding(target) => weight.max(best * score) * factor,
            true => weight * factor,
        }
    }

    fn failures(&self, target: SiteId) -> u32 {
        let (attempts, executions) =
            (self.knowledge.attempts(target), self.targets.executions(target));
        Effort { attempts, executions }.failures()
    }
}

/// For the mutants of a seed that takes so long.
pub fn usual_limit(run_time: Duration) -> Duration {
    PATIENCE * run_time + LEAST_LIMIT
}
