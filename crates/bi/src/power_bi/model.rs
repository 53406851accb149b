//! A semantic model's tables, with their columns, measures, relationships and roles.

use itertools::Itertools;
use lineage_core::Subtype::{self, Conditional, Filter, Identity, Join, Sort, Transformation};
use lineage_core::text::eq_ignore_case;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::dax::{self, Named, Reference};
use super::query::{Evaluator, Queries};
use super::{key, tmdl};
use crate::json::{items, text};
use crate::outline::{Dataset, Field, Formula, Need, Outline, Read, Shape, Source, Term};

/// Power BI makes such a table behind each date column.
pub(super) fn is_generated(table: &str) -> bool {
    table.starts_with("LocalDateTable_") || table.starts_with("DateTableTemplate_")
}

/// What a report calls a level of a hierarchy, among its table's fields.
pub(super) fn level_name(hierarchy: &str, level: &str) -> String {
    format!("{hierarchy}: {level}")
}

/// A measure keeps its name when it is moved to another table, so a report finds it by that alone.
pub(super) fn measure_key(name: &str) -> String {
    format!("[{name}]")
}

/// One value of a connection string.
pub(super) fn setting<'a>(settings: &'a str, name: &str) -> Option<&'a str> {
    let mut pairs = settings.split(';').filter_map(|it| it.split_once('='));
    Some(
        pairs.find(|it| it.0.trim().eq_ignore_ascii_case(name))?.1.trim().trim_matches(['"', '\'']),
    )
}

/// An expression is a string, a list of lines, or an object that has one.
pub(super) fn code(value: &Value) -> String {
    match value {
        Value::Array(lines) => lines.iter().map(text).join("\n"),
        Value::Object(_) => code(&value["expression"]),
        _ => text(value).into(),
    }
}

fn line(object: &Value) -> u32 {
    object["line"].as_u64().unwrap_or(1) as u32
}

fn name(object: &Value) -> &str {
    text(&object["name"])
}

/// The kind of a partition's source, and its code.
fn partition_source(partition: &Value) -> (&str, String) {
    let source = &partition["source"];
    let kind = source["type"].as_str().or(partition["expression"].as_str()).unwrap_or("query");
    (kind, code(source.get("query").unwrap_or(source)))
}

/// A table, which several files may each declare a part of.
struct Table<'a> {
    file: usize,
    parts: Vec<&'a Value>,
}

impl<'a> Table<'a> {
    fn all(&self, key: &'static str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().flat_map(move |it| items(&it[key]))
    }

    fn has(&self, key: &'static str, field: &str) -> bool {
        self.all(key).any(|it| eq_ignore_case(name(it), field))
    }
}

struct Model<'a> {
    /// Its path, and its name.
    keys: [&'a str; 2],
    /// These three are by their names in lower case.
    tables: FxHashMap<String, Table<'a>>,
    measures: FxHashMap<String, &'a str>,
    functions: FxHashMap<String, String>,
}

