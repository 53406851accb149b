//! What is reached when a JSON key or some rows stop arriving, and where a new type fails.

use serde_json::json;

use crate::logs::{NOON, job};
use crate::workspace::{Workspace, strings};

/// `events` has `payload` of this type. Each model is `NAME: QUERY`.
fn project(dialect: &str, ty: &str, models: &[&str]) -> Workspace {
    let (workspace, table) =
        (Workspace::new(), format!("create table events (id int, name string, payload {ty});"));
    let models = models.iter().map(|it| format!("create table {};", it.replacen(':', " as", 1)));
    workspace.write(
        "p.sql",
        table.replace("string", if dialect == "bigquery" { "string" } else { "varchar" })
            + &models.collect::<String>(),
    );
    workspace.succeed(&format!("ingest p.sql --dialect {dialect} --strict"));
    workspace
}

#[test]
fn a_key_is_read_in_each_dialects_syntax() {
    let forms: [(&str, &str, &[&str]); 8] = [
        (
            "postgres",
            "jsonb",
            &[
                "payload->'a'->>'KEY'",
                "payload #>> '{a,KEY}'",
                "payload['a']['KEY']",
                "jsonb_extract_path_text(payload, 'a', 'KEY')",
                "payload->'a' ? 'KEY'",
                "jsonb_path_query_first(payload, '$.a.KEY')",
            ],
        ),
        (
            "duckdb",
            "json",
            &[
                "payload->'a'->>'KEY'",
                "payload->>'$.a.KEY'",
                "json_extract_string(payload, '$.a.KEY')",
                "payload.a.KEY",
                "payload['a']['KEY']",
            ],
        ),
        (
            "bigquery",
            "json",
            &[
                "json_value(payload, '$.a.KEY')",
                "string(payload.a.KEY)",
                "json_query(payload['a'], '$[\"KEY\"]')",
                "json_extract_scalar(payload, '$.a[0].KEY')",
            ],
        ),
        (
            "snowflake",
            "variant",
            &[
                "payload:a.KEY::string",
                "payload['a']['KEY']",
                "get_path(payload, 'a.KEY')",
                "get(payload:a, 'KEY')",
                "payload:\"a\":KEY",
            ],
        ),
        (
            "redshift",
            "super",
            &[
                "events.payload.a.KEY",
                "json_extract_path_text(json_serialize(payload), 'a', 'KEY')",
            ],
        ),
        (
            "databricks",
            "string",
            &[
                "payload:a.KEY",
                "get_json_object(payload, '$.a.KEY')",
                "variant_get(parse_json(payload), '$.a.KEY', 'int')",
            ],
        ),
        (
            "trino",
            "json",
            &["json_extract_scalar(payload, '$.a.KEY')", "json_value(payload, 'lax $.a.KEY')"],
        ),
        (
            "trino",
            "map(varchar, map(varchar, varchar))",
            &["payload['a']['KEY']", "element_at(payload['a'], 'KEY')"],
        ),
    ];
    for (dialect, ty, reads) in forms {
        let model = |at, read: &str, key| {
            format!("{key}{at}: select {} as x from events", read.replace("KEY", key))
        };
        let models = Vec::from_iter(
            reads
                .iter()
                .enumerate()
                .flat_map(|(at, it)| ["plan", "other"].map(|key| model(at, it, key))),
        );
        let workspace = project(dialect, ty, &Vec::from_iter(models.iter().map(String::as_str)));
        let expected =
            Vec::from_iter((0..reads.len()).map(|at| format!("plan{at}:values"))).join(" ");
        assert_eq!(
            workspace.effects("-m events -c payload.a.plan").to_lowercase(),
            expected,
            "{dialect}"
        );
    }
}

const KEYED: [&str; 7] = [
    "staged: select id, payload->'user' as person, payload as raw from events",
    "plans: select person->>'plan' as plan from staged",
    "paid: select id from staged where raw->'user'->>'plan' = 'pro'",
    "names: select person->>'name' as name from staged where person is not null",
    "sizes: select length(raw::text) as size from staged",
    "computed: select payload->>name as any_key from events",
    "below: select upper(name) as name from names",
];

