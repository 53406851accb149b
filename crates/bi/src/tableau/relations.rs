//! The tables and the custom SQL of a data source's connection.

use lineage_core::{Subtype, TableName};
use rustc_hash::FxHashMap;

use super::formula::{name, path};
use super::source::published_key;
use super::xml::Element;
use crate::outline::{Connection, Dataset, Formula, Need, Outline, Read, Source, Sql, Term};

/// These classes of connection reach no warehouse.
const FILES: [&str; 16] = [
    "excel",
    "textscan",
    "textclean",
    "csv",
    "hyper",
    "dataengine",
    "ogr",
    "google-sheets",
    "googledrive",
    "cloudfile",
    "webdata",
    "semistructpassivestore",
    "pdf",
    "stat-direct",
    "msaccess",
    "salesforce",
];

/// What each alias stands for. A union has several sources.
#[derive(Default)]
pub(super) struct Relations {
    by_alias: FxHashMap<String, Vec<Source>>,
    pub all: Vec<Source>,
    /// What its connections read as they are opened.
    pub initial_sql: Vec<Formula>,
}

impl Relations {
    /// `key` and `title` are the data source's.
    pub fn read(source: Element, key: &str, title: &str, outline: &mut Outline) -> Self {
        let mut relations = Self::default();
        let Some(connection) = source.child("connection") else { return relations };
        if connection.get("class") == "sqlproxy" {
            let id = source
                .child("repository-location")
                .map(|it| it.get("id"))
                .filter(|it| !it.is_empty());
            relations
                .all
                .push(Source::Dataset(published_key(id.unwrap_or(connection.get("dbname")))));
            return relations;
        }
        let named = connection.within("named-connections", "named-connection");
        let named =
            Vec::from_iter(named.filter_map(|it| Some((it.get("name"), it.child("connection")?))));
        for relation in connection.all("relation").flat_map(|it| it.descendants("relation")) {
            let (alias, own) = (
                relation.get("name"),
                named.iter().find(|it| it.0 == relation.get("connection")).or(named.first()),
            );
            let (connection_name, own) = own.copied().unwrap_or(("", connection));
            let connection_key = format!("{key} {connection_name}");
            let source = match relation.get("type") {
                "join" | "collection" | "union" | "pivot" => continue,
                _ if FILES.iter().any(|it| own.get("class").starts_with(it)) => Source::Outside,
                "table" => Source::Table(connection_key.clone(), table_name(relation.get("table"))),
                "text" => {
                    let (query, sql) = (
                        format!("{key} {alias}"),
                        Sql {
                            connection: connection_key.clone(),
                            branches: vec![custom_sql(&relation.text())],
                            ..Sql::default()
                        },
                    );
                    outline.datasets.push(Dataset::from_sql(
                        query.clone(),
                        &format!("{title}: {alias}"),
                        relation.line(),
                        sql,
                    ));
                    Source::Dataset(query)
                }
                other => Source::Unknown(format!(
                    "lineage cannot tell what its `{other}` relation `{alias}` reads"
                )),
            };
            if outline.connections.iter().all(|it| it.key != connection_key)
                && source != Source::Outside
            {
                let database = [own.get("dbname"), own.get("CATALOG"), own.get("project")]
                    .into_iter()
                    .find(|it| !it.is_empty());
                outline.connections.push(Connection::new(
                    &connection_key,
                    own.get("class"),
                    database.unwrap_or_default(),
                    own.get("schema"),
                ));
                // Initial SQL may fill the temporary tables that the rest reads.
                if own.get("one-time-sql").to_lowercase().contains("select") {
                    let query = initial_sql(own, &connection_key, title);
                    let all = Read::All(Source::Dataset(query.keys[0].clone()), Need::Unsure);
                    relations.initial_sql.push(Formula::new(
                        "its initial SQL",
                        own.line(),
                        [Term(Subtype::Filter, all)],
                    ));
                    outline.datasets.push(query);
                    relations.all.push(Source::Unknown(
                        "lineage cannot tell which tables its initial SQL fills".into(),
                    ));
                }
            }
            relations.by_alias.insert(alias.into(), vec![source.clone()]);
            relations.all.push(source);
        }
        let groups = connection.all("relation").flat_map(|it| it.descendants("relation"));
        for group in groups.filter(|it| matches!(it.get("type"), "union" | "pivot")) {
            let members = group
                .descendants("relation")
                .skip(1)
                .filter_map(|it| relations.by_alias.get(it.get("name")));
            let members = members.flatten().cloned().collect();
            relations.by_alias.insert(group.get("name").into(), members);
        }
        relations
    }

    /// An alias that is not known may be any of them.
    pub fn called(&self, alias: &str) -> Vec<Source> {
        self.by_alias.get(&name(alias)).unwrap_or(&self.all).clone()
    }
}

/// BigQuery's project and dataset are within one pair of brackets.
fn table_name(text: &str) -> TableName {
    let (mut parts, _) = path(text);
    let table = parts.pop().unwrap_or_else(|| text.into());
    TableName::new(
        parts
            .iter()
            .flat_map(|it| it.rsplitn(2, '.').collect::<Vec<_>>().into_iter().rev())
            .chain([&*table]),
    )
}

/// Tableau doubles each `<` and `>`, since single ones are around a parameter.
fn custom_sql(text: &str) -> String {
    let (mut sql, mut rest) = (String::new(), text);
    while let Some(at) = rest.find(['<', '>']) {
        let (mark, after) = rest[at..].split_at(1);
        let is_parameter = mark == "<" && after.trim_start_matches('[').starts_with("Parameters");
        sql.extend([&rest[..at], if is_parameter { "null" } else { mark }]);
        rest = if is_parameter {
            after.split_once('>').map_or("", |it| it.1)
        } else {
            after.strip_prefix(mark).unwrap_or(after)
        };
    }
    sql + rest
}

/// A branch ends at each statement that has a query, so that the dataset has the columns of all.
fn initial_sql(connection: Element, key: &str, title: &str) -> Dataset {
    let (script, mut end) = (custom_sql(connection.get("one-time-sql")), 0);
    let up_to = |statement: &str| {
        end += statement.len();
        statement.to_lowercase().contains("select").then(|| script[..end].to_owned())
    };
    let branches = script.split_inclusive(';').filter_map(up_to).collect();
    let sql = Sql { connection: key.into(), branches, ..Sql::default() };
    Dataset::from_sql(
        format!("{key} initial SQL"),
        &format!("{title}: initial SQL"),
        connection.line(),
        sql,
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn doubled_signs_are_single_and_parameters_are_values() {
        assert_eq!(
            super::custom_sql("a <<>> b and c <<<[Parameters].[P]> or d >>= 1"),
            "a <> b and c <null or d >= 1"
        );
    }
}