/// Gives an outline for each of its files.
pub(super) fn read(files: &[Value], keys: [&str; 2]) -> Vec<Outline> {
    let roots = Vec::from_iter(files.iter().enumerate().flat_map(|(file, it)| {
        [it].into_iter().chain(items(&it["models"])).map(move |it| (file, it))
    }));
    let all = |key: &'static str| {
        roots.iter().flat_map(move |&(file, it)| items(&it[key]).iter().map(move |it| (file, it)))
    };
    let (mut model, mut order) = (
        Model {
            keys,
            tables: Default::default(),
            measures: Default::default(),
            functions: Default::default(),
        },
        Vec::new(),
    );
    for (file, table) in all("tables").filter(|it| !is_generated(name(it.1))) {
        let own = model
            .tables
            .entry(name(table).to_lowercase())
            .or_insert(Table { file, parts: Vec::new() });
        order.extend(own.parts.is_empty().then(|| name(table).to_lowercase()));
        own.parts.push(table);
        model.measures.extend(
            items(&table["measures"]).iter().map(|it| (name(it).to_lowercase(), name(table))),
        );
    }
    model.functions.extend(all("functions").map(|(_, it)| (name(it).to_lowercase(), code(it))));
    let of_tables = all("tables").filter_map(|(_, it)| {
        Some((name(it), partition_source(items(&it["partitions"]).first()?)))
    });
    let shared = all("expressions").map(|(_, it)| (name(it), code(it)));
    let partitions = all("tables")
        .flat_map(|(_, it)| items(&it["partitions"]).iter().skip(1))
        .map(|it| partition_source(it).1);
    let policies = all("tables").map(|(_, it)| code(&it["refreshPolicy"]["sourceExpression"]));
    let named = shared.chain(of_tables.filter(|it| it.1.0 == "m").map(|(name, it)| (name, it.1)));
    let queries = Queries::new(named, partitions.chain(policies));
    let mut evaluator = Evaluator::new(&queries, keys[0], all("dataSources").map(|it| it.1));
    let mut outlines = Vec::from_iter(files.iter().map(|_| Outline::default()));
    for table in order.iter().map(|it| &model.tables[it]) {
        let own = name(table.parts[0]);
        let mut dataset = model.dataset(table, &mut evaluator);
        dataset.relationships.extend(
            all("relationships").filter_map(|(_, it)| model.relationship(it, own, dataset.line)),
        );
        let permissions = all("roles")
            .flat_map(|(_, it)| items(&it["tablePermissions"]))
            .filter(|it| eq_ignore_case(name(it), own));
        for filter in permissions.map(|it| code(it.get("filterExpression").unwrap_or(it))) {
            dataset.relationships.push(Formula::new(
                &filter,
                dataset.line,
                model.terms(own, &filter, Filter),
            ));
        }
        let outline = &mut outlines[table.file];
        outline.connections.append(&mut evaluator.connections);
        outline
            .datasets
            .extend(evaluator.datasets.drain(..).map(|it| Dataset { line: dataset.line, ..it }));
        outline.datasets.push(dataset);
    }
    outlines
}

