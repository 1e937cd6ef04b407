//! How long stages and rounds last. All lengths are multiples of one unit.

use std::time::Duration;

const SHORTEST_UNIT: Duration = Duration::from_secs(1);
const PAPER_UNIT: Duration = Duration::from_secs(10 * 60);
const INTERVAL_GROWTH: Duration = Duration::from_secs(150);
/// The growing unit is the campaign's age divided by this.
const UNITS_IN_CAMPAIGN: u32 = 60;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum StageLengths {
    /// From seconds in the first minute to the paper's lengths after ten hours
    #[default]
    Growing,
    /// FishFuzz's 30, 10 and 60 minutes from the start, as in the paper
    Paper,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Lengths {
    /// How long each stage goes on without its kind of progress.
    pub between_patience: Duration,
    pub within_patience: Duration,
    pub exploit_patience: Duration,
    /// For both stages of exploration together.
    pub shortest_exploration: Duration,
    pub longest_exploration: Duration,
    pub longest_exploitation: Duration,
    /// Shared equally by a round's seeds. Half of `exploit_patience`: if there were time for four
    /// rounds, every site would get its turn and the ranking would decide nothing.
    pub round: Duration,
    /// The most that one seed gets while exploring.
    pub exploring_turn: Duration,
    /// The most that AFL++ should be expected to trim one entry for.
    pub longest_trimming: Duration,
}

impl StageLengths {
    fn unit(self, age: Duration) -> Duration {
        match self {
            Self::Growing => (age / UNITS_IN_CAMPAIGN).clamp(SHORTEST_UNIT, PAPER_UNIT),
            Self::Paper => PAPER_UNIT,
        }
    }

    /// SASTFuzz's interval. Unless the `first` is given it starts from 6 units, the paper's hour.
    pub fn interval(self, age: Duration, first: Option<Duration>) -> Duration {
        let hours = age.as_secs_f64() / 3600.0;
        first.unwrap_or(6 * self.unit(age)) + INTERVAL_GROWTH.mul_f64((1.0 + hours).log2())
    }

    /// In this time SASTFuzz's annealing cools to a twentieth.
    pub(super) fn cooling_time(self) -> Duration {
        match self {
            Self::Growing => PAPER_UNIT / UNITS_IN_CAMPAIGN,
            Self::Paper => PAPER_UNIT,
        }
    }

    /// Growing exploitation is longer by the factor `tilt`, and exploration shorter.
    pub(super) fn at(self, age: Duration, tilt: f64) -> Lengths {
        let unit = self.unit(age);
        let tilt = if self == Self::Growing { tilt } else { 1.0 };
        let (exploring, exploiting) = (unit.div_f64(tilt), unit.mul_f64(tilt));
        // A young campaign makes progress all the time, so patience alone would never run out.
        let (shortest_exploration, longest_exploration, longest_exploitation) = match self {
            Self::Growing => (4 * exploring, 8 * exploring, 12 * exploiting),
            Self::Paper => (unit, Duration::MAX, Duration::MAX),
        };
        Lengths {
            between_patience: 3 * unit,
            within_patience: unit,
            exploit_patience: 6 * exploiting,
            shortest_exploration,
            longest_exploration,
            longest_exploitation,
            round: 3 * unit,
            exploring_turn: unit / 4,
            longest_trimming: unit,
        }
    }
}
