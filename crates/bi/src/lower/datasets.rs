//! Makes a node of each dataset.

use std::sync::Arc;

use lineage_core::{FAILS_TO_REFRESH, NodeKind, Role, Span, Subtype, TableName};
use lineage_sql::{Name, OpenColumns, Schema, Type, Use};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowering;
use super::sources::Holder;
use super::sql::Scope;
use super::terms::Binder;
use crate::link_error::Line;
use crate::model::{self, Node, Part, plain_use};
use crate::outline::{Field, Formula, Read, Source, Term};

/// The parts of a dataset: the whole, what only its checks break, and then its fields.
const WHOLE: usize = 0;
const CHECKS: usize = 1;
const FIRST_FIELD: usize = 2;

/// What a dataset offers to others.
#[derive(Default)]
pub(super) struct Columns {
    pub schema: Arc<Schema>,
    /// By each key and name, a position in the schema. The names in lower case come last.
    positions: FxHashMap<String, usize>,
    /// For each column, the part that it fails with.
    parts: Vec<usize>,
    /// For each column, what formulas call it if not its name.
    keys: Vec<String>,
    /// The fields that it has for the columns which it passes on.
    passed: Vec<Field>,
}

impl Columns {
    pub fn find(&self, name: &str) -> Option<(Name, usize)> {
        let &position =
            self.positions.get(name).or_else(|| self.positions.get(&name.to_lowercase()))?;
        Some((
            self.schema.columns[position].name.clone(),
            self.parts.get(position).copied().unwrap_or(WHOLE),
        ))
    }

    fn index(&mut self) {
        let keys = self.keys.iter().map(String::as_str);
        let names = self.schema.columns.iter().map(|it| it.name.as_str()).zip(0..);
        let all = Vec::from_iter(keys.zip(0..).filter(|it| !it.0.is_empty()).chain(names));
        let lower = all.iter().map(|&(name, position)| (name.to_lowercase(), position));
        for (name, position) in
            all.iter().map(|&(name, position)| (name.to_owned(), position)).chain(lower)
        {
            self.positions.entry(name).or_insert(position);
        }
    }
}

