//! The fields that a report's visuals, filters and bookmarks name, in either of its formats.

use itertools::Itertools;
use lineage_core::Subtype::{self, Aggregation, Conditional, Filter, Identity, Sort};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::dax::{self, Named};
use super::key;
use super::model::{code, is_generated, level_name, measure_key};
use crate::json::{items, text};
use crate::outline::{Board, Formula, Need, Outline, Source, Term, Tile};

/// The older format has JSON within these strings. Its other two only repeat the first.
const PACKED: [&str; 2] = ["config", "filters"];
/// What is under these may name a field that is long gone, to no effect.
const LEFT_BEHIND: [&str; 6] = [
    "selector",
    "expansionStates",
    "bookmarks",
    "explorationState",
    "activeProjections",
    "cachedFilterDisplayItems",
];

struct Report<'a> {
    model: &'a str,
    /// The formula of each measure that the report adds, by its name in lower case.
    measures: FxHashMap<String, String>,
}

/// Where a value stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    how: Subtype,
    need: Need,
    /// The tables that the nearest query has aliases for.
    from: &'a [Value],
}

/// A copy with the JSON in its strings read.
fn unpacked(value: &Value) -> Value {
    let mut own = value.clone();
    for (_, inner) in
        own.as_object_mut().into_iter().flatten().filter(|it| PACKED.contains(&it.0.as_str()))
    {
        *inner = serde_json::from_str(text(inner)).unwrap_or(inner.take());
    }
    own
}

/// `files` has each one's path within the report's folder.
pub(super) fn read(
    files: &[(String, Value)],
    model: &str,
    own_key: String,
    name: String,
) -> Outline {
    let file = |path: &str| files.iter().find(|it| it.0 == path).map_or(&Value::Null, |it| &it.1);
    let mut legacy = unpacked(file("report.json"));
    let sections = legacy.get_mut("sections").map(Value::take).unwrap_or_default();
    let extensions = items(&legacy["config"]["modelExtensions"])
        .iter()
        .chain([file("definition/reportExtensions.json")]);
    let measures =
        extensions.flat_map(|it| items(&it["entities"])).flat_map(|it| items(&it["measures"]));
    let report = Report {
        model,
        measures: measures.map(|it| (text(&it["name"]).to_lowercase(), code(it))).collect(),
    };
    let mut tiles = Vec::new();
    for section in items(&sections) {
        let mut page = unpacked(section);
        let (visuals, title) = (
            page.get_mut("visualContainers").map(Value::take).unwrap_or_default(),
            text(&section["displayName"]),
        );
        tiles.extend(
            items(&visuals)
                .iter()
                .map(unpacked)
                .filter_map(|it| report.visual(title, &it, &it["config"]["singleVisual"])),
        );
        tiles.extend(report.tile(title.into(), true, [&page]));
    }
    let pages: FxHashMap<&str, &Value> = files
        .iter()
        .filter_map(|(path, it)| Some((path.strip_suffix("/page.json")?, it)))
        .collect();
    let (mut others, mut parts) = (vec![&legacy], Vec::new());
    for (path, value) in files {
        let page = path
            .split("/visuals/")
            .next()
            .and_then(|it| pages.get(it.trim_end_matches("/page.json")));
        let tile = match page.map(|it| text(&it["displayName"])) {
            Some(title) if path.ends_with("/page.json") => report.tile(title.into(), true, [value]),
            Some(title) => report.visual(title, value, &value["visual"]),
            None => {
                others.extend((path != "report.json").then_some(value));
                continue;
            }
        };
        parts.extend(tile.iter().map(|_| path.trim_start_matches("definition/").to_owned()));
        tiles.extend(tile.map(|it| Tile { part: parts.len(), ..it }));
    }
    tiles.extend(report.tile("Report".into(), true, others));
    let boards = vec![Board { key: own_key, name, line: 1, tiles, ..Board::default() }];
    Outline { parts, boards, ..Outline::default() }
}

