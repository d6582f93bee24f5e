//! This crate has a bug for Verdict to find: the mean of no numbers panics.

/// The average rounded towards zero, and 0 for no numbers.
pub fn mean(numbers: &[i64]) -> i64 {
    numbers.iter().sum::<i64>() / numbers.len() as i64
}
