//! One step from a column, in either direction, seeing through structs.

use lineage_core::{ColumnId, Edge};

use crate::Graph;

/// An edge as it bears on one column: its ends are narrowed to the fields concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ColumnUse<'a> {
    pub edge: &'a Edge,
    pub from: ColumnId,
    pub to: Option<ColumnId>,
    /// The edge is uncertain, or the struct at its far end lists other fields but not this one.
    pub uncertain: bool,
}

impl<'a> ColumnUse<'a> {
    pub(crate) fn whole(edge: &'a Edge) -> Self {
        Self { edge, from: edge.from, to: edge.to_column, uncertain: edge.uncertain }
    }
}

impl<'a> Graph<'a> {
    /// The direct and indirect sources of a column and of its fields, one step upstream.
    pub fn sources_of(&self, column: ColumnId) -> Vec<ColumnUse<'a>> {
        let mut uses = Vec::new();
        self.for_each_source_of(column, |it| uses.push(it));
        uses
    }

    /// The same without a list, for a walk through all of a graph.
    pub fn for_each_source_of(&self, column: ColumnId, mut visit: impl FnMut(ColumnUse<'a>)) {
        let own = self.lineage().with_fields(column).flat_map(|it| self.edges_to(it));
        own.map(ColumnUse::whole).for_each(&mut visit);
        self.for_each_struct_around(column, |outer, path| {
            for edge in self.edges_to(outer) {
                let (from, uncertain) = self.narrow(edge, edge.from, path);
                visit(ColumnUse { edge, from, to: Some(column), uncertain });
            }
        });
    }

    /// Every use of a column or of its fields, one step downstream.
    pub fn uses_of(&self, column: ColumnId) -> Vec<ColumnUse<'a>> {
        let own = self.lineage().with_fields(column).flat_map(|it| self.edges_from(it));
        let mut uses: Vec<_> = own.map(ColumnUse::whole).collect();
        self.for_each_struct_around(column, |outer, path| {
            uses.extend(self.edges_from(outer).map(|edge| {
                let narrowed = edge.to_column.map(|to| self.narrow(edge, to, path));
                let uncertain = narrowed.map_or(edge.uncertain, |(_, uncertain)| uncertain);
                ColumnUse { edge, from: column, to: narrowed.map(|(to, _)| to), uncertain }
            }));
        });
        uses
    }

    /// Visits each struct that holds `column`, with the names between them, innermost first.
    fn for_each_struct_around(
        &self,
        column: ColumnId,
        mut visit: impl FnMut(ColumnId, &[&'a str]),
    ) {
        let mut path = Vec::new();
        let mut inner = self.lineage().column(column);
        while let Some(outer) = inner.parent {
            path.push(inner.name.as_str());
            visit(outer, &path);
            inner = self.lineage().column(outer);
        }
    }

    /// The part of `end` that an edge pairs with the field at `path`, and whether that is in doubt.
    fn narrow(&self, edge: &Edge, mut end: ColumnId, path: &[&'a str]) -> (ColumnId, bool) {
        if edge.fieldwise {
            for name in path.iter().rev() {
                let Some(field) = self.field(end, name) else {
                    let lists_others = self.lineage().with_fields(end).nth(1).is_some();
                    return (end, edge.uncertain || lists_others);
                };
                end = field;
            }
        }
        (end, edge.uncertain)
    }
}
