//! Derived tables: those written in SQL, and those that are a query of an explore.

use lineage_core::BreakageCause::{MissingColumn, UnreadSql};
use lineage_core::{Diagnostic, DiagnosticCode, KeepReason, NodeKind, Role, Status, Subtype};
use lineage_sql::{Name, Resolution, ResolvedNode, Use, stored_name, words};
use rayon::prelude::*;

use super::expression::worst_of_variants;
use super::lowering::Lowering;
use super::names::Scope;
use super::tables::{
    DYNAMIC_COLUMN, ModelCatalog, NO_TABLE, NO_TABLE_KEY, nodes_read, undescribed_name,
};
use crate::link_error::LinkError;
use crate::looker::placeholders::{is_dynamic, references, substitute};
use crate::looker::resolved::{Named, NativeTable, Source, Sql};
use crate::model::{Dataset, Node, Part, add_branch};
use crate::warehouse::likely_column;

impl Lowering<'_> {
    /// Works in waves, each table after those that it reads. A cycle is cut anywhere.
    pub fn lower_derived_tables(&mut self) {
        let views = self.numbers.derived.keys();
        let mut waiting = Vec::from_iter(views.map(|&view| (view, self.derived_parents(view))));
        waiting.sort_unstable();
        while !waiting.is_empty() {
            let is_done = |&view: &usize| self.derived[view].is_some();
            let mut ready = Vec::from_iter(waiting.extract_if(.., |it| it.1.iter().all(is_done)));
            if ready.is_empty() {
                ready.push(waiting.remove(0));
            }
            let lowered: Vec<_> =
                ready.par_iter().map(|it| (it.0, self.derived_table(it.0))).collect();
            lowered.into_iter().for_each(|(view, table)| self.derived[view] = table);
        }
    }

    /// The views whose tables its SQL names.
    fn named_views(&self, view: usize, text: &str) -> Vec<usize> {
        let names = references(text).filter_map(|it| it.strip_suffix(".SQL_TABLE_NAME"));
        names.filter_map(|name| self.model_of(view).views.get(name)).copied().collect()
    }

    fn derived_parents(&self, view: usize) -> Vec<usize> {
        let Source::Derived(sql) = &self.looker.views[view].source else { return Vec::new() };
        let named = sql.variants.iter().flat_map(|text| self.named_views(view, text));
        named.flat_map(|other| self.tables[other].derived.clone()).collect()
    }

    fn derived_table(&self, number: usize) -> Option<Dataset> {
        let view = &self.looker.views[number];
        let title = format!("the derived table `{}`", view.name);
        let mut part = Part { title, dataset: Some(view.name.clone()), ..Part::default() };
        let info = self.numbers.view_info(self.looker, number, NodeKind::DerivedTable);
        let node_at = |at| Node::new(info, &view.name, self.looker.line(at));
        let mut node = match &view.source {
            Source::Derived(sql) => self.with_sql(node_at(sql.at), &mut part, number, sql),
            Source::Native(it) => self.with_explore(node_at(it.explore.at), &mut part, number, it),
            Source::Implicit | Source::Table(_) => return None,
        };
        for key in &view.keys {
            // `increment_key` may name a timeframe, and so the column of its group.
            let group = view.field(key).map(|(field, _)| &view.fields[field].name);
            let mut names = [key].into_iter().chain(group);
            let column = names.find_map(|it| node.resolved.tree.find(None, &Name::new(it)));
            node.resolved.kept_columns.extend(column.map(|it| (it, KeepReason::Setting)));
        }
        node.parts.push(part);
        Some(Dataset { is_complete: node.resolved.schema.complete, node, ..Dataset::default() })
    }

    /// Gives a script for each Liquid branch, of its own and of the tables that it names.
    fn scripts(&self, view: usize, sql: &Sql, part: &mut Part) -> Vec<String> {
        let (model, mut scripts) = (self.model_of(view), Vec::new());
        for text in sql.branches() {
            let named = self.named_views(view, text);
            for branch in 0..named.iter().map(|&it| self.tables[it].names.len()).fold(1, usize::max)
            {
                scripts.push(substitute(text, "${", |name| {
                    let line = self.looker.line_of_word(sql.at, name);
                    let other = name.strip_suffix(".SQL_TABLE_NAME");
                    Some(other.map_or(NO_TABLE, |it| self.table_sql(model, it, branch, line, part)))
                }));
            }
        }
        scripts
    }

    fn with_sql(&self, mut node: Node, part: &mut Part, view: usize, sql: &Sql) -> Node {
        let (model, dialect) = (self.model_of(view), self.tables[view].dialect);
        let catalog = ModelCatalog { lowering: self, model, dialect, fields: 0 };
        let (mut outcomes, mut read_count) = (Vec::new(), 0);
        for script in self.scripts(view, sql, part) {
            let mut resolution = catalog.resolve(&mut node, sql.at, &script, None);
            let (span, resolved) = (node.quote(&script), &mut node.resolved);
            outcomes.push(self.judge(view, sql, &script, &resolution, &mut resolved.diagnostics));
            read_count += usize::from(resolution.output.is_some());
            if resolution.output.is_none() || is_dynamic(&script) {
                let derived = self.derived_parents(view).into_iter();
                resolved.guessed_parents.extend(derived.map(|it| self.numbers.derived[&it]));
                resolved.guessed_parents.extend(self.context.warehouse.tables_named_in(&script));
            }
            let names =
                resolution.output.iter_mut().flat_map(|it| &mut it.columns).map(|it| &mut it.name);
            names.filter(|it| is_dynamic(it.as_str())).for_each(|it| *it = Name::default());
            add_branch(resolved, resolution, span);
        }
        let (resolved, is_all_read) = (&mut node.resolved, read_count == outcomes.len());
        resolved.other_uses.sort_by_key(|it| it.role == Role::Mentioned);
        resolved.publish_schema(read_count > 0 && is_all_read && resolved.open.is_empty());
        resolved.status = match read_count {
            0 => Status::Opaque,
            _ if resolved.diagnostics.iter().any(|it| it.code.is_gap()) => Status::Partial,
            _ => Status::Resolved,
        };
        // The branches of one script are paired blindly, and so are the tables that it names.
        part.note(worst_of_variants(outcomes, true));
        self.name_tables(view, resolved);
        for name in &sql.liquid_names {
            let mut fields = self.fields_if_any(Scope::view(view), name);
            fields.retain(|it| it.view != view);
            self.add_mention(&mut node, name, &fields, Role::Auxiliary);
        }
        node
    }

    /// Qualifies the tables that nothing describes, and forgets the one that stands for no table.
    fn name_tables(&self, view: usize, resolved: &mut ResolvedNode) {
        let own = Some(self.numbers.derived[&view]);
        for read in &mut resolved.tables {
            if read.key == Some(NO_TABLE_KEY) {
                // The table that a node writes is named without being read.
                (read.key, read.takes_rows) = (own, false);
            } else if read.key.is_none() {
                read.name = undescribed_name(self.model_of(view), &read.name);
            }
        }
        let is_real = |it: &Use| {
            resolved.tables[it.table].key != own
                && !it.path.iter().any(|it| is_dynamic(it.as_str()))
        };
        resolved.tree.columns.iter_mut().for_each(|column| column.uses.retain(is_real));
        resolved.open.iter_mut().for_each(|open| open.uses.retain(is_real));
        resolved.other_uses.retain(is_real);
    }

    /// Gives what is wrong with one script, and adds its diagnostics.
    fn judge(
        &self,
        view: usize,
        sql: &Sql,
        script: &str,
        resolution: &Resolution,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<LinkError> {
        use DiagnosticCode::*;
        let written = resolution.output.as_ref().and_then(|it| it.target.as_ref());
        let unknown =
            resolution.tables.iter().filter(|it| it.key.is_none() && Some(&it.name) != written);
        let mut errors = Vec::from_iter(
            unknown.map(|it| self.undescribed(self.model_of(view), &it.name, sql.at)),
        );
        let dynamic = (DynamicColumns, DYNAMIC_COLUMN, "");
        let found = resolution.diagnostics.iter().map(|it| match it.span.of(script) {
            text if it.code == UnknownColumn && is_dynamic(text) => dynamic,
            text => (it.code, &*it.message, text),
        });
        let mut named = resolution.output.iter().flat_map(|it| &it.named).flat_map(|it| &it.path);
        let has_dynamic = named.any(|it| is_dynamic(it.as_str()));
        for (code, message, text) in found.chain(has_dynamic.then_some(dynamic)) {
            // A table's name may have come from a constant, or from another view.
            let last_part = text.rsplit('.').next().unwrap_or_default().trim_matches(['`', '"']);
            let words = [text, last_part, "SQL_TABLE_NAME"];
            let words = if code == UnknownTable { &words } else { &words[..1] };
            let mut places = words.iter().map(|it| self.looker.locate(sql.at, it));
            let at = places.find(|it| *it != sql.at).unwrap_or(sql.at);
            let (line, name) = (self.looker.line(at), text.replace(['`', '"'], ""));
            if code == UnknownColumn {
                let lack = message.split("; did you mean").next().unwrap_or_default();
                let renamed =
                    || likely_column(&name, &nodes_read(resolution), |it| self.resolved(it));
                errors.push(
                    line.error(MissingColumn, format!("in its SQL, {lack}")).suggesting(renamed),
                );
            } else if code.is_gap() && code != UnknownSchema {
                errors.push(line.error(UnreadSql, format!("its SQL could not be read: {message}")));
            }
            let is_in_branch = sql.variants.len() > 1 && code == UnknownColumn;
            let start = if is_in_branch { "in one combination of Liquid branches, " } else { "" };
            let found = self.looker.file(at).diagnostic(code, format!("{start}{message}"), at.span);
            diagnostics.extend((!diagnostics.contains(&found)).then_some(found));
        }
        LinkError::worst(errors)
    }

    fn with_explore(
        &self,
        mut node: Node,
        part: &mut Part,
        view: usize,
        table: &NativeTable,
    ) -> Node {
        let (name, models) = (&table.explore.name, &self.looker.views[view].models);
        let called = self.explores_called(name);
        let in_own_model =
            called.iter().find(|&&it| models.contains(&self.looker.explores[it].model));
        let explore = in_own_model.or(called.first()).copied();
        match explore {
            Some(explore) => node.take_rows(self.numbers.explores[explore]),
            None => part.note(self.missing_explore(self.model_of(view), name, node.line)),
        }
        let mut uses_of = |node: &mut Node, field: &Named| {
            Vec::from_iter(explore.and_then(|it| self.use_in_explore(node, part, it, field)))
        };
        let add_column = |node: &mut Node, name: &str, uses: Vec<Use>| {
            let name = Name::new(&stored_name(self.tables[view].dialect, name, false));
            node.resolved.tree.add_with_uses(name, uses)
        };
        for (name, field) in &table.columns {
            let uses = uses_of(&mut node, field);
            let column = add_column(&mut node, name, uses);
            // Its dimensions are what it is grouped by, and it is not known here which they are.
            node.resolved.kept_columns.push((column, KeepReason::GroupingKey));
        }
        for field in &table.conditions {
            let uses = uses_of(&mut node, field);
            node.add_uses(uses, Role::Auxiliary, Subtype::Filter);
        }
        for (name, sql) in &table.derived_columns {
            let text = sql.variants.join(" ");
            let (span, subtype, tree) =
                (node.quote(&text), Some(Subtype::Transformation), &node.resolved.tree);
            let read = words(&text).filter_map(|it| tree.find(None, &it));
            let uses = read.flat_map(|it| &tree.columns[it].uses);
            let uses = uses.map(|it| Use { subtype, span, ..it.clone() }).collect();
            add_column(&mut node, name, uses);
        }
        node.resolved.publish_schema(true);
        node
    }
}
