//! Follows the stages of a query, in MBQL 4 or 5, to the columns that it gives.

use lineage_core::Subtype::{
    self, Aggregation, Conditional, Filter, GroupBy, Identity, Join, Sort, Transformation,
};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::instance::{Field, Instance, key};
use crate::json::{items, text};
use crate::outline::{Column, Dataset, Need, Read, Shape, Source, Term};

/// These bound one card's work, where cards or expressions refer to each other.
const FUEL: usize = 1_000_000;
const DEEPEST: usize = 96;

pub(super) struct Evaluator<'a> {
    pub instance: &'a Instance<'a>,
    /// The key, the name and the line of the card in hand.
    card: (String, &'a str, u32),
    /// One for each of its stages that is SQL.
    pub queries: Vec<Dataset>,
    /// What the stage in hand can name, beside the columns of the stage before.
    joins: Vec<(&'a str, Shape)>,
    expressions: FxHashMap<&'a str, &'a Value>,
    /// The keys of its implicit joins, and the filters of its metrics.
    conditions: Vec<Term>,
    fuel: usize,
    depth: usize,
}

/// The operator, the options and the arguments of a clause. The versions differ in their order.
fn clause(value: &Value) -> Option<(&str, &Value, Vec<&Value>)> {
    let (operator, rest) = items(value).split_first()?;
    let options = rest.iter().find(|it| it.is_object()).unwrap_or(&Value::Null);
    Some((operator.as_str()?, options, rest.iter().filter(|it| !it.is_object()).collect()))
}

/// A query's stages, from the first.
fn stages(query: &Value) -> Vec<&Value> {
    if query["stages"].is_array() {
        return items(&query["stages"]).iter().collect();
    }
    let last = ["query", "native"]
        .iter()
        .find_map(|it| query.get(it).filter(|it| it.is_object()))
        .unwrap_or(query);
    let mut all = Vec::from_iter(std::iter::successors(Some(last), |it| {
        it.get("source-query").filter(|it| it.is_object())
    }));
    all.reverse();
    all
}

/// A stage's conditions, under the key of either version.
fn conditions<'v>(
    stage: &'v Value,
    one: &str,
    several: &str,
) -> impl Iterator<Item = &'v Value> + use<'v> {
    stage.get(one).into_iter().chain(items(&stage[several]))
}

/// What a later stage calls the column that was this field.
fn origin(id: &Value, join: &str) -> String {
    format!("{join}#{}", key(id))
}

