//! A dashboard has a column for each chart and filter. A saved chart has one.

use lineage_core::BreakageCause::MissingField;
use lineage_core::{NodeKind, Role, Span, TableName, likely_name};
use lineage_sql::{Name, Use};

use super::datasets::Linking;
use crate::link_error::{Line, LinkError};
use crate::model::{
    Chart, Dashboard, Field, FieldName, FieldUse, File, Need, Node, Part, Query, weakened,
};
use crate::warehouse::Context;

const SAVED_CHART_COLUMN: &str = "query";

pub(super) struct ChartLinker<'a> {
    pub context: &'a Context<'a>,
    pub files: &'a [File<'a>],
    pub datasets: &'a [Linking],
}

impl ChartLinker<'_> {
    pub fn link(&self, Dashboard { node, charts }: Dashboard) -> Linking {
        let own_title = node.title.clone().filter(|_| node.info.kind == NodeKind::Chart);
        let mut linking = Linking::new(node);
        for chart in charts {
            let node = &mut linking.node;
            let name = if own_title.is_some() {
                SAVED_CHART_COLUMN.into()
            } else {
                column_name(node, &chart)
            };
            let title = own_title.as_ref().unwrap_or(&name);
            let mut uses =
                Vec::from_iter(chart.queries.iter().flat_map(|it| self.query(node, it, title)));
            uses.extend(chart.uses);
            let parts = chart.parts.into_iter();
            node.parts.extend(parts.map(|it| Part { name: Some(title.clone()), ..it }));
            let column = || Name::new(SAVED_CHART_COLUMN);
            uses.extend(chart.saved_chart.map(|it| node.use_of(it, column(), Span::default())));
            node.parts.extend(chart.error.map(|it| Part::failing(Some(title), it)));
            let declared = Some((name.clone(), chart.line));
            linking.add_field(Field { name, declared, uses, ..Field::default() }, usize::MAX);
        }
        linking.node.resolved.publish_schema(true);
        linking
    }

    /// Adds a part for each field that the query names.
    fn query(&self, node: &mut Node, query: &Query, title: &str) -> Vec<Use> {
        if let Some(error) = &query.error {
            self.guess(node, query, error);
            node.parts.push(Part::failing(Some(title), error.clone()));
            return Vec::new();
        }
        query.datasets.iter().for_each(|it| node.take_rows(self.context.first_node() + it));
        let (mut uses, first_part) = (Vec::new(), node.parts.len());
        let named = |is_sure| query.fields.iter().filter(move |it| it.is_sure == is_sure);
        for used in named(true).chain(named(false)).filter(|it| !it.targets.is_empty()) {
            let part = self.field_use(node, query, used, &mut uses);
            let is_same = |it: &Part| (&it.dataset, &it.field) == (&part.dataset, &part.field);
            if !node.parts[first_part..].iter().any(is_same) {
                node.parts.push(Part { name: Some(title.into()), ..part });
            }
        }
        uses
    }

    fn field_use(
        &self,
        node: &mut Node,
        query: &Query,
        used: &FieldUse,
        uses: &mut Vec<Use>,
    ) -> Part {
        let span = node.quote(&format!("{}: {}", used.key, used.name));
        let (dataset, field) = used.name.split_once('.').map(|(a, b)| (a.into(), b.into())).unzip();
        let unsure = || (!used.is_sure).then(|| format!("`{}` may not need it", used.key));
        let doubt = query.doubt.clone().or_else(unsure);
        let (mut part, mut errors) =
            (Part { dataset, field, doubt, ..Part::default() }, Vec::new());
        for target in &used.targets {
            part.note(target.error.clone());
            if let Some(field) = &target.field
                && let Some(column) = self.bind(field, used.line, &mut part)
            {
                let source = node.use_of(self.context.first_node() + field.dataset, column, span);
                uses.push(weakened(source, used.role.min(Role::Indirect), used.subtype));
            }
            errors.extend(part.error.take());
        }
        // It is enough that it works in one of the datasets.
        if used.is_sure && errors.len() == used.targets.len() {
            let mildest = errors.into_iter().min_by_key(|it| !it.is_unknown());
            part.error = mildest.map(|it| it.unless(query.doubt.clone()));
            part.error.iter().for_each(|error| self.guess(node, query, error));
        }
        part
    }

    /// Gives the dataset's column for a field. `part` then needs the field, its join and the dataset.
    fn bind(&self, field: &FieldName, line: Line, part: &mut Part) -> Option<Name> {
        let join = field.join.map(|it| &self.datasets[field.dataset].joins[it]);
        let position = join.map_or(Some(field.dataset), |it| it.dataset)?;
        let (owner, name) = (&self.datasets[position], Name::new(&field.name));
        let Some(column) = owner.node.resolved.tree.find(None, &name) else {
            part.note(missing_field(&owner.node, &field.name, line));
            return None;
        };
        let own = (position, owner.parts.get(column).copied().unwrap_or_default());
        let around = join.map(|it| it.part).into_iter().chain([0]).map(|it| (field.dataset, it));
        part.needs.extend([own].into_iter().chain(around).map(|(dataset, part)| Need {
            node: self.context.first_node() + dataset,
            part,
            line,
            is_pasted: false,
        }));
        Some(join.map_or(name, |it| Name::new(&format!("{}.{}", it.alias, field.name))))
    }

    /// A field that is out of sight may read what an unparsed file names, or the table that has its
    /// dataset's name.
    fn guess(&self, node: &mut Node, query: &Query, error: &LinkError) {
        if !error.is_unknown() {
            return;
        }
        let names: Vec<&String> = match &error.field {
            Some(field) => vec![field],
            None => query.fields.iter().map(|it| &it.name).chain([&query.dataset_name]).collect(),
        };
        let tables = names.iter().map(|it| TableName::new(it.split('.').next()));
        let mut parents = query.unread_files.clone();
        parents.extend(tables.flat_map(|it| self.context.warehouse.tables_called(&it)));
        if !parents.is_empty() {
            node.leave_open(parents, &self.files[error.line.file].path, error.reason.clone());
        }
    }
}

fn missing_field(dataset: &Node, name: &str, line: Line) -> LinkError {
    let schema = &dataset.resolved.schema;
    line.error(MissingField, format!("`{}` has no field `{name}`", dataset.info.name))
        .unless((!schema.complete).then(|| "its fields are not all known".into()))
        .suggesting(|| likely_name(name, schema.columns.iter().map(|it| it.name.as_str())))
}

/// A chart's title, with a number after it if another chart has that title too.
fn column_name(node: &Node, chart: &Chart) -> String {
    let title = match (chart.title.trim(), chart.is_filter) {
        ("", _) => "untitled".into(),
        (title, true) => format!("{title} (filter)"),
        (title, false) => title.to_owned(),
    };
    let mut names = (1..).map(|it| if it == 1 { title.clone() } else { format!("{title} ({it})") });
    names.find(|it| node.resolved.tree.find(None, &Name::new(it)).is_none()).unwrap_or_default()
}
