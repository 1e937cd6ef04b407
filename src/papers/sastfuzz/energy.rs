//! How many mutants a seed gets: AFLGo's annealing, and WindRanger's weight for hard conditions.

/// A condition weighs one more for each so many bytes that move it, up to a limit.
const BYTES_FOR_WEIGHT: usize = 2;
const HEAVIEST: usize = 8;

/// From 1/32 to 32. `distance` is 0 for the nearest seed and 1 for the farthest; `age` is in
/// cooling times. At first every seed gets 1.
pub fn energy_factor(distance: f64, age: f64) -> f64 {
    let temperature = 20f64.powf(-age);
    let power = (1.0 - distance) * (1.0 - temperature) + temperature / 2.0;
    2f64.powf(10.0 * (power - 0.5))
}

/// What a deviation block's distance is multiplied by.
pub fn difficulty(moving_bytes: usize) -> f64 {
    moving_bytes.div_ceil(BYTES_FOR_WEIGHT).clamp(1, HEAVIEST) as f64
}
