//! What `diff` makes of each kind of edit, and what it rebuilds.

use serde_json::{Value, json};

use super::{base, names, sides, text};
use crate::logs::{NOON, job};
use crate::workspace::{Dbt, Workspace};

/// Each as `NAME:CATEGORY`, then `+added`, `-removed`, `old>new`, `:retyped`, `~redefined` and `rows`.
pub(super) fn changes(answer: &Value) -> String {
    let entry = |it: &Value| {
        let mut words = vec![format!("{}:{}", text(&it["name"]), text(&it["category"]))];
        let list = |key: &str| it[key].as_array().unwrap().iter();
        for (key, sign) in [("added", '+'), ("removed", '-'), ("retyped", ':'), ("redefined", '~')]
        {
            words.extend(list(key).map(|it| format!("{sign}{}", text(it))));
        }
        words
            .extend(list("renamed").map(|it| format!("{}>{}", text(&it["from"]), text(&it["to"]))));
        words.extend((it["changes_rows"] == true).then(|| "rows".into()));
        words.join(" ")
    };
    Vec::from_iter(answer["models"].as_array().unwrap().iter().map(entry)).join(", ")
}

fn diff(before: &Dbt, after: &Dbt) -> Value {
    before.beside(after).json("diff old new")
}

/// Each case is the SQL of one model, with what it must come to.
pub(super) fn assert_edits(adapter: &'static str, cases: &[(&str, &str)]) {
    let [before, after] = [0, 1].map(|side| {
        let models = cases.iter().enumerate();
        models.fold(base().on(adapter), |project, (at, (sql, _))| {
            project.and(&format!("m{at}"), &sides(sql)[side])
        })
    });
    let found = changes(&diff(&before, &after));
    let wrong = cases.iter().enumerate().filter_map(|(at, (sql, expected))| {
        let own = found.split(", ").find_map(|it| it.strip_prefix(&format!("m{at}:")));
        (own != Some(expected)).then(|| format!("{sql}\n  is {own:?}, not {expected}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>().join("\n"), "");
}

#[test]
fn layout_and_inner_names_are_cosmetic() {
    let cases = [
        "«select a,b from|SELECT a, -- it\n  \"b\" FROM» db.s.t",
        "with «x|y» as (select a as «p|q» from db.s.t) select «p|q» as a from «x|y» where «p|q» > 1",
        "select «x|y».a, k from db.s.t «x|as y» «inner |»join db.s.u on «x|y».a = u.a",
        "select «a|t.a» from db.s.t where b «!=|<>» 1 order by a «asc|»",
        "«select a + 1 as n from db.s.t|with i as (select * from db.s.t), f as (select a + 1 as n from i) select * from f»",
        "select (select max(k) from db.s.u «x|y» where «x|y».a = t.a) as n from db.s.t",
        "with unused as (select «1|2» as n) select «*|a, b, c» from db.s.t",
        "select «CAST(a AS TEXT)|cast(a as text)» as n from db.s.t",
        "select a + 1 as n, b from db.s.t group by «1, 2|b, a + 1»",
        "select a from db.s.t where exists (select «*|1» from db.s.u)",
    ];
    assert_edits("postgres", &cases.map(|it| (it, "cosmetic")));
}

#[test]
fn each_column_is_judged_by_itself() {
    assert_edits(
        "postgres",
        &[
            (
                "select a«|, cast(b as text) as n, c::numeric(9, 2)» from db.s.t",
                "non-breaking +n +c",
            ),
            ("select a«|, max(c) as n» from db.s.t group by 1", "non-breaking +n"),
            ("select a«|, rank() over (order by b) as n» from db.s.t", "non-breaking +n"),
            ("select * from (select a«|, b» from db.s.t) x", "non-breaking +b"),
            ("select a«|, b» from db.s.t union all select a«|, k» from db.s.u", "non-breaking +b"),
            ("select «|sum(b) as n, »a from db.s.t group by «1|2»", "non-breaking +n"),
            ("select a«, b|» from db.s.t", "breaking -b"),
            ("select a, b + 1 as «x|y» from db.s.t", "breaking x>y"),
            ("select b + «1 as x|2 as y» from db.s.t", "breaking +y -x"),
            ("select a, b «+|-» c as n from db.s.t", "breaking ~n"),
            ("select a, «b|b::bigint as b» from db.s.t", "breaking :b ~b"),
            ("select «a, b|b, a» from db.s.t", "breaking"),
            ("select «a as x, b as y|b as x, a as y» from db.s.t", "breaking ~x ~y"),
            ("select '«a|A»' as n", "breaking ~n"),
            ("select a as «x|old_x, b::text as x» from db.s.t", "breaking +x x>old_x"),
            ("select a as «x|z», b::text as «y|x» from db.s.t", "breaking x>z y>x"),
            ("select a as x«|, a as y» from db.s.t", "non-breaking +y"),
            ("select xmlforest(«p|q») as n from (select a as «p|q» from db.s.t) x", "breaking ~n"),
            ("select 1 as one«|, own(a) as n» from db.s.t", "breaking +n rows"),
            ("select b«|, own(a) as n» from db.s.t", "non-breaking +n"),
            ("select «a::char(3)|a::text» as n from db.s.t", "breaking :n ~n"),
        ],
    );
}

#[test]
fn an_edit_that_keeps_the_same_sources_is_still_seen() {
    assert_edits(
        "duckdb",
        &[
            ("select «x|y».b from db.s.t x join db.s.t y on x.a = y.c", "breaking ~b"),
            (
                "select (select max(b) from db.s.t i where «i.a < t.a|t.a < i.a») as n from db.s.t",
                "breaking ~n",
            ),
            (
                "select n from «(select sum(b) over () as n, a from db.s.t) where a > 1|(select sum(b) over () as n from db.s.t where a > 1)»",
                "breaking ~n",
            ),
            (
                "select «coalesce(k, 0) as |»k from db.s.t left join (select a, «|coalesce(k, 0) as »k from db.s.u) using (a)",
                "breaking ~k",
            ),
            ("select list_reduce([a, b], (x, y) -> «x - y|y - x») as n from db.s.t", "breaking ~n"),
            ("select to_json(x) as n from (select a as «p|q» from db.s.t) x", "breaking ~n"),
            ("select * replace (b + «1|2» as b) from db.s.t", "breaking ~b"),
            ("select «x|a + b» * 2 as n from (select a, b, a + b as x from db.s.t)", "breaking ~n"),
            ("select j.«Key|key» as n from (select a::json as j from db.s.t)", "breaking ~n"),
            ("select x - «y|x» as n from (select random() as x, random() as y)", "breaking ~n"),
            (
                r#"select «"inner" - "outer"|"outer" - "inner"» as n from (select a "inner", b "outer" from db.s.t)"#,
                "breaking ~n",
            ),
            (
                "select «x|a + 1» as n from (select a, a + 1 as x from db.s.t group by rollup (a, a + 1))",
                "breaking ~n",
            ),
            (
                "select «x|y» as n from (select a x, a y from db.s.t) group by grouping sets ((x), (x, y))",
                "breaking ~n rows",
            ),
            (
                r#"select current_date as n from (select a«|, b as "current_date"» from db.s.t)"#,
                "breaking :n ~n",
            ),
            ("select «x|y».* from raw x join raw y on x.a = y.a + 1", "breaking rows"),
            ("select x from db.s.t, unnest([a, «1|2»]) as n(x)", "breaking ~x rows"),
            (
                "select sum(a) over w as n from db.s.t window w as (order by b «|desc»)",
                "breaking ~n rows",
            ),
        ],
    );
}

#[test]
fn what_decides_the_rows_is_breaking() {
    assert_edits(
        "duckdb",
        &[
            ("select a from db.s.t where b > «1|2»", "breaking rows"),
            ("select k from db.s.t «|left» join db.s.u using (a)", "breaking rows"),
            ("select k from db.s.t «|asof» join db.s.u on t.a >= u.a", "breaking rows"),
            ("select distinct a«|, b» from db.s.t", "breaking +b rows"),
            ("select a«|, b», count(*) as n from db.s.t group by all", "breaking +b rows"),
            ("select 1 as one«|, count(*) as n» from db.s.t", "breaking +n rows"),
            ("select a«|, unnest([1, 2]) as n» from db.s.t", "breaking +n rows"),
            ("select a«|, b» from db.s.t union select a«|, k» from db.s.u", "breaking +b rows"),
            ("select a from db.s.t except select a«| + 1» from db.s.u", "breaking rows"),
            ("select a from db.s.t order by a limit «1|2»", "breaking rows"),
            ("select count(*) as n from db.s.t group by «a|a, b»", "breaking rows"),
            ("select a, b from db.s.t group by rollup («a, b|b, a»)", "breaking rows"),
            ("select c from (select c, b + «1|2» as n from db.s.t) where n > 0", "breaking rows"),
            (
                "with recursive r as (select 1 as n union all select n + «1|2» from r where n < 9) select n from r",
                "breaking ~n rows",
            ),
        ],
    );
}

fn family(root: &str) -> Dbt {
    base()
        .and("m", root)
        .and("star", "select * from db.s.m")
        .and("of_a", "select a from db.s.m")
        .and("of_b", "select b * 2 as n from db.s.m")
        .and("by_n", "select 1 as one from db.s.of_b where n > 1")
        .and("counted", "select count(*) as n from db.s.by_n")
}

fn edited_family(sql: &str) -> Workspace {
    let [before, after] = sides(sql).map(|it| family(&it));
    before.beside(&after)
}

#[test]
fn only_what_touches_a_changed_column_is_rebuilt() {
    let answer = edited_family("select a, b«| + 1 as b» from db.s.t").json("diff old new");
    assert_eq!(names(&answer["rebuild"]), "by_n counted m of_b star");
    assert_eq!((text(&answer["selector"]), &answer["state_modified"]), ("m of_b+ star", &json!(6)));
    let answer = edited_family("select a, b«|, c» from db.s.t").json("diff old new");
    assert_eq!(changes(&answer), "m:non-breaking +c, star:non-breaking +c");
    assert_eq!(names(&answer["rebuild"]), "m star");
}

#[test]
fn a_renamed_column_is_the_same_column_below() {
    let [before, after] = ["b", "z"].map(|name| {
        let project = base()
            .and("m", &format!("select a, b as {name} from db.s.t"))
            .and("star", "select * from db.s.m");
        let reader = format!("select {name} as b from db.s.m");
        project.and("table", &reader).and("view", &reader).with(
            "view",
            "config.materialized",
            "view".into(),
        )
    });
    let answer = diff(&before, &after);
    assert_eq!(
        changes(&answer),
        "m:breaking b>z, star:breaking b>z, table:cosmetic, view:cosmetic"
    );
    assert_eq!(names(&answer["rebuild"]), "m star view");
}

#[test]
fn a_name_that_another_column_takes_over_gives_other_values_below() {
    let workspace = edited_family("select a, b«| as old_b, c as b» from db.s.t");
    workspace.succeed("ingest old");
    workspace.log(&[job("1", NOON, "select b from db.s.m")]);
    let answer = workspace.json("diff old new");
    assert_eq!(
        changes(&answer),
        "m:breaking +b b>old_b, of_b:breaking ~n, star:breaking +b b>old_b"
    );
    assert_eq!(names(&answer["rebuild"]), "by_n counted m of_b star");
    assert_eq!(text(&answer["users"][0]["effect"]), "values");
}

#[test]
fn a_table_is_rebuilt_when_the_values_of_its_key_change() {
    let [before, after] = sides("select a«| + 1 as a», b from db.s.t").map(|it| {
        let project = base().and("m", &it).and("kept", "select a, b from db.s.m");
        project
            .with("kept", "config.materialized", "incremental".into())
            .with("kept", "config.unique_key", "a".into())
            .and("of_b", "select b from db.s.kept")
    });
    assert_eq!(names(&diff(&before, &after)["rebuild"]), "kept m of_b");
}

#[test]
fn models_are_added_removed_and_renamed() {
    let [before, after] =
        [("old", "gone", "b"), ("new", "fresh", "c")].map(|(name, other, column)| {
            let project = base()
                .and(name, "select a from db.s.t")
                .and(other, &format!("select {column} from db.s.t"));
            project.and("child", &format!("select a from db.s.{name}"))
        });
    let answer = diff(&before, &after);
    assert_eq!(changes(&answer), "gone:removed, new:renamed, fresh:added, child:cosmetic");
    assert_eq!(
        (names(&answer["rebuild"]), text(&answer["models"][1]["from"])),
        ("fresh new".into(), "model.p.old")
    );
}

#[test]
fn another_target_is_cosmetic_and_another_source_is_not() {
    let project = |schema: &str, raw: &str| {
        let sql = format!("select x, 'db.{schema}.m' as origin from db.{raw}.r");
        let project =
            Dbt::new("p").source(&format!("{raw}.r")).model(&format!("{schema}.m"), &["r"], &sql);
        project.templated("m", "select x, '{{ this }}' as origin from {{ source('a', 'r') }}")
    };
    let answer = diff(&project("prod", "raw"), &project("dev", "raw"));
    assert_eq!((changes(&answer), names(&answer["rebuild"])), ("m:cosmetic".into(), "".into()));
    assert_eq!(names(&diff(&project("prod", "raw"), &project("prod", "other"))["rebuild"]), "m");
}

#[test]
fn settings_count_as_much_as_they_change() {
    let project = || {
        base().and("m", "select a from db.s.t").with(
            "m",
            "config.materialized",
            "incremental".into(),
        )
    };
    for (key, value, expected) in [
        ("description", "new", "m:metadata"),
        ("config.meta.owner", "risk", "m:metadata"),
        ("config.unique_key", "a", "m:breaking rows"),
        ("config.cluster_by", "a", "m:non-breaking"),
        ("config.materialized", "table", "m:non-breaking"),
        ("relation_name", "db.s.other", "m:breaking"),
    ] {
        assert_eq!(
            changes(&diff(&project(), &project().with("m", key, value.into()))),
            expected,
            "{key}"
        );
    }
}

#[test]
fn a_branch_that_one_side_did_not_compile_is_compared_in_the_template() {
    let project = |limit: &str, sign: &str, is_incremental: bool| {
        let branch = format!(" and a {sign} (select max(a) from db.s.m)");
        let template = format!(
            "select a from db.s.t where b > {{{{ var('b') }}}}{{% if is_incremental() %}}{branch}{{% endif %}}"
        );
        let sql = format!(
            "select a from db.s.t where b > {limit}{}",
            if is_incremental { &*branch } else { "" }
        );
        let project = base().and("m", &sql).templated("m", &template);
        project.with("m", "config.materialized", "incremental".into())
    };
    let unchanged = diff(&project("7", ">", true), &project("7", ">", false));
    assert_eq!(changes(&unchanged), "m:cosmetic", "{unchanged}");
    assert_eq!(
        changes(&diff(&project("7", ">", true), &project("8", ">", false))),
        "m:breaking rows"
    );
    assert_eq!(
        changes(&diff(&project("7", ">", false), &project("7", ">=", false))),
        "m:breaking rows"
    );
}

#[test]
fn what_cannot_be_read_is_rebuilt_on_any_change_above_it() {
    let [before, after] = sides("select a«|, b» from db.s.t").map(|it| {
        base().and("m", &it).and("python", "db.s.m").with("python", "language", "python".into())
    });
    assert_eq!(names(&diff(&before, &after)["rebuild"]), "m python");
}

#[test]
fn a_forward_only_change_is_not_backfilled() {
    let sql = "select a, b«| + 1 as b, c» from db.s.t";
    let by_flag = edited_family(sql).json("diff old new --forward-only m");
    let [before, after] =
        sides(sql).map(|it| family(&it).with("m", "meta.forward_only", true.into()));
    assert_eq!(by_flag, diff(&before, &after));
    assert_eq!(changes(&by_flag), "m:forward-only +c ~b, star:forward-only +c");
    assert_eq!(
        (names(&by_flag["rebuild"]), text(&by_flag["restate"])),
        ("".into(), "m of_b+ star")
    );
    assert_eq!(by_flag["history"][0]["columns"], json!(["b", "c"]));
}

#[test]
fn it_says_what_breaks_and_who_reads_it() {
    let workspace = edited_family("select a«, b|» from db.s.t");
    workspace.write("looker/m.model.lkml", "view: v { sql_table_name: s.m ;; dimension: b {} }");
    workspace.succeed("ingest old looker");
    workspace.log(&[job("1", NOON, "select b from db.s.m")]);
    for before in ["old", "latest", "1"] {
        let answer = workspace.json(&format!("diff {before} new"));
        assert_eq!(
            names(
                &answer["breaks"].as_array().unwrap().iter().map(|it| it["id"].clone()).collect()
            ),
            "of_b v"
        );
        assert_eq!(
            (text(&answer["users"][0]["user"]), text(&answer["users"][0]["effect"])),
            ("ann", "breaks")
        );
    }
    insta::assert_snapshot!(workspace.succeed("diff old new --format markdown").out);
    assert_eq!(workspace.run("diff old new --fail-on breaking").code, 1);
    assert_eq!(workspace.run("diff old old --fail-on breaking,cosmetic").code, 0);
}

#[test]
fn sides_that_cannot_be_compared_are_refused() {
    let workspace = base().beside(&base().on("snowflake"));
    assert!(
        workspace.refuse("diff old new").contains("different warehouses, postgres and snowflake")
    );
    assert!(workspace.refuse("diff old missing").contains("missing does not exist"));
    assert!(workspace.refuse("diff old 7").contains("no snapshot 7"));
}

#[test]
fn a_name_that_becomes_a_value_changes_the_data() {
    let [before, after] = sides("select a, b as «x|y» from db.s.t").map(|it| {
        base().on("duckdb").and("m", &it).and(
            "long",
            "select * from (unpivot db.s.m on columns(* exclude a) into name n value v)",
        )
    });
    assert_eq!(names(&diff(&before, &after)["rebuild"]), "long m");
}

#[test]
fn the_time_of_compiling_is_no_change_and_a_variable_is() {
    let project = |now: &str, since: &str| {
        let sql = format!("select '{now} 09:00:00.5+00:00' as at where current_date > '{since}'");
        base().and("m", &sql).templated(
            "m",
            "select '{{ run_started_at }}' as at where current_date > '{{ var('d') }}'",
        )
    };
    let before = project("2026-01-01", "2020-01-01");
    assert_eq!(changes(&diff(&before, &project("2026-01-02", "2020-01-01"))), "m:cosmetic");
    assert_eq!(changes(&diff(&before, &project("2026-01-02", "2024-01-01"))), "m:breaking rows");
}

#[test]
fn names_stay_text_on_the_page() {
    let workspace = edited_family(r#"select a, b«|, c as "<script>"» from db.s.t"#);
    let page = workspace.succeed("diff old new --format html").out;
    assert!(
        page.contains("Adds <code>&lt;script&gt;</code>") && !page.contains("<script"),
        "{page}"
    );
    assert!(page.contains("--select m star"), "{page}");
}

#[test]
fn a_model_that_builds_a_removed_one_s_table_is_that_model_renamed() {
    let project = |name: &str, value: u8| {
        Dbt::new(name).model("s.parent", &[], &format!("select {value} as a, 0 as b")).model(
            "s.child",
            &["parent"],
            "select a from db.s.parent",
        )
    };
    let answer = diff(&project("old", 1), &project("new", 2));
    assert_eq!(changes(&answer), "child:renamed, parent:renamed ~a");
    assert_eq!((names(&answer["rebuild"]), &answer["breaks"]), ("child parent".into(), &json!([])));
}

#[test]
fn a_removed_model_of_plain_sql_is_seen_though_its_table_is_still_read() {
    let workspace = Workspace::new();
    workspace.write("sql/b.sql", "create table m.b as select x from m.a");
    for sql in ["create table m.a as select 1 as x", ""] {
        workspace.write("sql/a.sql", sql).succeed("ingest sql --dialect postgres");
    }
    let answer = workspace.json("diff 1 2");
    assert!(changes(&answer).contains("a:removed"), "{answer}");
    assert_eq!(answer["breaks"][0]["id"], "table.m.b");
}

#[test]
fn an_edited_view_of_plain_sql_is_not_said_to_follow_its_parents() {
    let script = |factor| {
        format!("create table t (a int); create view sales as select a * {factor} as a from t;")
    };
    let workspace = Workspace::new();
    workspace.write("old/all.sql", script(1)).write("new/all.sql", script(2));
    let report = workspace.succeed("diff old new --dialect postgres").out;
    assert!(report.contains("sales") && !report.contains("with their parents"), "{report}");
}
