//! Puts a tool's queries and expressions through the resolver.

use std::sync::Arc;

use lineage_core::BreakageCause::{MissingColumn, UnreadSql};
use lineage_core::{Diagnostic, DiagnosticCode, NodeKind, Role, Status, TableName};
use lineage_sql::{Catalog, Goal, Name, Resolution, Table, resolve};

use super::Lowering;
use super::sources::Holder;
use crate::link_error::{Line, LinkError};
use crate::model::{Need, Node, Part, add_branch};
use crate::outline::{Connection, Source, Sql};
use crate::warehouse::likely_column;

/// The tables that one piece of SQL can see.
pub(super) struct Scope<'a> {
    pub lowering: &'a Lowering<'a>,
    pub line: Line,
    pub connection: Connection,
    pub inputs: &'a [Source],
}

impl Catalog for Scope<'_> {
    fn tables(&self, name: &TableName) -> Vec<Table> {
        let table = |holder: Holder| {
            let key = self.lowering.node_of(&holder)?;
            Some(Table {
                key,
                schema: self.lowering.schema(key).map(Arc::clone).unwrap_or_default(),
            })
        };
        self.holders(name).into_iter().filter_map(table).collect()
    }
}

impl Scope<'_> {
    fn holders(&self, name: &TableName) -> Vec<Holder> {
        let lower = name.table().to_lowercase();
        match lower
            .strip_prefix(Sql::INPUT)
            .and_then(|it| self.inputs.get(it.parse::<usize>().ok()?))
        {
            Some(input) => self.lowering.holders(input, self.line),
            None => self
                .lowering
                .table(self.lowering.qualified(self.line.file, &self.connection, name), self.line),
        }
    }

    /// Gives each table that is no node its full name, and says what is wrong.
    pub fn resolve(&self, sql: &str, node: &mut Node) -> (Resolution, Option<LinkError>) {
        let (lowering, line) = (self.lowering, self.line);
        let mut resolution =
            resolve(sql, lowering.dialect(line.file, &self.connection), self, Goal::Last);
        let mut errors = Vec::new();
        for read in resolution.tables.iter_mut().filter(|it| it.key.is_none()) {
            let (name, error) = match self.holders(&read.name).pop() {
                Some(Holder::Undescribed(name, error)) => (name, Some(error)),
                Some(Holder::Missing(error)) => (TableName::default(), Some(error)),
                _ => Default::default(),
            };
            read.name = name;
            errors.extend(error);
        }
        let nodes = Vec::from_iter(resolution.tables.iter().filter_map(|it| it.key));
        let mut unread = None;
        for found in &resolution.diagnostics {
            if found.code == DiagnosticCode::UnknownColumn {
                let typed = found.span.of(sql).replace(['`', '"', '[', ']'], "");
                let name = typed.rsplit('.').next().unwrap_or_default();
                let reason = match nodes[..] {
                    [only] => format!("{} has no column `{name}`", lowering.title(only)),
                    _ => format!("no table in its SQL has the column `{name}`"),
                };
                let renamed =
                    || likely_column(name, &nodes, |it| lowering.context.warehouse.nodes().get(it));
                errors.push(line.error(MissingColumn, reason).suggesting(renamed));
            } else if found.code.is_gap() && found.code != DiagnosticCode::UnknownSchema {
                unread = unread.or(Some(found));
            }
        }
        if let Some(found) = unread {
            let (resolved, file) =
                (&mut node.resolved, Some(lowering.files[line.file].path.to_string()));
            errors.push(
                line.error(UnreadSql, format!("its SQL could not be read: {}", found.message)),
            );
            resolved.guessed_parents.extend(lowering.context.warehouse.tables_named_in(sql));
            let inputs = self.inputs.iter().flat_map(|it| lowering.holders(it, line));
            resolved.guessed_parents.extend(inputs.filter_map(|it| lowering.node_of(&it)));
            let message = format!("line {}: {}", line.number, found.message);
            resolved.diagnostics.push(Diagnostic {
                code: found.code,
                message,
                file,
                excerpt: None,
            });
            resolved.status = Status::Partial;
        }
        (resolution, LinkError::worst(errors))
    }

    /// Gives a node the columns of all the branches of a query.
    pub fn add_query(&self, sql: &Sql, own_number: usize, node: &mut Node, part: &mut Part) {
        let mut read_count = 0;
        for branch in &sql.branches {
            let (mut resolution, error) = self.resolve(branch, node);
            part.note(error);
            // Another dataset may still list a column that its table has lost.
            for named in resolution.output.iter().flat_map(|it| &it.named) {
                let need = || {
                    let node = resolution.tables[named.table].key?;
                    let columns = self
                        .lowering
                        .columns
                        .get(node.checked_sub(self.lowering.context.first_node())?)?
                        .get()?;
                    Some(Need {
                        node,
                        part: columns.find(named.path.first()?.as_str())?.1,
                        line: self.line,
                        is_pasted: false,
                    })
                };
                part.needs.extend(need());
            }
            // The table that a node writes is named without being read.
            for read in resolution
                .tables
                .iter_mut()
                .filter(|it| it.key.is_none() && it.name.parts().is_empty())
            {
                (read.key, read.takes_rows) = (Some(own_number), false);
            }
            read_count += usize::from(resolution.output.is_some());
            let span = node.quote(branch);
            add_branch(&mut node.resolved, resolution, span);
        }
        let resolved = &mut node.resolved;
        let is_real = |it: &lineage_sql::Use| resolved.tables[it.table].key != Some(own_number);
        resolved.tree.columns.iter_mut().for_each(|column| column.uses.retain(is_real));
        resolved.open.iter_mut().for_each(|open| open.uses.retain(is_real));
        resolved.other_uses.retain(is_real);
        resolved.other_uses.sort_by_key(|it| it.role == Role::Mentioned);
        resolved.publish_schema(read_count == sql.branches.len() && resolved.open.is_empty());
        if read_count == 0 {
            resolved.status = Status::Opaque;
        }
    }
}

impl Lowering<'_> {
    pub fn node_of(&self, holder: &Holder) -> Option<usize> {
        match holder {
            Holder::Table(node) => Some(*node),
            Holder::Dataset(position) => Some(self.context.first_node() + position),
            Holder::Undescribed(..) | Holder::Missing(_) => None,
        }
    }

    /// A dataset in a cycle has none yet.
    pub fn schema(&self, node: usize) -> Option<&Arc<lineage_sql::Schema>> {
        match node.checked_sub(self.context.first_node()) {
            Some(position) => Some(&self.columns[position].get()?.schema),
            None => Some(&self.context.warehouse.nodes()[node].schema),
        }
    }

    pub fn is_surely_without(&self, node: usize, column: &Name) -> bool {
        self.schema(node).is_some_and(|it| it.complete || it.absent.contains(column))
    }

    /// What a sentence calls a table or a dataset.
    pub fn title(&self, node: usize) -> String {
        let Some(position) = node.checked_sub(self.context.first_node()) else {
            return format!(
                "`{}`",
                self.context.warehouse.info(node).relation.clone().unwrap_or_default()
            );
        };
        let own = self.datasets[position].1;
        format!(
            "the {} `{}`",
            if own.is_query {
                self.tool.noun(NodeKind::DerivedTable)
            } else {
                self.tool.noun(NodeKind::Dataset)
            },
            own.name
        )
    }
}
