//! A metric as one column, computed from measures or from other metrics, and a saved query as the
//! columns of several.

use itertools::Itertools;
use lineage_core::{Code, Definition, Diagnostic, Logic, NodeKind};
use lineage_template::{Kind, Language, pieces, quoted_strings};
use serde_json::Value;

use super::Tables;
use super::old_metric::old_metric;
use super::semantic_model::{SemanticLayer, SemanticModel, named, own_measure};
use super::syntax::{aggregate, call, identifier, where_all};
use crate::diagnostics;
use crate::json::{Element, MetricParams, scalar, scalars};
use crate::nodes::Node;

pub(crate) fn metric<'a>(
    node: &Node<'a>,
    layer: &SemanticLayer<'_, 'a>,
) -> Result<Code, Diagnostic> {
    let code = match &node.raw.type_params {
        Some(params) => Query::new(node, layer).build(params),
        None => old_metric(node, layer.nodes),
    };
    code.map_err(|reason| {
        diagnostics::not_sql(format!("this metric's columns cannot be determined: {reason}"))
    })
}

pub(crate) fn saved_query<'a>(
    node: &Node<'a>,
    layer: &SemanticLayer<'_, 'a>,
) -> Result<Code, Diagnostic> {
    let mut query = Query::new(node, layer);
    let metrics = layer.nodes.parents(node).filter(|it| it.kind == NodeKind::Metric);
    let outputs = metrics.map(|it| query.column(it, &it.raw.name)).join(", ");
    let code =
        if outputs.is_empty() { Err("it names no metric".into()) } else { query.finish(&outputs) };
    code.map_err(|reason| {
        diagnostics::not_sql(format!("this query's columns cannot be determined: {reason}"))
    })
}

/// The templates of a metric's own filters and of those on its inputs. A saved query's are its
/// filters and what it groups by.
fn filters(node: &Node) -> Vec<String> {
    let inputs = node.raw.type_params.iter().flat_map(|params| {
        let conversion = params.conversion_type_params.iter();
        let measures = conversion.flat_map(|each| [&each.base_measure, &each.conversion_measure]);
        measures.chain([&params.measure]).flatten().chain(input_metrics(params))
    });
    let saved = &node.raw.query_params;
    let own = [&node.raw.filter, &saved["where"]];
    let groups = scalars(&saved["group_by"]).into_iter().map(|it| match it.contains('(') {
        true => format!("{{{{ {it} }}}}"),
        false => format!("{{{{ Dimension('{it}') }}}}"),
    });
    inputs.map(|input| input.get("filter")).chain(own).flat_map(templates).chain(groups).collect()
}

/// Before dbt 1.7 a filter was one template, not a list of them.
fn templates(filter: &Value) -> Vec<String> {
    let list = filter["where_filters"].as_array().or(filter.as_array());
    let list = list.map_or(std::slice::from_ref(filter), Vec::as_slice);
    list.iter()
        .filter_map(|one| scalar(&one["where_sql_template"]).or_else(|| scalar(one)))
        .collect()
}

fn input_metrics(params: &MetricParams) -> impl Iterator<Item = &Element> {
    let single = [&params.numerator, &params.denominator, &params.cumulative_type_params.metric];
    let conversion = params.conversion_type_params.iter();
    let sides = conversion.flat_map(|each| [&each.base_metric, &each.conversion_metric]);
    single.into_iter().chain(sides).flatten().chain(&params.metrics)
}

/// The error says why a metric's columns cannot be told.
type Traced<T> = Result<T, String>;

struct Query<'q, 'n, 'a> {
    metric: &'q Node<'a>,
    layer: &'q SemanticLayer<'n, 'a>,
    /// Each node read, with its alias.
    from: Vec<(&'n Node<'a>, String)>,
    conditions: Vec<String>,
}

impl<'q, 'n, 'a> Query<'q, 'n, 'a> {
    fn new(metric: &'q Node<'a>, layer: &'q SemanticLayer<'n, 'a>) -> Self {
        Self { metric, layer, from: Vec::new(), conditions: Vec::new() }
    }

    fn build(mut self, params: &MetricParams) -> Traced<Code> {
        let value = self.value(params)?;
        let name = identifier(&self.metric.raw.name, self.layer.nodes.dialect);
        self.finish(&format!("{value} as {name}"))
    }

