//! A view's compiled SQL, changed to read blue's tables.

use std::collections::BTreeMap;

use lineage_core::Dialect::{self, *};
use lineage_core::{Definition, Logic, NodeKind, Project, Span, TableName};
use lineage_sql::lexemes;

use super::plan::{database, placed};

pub(super) struct Relocation {
    dialect: Dialect,
    /// The name that each table has for a view in blue, by its own in lower case.
    moved: BTreeMap<String, TableName>,
    /// The manifest's database in lower case, unless that is blue.
    green: Option<String>,
}

impl Relocation {
    /// `home` is the database that the manifest gives the models.
    pub fn new(project: &Project, home: Option<&str>, blue: &str) -> Self {
        let dialect = project.dialect;
        // Where a database is copied whole, its sources are too.
        let has_sources = matches!(dialect, Snowflake | DuckDb | Redshift);
        let moved = project.definitions.iter().filter(|it| database(it) == home).filter_map(|it| {
            let own = it.info.relation.as_ref()?;
            let stays = it.info.kind == NodeKind::Source && !has_sources;
            Some((
                own.to_string().to_lowercase(),
                if stays { own.clone() } else { placed(it, blue) },
            ))
        });
        let green = home.map(str::to_lowercase).filter(|it| *it != blue.to_lowercase());
        Self { dialect, moved: moved.collect(), green }
    }

    /// It ends with a line break, since its last line may be a comment. Nothing, if it names
    /// something else in green, on which production would then depend.
    pub fn query(&self, node: &Definition) -> Option<String> {
        let Logic::Sql(code) = &node.logic else { return None };
        let (plain, green) = (code.sql.to_lowercase().replace(['"', '`'], ""), self.green.as_ref());
        if green.is_some_and(|it| plain.contains(&format!("('{it}."))) {
            return None;
        }
        let (mut sql, mut done) = (String::new(), 0);
        for (span, written) in dotted_names(&code.sql, self.dialect) {
            // A column may follow its table's name.
            let (table, rest) = written.parts().split_at(written.parts().len().min(3));
            let key = table.join(".").to_lowercase();
            if let Some(moved) = self.moved.get(&key) {
                sql += Span { start: done, end: span.start }.of(&code.sql);
                sql += &moved.quoted(self.dialect);
                let tokens = lexemes(span.of(&code.sql), self.dialect);
                let names = Vec::from_iter(tokens.into_iter().filter(|it| it.name.is_some()));
                for name in &names[names.len().saturating_sub(rest.len())..] {
                    sql.extend([".", name.span.of(span.of(&code.sql))]);
                }
                done = span.end;
            } else if table.len() == 3 && self.green == Some(table[0].to_lowercase()) {
                return None;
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
