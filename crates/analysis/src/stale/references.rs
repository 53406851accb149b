//! Where marking starts without logs. Anyone may read any table, so all that a table needs of
//! another is referenced. What is left has no reader in the projects, and may have one outside.

use std::collections::BTreeMap;

use lineage_core::{BiTool, NodeId, NodeKind};

use super::Root;
use super::roots::{DoubtedParts, Roots};
use crate::Cause;
use crate::needs::{Needs, Part};

impl Roots {
    pub(super) fn add_references(&mut self, needs: &Needs) {
        let lineage = needs.lineage;
        let mut doubted: BTreeMap<Cause, Vec<Part>> = BTreeMap::new();
        for node in lineage.node_ids().filter(|&it| can_be_read(needs, it)) {
            let is_other = |it: NodeId| it != node && needs.sharers(node).all(|own| own != it);
            // A BI tool's list of a table's columns is no reference to them.
            let has_lists = lineage.node(node).bi_tool().is_some_and(|it| it != BiTool::Looker)
                && lineage.node(node).info.kind == NodeKind::Dataset;
            let is_listed = |part: &Part| {
                let column = needs.place(*part).column;
                has_lists && column.is_some() && lineage.declaration(node, column).is_none()
            };
            for part in needs.all_of(node).filter(|it| !is_listed(it)) {
                needs.each(part, |next, link| match link.doubt(node) {
                    _ if !is_other(needs.place(next).node) => {}
                    Some(cause) => doubted.entry(cause).or_default().push(next),
                    None => self.live.push((next, Root::Referenced(needs.place(part)))),
                });
            }
        }
        // A BI file that could not be parsed may read any table.
        if let Some(&file) = self.bi.unparsed_files.first() {
            let tables = needs.binder.databases.values().flatten();
            let parts = tables.flat_map(|&it| needs.all_of(it));
            doubted.entry(Cause::UnknownReader(file)).or_default().extend(parts);
        }
        let doubts =
            doubted.into_iter().map(|(it, parts)| DoubtedParts { parts, causes: vec![it] });
        self.doubtful.extend(doubts);
    }
}

/// Tests and analyses keep nothing alive, and a source is only another name for a table.
fn can_be_read(needs: &Needs, node: NodeId) -> bool {
    let info = &needs.lineage.node(node).info;
    !info.is_ephemeral()
        && !matches!(info.kind, NodeKind::Test | NodeKind::Analysis | NodeKind::Source)
}
