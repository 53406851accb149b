//! Which of Looker's projects a later ingest replaces.

use serde_json::json;

use super::ORDERS;
use crate::workspace::{Workspace, strings};

fn in_looker(workspace: &Workspace) -> String {
    let ids = strings(&workspace.json("export")["nodes"], "id");
    Vec::from_iter(ids.into_iter().filter(|it| !it.contains(".shop."))).join(" ")
}

#[test]
fn folders_of_one_name_are_one_project_only_if_they_share_their_files() {
    let workspace = Workspace::with_model(ORDERS);
    workspace
        .write("copy/p/m.model.lkml", format!("{ORDERS} explore: orders {{}}"))
        .succeed("ingest copy/p");
    assert_eq!(in_looker(&workspace), "explore.m.orders view.p.orders");
    for _ in 0..2 {
        workspace.write("other/p/v.view.lkml", ORDERS).succeed("ingest other/p");
        assert_eq!(in_looker(&workspace), "explore.m.orders view.other/p.orders view.p.orders");
    }
}

#[test]
fn a_folder_that_is_renamed_replaces_its_earlier_self() {
    let workspace = Workspace::with_model(ORDERS);
    std::fs::rename(workspace.path("p"), workspace.path("q")).unwrap();
    workspace.succeed("ingest q");
    assert_eq!(in_looker(&workspace), "view.q.orders");
}

#[test]
fn a_file_that_is_named_alone_joins_those_beside_it() {
    let workspace = Workspace::with_files(&[
        ("m.model.lkml", "include: \"/views/*\" explore: orders {}"),
        ("views/orders.view.lkml", ORDERS),
    ]);
    workspace.write(
        "p/views/orders.view.lkml",
        "view: orders { sql_table_name: s.report ;; dimension: x {} }",
    );
    workspace.succeed("ingest p/views/orders.view.lkml");
    assert_eq!(workspace.inputs("explore.m.orders"), "orders.x direct orders.x");
    for id in ["1", "2"] {
        let name = format!("exports/{id}.json");
        workspace
            .write(&name, json!({"id": id, "dashboard_elements": []}).to_string())
            .succeed(&format!("ingest {name}"));
    }
    assert_eq!(in_looker(&workspace), "dashboard.1 dashboard.2 explore.m.orders view.p.orders");
}
