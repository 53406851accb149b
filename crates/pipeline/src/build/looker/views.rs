//! A view's fields, each a column that is made from its table's columns and from other fields.

use lineage_core::{DeclaredColumn, FaultCause, HoldReason, Role, Status, Subtype};
use lineage_looker::{Bearing, Field, Join, Model, Source, Sql, substitute, table_name};
use lineage_sql::{Name, TableRead, Use};

use super::Linker;
use super::expression::{OwnTable, Reading};
use super::faults::{Line, Problem, Subject};
use super::names::Scope;
use super::sheet::{Sheet, weakened};
use super::tables::NO_TABLE;

/// Arrays within arrays, or fields within fields.
const DEEPEST: usize = 8;

impl<'a> Linker<'a> {
    pub fn view(&self, number: usize) -> Sheet {
        let (view, model, base) =
            (&self.looker.views[number], self.model_of(number), &self.bases[number]);
        let mut sheet = Sheet::default();
        sheet.declare(self.looker, None, &view.name, Line::of(self.looker, view.at));
        for name in base.tables.iter().map(|it| table_name(it)) {
            let nodes = self.nodes_called(model, &name);
            nodes.iter().for_each(|&node| sheet.take_rows(node));
            if nodes.is_empty() {
                sheet.table(
                    None,
                    &self.undescribed_name(model, &TableRead { name, key: None, takes_rows: true }),
                    true,
                );
            }
        }
        sheet.subjects.push(Subject {
            title: format!("the view `{}`", view.name),
            view: Some(view.name.clone()),
            ..Subject::default()
        });
        view.fields.iter().for_each(|field| self.add_field(&mut sheet, number, field));
        let is_told = |it: &_| {
            sheet.subjects.iter().flat_map(|own| &own.problem).any(|own| own.reason == *it)
        };
        let untold = base.problem.clone().filter(|it| !is_told(&it.reason));
        sheet.subjects[0].problem = self.flaw(model, "view", view.flaw.as_ref()).or(untold);

        // Its table's SQL needs the filters and parameters that it names.
        if let Source::Table(sql) | Source::Derived(sql) = &view.source {
            let own = sql.liquid_names.iter().filter_map(|it| {
                view.field(it.strip_prefix(&format!("{}.", view.name)).unwrap_or(it))
            });
            let columns: Vec<usize> = own
                .filter_map(|(_, column)| sheet.draft.tree.find(None, &Name::new(column)))
                .collect();
            sheet.draft.held.extend(columns.into_iter().map(|it| (it, HoldReason::Setting)));
        }
        let of_datagroup = view.datagroup.as_ref().and_then(|it| model.triggers.get(it));
        for trigger in view.trigger.iter().chain(of_datagroup) {
            self.add_trigger(
                &mut sheet,
                Scope { view: Some(number), explore: None },
                trigger,
                Role::Auxiliary,
            );
        }
        if let Some(doubt) = self.doubt_of_view(number) {
            let models = view.models.iter().map(|&it| &self.looker.models[it]);
            self.leave_open(
                &mut sheet,
                models,
                view.at.file as usize,
                format!("the view may be refined, since {doubt}"),
            );
        }
        sheet.draft.publish_schema(view.flaw.is_none());
        sheet
    }

    /// A trigger that fails breaks no query.
    pub fn add_trigger(&self, sheet: &mut Sheet, scope: Scope, trigger: &Sql, role: Role) {
        let uses = Reading::new(self, sheet, &mut Subject::default(), scope, trigger).expression();
        sheet
            .draft
            .other_uses
            .extend(uses.into_iter().map(|it| weakened(it, role, Subtype::Filter)));
    }

