//! A dashboard's charts, and the native filters that apply to them.

use lineage_core::Subtype::{Filter, Identity, Sort};
use lineage_edit::yaml::Node;

use super::chart::Query;
use super::line_of;
use crate::json::unpacked;
use crate::outline::{Board, Formula, Need, Read, Source, Term, Tile};

pub(super) fn read(root: &Node) -> Board {
    let [position, metadata] =
        ["position", "metadata"].map(|it| root.get(it).map(unpacked).unwrap_or_default());
    let filters = metadata.items_at("native_filter_configuration");
    // These let a viewer group the charts by a column, and list its values as a filter does.
    let controls = filters.iter().chain(metadata.items_at("chart_customization_config"));
    let charts = position.entries().map(|it| it.1).filter(|it| it.text_at("type") == "CHART");
    let tiles = charts.filter_map(|it| tile(it, filters)).chain(controls.filter_map(filter_tile));
    Board {
        key: root.text_at("uuid").into(),
        name: root.text_at("dashboard_title").into(),
        line: line_of(root, "dashboard_title"),
        description: root.text_at("description").into(),
        logged_ids: ["uuid", "slug"]
            .iter()
            .filter_map(|it| Some(root.get(it)?.text().into()))
            .collect(),
        tiles: tiles.collect(),
        ..Board::default()
    }
}

/// Each column that a filter is on, with its dataset.
fn targets(filter: &Node) -> impl Iterator<Item = (&str, &Node)> {
    // A filter that chooses the time column names one only as its default.
    let chosen = filter
        .get("defaultDataMask")
        .and_then(|it| it.get("extraFormData")?.get("granularity_sqla"));
    filter.list_at("targets").filter_map(move |it| {
        Some((it.text_at("datasetUuid"), it.get("column").map_or(chosen, |it| it.get("name"))?))
    })
}

fn tile(place: &Node, filters: &[Node]) -> Option<Tile> {
    let meta = place.get("meta")?;
    let applies = |filter: &&Node| {
        let Some(scope) = filter.get("scope") else { return true };
        let is_within = |root: &Node| {
            root.text() == "ROOT_ID" || place.list_at("parents").any(|it| it.text() == root.text())
        };
        scope.list_at("rootPath").any(is_within)
            && !scope.list_at("excluded").any(|it| it.text() == meta.text_at("chartId"))
    };
    // A filter applies to each chart whose dataset lists a column of that name.
    let formula = |(_, column): (&str, &Node)| {
        let read = Read::Column(vec![Source::Shown], column.text().into(), Need::IfListed);
        Formula::new(format!("filter: {}", column.text()), column.line, [Term(Filter, read)])
    };
    Some(Tile {
        title: meta
            .get("sliceNameOverride")
            .or(meta.get("sliceName"))
            .map_or("", Node::text)
            .into(),
        line: line_of(meta, "uuid"),
        chart: Some(meta.text_at("uuid").into()),
        has_time_filter: filters
            .iter()
            .filter(applies)
            .any(|it| it.text_at("filterType") == "filter_time"),
        formulas: filters.iter().filter(applies).flat_map(targets).map(formula).collect(),
        ..Tile::default()
    })
}

/// A filter has a query of its own, for the values that it offers.
fn filter_tile(filter: &Node) -> Option<Tile> {
    let (dataset, column) = targets(filter).next().filter(|it| !it.0.is_empty())?;
    let terms = [
        Term(Identity, Read::FieldOrSql(dataset.into(), column.text().into())),
        Term(Filter, Read::Rows(Source::Dataset(dataset.into()))),
    ];
    let mut formulas = vec![Formula::new(format!("column: {}", column.text()), column.line, terms)];
    formulas.extend(filter.list_at("adhoc_filters").filter_map(|it| Query(dataset).filter(it)));
    let metric =
        filter.get("sortMetric").or_else(|| filter.get("controlValues")?.get("sortMetric"));
    formulas.extend(metric.and_then(|it| Query(dataset).metric("sortMetric", it, Sort)));
    let time = filter
        .get("granularity_sqla")
        .filter(|_| !matches!(filter.text_at("time_range"), "" | "No filter"));
    formulas.extend(time.and_then(|it| Query(dataset).column("granularity_sqla", it, Filter)));
    Some(Tile {
        title: filter.text_at("name").into(),
        line: column.line,
        is_filter: true,
        formulas,
        ..Tile::default()
    })
}
