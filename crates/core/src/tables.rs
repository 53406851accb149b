//! From the name of a table in a log to the nodes of a graph.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::{Dialect, Lineage, NodeId, NodeInfo, NodeKind, TableIndex, TableName, text};

/// Of the nodes that share a table, the first of these kinds owns it.
const OWNERS: [NodeKind; 5] =
    [NodeKind::Model, NodeKind::Snapshot, NodeKind::Source, NodeKind::Seed, NodeKind::Table];

pub struct Tables<'a> {
    lineage: &'a Lineage,
    /// The owners by the exact names of their tables, which is how most logs spell them.
    spelled: FxHashMap<&'a TableName, NodeId>,
    /// The same owners by any spelling. It is made when a name first needs it.
    owners: OnceLock<TableIndex>,
    /// For each node that shares its table, all that do, the owner first.
    sharers: FxHashMap<NodeId, Vec<NodeId>>,
}

impl<'a> Tables<'a> {
    /// The schema of a name whose database is known, but not the search path.
    pub const ANY_SCHEMA: &'static str = "?";

    pub fn new(lineage: &'a Lineage) -> Self {
        let mut by_table: FxHashMap<&TableName, Vec<NodeId>> = FxHashMap::default();
        for id in lineage.node_ids() {
            let info = &lineage.node(id).info;
            if let Some(name) = info.relation.as_ref().filter(|_| OWNERS.contains(&info.kind)) {
                by_table.entry(name).or_default().push(id);
            }
        }
        let (owners, spelled, sharers) = Default::default();
        let mut tables = Self { lineage, owners, spelled, sharers };
        for (name, mut nodes) in by_table {
            nodes.sort_by_key(|&id| OWNERS.iter().position(|&it| it == lineage.node(id).info.kind));
            tables.spelled.insert(name, nodes[0]);
            if nodes.len() > 1 {
                tables.sharers.extend(nodes.iter().map(|&node| (node, nodes.clone())));
            }
        }
        tables
    }

    fn owners(&self) -> &TableIndex {
        self.owners.get_or_init(|| {
            let mut index = TableIndex::default();
            self.spelled.iter().for_each(|(&name, it)| index.insert(name.clone(), it.0 as usize));
            index
        })
    }

    /// The owner of the table that the name most likely means, or of each shard of a wildcard.
    /// Otherwise, more than one means that it could be any of them.
    pub fn find(&self, name: &TableName) -> Vec<NodeId> {
        if let Some(&owner) = self.spelled.get(name) {
            return vec![owner];
        }
        let mut found = match name.parts() {
            [database, schema, table] if schema == Self::ANY_SCHEMA => {
                let likeliest = self.owners().find(&TableName::new([table]));
                let mut found = self.within(Some(database), likeliest);
                if found.is_empty() {
                    found = self.namesakes(name);
                }
                found
            }
            _ => self.within(None, self.owners().find(name)),
        };
        if found.is_empty() {
            found = self
                .within(None, behind_sqlmesh(name).map_or(vec![], |it| self.owners().find(&it)));
        }
        found.sort_unstable();
        found
    }

    /// Every table that a name with no schema could mean, under some search path.
    pub fn namesakes(&self, name: &TableName) -> Vec<NodeId> {
        let database = match name.parts() {
            [database, schema, _] if schema == Self::ANY_SCHEMA => Some(database),
            [_] => None,
            _ => return Vec::new(),
        };
        self.within(database, self.owners().called(name.table()).collect())
    }

    fn within(&self, database: Option<&String>, keys: Vec<usize>) -> Vec<NodeId> {
        let fits = |&node: &NodeId| match (database, self.database(node)) {
            (Some(wanted), Some(own)) => text::eq_ignore_case(wanted, own),
            _ => true,
        };
        keys.into_iter().map(|key| NodeId(key as u32)).filter(fits).collect()
    }

    pub fn database(&self, node: NodeId) -> Option<&'a str> {
        self.lineage.node(node).info.relation.as_ref()?.database()
    }

    /// Whether only the node's name or columns are known, so that it could be a view over anything.
    pub fn is_undefined(&self, node: NodeId) -> bool {
        let node = self.lineage.node(node);
        let may_be_view = node.info.materialized.as_deref().map(|it| it == NodeInfo::MAY_BE_VIEW);
        node.info.kind == NodeKind::Table && may_be_view.unwrap_or(!node.columns_complete)
    }

    /// The nodes that have this one's table, the owner first. Empty if it is alone.
    pub fn sharers(&self, node: NodeId) -> &[NodeId] {
        self.sharers.get(&node).map_or(&[], Vec::as_slice)
    }

    pub fn owner(&self, node: NodeId) -> NodeId {
        self.sharers(node).first().copied().unwrap_or(node)
    }
}

/// SQLMesh keeps the model `s.a` in a table such as `sqlmesh__s.s__a__3293893869`.
fn behind_sqlmesh(name: &TableName) -> Option<TableName> {
    let [database @ .., schema, table] = name.parts() else { return None };
    let (schema, table) = (schema.to_lowercase(), table.to_lowercase());
    let schema = schema.strip_prefix("sqlmesh__")?;
    let versioned = table.strip_prefix(schema)?.strip_prefix("__")?;
    let (model, _) = versioned.trim_end_matches("__dev").rsplit_once("__")?;
    Some(TableName::new(database.iter().map(String::as_str).chain([schema, model])))
}

impl TableName {
    /// For a name from a log, where a bare `pg_class` may have been given its session's schema.
    pub fn is_system_table(&self, dialect: Dialect) -> bool {
        let table = self.table().to_lowercase();
        let is_bare = self.qualifiers().last().is_none_or(|it| it == Tables::ANY_SCHEMA);
        self.is_in_system_schema(dialect)
            || table == "dual"
            || (dialect.traits().is_system_table)(&table, is_bare)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{LineageRows, Node};

    #[test]
    fn a_logged_name_finds_the_owner_of_its_table() {
        let name = |text: &str| TableName::new(text.split('.'));
        let node = |(kind, table)| Node {
            info: NodeInfo { kind, relation: Some(name(table)), ..NodeInfo::default() }.into(),
            ..Node::default()
        };
        use NodeKind::*;
        let nodes = [(Seed, "d.s.t"), (Source, "d.s.t"), (Model, "d.public.t"), (Model, "e.s.t")];
        let lineage = LineageRows { nodes: nodes.map(node).into(), ..Default::default() }.into();
        let tables = Tables::new(&lineage);
        let find = |text| Vec::from_iter(tables.find(&name(text)).iter().map(|node| node.0));
        assert_eq!(find("D.S.T"), [1]);
        assert_eq!(find("s.t"), [1, 3]);
        assert_eq!(find("d.?.t"), [2]);
        assert_eq!(find("e.?.t"), [3]);
        assert_eq!(find("f.?.t"), [0; 0]);
        assert_eq!(find("e.sqlmesh__s.s__t__3293893869"), [3]);
        assert_eq!(tables.owner(NodeId(0)), NodeId(1));
    }
}
