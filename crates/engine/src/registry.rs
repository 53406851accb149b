//! The nodes of all projects, joined by id and by table name.

use std::ops::Deref;
use std::sync::Arc;

use lineage_core::{
    Code, DeclaredColumn, Definition, Diagnostic, DiagnosticCode, Dialect, Logic, NodeInfo,
    NodeKind, Project, ProjectKind, TableIndex, TableName,
};
use lineage_sql::{Name, words};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) struct Registered<'a> {
    pub definition: Held<'a>,
    pub project: &'a Project,
    /// What rendering gave, in place of the definition's own.
    pub rendered: Option<&'a Logic>,
}

/// Like a `Cow`, but small: a definition is large, and few are the registry's own.
pub(crate) enum Held<'a> {
    Borrowed(&'a Definition),
    Owned(Box<Definition>),
}

impl Deref for Held<'_> {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        match self {
            Self::Borrowed(definition) => definition,
            Self::Owned(definition) => definition,
        }
    }
}

impl Held<'_> {
    fn edit(&mut self, change: impl FnOnce(&mut Definition)) {
        let mut own = Box::new(Definition::clone(self));
        change(&mut own);
        *self = Self::Owned(own);
    }
}

#[derive(Default)]
pub(crate) struct NodeRegistry<'a> {
    pub nodes: Vec<Registered<'a>>,
    by_id: FxHashMap<String, usize>,
    /// Where an id means another node in one project than in those before it.
    by_id_in_project: FxHashMap<(&'a str, &'a str), usize>,
    by_table: TableIndex,
    by_last_part: FxHashMap<Name, Vec<usize>>,
}

impl<'a> Registered<'a> {
    pub fn new(definition: Held<'a>, project: &'a Project) -> Self {
        Self { definition, project, rendered: None }
    }

    pub fn dialect(&self) -> Dialect {
        self.project.dialect
    }

    pub fn code(&self) -> Option<&Code> {
        if let Logic::Sql(code) = self.rendered.unwrap_or(&self.definition.logic) {
            Some(code)
        } else {
            None
        }
    }

    pub fn has_query(&self) -> bool {
        self.code().is_some() || self.definition.template.is_some()
    }

    fn kind(&self) -> NodeKind {
        self.definition.info.kind
    }

    fn relation(&self) -> Option<&TableName> {
        self.definition.info.relation.as_ref()
    }

    /// dbt's placeholder for another project's model, or a table that is only declared.
    fn is_stand_in(&self) -> bool {
        self.kind() == NodeKind::Table
            || (self.definition.logic == Logic::Opaque && self.definition.info.file.is_none())
    }

    /// Whether this node's table could be the one of that name. A model `orders` that reads
    /// `raw.orders` is not that table, though its name is the end of that one.
    fn could_be(&self, name: &TableName) -> bool {
        let Some(own) = self.relation().filter(|own| own.may_be(name)) else { return false };
        let Some(code) = self.code().filter(|_| own.parts().len() < name.parts().len()) else {
            return true;
        };
        let longer = name.parts()[name.parts().len() - own.parts().len() - 1..].join(".");
        let (longer, sql): (Vec<Name>, Vec<Name>) =
            (words(&longer).collect(), words(&code.sql).collect());
        longer.is_empty() || !sql.windows(longer.len()).any(|run| run == longer)
    }
}