impl<'a> Evaluator<'a> {
    pub fn new(instance: &'a Instance<'a>, card: (String, &'a str, u32)) -> Self {
        let (queries, joins, expressions, conditions) = Default::default();
        Self { instance, card, queries, joins, expressions, conditions, fuel: FUEL, depth: 0 }
    }

    pub fn spend(&mut self, work: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(work);
        self.fuel > 0 && self.depth < DEEPEST
    }

    pub fn card_source(&self, id: &str) -> Source {
        match self.instance.cards.contains_key(id) {
            true => Source::Dataset(self.instance.key_of("card", id)),
            false => {
                Source::Unknown(format!("it is built on question {id}, which was not ingested"))
            }
        }
    }

    pub fn query(&mut self, query: &'a Value, database: &Value) -> Shape {
        if !self.spend(100) {
            return Shape::of(Source::Unknown(
                "the questions that it is built on form a cycle, or nest too deeply".into(),
            ));
        }
        self.depth += 1;
        let outer = (
            std::mem::take(&mut self.joins),
            std::mem::take(&mut self.expressions),
            std::mem::take(&mut self.conditions),
        );
        let mut shape = Shape::default();
        for (position, stage) in stages(query).into_iter().enumerate() {
            let input = if position == 0 { self.source(stage, database) } else { shape };
            shape = self.stage(stage, input, database);
        }
        (self.joins, self.expressions, self.conditions) = outer;
        self.depth -= 1;
        shape
    }

    fn source(&mut self, stage: &'a Value, database: &Value) -> Shape {
        let table = &stage["source-table"];
        if let Some(sql) = stage["native"].as_str().or(stage["query"].as_str()) {
            let (key, name, line) = &self.card;
            let mut dataset = Dataset::from_sql(
                format!("{key} query {}", self.queries.len()),
                name,
                *line,
                Default::default(),
            );
            self.native(sql, &stage["template-tags"], &mut dataset, database);
            let source = Source::Dataset(dataset.keys[0].clone());
            self.queries.push(dataset);
            return Shape::of(source);
        }
        match (stage.get("source-card").filter(|it| !it.is_null()), table.as_str()) {
            (Some(card), _) => self.card(&key(card), database),
            (_, Some(card)) => self.card(card.trim_start_matches("card__"), database),
            _ if table.is_null() => {
                Shape::of(Source::Unknown("its query is in an unsupported format".into()))
            }
            _ => self.table(table),
        }
    }

    fn table(&self, id: &Value) -> Shape {
        let source = self.instance.table(id);
        let column = |id: &Value| {
            let Field { name, column, .. } = self.instance.field(id)?;
            let how = if name == column { Identity } else { Transformation };
            Some(Column {
                aliases: vec![origin(id, "")],
                is_listed: true,
                ..Column::new(&name, vec![Term::column(how, source.clone(), &column)])
            })
        };
        // They are joined in only where the key is shown, which the question's settings decide.
        let display = |it: Field| {
            Term::column(Subtype::Join, self.instance.table(&it.table), &it.column)
                .at_most(Need::Unsure)
        };
        let rows = self.instance.display_fields(id).map(display).collect();
        Shape {
            rows,
            columns: self.instance.fields_of(id).filter_map(column).collect(),
            ..Shape::of(source.clone())
        }
    }

    /// Another card as a table, whose columns are those of its dataset.
    fn card(&mut self, id: &str, database: &Value) -> Shape {
        let (source, queries) = (self.card_source(id), self.queries.len());
        let own = self
            .instance
            .cards
            .get(id)
            .map(|it| self.query(&it.value["dataset_query"], database))
            .unwrap_or_default();
        self.queries.truncate(queries);
        let copy = |it: Column| Column {
            terms: vec![Term::column(Identity, source.clone(), &it.name)],
            is_listed: true,
            ..it
        };
        Shape { columns: own.columns.into_iter().map(copy).collect(), ..Shape::of(source.clone()) }
    }

    fn stage(&mut self, stage: &'a Value, mut shape: Shape, database: &Value) -> Shape {
        self.joins.clear();
        let by_name = stage["expressions"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, it)| (name.as_str(), it));
        let listed = items(&stage["expressions"])
            .iter()
            .filter_map(|it| Some((clause(it)?.1["lib/expression-name"].as_str()?, it)));
        let expressions = Vec::from_iter(by_name.chain(listed));
        self.expressions = expressions.iter().copied().collect();
        let mut joined = Vec::new();
        for join in items(&stage["joins"]) {
            let (alias, own) = (text(&join["alias"]), self.query(join, database));
            shape.take_rows(&own);
            self.joins.push((alias, own.clone()));
            let keys = Vec::from_iter(
                conditions(join, "condition", "conditions")
                    .flat_map(|it| self.terms(it, &shape, Join)),
            );
            shape.decide_rows(Join, keys);
            let all = own.columns.iter().filter(|_| join["fields"] == "all").map(|it| {
                let origins = it
                    .aliases
                    .iter()
                    .filter(|it| it.starts_with('#'))
                    .map(|it| format!("{alias}{it}"));
                Column {
                    aliases: origins.chain([format!("{alias}__{}", it.name)]).collect(),
                    ..it.clone()
                }
            });
            joined.extend(all);
            joined
                .extend(items(&join["fields"]).iter().map(|it| self.column(it, &shape, Identity)));
            if join["fields"] == "all" && own.columns.is_empty() {
                shape.open.extend(own.open);
            }
        }
        let mut columns = Vec::from_iter(
            items(&stage["breakout"]).iter().map(|it| self.column(it, &shape, Identity)),
        );
        let mut rows = Vec::from_iter(
            columns.iter().flat_map(|it| &it.terms).map(|it| it.clone().through(GroupBy)),
        );
        columns.extend(
            items(&stage["aggregation"]).iter().map(|it| self.column(it, &shape, Aggregation)),
        );
        rows.extend(
            conditions(stage, "filter", "filters").flat_map(|it| self.terms(it, &shape, Filter)),
        );
        rows.extend(items(&stage["order-by"]).iter().flat_map(|it| self.terms(it, &shape, Sort)));
        let is_summary = !columns.is_empty();
        columns.extend(items(&stage["fields"]).iter().map(|it| self.column(it, &shape, Identity)));
        if columns.is_empty() {
            columns.extend(
                expressions
                    .iter()
                    .map(|(name, it)| Column::new(name, self.terms(it, &shape, Identity))),
            );
        } else {
            shape.select(Vec::new());
        }
        for mut column in columns.into_iter().chain(joined.into_iter().filter(|_| !is_summary)) {
            let mut names = (1..).map(|it| {
                if it == 1 { column.name.clone() } else { format!("{}_{it}", column.name) }
            });
            column.name = names
                .find(|name| shape.columns.iter().all(|it| it.name != *name))
                .unwrap_or_default();
            shape.check(column.terms.iter().filter(|_| !column.is_listed).cloned());
            shape.columns.push(column);
        }
        shape.decide_rows(Identity, rows.into_iter().chain(std::mem::take(&mut self.conditions)));
        shape
    }