impl Report<'_> {
    fn visual(&self, page: &str, container: &Value, visual: &Value) -> Option<Tile> {
        let objects = visual.get("visualContainerObjects").unwrap_or(&visual["vcObjects"]);
        let title = text(&objects["title"][0]["properties"]["text"]["expr"]["Literal"]["Value"])
            .trim_matches('\'');
        let title = if title.is_empty() { text(&visual["visualType"]) } else { title };
        self.tile(format!("{page}: {}", title.replace("''", "'")), false, [container])
    }

    fn tile<'v>(
        &self,
        title: String,
        is_filter: bool,
        values: impl IntoIterator<Item = &'v Value>,
    ) -> Option<Tile> {
        let (mut formulas, how) = (Vec::new(), if is_filter { Filter } else { Identity });
        values.into_iter().for_each(|it| {
            self.walk(it, Place { how, need: Need::Required, from: &[] }, &mut formulas)
        });
        let formulas = Vec::from_iter(formulas.into_iter().unique_by(|it| it.terms.clone()));
        (!formulas.is_empty()).then_some(Tile {
            title,
            line: 1,
            is_filter,
            formulas,
            ..Tile::default()
        })
    }

    fn walk<'v>(&self, value: &'v Value, mut place: Place<'v>, found: &mut Vec<Formula>) {
        items(value).iter().for_each(|it| self.walk(it, place, found));
        // A filter's card does nothing until it has a condition.
        if value["type"].is_string()
            && value["filter"].is_null()
            && (value["field"].is_object() || value["expression"].is_object())
        {
            place.need = Need::Optional;
        }
        place.from = value["From"].as_array().map_or(place.from, Vec::as_slice);
        for (key, inner) in value.as_object().into_iter().flatten() {
            let how = match key.as_str() {
                "filterConfig" | "filters" | "filter" | "Where" => Filter,
                "sortDefinition" | "OrderBy" => Sort,
                "objects" | "vcObjects" | "visualContainerObjects" => Conditional,
                "Aggregation" => place.how.max(Aggregation),
                _ => place.how,
            };
            let need =
                if LEFT_BEHIND.contains(&key.as_str()) { Need::Optional } else { place.need };
            let hierarchy = &inner["Expression"]["Hierarchy"];
            let field = match key.as_str() {
                "Column" | "Measure" | "PropertyVariationSource" => {
                    Some((&inner["Expression"], text(&inner["Property"]).into()))
                }
                "HierarchyLevel" => Some((
                    &hierarchy["Expression"],
                    level_name(text(&hierarchy["Hierarchy"]), text(&inner["Level"])),
                )),
                _ => None,
            };
            match field.and_then(|(source, name): (&Value, String)| {
                self.field(&source["SourceRef"], &name, key == "Measure", place)
            }) {
                Some(formula) => found.push(formula),
                None => self.walk(inner, Place { how, need, ..place }, found),
            }
        }
    }

    fn field(&self, source: &Value, name: &str, is_measure: bool, place: Place) -> Option<Formula> {
        let source = place
            .from
            .iter()
            .find(|it| !it["Name"].is_null() && it["Name"] == source["Source"])
            .unwrap_or(source);
        let table = source["Entity"].as_str().filter(|it| !is_generated(it))?;
        let terms = match is_measure && !self.measures.contains_key(&name.to_lowercase()) {
            true => vec![Term::column(Identity, self.source(None), &measure_key(name))],
            false => self.terms(Some(table), name, &mut FxHashSet::default()),
        };
        let terms = terms.into_iter().map(|it| it.through(place.how).at_most(place.need));
        Some(Formula::new(format!("{table}[{name}]"), 1, terms))
    }

    fn source(&self, table: Option<&str>) -> Source {
        table.map_or(Source::Group(key(self.model, "")), |it| Source::Dataset(key(self.model, it)))
    }

    /// A measure of the report's own stands for what it names.
    fn terms(&self, table: Option<&str>, name: &str, seen: &mut FxHashSet<String>) -> Vec<Term> {
        let Some(formula) = self.measures.get(&name.to_lowercase()) else {
            return vec![Term::column(Identity, self.source(table), name)];
        };
        let found = dax::references(if seen.len() < 200 && seen.insert(name.to_lowercase()) {
            formula
        } else {
            ""
        });
        let terms = found.all.iter().flat_map(|it| match &it.named {
            Named::Field(None, field) if found.own_names.contains(field) => Vec::new(),
            Named::Field(table, field) => Vec::from_iter(
                self.terms(table.as_deref(), field, seen)
                    .into_iter()
                    .map(|own| own.through(it.how)),
            ),
            _ => Vec::new(),
        });
        terms.collect()
    }
}
