//! Which tables, columns and strings are the same on both sides, under other names.

use std::collections::BTreeSet;

use lineage_core::{Lineage, NodeId, NodeInfo, NodeKind, TableName};
use lineage_edit::{has_word, occurrences};
use lineage_sql::{Identities, Name};
use rustc_hash::FxHashMap;

/// With these, dbt writes another string into the SQL each time that it compiles.
pub(super) const VOLATILE: [&str; 2] = ["run_started_at", "invocation_id"];

/// How the target's databases and schemas differ.
#[derive(Default)]
pub(super) struct Moves {
    /// What is left of each pair of names without the ends that they share.
    edits: BTreeSet<(String, String)>,
    /// Each name on either side, with what it was called before. The longest is first.
    names: Vec<(String, String)>,
    /// Some model is in the same schema on both sides, which suggests one target.
    pub has_unmoved_model: bool,
}

/// What the later side calls otherwise.
#[derive(Default)]
pub(super) struct Renames {
    pub nodes: FxHashMap<NodeId, String>,
    pub columns: FxHashMap<(NodeId, Name), Name>,
}

/// For the SQL of one node.
pub(super) struct Identity<'a> {
    pub lineage: &'a Lineage,
    pub moves: &'a Moves,
    pub renames: &'a Renames,
    pub template: &'a str,
}

/// The database and the schema, where the two differ.
fn moved<'a>(
    before: &'a NodeInfo,
    after: &'a NodeInfo,
) -> impl Iterator<Item = (&'a String, &'a String)> {
    let places =
        |info: &'a NodeInfo| info.relation.iter().flat_map(|it| it.parts().iter().rev().skip(1));
    places(before).zip(places(after)).filter(|(old, new)| old != new)
}

fn edit(old: &str, new: &str) -> (String, String) {
    let words =
        |name: &str| Vec::from_iter(name.to_lowercase().split(['_', '-']).map(String::from));
    let (old, new) = (words(old), words(new));
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let from_end = old[start..].iter().rev().zip(new[start..].iter().rev());
    let end = from_end.take_while(|(a, b)| a == b).count();
    (old[start..old.len() - end].join("_"), new[start..new.len() - end].join("_"))
}

impl Moves {
    pub fn new(before: &Lineage, after: &Lineage) -> Self {
        let pairs = after
            .nodes()
            .filter(|it| it.info.relation.is_some())
            .filter_map(|it| Some((&before.node(before.find_node(&it.info.id)?).info, &it.info)));
        let pairs = Vec::from_iter(pairs).into_iter();
        let built = pairs
            .clone()
            .filter(|(_, it)| it.kind != NodeKind::Source)
            .flat_map(|(old, new)| moved(old, new));
        let mut models = pairs.clone().filter(|(_, it)| it.kind == NodeKind::Model);
        let mut moves = Self {
            edits: built.map(|(old, new)| edit(old, new)).collect(),
            names: Vec::new(),
            has_unmoved_model: models
                .any(|(old, new)| old.relation.is_some() && old.relation == new.relation),
        };
        let all: BTreeSet<_> = pairs.flat_map(|(old, new)| moved(old, new)).collect();
        for (old, new) in all.into_iter().filter(|(old, new)| moves.edits.contains(&edit(old, new)))
        {
            moves.names.extend([(old.clone(), old.clone()), (new.clone(), old.clone())]);
        }
        moves.names.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
        moves
    }

    /// Whether a source has moved only as the models have, and so is still the same data.
    pub fn explain(&self, before: &NodeInfo, after: &NodeInfo) -> bool {
        moved(before, after).all(|(old, new)| self.edits.contains(&edit(old, new)))
    }
}

impl Identities for Identity<'_> {
    fn table(&self, key: Option<usize>, name: &TableName) -> String {
        match key.map(|it| (NodeId(it as u32), &self.lineage.node(NodeId(it as u32)).info)) {
            Some((node, info)) if info.kind != NodeKind::Table => {
                self.renames.nodes.get(&node).unwrap_or(&info.id).clone()
            }
            _ => self.text(&name.to_string()).to_lowercase(),
        }
    }

    fn column(&self, key: usize, name: &Name) -> Name {
        self.renames.columns.get(&(NodeId(key as u32), name.clone())).unwrap_or(name).clone()
    }

    /// What the template spells out is the author's, and is left as it is.
    fn text(&self, text: &str) -> String {
        let is_stamp = text.len() >= 10
            && text.contains('-')
            && text.chars().all(|it| it.is_ascii_hexdigit() || "-:.+ TZ".contains(it));
        // A variable may give a date too, but hardly one as exact as dbt's own.
        let has_variable = self.template.contains("var(");
        let is_stamp =
            is_stamp && (!has_variable || text.len() >= "2026-01-01 00:00:00+00:00".len());
        if is_stamp
            && VOLATILE.iter().any(|it| self.template.contains(it))
            && !self.template.contains(text)
        {
            return String::new();
        }
        let mut text = text.to_owned();
        let may_be_value = has_variable || self.template.contains("target.name");
        let (whole, names) = (text.clone(), self.moves.names.iter());
        for (name, earlier) in names.filter(|(name, _)| !(may_be_value && whole == *name)) {
            let spans = occurrences(&text, name).into_iter().rev();
            for span in spans.filter(|_| !has_word(self.template, name)) {
                text.replace_range(span.start as usize..span.end as usize, earlier);
            }
        }
        text
    }
}
