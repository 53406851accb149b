//! What `diff` tells a reviewer.

use serde_json::{Value, json};

use super::diff::assert_edits;
use super::{base, names, sides};
use crate::workspace::{Dbt, Workspace, strings};

/// The two versions of `m`, in a project that `around` completes for each side.
fn edited(sql: &str, around: impl Fn(Dbt, usize) -> Dbt) -> Workspace {
    let [before, after] = [0, 1].map(|side| around(base().and("m", &sides(sql)[side]), side));
    before.beside(&after)
}

#[test]
fn other_spellings_of_the_same_sql_are_cosmetic() {
    let cases = [
        "select sum(a) over «w|x» as n, rank() over («w|x» order by c) as r from db.s.t window «w|x» as (partition by b)",
        "select list_transform([a], «x -> x|y -> y» + b) as n from db.s.t",
        "select «a::text|cast(a as text)» as n, «cast(a + b as int)|(a + b)::int» as m from db.s.t",
        "select «a::int|cast(a as integer)» as n from db.s.t",
        "select «a + b * c|(a + (b * c))» as n, abs(«a|((a))») as m from db.s.t",
        "select a from db.s.t where «a = 1 and b is null or c > 2|(((a = 1) and (b is null)) or (c > 2))»",
        "select case when «a in (1)|(a in (1))» then «(b)|b» end as n from db.s.t",
        "select k from db.s.t join db.s.u on «t.a = u.a|(t.a = u.a)»",
    ];
    assert_edits("duckdb", &cases.map(|it| (it, "cosmetic")));
}

#[test]
fn brackets_and_names_that_change_the_meaning_are_not() {
    let values = [
        "«(a + b)|a + b» * c",
        "a - «(b - c)|b - c»",
        "a / «(b * c)|b * c»",
        "a / -«(b * c)|b * c»",
        "«(a + b)|a + b»::text",
        "«cast(-a as text)|-a::text»",
        "«(a = 1 or b = 1)|a = 1 or b = 1» and c = 1",
        "not «(a = 1 and b = 1)|a = 1 and b = 1»",
        "«(not a = 1)|not a = 1» is null",
        "a between b and «(c = 1)|c = 1»",
        "«(a & b)|a & b» + c",
        "«(a + b)|a + b» ^ c",
        "(a::«int|bigint»)::text",
        "«cast|try_cast»(a as int)",
        "list_reduce([a], (x, y) -> «x - y|y - x»)",
        "list_transform([a], x -> list_transform([b], y -> «x|y»))",
    ];
    let mut cases = Vec::from_iter(values.map(|it| format!("select {it} as n from db.s.t")));
    cases.push("select sum(a) over «v|w» as n from db.s.t window v as (order by b), w as (order by b desc)".into());
    assert_edits("duckdb", &Vec::from_iter(cases.iter().map(|it| (&**it, "breaking ~n"))));
}

#[test]
fn a_struct_that_only_gains_fields_breaks_nothing() {
    let cases = [
        ("select struct(a, b + 1 as x«|, c as y») as s from db.s.t", "non-breaking +s.y"),
        (
            "select struct(«|c, »a, struct(b«|, 1 as z») as i) as s from db.s.t",
            "non-breaking +s.c +s.i.z",
        ),
        ("select struct(«a|a + 1» as x«|, c as y») as s from db.s.t", "breaking :s ~s"),
        ("select struct(a«, b|») as s from db.s.t", "breaking :s ~s"),
    ];
    assert_edits("bigquery", &cases);
    assert_edits(
        "duckdb",
        &[(
            "select {'a': a«|, 'n': b»} as s, struct_pack(a := a«|, z := 1») as p from db.s.t",
            "non-breaking +s.n +p.z",
        )],
    );
}

