//! The `[schedule]` of `lineage.toml`. A sixth field of cron is for seconds.

use std::net::TcpListener;

use serde_json::Value;

use super::Server;
use crate::logs::{NOON, job, lines, shop};
use crate::stale_report::server as webhook;
use crate::workspace::Workspace;

fn scheduled(more: &str) -> Workspace {
    let workspace = Workspace::new();
    shop().write(&workspace, "target");
    workspace.write("logs/a.jsonl", lines(&[job("1", NOON, "select x from db.s.report")]));
    let settings = "inputs = ['target', 'logs']\ndays = 1\n[schedule]";
    workspace.write("lineage.toml", format!("{settings}\n{more}")).ask_as_of("2026-03-01");
    workspace
}

#[test]
fn a_run_ingests_writes_the_report_and_calls_the_webhook() {
    let (address, hook) = webhook(&[200]);
    let workspace =
        scheduled(&format!("cron = '* * * * * *'\nreport = 'out/stale.md'\nwebhook = '{address}'"));
    let server = Server::start(&workspace, "");
    let status = server.status_once(|it| it["schedule"]["last_success"].is_string());
    assert!(
        status["snapshot"].as_u64() > Some(1) && !status.to_string().contains("SECRET"),
        "{status}"
    );
    assert!(hook.join().unwrap()[0]["text"].as_str().unwrap().contains("columns are unused"));
    assert!(
        std::fs::read_to_string(workspace.path("out/stale.md")).unwrap().contains("`report.y`")
    );
}

#[test]
fn a_run_writes_the_patch_beside_the_report() {
    let workspace = scheduled("cron = '* * * * * *'\npatch = 'out/stale.patch'");
    for node in shop().nodes.values() {
        workspace.write(
            node["original_file_path"].as_str().unwrap(),
            node["raw_code"].as_str().unwrap(),
        );
    }
    Server::start(&workspace, "").status_once(|it| it["schedule"]["last_success"].is_string());
    let patch = std::fs::read_to_string(workspace.path("out/stale.patch")).unwrap();
    assert!(patch.contains("--- a/models/report.sql"), "{patch}");
}

#[test]
fn the_report_has_the_server_s_window_and_names_no_one_if_it_does_not() {
    let workspace = scheduled("cron = '* * * * * *'\nreport = 'stale.json'");
    workspace.write(
        "logs/b.jsonl",
        lines(&[job("2", "2026-02-01T12:00:00Z", "select y from db.s.report")]),
    );
    let mut server = Server::start(&workspace, "--days 2 --anonymize-users");
    server.status_once(|it| {
        it["schedule"]["last_success"].is_string() && it["schedule"]["is_running"] == false
    });
    assert_eq!(server.json("usage")["window"]["days"], 2);
    let report = std::fs::read_to_string(workspace.path("stale.json")).unwrap();
    assert!(
        report.contains(r#""days": 2"#) && report.contains(r#""last_reader": "user-"#),
        "{report}"
    );
    assert_eq!(server.terminate(), Some(0));
}

#[test]
fn a_failed_run_keeps_the_snapshot_and_shows_until_one_succeeds() {
    let workspace = scheduled("cron = '* * * * * *'");
    workspace.succeed("ingest");
    workspace.write("target/manifest.json", "{");
    let server = Server::start(&workspace, "");
    let status = server.status_once(|it| it["schedule"]["error"].is_string());
    let error = status["schedule"]["error"].as_str().unwrap();
    assert!(error.starts_with("the ingest failed") && error.contains("manifest.json"), "{error}");
    assert_eq!([&status["snapshot"], &server.json("check")["models"]], [1, 2]);
    assert!(server.get("/metrics").text().contains("lineage_schedule_last_run_failed 1"));
    shop().write(&workspace, "target");
    server.status_once(|it| it["schedule"]["error"].is_null() && it["snapshot"] != 1);
    assert!(workspace.path("stale.html").is_file());
}

#[test]
fn no_run_starts_during_another_and_sigterm_ends_it() {
    let hook = TcpListener::bind("127.0.0.1:0").unwrap();
    let workspace = scheduled(&format!(
        "cron = '* * * * * *'\nwebhook = 'http://{}/'",
        hook.local_addr().unwrap()
    ));
    let mut server = Server::start(&workspace, "");
    let (mut call, _) = hook.accept().unwrap();
    // Two more of its times pass while the webhook says nothing.
    std::thread::sleep(std::time::Duration::from_millis(2500));
    assert_eq!(workspace.json("snapshots")["snapshots"].as_array().unwrap().len(), 2);
    assert_eq!(server.json("status")["schedule"]["is_running"], true);
    assert_eq!(server.terminate(), Some(0));
    // The call ends only if the process that made it has.
    std::io::copy(&mut call, &mut std::io::sink()).unwrap();
}

#[test]
fn a_wrong_schedule_is_refused_at_the_start() {
    for (settings, expected) in [
        ("cron = 'daily'", "`daily` is not a cron expression"),
        ("cron = '0 0 30 2 *'", "it never matches a date"),
        ("cron = '0 6 * * *'\ntimezone = 'Mars/Olympus'", "not a time zone"),
        ("cron = '0 6 * * *'\nreport = 'stale.png'", "has no png format"),
        ("cron = '0 6 * * *'\nwebhook = 'SECRET'", "https://"),
        ("cron = '0 6 * * *'\nretention = 'long'", "a number of days, true or false"),
        ("crone = '0 6 * * *'", "unknown field `crone`"),
    ] {
        let message = scheduled(settings).refuse("serve --port 0");
        assert!(message.contains(expected) && message.contains("lineage.toml"), "{message}");
    }
}

/// Three snapshots of one month, long ago. `is_new` says whether this release began the store.
fn with_old_snapshots(settings: &str, is_new: bool) -> Workspace {
    let workspace = scheduled(&format!("cron = '* * * * * *'\n{settings}"));
    for id in 1..=3 {
        workspace.write(
            &format!("logs/{id}.jsonl"),
            lines(&[job(&format!("j{id}"), NOON, "select x from db.s.report")]),
        );
        workspace.succeed("ingest");
        let name = format!(".lineage/commits/00000{id}.json");
        let mut commit: Value =
            serde_json::from_slice(&std::fs::read(workspace.path(&name)).unwrap()).unwrap();
        commit["created"] = format!("2026-03-0{}T00:00:00Z", id + 1).into();
        let members = commit.as_object_mut().unwrap();
        members.retain(|key, _| key != "checksum" && (is_new || key != "thins_by_default"));
        let text = format!("{commit:#}");
        let body = text.strip_suffix("\n}").unwrap();
        let checksum = xxhash_rust::xxh3::xxh3_64(body.as_bytes());
        workspace.write(&name, format!("{body},\n  \"checksum\": \"{checksum:016x}\"\n}}\n"));
    }
    workspace
}

#[test]
fn old_snapshots_are_thinned_by_default_only_in_a_new_store() {
    for (settings, is_new, oldest) in [
        ("", true, 3),
        ("", false, 1),
        ("retention = false", true, 1),
        ("retention = 30", false, 3),
        ("retention = 20000", true, 1),
    ] {
        let workspace = with_old_snapshots(settings, is_new);
        let reads = workspace.reads();
        let server = Server::start(&workspace, "");
        // The first run finds the served commit in use.
        server.status_once(|it| {
            it["snapshot"].as_u64() > Some(5) && it["schedule"]["error"].is_null()
        });
        assert_eq!(server.json("snapshots")["snapshots"][0]["id"], oldest, "{settings} {is_new}");
        assert_eq!(workspace.reads(), reads);
    }
}
