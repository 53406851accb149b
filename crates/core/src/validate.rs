//! The invariants of a [`Lineage`]. Once they hold, its ids can be used as indexes.

use crate::{Edge, FilterValue, Lineage, NodeId, Role};

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Inconsistency(String);

fn require(holds: bool, broken: impl FnOnce() -> String) -> Result<(), Inconsistency> {
    if holds { Ok(()) } else { Err(Inconsistency(broken())) }
}

impl Lineage {
    pub fn validate(&self) -> Result<(), Inconsistency> {
        self.validate_nodes()?;
        self.validate_columns()?;
        self.validate_dependencies()?;
        self.validate_kept_columns()?;
        self.validate_bi()?;
        self.validate_filter_values()?;
        self.validate_edges(self.rows.key_edges.iter().map(|it| &it.edge))?;
        self.validate_edges(self.rows.edges.iter())
    }

    fn has_node(&self, id: NodeId) -> bool {
        (id.0 as usize) < self.rows.nodes.len()
    }

    fn validate_nodes(&self) -> Result<(), Inconsistency> {
        for pair in self.rows.nodes.windows(2) {
            let id = &pair[1].info.id;
            require(pair[0].info.id < *id, || format!("node {id} is repeated or out of order"))?;
        }
        let mut next = 0;
        for node in &self.rows.nodes {
            let follows = node.columns.start == next && node.columns.end >= next;
            require(follows, || format!("the columns of {} are out of place", node.info.id))?;
            next = node.columns.end;
        }
        require(next as usize == self.rows.columns.len(), || "some columns have no node".into())
    }

    fn validate_columns(&self) -> Result<(), Inconsistency> {
        for node in self.node_ids() {
            let mut enclosing = Vec::new();
            for id in self.columns_of(node) {
                let column = self.column(id);
                while enclosing.last().is_some_and(|&open| Some(open) != column.parent) {
                    enclosing.pop();
                }
                let in_place = column.node == node && enclosing.last() == column.parent.as_ref();
                require(in_place, || format!("column {} is out of place", id.0))?;
                enclosing.push(id);
            }
        }
        Ok(())
    }

    fn validate_dependencies(&self) -> Result<(), Inconsistency> {
        let links = &self.rows.dependencies;
        let in_range = links.iter().all(|d| self.has_node(d.parent) && self.has_node(d.child));
        require(in_range, || "a dependency names a node that does not exist".into())?;
        let sorted = links.is_sorted_by(|a, b| (a.child, a.parent) < (b.child, b.parent));
        require(sorted, || "dependencies are repeated or out of order".into())
    }

    fn validate_kept_columns(&self) -> Result<(), Inconsistency> {
        let in_range = self.rows.kept_columns.iter().all(|kept| {
            self.has_node(kept.node)
                && kept.column.is_none_or(|column| (column.0 as usize) < self.rows.columns.len())
        });
        require(in_range && self.rows.kept_columns.is_sorted(), || {
            "a kept column is loose or out of order".into()
        })
    }

    fn validate_bi(&self) -> Result<(), Inconsistency> {
        let breakages = self.rows.breakages.iter().map(|it| (it.node, None));
        let mut places = breakages
            .chain(self.rows.declarations.iter().map(|it| (it.node, it.column)))
            .chain(self.rows.visits.iter().map(|it| (it.node, it.column)));
        let in_range = places.all(|(node, column)| {
            self.has_node(node) && column.is_none_or(|it| self.node(node).columns.contains(&it.0))
        });
        let sorted = self.rows.breakages.is_sorted()
            && self.rows.declarations.is_sorted()
            && self.rows.visits.is_sorted();
        require(in_range && sorted, || "a fact about a BI tool is loose or out of order".into())
    }

    fn validate_filter_values(&self) -> Result<(), Inconsistency> {
        let is_in_range = |it: &FilterValue| {
            self.has_node(it.node) && (it.column.0 as usize) < self.rows.columns.len()
        };
        let all = &self.rows.filter_values;
        require(all.iter().all(is_in_range) && all.is_sorted(), || {
            "a filter's value is loose or out of order".into()
        })
    }

