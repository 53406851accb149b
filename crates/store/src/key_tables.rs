//! The columns of the tables that say which keys and values the SQL names.

use lineage_core::{
    ArcStr, ColumnId, Edge, FilterValue, KeyEdge, KeyFlow, NodeId, Role, Span, Subtype,
};

use crate::columnar::table;

table!(FilterValues = "filter_values" of FilterValue {
    column: Number("column_id"),
    key: NonEmpty("key"),
    value: Shared("value"),
    node: Number("node_id"),
});

table!(KeyEdges = "key_edges" of KeyEdgeRow {
    from: Number("from_column_id"),
    key: NonEmpty("key"),
    to_node: Number("to_node_id"),
    to_column: Number("to_column_id"),
    role: Word("role"),
    subtype: OptionalWord("subtype"),
    key_flow: Word("key_flow"),
    uncertain: Flag("uncertain"),
    span: Bounds("span_start", "span_end"),
    expression: Shared("expression"),
    condition: Shared("condition"),
});

pub(crate) struct KeyEdgeRow {
    from: ColumnId,
    key: String,
    to_node: NodeId,
    to_column: Option<ColumnId>,
    role: Role,
    subtype: Option<Subtype>,
    key_flow: KeyFlow,
    uncertain: bool,
    span: Span,
    expression: ArcStr,
    condition: Option<ArcStr>,
}

impl From<KeyEdge> for KeyEdgeRow {
    fn from(KeyEdge { key, edge }: KeyEdge) -> Self {
        let Edge { from, to_node, to_column, role, subtype, key_flow, uncertain, span, .. } = edge;
        let Edge { expression, condition, .. } = edge;
        Self {
            from,
            key,
            to_node,
            to_column,
            role,
            subtype,
            key_flow,
            uncertain,
            span,
            expression,
            condition,
        }
    }
}

impl From<KeyEdgeRow> for KeyEdge {
    fn from(row: KeyEdgeRow) -> Self {
        let KeyEdgeRow {
            from, to_node, to_column, role, subtype, key_flow, uncertain, span, ..
        } = row;
        let (KeyEdgeRow { key, expression, condition, .. }, (mask, fieldwise)) =
            (row, Default::default());
        let edge = Edge {
            from,
            to_node,
            to_column,
            role,
            subtype,
            mask,
            fieldwise,
            key_flow,
            uncertain,
            span,
            expression,
            condition,
        };
        Self { key, edge }
    }
}
