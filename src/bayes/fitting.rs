//! Fits the factors by which features multiply an event's odds: logistic regression.

/// Each logarithm is taken to be normal around its start with this variance, so a feature that was
/// seen in few events keeps its factor.
const PRIOR_VARIANCE: f64 = 0.5;
const TOLERANCE: f64 = 1e-7;
const MOST_SWEEPS: u32 = 5000;

/// Examples that have the same features.
#[derive(Clone, Debug, Default)]
pub struct Group {
    /// Sorted.
    pub features: Vec<usize>,
    pub size: f64,
    pub positives: f64,
}

pub fn logistic(log_odds: f64) -> f64 {
    1.0 / (1.0 + (-log_odds).exp())
}

/// The logarithm of each feature's factor, and last that of the odds without any feature.
/// `start` has the same form.
pub fn fit(groups: &[Group], start: &[f64]) -> Vec<f64> {
    let feature_count = start.len() - 1;
    let mut members = vec![Vec::new(); feature_count + 1];
    for (number, group) in groups.iter().enumerate() {
        group.features.iter().chain([&feature_count]).for_each(|&each| members[each].push(number));
    }
    let sum = |group: &Group| group.features.iter().map(|&each| start[each]).sum::<f64>();
    let mut log_odds: Vec<_> = groups.iter().map(|each| start[feature_count] + sum(each)).collect();
    let mut logs = start.to_vec();
    // Newton's method, on one weight at a time.
    for _ in 0..MOST_SWEEPS {
        let mut largest_step: f64 = 0.0;
        for (feature, log) in logs.iter_mut().enumerate().rev() {
            let precision = if feature == feature_count { 0.01 } else { 1.0 / PRIOR_VARIANCE };
            let (mut slope, mut curvature) = ((start[feature] - *log) * precision, precision);
            for &number in &members[feature] {
                let (group, probability) = (&groups[number], logistic(log_odds[number]));
                slope += group.positives - group.size * probability;
                curvature += group.size * probability * (1.0 - probability);
            }
            let step = (slope / curvature).clamp(-1.0, 1.0);
            *log += step;
            members[feature].iter().for_each(|&number| log_odds[number] += step);
            largest_step = largest_step.max(step.abs());
        }
        if largest_step < TOLERANCE {
            break;
        }
    }
    logs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_factors_behind_many_examples_are_found() {
        let (base, factors) = (0.01f64, [8.0, 0.25, 1.0]);
        let group = |set: usize| {
            let features: Vec<_> = (0..3).filter(|feature| set >> feature & 1 == 1).collect();
            let odds = features.iter().fold(base, |odds, &feature| odds * factors[feature]);
            Group { features, size: 1e6, positives: 1e6 * odds / (1.0 + odds) }
        };
        // The fourth feature is never seen.
        let found = fit(&(0..8).map(group).collect::<Vec<_>>(), &[0.0; 5]);
        for (log, expected) in found.iter().zip([8.0, 0.25, 1.0, 1.0, base]) {
            assert!((log.exp() / expected - 1.0).abs() < 0.01, "{found:?}");
        }
    }
}
