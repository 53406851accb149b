//! The fields that sheets use, and the sheets that dashboards show.

use itertools::Itertools;
use lineage_core::Subtype::{self, Filter, Identity, Sort};

use super::formula::{self, path};
use super::source::Sources;
use super::xml::Element;
use crate::outline::{Board, Formula, Need, Read, Term, Tile};

/// These keep naming a field after the sheet has stopped using it.
const LEFT_BEHIND: [&str; 5] =
    ["datasource-dependencies", "style", "dictionary", "devicelayouts", "customized-label"];

pub(super) fn read(workbook: Element, sources: &Sources, file_name: &str) -> Vec<Board> {
    let key = |name: &str| format!("{} {name}", sources.file_key);
    let sheets = Vec::from_iter(workbook.within("worksheets", "worksheet"));
    let sheet_called = |name: &str| sheets.iter().find(|it| it.get("name") == name).copied();
    let with_actions = |own: Element, setting: &str| {
        let actions = workbook.all("actions").flat_map(Element::children);
        let actions =
            actions.filter(|it| it.all("source").any(|it| it.get(setting) == own.get("name")));
        let of_actions = actions.flat_map(|it| formulas(it, sources, Need::IfListed));
        Vec::from_iter(formulas(own, sources, Need::Required).into_iter().chain(of_actions))
    };
    let chart = |&sheet: &Element| {
        let (name, mut formulas) = (sheet.get("name"), with_actions(sheet, "worksheet"));
        let used = sheet
            .descendants("view")
            .flat_map(|it| it.within("datasources", "datasource"))
            .map(|it| it.get("name"));
        let rows = used
            .filter(|it| sources.has(it))
            .map(|it| Term(Filter, Read::Rows(sources.dataset(it))));
        formulas.push(Formula::new("", sheet.line(), rows));
        formulas.extend(unnamed(sheet, sources));
        Board::chart(key(name), name, sheet.line(), formulas)
    };
    let workbook_id = workbook.child("repository-location").map(|it| it.get("id"));
    let dashboard = |own: Element| {
        let shown = own.walk(&LEFT_BEHIND).filter_map(|it| {
            Some((
                sheet_called([it.get("name"), it.get("captured-sheet")].concat().as_str())
                    .filter(|_| it.tag() != "dashboard")?,
                it.line(),
            ))
        });
        let with_tooltips = shown.flat_map(|(sheet, line)| {
            [sheet]
                .into_iter()
                .chain(in_tooltips(sheet).filter_map(|it| sheet_called(&it)))
                .map(move |it| (it.get("name"), line))
        });
        let tile = |(name, line)| Tile { chart: Some(key(name)), line, ..Tile::default() };
        let mut tiles = Vec::from_iter(with_tooltips.unique_by(|it| it.0).map(tile));
        let formulas = with_actions(own, "dashboard");
        tiles.extend((!formulas.is_empty()).then(|| Tile {
            title: "Controls".into(),
            line: own.line(),
            is_filter: true,
            formulas,
            ..Tile::default()
        }));
        let ids =
            [workbook_id.unwrap_or_default(), file_name].into_iter().filter(|it| !it.is_empty());
        let logged_ids = ids.map(Into::into).collect();
        Board {
            key: key(own.get("name")),
            name: own.get("name").into(),
            line: own.line(),
            logged_ids,
            tiles,
            ..Board::default()
        }
    };
    sheets
        .iter()
        .map(chart)
        .chain(workbook.within("dashboards", "dashboard").map(dashboard))
        .collect()
}

/// The names of the sheets that a sheet's tooltips show.
fn in_tooltips(sheet: Element) -> impl Iterator<Item = String> {
    let texts = sheet
        .descendants("customized-tooltip")
        .flat_map(|it| it.descendants("run"))
        .map(Element::text);
    texts.filter_map(|it| Some(it.split_once("<Sheet name=\"")?.1.split_once('"')?.0.into()))
}

/// One for each `[data source].[field]` in an element, wherever that is.
fn formulas(element: Element, sources: &Sources, need: Need) -> Vec<Formula> {
    let mut found = Vec::new();
    for own in element.walk(&LEFT_BEHIND) {
        let (how, need) = match own.tag() {
            "filter" | "groupfilter" | "column" | "zone" => (Filter, need),
            "run" => (Identity, Need::IfListed),
            tag if tag.contains("sort") => (Sort, need),
            _ => (Identity, need),
        };
        for path in own.values().flat_map(paths).filter(|it| it.len() > 1 && sources.has(&it[0])) {
            // A filter on the measures' names lists those that the sheet shows.
            let how = if own.get("level") == "[:Measure Names]" { Identity } else { how };
            found.extend(
                sources.term(&path[0], &path, how).map(|it| formula(own, it.at_most(need))),
            );
        }
        // A filter names the fields of its condition without their data source.
        if let ("filter", [source, ..]) = (own.tag(), &path(own.get("column")).0[..])
            && sources.has(source)
        {
            let inner = own
                .descendants("groupfilter")
                .flat_map(|it| formula::references(it.get("expression")).fields);
            found.extend(
                inner
                    .filter(|it| !it.is_bare)
                    .filter_map(|it| sources.term(source, &it.path, Filter))
                    .map(|it| formula(own, it)),
            );
        }
    }
    found.into_iter().unique_by(|it| it.terms.clone()).collect()
}

/// What a sheet uses and no shelf names: all its measures, or the order of a table calculation.
fn unnamed(sheet: Element, sources: &Sources) -> Vec<Formula> {
    let values = || sheet.walk(&LEFT_BEHIND).flat_map(Element::values);
    let shows_all = values()
        .any(|it| it.ends_with("[Multiple Values]") || it.contains("[Multiple Values] "))
        && !sheet
            .descendants("groupfilter")
            .any(|it| it.get("level") == "[:Measure Names]" && it.get("function") == "member");
    let mut found = Vec::new();
    for list in
        sheet.descendants("datasource-dependencies").filter(|it| sources.has(it.get("datasource")))
    {
        let mut add = |element: Element, text: &str, how: Subtype| {
            found.extend(
                sources
                    .term(list.get("datasource"), &path(text).0, how)
                    .map(|it| formula(element, it.at_most(Need::IfListed))),
            )
        };
        for instance in list.all("column-instance") {
            if shows_all && instance.get("type") == "quantitative" {
                add(instance, instance.get("name"), Identity);
            }
            instance
                .all("table-calc")
                .flat_map(|it| it.walk(&[]))
                .flat_map(Element::values)
                .for_each(|it| add(instance, it, Sort));
        }
    }
    found
}

fn formula(element: Element, term: Term) -> Formula {
    let name = if let Read::Column(_, name, _) = &term.1 { name } else { "" };
    let place = if element.tag() == "run" { "text" } else { element.tag() };
    Formula::new(format!("{place}: [{name}]"), element.line(), [term.clone()])
}

/// Each `[a].[b]` in a text.
fn paths(mut text: &str) -> impl Iterator<Item = Vec<String>> {
    std::iter::from_fn(move || {
        let (found, rest) = path(&text[text.find('[')?..]);
        text = rest;
        Some(found)
    })
}