impl<'a> NodeRegistry<'a> {
    pub fn new(projects: &'a [Project]) -> Self {
        let mut registry = Self::default();
        let count = projects.iter().map(|it| it.definitions.len()).sum();
        registry.nodes.reserve(count);
        registry.by_id.reserve(count);
        let all = projects.iter().filter(|it| !it.kind.is_bi()).flat_map(|project| {
            project.definitions.iter().map(move |definition| (project, definition))
        });
        let (declared, others): (Vec<_>, Vec<_>) =
            all.partition(|(_, definition)| definition.info.kind == NodeKind::Table);
        let (exported, others): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|(project, definition)| is_exported(project, definition));
        others.into_iter().for_each(|(project, definition)| registry.add(project, definition));
        registry.add_exported(&exported);
        registry.index_tables();
        registry.add_declared(&declared);
        registry.link_sources();
        registry
    }

    /// Makes a registry of nodes that have been joined before.
    pub fn from_tables(nodes: Vec<Registered<'a>>) -> Self {
        let mut registry = Self::default();
        for entry in nodes {
            let (kind, position) = (entry.kind(), registry.push(entry));
            if kind == NodeKind::Table {
                registry.index_table(position);
            }
        }
        registry.index_tables();
        registry
    }

    fn add(&mut self, project: &'a Project, definition: &'a Definition) {
        let entry = Registered::new(Held::Borrowed(definition), project);
        let id = &definition.info.id;
        let Some(&position) = self.by_id.get(id) else {
            self.push(entry);
            return;
        };
        let earlier = &self.nodes[position];
        if earlier.is_stand_in() && !entry.is_stand_in() {
            self.nodes[position] = entry;
            return;
        }
        let means_another = |it: &String| self.by_id_in_project.contains_key(&(&project.name, it));
        let has_other_parents = earlier.definition.parents.iter().any(means_another);
        // A package that both projects install, and build in the same place, is one.
        let is_same = match (earlier.relation(), entry.relation()) {
            (Some(ours), Some(theirs)) if project.kind == ProjectKind::Dbt => ours.may_be(theirs),
            // One of the two may not have been rendered yet.
            _ if definition.template.is_some() => {
                earlier.definition.checksum == definition.checksum && !has_other_parents
            }
            _ => earlier.definition.logic == definition.logic && !has_other_parents,
        };
        if is_same || entry.is_stand_in() {
            return;
        }
        let mut own = definition.clone();
        own.info_mut().id = format!("{id}@{}", project.name);
        let message = format!(
            "the project {} has a different node with this id, so this one is {}",
            earlier.project.name, own.info.id
        );
        let (code, file) = (DiagnosticCode::DuplicateNode, own.info.file.clone());
        own.diagnostics.push(Diagnostic { code, message, file, excerpt: None });
        if !self.by_id.contains_key(&own.info.id) {
            self.by_id_in_project.insert((&project.name, id), self.nodes.len());
            self.push(Registered::new(Held::Owned(own.into()), project));
        }
    }

    /// A view in an export gives way to the node that builds it. A source builds nothing, so it
    /// is linked to its view, unless that would only make it unknown.
    fn add_exported(&mut self, views: &[(&'a Project, &'a Definition)]) {
        let (mut known, mut listed) = (TableIndex::default(), TableIndex::default());
        for (position, entry) in self.nodes.iter().enumerate().filter(|_| !views.is_empty()) {
            let aliases = entry.relation().map_or(&[][..], |_| &entry.definition.info.aliases);
            for name in entry.relation().into_iter().chain(aliases) {
                known.insert(name.clone(), position);
            }
        }
        let named = views
            .iter()
            .filter_map(|&(project, it)| Some((project, it, it.info.relation.as_ref()?)));
        named.clone().for_each(|(.., name)| listed.insert(name.clone(), 0));
        for (project, view, name) in named {
            let mut owners = known.best(name);
            owners.retain(|&owner| {
                let owner = &self.nodes[owner];
                let is_bare = owner.relation().is_some_and(|it| it.parts().len() == 1);
                let is_it = owner.could_be(name) && listed.called(name.table()).count() == 1;
                (!is_bare || is_it)
                    && (owner.kind() != NodeKind::Source || !view.diagnostics.is_empty())
            });
            if owners.is_empty() {
                self.add(project, view);
            }
            owners.into_iter().for_each(|owner| self.lend_columns(owner, &view.catalog));
        }
    }

    pub fn push(&mut self, entry: Registered<'a>) -> usize {
        self.by_id.insert(entry.definition.info.id.clone(), self.nodes.len());
        self.nodes.push(entry);
        self.nodes.len() - 1
    }

    /// Of the nodes that share a table, its name means the one that builds it.
    fn index_tables(&mut self) {
        use NodeKind::{Model, Seed, Snapshot, Source};
        let rank = |kind| [Model, Snapshot, Source, Seed].iter().position(|&own| own == kind);
        let mut owners: FxHashMap<Name, usize> = FxHashMap::default();
        for (position, entry) in self.nodes.iter().enumerate() {
            let (Some(relation), Some(_)) = (entry.relation(), rank(entry.kind())) else {
                continue;
            };
            let owner = owners.entry(Name::new(&relation.to_string())).or_insert(position);
            if rank(entry.kind()) < rank(self.nodes[*owner].kind()) {
                *owner = position;
            }
        }
        let mut owners: Vec<usize> = owners.into_values().collect();
        owners.sort_unstable();
        owners.into_iter().for_each(|position| self.index_table(position));
        add_views(self.nodes.iter().map(|it| &*it.definition.info).enumerate(), &mut self.by_table);
    }

    fn index_table(&mut self, position: usize) {
        if let Some(relation) = self.nodes[position].definition.info.relation.clone() {
            self.by_last_part.entry(Name::new(relation.table())).or_default().push(position);
            self.by_table.insert(relation, position);
        }
    }

    /// A declared table gives its columns to the node that it is, or else is a node of its own.
    fn add_declared(&mut self, declared: &[(&'a Project, &'a Definition)]) {
        let mut claims: FxHashMap<usize, usize> = FxHashMap::default();
        let same_node = |(_, definition): &(&Project, &Definition)| {
            let name = definition.info.relation.as_ref()?;
            let [only] = self.tables_called(name)[..] else { return None };
            let parts = self.nodes[only].relation()?.parts().len();
            (parts <= name.parts().len()
                && !name.table().ends_with('*')
                && self.nodes[only].could_be(name))
            .then_some((only, parts == name.parts().len()))
        };
        let nodes: Vec<Option<(usize, bool)>> = declared.iter().map(same_node).collect();
        nodes.iter().flatten().for_each(|&(node, _)| *claims.entry(node).or_default() += 1);
        for (&(project, definition), node) in declared.iter().zip(nodes) {
            match node.filter(|(node, is_exact)| *is_exact || claims[node] == 1) {
                Some((node, _)) => self.lend_columns(node, &definition.catalog),
                None if let Some(&earlier) = self.by_id.get(&definition.info.id) => {
                    self.lend_columns(earlier, &definition.catalog);
                    // One export may list its columns, and another say that it is no view.
                    if self.nodes[earlier].definition.info.materialized.as_deref()
                        == Some(NodeInfo::MAY_BE_VIEW)
                    {
                        let materialized = definition.info.materialized.clone();
                        self.nodes[earlier]
                            .definition
                            .edit(|it| it.info_mut().materialized = materialized);
                    }
                }
                None => {
                    let position = self.push(Registered::new(Held::Borrowed(definition), project));
                    self.index_table(position);
                }
            }
        }
    }

    fn lend_columns(&mut self, node: usize, columns: &Option<Arc<[DeclaredColumn]>>) {
        if self.nodes[node].definition.catalog.is_none() && columns.is_some() {
            self.nodes[node].definition.edit(|it| it.catalog.clone_from(columns));
        }
    }

    /// A source that is a model's table passes that model's columns on.
    fn link_sources(&mut self) {
        let mut builders = TableIndex::default();
        for (position, entry) in self.nodes.iter().enumerate() {
            if let (NodeKind::Model | NodeKind::Snapshot | NodeKind::Seed, Some(relation)) =
                (entry.kind(), entry.relation())
            {
                builders.insert(relation.clone(), position);
            }
        }
        add_views(self.nodes.iter().map(|it| &*it.definition.info).enumerate(), &mut builders);
        for position in 0..self.nodes.len() {
            let source = &self.nodes[position];
            let Some(name) = source.relation().filter(|_| source.kind() == NodeKind::Source) else {
                continue;
            };
            let [builder] = builders.best(name)[..] else { continue };
            let builder = &self.nodes[builder];
            // A project that loads its own sources from seeds does so to test itself.
            let is_test_data =
                builder.kind() == NodeKind::Seed && std::ptr::eq(builder.project, source.project);
            if is_test_data && source.definition.catalog.is_none() {
                let header = builder.definition.build.header.clone();
                if !header.is_empty() {
                    self.nodes[position].definition.edit(|it| it.build.header = header);
                }
                continue;
            }
            if is_test_data || builder.relation().is_none_or(|own| own.parts().len() < 2) {
                continue;
            }
            let node = builder.definition.info.id.clone();
            let code = Code::from_same_table(node.clone());
            let source = &mut self.nodes[position].definition;
            source.edit(|it| (it.logic, it.parents) = (Logic::Sql(code), vec![node]));
        }
    }

    /// The node that an id means in this project.
    pub fn find(&self, project: &Project, id: &str) -> Option<usize> {
        let own = (!self.by_id_in_project.is_empty())
            .then(|| self.by_id_in_project.get(&(&project.name, id)));
        own.flatten().or(self.by_id.get(id)).copied()
    }

    pub fn parents(&self, node: usize) -> impl Iterator<Item = usize> {
        let entry = &self.nodes[node];
        entry.definition.parents.iter().filter_map(|id| self.find(entry.project, id))
    }

    /// The table of this name, or the shards of a wildcard.
    pub fn tables_called(&self, name: &TableName) -> Vec<usize> {
        let mut found = self.by_table.find(name);
        found.retain(|&node| {
            let entry = &self.nodes[node];
            entry.could_be(name) || entry.relation().is_some_and(|own| !own.may_be(name))
        });
        found
    }

    /// The tables that SQL which cannot be parsed may read.
    pub fn tables_named_in(&self, sql: &str) -> Vec<usize> {
        let words: FxHashSet<Name> = words(sql).collect();
        let mut tables: Vec<usize> = Vec::new();
        for candidates in words.iter().filter_map(|word| self.by_last_part.get(word)) {
            let is_qualified = |node: &&usize| {
                let schema =
                    self.nodes[**node].relation().and_then(|name| name.parts().iter().rev().nth(1));
                schema.is_some_and(|schema| words.contains(&Name::new(schema)))
            };
            let has_qualified = candidates.iter().any(|node| is_qualified(&node));
            tables.extend(candidates.iter().filter(|node| !has_qualified || is_qualified(node)));
        }
        tables.sort_unstable();
        tables
    }
}

/// Finds each of these nodes by any name of its table.
pub(crate) fn table_index<'a>(
    nodes: impl Iterator<Item = (usize, &'a NodeInfo)> + Clone,
) -> TableIndex {
    let mut index = TableIndex::default();
    for (position, name) in nodes.clone().filter_map(|(at, it)| Some((at, it.relation.clone()?))) {
        index.insert(name, position);
    }
    add_views(nodes, &mut index);
    index
}

/// Adds the other names of each table, such as a latest version's view, where they are free.
fn add_views<'a>(nodes: impl Iterator<Item = (usize, &'a NodeInfo)>, index: &mut TableIndex) {
    for (position, info) in nodes.filter(|(_, it)| it.relation.is_some()) {
        for view in &info.aliases {
            if index.best(view).is_empty() {
                index.insert(view.clone(), position);
            }
        }
    }
}

/// A view that is known from an export, and not from a file that someone edits.
fn is_exported(project: &Project, definition: &Definition) -> bool {
    let is_view = definition.info.materialized.as_deref().is_some_and(|it| it.ends_with("view"));
    let has_file = definition.code().and_then(|it| it.pieces.last()?.file.as_ref()).is_some();
    project.kind == ProjectKind::Sql && is_view && !has_file
}
