use insta::assert_snapshot;
use lineage_report::export;
use serde_json::json;

use crate::warehouse::warehouse;
use crate::{parsed, written};

const SKETCH: &str = "
    source raw.t: a, b, unused
    model built: s, s.x, s.y, z
    model passed: s, s.x, s.y
    raw.t.a -> built.s.x
    raw.t.a -> built.s.y indirect
    raw.t.b -> built.s.y
    raw.t.b -> built.s.y indirect
    raw.t.a -> built auxiliary join
    raw.t.a -> built auxiliary filter
    raw.t.unused -> built mentioned
    built.s -> passed.s fieldwise
";

#[test]
fn structs_nest_gather_their_fields_sources_and_narrow() {
    let answer = parsed(&written(|out| export::json(out, &warehouse(SKETCH), &[])));
    let raw = |column| json!({"id": "source.bank.raw.t", "column": column});
    let (built, passed) = (&answer["nodes"][0], &answer["nodes"][1]);
    assert_eq!(answer["version"], 1);
    assert_eq!(
        built["columns"],
        json!([
            {"name": "s", "type": null, "direct": [raw("a"), raw("b")], "indirect": [], "fields": [
                {"name": "x", "type": null, "direct": [raw("a")], "indirect": []},
                {"name": "y", "type": null, "direct": [raw("b")], "indirect": [raw("a")]},
            ]},
            {"name": "z", "type": null, "direct": [], "indirect": []},
        ])
    );
    assert_eq!(built["relation"], "db.main.built");
    assert_eq!(built["auxiliary"], json!([raw("a")]));
    assert_eq!(built["mentioned"], json!([raw("unused")]));
    assert_eq!(built["parents"], json!(["source.bank.raw.t"]));
    let narrowed = &passed["columns"][0]["fields"][1]["direct"];
    assert_eq!(*narrowed, json!([{"id": "model.bank.built", "column": "s.y"}]));
}

#[test]
fn listing() {
    assert_snapshot!(written(|out| export::text(out, &warehouse(SKETCH))));
}
