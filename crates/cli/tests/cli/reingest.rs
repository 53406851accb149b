//! An ingest that builds on the last gives the very files that a first one would.

use std::fs;

use serde_json::{Value, json};

use crate::workspace::{Dbt, Workspace, strings};

/// They are named after their content.
fn data_files(workspace: &Workspace, store: &str) -> Vec<String> {
    let commits = fs::read_dir(workspace.path(store).join("commits")).unwrap();
    let newest = commits.map(|it| it.unwrap().path()).max().unwrap();
    let commit: Value = serde_json::from_slice(&fs::read(newest).unwrap()).unwrap();
    let mut names = strings(&commit["files"], "name");
    // These three are of the store's past, which a first ingest has none of.
    names.retain(|it| {
        !["absences", "former_tables", "versions"].iter().any(|past| it.starts_with(past))
    });
    names
}

fn assert_each_is_as_if_new(versions: &[Dbt]) {
    let (workspace, mut earlier) = (Workspace::new(), Vec::new());
    for (number, version) in versions.iter().enumerate() {
        version.write(&workspace, "target");
        workspace.succeed("ingest target");
        workspace.succeed(&format!("ingest target --store new-{number}"));
        let files = data_files(&workspace, ".lineage");
        assert_eq!(files, data_files(&workspace, &format!("new-{number}")), "version {number}");
        assert_ne!(files, earlier, "version {number}");
        earlier = files;
    }
    assert!(workspace.path(".lineage/cache/resolved").metadata().unwrap().len() > 0);
}

fn shop(source_columns: &str, staging: &str) -> Dbt {
    Dbt::new("shop")
        .source("raw.orders")
        .columns("orders", source_columns)
        .model("s.staged", &["orders"], staging)
        .model("s.star", &["staged"], "select * from db.s.staged")
        .model("s.undeclared", &[], "select * from db.s.star, db.s.later")
        .model(
            "s.itself",
            &["star"],
            "select * from db.s.star where id > (select max(id) from db.s.itself)",
        )
}

#[test]
fn a_change_reaches_every_model_that_it_bears_on() {
    let (star, columns) = ("select * from db.raw.orders", "id total");
    let mut in_duckdb = shop(columns, star);
    in_duckdb.adapter = "duckdb";
    let mut with_branch = shop(columns, star);
    with_branch.nodes["model.shop.staged"]["raw_code"] =
        json!(format!("{star} {{% if is_incremental() %}} where total > 0 {{% endif %}}"));
    assert_each_is_as_if_new(&[
        shop(columns, star),
        shop(columns, "select *, 1 as added from db.raw.orders"),
        shop(columns, star),
        shop("id total tax", star),
        shop("id total=text tax", star),
        shop("id Total=text tax", star),
        with_branch,
        shop(columns, star).model("s.a_first", &[], "select 1 as id"),
        shop(columns, star).model("s.later", &[], "select 1 as found"),
        shop(columns, star).model("s.later", &[], "select * from db.s.undeclared"),
        shop(columns, "select ,"),
        in_duckdb,
    ]);
}

#[test]
fn a_template_is_rendered_again_when_anything_that_it_sees_has_changed() {
    const STAR: &str =
        "(it) %}{{ adapter.get_columns_in_relation(it) | map(attribute='name') | join(', ') }}";
    let project = |columns: &str, star: &str, staging: &str| {
        let template = "select {{ star(ref('staged')) }} from {{ ref('staged') }}";
        let later = "select id from {{ ref('staged') }} \
            {% if is_incremental() %} where total > 0 {% endif %}";
        Dbt::new("p")
            .source("raw.orders")
            .columns("orders", columns)
            .model("s.staged", &["orders"], staging)
            .with_macro("star", star)
            .parsed("listed", template)
            .compiled("compiled", template, "select id, total from db.s.staged")
            .parsed("later", later)
            .parsed("named", "select {{ 'to' ~ 'tal' }} from {{ ref('staged') }}")
            .parsed("of_unknown", "select id from {{ ref(['other'][0]) }}")
    };
    let (all, columns) = ("select * from db.raw.orders", "id total");
    assert_each_is_as_if_new(&[
        project(columns, STAR, all),
        project(columns, STAR, "select id, total from db.raw.orders"),
        project("id total tax", STAR, all),
        // Two models that are not edited now have an error, which is shown in their templates.
        project("id tax", STAR, all),
        project("id tax", STAR, "select id, tax from db.raw.orders"),
        project(columns, STAR, all),
        project(columns, "(it) %}id", all),
        project(columns, STAR, all).model("s.other", &[], "select 1 as id"),
        project(columns, STAR, all).columns("staged", "id"),
    ]);
}

#[test]
fn definitions_that_are_copied_from_the_last_file_are_the_right_ones() {
    let project = |numbers: std::ops::Range<u32>, edited: u32| {
        numbers.fold(Dbt::new("p"), |project, number| {
            let sql = format!("select {} as id", if number == edited { 0 } else { number });
            project.model(&format!("s.m{number}"), &[], &sql)
        })
    };
    assert_each_is_as_if_new(&[project(1..700, 0), project(1..700, 350), project(90..720, 5)]);
}

#[test]
fn a_damaged_cache_costs_nothing() {
    let workspace = Workspace::new();
    shop("id total", "select * from db.raw.orders").write(&workspace, "target");
    workspace.succeed("ingest target");
    let (files, cache) =
        (data_files(&workspace, ".lineage"), workspace.path(".lineage/cache/resolved"));
    let mut bytes = fs::read(&cache).unwrap();
    let at = bytes.windows(5).position(|it| it == b"total").unwrap();
    bytes[at] = b'T';
    fs::write(cache, bytes).unwrap();
    workspace.succeed("ingest target");
    assert_eq!(data_files(&workspace, ".lineage"), files);
}
