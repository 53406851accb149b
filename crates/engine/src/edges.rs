//! Turns a node's uses into edges.

use std::collections::BTreeMap;

use lineage_core::{
    ArcStr, Code, Edge, FilterValue, KeyEdge, KeyFlow, LineageRows, NodeKind, Role, Span, text,
};
use lineage_sql::{Certainty, Use};
use lineage_template::UNKNOWN;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::assemble::Assembly;
use crate::mentions;

/// In characters.
const LONGEST_EXPRESSION: usize = 200;

/// Many edges of a node share one text.
struct Expressions<'a> {
    code: Option<&'a Code>,
    known: FxHashMap<(Span, Option<Span>), ArcStr>,
}

impl Expressions<'_> {
    fn of(&mut self, span: Span, formula: Option<Span>) -> ArcStr {
        let line = |span: Span, longest| {
            let (sql, _, span) = self.code.map_or(("", None, span), |it| it.locate(span));
            text::one_line(span.of(sql), longest)
        };
        let text = || match formula {
            Some(last) => [last, span].map(|it| line(it, LONGEST_EXPRESSION / 2)).join(" ← "),
            None => line(span, LONGEST_EXPRESSION),
        };
        self.known.entry((span, formula)).or_insert_with(|| text().into()).clone()
    }
}

/// Whether a template or a mask stood in for some of this text.
fn is_made_up(text: &str) -> bool {
    text.contains(UNKNOWN) || text.bytes().all(|it| it == b'*')
}

impl Assembly<'_> {
    /// It gives the strongest role in which each parent is used.
    pub fn add_edges(&self, node: usize, lineage: &mut LineageRows) -> BTreeMap<usize, Role> {
        let (entry, resolved) = (&self.registry.nodes[node], &self.resolved_nodes[node]);
        // A BI tool's SQL is resolved in pieces, and only a use's own span is then led back to its code.
        let (code, has_spans) = (entry.code(), !entry.definition.info.kind.is_bi());
        let mut expressions = Expressions { code, known: FxHashMap::default() };
        let (mut edges, mut key_edges, mut roles) = (Vec::new(), Vec::new(), BTreeMap::new());
        let to_columns = resolved.tree.columns.iter().enumerate().flat_map(|(position, column)| {
            column.uses.iter().map(move |source| (Some(position), source))
        });
        let mut keyless = Vec::new();
        for (target, source) in
            to_columns.chain(resolved.other_uses.iter().map(|source| (None, source)))
        {
            let Some(parent) = resolved.tables[source.table].key else { continue };
            for (from, is_end) in self.sources(parent, source) {
                let has_fields = |node: usize, column: usize| {
                    !self.resolved_nodes[node].tree.columns[column].fields.is_empty()
                };
                let strongest = roles.entry(parent).or_insert(source.role);
                *strongest = source.role.min(*strongest);
                let edge = Edge {
                    from: self.numbering.column_ids[parent][from],
                    to_node: self.numbering.node_ids[node],
                    to_column: target.map(|target| self.numbering.column_ids[node][target]),
                    role: source.role,
                    subtype: source.subtype,
                    mask: source.mask,
                    fieldwise: source.fieldwise
                        && is_end
                        && has_fields(parent, from)
                        && target.is_some_and(|target| has_fields(node, target)),
                    key_flow: if is_end { source.key_flow } else { KeyFlow::Mixed },
                    uncertain: source.certainty != Certainty::Sure,
                    span: source.span,
                    expression: expressions.of(source.span, source.formula.filter(|_| has_spans)),
                    condition: code.and_then(|it| it.locate(source.span).1).map(Into::into),
                };
                let keys = if is_end { &source.keys[..] } else { &[] };
                keyless.extend(
                    (keys.is_empty() && edge.role != Role::Mentioned).then_some(edges.len()),
                );
                for (key, own) in keys {
                    let mut edge =
                        Edge { fieldwise: false, key_flow: own.key_flow, ..edge.clone() };
                    if own.role >= edge.role {
                        (edge.role, edge.subtype) = (own.role, own.subtype);
                    }
                    if has_spans {
                        (edge.span, edge.expression) =
                            (own.span, expressions.of(own.span, own.formula));
                    }
                    key_edges.push(match !key.is_empty() && key.split('.').any(is_made_up) {
                        true => KeyEdge {
                            key: String::new(),
                            edge: Edge { key_flow: KeyFlow::Mixed, ..edge },
                        },
                        false => KeyEdge { key: key.clone(), edge },
                    });
                }
                edges.push(edge);
            }
        }
        // Another branch or clause may take the whole value.
        let ends = |edge: &Edge| (edge.from, edge.to_column);
        let keyed = FxHashSet::from_iter(key_edges.iter().map(|it| ends(&it.edge)));
        let whole = keyless
            .iter()
            .map(|&it| &edges[it])
            .filter(|it| !keyed.is_empty() && keyed.contains(&ends(it)));
        key_edges.extend(whole.map(|it| KeyEdge {
            key: String::new(),
            edge: Edge { fieldwise: false, ..it.clone() },
        }));
        key_edges.iter_mut().for_each(|it| it.edge.mask = Default::default());
        let order = |it: &KeyEdge| {
            (ends(&it.edge), it.key.clone(), it.edge.role, it.edge.subtype, it.edge.key_flow)
        };
        key_edges.sort_by_cached_key(order);
        key_edges.dedup_by(|later, kept| order(later) == order(kept));
        lineage.key_edges.append(&mut key_edges);
        edges.extend(self.fixture_edges(node));
        lineage.edges.extend(without_repeats(edges));
        roles
    }

    pub fn filter_values(&self, node: usize) -> impl Iterator<Item = FilterValue> {
        let resolved = &self.resolved_nodes[node];
        let is_test = self.registry.nodes[node].definition.info.kind == NodeKind::Test;
        let values =
            resolved.filter_values.iter().filter(move |it| !is_test && !is_made_up(&it.value));
        values.filter_map(move |it| {
            let parent = resolved.tables[it.table].key?;
            let (column, _) =
                self.resolved_nodes[parent].tree.follow(&it.path).filter(|(_, is_end)| *is_end)?;
            let (key, value) = (it.key.clone(), it.value.clone());
            Some(FilterValue {
                column: self.numbering.column_ids[parent][column],
                key,
                value,
                node: self.numbering.node_ids[node],
            })
        })
    }

    /// A unit test has no SQL, yet fails without a column that it has rows for.
    fn fixture_edges(&self, node: usize) -> Vec<Edge> {
        if self.registry.nodes[node].definition.info.kind != NodeKind::Test {
            return Vec::new();
        }
        let edge = |(table, column, _): (usize, usize, _)| Edge {
            from: self.numbering.column_ids[table][column],
            to_node: self.numbering.node_ids[node],
            to_column: None,
            role: Role::Mentioned,
            subtype: None,
            mask: Default::default(),
            fieldwise: false,
            key_flow: KeyFlow::Mixed,
            uncertain: false,
            span: Span::default(),
            expression: self.resolved_nodes[table].tree.columns[column].name.as_str().into(),
            condition: None,
        };
        let columns = mentions::columns(self.registry, self.resolved_nodes, node);
        columns.into_iter().map(edge).collect()
    }

    /// The parent's columns that a use reads, and whether each is exactly what the SQL names.
    fn sources(&self, parent: usize, source: &Use) -> Vec<(usize, bool)> {
        let tree = &self.resolved_nodes[parent].tree;
        if source.path.is_empty() {
            let inferred = tree.top.iter().filter(|&&column| tree.columns[column].inferred);
            return inferred.map(|&column| (column, false)).collect();
        }
        let is_read =
            |&(_, is_end): &(_, bool)| is_end || source.certainty != Certainty::IfItExists;
        Vec::from_iter(tree.follow(&source.path).filter(is_read))
    }
}

