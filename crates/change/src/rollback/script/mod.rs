//! The SQL that leaves production with the new data of what is deployed, and the old of the rest.
//!
//! Blue is production, and green is the copy of it in which the run built.

mod postgres;

use std::collections::BTreeMap;

use lineage_core::Dialect::{self, *};
use lineage_core::{Definition, Logic, NodeKind, Project, Span, TableName};
use lineage_sql::{lexemes, stored_name};

use super::{Rollback, Table};
use crate::ChangeError;
use crate::ddl::{BoundViews, copy_table, create_schema, is_view, string_literal};

pub struct Databases<'a> {
    pub blue: &'a str,
    /// By default, the one that the manifest names.
    pub green: Option<&'a str>,
}

#[derive(Debug, Default)]
pub struct Script {
    pub stages: Vec<Stage>,
    /// What the SQL leaves to be done. Whole sentences.
    pub notes: Vec<String>,
}

#[derive(Debug)]
pub struct Stage {
    pub name: &'static str,
    /// A sentence.
    pub purpose: &'static str,
    /// Each has its semicolon, unless it is a command of `psql`.
    pub statements: Vec<String>,
}

struct Writer {
    /// Blue's name for each table, by its own in lower case.
    moved: BTreeMap<String, TableName>,
    dialect: Dialect,
    blue: String,
    green: String,
    script: Script,
}

pub fn script(
    project: &Project,
    rollback: &Rollback,
    databases: &Databases,
) -> Result<Script, ChangeError> {
    let mut counts: BTreeMap<Option<&str>, usize> = BTreeMap::new();
    rollback.tables.iter().for_each(|it| *counts.entry(database(it.definition)).or_default() += 1);
    let home = counts.into_iter().max_by_key(|&(_, count)| count).and_then(|(name, _)| name);
    let dialect = project.dialect;
    let stored = |typed: &str| match typed
        .strip_prefix(['"', '`'])
        .and_then(|it| it.strip_suffix(['"', '`']))
    {
        None if dialect == Snowflake => stored_name(dialect, typed, false).into_owned(),
        quoted => quoted.unwrap_or(typed).into(),
    };
    let (blue, green) =
        (stored(databases.blue), databases.green.map(stored).or(home.map(Into::into)));
    let green = green
        .filter(|it| {
            if matches!(dialect, Snowflake | Postgres) {
                *it != blue
            } else {
                !it.eq_ignore_ascii_case(&blue)
            }
        })
        .ok_or(ChangeError::OneDatabase { name: blue.clone() })?;
    let misread = [&blue, &green].into_iter().find(|it| !postgres::is_only_a_name(it));
    if let Some(name) = misread.filter(|_| dialect == Postgres) {
        return Err(ChangeError::BadDatabase { name: name.clone() });
    }
    // Where a database is copied whole, its sources are too.
    let moves = |it: &&Definition| {
        database(it) == home
            && (it.info.kind != NodeKind::Source || matches!(dialect, Snowflake | DuckDb))
    };
    let moved = project.definitions.iter().filter(moves).filter_map(|it| {
        Some((it.info.relation.as_ref()?.to_string().to_lowercase(), placed(it, &blue)))
    });
    let mut writer =
        Writer { moved: moved.collect(), dialect, blue, green, script: Script::default() };
    let (own, others): (Vec<&Table>, _) =
        rollback.tables.iter().partition(|it| database(it.definition) == home);
    writer.note(
        "are in another database, which the SQL leaves alone",
        others.iter().map(|it| it.definition),
    );
    let (old, new): (Vec<&Table>, _) = own.into_iter().partition(|it| it.is_tied);
    let (old, new) = (
        Vec::from_iter(old.iter().map(|it| it.definition)),
        Vec::from_iter(new.iter().map(|it| it.definition)),
    );
    match dialect {
        Snowflake => writer.by_swapping(&old, &new),
        Postgres => writer.by_renaming(&old),
        _ => writer.by_publishing(&old, &new),
    }
    if dialect != Postgres && !old.is_empty() {
        writer.script.notes.push(
            "What is rolled back must be in blue. Remove the lines of any model that is new."
                .into(),
        );
    }
    writer.script.stages.retain(|it| !it.statements.is_empty());
    Ok(writer.script)
}

fn can_recreate(node: &Definition) -> bool {
    node.info.materialized.as_deref() == Some("view") && matches!(node.logic, Logic::Sql(_))
}

fn database(node: &Definition) -> Option<&str> {
    node.info.relation.as_ref()?.database()
}

/// Its schema and table, within this database.
fn placed(node: &Definition, database: &str) -> TableName {
    let parts = node.info.relation.as_ref().map_or(&[][..], TableName::parts);
    TableName::new(
        [database]
            .into_iter()
            .chain(parts[parts.len().saturating_sub(2)..].iter().map(String::as_str)),
    )
}

impl Writer {
    fn stage(&mut self, name: &'static str, purpose: &'static str, statements: Vec<String>) {
        self.script.stages.push(Stage { name, purpose, statements });
    }

