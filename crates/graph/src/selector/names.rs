//! What a name can mean: an id, dbt's fully qualified name, a label or a table.

use itertools::Itertools;
use lineage_core::{NodeId, NodeInfo, NodeKind, TableName, text};

use super::syntax::QUOTES;
use super::wildcard::{Wildcard, has_wildcard};
use crate::Graph;
use crate::fqn_index::is_versioned;
use crate::graph::NodeSet;

pub(crate) fn unquoted(name: &str) -> String {
    name.replace(QUOTES, "")
}

impl Graph<'_> {
    /// What the first reading gives, if the index can say.
    fn indexed(&self, value: &str, fqn: &FqnPattern) -> Option<NodeSet> {
        let is_word = !has_wildcard(value) && !value.contains('.');
        let nodes = self.by_word.get()?.0.get(&value.to_lowercase()).filter(|_| is_word)?;
        let fitting =
            nodes.iter().copied().filter(|&it| fqn.matches(&self.lineage().node(it).info));
        Some(fitting.collect()).filter(|it: &NodeSet| !it.is_empty())
    }

    /// The nodes under the first reading of `value` that fits any. dbt's own comes first, so that
    /// a selector which works in dbt means the same here.
    pub(super) fn named(&self, value: &str) -> NodeSet {
        let name = unquoted(value);
        if let Some(node) = self.lineage().find_node(&name) {
            return NodeSet::from_iter([node]);
        }
        let (fqn, label) = (FqnPattern::new(value), Wildcard::new(&name));
        let table = TableName::from_dotted(&name);
        let is_table = |info: &NodeInfo, fits: fn(&TableName, &TableName) -> bool| {
            !table.parts().is_empty() && info.relation.as_ref().is_some_and(|it| fits(it, &table))
        };
        let readings: [&dyn Fn(&NodeInfo) -> bool; 6] = [
            &|info| fqn.matches(info),
            &|info| info.name == name || label.matches(&info.label),
            &|info| is_table(info, |it, typed| covers(it, typed) && it.is_spelled_like(typed)),
            &|info| is_table(info, |it, typed| covers(it, typed) && it.may_be(typed)),
            &|info| {
                text::eq_ignore_case(&info.name, &name) || text::eq_ignore_case(&info.label, &name)
            },
            &|info| is_table(info, |it, typed| !it.parts().is_empty() && it.may_be(typed)),
        ];
        // BI nodes are mostly named after tables, and the name of a table means the table.
        let among = |is_bi: bool| {
            let fitting = |fits: &&dyn Fn(&NodeInfo) -> bool| {
                self.nodes_where(|node| node.info.kind.is_bi() == is_bi && fits(&node.info))
            };
            readings.iter().map(fitting).find(|nodes| !nodes.is_empty())
        };
        let found = self.indexed(value, &fqn).or_else(|| among(false)).or_else(|| among(true));
        let mut found = found.unwrap_or_default();
        self.prefer_source(&mut found, &name);
        self.prefer_models(&mut found, &name);
        self.prefer_views(&mut found, &name);
        found
    }

    /// A source is shown as `raw.orders`, which dbt takes for the seed `raw/orders.csv` that loads it.
    fn prefer_source(&self, found: &mut NodeSet, name: &str) {
        let only = found.iter().exactly_one().ok().map(|&it| &self.lineage().node(it).info);
        let Some(seed) = only.filter(|it| it.kind == NodeKind::Seed && name.contains('.')) else {
            return;
        };
        let is_loaded = |it: &NodeInfo| {
            it.relation.as_ref().zip(seed.relation.as_ref()).is_some_and(|(a, b)| a.may_be(b))
        };
        let sources = self.nodes_where(|it| {
            it.info.kind == NodeKind::Source && it.info.label == name && is_loaded(&it.info)
        });
        if !sources.is_empty() {
            *found = sources;
        }
    }

    /// A view before its derived table, an explore or a dashboard of the same name.
    fn prefer_views(&self, found: &mut NodeSet, name: &str) {
        let kind = |node: &NodeId| self.lineage().node(*node).info.kind;
        if let Some(first) =
            found.iter().map(kind).min().filter(|it| it.is_bi() && !has_wildcard(name))
        {
            found.retain(|node| kind(node) == first);
        }
    }

    fn prefer_models(&self, found: &mut NodeSet, name: &str) {
        let kind_if_so_named = |node: &NodeId| {
            let info = &self.lineage().node(*node).info;
            let table = info.relation.as_ref().map_or("", TableName::table);
            (text::eq_ignore_case(&info.name, name) || text::eq_ignore_case(table, name))
                .then_some(info.kind)
        };
        if found.iter().any(|node| kind_if_so_named(node) == Some(NodeKind::Model)) {
            use NodeKind::{Metric, SavedQuery, Seed, SemanticModel, Source, Table};
            let gives_way =
                |it| matches!(it, Source | Seed | Table | SemanticModel | Metric | SavedQuery);
            found.retain(|node| !kind_if_so_named(node).is_some_and(gives_way));
        }
    }
}

