//! A view's compiled SQL, changed to read blue's tables.

use std::collections::BTreeMap;

use lineage_core::Dialect::{self, *};
use lineage_core::{Definition, Logic, NodeKind, Project, Span, TableName};
use lineage_sql::lexemes;

use super::plan::{database, placed};

pub(super) struct Relocation {
    dialect: Dialect,
    /// Blue's name for each table, by its own in lower case.
    moved: BTreeMap<String, TableName>,
}

impl Relocation {
    /// `home` is the database that the manifest gives the models.
    pub fn new(project: &Project, home: Option<&str>, blue: &str) -> Self {
        let dialect = project.dialect;
        // Where a database is copied whole, its sources are too.
        let has_sources = matches!(dialect, Snowflake | DuckDb | Redshift);
        let moves = |it: &&Definition| {
            database(it) == home && (it.info.kind != NodeKind::Source || has_sources)
        };
        let moved = project.definitions.iter().filter(moves).filter_map(|it| {
            Some((it.info.relation.as_ref()?.to_string().to_lowercase(), placed(it, blue)))
        });
        Self { dialect, moved: moved.collect() }
    }

    /// It ends with a line break, since its last line may be a comment.
    pub fn query(&self, node: &Definition) -> Option<String> {
        let Logic::Sql(code) = &node.logic else { return None };
        let (mut sql, mut done) = (String::new(), 0);
        for (span, written) in dotted_names(&code.sql, self.dialect) {
            if let Some(moved) = self.moved.get(&written.to_string().to_lowercase()) {
                sql += Span { start: done, end: span.start }.of(&code.sql);
                sql += &moved.quoted(self.dialect);
                done = span.end;
            }
        }
        sql += &code.sql[done as usize..];
        Some(format!("{}\n", sql.trim().trim_end_matches(';')))
    }
}

/// Each run of names that dots join.
fn dotted_names(sql: &str, dialect: Dialect) -> Vec<(Span, TableName)> {
    let (mut found, mut follows_dot) = (Vec::<(Span, Vec<String>)>::new(), false);
    for token in lexemes(sql, dialect) {
        let parts = token
            .name
            .iter()
            .flat_map(|it| it.as_str().split(|letter| letter == '.' && dialect == BigQuery))
            .map(String::from);
        match found.last_mut().filter(|_| follows_dot) {
            Some((span, earlier)) => {
                *span = span.to(token.span);
                earlier.extend(parts);
            }
            None if token.name.is_some() => found.push((token.span, parts.collect())),
            None => {}
        }
        follows_dot = token.span.of(sql) == ".";
    }
    found.into_iter().map(|(span, parts)| (span, TableName::new(parts))).collect()
}