    fn note<'d>(&mut self, what: &str, nodes: impl Iterator<Item = &'d Definition>) {
        let names: Vec<String> = nodes.map(|it| format!("`{}`", it.info.label)).collect();
        self.script
            .notes
            .extend((!names.is_empty()).then(|| format!("These {what}: {}.", names.join(", "))));
    }

    fn schemas(&self, nodes: &[&Definition], database: &str) -> Vec<String> {
        let schema = |node: &&Definition| TableName::new(placed(node, database).qualifiers());
        let schemas = std::collections::BTreeSet::from_iter(nodes.iter().map(schema));
        schemas.iter().map(|it| create_schema(self.dialect, it)).collect()
    }

    fn copies(&self, nodes: &[&Definition], from: &str, to: &str) -> Vec<String> {
        let tables = nodes.iter().filter(|it| !is_view(&it.info));
        // The next run makes green's views again, and nothing would make blue's.
        let views =
            if to == self.blue { BoundViews::StopTheScript } else { BoundViews::AreDropped };
        tables
            .flat_map(|it| copy_table(self.dialect, &placed(it, from), &placed(it, to), views))
            .collect()
    }

    fn by_swapping(&mut self, old: &[&Definition], new: &[&Definition]) {
        let [blue, green] = [&self.blue, &self.green].map(|it| self.dialect.quote(it));
        let mut restore = self.copies(old, &self.blue, &self.green);
        for view in old.iter().filter(|it| is_view(&it.info)) {
            // The manifest has only the new definition. The old one names blue, as it will have to.
            let (from, to) = (placed(view, &self.blue), placed(view, &self.green));
            let schema = TableName::new(to.parts().iter().take(2)).quoted(self.dialect);
            let name = string_literal(self.dialect, &from.quoted(self.dialect));
            let kind = if view.info.materialized.as_deref() == Some("dynamic_table") {
                "DYNAMIC_TABLE"
            } else {
                "VIEW"
            };
            let block = format!(
                "DECLARE definition VARCHAR; BEGIN definition := (SELECT GET_DDL('{kind}', \
                 {name})); EXECUTE IMMEDIATE :definition; END;"
            );
            restore.extend([
                format!("USE SCHEMA {schema};"),
                format!("EXECUTE IMMEDIATE {};", string_literal(self.dialect, &block)),
            ]);
        }
        self.stage(
            "restore",
            "Give green the old data and the old views of what is rolled back.",
            restore,
        );
        self.stage(
            "swap",
            "Make green production.",
            vec![format!("ALTER DATABASE {blue} SWAP WITH {green};")],
        );
        let views = self.views(new);
        self.stage("views", "The views that the run made still name green.", views);
        self.stage(
            "clone",
            "Start the next run from production.",
            vec![format!("CREATE OR REPLACE DATABASE {green} CLONE {blue};")],
        );
    }

    /// These engines cannot swap databases.
    fn by_publishing(&mut self, old: &[&Definition], new: &[&Definition]) {
        let mut publish = [
            self.schemas(new, &self.blue),
            self.bound_view_drops(new),
            self.copies(new, &self.green, &self.blue),
            self.views(new),
        ]
        .concat();
        if matches!(self.dialect, DuckDb | Redshift) && !publish.is_empty() {
            publish.insert(0, "BEGIN;".into());
            publish.push("COMMIT;".into());
        }
        self.stage(
            "publish",
            "This engine cannot swap databases, so bring what is deployed into blue.",
            publish,
        );
        let restore =
            [self.schemas(old, &self.green), self.copies(old, &self.blue, &self.green)].concat();
        self.stage(
            "restore",
            "Give green the old data of what is rolled back, for the next run.",
            restore,
        );
        if self.dialect == Redshift {
            self.script.notes.push("Connect to blue to publish, and to green to restore. Any other view of a deployed \
                 table stops the publishing, with nothing changed, unless it is late-binding.".into());
        }
    }

    /// Redshift replaces a table only once its views are gone. These are those that are made again.
    fn bound_view_drops(&self, nodes: &[&Definition]) -> Vec<String> {
        let views = nodes.iter().rev().filter(|it| self.dialect == Redshift && can_recreate(it));
        views
            .map(|it| format!("DROP VIEW IF EXISTS {};", placed(it, &self.blue).quoted(Redshift)))
            .collect()
    }

    /// Each of the views, made in blue from its compiled SQL.
    fn views(&mut self, nodes: &[&Definition]) -> Vec<String> {
        let create = |node: &Definition| {
            let sql = self.in_blue(node).filter(|_| can_recreate(node))?;
            Some(format!(
                "CREATE OR REPLACE VIEW {} AS\n{}\n;",
                placed(node, &self.blue).quoted(self.dialect),
                sql.trim().trim_end_matches(';')
            ))
        };
        let views: Vec<_> =
            nodes.iter().filter(|it| is_view(&it.info)).map(|&it| (it, create(it))).collect();
        let left = views.iter().filter(|(_, sql)| sql.is_none()).map(|&(node, _)| node);
        self.note("views are not compiled or are materialized, so run dbt on them in blue", left);
        views.into_iter().filter_map(|(_, sql)| sql).collect()
    }

    /// A node's SQL, reading blue's tables.
    fn in_blue(&self, node: &Definition) -> Option<String> {
        let Logic::Sql(code) = &node.logic else { return None };
        let (mut sql, mut done) = (String::new(), 0);
        for (span, written) in dotted_names(&code.sql, self.dialect) {
            if let Some(moved) = self.moved.get(&written.to_string().to_lowercase()) {
                sql += &(Span { start: done, end: span.start }.of(&code.sql).to_owned()
                    + &moved.quoted(self.dialect));
                done = span.end;
            }
        }
        Some(sql + &code.sql[done as usize..])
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
