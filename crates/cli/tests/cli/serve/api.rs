//! Routes, parameters, errors and pages.

use std::io::Read;

use serde_json::{Value, json};

use super::Server;
use crate::logs::shop;
use crate::workspace::{Dbt, Workspace};

#[test]
fn each_route_answers_as_its_command_does() {
    let workspace = Workspace::with_demo();
    workspace.succeed("ingest lineage-demo/target");
    let server = Server::start(&workspace, "");
    for (route, command) in [
        (
            "lineage?model=accounts%2B&column=account_id&follow=rows",
            "-m accounts+ -c account_id --follow rows",
        ),
        (
            "lineage?model=users&model=cards&exclude=loans&at=1",
            "-m users cards --exclude loans --at 1",
        ),
        ("impact?model=users&column=email&rename=mail", "impact -m users -c email --rename mail"),
        ("impact?model=loans&redefine=true&drop=false", "impact -m loans --redefine"),
        (
            "usage?model=accounts&days=28&as_of=2025-06-01",
            "usage -m accounts --days 28 --as-of 2025-06-01",
        ),
        ("stale?keep=users.*&ignore-user=looker*", "stale --keep users.* --ignore-user looker*"),
        ("stale?why&model=users&column=email", "stale --why -m users -c email"),
        ("broken", "broken"),
        ("diff?before=1&after=2", "diff 1 2"),
        ("search?q=acount+bal&limit=3", "search acount bal --limit 3"),
        ("check", "check"),
        ("snapshots", "snapshots"),
    ] {
        let (reply, run) = (
            server.get(&format!("/api/v1/{route}")),
            workspace.run(&format!("{command} --format json")),
        );
        assert_eq!(
            (reply.json(), reply.header("lineage-findings")),
            (serde_json::from_str(&run.out).unwrap(), &*(run.code == 1).to_string()),
            "{route}"
        );
    }
    for (route, command) in [
        ("stale?format=csv", "stale --format csv"),
        ("lineage?model=users&format=text", "-m users"),
    ] {
        assert_eq!(server.get(&format!("/api/v1/{route}")).text(), workspace.succeed(command).out);
    }
    let node = server.json("nodes/model.bank.users");
    for (key, value) in workspace.node("model.bank.users").as_object().unwrap() {
        assert_eq!(node[key], *value, "{key}");
    }
}

#[test]
fn each_use_has_its_place_in_the_code() {
    let workspace = Workspace::with_demo();
    let server = Server::start(&workspace, "");
    let marked = |id: &str, column: &str| {
        let detail = &server.json(&format!("nodes/{id}"))["detail"];
        let used = detail["uses"].as_array().unwrap().iter().find(|it| it["to"] == column).unwrap();
        let [start, end] = [0, 1].map(|at| used["span"][at].as_u64().unwrap() as usize);
        detail["code"]["text"].as_str().unwrap()[start..end].to_owned()
    };
    assert_eq!(marked("model.bank.users", "email_hash"), "md5(email)");
    assert_eq!(marked("view.bank.daily_balances", "account_id"), "${TABLE}.account_id");
}

#[test]
fn a_bad_parameter_is_a_400_and_an_unknown_name_a_404() {
    let workspace = Workspace::of(&shop());
    let server = Server::start(&workspace, "");
    for route in [
        "lineage",
        "lineage?model=",
        "lineage?model=orders&follow=far",
        "lineage?model=%2B",
        "lineage?model=orders&format=sql",
        "usage?days=0",
        "usage?as-of=never",
        "check?strict=perhaps",
        "check?limit=0",
        "check?limit=10001",
        "check?offset=-1",
        "check?at=/etc",
        "stale?why",
        "stale?format=csv&limit=1",
        "search?limit=x",
        "diff",
        "diff?before=../x",
        "nodes/%ff",
        "impact?model=orders&drop&redefine",
        "impact?model=orders&rename=z",
        // None may name a path or a URL.
        "stale?webhook=x",
        "impact?model=orders&project-dir=.",
        "check?store=x",
        "check?output=x",
    ] {
        assert_eq!(server.refusal(route).0, "400 bad-parameter", "{route}");
    }
    for (route, suggestion) in [
        ("lineage?model=ordres", json!("orders")),
        ("impact?model=report&column=xx", json!("x")),
        ("nodes/model.shop.order", json!("model.shop.orders")),
        ("nodes/reprot", json!("model.shop.report")),
        ("check?at=7", Value::Null),
    ] {
        let (code, error) = server.refusal(route);
        assert_eq!(
            (&*code, &error["suggestions"][0]),
            ("404 unknown-name", &suggestion),
            "{route}"
        );
    }
    assert_eq!(server.refusal("serach").1["suggestions"][0], "/api/v1/search");
    assert_eq!(server.refusal("stale").0, "409 missing-input");
    assert_eq!(server.json("search?q=%22%ff%00(--help")["hits"], json!([]));
}

