//! Finds the warehouse's tables and SQL behind Power Query's connectors. No host is kept.

use itertools::Itertools;
use lineage_core::TableName;

use super::{Evaluator, HOLE, Value};
use crate::json::text;
use crate::outline::{Connection, Dataset, Formula, Shape, Source, Sql, Term};
use crate::power_bi::key;
use crate::power_bi::model::setting;

/// Each with its engine, and whether its second argument is the database.
const CONNECTORS: [(&str, &str, bool); 21] = [
    ("Sql.Database", "sqlserver", true),
    ("Sql.Databases", "sqlserver", false),
    ("PostgreSQL.Database", "postgres", true),
    ("AmazonRedshift.Database", "redshift", true),
    ("MySQL.Database", "mysql", true),
    ("MariaDB.Contents", "mariadb", false),
    ("Oracle.Database", "oracle", false),
    ("Teradata.Database", "teradata", false),
    ("Snowflake.Databases", "snowflake", false),
    ("GoogleBigQuery.Database", "bigquery", false),
    ("GoogleBigQueryAad.Database", "bigquery", false),
    ("Databricks.Catalogs", "databricks", false),
    ("DatabricksMultiCloud.Catalogs", "databricks", false),
    ("AmazonAthena.Databases", "athena", false),
    ("StarburstPresto.Contents", "trino", false),
    ("ClickHouse.Database", "clickhouse", false),
    ("Odbc.DataSource", "", false),
    ("OleDb.DataSource", "", false),
    ("Fabric.Warehouse", "fabric", false),
    ("Lakehouse.Contents", "fabric", false),
    ("AnalysisServices.Database", MODEL, true),
];
/// The engine of a place that is another semantic model.
const MODEL: &str = "model";

/// A server, or a database, a schema or a table on it.
#[derive(Clone, Default)]
pub(super) struct Place {
    engine: String,
    /// The database that its connector names.
    database: String,
    /// The names that it has gone down by since. One that is not constant is empty.
    path: Vec<String>,
    pub is_table: bool,
}

impl Place {
    /// An older model keeps its connections apart from its queries.
    pub fn of_data_source(source: &serde_json::Value) -> Self {
        let (details, settings) = (&source["connectionDetails"], text(&source["connectionString"]));
        let named = details["address"]["database"].as_str().or(details["database"].as_str());
        let database =
            named.or(setting(settings, "initial catalog")).or(setting(settings, "database"));
        let engine = details["protocol"].as_str().filter(|&it| it != "tds").unwrap_or("sqlserver");
        Self {
            engine: engine.into(),
            database: database.unwrap_or_default().into(),
            ..Self::default()
        }
    }

    /// What `{[Schema = "s", Item = "t"]}` or `{[Name = "x", Kind = "Schema"]}` leads to.
    pub fn entered<'a>(&self, key: &Value) -> Value<'a> {
        let mut place = self.clone();
        let names = ["Catalog", "Schema", "Item", "Name", "Id"].iter().filter_map(|it| key.get(it));
        place.path.extend(names.map(|it| it.text().unwrap_or_default().to_owned()));
        let kind = key.get("Kind").or(key.get("ItemKind")).and_then(Value::text);
        place.is_table = key.get("Item").is_some() || matches!(kind, Some("Table" | "View"));
        match key {
            Value::Record(_) => Value::Place(place.into()),
            _ => Value::unknown("it picks a table by position instead of by name"),
        }
    }
}

/// Puts a null for each `@name` that is given a value, which some dialects would take for a column.
fn without_parameters<'a>(sql: &Value<'a>, parameters: Option<&Value<'a>>) -> Value<'a> {
    let (Value::Text(text), Some(Value::Record(given))) = (sql, parameters) else {
        return sql.clone();
    };
    let longest_first = given.iter().map(|it| it.0).sorted_by_key(|it| std::cmp::Reverse(it.len()));
    Value::Text(
        longest_first
            .fold(text.to_string(), |sql, name| sql.replace(&format!("@{name}"), "null"))
            .into(),
    )
}