    fn add_field(&self, sheet: &mut Sheet, view: usize, field: &Field) {
        let (scope, name) =
            (Scope { view: Some(view), explore: None }, &self.looker.views[view].name);
        let title = format!("`{name}.{}`", field.name);
        let mut subject = Subject {
            title,
            view: Some(name.clone()),
            field: Some(field.name.clone()),
            ..Subject::default()
        };
        let mut uses: Vec<Use> = Vec::new();
        for (bearing, sql) in &field.expressions {
            let role = if *bearing == Bearing::Value { Role::Direct } else { Role::Indirect };
            let found = Reading::new(self, sheet, &mut subject, scope, sql).expression();
            uses.extend(found.into_iter().map(|it| weakened(it, role, Subtype::Conditional)));
        }
        self.add_references(sheet, &mut subject, scope, field, &mut uses);
        // A count reads the table without naming a column.
        if field.is_measure
            && field.expressions.iter().all(|(bearing, _)| *bearing != Bearing::Value)
        {
            let base = &self.bases[view];
            base.problem.iter().for_each(|it| subject.note(it.clone()));
            subject.needs.extend(
                base.derived
                    .iter()
                    .filter_map(|&it| self.need_of_derived(it, Line::of(self.looker, field.at))),
            );
        }
        sheet.subjects.push(subject);

        let least = match field.columns.len() {
            _ if field.is_measure => Subtype::Aggregation,
            1 => Subtype::Identity,
            _ => Subtype::Transformation,
        };
        uses.iter_mut()
            .filter(|it| it.role == Role::Direct)
            .for_each(|it| it.subtype = it.subtype.max(Some(least)));
        sheet.draft.other_uses.extend(uses.extract_if(.., |it| it.role > Role::Indirect));
        for name in &field.columns {
            let column = sheet.column(name);
            // Liquid often names the very field that it is in.
            let is_itself = |it: &&Use| {
                sheet.draft.tables[it.table].key == Some(self.numbers.views[view])
                    && it.path == [Name::new(name)]
            };
            sheet.draft.tree.columns[column].uses =
                uses.iter().filter(|it| !is_itself(it)).cloned().collect();
            sheet.draft.tree.columns[column].declared_type =
                field.data_type.as_deref().map(Into::into);
            if field.description.is_some() || !field.tags.is_empty() {
                let (name, description, tags) =
                    (name.clone(), field.description.clone(), field.tags.clone());
                sheet.documented.push(DeclaredColumn {
                    name,
                    description,
                    tags,
                    ..DeclaredColumn::default()
                });
            }
            sheet
                .draft
                .held
                .extend(field.is_primary_key.then_some((column, HoldReason::UniqueKey)));
            sheet.declare(self.looker, Some(column), &field.name, Line::of(self.looker, field.at));
        }
    }

    /// Fields that are named outside SQL, as in `filters` or `drill_fields`.
    fn add_references(
        &self,
        sheet: &mut Sheet,
        subject: &mut Subject,
        scope: Scope,
        field: &Field,
        uses: &mut Vec<Use>,
    ) {
        for reference in &field.references {
            let role = match reference.bearing {
                Bearing::Value => Role::Direct,
                Bearing::Condition => Role::Indirect,
                Bearing::Accessory => Role::Mentioned,
            };
            let (named, line) = (&reference.field, Line::of(self.looker, reference.field.at));
            let span =
                sheet.quote(self.looker, &format!("{}: {}", reference.key, named.name), line);
            for name in self.members(scope, &named.name, 0) {
                let found = match role {
                    Role::Mentioned => self.fields_if_any(scope, &name),
                    _ => self
                        .fields_called(scope, &name, line)
                        .map_err(|it| subject.note(it))
                        .unwrap_or_default(),
                };
                if let ([only], false) = (&found[..], role == Role::Mentioned) {
                    subject.needs.push(self.need_of_field(*only, line, false));
                }
                let subtype =
                    if reference.key == "order_by_field" { Subtype::Sort } else { Subtype::Filter };
                uses.extend(
                    found
                        .into_iter()
                        .map(|it| weakened(self.use_of_field(sheet, it, span), role, subtype)),
                );
            }
        }
    }

    /// The fields of a set such as `detail*`, or else the name itself.
    fn members(&self, scope: Scope, name: &str, depth: usize) -> Vec<String> {
        let Some(set) = name.strip_suffix('*') else {
            return Vec::from_iter((!name.starts_with('-')).then(|| name.into()));
        };
        let (alias, set) =
            set.split_once('.').map_or((None, set), |(alias, set)| (Some(alias), set));
        let view =
            alias.map_or(scope.view, |alias| self.views_called(scope, alias).first().copied());
        let items = view
            .filter(|_| depth < DEEPEST / 2)
            .map_or(&[][..], |view| self.looker.views[view].set(set).unwrap_or_default());
        let scoped = |item: &str| {
            alias
                .filter(|_| !item.contains(['.', '-']))
                .map_or(item.into(), |alias| format!("{alias}.{item}"))
        };
        items.iter().flat_map(|item| self.members(scope, &scoped(&item.name), depth + 1)).collect()
    }