#[test]
fn it_says_which_filter_join_and_expression_changed() {
    let sql = "with x as (select a, «b|b * 2» as d from db.s.t where a > «0|1»«| and c <> 3») select x.d + 1 as n from x« left join db.s.u on u.a = x.a|»";
    let workspace = edited(sql, |it, _| it);
    let change = &workspace.json("diff old new")["models"][0];
    let filter =
        |before: Value, after: Value| json!({"before": before, "after": after, "condition": null});
    let filters = [
        filter(json!("where a > 0"), json!("where a > 1")),
        filter(Value::Null, json!("where c <> 3")),
        filter(json!("left join u on u.a = x.a"), Value::Null),
    ];
    assert_eq!(change["filters"], json!(filters));
    assert_eq!(
        change["expressions"],
        json!([{"column": "n", "step": "d", "before": "t.b", "after": "b * 2"}])
    );
    assert_eq!(
        ["breaks", "breaking"]
            .map(|it| workspace.run(&format!("diff old new --fail-on {it}")).code),
        [0, 1]
    );
}

fn with_metric(mut project: Dbt, measure: Value, filter: &str) -> Dbt {
    let model = json!({"name": "sales", "package_name": "p", "resource_type": "semantic_model", "measures": [measure], "depends_on": {"nodes": ["model.p.m"]}});
    let metric = json!({
        "name": "revenue", "package_name": "p", "resource_type": "metric", "type": "simple", "type_params": {"measure": {"name": "total"}},
        "filter": {"where_filters": [{"where_sql_template": filter}]}, "depends_on": {"nodes": ["semantic_model.p.sales"]},
    });
    project.sections.insert("semantic_models".into(), json!({"semantic_model.p.sales": model}));
    project.sections.insert("metrics".into(), json!({"metric.p.revenue": metric}));
    project
}

#[test]
fn a_changed_measure_or_metric_is_a_change_and_so_is_what_they_stand_on() {
    let measure =
        |agg, expr| json!({"name": "total", "agg": agg, "expr": expr, "description": expr});
    let same = "select a, b from db.s.t";
    let workspace = edited(same, |it, side| {
        with_metric(it, [measure("sum", "a"), measure("average", "b")][side].clone(), "1 = 1")
    });
    let answer = workspace.json("diff old new");
    assert_eq!(
        answer["metrics"][0]["expressions"],
        json!([{"column": "total", "step": "total", "before": "sum(a)", "after": "average(b)"}])
    );
    assert_eq!(strings(&answer["reached"], "id"), ["metric.p.revenue"]);
    assert_eq!(workspace.run("diff old new --fail-on breaking").code, 1);
    let filtered =
        edited(same, |it, side| with_metric(it, measure("sum", "a"), ["1 = 1", "1 = 2"][side]));
    assert_eq!(strings(&filtered.json("diff old new")["metrics"], "id"), ["metric.p.revenue"]);
    for (sql, reached) in
        [("select «a|a + 1 as a», b from db.s.t", 1), ("select a, «b|b + 1 as b» from db.s.t", 0)]
    {
        let answer =
            edited(sql, |it, _| with_metric(it, measure("sum", "a"), "1 = 1")).json("diff old new");
        assert_eq!(
            (answer["reached"].as_array().unwrap().len(), &answer["metrics"]),
            (reached, &json!([]))
        );
    }
    let renamed = edited("select a«| as z» from db.s.t", |it, side| {
        with_metric(it, measure("sum", ["a", "z"][side]), "1 = 1")
    });
    assert_eq!(renamed.json("diff old new")["metrics"], json!([]));
}

#[test]
fn a_unit_test_or_a_contract_that_names_a_lost_column_breaks() {
    let tested = |mut project: Dbt, _| {
        let test = json!({"name": "u", "resource_type": "unit_test", "package_name": "p", "expect": {"rows": [{"a": 1, "n": 2}]}, "depends_on": {"nodes": ["model.p.m"]}});
        project.sections.insert("unit_tests".into(), json!({"unit_test.p.m.u": test}));
        project
    };
    let lost = edited("select a«, b as n|» from db.s.t", tested);
    assert_eq!(strings(&lost.json("diff old new")["breaks"], "id"), ["unit_test.p.m.u"]);
    assert_eq!(lost.run("diff old new --fail-on breaks").code, 1);
    let redefined = edited("select a, «b|c» as n from db.s.t", tested).json("diff old new");
    assert_eq!(
        (strings(&redefined["reached"], "id"), &redefined["breaks"]),
        (vec!["unit_test.p.m.u".to_owned()], &json!([]))
    );
    let promised = |it: Dbt, _| {
        it.with("m", "config.contract.enforced", true.into()).with(
            "m",
            "columns",
            json!({"a": {"name": "a"}}),
        )
    };
    let gained = edited("select a«|, b» from db.s.t", promised).json("diff old new");
    assert_eq!(
        strings(&gained["breaks"], "reason"),
        ["its SQL has `b`, and its enforced contract does not"]
    );
}

