//! The change itself, and what it does to the nodes that it is made in.

use lineage_core::{BranchKind, Caveat, ColumnId, Effect, KeepReason, NodeId, Span};
use lineage_engine::WhatIf;
use lineage_graph::Place;
use lineage_sql::{Field, Namer, Reference, Schema, Type};

use super::findings::{Change, ImpactAnalysis, Spot};
use crate::columns::{column_at, path_of, title};
use crate::ddl::engine_of;
use crate::{ChangeError, shape};

/// A path into one of these is not checked against any list of fields.
const SEMI_STRUCTURED: [&str; 5] = ["json", "jsonb", "variant", "super", "object"];

impl ImpactAnalysis<'_> {
    pub fn change_origins(&mut self) -> Result<(), ChangeError> {
        let lineage = self.lineage();
        self.workspace.load(self.origins.iter().map(|it| it.node))?;
        for place in self.origins.clone() {
            match (self.change, place.column) {
                (Change::Drop, None) => self.what_if.dropped.push(place.node),
                (Change::Rows(_), _) => {}
                (_, None) => {
                    self.rows.insert(place.node);
                    let all = lineage.members(place.node, None).into_iter();
                    self.values.extend(all.map(|it| (it, Effect::Values)));
                }
                (Change::Retype(ty), Some(column))
                    if has_type(lineage.column(column).data_type.as_deref(), ty) =>
                {
                    self.notes.push(format!("{} already has that type.", title(lineage, place)));
                }
                (change, Some(column)) => {
                    if matches!(change, Change::Drop | Change::Rename(_)) {
                        self.lost.insert(column);
                    } else {
                        self.values.insert(column, Effect::Values);
                    }
                    self.retyped.extend(matches!(change, Change::Retype(_)).then_some(column));
                    self.heed_keep_reasons(column);
                }
            }
        }
        let mut nodes: Vec<NodeId> = self.origins.iter().map(|it| it.node).collect();
        nodes.dedup();
        for node in nodes {
            let old = self.workspace.schema(node);
            let schema = self.with_change(node, old);
            let has_lost = self.lost.iter().any(|&it| lineage.column(it).node == node);
            let fields = shape::only_in(old, &schema);
            let graph = self.workspace.graph();
            self.lost.extend(fields.iter().filter_map(|it| column_at(graph, node, it)));
            if has_lost || !fields.is_empty() {
                self.what_if.schemas.insert(node, schema.into());
                self.heed_own_reads(node);
            }
        }
        Ok(())
    }

    /// What becomes of this schema of a node, if the change is made in it.
    pub fn with_change(&self, node: NodeId, schema: &Schema) -> Schema {
        let dialect = self.workspace.dialect(node);
        let change = |field: &Field| match (self.change, &self.new_name) {
            (Change::Drop, _) => None,
            (_, Some(name)) => Some(Field { name: name.stored(dialect), ty: field.ty.clone() }),
            (Change::Retype(text), _) => {
                let ty = Type::parse(text);
                let has_paths = ty.may_have_fields()
                    || SEMI_STRUCTURED.iter().any(|it| text.trim().eq_ignore_ascii_case(it));
                // The resolver lets a path go on into any scalar, so one with no fields stands in.
                let loses_fields = field.ty.fields().is_some() && !has_paths;
                let ty = if loses_fields { Type::Struct([].into()) } else { ty };
                let ty = if ty.may_have_fields() { ty } else { field.ty.clone() };
                Some(Field { name: field.name.clone(), ty })
            }
            _ => Some(field.clone()),
        };
        let columns = self.origins.iter().filter(|it| it.node == node).filter_map(|it| it.column);
        columns.fold(schema.clone(), |schema, it| {
            shape::with_changed(&schema, &path_of(self.lineage(), it), &change)
        })
    }

    /// A column may be one that its own node cannot do without.
    pub fn heed_keep_reasons(&mut self, column: ColumnId) {
        use KeepReason::*;
        let (lineage, node) = (self.lineage(), self.lineage().column(column).node);
        let name = title(lineage, Place::of_column(lineage, column));
        for kept in lineage.kept_columns_of(node).iter().filter(|it| it.column == Some(column)) {
            let setting = match kept.reason {
                Distinct | GroupingKey | RowCount
                    if matches!(self.change, Change::Drop | Change::Redefine) =>
                {
                    let why = match kept.reason {
                        Distinct => "is among the columns that are compared for duplicates",
                        GroupingKey => "is a grouping key",
                        _ => "decides how many rows there are",
                    };
                    let table = self.title(node);
                    self.notes.push(format!("{name} {why}, so the rows of {table} change too."));
                    self.rows.insert(node);
                    continue;
                }
                UniqueKey => "unique key",
                PartitionKey => "partition key",
                ClusterKey => "clustering or sort key",
                SnapshotKey if self.is_in_settings(node, column) => "snapshot strategy",
                Setting => "config",
                Constraint => "constraint",
                _ => continue,
            };
            if self.lost.contains(&column) {
                let reason = format!("its {setting} names `{}`", lineage.column_path(column));
                self.note(node, Effect::Breaks, [], reason)
                    .into_iter()
                    .for_each(|it| _ = it.columns.insert(column));
            }
        }
    }

    /// A foreign key, a hook or an operation may name a column of another node.
    pub fn heed_keep_reasons_of_others(&mut self) {
        let lineage = self.lineage();
        for kept in lineage.kept_columns() {
            let Some(column) = kept.column else { continue };
            let owner = lineage.column(column).node;
            let is_gone = |node| self.what_if.dropped.contains(&node);
            if !(self.lost.contains(&column) || is_gone(owner))
                || owner == kept.node
                || is_gone(kept.node)
            {
                continue;
            }
            let (effect, how) = match kept.reason {
                KeepReason::Constraint => (Effect::Breaks, "its constraint names"),
                KeepReason::Setting => (Effect::Breaks, "its hooks or settings name"),
                // Those of a child are seen to with its other doubts.
                KeepReason::UncompiledJinja
                    if self.workspace.graph().parents(kept.node).all(|it| it.parent != owner) =>
                {
                    (Effect::Unknown, "its Jinja may use")
                }
                _ => continue,
            };
            let reason = format!("{how} {}", title(lineage, Place::of_column(lineage, column)));
            self.note(kept.node, effect, [owner], reason);
        }
    }

    /// Only the settings that this node's adapter and materialization act on.
    fn is_needed_by_config(&self, column: ColumnId) -> bool {
        let (lineage, node) = (self.lineage(), self.lineage().column(column).node);
        let keeps_rows = lineage.node(node).info.keeps_rows();
        let has_partitions = engine_of(self.workspace.dialect(node)).has_partitions;
        lineage.kept_columns_of(node).iter().filter(|it| it.column == Some(column)).any(|it| {
            match it.reason {
                KeepReason::UniqueKey => keeps_rows,
                KeepReason::PartitionKey => has_partitions || keeps_rows,
                KeepReason::ClusterKey | KeepReason::Setting | KeepReason::Constraint => true,
                _ => false,
            }
        })
    }

    /// A snapshot that compares all its columns holds each, and names none.
    fn is_in_settings(&self, node: NodeId, column: ColumnId) -> bool {
        let mut kept_columns =
            self.workspace.definition(node).into_iter().flat_map(|it| &it.keep_settings);
        kept_columns
            .any(|it| lineage_edit::has_word(&it.names, &self.lineage().column(column).name))
    }

    /// An incremental model may read the column from its own table.
    fn heed_own_reads(&mut self, node: NodeId) {
        let failures = self.failures_over_own_table(node);
        let Some((_, first)) = failures.first() else { return };
        let reason = first.clone();
        if let Some(finding) = self.note(node, Effect::Breaks, [], reason) {
            finding.spots.extend(failures.into_iter().map(|(span, it)| Spot::Sql(span, Some(it))));
        }
    }

    /// What would fail once the node's own table has its new shape.
    pub fn failures_over_own_table(&self, node: NodeId) -> Vec<(Span, String)> {
        let reads_itself = self.workspace.graph().reads_itself(node);
        let (Some(code), Some(schema), true) =
            (self.workspace.code(node), self.what_if.schemas.get(&node), reads_itself)
        else {
            return Vec::new();
        };
        // In a subquery, such a name would quietly find the outer query's column instead.
        let lost = shape::only_in(self.workspace.schema(node), schema);
        let queries = code
            .branches()
            .filter(|(_, it)| it.kind != BranchKind::Hook)
            .map(|(at, it)| (at, &it.sql));
        let mut failures = Vec::new();
        for (offset, sql) in [(0, &*code.sql)].into_iter().chain(queries) {
            let (resolution, naming) =
                self.workspace.resolver(node, &WhatIf::default()).resolve(sql);
            for Reference { span, to, .. } in &naming.references {
                let Namer::Column { table, path } = to else { continue };
                if resolution.tables[*table].key == Some(node.0 as usize) && lost.contains(path) {
                    let message = format!("it reads `{}` from its own table", shape::dotted(path));
                    failures.push((lineage_edit::shifted(*span, offset), message));
                }
            }
        }
        failures
    }

    /// Whether dbt's settings let these nodes take their new columns.
    pub fn heed_build_settings(&mut self) -> Result<(), ChangeError> {
        let lineage = self.lineage();
        let columns: Vec<ColumnId> = self.lost.iter().chain(&self.retyped).copied().collect();
        self.workspace.load(columns.iter().map(|&it| lineage.column(it).node))?;
        for column in columns {
            let node = lineage.column(column).node;
            let Some(settings) = self.workspace.definition(node).map(|it| &it.build) else {
                continue;
            };
            let is_lost = self.lost.contains(&column);
            let is_refused = match settings.on_schema_change.as_deref() {
                None | Some("sync_all_columns") => false,
                // It keeps a column that is gone, but not a struct's field.
                Some("append_new_columns") => is_lost && lineage.column(column).parent.is_some(),
                Some("fail") => true,
                Some(_) => is_lost,
            };
            let name = lineage.column_path(column);
            let is_it = |column: &String| is_lost && column.eq_ignore_ascii_case(&name);
            let mut unit_tests = Vec::from_iter(settings.unit_tests.iter());
            unit_tests.retain(|rows| rows.columns.iter().any(is_it));
            unit_tests.dedup_by_key(|it| &it.test);
            let column_title = title(lineage, Place::of_column(lineage, column));
            self.notes.extend(unit_tests.iter().map(|it| {
                format!(
                    "The unit test `{}` in {} has fixture rows that include {column_title}.",
                    it.test, it.file
                )
            }));
            let is_needed = is_lost && !self.is_origin(node) && self.is_needed_by_config(column);
            let caveats = [
                (!unit_tests.is_empty(), Caveat::UnitTest),
                (is_refused, Caveat::IncrementalSchema),
                (settings.has_contract, Caveat::Contract),
                (is_needed, Caveat::Setting),
            ];
            for (_, caveat) in caveats.into_iter().filter(|(applies, _)| *applies) {
                if self.is_origin(node) {
                    let effect = if is_lost { Effect::Reshaped } else { Effect::Values };
                    let finding =
                        self.note(node, effect, [], "it is the node being changed".into());
                    finding.into_iter().for_each(|it| _ = it.columns.insert(column));
                }
                self.add_caveat(node, caveat);
            }
        }
        Ok(())
    }
}

fn has_type(own: Option<&str>, wanted: &str) -> bool {
    let plain = |text: &str| text.to_lowercase().replace(' ', "");
    own.is_some_and(|own| plain(own) == plain(wanted))
}