fn without_repeats(mut edges: Vec<Edge>) -> Vec<Edge> {
    let key = |edge: &Edge| {
        let Edge { to_column, role, from, fieldwise, subtype, .. } = *edge;
        let is_to_node = to_column.is_none();
        (is_to_node, to_column, role, from, fieldwise, is_to_node.then_some(subtype))
    };
    edges.sort_by_key(|edge| (key(edge), edge.uncertain));
    edges.dedup_by(|later, kept| {
        let is_same = key(later) == key(kept);
        if is_same {
            (kept.mask, kept.key_flow) =
                (kept.mask.min(later.mask), kept.key_flow.max(later.key_flow));
            kept.condition = kept.condition.take().filter(|_| later.condition.is_some());
        }
        is_same
    });
    // A column that is direct for an output is not also indirect for it.
    let indirect = edges.iter().filter(|edge| edge.role == Role::Indirect);
    let mut indirect =
        FxHashMap::from_iter(indirect.map(|it| ((it.from, it.to_column), (it.key_flow, true))));
    if indirect.is_empty() {
        return edges;
    }
    for edge in &mut edges {
        let is_whole = edge.role == Role::Direct
            && edge.condition.is_none()
            && !edge.fieldwise
            && !edge.uncertain;
        if let Some((key_flow, stays)) =
            indirect.get_mut(&(edge.from, edge.to_column)).filter(|_| is_whole)
        {
            (edge.key_flow, *stays) = (edge.key_flow.max(*key_flow), false);
        }
    }
    edges.retain(|edge| edge.role != Role::Indirect || indirect[&(edge.from, edge.to_column)].1);
    edges
}
