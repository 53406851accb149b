//! A catalog of the tables that some DDL creates.

use std::sync::Arc;

use lineage_core::{DeclaredColumn, DiagnosticCode, Dialect, TableIndex, TableName};

use crate::{
    Catalog, Field, Goal, Name, OutputColumn, PartKind, Resolution, Schema, SqlDiagnostic, Table,
    TableRead, Type, Use, outline, resolve, stored_name,
};

#[derive(Debug, Default)]
pub struct DdlCatalog {
    index: TableIndex,
    tables: Vec<DdlTable>,
}

#[derive(Debug, Default)]
struct DdlTable {
    spelling: TableName,
    /// As typed. Empty if a query gives them.
    columns: Vec<DeclaredColumn>,
    schema: Arc<Schema>,
}

impl DdlTable {
    /// Its columns, whether they were listed or come from a query.
    fn declared(&self, dialect: Dialect) -> Vec<DeclaredColumn> {
        if !self.columns.is_empty() {
            return self.columns.clone();
        }
        let declared = |field: &Field| DeclaredColumn {
            name: field.name.as_str().into(),
            quoted: true,
            data_type: field.ty.text(dialect).map(Into::into),
            ..DeclaredColumn::default()
        };
        self.schema.columns.iter().map(declared).collect()
    }
}

fn schema_of(
    columns: &[DeclaredColumn],
    complete: bool,
    types: &NamedTypes,
    dialect: Dialect,
) -> Arc<Schema> {
    let field = |column: &DeclaredColumn| Field {
        name: Name::new(&stored_name(dialect, &column.name, column.quoted)),
        ty: Type::parse(&types.type_of(column)),
    };
    Arc::new(Schema::new(columns.iter().map(field).collect(), complete && !columns.is_empty()))
}

/// Composite types by their names.
#[derive(Default)]
pub struct NamedTypes(Vec<(TableName, String)>);

impl NamedTypes {
    pub fn define(&mut self, name: &TableName, fields: &[DeclaredColumn]) {
        let field = |field: &DeclaredColumn| format!("\"{}\" {}", field.name, self.type_of(field));
        let fields: Vec<String> = fields.iter().map(field).collect();
        self.0.push((name.clone(), format!("STRUCT({})", fields.join(", "))));
    }

    fn type_of(&self, column: &DeclaredColumn) -> String {
        self.expand(column.data_type.as_deref().unwrap_or_default())
    }

    /// A type's text, with a composite type's fields in place of its name.
    pub fn expand(&self, text: &str) -> String {
        /// Types that are made of each other could otherwise double in length at every step.
        const LONGEST_TYPE: usize = 1 << 16;
        let (name, arrays) = text.split_at(text.find('[').unwrap_or(text.len()));
        let name = TableName::from_dotted(name.trim());
        let known = self.0.iter().rfind(|(own, fields)| {
            !name.parts().is_empty() && own.may_be(&name) && fields.len() < LONGEST_TYPE
        });
        known.map_or_else(|| text.to_owned(), |(_, fields)| format!("{fields}{arrays}"))
    }
}

impl DdlCatalog {
    /// Also gives what could not be read.
    pub fn new(ddl: &str, dialect: Dialect) -> (Self, Vec<SqlDiagnostic>) {
        let (mut catalog, mut types, mut diagnostics) =
            (Self::default(), NamedTypes::default(), Vec::new());
        for part in outline(ddl, dialect).parts {
            diagnostics
                .extend(part.error.filter(|error| error.code != DiagnosticCode::UnsupportedSyntax));
            let (header, columns, complete) = match part.kind {
                PartKind::Declaration(header, columns) => (header, columns, true),
                PartKind::Child { header, parent, columns } => {
                    match catalog.index.find(&parent)[..] {
                        [key] => {
                            let parent = &catalog.tables[key];
                            let all = [parent.declared(dialect), columns].concat();
                            (header, all, parent.schema.complete)
                        }
                        _ => (header, Vec::new(), false),
                    }
                }
                PartKind::Alteration(header, changes) => {
                    let Some(&key) = catalog.index.find(&header.name).first() else { continue };
                    let table = &mut catalog.tables[key];
                    let mut columns = table.declared(dialect);
                    changes.iter().for_each(|change| change.apply(&mut columns));
                    table.schema = schema_of(&columns, table.schema.complete, &types, dialect);
                    table.columns = columns;
                    continue;
                }
                PartKind::Write(header) => {
                    let resolution = resolve(part.span.of(ddl), dialect, &catalog, Goal::Model);
                    let Some(output) = resolution.output.filter(|it| it.defines_columns) else {
                        continue;
                    };
                    let field = |it: OutputColumn| Field { name: it.name, ty: it.ty };
                    let fields = output.columns.into_iter().map(field).collect();
                    let schema = Arc::new(Schema::new(fields, output.open.is_empty()));
                    let table = DdlTable { spelling: header.spelling, columns: Vec::new(), schema };
                    catalog.put(header.name, table);
                    continue;
                }
                PartKind::Type(name, fields) => {
                    types.define(&name, &fields);
                    continue;
                }
                _ => continue,
            };
            let schema = schema_of(&columns, complete, &types, dialect);
            catalog.put(header.name, DdlTable { spelling: header.spelling, columns, schema });
        }
        (catalog, diagnostics)
    }

    fn put(&mut self, name: TableName, table: DdlTable) {
        let is_same = |&key: &usize| self.tables[key].spelling.parts().len() == name.parts().len();
        match self.index.best(&name).into_iter().find(is_same) {
            Some(key) => self.tables[key] = table,
            None => {
                self.index.insert(name, self.tables.len());
                self.tables.push(table);
            }
        }
    }

    pub(crate) fn spelling<'a>(&'a self, table: &'a TableRead) -> &'a TableName {
        table.key.map_or(&table.name, |key| &self.tables[key].spelling)
    }

    /// A source as the DDL spells it: `table.column.field`, or `table.*` for all unknown columns.
    pub(crate) fn spell(&self, resolution: &Resolution, source: &Use) -> String {
        let read = &resolution.tables[source.table];
        let table = read.key.map(|key| &self.tables[key]);
        let mut parts = vec![self.spelling(read).to_string()];
        parts.extend(source.path.iter().map(Name::to_string));
        match (table, source.path.first()) {
            (_, None) => parts.push("*".into()),
            (Some(table), Some(stored)) => {
                let mut names = table.schema.columns.iter().map(|it| it.name.as_str());
                let position = names.position(|it| it == stored.as_str());
                if let Some(typed) = position.and_then(|position| table.columns.get(position)) {
                    parts[1] = typed.name.to_string();
                }
            }
            (None, Some(_)) => {}
        }
        parts.join(".")
    }
}

impl Catalog for DdlCatalog {
    fn tables(&self, name: &TableName) -> Vec<Table> {
        let table = |key: usize| Table { key, schema: Arc::clone(&self.tables[key].schema) };
        self.index.find(name).into_iter().map(table).collect()
    }
}
