//! `looker pull`, against a mock.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::ORDERS;
use super::mock::{Mock, SECRET};
use crate::workspace::{Run, Workspace, finish};

const FILE: &str = "looker-pull/looker.jsonl";

/// Five dashboards, of which the last has a merged query, and a Look.
fn instance() -> Mock {
    let query = |field| json!({"id": "8", "model": "m", "view": "orders", "fields": [field]});
    let tile = |id| {
        if id < 5 {
            json!({"title": "T", "query": query("orders.a")})
        } else {
            json!({"title": "T", "merge_result_id": "7"})
        }
    };
    let board = |id: u8| {
        (
            format!("/dashboards/{id}"),
            json!({"id": id.to_string(), "title": "D", "dashboard_elements": [tile(id)]}),
        )
    };
    let others = [
        ("/looks/6".into(), json!({"id": "6", "title": "L", "query": query("orders.b")})),
        ("/merge_queries/7".into(), json!({"id": "7", "source_queries": [{"query_id": "8"}]})),
        ("/queries/8".into(), query("orders.c")),
    ];
    Mock::start((1..=5).map(board).chain(others).collect())
}

fn ran(days_ago: i64, field: &str) -> Value {
    let time = Timestamp::now() - SignedDuration::from_hours(24 * days_ago);
    json!({
        "history.created_time": time.strftime("%Y-%m-%d %H:%M:%S").to_string(),
        "query.model": "m", "query.view": "orders",
        "query.filters": json!({field: format!("private {days_ago}")}).to_string(),
    })
}

fn pull_as(workspace: &Workspace, mock: &Mock, secret: &str, arguments: &str) -> Run {
    let mut command = workspace.command(".", &format!("looker pull {arguments}"));
    command.env("LOOKERSDK_BASE_URL", &mock.address).env("LOOKERSDK_CLIENT_ID", "id");
    let run = finish(command.env("LOOKERSDK_CLIENT_SECRET", secret), "");
    let all = format!("{run:?}{}", fs::read_to_string(workspace.path(FILE)).unwrap_or_default());
    assert!(["s3cret", "t0ken", "private"].iter().all(|it| !all.contains(it)), "{all}");
    run
}

fn pull(workspace: &Workspace, mock: &Mock) -> Value {
    let run = pull_as(workspace, mock, SECRET, "--format json");
    serde_json::from_str(&run.out).unwrap_or_else(|_| panic!("{run:?}"))
}

#[test]
fn a_pull_outlasts_paging_expiry_and_failures_and_can_be_ingested() {
    let (workspace, mock) =
        (Workspace::with_model(&format!("{ORDERS} explore: orders {{}}")), instance());
    mock.state().requests_for_a_token = 2;
    mock.state().failures =
        vec![("/login", 503), ("/dashboards/search", 429), ("/dashboards/2", 500), ("/looks/6", 0)];
    let summary = pull(&workspace, &mock);
    assert_eq!(
        json!([summary["dashboards"], summary["looks"], summary["skipped"]]),
        json!([5, 1, []])
    );
    assert!(mock.state().logins > 3 && mock.state().failures.is_empty());
    workspace.succeed("ingest looker-pull");
    assert_eq!(workspace.inputs("dashboard.5"), "orders.orders.c direct T");
    assert_eq!(workspace.inputs("look.6"), "orders.orders.b direct query");
}

#[test]
fn history_is_paged_cut_down_and_carried_over() {
    let (workspace, mock) = (Workspace::new(), instance());
    mock.state().history =
        (1..9).map(|day| ran(day, "orders.a")).chain([ran(80, "orders.b")]).collect();
    let first = pull(&workspace, &mock);
    mock.state().history = vec![ran(0, "orders.c")];
    let second = pull(&workspace, &mock);
    assert_eq!(json!([first["queries"], second["queries"]]), json!([2, 3]));
    assert_eq!(first["history_since"].as_str().unwrap(), second["history_since"]);
}

