use std::path::Path;

use lineage_query::{Destination, ENDPOINTS, Format};

use crate::shop::{SQL, Shop, ask, written};

/// A question that the demo can answer, for each endpoint.
pub fn demo_question(endpoint: &str) -> String {
    let parameters = match endpoint {
        "lineage" | "canvas" => " model=accounts column=status",
        "impact" | "show" => " model=account_balances column=balance",
        "diff" => " before=1",
        "search" => " q=account",
        "tags" => " tag=pii",
        "nodes" => " id=model.bank.accounts",
        _ => "",
    };
    format!("{endpoint}{parameters}")
}

#[test]
fn every_endpoint_writes_each_format_that_it_offers_in_its_own_way() {
    let shop = Shop::demo();
    let session = shop.newest();
    for endpoint in &ENDPOINTS {
        let (question, mut seen) = (demo_question(endpoint.name), Vec::new());
        assert!((endpoint.formats)().contains(&Format::Json), "{question}");
        // Pictures and the pages that hold one would start Graphviz.
        let is_drawn = |it: &Format| {
            (endpoint.formats)().contains(&Format::Svg)
                && matches!(it, Format::Svg | Format::Png | Format::Html)
        };
        for format in (endpoint.formats)().into_iter().filter(|it| !is_drawn(it)) {
            let answer = written(&session, &question, format).unwrap();
            assert!(!answer.is_empty() && !seen.contains(&answer), "{question} as {format}");
            seen.push(answer);
        }
    }
}

#[test]
fn a_format_that_is_not_offered_is_refused_with_those_that_are() {
    let shop = Shop::new(SQL);
    let refusal =
        |question, format| written(&shop.newest(), question, format).unwrap_err().to_string();
    assert_eq!(refusal("usage", Format::Html), "`usage` has no html format; use text, json or csv");
    assert_eq!(refusal("overview", Format::Text), "`overview` has no text format; use json");
    assert_eq!(
        refusal("stale why=true model=paid", Format::Csv),
        "`stale --why` has no csv format; use text or json"
    );
}

#[test]
fn notes_go_beside_a_format_that_has_no_place_for_them() {
    let shop = Shop::new(SQL);
    let notes = |format| {
        let mut out = Vec::new();
        let destination = Destination::Stream(format, &mut out);
        ask(&shop.newest(), "impact model=orders column=amount", destination).unwrap().notes
    };
    assert!(notes(Format::Csv).concat().contains("the store has no audit logs"));
    assert!(notes(Format::Markdown).is_empty());
}

#[test]
fn a_gate_has_findings_only_if_its_effect_occurs() {
    let shop = Shop::new(SQL);
    let fails = |column| {
        let question =
            format!("impact model=orders column={column} fail-on=breaks allow-unknown=true");
        let mut out = Vec::new();
        let destination = Destination::Stream(Format::Json, &mut out);
        ask(&shop.newest(), &question, destination).unwrap().has_findings
    };
    assert_eq!([fails("amount"), fails("note")], [true, false]);
}

#[test]
fn an_ending_implies_a_format_without_being_its_name() {
    let implied = |name| Format::from_ending(Path::new(name));
    assert_eq!(implied("report.MD"), Some(Format::Markdown));
    assert_eq!(implied("town.patch"), Some(Format::Diff));
    assert_eq!(implied("graph.svg"), Some(Format::Svg));
    assert_eq!(implied("report.docx"), None);
    assert!("md".parse::<Format>().is_err());
}
