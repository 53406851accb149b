//! Which effect each node gets.

use serde_json::json;

use super::base;
use crate::workspace::Dbt;

const DROP: &str = "-m t -c a";

#[test]
fn a_break_stops_the_change_and_a_star_carries_it_on() {
    let project = base()
        .and("named", "select a, b from db.s.t")
        .and("after_named", "select a from db.s.named")
        .and("star", "select * from db.s.t")
        .and("after_star", "select b from db.s.star where a > 0")
        .and("both", "select s.* from db.s.star as s, db.s.named")
        .and("dead", "with x as (select a from db.s.t) select b from db.s.t")
        .and("other", "select b, u.a from db.s.t, db.s.u");
    let expected = "after_named:blocked after_star:breaks both:reshaped dead:breaks named:breaks star:reshaped";
    assert_eq!(project.effects(DROP), expected);
    assert_eq!(project.effects("-m t+ -c A --rename z"), expected);
    assert_eq!(project.effects("-m u -c k"), "");
}

#[test]
fn what_inlines_a_broken_ephemeral_model_breaks() {
    let project = base()
        .and("e", "select a, b from db.s.t")
        .with("e", "config.materialized", "ephemeral".into())
        .and("child", "with __dbt__cte__e as (select a, b from db.s.t) select b from __dbt__cte__e")
        .and("last", "select b from db.s.child");
    assert_eq!(project.effects(DROP), "child:breaks e:breaks last:blocked");
    assert_eq!(project.effects("-m e -c a"), "");
}

#[test]
fn a_union_breaks_when_its_sides_no_longer_line_up() {
    let project = base()
        .and("narrower", "select * from db.s.t union all select 1, 2, 3")
        .and("alike", "select * from db.s.t union all select * from db.s.t")
        .and("shifted", "select *, 0 as z from db.s.t union all select 0, * from db.s.t");
    assert_eq!(project.effects("-m t -c b"), "alike:reshaped narrower:breaks shifted:breaks");
    assert_eq!(
        project.effects("-m t -c b --rename y"),
        "alike:reshaped narrower:reshaped shifted:reshaped"
    );
}

#[test]
fn a_name_that_finds_another_column_changes_data_in_silence() {
    let project = base()
        .and("outer_one", "select k from db.s.u where exists (select 1 from db.s.t where a = 1)")
        .and("counted", "select count(*) as n from db.s.outer_one")
        .and("natural_one", "select b from db.s.t natural join db.s.u")
        .and("document", "select to_jsonb(t) as j from db.s.t")
        .and("by_key", "select b from db.s.t where to_jsonb(t)->>'a' = '1'")
        .and("ambiguous", "select k from db.s.t, db.s.u");
    let silent =
        "by_key:rows counted:rows document:values natural_one:rows outer_one:rows!unchecked-type";
    assert_eq!(project.effects(DROP), silent);
    assert_eq!(project.effects("-m t -c a --rename z"), silent);
    assert!(project.effects("-m t -c c --rename k").starts_with("ambiguous:breaks"));
}

#[test]
fn changed_values_go_only_where_they_are_used() {
    let project = base()
        .and("copy", "select a, b from db.s.t")
        .and("sum", "select a + 1 as x from db.s.copy")
        .and("apart", "select b from db.s.copy")
        .and("filtered", "select b from db.s.t where a > 0")
        .and("below", "select b from db.s.filtered")
        .and("sorted", "select b from db.s.t order by a");
    assert_eq!(
        project.effects("-m t -c a --redefine"),
        "below:rows copy:values filtered:rows sum:values"
    );
    assert_eq!(
        project.effects("-m t -c a --retype bigint"),
        "below:rows copy:values filtered:rows!unchecked-type sum:values!unchecked-type"
    );
    assert_eq!(project.effects("-m copy --redefine"), "apart:values sum:values");
}

