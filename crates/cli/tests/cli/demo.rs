//! The bundled project, as a new user meets it.

use std::fs;

use crate::workspace::{Dbt, Workspace, finish, strings};

#[test]
fn every_model_is_resolved_and_every_suggestion_works() {
    let workspace = Workspace::new();
    let out = workspace.succeed("demo").out;
    assert!(
        out.contains("33 models: 33 resolved, 0 partial, 0 opaque. 0 errors, 0 warnings."),
        "{out}"
    );
    let suggestions: Vec<_> = out
        .lines()
        .filter_map(|line| line.trim().strip_prefix("lineage ")?.split('#').next())
        .collect();
    assert_eq!(suggestions.len(), 13);
    // The server never ends by itself, and has tests of its own.
    for arguments in suggestions.into_iter().filter(|it| !it.starts_with("serve")) {
        assert_eq!(
            workspace.run(arguments).code,
            i32::from(arguments.starts_with("broken")),
            "{arguments}"
        );
    }
    assert!(fs::read_to_string(workspace.path("email.svg")).unwrap().contains("email_hash"));
}

#[test]
fn a_column_is_traced_as_a_tree() {
    insta::assert_snapshot!(Workspace::with_demo().succeed("-m accounts+ -c account_id").out);
}

#[test]
fn a_field_stays_apart_from_its_siblings() {
    let edges = Workspace::with_demo().edges("-m +customer_overview -c CITY --follow direct");
    let expected = [
        "stg_users.address.city -direct-> users.address.city",
        "users.address.city -direct-> customer_overview.city",
        "users.city -direct-> stg_users.address.city",
    ];
    assert_eq!(edges, expected);
}

#[test]
fn edges_pass_through_an_ephemeral_model_and_loop_on_an_incremental_one() {
    let workspace = Workspace::with_demo();
    assert!(workspace.node("model.bank.int_due_payments")["relation"].is_null());
    let parents = workspace.edges("-m 1+loan_arrears");
    assert!(parents.contains(&"int_due_payments -direct-> loan_arrears".into()), "{parents:?}");
    assert!(!parents.iter().any(|edge| edge.starts_with("stg_loan_payments")), "{parents:?}");
    let uses = workspace.edges("-m transactions+1 -c loaded_at");
    assert!(uses.contains(&"transactions.loaded_at -auxiliary-> transactions".into()), "{uses:?}");
}

#[test]
fn the_export_has_the_warehouse_s_columns_in_order() {
    let workspace = Workspace::with_demo();
    let catalog = fs::read(workspace.path("lineage-demo/target/catalog.json")).unwrap();
    let catalog: serde_json::Value = serde_json::from_slice(&catalog).unwrap();
    let export = workspace.json("export");
    for (id, table) in catalog["nodes"].as_object().unwrap() {
        let mut columns: Vec<_> = table["columns"].as_object().unwrap().values().cloned().collect();
        columns.sort_by_key(|column| column["index"].as_u64());
        let node =
            export["nodes"].as_array().unwrap().iter().find(|node| node["id"] == *id).unwrap();
        assert_eq!(strings(&node["columns"], "name"), strings(&columns.into(), "name"), "{id}");
    }
}

#[test]
fn a_mistyped_name_suggests_the_nearest() {
    let workspace = Workspace::with_demo();
    assert!(workspace.refuse("-m users.address.city").contains("`-m users -c address.city`"));
    assert!(workspace.refuse("-m acounts+").contains("did you mean `accounts`?"));
    assert!(workspace.refuse("-m accounts -c acount_id").contains("did you mean `account_id`?"));
}

#[test]
fn a_file_s_ending_chooses_its_format() {
    let workspace = Workspace::with_demo();
    for (file, start) in
        [("a.json", "{"), ("a.CSV", "from"), ("a.dot", "digraph"), ("a.txt", "Upstream")]
    {
        assert_eq!(workspace.succeed(&format!("-m accounts -c account_id -o {file}")).out, "");
        let text = fs::read_to_string(workspace.path(file)).unwrap();
        assert!(text.starts_with(start) && !text.contains('\u{1b}'), "{file}: {text}");
    }
    assert!(workspace.refuse("-m accounts -o a.xlsx").contains("--format"));
    assert!(workspace.refuse("check --format svg").contains("use text or json"));
}

#[test]
fn without_graphviz_svg_is_still_drawn_and_png_says_what_to_install() {
    let workspace = Workspace::with_demo();
    let run = |format| {
        finish(
            workspace
                .command(".", &format!("-m accounts+ -c account_id --format {format}"))
                .env("PATH", ""),
            "",
        )
    };
    assert!(run("svg").out.contains("repayment_account_id"));
    let png = run("png");
    assert!(png.code == 2 && png.err.contains("install"), "{png:?}");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let workspace = Workspace::with_demo();
    for arguments in ["export --format json", "-m accounts+", "check"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = finish(workspace.command(".", arguments).stdout(writer), "");
        assert_eq!((run.code, run.err.as_str()), (0, ""), "{arguments}");
    }
}

#[test]
fn the_demo_keeps_edits_and_stays_out_of_a_real_store() {
    let workspace = Workspace::with_demo();
    workspace.write("lineage-demo/dbt_project.yml", "name: bank # edited").succeed("demo");
    assert!(
        fs::read_to_string(workspace.path("lineage-demo/dbt_project.yml"))
            .unwrap()
            .contains("edited")
    );

    let workspace = Workspace::new();
    Dbt::new("real").model("s.m", &[], "select 1 as one").write(&workspace, "work");
    workspace.succeed("ingest work");
    assert!(workspace.succeed("demo").out.contains("export LINEAGE_STORE=lineage-demo"));
    assert_eq!(workspace.json("check")["models"], 1);
    assert!(workspace.refuse("demo work").contains("holds other files"));
}

#[test]
fn its_own_folder_has_the_same_store() {
    let workspace = Workspace::with_demo();
    let inside =
        crate::workspace::finish(&mut workspace.command("lineage-demo/models", "usage"), "");
    assert_eq!(inside.out, workspace.succeed("usage").out);
}