#[test]
fn a_full_refresh_is_asked_only_of_what_keeps_its_rows() {
    let family = |project: Dbt, _| {
        project.and("kept", "select a from db.s.m").with(
            "kept",
            "config.materialized",
            "incremental".into(),
        )
    };
    let reaching = edited("select «a|a + 1 as a», b from db.s.t", family);
    assert_eq!(names(&reaching.json("diff old new")["full_refresh"]), "kept");
    assert!(
        reaching
            .succeed("diff old new")
            .out
            .contains("with a full refresh for kept:\n  dbt build --full-refresh")
    );
    assert!(
        !edited("select a, «b|b + 1 as b» from db.s.t", family)
            .succeed("diff old new")
            .out
            .contains("refresh")
    );
}

#[test]
fn a_comment_stays_within_githubs_limit() {
    let [before, after] = [0, 1].map(|side| {
        (0..150).fold(base(), |project, at| {
            let items = (0..6).map(|it| format!("'{side}{at}{it}{}' as c{it}", "long ".repeat(60)));
            project.and(
                &format!("m{at}_{}", "x".repeat(120)),
                &format!("select {} from db.s.t", Vec::from_iter(items).join(", ")),
            )
        })
    });
    let comment = before.beside(&after).succeed("diff old new --format markdown").out;
    assert!(
        comment.len() < 65_000 && comment.contains("more. `--format html` lists them all."),
        "{}",
        comment.len()
    );
}

#[test]
fn sql_that_the_warehouse_would_now_refuse_breaks() {
    let reasons = |sql: &str, child: &str| {
        strings(
            &edited(sql, |it, _| it.on("duckdb").and("child", child)).json("diff old new")["breaks"],
            "reason",
        )
    };
    assert_eq!(
        reasons("select «'x'|a» as s from db.s.t", "select s from db.s.m where s = 'open'"),
        ["`s = 'open'` would fail, because 'open' is not an integer"]
    );
    for (sql, child) in [
        ("select a, «|b, »sum(c) as c from db.s.t group by a", "select 1 as n"),
        ("select b, sum(c) as c from db.s.t« group by 1|»", "select 1 as n"),
        ("select a«|, b» from db.s.t", "select *, count(*) as n from db.s.m group by 1"),
    ] {
        assert_eq!(reasons(sql, child), ["`b` is neither grouped nor aggregated"], "{sql}");
    }
    for sql in [
        "select a, «|a + 1 as n, 2 as two, »sum(c) as c from db.s.t group by t.a",
        "select a«|, b as z», sum(c) as c from db.s.t group by a«|, z»",
        "select a«|, b», sum(c) as c from db.s.t group by all",
        "select a«|, b», sum(c) over () as c from db.s.t",
        "select a«|, own_aggregate(b) as n», (select max(k) from db.s.u) as m from db.s.t group by a",
        "select a«|, k», sum(c) as c from db.s.t join db.s.u using (a) group by rollup (t.a«|, 2»)",
    ] {
        assert_eq!(reasons(sql, "select 1 as n"), [""; 0], "{sql}");
    }
}