    fn finish(mut self, outputs: &str) -> Traced<Code> {
        let filters = filters(self.metric);
        let all = Vec::from_iter(filters.iter().flat_map(|it| pieces(it, Language::Jinja)));
        if all.iter().any(|it| it.kind == Kind::Statement) {
            return Err("a filter holds a Jinja block".into());
        }
        for reference in all.iter().filter(|it| it.kind == Kind::Expression) {
            self.filter(reference.text.trim())?;
        }
        let mut tables = Tables::default();
        let aliased = |(node, alias): &(&Node, String)| format!("{} as {alias}", tables.name(node));
        let from = self.from.iter().map(aliased).join("\ncross join ");
        let sql = format!("select {outputs}\nfrom {from}{}", where_all(&self.conditions));
        Ok(tables.into_code(sql))
    }

    fn value(&mut self, params: &MetricParams) -> Traced<String> {
        if let Some(conversion) = &params.conversion_type_params {
            let sides = [
                (&conversion.base_measure, &conversion.base_metric, "base_property"),
                (
                    &conversion.conversion_measure,
                    &conversion.conversion_metric,
                    "conversion_property",
                ),
            ];
            let mut values = Vec::new();
            for (measure, metric, property) in sides {
                let (models, value) = match (measure, metric) {
                    (Some(measure), _) => {
                        self.measure(&measure.name).map(|(model, value)| (vec![model], value))?
                    }
                    (None, Some(metric)) => {
                        let input = self.input(&metric.name)?;
                        (self.homes(input), self.column(input, &metric.name))
                    }
                    (None, None) => return Err("it does not name two measures or metrics".into()),
                };
                let constants = conversion.constant_properties.iter();
                let constants = constants.filter_map(|pair| scalar(&pair[property]));
                for key in conversion.entity.iter().cloned().chain(constants) {
                    models.iter().try_for_each(|it| self.condition("join_on", &[(it, &key)]))?;
                }
                values.push(value);
            }
            return Ok(call("conversion", &values));
        }
        let own = own_measure(self.metric);
        if let Some(measure) = params.measure.as_ref().or(own.as_ref()) {
            return Ok(self.measure(&measure.name)?.1);
        }
        let mut inputs = Vec::new();
        for input in input_metrics(params) {
            let parent = self.input(&input.name)?;
            inputs.push(self.column(parent, &input.name));
        }
        inputs.dedup();
        match (self.metric.raw.metric_type.as_deref(), &inputs[..]) {
            (_, []) => Err("it names no measure or metric".into()),
            (Some("ratio"), [above, below]) => Ok(format!("{above} / {below}")),
            (Some("cumulative"), _) => Ok(call("cumulative", &inputs)),
            _ => Ok(call("derived", &inputs)),
        }
    }

    fn input(&self, name: &str) -> Traced<&'n Node<'a>> {
        let mut parents = self.metric.parents.iter().filter_map(|id| self.layer.nodes.get(id));
        let found = parents.find(|it| it.kind == NodeKind::Metric && it.raw.name == name);
        found.ok_or_else(|| format!("its input `{name}` is not in the manifest"))
    }

    /// The measure's semantic model, and its aggregated value.
    fn measure(&mut self, name: &str) -> Traced<(&'q SemanticModel<'n, 'a>, String)> {
        let layer = self.layer;
        let declared = self.metric.parents.iter().filter_map(|id| layer.get(id));
        let (model, measure) = declared
            .chain(&layer.models)
            .find_map(|model| Some((model, named(&model.measures, name)?)))
            .ok_or_else(|| format!("no semantic model has the measure `{name}`"))?;
        let value = self.column(model.node, name);
        let default_time = || scalar(&model.node.raw.defaults["agg_time_dimension"]);
        if let Some(time) = measure.text("agg_time_dimension").or_else(default_time) {
            self.condition("metric_time", &[(model, &time)])?;
        }
        let window = measure.get("non_additive_dimension");
        for key in [&window["name"], &window["window_groupings"]].into_iter().flat_map(scalars) {
            self.condition("non_additive", &[(model, &key)])?;
        }
        Ok((model, aggregate(&measure.text("agg").unwrap_or_default(), &value)))
    }

