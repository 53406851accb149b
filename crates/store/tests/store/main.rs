// Helpers outside `#[test]` functions fail a test by panicking too.
#![allow(clippy::unwrap_used)]

mod faults;
mod history;
mod round_trip;
mod sample;
mod writers;
