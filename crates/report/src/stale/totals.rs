//! What removing the findings saves: in all, for each owner and for each model.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use lineage_analysis::cost::Total;
use lineage_core::NodeId;
use rustc_hash::FxHashMap;

use super::report::StaleReport;
use crate::document::Section;
use crate::wording::{bytes, number};
use crate::{cost, counted, coverage};

/// Some of the listed findings. Only whole models have a known saving.
pub(super) struct Share<'a> {
    pub owner: Option<&'a str>,
    pub models: Total,
    /// The columns of models that stay.
    pub columns: usize,
}

impl<'a> StaleReport<'a> {
    pub(super) fn savings(&self) -> Total {
        self.stale.costs.total(self.lineage, self.unused_models().iter().map(|it| it.place.node))
    }

    /// Gives nothing if no build of any model was seen and nothing is priced.
    pub(super) fn savings_sentence(&self) -> Option<String> {
        let (total, prices) = (self.savings(), &self.stale.costs.prices);
        let storage = total.storage_money.map(|it| cost::money(it, prices));
        (total.models > 0 && (storage.is_some() || !self.stale.costs.is_empty())).then_some(())?;
        let span = coverage::span(self.stale.window);
        let those = if total.models == 1 { "that model" } else { "those models" };
        let mut text = match total.built.cost.is_unknown() {
            true => format!("What building {those} costs is unknown."),
            false => format!(
                "In {span}, {} of {those} cost {}.",
                counted(total.built.builds as usize, "build"),
                cost::words(Some(&total.built), prices)
            ),
        };
        if total.without_cost > 0 && !total.built.cost.is_unknown() {
            let models = counted(total.without_cost, "model");
            text += &format!(" That leaves out {models} of unknown cost.");
        }
        text.extend(storage.map(|it| format!(" Storage for those days costs {it}.")));
        if !self.unused_columns().is_empty() {
            text += " A column's share of its model's cost is not known.";
        }
        Some(text)
    }

    /// Whoever can save most comes first.
    pub(super) fn shares(&self) -> Vec<Share<'a>> {
        let mut by_owner: BTreeMap<_, (Vec<NodeId>, usize)> = BTreeMap::new();
        for finding in [self.unused_models(), self.unused_columns()].concat() {
            let node = finding.place.node;
            let own = by_owner.entry(self.lineage.node(node).info.owner.as_deref()).or_default();
            match finding.place.column {
                Some(_) => own.1 += 1,
                None => own.0.push(node),
            }
        }
        let share = |(owner, (models, columns))| Share {
            owner,
            models: self.stale.costs.total(self.lineage, models),
            columns,
        };
        let mut shares = Vec::from_iter(by_owner.into_iter().map(share));
        shares.sort_by_key(|it| Reverse((it.models.rank(), it.models.models, it.columns)));
        shares
    }

    /// The tables that a long report opens with, each with how many rows it leaves out.
    pub(super) fn totals(&self, most_rows: usize) -> Vec<(Section, usize)> {
        if !self.is_long() {
            return Vec::new();
        }
        let section = |title, headings, rows: Vec<Vec<String>>| {
            let left_out = rows.len().saturating_sub(most_rows);
            (Section::new(title, headings, rows.into_iter().take(most_rows)), left_out)
        };
        let of_owners = &["Owner", "Tables", "Columns", "Size", "Removal saves"];
        let of_models = &["Model", "Owner", "Columns", "Size", "Builds", "Build cost"];
        vec![
            section(
                "By owner",
                of_owners,
                self.shares().iter().map(|it| self.owner_row(it)).collect(),
            ),
            section("By model", of_models, self.model_rows()),
        ]
    }

    fn owner_row(&self, Share { owner, models, columns }: &Share) -> Vec<String> {
        let mut saved = cost::words(Some(&models.built), &self.stale.costs.prices);
        if models.without_cost > 0 && !models.built.cost.is_unknown() {
            saved += &format!("; unknown for {}", counted(models.without_cost, "model"));
        }
        let [count, columns] = [models.models, *columns].map(|it| number(it as u64));
        let size = models.stored_bytes.map(bytes).unwrap_or_default();
        vec![owner.unwrap_or("(no owner)").into(), count, columns, size, saved]
    }

    /// Whole models come first, by what they save. The others follow, by their number of columns.
    fn model_rows(&self) -> Vec<Vec<String>> {
        let (lineage, costs) = (self.lineage, &self.stale.costs);
        let mut counts: FxHashMap<NodeId, usize> = FxHashMap::default();
        self.unused_columns().iter().for_each(|it| *counts.entry(it.place.node).or_default() += 1);
        let whole = self.unused_models().into_iter().map(|it| (it.place.node, None));
        let mut all = Vec::from_iter(whole.chain(counts.into_iter().map(|it| (it.0, Some(it.1)))));
        all.sort_by_cached_key(|&(node, count)| {
            (count.map(Reverse), Reverse(costs.rank(lineage, node)), node)
        });
        let row = |(node, count): (NodeId, Option<usize>)| {
            let (info, built) = (&lineage.node(node).info, costs.of(node));
            let width = number(lineage.members(node, None).len() as u64);
            let if_built = |text: String| if info.has_builds() { text } else { String::new() };
            vec![
                format!("`{}`", info.label.replace('`', "'")),
                info.owner.clone().unwrap_or_default(),
                count.map_or(format!("whole {}", info.kind), |it| {
                    format!("{} of {width}", number(it as u64))
                }),
                info.stored_bytes.map(bytes).unwrap_or_default(),
                if_built(built.map_or(cost::UNKNOWN.into(), |it| number(it.builds))),
                if_built(cost::words(built, &costs.prices)),
            ]
        };
        all.into_iter().map(row).collect()
    }
}