impl Model<'_> {
    fn source(&self, table: &str) -> Source {
        Source::Dataset(key(self.keys[0], table))
    }

    fn dataset(&self, table: &Table, evaluator: &mut Evaluator) -> Dataset {
        let (first, own) = (table.parts[0], name(table.parts[0]));
        let (mut shapes, mut calculated, mut is_import) = (Vec::new(), None, false);
        let policy = table
            .parts
            .iter()
            .map(|it| &it["refreshPolicy"]["sourceExpression"])
            .find(|it| !it.is_null());
        for partition in table.all("partitions") {
            let ((kind, own_code), source) = (partition_source(partition), &partition["source"]);
            is_import |= !matches!(text(&partition["mode"]), "directQuery" | "directLake")
                && kind != "calculated";
            shapes.push(match kind {
                "calculated" => {
                    calculated = Some(own_code);
                    continue;
                }
                "calculationGroup" => continue,
                "entity" => evaluator.entity(
                    &tmdl::name(text(&source["expressionSource"]), '\n').0,
                    text(&source["schemaName"]),
                    text(&source["entityName"]),
                ),
                "query" => evaluator.legacy_query(
                    own,
                    &tmdl::name(text(&source["dataSource"]), '\n').0,
                    &own_code,
                ),
                "m" => evaluator.table(own, &own_code),
                _ if let Some(policy) = policy => evaluator.table(own, &code(policy)),
                other => Shape::of(Source::Unknown(format!(
                    "its partition is of the type `{other}`, which is not known"
                ))),
            });
        }
        let mut shape = shapes
            .into_iter()
            .reduce(|all, it| super::query::combined(&[all, it]))
            .unwrap_or_else(|| Shape::of(Source::Outside));
        let references = calculated.as_deref().map(|it| (it, dax::references(it)));
        if let Some((_, found)) = &references {
            let unlabelled = found.all.iter().filter(|it| it.label.is_none());
            let terms = Vec::from_iter(
                unlabelled.flat_map(|it| self.term("", it, found, &mut FxHashSet::default())),
            );
            shape.decide_rows(Filter, terms);
        }
        let groups = table.parts.iter().map(|it| &it["calculationGroup"]);
        let items = groups.flat_map(|group| {
            let defaults = ["noSelectionExpression", "multipleOrEmptySelectionExpression"];
            items(&group["calculationItems"]).iter().chain(defaults.map(|it| &group[it]))
        });
        let formulas = items.flat_map(|it| [code(it), code(&it["formatStringDefinition"])]);
        let of_items = Vec::from_iter(formulas.flat_map(|it| self.terms(own, &it, Conditional)));
        let field = |object: &Value, text: &str, terms: Vec<Term>| Field {
            name: name(object).into(),
            description: code(&object["description"]),
            formula: Formula::new(text, line(object), terms),
            ..Field::default()
        };
        let column = |column: &Value| {
            let (formula, source) =
                (code(column), column["sourceColumn"].as_str().unwrap_or(name(column)));
            let (text, mut terms) = match &references {
                _ if !formula.is_empty() => (formula.as_str(), self.terms(own, &formula, Identity)),
                Some((text, found)) => (*text, self.calculated_column(source, found)),
                None => (source, shape.terms(source, Identity)),
            };
            let sorting = column["sortByColumn"].as_str().map(|it| tmdl::name(it, '\n').0);
            let groups =
                crate::json::items(&column["relatedColumnDetails"]["groupByColumns"]).iter();
            let groups =
                groups.map(|it| tmdl::name(crate::json::text(&it["groupingColumn"]), '\n').0);
            terms.extend(groups.map(|it| Term::column(Conditional, self.source(own), &it)));
            terms.extend(
                sorting
                    .map(|it| Term::column(Sort, self.source(own), &it))
                    .into_iter()
                    .chain(of_items.clone()),
            );
            Field { is_loaded: is_import && formula.is_empty(), ..field(column, text, terms) }
        };
        let measure = |measure: &Value| {
            let others =
                ["formatStringDefinition", "detailRowsDefinition"].map(|it| code(&measure[it]));
            let others = others.iter().flat_map(|it| self.terms(own, it, Conditional));
            let terms =
                self.terms(own, &code(measure), Identity).into_iter().chain(others).collect();
            Field { key: measure_key(name(measure)), ..field(measure, &code(measure), terms) }
        };
        let levels = table
            .all("hierarchies")
            .flat_map(|it| crate::json::items(&it["levels"]).iter().map(move |level| (it, level)));
        let level = |(hierarchy, level): (&Value, &Value)| {
            let column = tmdl::name(text(&level["column"]), '\n').0;
            let own =
                field(hierarchy, &column, vec![Term::column(Identity, self.source(own), &column)]);
            Field { name: level_name(name(hierarchy), name(level)), ..own }
        };
        // Power BI makes a measure of each part of a KPI.
        let kpis = table.all("measures").filter(|it| it["kpi"].is_object()).cartesian_product([
            ("Goal", "targetExpression"),
            ("Status", "statusExpression"),
            ("Trend", "trendExpression"),
        ]);
        let kpi = |(measure, (part, key)): (&Value, (&str, &str))| {
            let (formula, own_name) =
                (code(&measure["kpi"][key]), format!("_{} {part}", name(measure)));
            let own = field(measure, &formula, self.terms(own, &formula, Identity));
            (!formula.is_empty()).then(|| Field {
                key: measure_key(&own_name),
                name: own_name,
                ..own
            })
        };
        let columns = table.all("columns").filter(|it| it["type"] != "rowNumber").map(column);
        let fields = Vec::from_iter(
            columns
                .chain(table.all("measures").map(measure))
                .chain(levels.map(level))
                .chain(kpis.filter_map(kpi)),
        );
        let at = table.all("partitions").next().map_or(line(first), line);
        let steps = Formula::new("the Power Query step that names it", at, shape.checks.clone());
        // Without an import, each query of the table runs all its steps.
        let (checks, needed) =
            if is_import { (vec![steps], Vec::new()) } else { (Vec::new(), vec![steps]) };
        Dataset {
            keys: self.keys.map(|it| key(it, own)).into(),
            name: own.into(),
            line: line(first),
            description: code(&first["description"]),
            copy: if is_import { "import" } else { "" }.into(),
            rows: vec![Formula::new(
                calculated.as_deref().unwrap_or("a filter or a join in its query"),
                at,
                shape.rows.clone(),
            )],
            inputs: shape.inputs.clone(),
            needs: needed,
            fields,
            checks,
            ..Dataset::default()
        }
    }

    /// `source` is `Table[column]` if the formula passes that on, and otherwise `[name]`.
    fn calculated_column(&self, source: &str, found: &dax::References) -> Vec<Term> {
        let (table, column) = match dax::references(source).all.pop().map(|it| it.named) {
            Some(Named::Field(table, column)) => (table, column),
            _ => (None, source.into()),
        };
        if let Some(table) = table {
            return vec![Term::column(Identity, self.source(&table), &column)];
        }
        let is_own =
            |it: &&Reference| it.label.as_ref().is_some_and(|it| eq_ignore_case(it, &column));
        let has_label = found.all.iter().any(|it| is_own(&it))
            || found.own_names.iter().any(|it| eq_ignore_case(it, &column));
        let own =
            found.all.iter().filter(|it| if has_label { is_own(it) } else { it.label.is_none() });
        own.flat_map(|it| self.term("", it, found, &mut FxHashSet::default())).collect()
    }

    /// It is among the formulas of the table that it filters.
    fn relationship(&self, relationship: &Value, table: &str, line: u32) -> Option<Formula> {
        let end = |side: &str| {
            let column = text(&relationship[format!("{side}Column")]);
            if let Some(table) = relationship[format!("{side}Table")].as_str() {
                return (table.to_owned(), column.to_owned());
            }
            let (table, rest) = tmdl::name(column, '.');
            (table, tmdl::name(rest.trim_start_matches('.'), '\n').0)
        };
        let ends = [end("from"), end("to")];
        let is_both = relationship["crossFilteringBehavior"] == "bothDirections";
        let is_own =
            eq_ignore_case(&ends[0].0, table) || (is_both && eq_ignore_case(&ends[1].0, table));
        let terms =
            ends.iter().map(|(table, column)| Term::column(Join, self.source(table), column));
        let shown = ends.iter().map(|(table, column)| format!("{table}[{column}]")).join(" = ");
        (is_own && !is_generated(&ends[1].0)).then(|| Formula::new(shown, line, terms))
    }

    fn terms(&self, table: &str, formula: &str, how: Subtype) -> Vec<Term> {
        let (found, mut called) = (dax::references(formula), FxHashSet::default());
        found
            .all
            .iter()
            .flat_map(|it| self.term(table, it, &found, &mut called))
            .map(|it| it.through(how))
            .collect()
    }

    /// `own` is the table that the formula is in, and `called` has the functions that it has called.
    fn term(
        &self,
        own: &str,
        reference: &Reference,
        found: &dax::References,
        called: &mut FxHashSet<String>,
    ) -> Vec<Term> {
        let (how, is_local) =
            (reference.how, |name: &str| found.own_names.iter().any(|it| eq_ignore_case(it, name)));
        let table = |name: &str| self.tables.get(&name.to_lowercase());
        match &reference.named {
            Named::Field(Some(table), _) if is_generated(table) => Vec::new(),
            Named::Field(Some(table), field) => vec![Term::column(how, self.source(table), field)],
            Named::Field(None, field) => {
                let others = found.all.iter().filter_map(|it| match &it.named {
                    Named::Table(name, _) | Named::Field(Some(name), _) => Some(name.as_str()),
                    _ => None,
                });
                let tables = others
                    .chain([own])
                    .filter(|it| table(it).is_some_and(|it| it.has("columns", field)));
                let mut homes = Vec::from_iter(
                    self.measures
                        .get(&field.to_lowercase())
                        .copied()
                        .into_iter()
                        .chain(tables)
                        .unique(),
                );
                let is_made = is_local(field)
                    || field.starts_with("Value")
                    || field == "Date"
                    || own.is_empty();
                homes.extend((homes.is_empty() && !is_made).then_some(own));
                homes.into_iter().map(|it| Term::column(how, self.source(it), field)).collect()
            }
            Named::Table(name, is_whole) if table(name).is_some() => {
                let all = is_whole.then(|| {
                    Term(how.max(Transformation), Read::All(self.source(name), Need::Unsure))
                });
                all.into_iter().chain([Term(Filter, Read::Rows(self.source(name)))]).collect()
            }
            Named::Table(..) => Vec::new(),
            Named::Function(name) => match self
                .functions
                .get(&name.to_lowercase())
                .filter(|_| called.len() < MOST_CALLS && called.insert(name.to_lowercase()))
            {
                Some(body) => {
                    let inner = dax::references(body);
                    inner
                        .all
                        .iter()
                        .flat_map(|it| self.term(own, it, &inner, called))
                        .map(|it| it.through(how))
                        .collect()
                }
                None => Vec::new(),
            },
        }
    }
}

/// How many of the model's own functions one formula is followed into.
const MOST_CALLS: usize = 200;