    /// `reference` is a call such as `Dimension('customer__region')`.
    fn filter(&mut self, reference: &str) -> Traced<()> {
        let unclear = || format!("its filter on `{reference}` cannot be followed");
        let function = reference.split('(').next().unwrap_or_default().trim();
        let path = quoted_strings(reference).next().filter(|_| !reference.contains("entity_path"));
        let steps: Vec<&str> = path.ok_or_else(unclear)?.split("__").collect();
        let homes = self.homes(self.metric);
        match (function, &steps[..]) {
            // Each measure's time is read already.
            ("Dimension" | "TimeDimension", ["metric_time", ..]) => Ok(()),
            ("Entity", [entity]) if !homes.is_empty() => {
                homes.iter().try_for_each(|home| self.condition("metric_filter", &[(home, entity)]))
            }
            ("Dimension" | "TimeDimension" | "Entity", [entity, element]) if !homes.is_empty() => {
                let offers = |model: &&SemanticModel| model.describes(entity) && model.has(element);
                let offered: Vec<_> = self.layer.models.iter().filter(offers).collect();
                for home in homes {
                    let owner = match offered[..] {
                        _ if offers(&home) => home,
                        [only] => {
                            self.condition("join_on", &[(home, entity), (only, entity)])?;
                            only
                        }
                        _ => return Err(unclear()),
                    };
                    self.condition("metric_filter", &[(owner, element)])?;
                }
                Ok(())
            }
            _ => Err(unclear()),
        }
    }

    /// The semantic models whose measures a metric rests on, through any number of metrics.
    fn homes(&self, metric: &Node<'a>) -> Vec<&'q SemanticModel<'n, 'a>> {
        let mut reached = metric.parents.clone();
        let mut next = 0;
        while let Some(&id) = reached.get(next) {
            let input = self.layer.nodes.get(id).filter(|node| node.kind == NodeKind::Metric);
            for parent in input.into_iter().flat_map(|input| &input.parents) {
                if !reached.contains(parent) {
                    reached.push(parent);
                }
            }
            next += 1;
        }
        reached.iter().filter_map(|id| self.layer.get(id)).collect()
    }

    fn condition(
        &mut self,
        function: &str,
        elements: &[(&SemanticModel<'n, 'a>, &str)],
    ) -> Traced<()> {
        let mut columns = Vec::new();
        for (model, element) in elements {
            if !model.has(element) {
                return Err(format!("semantic model `{}` has no `{element}`", model.node.raw.name));
            }
            columns.push(self.column(model.node, element));
        }
        let condition = call(function, &columns);
        if !self.conditions.contains(&condition) {
            self.conditions.push(condition);
        }
        Ok(())
    }

    fn column(&mut self, node: &'n Node<'a>, name: &str) -> String {
        let dialect = self.layer.nodes.dialect;
        let known = self.from.iter().find(|(other, _)| other.id == node.id);
        let alias = known.map(|(_, alias)| alias.clone()).unwrap_or_else(|| {
            let mut name = node.raw.name.clone();
            let is_taken = |alias: String| self.from.iter().any(|(_, other)| *other == alias);
            while is_taken(identifier(&name, dialect)) {
                name.push('_');
            }
            self.from.push((node, identifier(&name, dialect)));
            identifier(&name, dialect)
        });
        format!("{alias}.{}", identifier(name, dialect))
    }
}

impl SemanticLayer<'_, '_> {
    /// A metric's filters reach semantic models that dbt does not list among its parents.
    pub fn add_undeclared_parents(&self, node: &Node, definition: &mut Definition) {
        if !matches!(node.kind, NodeKind::Metric | NodeKind::SavedQuery) {
            return;
        }
        let parents = &mut definition.parents;
        if let Logic::Sql(code) = &definition.logic {
            parents.extend(code.bindings.iter().map(|binding| binding.node.clone()));
        } else {
            let filters = filters(node).join(" ");
            let words = filters.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
            let names: Vec<&str> = words.flat_map(|word| word.split("__")).collect();
            let is_named = |element: &Element| names.contains(&element.name.as_str());
            let reached = self.models.iter().filter(|model| model.elements().any(is_named));
            parents.extend(reached.map(|model| model.node.id.into()));
        }
        parents.sort();
        parents.dedup();
    }
}