#[test]
fn long_lists_come_in_pages() {
    let items = Vec::from_iter((0..10_050).map(|it| format!("a as c{it}"))).join(", ");
    let project = Dbt::new("p").source("s.t").columns("t", "a").model(
        "s.m",
        &["t"],
        &format!("select {items} from db.s.t"),
    );
    let workspace = Workspace::of(&project);
    let server = Server::start(&workspace, "");
    let page = |paging: &str| server.json(&format!("lineage?model=t%2B&column=a{paging}"));
    let (first, last) = (page(""), page("&offset=10000"));
    assert_eq!(
        first["page"],
        json!({"offset": 0, "limit": 10_000, "next_offset": 10_000, "totals": {"edges": 10_050, "nodes": 2}})
    );
    assert_eq!(last["page"]["next_offset"], Value::Null);
    let edges = [&first, &last].map(|it| it["edges"].as_array().unwrap().clone()).concat();
    assert!(Value::from(edges) == workspace.json("-m t+ -c a")["edges"]);
    assert_eq!(page("&limit=1&offset=1")["nodes"][0]["id"], "model.p.m");
}

#[test]
fn the_canvas_says_how_much_it_leaves_out() {
    let hub = Dbt::new("p").model("s.hub", &[], "select 1 as a");
    let project = (0..230)
        .fold(hub, |it, at| it.model(&format!("s.m{at}"), &["hub"], "select a from db.s.hub"));
    let workspace = Workspace::of(&project);
    let canvas = Server::start(&workspace, "").json("canvas?model=hub%2B&column=a");
    let length = |key: &str| canvas[key].as_array().unwrap().len();
    assert_eq!((length("cards"), length("edges"), &canvas["left_out"]), (200, 199, &json!(31)));
}

#[test]
fn answers_are_compressed_and_counted() {
    let workspace = Workspace::of(&shop());
    let server = Server::start(&workspace, "");
    let path = "/api/v1/nodes/model.shop.orders";
    let (packed, mut text) =
        (server.send(&format!("GET {path} HTTP/1.0\nAccept-Encoding: gzip")), String::new());
    flate2::read::GzDecoder::new(&packed.body[..]).read_to_string(&mut text).unwrap();
    assert_eq!((packed.header("content-encoding"), &*text), ("gzip", server.get(path).text()));
    server.get("/nowhere");
    let metrics = server.get("/metrics");
    for line in [
        r#"lineage_http_requests_total{route="/api/v1/nodes/{*id}",status="200"} 2"#,
        r#"lineage_http_requests_total{route="other",status="404"} 1"#,
        r#"lineage_models{status="resolved"} 2"#,
        "lineage_snapshot 1",
    ] {
        assert!(metrics.text().lines().any(|it| it == line), "{line}\n{}", metrics.text());
    }
}

/// The explorer's types are made from the copy.
#[test]
fn the_docs_have_the_openapi_document_that_is_served() {
    let workspace = Workspace::of(&shop());
    let served = Server::start(&workspace, "").get("/api/openapi.json");
    let copy = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/openapi.json");
    if std::env::var("INSTA_UPDATE").is_ok_and(|it| it == "always") {
        std::fs::write(copy, &served.body).unwrap();
    }
    assert!(std::fs::read(copy).unwrap() == served.body, "run `INSTA_UPDATE=always make test`");
    let document = served.json();
    for reference in served.text().split("\"$ref\": \"#").skip(1) {
        assert!(document.pointer(reference.split('"').next().unwrap()).is_some());
    }
}
