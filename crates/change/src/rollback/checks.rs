//! Statements that stop the script before it changes blue.
//!
//! They ask the engine, because dbt's catalog may be older than either side.

use std::collections::BTreeMap;

use lineage_core::TableName;
use lineage_sql::case_matters;

use super::plan::{Model, Plan};
use crate::ddl::table_sql::none_in;

/// What to do about a view that the script cannot define again without a loss.
pub(crate) const LEAVE_VIEW_TO_DBT: &str =
    "Run dbt on it in blue and remove its lines here, or add --allow-data-loss.";

/// The engine compiles the query, and reads nothing.
pub(crate) fn without_rows(query: &str) -> String {
    format!("SELECT * FROM (\n{query}) AS trial WHERE FALSE LIMIT 0;")
}

impl Plan<'_> {
    /// For each schema, a query that fails if blue has one of the tables with other columns.
    pub fn column_checks<'m>(&self, models: impl Iterator<Item = &'m Model<'m>>) -> Vec<String> {
        let mut schemas: BTreeMap<&[String], Vec<&Model>> = BTreeMap::new();
        for model in models.filter(|_| !self.allows_data_loss) {
            schemas.entry(model.blue.qualifiers()).or_default().push(model);
        }
        let check = |(schema, models): (&[String], Vec<&Model>)| {
            let message = format!("Blue and green differ in the columns of {}.", schema.last()?);
            let remedy = ". Alter one to match, or replace it with --allow-data-loss.";
            Some(format!(
                "SELECT {} AS problems FROM (\n  {}\n) AS changed WHERE table_name IN (SELECT {} {});",
                self.syntax.failure(&message, "table_name", remedy),
                self.differences(&models),
                self.folded("table_name"),
                self.columns_in(&models.first()?.blue),
            ))
        };
        schemas.into_iter().filter_map(check).collect()
    }

    /// Where no transaction takes in DDL, a view that cannot be made would fail after the tables
    /// are published.
    pub fn view_checks(&self) -> Vec<String> {
        let checks = |view: &Model| {
            let blue = self.table(&view.blue);
            let table = format!("{} AND table_type <> 'VIEW'", blue.rows_in("TABLES"));
            let message = "is a view in green, but another kind of object in blue. Note its \
                grants, and drop it from blue.";
            Some([
                blue.require(&[none_in(&table)], message),
                without_rows(view.trial_query.as_ref()?),
            ])
        };
        self.published.iter().filter_map(checks).flatten().collect()
    }

    /// Where no statement can set a comment from a query, only those of `persist_docs` come back. So
    /// a view that has others stops the script. `own_row` gives the rows with the view's `comment`.
    pub fn comment_checks(&self, own_row: impl Fn(&TableName) -> String) -> Vec<String> {
        let check = |(view, _): (&Model, _)| {
            let own = (!view.persists.relation).then(|| own_row(&view.blue));
            let columns = (!view.persists.columns).then(|| self.columns_of(&view.blue));
            let has_none = |rows| format!("(SELECT COUNT(*) {rows} AND comment <> '') = 0");
            let conditions = Vec::from_iter(own.into_iter().chain(columns).map(has_none));
            let message = format!(
                "would lose a comment that persist_docs does not write. {LEAVE_VIEW_TO_DBT}"
            );
            (!conditions.is_empty()).then(|| self.table(&view.blue).require(&conditions, &message))
        };
        self.views().filter(|_| !self.allows_data_loss).filter_map(check).collect()
    }

    /// A query with the `table_name` of each column that blue and green do not share. The models
    /// are of one schema.
    pub fn differences(&self, models: &[&Model]) -> String {
        let (keys, is_positional) = (self.rules.compared, self.rules.inserts_by_position);
        // A dropped column may leave a gap in the positions.
        let rank = ", RANK() OVER (PARTITION BY table_name ORDER BY ordinal_position) AS place";
        let (rank, place) = if is_positional { (rank, ", place") } else { ("", "") };
        let column =
            if case_matters(self.syntax.dialect) { "column_name" } else { "LOWER(column_name)" };
        let table = self.folded("table_name");
        let side = |name| {
            format!(
                "SELECT {table} AS name, {column} AS field, {keys}{rank} {}",
                self.columns_in(name)
            )
        };
        let sides = models.iter().take(1).flat_map(|it| [&it.blue, &it.green]).map(side);
        format!(
            "SELECT name AS table_name FROM (\n    {}\n  ) AS sides WHERE name IN ({})\n  \
             GROUP BY name, field, {keys}{place} HAVING COUNT(*) = 1",
            Vec::from_iter(sides).join("\n    UNION ALL "),
            Vec::from_iter(models.iter().map(|it| self.syntax.listed(it.blue.table()))).join(", "),
        )
    }

    /// The `FROM` and `WHERE` that list the columns of a table.
    pub fn columns_of(&self, table: &TableName) -> String {
        let is_it = self.equals("table_name", table.table());
        match self.rules.all_columns {
            Some(view) => format!("{} AND {is_it}", self.listed_in(view, table)),
            None => format!("FROM {}", self.table(table).rows_in("COLUMNS")),
        }
    }

    pub fn exists(&self, table: &TableName) -> String {
        format!("EXISTS (SELECT 1 {})", self.columns_of(table))
    }

    /// It is like `columns_of`, for all of the table's schema.
    fn columns_in(&self, table: &TableName) -> String {
        let sql = self.table(table);
        match (self.rules.all_columns, sql.is_in_schema("table_schema")) {
            (Some(view), _) => self.listed_in(view, table),
            (None, Some(own)) => format!("FROM {} WHERE {own}", sql.information_schema("COLUMNS")),
            (None, None) => format!("FROM {}", sql.information_schema("COLUMNS")),
        }
    }

    /// The `FROM` and `WHERE` that find the table's schema in a view that spans databases.
    pub fn listed_in(&self, view: &str, table: &TableName) -> String {
        let database = self.equals("database_name", table.database().unwrap_or_default());
        let schema = self.equals("schema_name", table.qualifiers().last().map_or("", |it| it));
        format!("FROM {view} WHERE {database} AND {schema}")
    }

    pub fn equals(&self, column: &str, name: &str) -> String {
        format!("{} = {}", self.folded(column), self.syntax.listed(name))
    }

    /// The views that span databases list a name as it was typed, although its case is ignored.
    fn folded(&self, column: &str) -> String {
        if self.rules.all_columns.is_some() { format!("LOWER({column})") } else { column.into() }
    }
}
