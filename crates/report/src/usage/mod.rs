//! Who read what.

mod data;
mod text;

use lineage_analysis::usage::{Counter, Usage};

pub use data::{SCHEMA, csv, json};
pub use text::text;

/// A job that left no mark, from a client that gave no name.
const NO_TOOL: &str = "unknown";

/// Most reads first.
fn ranked<'a>(reads: impl Iterator<Item = (&'a str, u64)>) -> Vec<(&'a str, u64)> {
    let mut list: Vec<_> = reads.collect();
    list.sort_unstable_by_key(|&(name, reads)| (std::cmp::Reverse(reads), name));
    list
}

fn users<'a>(usage: &'a Usage, counter: &Counter) -> Vec<(&'a str, u64)> {
    ranked(counter.users.reads().map(|(user, reads)| (&*usage.users[user as usize], reads)))
}

fn tools<'a>(usage: &'a Usage, counter: &Counter) -> Vec<(&'a str, u64)> {
    let name = |tool: u32| {
        Some(&*usage.tools[tool as usize]).filter(|it| !it.is_empty()).unwrap_or(NO_TOOL)
    };
    ranked(counter.tools.iter().map(|&(tool, reads)| (name(tool), reads)))
}

/// Oldest first.
fn trend(usage: &Usage, counter: &Counter) -> Vec<u64> {
    counter.whole_trend(usage.trend_steps()).collect()
}
