//! Databases, and datasets with their columns and metrics.

use std::path::Path;

use lineage_core::{Dialect, Subtype, TableName};
use lineage_edit::yaml::Node;

use super::jinja::{self, Rendered};
use super::line_of;
use crate::documents::stem;
use crate::outline::{Connection, Dataset, Field, Formula, Need, Read, Source, Sql, Term};

/// A metric may have the name of a column.
pub(super) fn metric_key(name: &str) -> String {
    format!("metric {name}")
}

/// Only the scheme and the path of its URI are kept.
pub(super) fn connection(root: &Node) -> Connection {
    let (scheme, rest) = root.text_at("sqlalchemy_uri").split_once("://").unwrap_or_default();
    let address = rest.rsplit('@').next().unwrap_or_default().split('?').next().unwrap_or_default();
    let (engine, (host, path)) = (
        scheme.split('+').next().unwrap_or_default(),
        address.split_once('/').unwrap_or((address, "")),
    );
    let (first, second) = path.split_once('/').unwrap_or((path, ""));
    let file = stem(Path::new(path.trim_start_matches("md:")));
    let (database, schema) = match Dialect::from_engine(engine.trim_start_matches("aws")) {
        // Its URI has the project in the place of a host.
        Some(Dialect::BigQuery) => (host, first),
        Some(Dialect::DuckDb) if path != ":memory:" => (&*file, ""),
        Some(Dialect::Trino) if engine.contains("athena") => ("", first),
        _ if matches!(engine, "sqlite" | "duckdb") => ("", ""),
        _ => (first, second),
    };
    Connection {
        name: root.text_at("database_name").into(),
        ..Connection::new(root.text_at("uuid"), engine, database, schema)
    }
}

/// A virtual dataset comes after one for its query.
pub(super) fn read(root: &Node) -> Vec<Dataset> {
    let [key, name, connection] =
        ["uuid", "table_name", "database_uuid"].map(|it| root.text_at(it));
    let schema = root.text_at("schema");
    let within = ["catalog", "schema"]
        .map(|it| root.text_at(it))
        .into_iter()
        .filter(|it| !it.is_empty() && !schema.is_empty());
    let mut all = Vec::new();
    let (input, mut rows) = match root.get("sql").filter(|it| !it.text().trim().is_empty()) {
        None => {
            (Source::Table(connection.into(), TableName::new(within.chain([name]))), Vec::new())
        }
        Some(text) => {
            let (query, Rendered { branches, doubt, has_other_dataset, .. }) =
                (format!("{key} query"), jinja::render(text.text()));
            let others =
                Vec::from_iter(has_other_dataset.then(|| in_any_dataset(&branches, text.line)));
            let sql =
                Sql { connection: connection.into(), within: TableName::new(within), branches };
            let rows =
                Vec::from_iter(doubt.map(|it| Formula::new("sql", text.line, [Term::unknown(it)])));
            all.push(Dataset { rows, ..Dataset::from_sql(query.clone(), name, text.line, sql) });
            (Source::Dataset(query), others)
        }
    };
    let field = |node: &Node, name_key: &str| {
        let (name, description) = (node.text_at(name_key), node.text_at("description").into());
        let expression = node.get("expression").filter(|it| !it.text().trim().is_empty());
        let copy = || {
            Formula::new(
                name,
                line_of(node, name_key),
                [Term::column(Subtype::Identity, input.clone(), name)],
            )
        };
        let formula = expression.map_or_else(copy, |it| sql_formula(key, it, Subtype::Identity));
        Field {
            name: name.into(),
            description,
            is_listed: expression.is_none(),
            formula,
            ..Field::default()
        }
    };
    let metric = |it| {
        let own = field(it, "metric_name");
        Field { key: metric_key(&own.name), ..own }
    };
    let columns = root.list_at("columns").map(|it| field(it, "column_name"));
    let fields = columns.chain(root.list_at("metrics").map(metric)).collect();
    if let Some(column) =
        root.get("main_dttm_col").filter(|_| root.text_at("always_filter_main_dttm") == "true")
    {
        let term = Term::column(Subtype::Filter, Source::Dataset(key.into()), column.text());
        rows.push(Formula::new(format!("main_dttm_col: {}", column.text()), column.line, [term]));
    }
    if let Some(column) = root.get("currency_code_column").filter(|it| !it.text().is_empty()) {
        let term = Term::column(Subtype::Filter, Source::Dataset(key.into()), column.text());
        let text = format!("currency_code_column: {}", column.text());
        rows.push(Formula::new(text, column.line, [term.at_most(Need::Unsure)]));
    }
    all.push(Dataset {
        keys: vec![key.into()],
        name: name.into(),
        line: line_of(root, "table_name"),
        description: root.text_at("description").into(),
        inputs: vec![input],
        fields,
        relationships: rows,
        checks: Vec::from_iter(
            root.get("fetch_values_predicate").map(|it| sql_formula(key, it, Subtype::Filter)),
        ),
        ..Dataset::default()
    });
    all
}

/// Each word of the SQL may be a column of any dataset.
fn in_any_dataset(branches: &[String], line: u32) -> Formula {
    let words = branches.iter().flat_map(|it| lineage_sql::spelled_words(it));
    let read =
        |word: &str| Read::Column(vec![Source::Group(String::new())], word.into(), Need::Unsure);
    Formula::new("dataset()", line, words.map(|it| Term(Subtype::Filter, read(it))))
}

/// Superset pastes it into a query of the dataset's table, so it sees no calculated column.
pub(super) fn sql_formula(dataset: &str, sql: &Node, how: Subtype) -> Formula {
    let Rendered { branches, metrics, doubt, .. } = jinja::render(sql.text());
    let metrics = metrics.into_iter().map(|it| {
        Term::column(Subtype::Transformation, Source::Dataset(dataset.into()), &metric_key(&it))
            .through(how)
    });
    let own = Term(how, Read::Sql(Source::Behind(dataset.into()), branches));
    Formula::new(sql.text().trim(), sql.line, metrics.chain([own]).chain(doubt.map(Term::unknown)))
}