    /// One column of a stage's result.
    fn column(&mut self, value: &'a Value, shape: &Shape, how: Subtype) -> Column {
        let terms = self.terms(value, shape, how);
        let Some((operator, options, arguments)) = clause(value) else {
            return Column::new("", terms);
        };
        let (first, join) =
            (arguments.first().copied().unwrap_or(&Value::Null), text(&options["join-alias"]));
        let field = self.instance.field(first).filter(|_| operator == "field");
        let name = match operator {
            _ if options["name"].is_string() => text(&options["name"]),
            "field" | "expression" => field.as_ref().map_or(text(first), |it| &it.name),
            "aggregation-options" => clause(first).map_or("expression", |it| it.0),
            "distinct" | "cum-count" => "count",
            "cum-sum" => "sum",
            "+" | "-" | "*" | "/" => "expression",
            other => other,
        };
        let aliases = field
            .as_ref()
            .map(|_| origin(first, join))
            .into_iter()
            .chain((!join.is_empty()).then(|| format!("{join}__{name}")));
        Column { aliases: aliases.collect(), ..Column::new(name, terms) }
    }

    pub fn field_in(&self, reference: &Value) -> Option<Field> {
        self.instance.field(clause(reference)?.2.first()?)
    }

    /// All that an expression reads.
    pub fn terms(&mut self, value: &Value, shape: &Shape, how: Subtype) -> Vec<Term> {
        if !self.spend(1) {
            return vec![Term::unknown("its expressions form a cycle, or nest too deeply".into())];
        }
        self.depth += 1;
        let terms = match clause(value) {
            Some((operator, options, arguments)) => {
                self.clause_terms(operator, options, &arguments, shape)
            }
            None => items(value).iter().flat_map(|it| self.terms(it, shape, Identity)).collect(),
        };
        self.depth -= 1;
        Column::new("", terms.into_iter().map(|it| it.through(how)).collect()).terms
    }

    fn clause_terms(
        &mut self,
        operator: &str,
        options: &Value,
        arguments: &[&Value],
        shape: &Shape,
    ) -> Vec<Term> {
        let first = arguments.first().copied().unwrap_or(&Value::Null);
        match operator {
            "field" | "field-id" => self.field(first, options, shape),
            "expression" => match self.expressions.get(text(first)).copied() {
                Some(own) => self.terms(own, shape, Identity),
                None => shape.terms(text(first), Identity),
            },
            // It names one of the stage's own results.
            "aggregation" | "template-tag" => Vec::new(),
            "metric" | "measure" | "segment" => self.definition(operator, first, shape),
            "case" | "if" if first.is_array() => {
                let arms = items(first)
                    .iter()
                    .flat_map(|arm| items(arm).iter().zip([Conditional, Transformation]));
                let others = arguments[1..]
                    .iter()
                    .copied()
                    .chain(options.get("default"))
                    .map(|it| (it, Transformation));
                arms.chain(others).flat_map(|(it, how)| self.terms(it, shape, how)).collect()
            }
            _ => {
                let is_condition = |position: usize| {
                    position + 1 == arguments.len()
                        && (operator.ends_with("-where") || operator == "share")
                };
                let how =
                    |position| if is_condition(position) { Conditional } else { Transformation };
                arguments
                    .iter()
                    .enumerate()
                    .flat_map(|(position, it)| self.terms(it, shape, how(position)))
                    .collect()
            }
        }
    }

