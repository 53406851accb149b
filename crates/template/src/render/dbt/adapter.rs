//! `adapter`, whose questions about tables are answered without a warehouse.

use std::rc::Rc;

use lineage_core::{AskedTable, TableName};
use lineage_sql::Schema;

use super::{Column, Relation};
use crate::render::Origin;
use crate::render::evaluator::{Evaluator, Flow, fail};
use crate::render::text::Str;
use crate::render::value::{Args, Value};

pub const ADAPTER_METHODS: &[&str] = &[
    "dispatch",
    "quote",
    "type",
    "get_columns_in_relation",
    "get_relation",
    "get_missing_columns",
    "get_column_schema_from_query",
    "get_columns_in_select_sql",
    "quote_as_configured",
    "quote_seed_column",
    "execute",
    "commit",
    "create_schema",
    "drop_schema",
    "drop_relation",
    "rename_relation",
    "truncate_relation",
    "expand_target_column_types",
    "verify_database",
];

impl<'a> Evaluator<'a> {
    pub fn adapter_type(&mut self) -> Value<'a> {
        self.adapter_reads += 1;
        Value::text(&*self.templates.adapter)
    }

    pub fn quote_mark(&self) -> &'static str {
        let has_backticks = matches!(&*self.templates.adapter, "bigquery" | "databricks" | "spark");
        if has_backticks { "`" } else { "\"" }
    }

    pub fn quoted(&mut self, name: &Value<'a>) -> Flow<'a> {
        let mark = Value::text(self.quote_mark());
        self.concatenate(&[&mark, name, &mark])
    }

    pub fn adapter_method(&mut self, name: &str, args: &Args<'a>) -> Flow<'a> {
        match name {
            "dispatch" => self.doubt_in(args).map_or_else(|| self.dispatch(args), Ok),
            "type" => Ok(self.adapter_type()),
            "quote" => self.quoted(&args.or_none(0, "identifier")),
            "quote_as_configured" | "quote_seed_column" => {
                let is_quoted =
                    args.int(1, "quote_config").map_or(self.quotes_by_default(), |it| it != 0);
                let name = args.or_none(0, "identifier");
                if is_quoted { self.quoted(&name) } else { Ok(name) }
            }
            "get_columns_in_relation" => self.columns_of(&args.or_none(0, "relation")),
            "get_relation" => self.get_relation(args),
            "get_missing_columns" => self.missing_columns(args),
            "get_column_schema_from_query" | "get_columns_in_select_sql" => {
                self.columns_of_query(&args.or_none(0, "sql"))
            }
            "execute" => self.query(&args.or_none(0, "sql")),
            "verify_database" => Ok(Value::text("")),
            _ => Ok(Value::None),
        }
    }

    fn note_asked(&mut self, name: Option<&str>, is_found: bool) {
        let name = name.filter(|it| !it.contains(crate::UNKNOWN));
        let name = name.map(|it| it.trim_matches(['"', '`']).to_lowercase());
        self.rendered.asks_warehouse = true;
        self.rendered.asked_tables.insert(AskedTable { name, is_found });
    }

    /// Whether one of the project's relations exists, and its columns if they can be had.
    fn look_up(&mut self, id: u32) -> (bool, Option<std::sync::Arc<Schema>>) {
        let referable = &self.templates.relations[id as usize];
        if referable.id == self.job.subject.id {
            self.rendered.asks_own_table = true;
            let exists = self.scenario.has_own_table;
            return (exists, exists.then(|| self.warehouse.columns(referable)).flatten());
        }
        if referable.materialized.as_deref() == Some("ephemeral") {
            return (false, None);
        }
        self.rendered.asks_warehouse = true;
        if !self.job.subject.parents.contains(&referable.id) {
            self.note_asked(Some(&referable.identifier), true);
        }
        let schema = self.warehouse.columns(referable);
        (schema.is_some(), schema)
    }

    fn get_relation(&mut self, args: &Args<'a>) -> Flow<'a> {
        self.spend(64)?;
        let relation = self.named_relation(args)?;
        let id = self.find_relation(&relation)?;
        let exists = match id {
            Some(id) => self.look_up(id).0,
            None => {
                let name = relation.parts[2].as_deref().unwrap_or_default();
                self.note_asked(Some(name), false);
                let unknown = self.unknown_id(
                    &format!("whether the table `{name}` exists")
                        .replace(&format!("the table `{}`", crate::UNKNOWN), "a table"),
                );
                self.choose(self.call_site, unknown)
            }
        };
        Ok(match id {
            _ if !exists => Value::None,
            Some(id) => Value::Relation(Rc::new(self.relation(id))),
            None => Value::Relation(Rc::new(Relation { kind: Value::text("table"), ..relation })),
        })
    }

    pub fn columns_of(&mut self, relation: &Value<'a>) -> Flow<'a> {
        let id = match relation {
            Value::Unknown(_) => return Ok(relation.clone()),
            Value::Relation(relation) => self.find_relation(relation)?,
            // A var whose value is `{{ ref(…) }}` gives the relation as a string.
            Value::Str(sql) => {
                self.spend(self.templates.relations.len() / 8)?;
                (0..)
                    .zip(&self.templates.relations)
                    .find(|it| it.1.sql == sql.trim())
                    .map(|it| it.0)
            }
            other => return fail(format!("{} is not a relation", other.kind())),
        };
        match id.map(|id| (id, self.look_up(id))) {
            Some((_, (false, _))) => self.list(Vec::new()),
            Some((id, (_, Some(schema)))) if schema.complete => {
                self.columns(&schema, Origin::Column(id))
            }
            _ => {
                let name = match id {
                    Some(id) => (*self.templates.relations[id as usize].name).into(),
                    None => {
                        let name = self.string(relation)?;
                        self.note_asked(Some(TableName::from_dotted(name.trim()).table()), false);
                        name
                    }
                };
                Ok(self.unknown(&format!("the columns of the table `{}`", &*name)))
            }
        }
    }

    pub fn columns_of_query(&mut self, sql: &Value<'a>) -> Flow<'a> {
        self.note_asked(None, false);
        if let Some(id) = self.doubt(sql) {
            return Ok(Value::Unknown(id));
        }
        let sql = self.string(sql)?;
        self.spend(2000 + 8 * sql.len())?;
        match self.warehouse.columns_of_query(&sql).filter(|it| it.complete) {
            Some(schema) => self.columns(&schema, Origin::Computed),
            None => Ok(self.unknown("the columns of a query")),
        }
    }

    fn columns(&mut self, schema: &Schema, origin: Origin) -> Flow<'a> {
        let mut columns = Vec::with_capacity(schema.columns.len());
        for field in &schema.columns {
            let data_type = field.ty.text(self.job.renderer.dialect).filter(|it| !it.is_empty());
            self.spend(
                48 + (field.name.as_str().len() + data_type.as_ref().map_or(0, String::len)) / 8,
            )?;
            let name = Str::owned(field.name.as_str().to_owned(), origin);
            columns.push(Value::Column(Rc::new(Column::from_warehouse(name, data_type))));
        }
        self.list(columns)
    }

    /// The columns of the first relation that the second lacks.
    fn missing_columns(&mut self, args: &Args<'a>) -> Flow<'a> {
        let from = self.columns_of(&args.or_none(0, "from_relation"))?;
        let to = self.columns_of(&args.or_none(1, "to_relation"))?;
        let mut missing = Vec::new();
        for column in self.items(&from)? {
            match self.contains(&to, &column)? {
                Ok(true) => {}
                Ok(false) => missing.push(column),
                Err(id) => return Ok(Value::Unknown(id)),
            }
        }
        self.list(missing)
    }
}