#[test]
fn a_struct_field_reaches_only_what_uses_that_field() {
    let project = Dbt::new("p")
        .on("bigquery")
        .source("s.t")
        .columns("t", "id s=STRUCT<x:INT64,y:INT64> items=ARRAY<STRUCT<p:INT64,q:INT64>>")
        .and("whole", "select s from db.s.t")
        .and("of_x", "select s.x from db.s.whole")
        .and("of_y", "select s.y from db.s.whole")
        .and("as_text", "select to_json_string(s) as j from db.s.t")
        .and("paired", "select s from db.s.t union all select struct(1, 2)")
        .and("packed", "select array_agg(struct(id, s.x as v)) as all_of from db.s.t")
        .and("unpacked", "select v from db.s.packed, unnest(all_of)")
        .and("of_q", "select q from db.s.t, unnest(items)");
    let workspace = project.checked_out(&[]);
    assert_eq!(
        workspace.effects("-m t -c s.x"),
        "as_text:values of_x:breaks packed:breaks paired:breaks unpacked:blocked whole:reshaped"
    );
    assert_eq!(workspace.effects("-m packed -c all_of.v"), "unpacked:breaks");
    assert_eq!(workspace.effects("-m t -c items.p --redefine"), "");
    assert_eq!(workspace.effects("-m t -c items.q"), "of_q:breaks");
    assert!(workspace.effects("-m t -c s --retype int64").contains("of_y:breaks"));
}

#[test]
fn a_table_with_no_schema_can_still_lose_a_column() {
    let project = Dbt::new("p")
        .source("s.t")
        .and("star", "select * from db.s.t")
        .and("named", "select a from db.s.star")
        .and("other", "select b from db.s.t");
    assert_eq!(project.effects(DROP), "named:breaks star:reshaped");
}

#[test]
fn dropping_a_model_breaks_all_that_name_it() {
    let project = base()
        .and("counted", "select count(*) as n from db.s.t")
        .and("last", "select n from db.s.counted")
        .model("s.declared", &["t"], "select 1 as one")
        .model("s.undeclared", &[], "select a from s.t");
    assert_eq!(
        project.effects("-m t"),
        "counted:breaks declared:breaks last:blocked undeclared:breaks"
    );
    // dbt's `+` would not reach a model that names the table without `ref`.
    let answer = project.checked_out(&[]).json("impact -m t --redefine");
    assert_eq!(answer["selector"], "t counted+ undeclared");
}

#[test]
fn what_cannot_be_read_is_unknown_and_so_is_all_below_it() {
    let workspace = base()
        .and("python", "db.s.t")
        .with("python", "language", "python".into())
        .and("below", "select x from db.s.python")
        .checked_out(&[]);
    assert_eq!(workspace.effects(DROP), "below:unknown python:unknown");
    let code = |flags: &str| workspace.run(&format!("impact {DROP} {flags}")).code;
    assert_eq!(
        ["", "--fail-on breaks", "--fail-on breaks,rows --allow-unknown"].map(code),
        [0, 1, 0]
    );
}

#[test]
fn jinja_that_may_compile_otherwise_is_a_caveat() {
    let workspace = base()
        .and("listed", "select a, b from db.s.t")
        .templated("listed", "select {{ star(ref('t')) }} from {{ ref('t') }}")
        .and("given", "select abs(a) as x from db.s.t")
        .templated("given", "select\n{{ size('a') }} as x from {{ ref('t') }}")
        .and("branch", "select b from db.s.t")
        .templated(
            "branch",
            "select b from {{ ref('t') }}\n{% if is_incremental() %}\nwhere a > 1{% endif %}",
        )
        .checked_out(&[]);
    assert_eq!(
        workspace.effects(DROP),
        "branch:unknown!uncompiled-branch given:breaks listed:breaks!macro-generated"
    );
    let line = |name| workspace.affected(DROP, name)["locations"][0]["line"].clone();
    assert_eq!([line("given"), line("branch")], [2, 3]);
}