#[test]
fn a_key_is_followed_through_its_parents_and_whatever_takes_the_whole_may_read_it() {
    let workspace = project("postgres", "jsonb", &KEYED);
    let expected = "computed:values paid:rows plans:values sizes:values staged:values";
    assert_eq!(workspace.effects("-m events -c payload.user.plan"), expected);
    assert_eq!(workspace.effects("-m events -c payload->'user'->>'plan' --rename tier"), expected);
    let answer = workspace.json("impact -m events -c payload.user.plan");
    assert_eq!(answer["subjects"][0]["column"], "payload.user.plan");
    assert!(answer["notes"].to_string().contains("change silently"));
    assert_eq!(
        workspace.affected("-m events -c payload.user.plan", "staged")["columns"],
        json!(["person", "raw"])
    );
    assert!(
        workspace.edges("-m events+ -c payload.user.plan").iter().all(|it| !it.contains("names."))
    );
    assert_eq!(
        workspace.json("show -m plans -c plan")["sources"][0]["column"],
        "payload.user.plan"
    );
    assert!(workspace.succeed("search user.plan").out.contains("payload.user.plan"));
    assert!(workspace.succeed("search pro").out.contains("paid"));
    assert!(
        workspace.refuse("rename -m events -c payload.user --to who").contains("is a JSON key")
    );
}

#[test]
fn a_key_that_no_sql_names_is_told_with_those_that_are() {
    let named =
        project("postgres", "jsonb", &["plans: select payload->>'plan' as plan from events"]);
    assert!(named.refuse("impact -m events -c payload.plna").contains("it names `plan`"));
    assert!(named.refuse("impact -m events -c id.plan").contains("field of `id`"));
    let whole = project("postgres", "jsonb", &KEYED).json("impact -m events -c payload.plna");
    assert!(whole["notes"][0].as_str().unwrap().contains("`user.plan`"));
    assert_eq!(strings(&whole["affected"], "name").len(), 3);
}

#[test]
fn only_the_logged_queries_that_may_read_a_key_count() {
    let workspace = Workspace::new();
    workspace
        .write("p.sql", "create table db.s.events (payload json);")
        .succeed("ingest p.sql --dialect bigquery");
    let read = |id, sql: &str| job(id, NOON, &format!("select {sql} from db.s.events"));
    workspace.log(&[
        read("1", "json_value(payload, '$.plan')"),
        read("2", "payload.other"),
        read("3", "to_json_string(payload)"),
    ]);
    let row = &workspace.json("usage -m events -c payload.plan")["columns"][0];
    assert_eq!((&row["reads"], &row["unknown_reads"]), (&json!(1), &json!(1)));
    assert_eq!(workspace.json("impact -m events -c payload.plan")["users"][0]["reads"], 2);
}

#[test]
fn a_subscript_on_a_struct_is_its_field() {
    let workspace = project(
        "duckdb",
        "struct(a int, b int)",
        &[
            "of_a: select payload['a'] as x from events",
            "of_b: select payload['b'] as x from events",
        ],
    );
    assert_eq!(workspace.effects("-m events -c payload.a"), "of_a:breaks");
}

