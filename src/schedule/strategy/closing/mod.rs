//! Closes in on the bounds of the likeliest sites. Each seed runs once with every gauge on, which
//! shows where there is room to lose. The ranking then hands out what is scarce: the gauges that
//! stay on, the inputs that are kept, and the solver's runs.

mod chase;

use super::{
    Config, Context, Event, Job, MeasuredSeed, Offer, Outcome, ProgramView, SeedId, Stage,
    Strategy, Target,
};
use crate::{
    analysis::signs_of,
    program::{Bound, Gauged, Headroom, SiteId},
    schedule::{
        Objective, SiteMechanism,
        job::{LOOK, SOLVING_TURN},
        policy::Policy,
    },
};
use chase::Chase;
use std::{collections::HashMap, time::Duration};

const MOST_WATCHED: usize = 64;
/// The watched bounds are chosen again after so many jobs.
const JOBS_IN_WATCH: u32 = 16;
const IF_ASIDE: f64 = 0.125;

/// How near a site has come, and with which input.
pub(crate) struct Approach {
    pub bound: Bound,
    pub headroom: Headroom,
    pub seed: SeedId,
    /// Whether inputs have left it different room.
    pub varies: bool,
}

pub(in crate::schedule) struct Closing {
    policy: Box<dyn Policy>,
    keeps_closest: bool,
    has_gauges: bool,
    /// The newest last.
    unsurveyed: Vec<SeedId>,
    /// How much longer surveys have taken than all other jobs, in seconds.
    survey_lead: f64,
    chases: HashMap<Bound, Chase>,
    /// Of each kept input: the bounds that it is the closest to.
    uses: HashMap<SeedId, u32>,
    weights: HashMap<SiteId, f64>,
    next_weighing: Duration,
    watched: Vec<Bound>,
    has_fresh_bound: bool,
    has_fresh_finding: bool,
    /// Whether the last job was for another site than a fresh finding's.
    is_aside: bool,
    jobs_left: u32,
}

pub(super) fn build(config: Config, _: &ProgramView, _: Duration) -> Option<Box<dyn Strategy>> {
    let is_wanted =
        config.policy.has_targets() && config.mechanisms.allows(SiteMechanism::Headroom);
    Some(Box::new(Closing {
        policy: config.policy.build().filter(|_| is_wanted)?,
        keeps_closest: config.mechanisms.allows(SiteMechanism::Closest),
        has_gauges: false,
        unsurveyed: Vec::new(),
        survey_lead: 0.0,
        chases: HashMap::new(),
        uses: HashMap::new(),
        weights: HashMap::new(),
        next_weighing: Duration::ZERO,
        watched: Vec::new(),
        has_fresh_bound: false,
        has_fresh_finding: false,
        is_aside: false,
        jobs_left: 0,
    }))
}

impl Strategy for Closing {
    fn stage(&self) -> Stage {
        Stage::Exploit
    }

    /// The first solving at a bound pays best, so it does not wait for exploring to end.
    fn is_guest_in(&self, _: Stage) -> bool {
        self.has_fresh_bound || !self.unsurveyed.is_empty()
    }

    /// A flagged line may have no room to lose, and other strategies then need the time.
    fn urgency(&self) -> f64 {
        if self.is_aside { IF_ASIDE } else { 1.0 }
    }

    fn on_seed(&mut self, seed: &MeasuredSeed, _: &mut Context) {
        self.unsurveyed.push(seed.id);
    }

    fn next(&mut self, context: &mut Context) -> Offer {
        if !self.has_gauges {
            return Offer::Dry;
        }
        let is_survey_due = self.survey_lead <= 0.0 && !self.unsurveyed.is_empty();
        let job = if is_survey_due { None } else { self.next_chase(context) };
        let survey = || {
            let seed = self.unsurveyed.pop()?;
            self.is_aside = false;
            Some(Job { seed, targets: Vec::new(), objective: Objective::Survey, budget: LOOK })
        };
        job.or_else(survey).into()
    }

    fn on_outcome(&mut self, job: &Job, outcome: &Outcome, _: &mut Context) {
        let seconds = outcome.time.as_secs_f64();
        if let Objective::Close(bound) = job.objective {
            self.chases.entry(bound).and_modify(|chase| chase.charge(outcome.cost));
            self.survey_lead -= seconds;
        } else {
            self.survey_lead += seconds;
            self.unsurveyed.extend(Some(job.seed).filter(|_| !outcome.is_complete));
        }
    }

    fn on_event(&mut self, event: Event, _: &mut Context) {
        match event {
            Event::HasGauges => self.has_gauges = true,
            Event::Surveyed(seed, readings) => {
                for &(bound, Headroom { room, .. }) in readings {
                    self.chases
                        .entry(bound)
                        .or_insert_with(|| Chase::new(room))
                        .add_lead(room, seed);
                }
            }
            Event::Kept { seed, length, readings } => self.take_in(seed, length, readings),
            Event::Triggered(site) => _ = self.weights.remove(&site),
            Event::Lost(seed) => {
                self.uses.remove(&seed);
                self.unsurveyed.retain(|&each| each != seed);
                self.chases.values_mut().for_each(|chase| chase.forget(seed));
            }
            _ => {}
        }
    }