    /// A saved metric, measure or segment is pasted into the stage.
    fn definition(&mut self, kind: &str, id: &Value, shape: &Shape) -> Vec<Term> {
        let card = self
            .instance
            .cards
            .get(&key(id))
            .filter(|it| kind == "metric" && it.value["type"] == "metric");
        let listed = self.instance.definitions.get(&format!(
            "{} {}",
            if kind == "segment" { kind } else { "measure" },
            key(id)
        ));
        let Some(stage) = card
            .map(|it| &it.value["dataset_query"])
            .or(listed.copied())
            .and_then(|it| stages(it).pop())
        else {
            let unknown = Term::unknown(format!("its {kind} {} was not ingested", key(id)));
            return shape
                .all_terms(Transformation, Need::Unsure)
                .into_iter()
                .chain([unknown])
                .collect();
        };
        let outer = self.expressions.clone();
        let listed = items(&stage["expressions"])
            .iter()
            .filter_map(|it| Some((clause(it)?.1["lib/expression-name"].as_str()?, it)));
        self.expressions.extend(
            stage["expressions"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, it)| (name.as_str(), it))
                .chain(listed),
        );
        let parts = conditions(stage, "filter", "filters")
            .map(|it| (it, Conditional))
            .chain(items(&stage["aggregation"]).iter().map(|it| (it, Identity)));
        let terms = parts.flat_map(|(it, how)| self.terms(it, shape, how)).collect();
        self.expressions = outer;
        terms
    }

    fn field(&mut self, id: &Value, options: &Value, shape: &Shape) -> Vec<Term> {
        let alias = text(&options["join-alias"]);
        let is_bucketed = ["temporal-unit", "binning"].iter().any(|it| !options[it].is_null());
        let (how, joined) = (
            if is_bucketed { Transformation } else { Identity },
            self.joins.iter().rfind(|it| it.0 == alias),
        );
        let (own, alias) = joined.map_or((shape, alias), |it| (&it.1, ""));
        if let Some(name) = id.as_str() {
            let qualified = format!("{alias}__{name}");
            return own
                .terms(if own.position(&qualified).is_some() { &qualified } else { name }, how);
        }
        let Some(field) = self.instance.field(id) else {
            let unknown = Term::unknown(format!(
                "no file lists its field {id}; save its database's metadata too"
            ));
            return own.all_terms(how, Need::Unsure).into_iter().chain([unknown]).collect();
        };
        let (table, foreign_key) = (self.instance.table(&field.table), &options["source-field"]);
        let origins = [origin(id, alias), origin(id, "")];
        let by_origin = origins.iter().find(|it| own.position(it).is_some());
        let has_name =
            foreign_key.is_null() && own.open.iter().any(|it| matches!(it, Source::Dataset(_)));
        let name = by_origin.or((has_name
            || (foreign_key.is_null()
                && own.open.is_empty()
                && own.position(&field.name).is_some()))
        .then_some(&field.name));
        if let Some(name) = name {
            return own.terms(name, how);
        }
        // Metabase joins the field's table by itself.
        if !foreign_key.is_null() && self.spend(10) {
            let target =
                self.instance.field(foreign_key).and_then(|it| self.instance.field(&it.target));
            let keys = self
                .field(foreign_key, &Value::Null, shape)
                .into_iter()
                .chain(target.map(|it| Term::column(Join, table.clone(), &it.column)));
            self.conditions.extend(
                keys.map(|it| it.through(Join)).chain([Term(Join, Read::Rows(table.clone()))]),
            );
        }
        vec![Term::column(
            if field.name == field.column { how } else { Transformation },
            table,
            &field.column,
        )]
    }

    /// What a dashboard's filter on a card reads. It applies before the card sums anything up.
    pub fn target(&mut self, reference: &Value, card: &Shape) -> Vec<Term> {
        let is_own = clause(reference).is_some_and(|it| {
            it.0 == "expression" || it.2.first().is_some_and(|it| it.is_string())
        });
        let mut terms =
            self.terms(reference, &if is_own { card.clone() } else { Shape::default() }, Filter);
        terms.append(&mut self.conditions);
        terms
    }
}