/// Whether a table's name is known in as many parts as were typed.
fn covers(table: &TableName, typed: &TableName) -> bool {
    table.parts().len() >= typed.parts().len()
}

/// A value of the `fqn` method: a node's own name, or the start of its qualified name.
pub(super) struct FqnPattern<'s> {
    value: &'s str,
    /// The parts before the first one with a wildcard.
    prefix: Vec<&'s str>,
    /// The remaining parts, in which a wildcard also matches dots.
    rest: Option<Wildcard>,
    part_count: usize,
    /// The last two parts joined by `_`, so that `orders.v2` and `orders_v2` are the same.
    as_version: String,
}

impl<'s> FqnPattern<'s> {
    pub fn new(value: &'s str) -> Self {
        let parts: Vec<&str> = value.split('.').collect();
        let literal = parts.iter().take_while(|part| !has_wildcard(part)).count();
        let (prefix, rest) = parts.split_at(literal);
        Self {
            value,
            prefix: prefix.to_vec(),
            rest: (!rest.is_empty()).then(|| Wildcard::new(&rest.join("."))),
            part_count: parts.len(),
            as_version: parts[parts.len().saturating_sub(2)..].join("_"),
        }
    }

    pub fn matches(&self, info: &NodeInfo) -> bool {
        let [_, unscoped @ ..] = &info.fqn[..] else { return false };
        info.kind != NodeKind::Source
            && (self.matches_leaf(info) || self.starts(&info.fqn) || self.starts(unscoped))
    }

    fn matches_leaf(&self, info: &NodeInfo) -> bool {
        let leaf = match &info.fqn[..] {
            [.., name, version] if is_versioned(info) => {
                let rest = self.as_version.strip_prefix(name.as_str());
                if rest.and_then(|it| it.strip_prefix('_')) == Some(version) {
                    return true;
                }
                name
            }
            [.., name] => name,
            [] => return false,
        };
        let pattern = self.rest.as_ref().filter(|_| self.part_count == 1);
        leaf == self.value || pattern.is_some_and(|pattern| pattern.matches(leaf))
    }

    fn starts(&self, fqn: &[String]) -> bool {
        // Nearly every node fails here, before anything is split.
        let firsts = self.prefix.first().zip(fqn.first());
        if firsts.is_some_and(|(wanted, own)| !own.starts_with(wanted)) {
            return false;
        }
        let mut parts = fqn.iter().flat_map(|segment| segment.split('.'));
        self.prefix.iter().all(|&wanted| parts.next() == Some(wanted))
            && self.rest.as_ref().is_none_or(|rest| {
                let parts: Vec<&str> = parts.collect();
                self.prefix.len() + parts.len() >= self.part_count && rest.matches(&parts.join("."))
            })
    }
}
