//! Makes outlines of questions, models and dashboards.

use lineage_core::Subtype::{Filter, Identity};
use lineage_core::usage::Time;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::instance::{Instance, Record, key, time};
use super::mbql::Evaluator;
use crate::json::{items, text};
use crate::outline::{
    Board, Column, Dataset, Field, Formula, Need, Outline, Read, Shape, Source, Term, Tile,
};

/// The settings by which a chart chooses among its query's columns.
const CHOICES: &str = "graph.dimensions graph.metrics pie.dimension pie.metric scalar.field funnel.dimension funnel.metric \
    scatter.bubble map.latitude_column map.longitude_column map.metric_column map.dimension map.metric sankey.source sankey.target sankey.value";

/// Each comes with the file that it belongs to.
pub(super) fn outlines(instance: &Instance) -> Vec<(usize, Outline)> {
    let connection = |(id, it): (&String, &Record)| {
        (
            it.file,
            Outline { connections: vec![instance.connection(id, it.value)], ..Outline::default() },
        )
    };
    let cards = instance.cards.par_iter().map(|(id, &it)| (it.file, card(instance, id, it)));
    let dashboards = instance.dashboards.par_iter().filter(|it| it.1.value["archived"] != true);
    let dashboards = dashboards.map(|(id, &it)| {
        (it.file, Outline { boards: vec![dashboard(instance, id, it)], ..Outline::default() })
    });
    // An action has a query as a card does, and an answer has it only within its dashboard.
    let actions = instance.dashboards.par_iter().flat_map_iter(|(_, &board)| {
        let own = move |value| Record { value, ..board };
        places(board.value)
            .filter_map(action)
            .map(move |(id, it)| (board.file, card(instance, &id, own(it))))
    });
    let connections = instance.databases.par_iter().map(connection);
    connections.chain(cards).chain(actions).chain(dashboards).collect()
}

fn places(dashboard: &Value) -> impl Iterator<Item = &Value> {
    ["dashcards", "ordered_cards"].iter().flat_map(|it| items(&dashboard[it]))
}

/// The action of a button, with an id that no card has.
fn action(place: &Value) -> Option<(String, &Value)> {
    let own = place.get("action").filter(|it| it["dataset_query"].is_object())?;
    Some((format!("action {} of {}", key(&own["id"]), key(&place["id"])), own))
}

/// A count with no date says nothing of when.
fn viewed(instance: &Instance, value: &Value, key: &str) -> Option<(Option<Time>, Time)> {
    let last = time(&value[key]);
    (last.is_some() || value["view_count"] == 0).then_some((last, instance.counted_until))
}

fn card(instance: &Instance, id: &str, Record { value, line, .. }: Record) -> Outline {
    let (own_key, name, query) =
        (instance.key_of("card", id), text(&value["name"]), &value["dataset_query"]);
    let mut evaluator = Evaluator::new(instance, (own_key.clone(), name, line));
    let shape = evaluator.query(query, query.get("database").unwrap_or(&value["database_id"]));
    let (mut datasets, source) = (evaluator.queries, Source::Dataset(own_key.clone()));
    let (is_open, is_only_sql) = (
        !shape.open.is_empty(),
        shape.columns.is_empty() && shape.rows.is_empty() && shape.inputs.len() == 1,
    );
    match &mut datasets[..] {
        [only] if is_only_sql => only.keys.push(own_key.clone()),
        _ => datasets.push(dataset(own_key.clone(), name, line, shape)),
    }
    // A query that selects everything uses only formally what its chart does not show.
    let listed =
        Vec::from_iter(items(&value["result_metadata"]).iter().map(|it| text(&it["name"])));
    let (display, settings) = (text(&value["display"]), &value["visualization_settings"]);
    let is_for_display = |key: &&str| match key.split('.').next().unwrap_or_default() {
        "graph" => {
            matches!(display, "bar" | "line" | "area" | "combo" | "row" | "scatter" | "waterfall")
        }
        kind => display.ends_with(kind),
    };
    let chosen = CHOICES.split(' ').filter(is_for_display).flat_map(|key| {
        items(&settings[key])
            .iter()
            .chain([&settings[key]])
            .filter_map(move |it| Some((key, it.as_str()?)))
    });
    let choice = |(key, name): (&str, &str)| {
        let need = if listed.contains(&name) || listed.is_empty() {
            Need::Required
        } else {
            Need::IfListed
        };
        Formula::new(
            format!("{key}: {name}"),
            line,
            [Term::column(Identity, source.clone(), name).at_most(if is_open {
                need
            } else {
                Need::IfListed
            })],
        )
    };
    let mut formulas = Vec::from_iter(chosen.map(choice));
    let shows_all = formulas.is_empty() || !is_open || !datasets.iter().all(|it| it.sql.is_none());
    let all = shows_all.then(|| Term(Identity, Read::All(source.clone(), Need::Optional)));
    formulas.push(Formula::new(
        "its results",
        line,
        all.into_iter().chain([Term(Filter, Read::Rows(source))]),
    ));
    let chart = Board {
        description: text(&value["description"]).into(),
        viewed: viewed(instance, value, "last_used_at"),
        ..Board::chart(own_key, name, line, formulas)
    };
    Outline {
        datasets,
        boards: Vec::from_iter((value["archived"] != true).then_some(chart)),
        ..Outline::default()
    }
}