impl Lowering<'_> {
    pub fn datasets(&self) -> Vec<model::Dataset> {
        let mut started: Vec<Option<Node>> = self.datasets.iter().map(|_| None).collect();
        for wave in self.waves() {
            let found: Vec<_> = wave.into_par_iter().map(|it| (it, self.start(it))).collect();
            for (position, (node, columns)) in found {
                started[position] = Some(node);
                self.columns[position].get_or_init(|| columns);
            }
        }
        started
            .into_par_iter()
            .enumerate()
            .map(|(position, node)| self.dataset(position, node.unwrap_or_default()))
            .collect()
    }

    /// Each dataset comes after those whose columns it takes. Those in a cycle come last.
    fn waves(&self) -> Vec<Vec<usize>> {
        let (mut children, mut waits) =
            (vec![Vec::new(); self.datasets.len()], vec![0; self.datasets.len()]);
        for (child, &(file, own)) in self.datasets.iter().enumerate() {
            for source in if own.sql.is_some() { &own.inputs } else { &own.passes } {
                if let Source::Dataset(key) = source
                    && let Some(parent) = self.find(&self.dataset_keys, file, key)
                {
                    children[parent].push(child);
                    waits[child] += 1;
                }
            }
        }
        let (mut waves, mut ready) =
            (Vec::new(), Vec::from_iter((0..waits.len()).filter(|&it| waits[it] == 0)));
        while !ready.is_empty() {
            let mut next = Vec::new();
            for &child in ready.iter().flat_map(|&it| &children[it]) {
                waits[child] -= 1;
                next.extend((waits[child] == 0).then_some(child));
            }
            waves.push(std::mem::replace(&mut ready, next));
        }
        waves.push((0..waits.len()).filter(|&it| waits[it] > 0).collect());
        waves
    }

    /// Finds its columns, for which its SQL must be resolved.
    fn start(&self, position: usize) -> (Node, Columns) {
        let (file, own) = self.datasets[position];
        let (line, number) =
            (Line { file, number: own.line }, self.context.first_node() + position);
        let kind = if own.is_query { NodeKind::DerivedTable } else { NodeKind::Dataset };
        let mut node = Node::new(self.info(kind, &own.name, &own.description), &own.name, line);
        let (mut whole, mut columns) = (self.part(position), Columns::default());
        if let Some(sql) = &own.sql {
            let mut connection = self.connection(file, &sql.connection);
            let mut within = sql.within.parts().iter().rev().cloned();
            (connection.schema, connection.database) =
                (within.next().or(connection.schema), within.next().or(connection.database));
            Scope { lowering: self, line, connection, inputs: &own.inputs }
                .add_query(sql, number, &mut node, &mut whole);
            columns.schema = Arc::clone(&node.resolved.schema);
            columns.index();
        } else {
            let is_complete = self.add_passed(position, &mut node, &mut columns.passed);
            let fields = || own.fields.iter().chain(&columns.passed);
            let mut taken = lineage_sql::ColumnTree::default();
            let column = |it: &Field| {
                let names = (1..).map(|number| {
                    Name::new(&if number == 1 {
                        it.name.clone()
                    } else {
                        format!("{} ({number})", it.name)
                    })
                });
                let name =
                    names.into_iter().find(|it| taken.find(None, it).is_none()).unwrap_or_default();
                taken.add(None, name.clone(), Type::Unknown);
                lineage_sql::Field { name, ty: Type::Unknown }
            };
            let part = |(it, position): (&Field, usize)| {
                if own.is_query && !it.is_listed { WHOLE } else { position }
            };
            let (schema, parts) = (
                Schema::new(fields().map(column).collect(), is_complete),
                fields().zip(FIRST_FIELD..).map(part).collect(),
            );
            (columns.schema, columns.parts) = (schema.into(), parts);
            columns.keys =
                own.fields.iter().chain(&columns.passed).map(|it| it.key.clone()).collect();
            columns.index();
        }
        node.parts.push(whole);
        (node, columns)
    }

    /// Says whether all that it passes on is known.
    fn add_passed(&self, position: usize, node: &mut Node, passed: &mut Vec<Field>) -> bool {
        let (own, line, mut is_complete) = (self.datasets[position].1, node.line, true);
        let names =
            own.fields.iter().filter(|_| !own.passes.is_empty()).flat_map(|it| [&it.name, &it.key]);
        let mut taken: FxHashSet<Name> =
            names.filter(|it| !it.is_empty()).map(|it| Name::new(it)).collect();
        let holders = |source| self.holders(source, line).into_iter().map(move |it| (source, it));
        for (source, holder) in own.passes.iter().flat_map(holders) {
            let number = self.node_of(&holder);
            let schema = number.and_then(|it| self.schema(it));
            let parent =
                if let Holder::Dataset(it) = holder { self.columns[it].get() } else { None };
            for (at, column) in schema.iter().flat_map(|it| &it.columns).enumerate() {
                let key = parent.and_then(|it| it.keys.get(at)).cloned().unwrap_or_default();
                if !taken.contains(&Name::new(&key)) && taken.insert(column.name.clone()) {
                    let name = column.name.to_string();
                    let formula = Formula::new(
                        &name,
                        own.line,
                        [Term::column(Subtype::Identity, source.clone(), &name)],
                    );
                    passed.push(Field { name, key, is_listed: true, formula, ..Field::default() });
                }
            }
            if schema.is_some_and(|it| it.complete) {
                continue;
            }
            is_complete = false;
            let table = match holder {
                Holder::Undescribed(name, _) => node.table(None, name, true),
                Holder::Missing(_) => continue,
                _ => node.table(number, TableName::default(), true),
            };
            let uses =
                vec![Use { fieldwise: true, ..plain_use(table, Vec::new(), Span::default()) }];
            let position = own.fields.len() + passed.len();
            node.resolved.open.push(OpenColumns { uses, except: Vec::new(), position });
        }
        is_complete
    }

    fn part(&self, position: usize) -> Part {
        let (own, title) =
            (self.datasets[position].1, self.title(self.context.first_node() + position));
        let consequence =
            (!own.copy.is_empty()).then(|| format!(", so the {} {FAILS_TO_REFRESH}", own.copy));
        Part {
            title,
            dataset: Some(own.name.clone()),
            tells_cause: true,
            consequence,
            ..Part::default()
        }
    }

    /// A table that no project has may be one of theirs, under another database or schema.
    fn doubt_namesakes(&self, node: &mut Node) {
        let warehouse = self.context.warehouse;
        let unbound = node
            .resolved
            .tables
            .iter()
            .filter(|it| it.key.is_none() && !it.name.qualifiers().is_empty());
        for name in Vec::from_iter(unbound.map(|it| it.name.clone())) {
            let namesakes = warehouse.tables_called(&TableName::new([name.table()]));
            if let Some(&first) = namesakes.first() {
                let (title, tool) = (self.title(first), self.tool.key());
                let message = format!(
                    "its table `{name}` may be {title}; if it is, map the name under \
                     `[{tool}.names]` in lineage.toml"
                );
                node.leave_open(namesakes, &self.files[node.line.file].path, message);
            }
        }
    }

    fn dataset(&self, position: usize, mut node: Node) -> model::Dataset {
        let ((file, own), none) = (self.datasets[position], Columns::default());
        let columns = self.columns[position].get().unwrap_or(&none);
        let mut parts = Vec::from_iter(node.parts.pop().into_iter().chain([self.part(position)]));
        let mut bind = |part: &mut Part, formula: &Formula| {
            Binder { lowering: self, file, node: &mut node, part, own: Some(position), shown: "" }
                .bind(formula)
        };
        let rows = own.inputs.iter().map(|it| Term(Subtype::Filter, Read::Rows(it.clone())));
        bind(&mut parts[WHOLE], &Formula::new("", own.line, rows));
        let mut fields = Vec::new();
        for ((field, column), &part) in own
            .fields
            .iter()
            .chain(&columns.passed)
            .zip(&columns.schema.columns)
            .zip(&columns.parts)
        {
            let name = column.name.to_string();
            parts.push(Part {
                title: if field.is_listed {
                    String::new()
                } else {
                    format!("`{}.{name}`", own.name)
                },
                field: Some(name.clone()),
                is_quiet: field.is_listed,
                consequence: parts[WHOLE].consequence.clone().filter(|_| field.is_loaded),
                dataset: Some(own.name.clone()),
                tells_cause: true,
                ..Part::default()
            });
            let uses = bind(&mut parts[part], &field.formula);
            let declared = (!field.is_listed)
                .then(|| (name.clone(), Line { file, number: field.formula.line }));
            let description = (!field.description.is_empty()).then(|| field.description.clone());
            fields.push(model::Field {
                name,
                declared,
                description,
                uses,
                part,
                ..model::Field::default()
            });
        }
        let mut others = Vec::new();
        for (formulas, part, role) in [
            (&own.rows, WHOLE, Role::Auxiliary),
            (&own.relationships, CHECKS, Role::Auxiliary),
            (&own.needs, WHOLE, Role::Mentioned),
            (&own.checks, CHECKS, Role::Mentioned),
        ] {
            for formula in formulas {
                others.push((bind(&mut parts[part], formula), role));
            }
        }
        let mut used: FxHashSet<_> =
            fields.iter().flat_map(|it| &it.uses).map(|it| (it.table, it.path.clone())).collect();
        for (uses, role) in others {
            // A column that has a role is not also said to be mentioned.
            for source in uses
                .into_iter()
                .filter(|it| used.insert((it.table, it.path.clone())) || role != Role::Mentioned)
            {
                let subtype = source
                    .subtype
                    .filter(|it| !crate::outline::is_direct(*it))
                    .unwrap_or(Subtype::Filter);
                node.add_uses(vec![source], role, subtype);
            }
        }
        // What is out of sight may read the table that has its name.
        if own.inputs.iter().any(|it| matches!(it, Source::Unknown(_))) {
            let namesakes =
                self.context.warehouse.tables_called(&TableName::new(own.name.rsplit('.').next()));
            node.leave_open(
                namesakes,
                &self.files[node.line.file].path,
                "what it reads is not known".into(),
            );
        }
        self.doubt_namesakes(&mut node);
        node.parts = parts;
        model::Dataset { node, fields, joins: Vec::new(), is_complete: columns.schema.complete }
    }
}
