//! A view is a dataset, whose fields are made from its table's columns and from other fields.

use lineage_core::{KeepReason, Mask, NodeKind, Role, Subtype};
use lineage_sql::Use;

use super::lowering::Lowering;
use super::names::Scope;
use super::tables::undescribed_name;
use crate::looker::lookml::table::table_name;
use crate::looker::resolved::{Field, Reference, Sql};
use crate::model::{self, Dataset, Node, Part, weakened};

/// The types of measure that give none of their values back.
const SUMMARIES: [&str; 6] =
    ["count", "count_distinct", "sum", "sum_distinct", "average", "average_distinct"];
/// How deep sets are followed within sets.
const DEEPEST: usize = 4;

impl Lowering<'_> {
    pub fn view(&self, number: usize) -> Dataset {
        let (view, table) = (&self.looker.views[number], &self.tables[number]);
        let info = self.numbers.view_info(self.looker, number, NodeKind::Dataset);
        let mut node = Node::new(info, &view.name, self.looker.line(view.at));
        let model = self.model_of(number);
        table.nodes.iter().for_each(|&it| node.take_rows(it));
        for name in table.names.iter().map(|it| table_name(it)) {
            if self.nodes_called(model, &name).is_empty() {
                node.table(None, undescribed_name(model, &name), true);
            }
        }
        let (title, dataset) = (format!("the view `{}`", view.name), Some(view.name.clone()));
        node.parts.push(Part { title, dataset, ..Part::default() });
        let mut fields = Vec::new();
        view.fields.iter().for_each(|it| self.add_field(&mut node, number, it, &mut fields));

        // What is wrong with its table is said of the view only if it is said of no field.
        let mut errors = node.parts.iter().flat_map(|it| &it.error);
        let untold = table.error.clone().filter(|it| errors.all(|own| own.reason != it.reason));
        let error = view.extends_error.as_ref();
        node.parts[0].error =
            error.map(|it| self.extends_error(model, it, Self::missing_view)).or(untold);

        // Its table's SQL needs the filters and parameters that it names.
        for name in view.source.sql().iter().flat_map(|it| &it.liquid_names) {
            let name = name.strip_prefix(&format!("{}.", view.name)).unwrap_or(name);
            if let Some((_, column)) = view.field(name)
                && let Some(field) = fields.iter_mut().find(|it| it.name == column)
            {
                field.keep_reasons.push(KeepReason::Setting);
            }
        }
        let of_datagroup = view.datagroup.as_ref().and_then(|it| model.triggers.get(it));
        for trigger in view.trigger.iter().chain(of_datagroup) {
            self.add_trigger(&mut node, Scope::view(number), trigger, Role::Auxiliary);
        }
        if let Some(doubt) = self.doubt_of_view(number) {
            let unread = self.unread_nodes(self.looker.models_of(view));
            let message =
                format!("the view may have a refinement that was not read, since {doubt}");
            node.leave_open(unread, self.looker.file(view.at).path, message);
        }
        Dataset { node, fields, joins: Vec::new(), is_complete: error.is_none() }
    }

    /// A trigger that fails breaks no query, so it belongs to no part.
    pub fn add_trigger(&self, node: &mut Node, scope: Scope, trigger: &Sql, role: Role) {
        let uses = self.reader(node, &mut Part::default(), scope, trigger).expression();
        node.add_uses(uses, role, Subtype::Filter);
    }

    /// A dimension group gives a field for each timeframe, and these share one part.
    fn add_field(&self, node: &mut Node, view: usize, field: &Field, all: &mut Vec<model::Field>) {
        let (scope, line) = (Scope::view(view), self.looker.line(field.at));
        let dataset = &self.looker.views[view].name;
        let mut part = Part {
            title: format!("`{dataset}.{}`", field.name),
            dataset: Some(dataset.clone()),
            field: Some(field.name.clone()),
            ..Part::default()
        };
        let mut uses: Vec<Use> = Vec::new();
        for (role, sql) in &field.expressions {
            let is_shown = *role == Role::Mentioned && sql.variants.is_empty();
            for source in self.reader(node, &mut part, scope, sql).expression() {
                let source = weakened(source, Role::Indirect.min(*role), Subtype::Conditional);
                let subtype = if is_shown { Some(Subtype::Shown) } else { source.subtype };
                uses.push(Use { subtype, ..source });
            }
        }
        for reference in &field.references {
            uses.extend(self.reference(node, &mut part, scope, reference));
        }
        // A count reads the table without naming a column.
        if field.is_measure && field.expressions.iter().all(|(role, _)| *role != Role::Direct) {
            let table = &self.tables[view];
            part.note(table.error.clone());
            part.needs.extend(table.derived.iter().map(|&it| self.need_of_derived(it, line)));
        }
        classify(field, &mut uses);
        node.resolved.other_uses.extend(uses.extract_if(.., |it| it.role > Role::Indirect));
        let own = model::Field {
            name: String::new(),
            declared: Some((field.name.clone(), line)),
            data_type: field.data_type.as_deref().map(Into::into),
            description: field.description.clone(),
            tags: field.tags.clone(),
            uses,
            keep_reasons: Vec::from_iter(field.is_primary_key.then_some(KeepReason::UniqueKey)),
            part: node.parts.len(),
        };
        let copies = std::iter::repeat_n(own, field.columns.len()).zip(&field.columns);
        all.extend(copies.map(|(own, name)| model::Field { name: name.clone(), ..own }));
        node.parts.push(part);
    }

    /// The uses of a field or a set that is named outside SQL, as in `filters` or `drill_fields`.
    fn reference(
        &self,
        node: &mut Node,
        part: &mut Part,
        scope: Scope,
        own: &Reference,
    ) -> Vec<Use> {
        let (Reference { key, role, field }, mut fields) = (own, Vec::new());
        let line = self.looker.line(field.at);
        for name in self.members(scope, &field.name, 0) {
            if *role == Role::Mentioned {
                fields.extend(self.fields_if_any(scope, &name));
            } else if let Some(found) = part.check(self.fields_called(scope, &name, line)) {
                if let [only] = found[..] {
                    part.needs.push(self.need_of_field(only, line, false));
                }
                fields.extend(found);
            }
        }
        let subtype = if *key == "order_by_field" { Subtype::Sort } else { Subtype::Filter };
        let span = node.quote(&format!("{key}: {}", field.name));
        self.uses_of(node, &fields, span)
            .into_iter()
            .map(|it| weakened(it, *role, subtype))
            .collect()
    }

    /// The fields of a set such as `detail*`, or else the name itself.
    fn members(&self, scope: Scope, name: &str, depth: usize) -> Vec<String> {
        let Some(set) = name.strip_suffix('*') else {
            return Vec::from_iter((!name.starts_with('-')).then(|| name.into()));
        };
        let (alias, set) = set.split_once('.').map_or((None, set), |(alias, it)| (Some(alias), it));
        let view = alias.map_or(scope.view, |it| self.views_called(scope, it).first().copied());
        let items = view.filter(|_| depth < DEEPEST).and_then(|it| self.looker.views[it].set(set));
        let members = |item: &str| match alias.filter(|_| !item.contains(['.', '-'])) {
            Some(alias) => self.members(scope, &format!("{alias}.{item}"), depth + 1),
            None => self.members(scope, item, depth + 1),
        };
        items.into_iter().flatten().flat_map(|item| members(&item.name)).collect()
    }
}

/// A measure aggregates what it uses and a timeframe transforms it, whatever their SQL says.
fn classify(field: &Field, uses: &mut [Use]) {
    let least = match field.columns.len() {
        _ if field.is_measure => Subtype::Aggregation,
        1 => Subtype::Identity,
        _ => Subtype::Transformation,
    };
    let is_summary = field.data_type.as_deref().is_some_and(|it| SUMMARIES.contains(&it));
    let mask = if field.is_measure && is_summary { Mask::Aggregated } else { Mask::Plain };
    let shown = uses.iter().filter(|it| it.subtype == Some(Subtype::Shown));
    let shown = Vec::from_iter(shown.map(|it| (it.table, it.path.clone())));
    for source in uses {
        if source.role == Role::Direct {
            (source.subtype, source.mask) =
                (source.subtype.max(Some(least)), source.mask.max(mask));
        }
        // Only the stronger of two uses becomes an edge, and it must not hide what the other shows.
        if shown.iter().any(|(table, path)| (*table, path) == (source.table, &source.path)) {
            source.mask = Mask::Plain;
        }
    }
}