#[test]
fn a_metric_breaks_with_its_measure_or_its_dimension() {
    let measure = json!({"name": "total", "agg": "sum", "expr": "b"});
    let lost =
        edited("select a«, b|» from db.s.t", |it, _| with_metric(it, measure.clone(), "1 = 1"));
    assert_eq!(
        strings(&lost.json("diff old new")["breaks"], "id"),
        ["semantic_model.p.sales", "metric.p.revenue"]
    );
    let renamed = edited("select a, b from db.s.t", |it, side| {
        let mut project = with_metric(it, measure.clone(), "{{ Dimension('sale__status') }} = 1");
        let model = &mut project.sections["semantic_models"]["semantic_model.p.sales"];
        model["entities"] = json!([{"name": "sale", "type": "primary", "expr": "a"}]);
        let name = ["status", "state"][side];
        model["dimensions"] = json!([{"name": name, "expr": "a"}]);
        project
    });
    assert_eq!(
        strings(&renamed.json("diff old new")["breaks"], "reason"),
        ["it names `status`, which `sales` no longer has"]
    );
    // Our message about this metric has the word `filter`, which the metric itself does not name.
    let unrelated = edited("select a, b from db.s.t", |it, side| {
        let mut project = with_metric(it, measure.clone(), "{{ Dimension(chosen) }} = 1");
        let model = &mut project.sections["semantic_models"]["semantic_model.p.sales"];
        let name = ["filter", "state"][side];
        model["dimensions"] = json!([{"name": name, "expr": "a"}]);
        project
    });
    unrelated.succeed("ingest new");
    assert!(unrelated.succeed("check").out.contains("its filter on"));
    assert_eq!(strings(&unrelated.json("diff old new")["breaks"], "reason"), [""; 0]);
}

#[test]
fn a_struct_cannot_gain_a_field_that_its_contract_lacks() {
    for (ty, count) in [("struct(a int)", 1), ("struct(a int, n int)", 0)] {
        let promised = |it: Dbt, side: usize| {
            let columns = json!({"s": {"name": "s", "data_type": if side == 0 { "struct(a int)" } else { ty }}});
            it.on("duckdb")
                .with("m", "config.contract.enforced", true.into())
                .with("m", "columns", columns)
        };
        let answer =
            edited("select {'a': a«|, 'n': b»} as s from db.s.t", promised).json("diff old new");
        assert_eq!(answer["breaks"].as_array().unwrap().len(), count);
    }
}

#[test]
fn a_named_window_is_spelled_out_where_it_changes() {
    let sql =
        "select a, sum(b) over w as n from db.s.t window w as (order by c rows «1|2» preceding)";
    let answer = edited(sql, |it, _| it).json("diff old new");
    assert_eq!(
        strings(&answer["models"][0]["expressions"], "after"),
        ["sum(b) over (order by c rows 2 preceding)"]
    );
}

#[test]
fn a_contract_or_a_unit_test_that_is_edited_to_misfit_breaks() {
    let breaks = |edit: &dyn Fn(Dbt, usize) -> Dbt| {
        strings(&edited("select a from db.s.t", edit).json("diff old new")["breaks"], "id")
    };
    let promising = |it: Dbt, name: &str, is_enforced: bool| {
        let it = it.with("m", "config.contract.enforced", is_enforced.into());
        it.with("m", "columns", json!({name: {"name": name}}))
    };
    assert_eq!(breaks(&|it, side| promising(it, ["a", "z"][side], true)), ["model.p.m"]);
    assert_eq!(breaks(&|it, side| promising(it, "z", side == 1)), ["model.p.m"]);
    assert!(breaks(&|it, side| promising(it, "a", side == 1)).is_empty());
    let expecting = |mut project: Dbt, expect: Value| {
        let test = json!({"name": "u", "resource_type": "unit_test", "package_name": "p", "expect": expect, "depends_on": {"nodes": ["model.p.m"]}});
        project.sections.insert("unit_tests".into(), json!({"unit_test.p.m.u": test}));
        project
    };
    let rows = |name: &str| json!({"rows": [{name: 1}]});
    assert_eq!(breaks(&|it, side| expecting(it, rows(["a", "z"][side]))), ["unit_test.p.m.u"]);
    assert!(breaks(&|it, side| expecting(it, rows(["a", "A"][side]))).is_empty());
    let sql = json!({"format": "sql", "rows": "select cast(1 as double precision) as a"});
    assert!(breaks(&|it, side| expecting(it, [rows("a"), sql.clone()][side].clone())).is_empty());
}
