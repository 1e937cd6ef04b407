//! Learns from repeated crashes. The seeds and tactics that bring known faults back most often also
//! bring rare ones.

use rustc_hash::FxHashMap;
use std::hash::Hash;

/// Crashes, by their place and by what made them.
#[derive(Debug)]
pub(super) struct Repeats<Maker>(FxHashMap<(u64, Maker), u32>);

impl<Maker> Default for Repeats<Maker> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<Maker: Copy + Eq + Hash> Repeats<Maker> {
    pub fn count(&mut self, place: u64, maker: Maker) {
        let count = self.0.entry((place, maker)).or_default();
        *count = count.saturating_add(1);
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    /// A place has the logarithm of its crashes to give, so that one common fault says little. The
    /// makers share that by their crashes in a second, which more time does not raise.
    pub fn points(&self, seconds: impl Fn(Maker) -> f64) -> FxHashMap<Maker, f64> {
        let rates =
            || self.0.iter().map(|(&key, &count)| (key, count, f64::from(count) / seconds(key.1)));
        let mut totals = FxHashMap::<u64, (f64, f64)>::default();
        for ((place, _), count, rate) in rates() {
            let (crashes, rates) = totals.entry(place).or_default();
            (*crashes, *rates) = (*crashes + f64::from(count), *rates + rate);
        }
        let mut points = FxHashMap::default();
        for ((place, maker), _, rate) in rates() {
            let (crashes, rates) = totals[&place];
            *points.entry(maker).or_default() += crashes.ln_1p() * rate / rates;
        }
        points
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn several_faults_outweigh_one_that_is_common_and_time_buys_no_points() {
        let mut repeats = Repeats::default();
        (0..10_000).for_each(|_| repeats.count(1, "one"));
        for place in (0..100).map(|number| 2 + number % 4) {
            repeats.count(place, "several");
            (0..3).for_each(|_| repeats.count(place, "longer"));
        }
        let points = repeats.points(|maker| if maker == "longer" { 3.0 } else { 1.0 });
        assert!((points["several"] - points["longer"]).abs() < 1e-9);
        assert!(points["several"] + points["longer"] > 2.0 * points["one"]);
    }
}
