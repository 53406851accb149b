//! Which databases a period's logs show being read.

use std::collections::{BTreeMap, BTreeSet};

use lineage_core::usage::{How, Read};
use lineage_core::{Dialect, Lineage};

use super::BoundPeriod;
use super::bound::{Databases, DayBits};

pub(super) fn read_on(period: &BoundPeriod, lineage: &Lineage) -> Databases {
    let mut spelled: BTreeMap<_, DayBits> = BTreeMap::new();
    for ((engines, days), table) in readers_of_tables(period).iter().zip(0..) {
        let name = &period.usage.sets.tables[table as usize];
        let nodes = period.nodes_of(table).iter().map(|&it| lineage.node(it));
        let relations = nodes.filter_map(|it| it.info.relation.as_ref());
        let of_nodes = BTreeSet::from_iter(relations.map(|it| it.database().unwrap_or_default()));
        // A model's earlier table may be in another database, and a bare name in any of several.
        let is_sure =
            |it: &&str| it.is_empty() || (name.database().is_none() && of_nodes.len() == 1);
        let engines =
            engines.iter().filter(|&&it| !of_nodes.is_empty() || !name.is_system_table(it));
        for database in of_nodes.iter().copied().filter(is_sure).chain(name.database()) {
            engines.clone().for_each(|&it| *spelled.entry((database, it)).or_default() |= days);
        }
    }
    let mut all = Databases::default();
    for ((database, engine), days) in spelled {
        all.read.insert((database.to_lowercase(), engine));
        if days != 0 {
            *all.consumed.entry(database.to_lowercase()).or_default() |= days;
        }
    }
    all
}

/// For each table, the engines that read it, and the days on which a consumer took its data.
fn readers_of_tables(period: &BoundPeriod) -> Vec<(Vec<Dialect>, DayBits)> {
    let mut all = vec![(Vec::new(), 0); period.usage.sets.tables.len()];
    // A write says nothing of whether reads there are logged.
    let is_read = |it: &Read| it.how.is_read() && !matches!(it.how, How::Possible | How::Called);
    for jobs in period.jobs() {
        let is_probe = jobs.logged().iter().any(|it| it.how == How::Probed);
        let by_table = jobs.logged().chunk_by(|a, b| a.table == b.table);
        for reads in by_table.filter(|it| it.iter().any(is_read)) {
            let (engines, days) = &mut all[reads[0].table as usize];
            // A loader reads the rows that it changes, and mentions the columns that it fills.
            if !is_probe
                && reads.iter().all(|it| it.how != How::Written)
                && reads.iter().any(|it| is_read(it) && it.how != How::Mentioned)
            {
                *days |= jobs.proven_days();
            }
            engines.extend(Some(jobs.engine()).filter(|it| !engines.contains(it)));
        }
    }
    all
}