    /// The fields that a name may be, where Liquid chooses a part of it.
    pub fn fields_like(&self, scope: Scope, pattern: &str) -> Vec<super::names::FieldRef<'a>> {
        let (views, pattern) = pattern
            .split_once('.')
            .map_or((Vec::from_iter(scope.view), pattern), |(view, field)| {
                (self.views_called(scope, view), field)
            });
        let in_view = |view: usize| {
            let fields = self.looker.views[view].fields.iter().enumerate();
            fields.flat_map(move |(field, it)| {
                it.columns.iter().map(move |column| super::names::FieldRef { view, field, column })
            })
        };
        views
            .into_iter()
            .flat_map(in_view)
            .filter(|it| lineage_looker::fits_dynamic(pattern, it.column))
            .collect()
    }

    pub fn base_nodes(&self, view: usize) -> Vec<usize> {
        self.bases[view].nodes.clone()
    }

    pub fn has_column(&self, node: usize, name: &Name) -> bool {
        self.draft(node).is_some_and(|it| it.tree.find(None, name).is_some())
    }

    /// The SQL for `${name.SQL_TABLE_NAME}`, in one of its Liquid branches.
    pub fn table_of(
        &self,
        model: &Model,
        name: &str,
        branch: usize,
        line: Line,
        subject: &mut Subject,
    ) -> String {
        let Ok(view) = self.view_called(model, name, line).map_err(|it| subject.note(it)) else {
            return NO_TABLE.into();
        };
        let base = &self.bases[view];
        subject.needs.extend(base.derived.iter().filter_map(|&it| self.need_of_derived(it, line)));
        base.problem
            .iter()
            .filter(|_| base.tables.is_empty())
            .for_each(|it| subject.note(it.clone()));
        base.tables.get(branch).or(base.tables.last()).cloned().unwrap_or(NO_TABLE.into())
    }

    /// The explore and the join whose own SQL brings in the rows of a view that has no table.
    pub fn unnesting(&self, view: usize) -> Option<(usize, &'a Join)> {
        let mut joins = self.joined_in[view]
            .iter()
            .map(|&(explore, join)| (explore, &self.looker.explores[explore].joins[join]));
        let has_clause = |join: &Join| {
            join.clause
                .as_ref()
                .is_some_and(|it| it.variants.iter().any(|it| !it.trim().is_empty()))
        };
        joins.find(|(_, join)| has_clause(join))
    }

    /// The FROM clause that Looker would write to reach an unnested view.
    pub fn unnested(&self, view: usize) -> Option<OwnTable> {
        let (explore, join) = self.unnesting(view)?;
        let joins = &self.looker.explores[explore].joins;
        let (mut chain, mut from) = (vec![join], String::new());
        while let Some(&own) = chain.last().filter(|_| chain.len() < DEEPEST) {
            if let Some(table) = self.bases[own.found?].tables.first() {
                return Some(OwnTable {
                    from: format!("{table} as {}\n{from}", own.alias),
                    alias: join.alias.clone(),
                });
            }
            let clause = own.clause.as_ref()?.variants.iter().find(|it| !it.trim().is_empty())?;
            let clause = self.pasted(explore, own, clause, 0)?;
            let is_parent = |it: &&Join| {
                it.alias != own.alias
                    && lineage_sql::words(&clause).any(|word| word == Name::new(&it.alias))
            };
            chain.push(
                joins
                    .iter()
                    .rfind(|it| is_parent(it) && clause.contains(&format!("{}.", it.alias)))
                    .or(joins.iter().find(is_parent))
                    .or(joins.first().filter(|it| it.alias != own.alias))?,
            );
            from = format!("{clause}\n{from}");
        }
        None
    }

    /// With the SQL of each field in its place.
    fn pasted(&self, explore: usize, within: &Join, text: &str, depth: usize) -> Option<String> {
        let joins = &self.looker.explores[explore].joins;
        let mut is_whole = depth < DEEPEST && text.len() < 1 << 12;
        let pasted = substitute(text, "${", |name| {
            let paste = || {
                let (join, name) = match name.split_once('.') {
                    Some((alias, name)) => (joins.iter().find(|it| it.alias == alias)?, name),
                    None if name == "TABLE" => return Some(within.alias.clone()),
                    None => (within, name),
                };
                let view = &self.looker.views[join.found?];
                let (_, sql) = view.fields[view.field(name)?.0].expressions.first()?;
                self.pasted(explore, join, sql.variants.first()?, depth + 1)
            };
            let value = is_whole.then(paste).flatten();
            is_whole = value.is_some();
            value
        });
        (is_whole && pasted.len() < 1 << 12).then_some(pasted)
    }

    /// A file that could not be parsed may read any table that it names or, if it holds
    /// dashboards, any explore of its project.
    pub fn file(&self, number: usize) -> Sheet {
        let (file, mut sheet) = (&self.looker.files[number], Sheet::default());
        sheet.draft.diagnostics.clone_from(&file.diagnostics);
        sheet.draft.publish_schema(true);
        for found in file.diagnostics.iter().filter(|it| it.code.is_gap()) {
            let line =
                Line { file: number, number: found.excerpt.as_ref().map_or(1, |it| it.line) };
            let reason = if file.is_unread {
                format!("it could not be parsed: {}", found.message)
            } else {
                found.message.clone()
            };
            let problem = Some(Problem::new(FaultCause::MissingInput, reason, line));
            sheet.subjects.push(Subject { problem, ..Subject::default() });
        }
        if file.is_unread {
            sheet.draft.status = Status::Opaque;
            sheet.draft.guessed_parents = self.universe.tables_named_in(file.text);
        }
        if file.dashboard_name().is_some() {
            let explores = self.looker.explores.iter().zip(&self.numbers.explores);
            let own =
                explores.filter(|(it, _)| self.looker.models[it.model].project == file.project);
            sheet.draft.guessed_parents.extend(own.map(|(_, &node)| node));
        }
        sheet
    }
}
