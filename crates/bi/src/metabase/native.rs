//! Fills in the tags of a question's own SQL.

use lineage_core::Subtype;
use serde_json::Value;

use super::instance::key;
use super::mbql::Evaluator;
use crate::json::{items, text};
use crate::outline::{Dataset, Formula, Shape, Sql, Term};

/// How often a snippet may be within a snippet, and how long the SQL may then be.
const DEEPEST_SNIPPET: usize = 8;
const LONGEST_SQL: usize = 1 << 20;

impl Evaluator<'_> {
    /// Adds the SQL to `dataset`, with the cards and the tables that its tags name.
    pub fn native(
        &mut self,
        template: &str,
        tags: &Value,
        dataset: &mut Dataset,
        database: &Value,
    ) {
        let mut rows = Vec::new();
        let sql = self.filled(template, tags, dataset, &mut rows, DEEPEST_SNIPPET);
        let connection = self.instance.key_of("database", &key(database));
        dataset.sql = Some(Sql { connection, branches: vec![sql], ..Sql::default() });
        dataset
            .rows
            .extend((!rows.is_empty()).then(|| Formula::new("a field filter", dataset.line, rows)));
    }

    fn filled(
        &mut self,
        template: &str,
        tags: &Value,
        dataset: &mut Dataset,
        rows: &mut Vec<Term>,
        levels: usize,
    ) -> String {
        let template = without_options(template);
        let (mut sql, mut rest) = (String::new(), template.as_str());
        let all = Vec::from_iter(
            tags.as_object().into_iter().flat_map(|it| it.values()).chain(items(tags)),
        );
        while let Some((before, inside)) = rest.split_once("{{")
            && let Some((name, after)) = inside.split_once("}}")
        {
            let (name, is_in_comment) =
                (name.trim(), before.rsplit('\n').next().is_some_and(|it| it.contains("--")));
            let tag = tags
                .get(name)
                .or(all.iter().find(|it| it["name"] == name).copied())
                .unwrap_or(&Value::Null);
            let snippet = name.strip_prefix("snippet:").map(str::trim);
            let mut input = |source| {
                dataset.inputs.push(source);
                Sql::input(dataset.inputs.len() - 1)
            };
            let filling = match text(&tag["type"]) {
                _ if is_in_comment => String::new(),
                _ if name.starts_with('#') => {
                    let written = name[1..].split('-').next().unwrap_or_default();
                    input(self.card_source(&tag.get("card-id").map_or(written.into(), key)))
                }
                "table" => input(self.instance.table(&tag["table-id"])),
                "dimension" => {
                    rows.extend(self.terms(&tag["dimension"], &Shape::default(), Subtype::Filter));
                    "1 = 1".into()
                }
                "temporal-unit" if let Some(column) = tag["alias"].as_str() => column.into(),
                "temporal-unit" if let Some(field) = self.field_in(&tag["dimension"]) => {
                    field.column
                }
                _ if let Some(name) = snippet => match self
                    .instance
                    .snippets
                    .get(name)
                    .filter(|_| levels > 0 && self.spend(1000) && sql.len() < LONGEST_SQL)
                {
                    Some(content) => self.filled(content, tags, dataset, rows, levels - 1) + "\n",
                    None => {
                        rows.push(Term::unknown(format!("its snippet `{name}` was not ingested")));
                        "null".into()
                    }
                },
                _ => "null".into(),
            };
            sql.extend([before, &filling]);
            rest = after;
        }
        sql + rest
    }
}

/// Keeps what is between `[[` and `]]`, where that has a tag. Other brackets are the SQL's own.
fn without_options(template: &str) -> String {
    let (mut sql, mut rest) = (String::new(), template);
    while let Some((before, inside)) = rest.split_once("[[")
        && let Some((option, after)) = inside.split_once("]]")
    {
        match option.contains("{{") {
            true => sql.extend([before, " ", &option.replace("[[", " "), " "]),
            false => sql.extend([before, "[[", option, "]]"]),
        }
        rest = after;
    }
    sql + rest
}
