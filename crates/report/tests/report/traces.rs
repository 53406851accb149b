use std::io::{self, ErrorKind, Write};

use insta::assert_snapshot;
use lineage_graph::Graph;
use lineage_report::trace::TraceReport;
use lineage_report::{Format, Report, ReportError, export};
use serde_json::json;

use crate::warehouse::{BANK, chain, diamonds, hub, request, warehouse};
use crate::{no_graphviz, parsed, render};

fn transcript(sketch: &str, commands: &[&str]) -> String {
    let lineage = warehouse(sketch);
    let answer = |command| format!("$ {command}\n{}\n", render(&lineage, command, Format::Text));
    commands.iter().copied().map(answer).collect()
}

#[test]
fn trees() {
    assert_snapshot!(transcript(
        BANK,
        &[
            "stg_accounts+ -c balance",
            "+report -c label",
            "accounts -c account_id",
            "raw.accounts+ -c status -c note --follow rows",
            "+ranking -c score",
            "stg_accounts+ -c balance --exclude accounts",
            "+raw.accounts -c id",
            "+accounts+",
            "marts.*",
            "@balances -c total --follow direct --exclude scores+ --exclude board",
        ]
    ));
}

#[test]
fn trees_of_structs_and_loops() {
    let sketch = "
        model a: s, s.x, s.y
        partial b: x, y
        a.s.x -> b.x uncertain = x
        b.x -> b.x transformation = old.x + x
        b.x -> b.y = x
        b.y -> b.x indirect = if(y, 1, 2)";
    assert_snapshot!(transcript(sketch, &["a+ -c s", "b+ -c y --follow indirect"]));
}

#[test]
fn text_grows_with_the_graph_and_not_with_its_depth_or_paths() {
    for (lineage, command, hops) in [
        (chain(5000), "m0+ -c x", 5000),
        (diamonds(300), "m0+ -c x", 1200),
        (diamonds(300), "+m300", 1200),
        (hub(2000), "hub+ -c x", 2000),
    ] {
        let text = render(&lineage, command, Format::Text);
        assert_eq!(text.matches("  direct").count(), hops, "{command}");
        assert!(text.lines().all(|line| line.chars().count() < 90), "{command}");
    }
}

#[test]
fn json_has_the_documented_shape() {
    let answer = parsed(&render(&warehouse(BANK), "stg_accounts+ -c status", Format::Json));
    assert_eq!(answer["version"], 1);
    assert_eq!(
        answer["nodes"][0],
        json!({
            "id": "model.bank.stg_accounts", "kind": "model", "name": "stg_accounts",
            "label": "stg_accounts", "status": "resolved", "distance": 0, "unknown": false,
            "columns": [{"name": "status", "distance": 0}],
        })
    );
    assert_eq!(
        answer["edges"],
        json!([{
            "from": {"id": "model.bank.stg_accounts", "column": "status"},
            "to": {"id": "model.bank.accounts", "column": null},
            "role": "auxiliary", "subtype": "filter", "expression": "status = 'open'",
            "uncertain": false, "distance": 1, "reason": null,
        }])
    );
}

#[test]
fn csv_has_a_row_for_each_edge_and_for_what_none_touches() {
    let bank = warehouse(BANK);
    assert_snapshot!(render(&bank, "accounts+2 -c account_id -c version", Format::Csv));
}

#[test]
fn a_closed_pipe_is_recognisable_in_every_format() {
    struct Closed;

    impl Write for Closed {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(ErrorKind::BrokenPipe.into())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    use Format::*;
    for lineage in [chain(1), chain(1000)] {
        let found = Graph::new(&lineage).trace(&request("m0+ -c x")).unwrap();
        for format in [Text, Json, Csv, Mermaid, Dot, Html] {
            let report = TraceReport {
                lineage: &lineage,
                trace: &found,
                graphviz: &no_graphviz(),
                is_whole: true,
            };
            let result = report.write(format, &mut Closed);
            let is_closed =
                matches!(&result, Err(ReportError::Io(it)) if it.kind() == ErrorKind::BrokenPipe);
            assert!(is_closed, "{format:?}: {result:?}");
        }
        let json: fn(&mut dyn std::io::Write, &_) -> _ =
            |out, lineage| export::json(out, lineage, &[]);
        for write in [json, export::text] {
            assert_eq!(write(&mut Closed, &lineage).unwrap_err().kind(), ErrorKind::BrokenPipe);
        }
    }
}