#[test]
fn an_incremental_model_fails_by_its_on_schema_change() {
    for (setting, caveat) in [
        (json!(null), "!incremental-schema"),
        (json!("fail"), "!incremental-schema"),
        (json!("append_new_columns"), ""),
        (json!("sync_all_columns"), ""),
    ] {
        let config = json!({"materialized": "incremental", "on_schema_change": setting});
        let workspace =
            base().and("i", "select * from db.s.t").with("i", "config", config).checked_out(&[]);
        assert_eq!(workspace.effects(DROP), format!("i:reshaped{caveat}"));
        assert_eq!(
            workspace.run("impact -m t -c a --fail-on breaks").code,
            i32::from(!caveat.is_empty())
        );
    }
}

#[test]
fn a_model_may_need_its_own_column() {
    let project = base()
        .and("keyed", "select a, b, c from db.s.t where b > (select max(b) from db.s.keyed)")
        .with("keyed", "config.unique_key", "a".into())
        .and("promised", "select * from db.s.u")
        .with("promised", "config.contract.enforced", true.into())
        .and("indexed", "select * from db.s.u")
        .with("indexed", "config.indexes", json!([{"columns": ["k"]}]))
        .and("unique_rows", "select distinct a, b from db.s.t")
        .and("below", "select b from db.s.unique_rows");
    let workspace = project.checked_out(&[]);
    assert_eq!(
        ["a", "b", "c"].map(|it| workspace.effects(&format!("-m keyed -c {it}"))),
        ["keyed:breaks", "keyed:breaks", ""]
    );
    assert_eq!(
        workspace.effects("-m u -c k"),
        "indexed:reshaped!setting promised:reshaped!contract"
    );
    assert_eq!(workspace.effects("-m unique_rows -c a"), "below:rows");
}

#[test]
fn looker_breaks_field_by_field() {
    let model = "view: v { sql_table_name: s.t ;;\n dimension: a {}\n dimension: b {}\n\
        measure: total { type: sum sql: ${a} ;; } }\n\
        view: d { derived_table: { sql: select * from s.t ;; } dimension: c {} }\n explore: v {}";
    let board = |name, field| {
        format!(
            "- dashboard: {name}\n  elements:\n  - {{name: x, model: m, explore: v, fields: [v.{field}]}}\n"
        )
    };
    let boards = board("uses_it", "total") + &board("does_not", "b");
    let workspace = base()
        .checked_out(&[("looker/m.model.lkml", model), ("looker/b.dashboard.lookml", &boards)]);
    assert_eq!(
        workspace.effects(DROP),
        "dashboard.uses_it:breaks derived_table.d:reshaped explore.v:blocked view.v:breaks"
    );
    let view = workspace.affected(DROP, "view.v");
    assert_eq!(
        (&view["columns"], &view["locations"][0]["line"]),
        (&json!(["a", "total"]), &json!(2))
    );
    assert!(workspace.effects("-m t").starts_with("dashboard.does_not:breaks"));
    assert!(
        workspace.effects("-m t -c b --redefine").starts_with("dashboard.does_not:values derived")
    );
}

#[test]
fn a_wrong_question_is_refused_with_near_names() {
    let workspace = base().and("orders", "select a as amount, b from db.s.t").checked_out(&[]);
    for (arguments, hint) in [
        ("impact -m ordres", "`orders`"),
        ("impact -m orders -c amuont", "`amount`"),
        ("rename -m ordres -c b --to z", "`orders`"),
        ("rename -m orders -c amuont --to z", "`amount`"),
        ("impact -m orders --rename z", "-c"),
        ("impact -m orders -c b --rename AMOUNT", "already has"),
        ("impact -m orders -c b --drop --redefine", "cannot be used with"),
        ("impact -c b", "name a model"),
        ("rename -m t u -c a --to z", "one column"),
    ] {
        let message = workspace.refuse(arguments);
        assert!(message.contains(hint), "{arguments}: {message}");
    }
}