    fn wants(&self, readings: &[Gauged], length: usize) -> bool {
        let beats = |&(bound, seen): &Gauged| {
            self.chases.get(&bound).is_some_and(|chase| chase.wants(seen, length))
        };
        self.keeps_closest && readings.iter().any(beats)
    }

    fn needs(&self, seed: SeedId) -> bool {
        self.uses.get(&seed).is_some_and(|&uses| uses > 0)
    }
}

impl Closing {
    pub fn approaches(&self) -> impl Iterator<Item = Approach> {
        self.chases.iter().filter_map(|(&bound, chase)| {
            let (headroom, seed) = chase.closest?;
            Some(Approach { bound, headroom, seed, varies: chase.varies })
        })
    }

    fn next_chase(&mut self, context: &mut Context) -> Option<Job> {
        if context.now >= self.next_weighing {
            self.weigh(context);
        }
        if self.jobs_left == 0 {
            self.choose_watched();
        }
        self.jobs_left -= 1;
        let ranked = self.watched.iter().map(|&bound| (self.priority(bound), bound));
        let (_, bound) = ranked.filter(|&(priority, _)| priority > 0).max()?;
        let seed = self.chases.get_mut(&bound)?.take_seed()?;
        self.is_aside =
            self.has_fresh_finding && !context.is_fresh_finding(Target::Site(bound.site));
        let targets = self.watched.iter().map(|bound| Target::Site(bound.site)).collect();
        Some(Job { seed, targets, objective: Objective::Close(bound), budget: SOLVING_TURN })
    }

    /// While inference is catching up, the last weights serve.
    fn weigh(&mut self, context: &mut Context) {
        self.has_fresh_finding = context.has_fresh_finding();
        if context.config.mechanisms.allows(SiteMechanism::GaugeEvidence) {
            let observed =
                self.chases.iter().filter_map(|(&bound, chase)| Some((bound, chase.observed()?)));
            signs_of(observed).for_each(|(site, sign)| context.knowledge.take_sign(site, sign));
        }
        let mut sites: Vec<_> = self.chases.keys().map(|bound| bound.site).collect();
        sites.sort_unstable();
        sites.dedup();
        sites.retain(|&site| context.allows(Target::Site(site)));
        context.random.shuffle(&mut sites);
        let weights = self.policy.weigh(sites, &context.targets, &mut context.knowledge);
        let pause = context.lengths.round / if weights.is_some() { 6 } else { 60 };
        self.next_weighing = context.now + pause;
        if let Some(weights) = weights {
            let best = weights.iter().map(|&(_, weight)| weight).fold(0.0, f64::max);
            let emphasised =
                |(site, weight)| (site, context.emphasised(Target::Site(site), weight, best));
            (self.weights, self.jobs_left) = (weights.into_iter().map(emphasised).collect(), 0);
        }
    }

    fn choose_watched(&mut self) {
        let ranked = self.chases.keys().map(|&bound| (self.priority(bound), bound));
        let mut ranked: Vec<_> = ranked.filter(|&(priority, _)| priority > 0).collect();
        if ranked.len() > MOST_WATCHED {
            ranked.select_nth_unstable_by(MOST_WATCHED, |left, right| right.cmp(left));
        }
        self.mark_watched(false);
        self.watched = ranked.into_iter().take(MOST_WATCHED).map(|(_, bound)| bound).collect();
        self.mark_watched(true);
        self.has_fresh_bound = self.watched.iter().any(|bound| self.chases[bound].is_fresh());
        self.jobs_left = JOBS_IN_WATCH;
    }

    fn mark_watched(&mut self, is_watched: bool) {
        for &bound in &self.watched {
            self.chases.entry(bound).and_modify(|chase| chase.is_watched = is_watched);
        }
    }

    /// As bits, which sort as the number does.
    fn priority(&self, bound: Bound) -> u64 {
        let weighed = |weight: &f64| weight * self.chases[&bound].promise(bound.edge);
        self.weights.get(&bound.site).map_or(0.0, weighed).to_bits()
    }

    fn take_in(&mut self, seed: SeedId, length: usize, readings: &[Gauged]) {
        for (bound, seen) in readings {
            let Some(chase) = self.chases.get_mut(bound).filter(|chase| chase.wants(*seen, length))
            else {
                continue;
            };
            *self.uses.entry(seed).or_default() += 1;
            if let Some(replaced) = chase.replace_closest(*seen, seed, length) {
                self.uses.entry(replaced).and_modify(|uses| *uses -= 1);
            }
        }
    }
}