fn dataset(key: String, name: &str, line: u32, shape: Shape) -> Dataset {
    let field = |it: Column| Field {
        formula: Formula::new(&it.name, line, it.terms),
        name: it.name,
        is_listed: it.is_listed,
        ..Field::default()
    };
    Dataset {
        keys: vec![key],
        name: name.into(),
        line,
        is_query: true,
        inputs: shape.inputs,
        fields: shape.columns.into_iter().map(field).collect(),
        passes: shape.open,
        rows: vec![Formula::new("its joins, filters and groups", line, shape.rows)],
        needs: vec![Formula::new("an earlier stage", line, shape.checks)],
        ..Dataset::default()
    }
}

fn dashboard(instance: &Instance, id: &str, Record { value, line, .. }: Record) -> Board {
    let mut tiles = Vec::new();
    let name = text(&value["name"]);
    for place in places(value) {
        let button = action(place).map(|(id, _)| instance.key_of("card", &id));
        tiles.extend(button.map(|it| Tile { line, chart: Some(it), ..Tile::default() }));
        tiles.extend(click_through(instance, place, line));
        let others =
            items(&place["series"]).iter().map(|it| it.get("card_id").unwrap_or(&it["id"]));
        for card in [&place["card_id"]].into_iter().chain(others).filter(|it| !it.is_null()) {
            let mappings = items(&place["parameter_mappings"])
                .iter()
                .filter(|it| it["card_id"] == *card || it["card_id"].is_null());
            let filter = |mapping: &Value| {
                let target = &mapping["target"];
                let own = items(&value["parameters"])
                    .iter()
                    .find(|it| it["id"] == mapping["parameter_id"]);
                let text = format!("filter: {}", own.map_or("", |it| text(&it["name"])));
                Some(Formula::new(text, line, dimension(instance, &key(card), target, line)?))
            };
            let formulas = mappings.filter_map(filter).collect();
            let title = text(&place["visualization_settings"]["card.title"]).into();
            tiles.push(Tile {
                title,
                line,
                chart: Some(instance.key_of("card", &key(card))),
                formulas,
                ..Tile::default()
            });
        }
    }
    let listed = items(&value["cards"]).iter().map(|it| it.get("id").unwrap_or(&it["name"]));
    tiles.extend(listed.map(|it| Tile {
        line,
        chart: Some(instance.key_of("card", &key(it))),
        ..Tile::default()
    }));
    // A filter may take its choices from a card.
    for parameter in
        items(&value["parameters"]).iter().filter(|it| it["values_source_type"] == "card")
    {
        let source = &parameter["values_source_config"];
        let (id, target) = (key(&source["card_id"]), json!(["dimension", source["value_field"]]));
        let values =
            dimension(instance, &id, &target, line).map(|it| Formula::new("its values", line, it));
        tiles.push(Tile {
            title: text(&parameter["name"]).into(),
            line,
            is_filter: true,
            chart: Some(instance.key_of("card", &id)),
            formulas: Vec::from_iter(values),
            ..Tile::default()
        });
    }
    Board {
        key: instance.key_of("dashboard", id),
        name: name.into(),
        line,
        description: text(&value["description"]).into(),
        logged_ids: vec![id.into()],
        viewed: viewed(instance, value, "last_viewed_at"),
        tiles,
        ..Board::default()
    }
}

/// A click on a tile may open a question, and filter that by what was clicked.
fn click_through(instance: &Instance, place: &Value, line: u32) -> Option<Tile> {
    let settings = &place["visualization_settings"];
    let of_columns = settings["column_settings"].as_object().into_iter().flat_map(|it| it.values());
    let clicks = of_columns.chain([settings]).map(|it| &it["click_behavior"]);
    let mut formulas = Vec::new();
    for click in clicks.filter(|it| it["linkType"] == "question") {
        let mappings = click["parameterMapping"].as_object().into_iter().flat_map(|it| it.values());
        let card = key(&click["targetId"]);
        let terms =
            mappings.filter_map(|it| dimension(instance, &card, &it["target"]["dimension"], line));
        formulas.extend(terms.map(|it| Formula::new("click behavior", line, it)));
    }
    let title = "Click behavior".into();
    (!formulas.is_empty()).then(|| Tile {
        title,
        line,
        is_filter: true,
        formulas,
        ..Tile::default()
    })
}

/// What a filter reads, on a field that the card itself may never name.
fn dimension(instance: &Instance, card: &str, target: &Value, line: u32) -> Option<Vec<Term>> {
    let reference = items(target).get(1).filter(|_| target[0] == "dimension")?;
    let query = &instance.cards.get(card)?.value["dataset_query"];
    let before_summary = without_summary(query);
    let mut evaluator = Evaluator::new(instance, (instance.key_of("card", card), "", line));
    let [shape, after] = [&before_summary, query].map(|it| {
        evaluator.queries.clear();
        evaluator.query(it, &query["database"])
    });
    let name = reference.as_array()?.iter().skip(1).find_map(Value::as_str).unwrap_or_default();
    Some(evaluator.target(reference, if after.position(name).is_some() { &after } else { &shape }))
}

/// The query as it is before its last stage chooses or sums up columns.
fn without_summary(query: &Value) -> Value {
    let mut query = query.clone();
    let last = match query.get("stages").and_then(Value::as_array).map(Vec::len) {
        Some(count) => query["stages"].get_mut(count.saturating_sub(1)),
        None => query.get_mut("query"),
    };
    if let Some(stage) = last.and_then(Value::as_object_mut) {
        stage.retain(|key, _| !matches!(key.as_str(), "aggregation" | "breakout" | "fields"));
    }
    query
}
