//! Gathers the statements of all files by the table that they make or change.

mod script;

use itertools::Itertools;
use lineage_core::{
    DeclaredColumn, Definition, Dialect, KeepSetting, Logic, NodeInfo, NodeKind, Piece, TableIndex,
    TableName,
};
use lineage_sql::{Name, NamedTypes, Part, PartKind, TableHeader, stored_name};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::definition_export::{Object, ObjectKind};
use super::file::SqlFile;
use super::model_names::model_names;
use super::options::keep_settings;
use super::routines::Routines;
use super::schema_export::ExportedTable;

/// A statement: the position of its file, and its own within the file's outline.
type Place = (usize, usize);

#[derive(Default)]
struct Table {
    info: NodeInfo,
    /// With their names as typed, unless `quoted`.
    columns: Option<Vec<DeclaredColumn>>,
    statements: Vec<Place>,
    /// Its partitions and child tables.
    children: Vec<usize>,
    keep_settings: Vec<KeepSetting>,
    /// What a view shows, and so what a write to it changes.
    base: Option<(TableName, Vec<String>)>,
    /// The declarations of the views through which it is written.
    synonyms: Vec<String>,
    /// An export lists it as a view or a routine, and withholds its definition.
    is_withheld: bool,
}

pub(super) struct Tables<'a> {
    project: &'a str,
    dialect: Dialect,
    files: &'a [SqlFile],
    tables: Vec<Table>,
    by_id: FxHashMap<String, usize>,
    index: TableIndex,
    types: NamedTypes,
    functions: FxHashMap<&'a Name, Vec<Place>>,
    /// The temporary views of all files.
    views: FxHashMap<&'a Name, Vec<Place>>,
    /// The calls that pass values, each with its procedure.
    calls: Vec<(&'a TableName, Place)>,
    routines: Routines,
}

impl<'a> Tables<'a> {
    pub fn new(project: &'a str, dialect: Dialect, files: &'a [SqlFile]) -> Self {
        let (tables, by_id, index, types, functions, views, routines) = Default::default();
        let mut tables = Self {
            project,
            dialect,
            files,
            tables,
            by_id,
            index,
            types,
            functions,
            views,
            calls: Vec::new(),
            routines,
        };
        let parts = parts(files).filter(|&((file, _), part)| {
            let is_routines_write =
                part.routine.is_some() && matches!(part.kind, PartKind::Write(_));
            files[file].exported.is_none()
                || is_routines_write
                || matches!(part.kind, PartKind::Function(_))
        });
        // Tables are made before they are changed, whichever file comes first.
        let turn = |part: &Part| match &part.kind {
            PartKind::Declaration(header, _) | PartKind::Write(header) if header.creates => 0,
            PartKind::Child { .. } => 1,
            _ => 2,
        };
        for (place, part) in parts.sorted_by_key(|(_, part)| turn(part)) {
            tables.add_statement(place, &part.kind);
            if let (PartKind::Declaration(header, _) | PartKind::Write(header), Some(head)) =
                (&part.kind, part.head)
            {
                let own = keep_settings(head.of(&files[place.0].text), dialect);
                tables.table(header, place).keep_settings.extend(own);
            }
        }
        for (place, part) in self::parts(files).filter(|(it, _)| files[it.0].exported.is_none()) {
            if let Some(name) = &part.routine {
                tables.routine(name, place.0).statements.push(place);
            }
        }
        // Another export may have the definition that one withholds.
        for (number, file) in files.iter().enumerate().sorted_by_key(|(_, it)| it.text.is_empty()) {
            file.exported.iter().for_each(|object| tables.add_object(object, number));
        }
        tables.add_queries();
        tables
    }

    /// Overloads share one node.
    fn routine(&mut self, name: &TableName, file: usize) -> &mut Table {
        let id = format!("function.{name}");
        let position = *self.by_id.entry(id.to_lowercase()).or_insert_with(|| {
            self.routines.insert(name.clone(), id.clone());
            let info = NodeInfo {
                id,
                kind: NodeKind::Function,
                label: name.to_string(),
                aliases: vec![name.clone()],
                ..info(self.project, name.table(), &self.files[file].path)
            };
            self.tables.push(Table { info, ..Table::default() });
            self.tables.len() - 1
        });
        &mut self.tables[position]
    }

