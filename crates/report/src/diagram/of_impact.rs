//! A picture of what a change reaches, with a box for each node in the colour of its effect.

use lineage_change::impact::{Affected, Impact};
use lineage_core::{Effect, Lineage, NodeId};
use lineage_graph::Place;
use rustc_hash::FxHashMap;

use super::model::{Arrow, Diagram, LONGEST_LABEL, LONGEST_TOOLTIP, ModelBox, Shape};
use super::theme;
use crate::escape::shortened;
use crate::json::Reference;
use crate::wording::{first_few, traits};

impl Diagram {
    pub fn from_impact(
        lineage: &Lineage,
        impact: &Impact,
        subjects: &[(Place, Option<&str>)],
        verdict: &str,
    ) -> Self {
        let (boxes, shapes, arrows) = Default::default();
        // Each clause has a line, so that a long verdict neither widens the picture nor is cut.
        let caption = verdict.split_inclusive("; ").flat_map(|it| it.split_inclusive(". "));
        let caption = caption.map(|it| shortened(it.trim(), LONGEST_TOOLTIP)).collect();
        let mut diagram =
            Self { of_columns: false, boxes, shapes, arrows, caption, palette: &theme::BY_EFFECT };
        let mut numbers: FxHashMap<NodeId, usize> = FxHashMap::default();
        for subjects in subjects.chunk_by(|a, b| a.0.node == b.0.node) {
            let columns: Vec<String> = subjects
                .iter()
                .filter_map(|&(place, key)| {
                    Some(Reference::of_key(lineage, place, key).column?.into())
                })
                .collect();
            let node = subjects[0].0.node;
            numbers.insert(node, diagram.add_node(lineage, node, 0, &columns, verdict));
        }
        // A test that only waits for its model would crowd the picture.
        let is_drawn = |it: &&Affected| it.effect == Effect::Breaks || !lineage.is_test(it.node);
        let drawn = impact.affected.iter().filter(is_drawn);
        for affected in drawn.clone() {
            let shade = affected.effect as usize + 1;
            let add = || {
                diagram.add_node(lineage, affected.node, shade, &affected.columns, &affected.reason)
            };
            numbers.entry(affected.node).or_insert_with(add);
        }
        for affected in drawn {
            for cause in &affected.causes {
                // A cause that is not drawn shares the subject's table.
                let (from, to) =
                    (numbers.get(cause).copied().unwrap_or(0), numbers[&affected.node]);
                let role = lineage.dependency(*cause, affected.node).and_then(|it| it.role);
                let tooltip = shortened(&affected.reason, LONGEST_TOOLTIP);
                diagram.arrows.push(Arrow { from, to, role, uncertain: false, tooltip });
            }
        }
        diagram
    }

    fn add_node(
        &mut self,
        lineage: &Lineage,
        node: NodeId,
        shade: usize,
        columns: &[String],
        why: &str,
    ) -> usize {
        let (node, number) = (lineage.node(node), self.shapes.len());
        let title = shortened(&node.info.label, LONGEST_LABEL);
        let details = [self.palette.shades[shade].0.into(), traits(node), first_few(columns, 2)];
        let subtitle = Vec::from_iter(details.into_iter().filter(|it| !it.is_empty())).join(", ");
        let (label, tooltip) = (title.clone(), shortened(why, LONGEST_TOOLTIP));
        self.shapes.push(Shape { label, tooltip, shade, is_column: false, holder: number });
        let (subtitle, frame) =
            (shortened(&subtitle, LONGEST_LABEL), theme::Frame::of(node.info.kind));
        self.boxes.push(ModelBox { title, subtitle, frame, shapes: number..number + 1 });
        number
    }
}