    fn validate_edges<'a>(
        &self,
        edges: impl Iterator<Item = &'a Edge> + Clone,
    ) -> Result<(), Inconsistency> {
        let sorted = edges.clone().is_sorted_by_key(|edge| edge.to_node);
        require(sorted, || "edges are out of order".into())?;
        let node_of =
            |column: crate::ColumnId| Some(self.rows.columns.get(column.0 as usize)?.node);
        let (mut own, mut later) = (&self.rows.dependencies[..0], &self.rows.dependencies[..]);
        for (position, edge) in edges.enumerate() {
            if own.first().is_none_or(|it| it.child != edge.to_node) {
                later = &later[later.partition_point(|it| it.child < edge.to_node)..];
                own = &later[..later.iter().take_while(|it| it.child == edge.to_node).count()];
            }
            let ends_well = match edge.to_column {
                Some(column) => {
                    edge.role <= Role::Indirect && node_of(column) == Some(edge.to_node)
                }
                None => edge.role > Role::Indirect,
            };
            let follows_a_dependency = node_of(edge.from)
                .is_some_and(|parent| own.binary_search_by_key(&parent, |it| it.parent).is_ok());
            require(ends_well && follows_a_dependency, || format!("edge {position} is loose"))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use crate::*;

    fn two_nodes() -> LineageRows {
        let node = |id: &str, columns| Node {
            info: NodeInfo { id: id.into(), ..NodeInfo::default() }.into(),
            columns,
            ..Node::default()
        };
        let column = |node| Column { node: NodeId(node), name: "x".into(), ..Column::default() };
        let (parent, child) = (NodeId(0), NodeId(1));
        LineageRows {
            nodes: vec![node("a", 0..1), node("b", 1..2)],
            columns: vec![column(0), column(1)],
            edges: vec![Edge {
                mask: Default::default(),
                from: ColumnId(0),
                to_node: child,
                to_column: Some(ColumnId(1)),
                role: Role::Direct,
                subtype: Some(Subtype::Identity),
                fieldwise: false,
                key_flow: KeyFlow::Kept,
                uncertain: false,
                span: Span::default(),
                expression: "x".into(),
                condition: None,
            }],
            dependencies: vec![Dependency {
                is_declared: true,
                parent,
                child,
                role: None,
                takes_rows: true,
            }],
            kept_columns: vec![KeptColumn {
                node: child,
                column: None,
                reason: KeepReason::KeepList,
            }],
            declarations: vec![Declaration {
                node: child,
                column: Some(ColumnId(1)),
                name: "x".into(),
                file: "b.lkml".into(),
                line: 1,
            }],
            ..LineageRows::default()
        }
    }

    #[test]
    fn each_broken_invariant_is_caught() {
        assert!(Lineage::from(two_nodes()).validate().is_ok());
        let breakages: [fn(&mut LineageRows); 9] = [
            |lineage| lineage.declarations[0].column = Some(ColumnId(0)),
            |lineage| lineage.kept_columns[0].column = Some(ColumnId(9)),
            |lineage| lineage.nodes[1].info_mut().id = "a".into(),
            |lineage| lineage.nodes[1].columns = 1..3,
            |lineage| lineage.columns[1].parent = Some(ColumnId(0)),
            |lineage| lineage.edges[0].from = ColumnId(9),
            |lineage| lineage.edges[0].role = Role::Auxiliary,
            |lineage| lineage.dependencies.clear(),
            |lineage| lineage.dependencies[0].parent = NodeId(9),
        ];
        for (number, breakage) in breakages.iter().enumerate() {
            let mut lineage = two_nodes();
            breakage(&mut lineage);
            assert!(Lineage::from(lineage).validate().is_err(), "fault {number} went unnoticed");
        }
    }
}
