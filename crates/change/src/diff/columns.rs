//! Pairs a node's later columns with its earlier ones, by name and by definition.

use std::collections::VecDeque;

use lineage_core::Dialect;
use lineage_sql::{Fingerprint, Name, case_matters};
use rustc_hash::FxHashMap;

use super::types::{Category, NodeChange};

pub(super) const REORDERED: &str = "its columns are in a different order";

type Columns = [(Name, Fingerprint)];

pub(super) fn compare(was: &Columns, is: &Columns, dialect: Dialect, change: &mut NodeChange) {
    let mut namesakes = namesakes(was, is, case_matters(dialect));
    let renames = take_renames(was, is, &mut namesakes);
    let (mut is_left, mut is_new) = (vec![true; was.len()], vec![true; is.len()]);
    for &(from, to) in &renames {
        change.renamed.push((was[from].0.to_string(), is[to].0.to_string()));
        (is_left[from], is_new[to]) = (false, false);
    }
    for (at, (name, fingerprint)) in is.iter().enumerate() {
        if let Some(earlier) = namesakes[at] {
            is_left[earlier] = false;
            change.redefined.extend((was[earlier].1 != *fingerprint).then(|| name.to_string()));
        } else if is_new[at] {
            change.added.push(name.to_string());
        }
    }
    let left = was.iter().zip(is_left).filter(|(_, is_left)| *is_left);
    change.removed = left.map(|((name, _), _)| name.to_string()).collect();
    if !namesakes.iter().flatten().is_sorted() {
        change.category = Category::Breaking;
        change.reasons.push(REORDERED.into());
    }
}

/// For each later column, the position of the earlier one of its name.
fn namesakes(was: &Columns, is: &Columns, case_matters: bool) -> Vec<Option<usize>> {
    let key =
        |name: &Name| if case_matters { name.to_string() } else { name.as_str().to_lowercase() };
    let earlier: FxHashMap<String, usize> =
        was.iter().enumerate().map(|(at, (name, _))| (key(name), at)).collect();
    is.iter().map(|(name, _)| earlier.get(&key(name)).copied()).collect()
}

/// The earlier and later position of each column that has the same definition under a new name.
/// A name that such a column leaves is new too, so that in this order each new name is free.
fn take_renames(
    was: &Columns,
    is: &Columns,
    namesakes: &mut [Option<usize>],
) -> Vec<(usize, usize)> {
    let heirs: FxHashMap<usize, usize> =
        namesakes.iter().enumerate().filter_map(|(at, it)| Some(((*it)?, at))).collect();
    let (gone, named): (Vec<usize>, Vec<usize>) =
        (0..was.len()).partition(|at| !heirs.contains_key(at));
    let displaced = named.into_iter().filter(|at| is[heirs[at]].1 != was[*at].1);
    let mut homeless: FxHashMap<Fingerprint, VecDeque<usize>> = FxHashMap::default();
    for at in gone.into_iter().chain(displaced) {
        homeless.entry(was[at].1).or_default().push_back(at);
    }
    let mut free: VecDeque<usize> = (0..is.len()).filter(|&at| namesakes[at].is_none()).collect();
    let mut renames = Vec::new();
    while let Some(to) = free.pop_front() {
        let Some(from) = homeless.get_mut(&is[to].1).and_then(VecDeque::pop_front) else {
            continue;
        };
        renames.push((from, to));
        if let Some(&heir) = heirs.get(&from) {
            namesakes[heir] = None;
            free.push_back(heir);
        }
    }
    renames
}