    /// What the project's own files define stays as they have it.
    fn add_object(&mut self, Object { name, kind }: &Object, file: usize) {
        let files = self.files;
        let statements = (0..files[file].outline.parts.len()).map(|position| (file, position));
        let is_withheld = files[file].text.is_empty();
        if *kind == ObjectKind::Routine {
            let routine = self.routine(name, file);
            let has_file = routine.statements.iter().any(|it| files[it.0].exported.is_none());
            routine.is_withheld |= is_withheld && !has_file;
            return routine.statements.extend(statements);
        }
        let count = self.tables.len();
        let position = self.position_of(name.clone(), &files[file].path);
        let table = &mut self.tables[position];
        match *kind {
            ObjectKind::View(materialized) if table.statements.is_empty() => {
                table.info.kind = NodeKind::Model;
                table.info.file = Some(files[file].path.clone());
                table.info.materialized = Some(materialized.into());
                (table.statements, table.is_withheld) = (statements.collect(), is_withheld);
            }
            ObjectKind::Table(materialized) if position == count => {
                table.info.materialized = Some(materialized.into());
            }
            _ => {}
        }
    }

    fn add_statement(&mut self, place: Place, kind: &'a PartKind) {
        match kind {
            PartKind::Declaration(header, columns) => {
                let table = self.table(header, place);
                table.columns =
                    (!columns.is_empty()).then(|| columns.clone()).or(table.columns.take());
            }
            PartKind::Write(header) => {
                let table = self.written(header, place);
                if table.info.kind == NodeKind::Table {
                    table.info.kind = NodeKind::Model;
                    table.info.materialized =
                        Some(if header.is_view { "view" } else { "table" }.into());
                }
                table.statements.push(place);
            }
            PartKind::Child { header, parent, columns } => {
                let file = &self.files[place.0].path;
                let known = self.index.best(parent).pop();
                let parent = known.unwrap_or_else(|| self.position_of(parent.clone(), file));
                let child = self.position_of(header.name.clone(), file);
                self.tables[child].columns = self.tables[parent]
                    .columns
                    .as_ref()
                    .map(|inherited| [&inherited[..], columns].concat());
                self.tables[parent].children.push(child);
            }
            PartKind::Alteration(header, changes) => {
                let table = self.table(header, place);
                match &mut table.columns {
                    Some(columns) => changes.iter().for_each(|change| change.apply(columns)),
                    None if table.statements.is_empty() => {}
                    None => table.statements.push(place),
                }
            }
            PartKind::Type(name, fields) => self.types.define(name, fields),
            PartKind::Function(name) => self.functions.entry(name).or_default().push(place),
            PartKind::LocalView(name) => self.views.entry(name).or_default().push(place),
            PartKind::Call { routine, passes_values } => {
                self.calls.extend(passes_values.then_some((routine, place)))
            }
            PartKind::Query
            | PartKind::Exit(_)
            | PartKind::Setting
            | PartKind::Unfollowed
            | PartKind::Local(_)
            | PartKind::Control
            | PartKind::Use
            | PartKind::Other => {}
        }
    }

    /// `INSERT INTO t` is for `s.t` if there is no other, but `CREATE TABLE t` makes its own.
    fn table(&mut self, header: &TableHeader, (file, _): Place) -> &mut Table {
        let position = match self.index.best(&header.name)[..] {
            [only] if !header.creates => only,
            _ => self.position_of(header.name.clone(), &self.files[file].path),
        };
        &mut self.tables[position]
    }

    /// A write to a plain view, a synonym or a distributed table changes the table behind it.
    fn written(&mut self, header: &TableHeader, place: Place) -> &mut Table {
        let table = self.table(header, place);
        if header.creates {
            table.base.clone_from(&header.base);
        }
        let Some((name, columns)) = table.base.clone().filter(|_| !header.creates) else {
            return self.table(header, place);
        };
        let [view, base] = [&header.name, &name].map(|it| it.quoted(self.dialect));
        let synonym = format!("create temp synonym {view} ({}) for {base};\n", columns.join(", "));
        let table = self.table(&TableHeader { name, ..header.clone() }, place);
        table.synonyms.extend((!table.synonyms.contains(&synonym)).then_some(synonym));
        table
    }