#[test]
fn what_the_user_may_not_see_is_a_warning() {
    let (workspace, mock) = (Workspace::new(), instance());
    mock.state().failures = vec![("/queries/run", 403), ("/dashboards/3", 404)];
    let run = pull_as(&workspace, &mock, SECRET, "-o elsewhere");
    assert_eq!(run.out, "Pulled 4 dashboards and 1 Look.\nNext: lineage ingest elsewhere\n");
    assert!(
        run.err.contains("/dashboards/3") && run.err.contains("see_system_activity"),
        "{run:?}"
    );
    workspace.succeed("ingest elsewhere");
    assert!(
        workspace.broken()["unknown"]
            .as_array()
            .unwrap()
            .iter()
            .any(|it| it["id"] == "dashboard.3")
    );
}

#[test]
fn a_failed_pull_leaves_the_last_one_whole() {
    let (workspace, mock) = (Workspace::new(), instance());
    pull(&workspace, &mock);
    let before = fs::read(workspace.path(FILE)).unwrap();
    for (secret, failures, cause) in [
        ("wrong", vec![], "refused the login"),
        (SECRET, vec![("/looks/6", 502); 6], "failed /looks/6 in 6 attempts"),
        (SECRET, vec![("/looks/6", 401); 2], "401 Unauthorized"),
        (SECRET, vec![("/queries/run", 403)], "would erase the history"),
        (SECRET, vec![("/looks/search", 200)], "with Looker's JSON"),
    ] {
        mock.state().failures = failures;
        let run = pull_as(&workspace, &mock, secret, "");
        assert!(
            run.code == 2 && run.err.contains(cause) && run.err.contains("unchanged"),
            "{run:?}"
        );
        assert_eq!(fs::read(workspace.path(FILE)).unwrap(), before);
        assert_eq!(fs::read_dir(workspace.path("looker-pull")).unwrap().count(), 1);
    }
    assert!(pull_as(&workspace, &mock, "", "").err.contains("LOOKERSDK_CLIENT_SECRET is not set"));
}

#[test]
fn a_formula_is_pulled_without_its_values_even_for_days_that_an_older_pull_has() {
    let (workspace, mock) = (Workspace::new(), instance());
    pull(&workspace, &mock);
    let read = || fs::read_to_string(workspace.path(FILE)).unwrap();
    workspace.write(FILE, read().replace("\"query.filter_expression\",", ""));
    let mut row = ran(30, "orders.a");
    row["query.filter_expression"] = r#"${orders.b} = "private" OR ${orders.c} > 1"#.into();
    mock.state().history = vec![row];
    pull(&workspace, &mock);
    assert!(
        read().contains(r#""query.filter_expression":"${orders.b} ${orders.c}""#),
        "{}",
        read()
    );
}

#[test]
fn a_private_authority_is_trusted_once_it_is_named() {
    let look = json!({"id": "6", "title": "L"});
    let (mock, authority) = Mock::over_tls(vec![("/looks/6".into(), look)]);
    let workspace = Workspace::of(&crate::logs::shop());
    workspace.write("ca.pem", authority).log(&[crate::logs::job(
        "1",
        crate::logs::NOON,
        "select 1",
    )]);
    let run = |arguments: &str, variable: &str, path: &str| {
        let mut command = workspace.command(".", arguments);
        command.env_remove("SSL_CERT_FILE").env_remove("SSL_CERT_DIR").env(variable, path);
        command.env("LOOKERSDK_BASE_URL", &mock.address).env("LOOKERSDK_CLIENT_ID", "id");
        finish(command.env("LOOKERSDK_CLIENT_SECRET", SECRET), "")
    };
    let hook = format!("stale --days 1 --webhook {}api/4.0/hook", mock.address);
    for command in ["looker pull", &hook] {
        let refused = run(command, "SSL_CERT_FILE", "misspelt.pem").err;
        let parts =
            ["in 1 attempt: its certificate is not trusted", "misspelt.pem", "set SSL_CERT_FILE"];
        assert!(parts.iter().all(|it| refused.contains(it)), "{refused}");
    }
    assert_eq!(mock.state().logins, 0);
    for (variable, path) in [("SSL_CERT_FILE", "ca.pem"), ("SSL_CERT_DIR", ".")] {
        let pulled = run("looker pull --format json", variable, path);
        assert!(pulled.out.contains(r#""looks": 1"#), "{pulled:?}");
    }
    // The mock wants a token, and could say so only over a trusted connection.
    assert!(run(&hook, "SSL_CERT_FILE", "ca.pem").err.contains("it answered 401"));
}