impl<'a> Evaluator<'a> {
    /// It gives nothing if the function is no connector.
    pub(super) fn connect(&mut self, name: &str, arguments: &[Value<'a>]) -> Option<Value<'a>> {
        let second = arguments.get(1);
        match (name, arguments.first()) {
            ("Value.NativeQuery", Some(Value::Place(place))) => {
                return Some(
                    self.native_query(place, &without_parameters(second?, arguments.get(2))),
                );
            }
            ("Value.NativeQuery", _) => {
                return Some(Value::unknown("the database that its SQL runs on is not known"));
            }
            ("Odbc.Query" | "OleDb.Query", _) => {
                return Some(self.native_query(&Place::default(), second?));
            }
            _ => {}
        }
        let &(_, engine, names_database) = CONNECTORS.iter().find(|it| it.0 == name)?;
        let option = |name: &str| arguments.iter().find_map(|it| it.get(name));
        let database =
            second.filter(|_| names_database).or(option("Catalog")).and_then(Value::text);
        let place = Place {
            engine: engine.into(),
            database: database.unwrap_or_default().into(),
            ..Place::default()
        };
        Some(match option("Query") {
            Some(_) if engine == MODEL => Value::unknown(
                "it queries another semantic model, and lineage cannot follow that query",
            ),
            Some(sql) => self.native_query(&place, sql),
            None => Value::Place(place.into()),
        })
    }

    /// Gives its key. `database` is the default for names that have none.
    fn connection(&mut self, engine: &str, database: &str) -> String {
        let key = format!("{} {engine} {database}", self.model);
        let name = if database.is_empty() { engine } else { database }.into();
        if self.connections.iter().all(|it| it.key != key) {
            self.connections
                .push(Connection { name, ..Connection::new(&key, engine, database, "") });
        }
        key
    }

    pub(super) fn table_at(&mut self, place: &Place) -> Source {
        let Some(table) = place.path.last().filter(|it| !it.is_empty()) else {
            return Source::Unknown("its table name is computed at refresh time".into());
        };
        if place.engine == MODEL {
            return Source::Dataset(key(&place.database, table));
        }
        // Without hierarchical navigation, a name has its schema in it.
        let parts = Vec::from_iter(
            place
                .path
                .iter()
                .flat_map(|it| it.splitn(if place.path.len() == 1 { 2 } else { 1 }, '.')),
        );
        let known = parts.rsplit(|it| it.is_empty()).next().unwrap_or_default();
        let database = if parts.len() > known.len() { "" } else { &place.database };
        let name = if known.len() > 2 { known[known.len() - 3] } else { database };
        Source::Table(
            self.connection(&place.engine, name),
            TableName::new(known[known.len().saturating_sub(2)..].iter().copied()),
        )
    }

    fn native_query(&mut self, place: &Place, sql: &Value<'a>) -> Value<'a> {
        let Value::Text(text) = sql else {
            return Value::unknown("its SQL is computed at refresh time");
        };
        let mut names =
            [&place.database].into_iter().filter(|it| !it.is_empty()).chain(&place.path);
        let connection = self.connection(&place.engine, names.next().map_or("", |it| it));
        // A part that is not constant is harmless as a value, and may be anything elsewhere.
        let is_value = |before: &str| {
            before.matches('\'').count() % 2 == 1 || before.trim_end().ends_with(['=', '<', '>'])
        };
        let is_sure = text.match_indices(HOLE).all(|(at, _)| is_value(&text[..at]));
        let doubt = (!is_sure).then(|| {
            Formula::new(
                "",
                1,
                [Term::unknown("part of its SQL is computed at refresh time".into())],
            )
        });
        let sql = Sql {
            connection,
            within: TableName::new(names.next()),
            branches: vec![text.replace(HOLE, "null")],
        };
        self.query_count += 1;
        let key = format!("{} query {}", self.model, self.query_count);
        self.datasets.push(Dataset {
            rows: Vec::from_iter(doubt),
            ..Dataset::from_sql(key.clone(), &self.table, 1, sql)
        });
        Value::Table(Shape::of(Source::Dataset(key)).into())
    }

    /// A table of Direct Lake, or of another model.
    pub fn entity(&mut self, expression: &str, schema: &str, table: &str) -> Shape {
        let mut place = self.place_called(expression);
        place
            .path
            .extend([schema, table].into_iter().filter(|it| !it.is_empty()).map(String::from));
        Shape::of(self.table_at(&place))
    }

    pub fn legacy_query(&mut self, table: &str, data_source: &str, sql: &str) -> Shape {
        self.table = table.into();
        let place = self.place_called(data_source);
        let value = self.native_query(&place, &Value::Text(sql.into()));
        self.shape(&value)
    }

    fn place_called(&mut self, name: &str) -> Place {
        let own = self
            .queries
            .names
            .get_key_value(name)
            .map(|it| it.0.as_str())
            .or(self.known.get_key_value(name).map(|it| *it.0));
        match own.map(|it| self.name(it, None)) {
            Some(Value::Place(place)) => Place::clone(&place),
            _ => Place { engine: "fabric".into(), ..Place::default() },
        }
    }
}