    fn position_of(&mut self, name: TableName, file: &str) -> usize {
        let id = format!("table.{name}");
        *self.by_id.entry(id.to_lowercase()).or_insert_with(|| {
            self.index.insert(name.clone(), self.tables.len());
            let base = info(self.project, name.table(), file);
            let (label, relation) = (name.to_string(), Some(name));
            let info = NodeInfo { id, kind: NodeKind::Table, label, relation, ..base };
            self.tables.push(Table { info, ..Table::default() });
            self.tables.len() - 1
        })
    }

    /// The last query of a file that writes nothing is a model. Other queries are analyses.
    fn add_queries(&mut self) {
        let (mut models, mut analyses) = (Vec::new(), Vec::new());
        for (number, file) in self.files.iter().enumerate().filter(|it| it.1.exported.is_none()) {
            let places = |wanted: &dyn Fn(&Part) -> bool| -> Vec<Place> {
                let parts = file.outline.parts.iter().enumerate().filter(|(_, part)| wanted(part));
                parts.map(|(position, _)| (number, position)).collect()
            };
            let broken = places(&|part| self.may_write_anything(part));
            // A routine has a node of its own, which leaves triggers, tasks and the like.
            let is_loose = |place: &Place| file.outline.parts[place.1].routine.is_none();
            let mut routines = places(&|part| {
                part.error.is_some()
                    && matches!(part.kind, PartKind::Function(_) | PartKind::Unfollowed)
            });
            routines.retain(is_loose);
            let mut settings = places(&|part| part.kind == PartKind::Setting);
            settings.retain(is_loose);
            let mut queries = places(&|part| part.kind == PartKind::Query);
            queries.retain(is_loose);
            let writes = places(&|part| {
                matches!(
                    part.kind,
                    PartKind::Write(_) | PartKind::Declaration(..) | PartKind::Child { .. }
                )
            });
            let last = queries.pop_if(|_| writes.is_empty());
            let own: Vec<Place> =
                last.into_iter().chain(broken.iter().copied().filter(is_loose)).collect();
            if !own.is_empty() {
                if writes.is_empty() { &mut models } else { &mut analyses }
                    .push((&*file.path, own));
            }
            let loose = queries.into_iter().chain(routines).chain(settings);
            analyses.extend(loose.map(|place| (&*file.path, vec![place])));
        }
        self.add_unreadable();
        let names = model_names(&models.iter().map(|&(path, _)| path).collect::<Vec<_>>());
        for ((path, queries), name) in models.into_iter().zip(names) {
            let name =
                TableName::new(name.iter().map(|part| stored_name(self.dialect, part, false)));
            let position = self.position_of(name, path);
            let table = &mut self.tables[position];
            if table.statements.is_empty() {
                (table.info.kind, table.info.file, table.statements) =
                    (NodeKind::Model, Some(path.into()), queries);
            } else {
                analyses.push((path, queries));
            }
        }
        analyses.into_iter().for_each(|(path, statements)| self.add_analysis(path, statements));
    }

    /// A procedure that the project has says for itself what it writes.
    fn may_write_anything(&self, part: &Part) -> bool {
        match &part.kind {
            PartKind::Call { routine, .. } => {
                part.routine.is_none() && !self.routines.has(routine, self.dialect)
            }
            kind => *kind == PartKind::Other && part.error.is_some(),
        }
    }

    /// What cannot be read may have changed anything that its file, or else its routine, writes.
    fn add_unreadable(&mut self) {
        let files = self.files;
        let scope =
            |(file, position): Place| (file, files[file].outline.parts[position].routine.as_ref());
        let unreadable = parts(files)
            .filter(|(_, it)| self.may_write_anything(it))
            .map(|(place, _)| place)
            .into_group_map_by(|&it| scope(it));
        for table in self.tables.iter_mut().filter(|it| it.info.kind != NodeKind::Function) {
            let scopes = FxHashSet::from_iter(
                table.statements.iter().flat_map(|&it| [scope(it), (it.0, None)]),
            );
            table.statements.extend(scopes.iter().filter_map(|it| unreadable.get(it)).flatten());
        }
    }