#[test]
fn rows_reach_only_the_models_whose_filters_may_let_them_in() {
    let spared = [
        "select id from staged where kind = 'signup'",
        "select id from staged where kind <> 'upgrade' and id > 0",
        "select id from staged where not (kind in ('upgrade', 'view') or id = 1)",
        "with s as (select * from staged) select count(*) as n from s where kind in ('a', 'b')",
        "select kind from staged group by 1 having kind = 'signup'",
        "select a.id from staged a join events b on a.id = b.id and b.name = 'x' where a.kind = 'y'",
        "select u.id from (select 1 as id) u left join staged s on s.kind = 'signup'",
        "select id from (select id, kind from staged union all select 1, 'x') u where kind = 'x'",
        "select rank() over (order by id) as n from staged where kind = 'signup'",
    ];
    let reached = [
        "select id from staged where kind = 'upgrade'",
        "select id from staged where kind = 'signup' or id = 1",
        "select id from staged where kind = 'UPGRADE'",
        "select id from staged where lower(kind) = 'signup'",
        "select id from (select id, lower(kind) as kind from staged) s where kind = 'signup'",
        "select n from (select kind, count(*) over () as n from staged) s where kind = 'signup'",
        "select id from (select * from staged limit 5) s where kind = 'signup'",
        "select id from staged where kind = 'signup' and id in (select id from events)",
        "select a.id from staged a join staged b using (id) where a.kind = 'signup'",
        "select s.id from staged s left join (select 1 as id) u on s.kind = 'signup'",
        "select u.id from (select 1 as id) u left join staged s using (id) where s.kind = 'signup' or s.kind is null",
    ];
    let named = |start: &str, all: &[&str]| {
        Vec::from_iter(all.iter().enumerate().map(|(at, it)| format!("{start}{at:02}: {it}")))
    };
    let others = ["staged: select id, name as kind from events", "after: select * from spared00"]
        .map(String::from);
    let models = [&others[..], &named("spared", &spared), &named("reached", &reached)].concat();
    let workspace =
        project("postgres", "jsonb", &Vec::from_iter(models.iter().map(String::as_str)));
    let question = "-m events --rows name='upgrade'";
    let expected = (0..reached.len()).map(|at| format!("reached{at:02}:rows ")).collect::<String>();
    assert_eq!(workspace.effects(question), expected + "staged:rows");
    assert_eq!(
        workspace.affected(question, "reached00")["reason"],
        "its filter `kind = 'upgrade'` lets those rows in"
    );
    assert_eq!(
        workspace.json(&format!("impact {question}"))["excluded"][0]["filters"],
        json!(["kind = 'signup'"])
    );
    assert!(
        workspace.effects("-m events --rows name/**/in('upgrade','signup')").contains("after:rows")
    );
}

#[test]
fn a_predicate_that_cannot_be_read_is_refused_with_the_forms_that_can() {
    let workspace = project("postgres", "jsonb", &[]);
    for predicate in
        ["name>'a'", "name=", "lower(name)='a'", "name='a';drop", "name=id", "name<>'a'"]
    {
        assert!(
            workspace
                .refuse(&format!("impact -m events --rows {predicate}"))
                .contains("`column in (value, …)`"),
            "{predicate}"
        );
    }
    assert!(workspace.refuse("impact -m events --rows nmae='a'").contains("did you mean `name`"));
}

#[test]
fn a_new_type_is_checked_and_breaks_where_the_warehouse_would_refuse_it() {
    let models = [
        "copy: select name from events",
        "opened: select 1 as n from copy where name = 'open'",
        "after: select n from opened",
        "lowered: select lower(name) as n from copy",
    ];
    let workspace = project("postgres", "jsonb", &models);
    assert_eq!(
        workspace.effects("-m events -c name --retype integer"),
        "after:blocked copy:values lowered:breaks opened:breaks"
    );
    assert_eq!(
        workspace.affected("-m events -c name --retype integer", "opened")["reason"],
        "`name = 'open'` would fail, because 'open' is not an integer"
    );
    assert!(
        project("snowflake", "variant", &models)
            .effects("-m events -c name --retype number")
            .contains("LOWERED:values")
    );
    assert!(
        workspace
            .refuse("impact -m events -c name --retype intger")
            .contains("PostgreSQL has no type `intger`; the nearest is `integer`")
    );
    for ty in ["int64", "string[]"] {
        workspace.refuse(&format!("impact -m events -c name --retype {ty}"));
    }
    for ty in ["varchar(9)[]", "shop.mood", "TIMESTAMPTZ"] {
        workspace.succeed(&format!("impact -m events -c name --retype {ty}"));
    }
}

#[test]
fn a_row_that_a_join_picks_by_its_place_or_a_value_that_is_spelled_otherwise_is_not_excluded() {
    let models = [
        "nearest: select e.id from (select 3 as id) u asof join events e on u.id >= e.id where e.name = 'login'",
        "placed: select e.id from (select 3 as id) u positional join events e where e.name = 'login'",
        "dated: select id from events where name = 'Jan 1 2020'",
        "other: select id from events where name = 'step 1'",
    ];
    let workspace = project("duckdb", "json", &models);
    let answer = workspace.json("impact -m events --rows name='2020-01-01'");
    assert_eq!(strings(&answer["excluded"], "name"), ["other"]);
    let slip = workspace.succeed("impact -m events --rows name='logn'").out;
    assert!(slip.contains("No model filters on 'logn'. Did you mean 'login'?"), "{slip}");
}