    /// It is named after its file, and the number of its statement there.
    fn add_analysis(&mut self, path: &str, statements: Vec<Place>) {
        let number = statements.first().map_or(0, |&(_, position)| position + 1);
        let label = format!("{path}#{number}");
        let id = format!("analysis.{}.{label}", self.project);
        let materialized = statements.first().and_then(|&it| match self.part(it).kind {
            PartKind::Setting => Some(NodeInfo::SETTING.into()),
            PartKind::Function(_) | PartKind::Unfollowed => Some(NodeInfo::AUTOMATIC.into()),
            _ => None,
        });
        // With its dot, `orders.sql` would answer to `orders` in a selector, ahead of the table.
        let base =
            NodeInfo { name: path.into(), ..info(self.project, &path.replace('.', "_"), path) };
        let info = NodeInfo { id, kind: NodeKind::Analysis, label, materialized, ..base };
        self.tables.push(Table { info, statements, ..Table::default() });
    }

    /// An export says what the warehouse has, so it takes the place of any DDL.
    pub fn add_columns(&mut self, exported: ExportedTable, file: &str) {
        let is_declared = |&it: &usize| {
            self.tables[it].info.materialized.is_none() && self.tables[it].columns.is_some()
        };
        let is_stored =
            exported.is_stored || self.index.best(&exported.name).iter().any(is_declared);
        let count = self.tables.len();
        let position = self.position_of(exported.name, file);
        let table = &mut self.tables[position];
        table.columns = Some(exported.columns);
        if position == count {
            table.info.materialized =
                Some(if is_stored { "table" } else { NodeInfo::MAY_BE_VIEW }.into());
        }
    }

    pub fn into_definitions(mut self) -> Vec<Definition> {
        let tables = std::mem::take(&mut self.tables);
        let stored = |column: DeclaredColumn| DeclaredColumn {
            name: stored_name(self.dialect, &column.name, column.quoted).into(),
            data_type: column.data_type.map(|text| self.types.expand(&text).into()),
            ..column
        };
        let definition = |table: &Table| {
            let (mut info, mut code) = (table.info.clone(), self.code(table));
            // What is written to a partition is in the table too.
            let children = table.children.iter().map(|&child| &tables[child]);
            for child in
                children.filter(|child| !child.statements.is_empty() || !child.children.is_empty())
            {
                let quoted =
                    |it: &Table| it.info.relation.as_ref().map(|it| it.quoted(self.dialect));
                let [parent, child] = [table, child].map(|it| quoted(it).unwrap_or_default());
                let merge = format!("merge into {parent} as parent using {child} on false");
                code.append(&(merge + " when not matched then insert *;\n"), Piece::default());
                (info.kind, info.materialized) = (NodeKind::Model, Some("table".into()));
            }
            let parts = table.statements.iter().map(|&it| (&self.files[it.0], self.part(it)));
            let (parents, diagnostic) =
                self.routines.used_by(&info, parts, table.is_withheld, self.dialect);
            let without_sql = if diagnostic.is_some() { Logic::Opaque } else { Logic::None };
            Definition {
                parents,
                keep_settings: table.keep_settings.clone(),
                diagnostics: Vec::from_iter(diagnostic),
                info: info.into(),
                catalog: table
                    .columns
                    .clone()
                    .map(|columns| columns.into_iter().map(stored).collect()),
                logic: if code.sql.is_empty() { without_sql } else { Logic::Sql(code) },
                ..Definition::default()
            }
        };
        tables.par_iter().map(definition).collect()
    }

    fn part(&self, (file, position): Place) -> &'a Part {
        &self.files[file].outline.parts[position]
    }
}

fn parts(files: &[SqlFile]) -> impl Iterator<Item = (Place, &Part)> {
    files.iter().enumerate().flat_map(|(number, file)| {
        let parts = file.outline.parts.iter().enumerate();
        parts.map(move |(position, part)| ((number, position), part))
    })
}

fn info(project: &str, name: &str, file: &str) -> NodeInfo {
    let folders = file.split('/').rev().skip(1).collect::<Vec<_>>().into_iter().rev();
    let fqn = [project].into_iter().chain(folders).chain([name]).map(Into::into).collect();
    NodeInfo {
        name: name.into(),
        package: project.into(),
        fqn,
        file: Some(file.into()),
        ..NodeInfo::default()
    }
}
