//! Starting, new snapshots, and stopping.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;

use super::{Reply, Server};
use crate::logs::shop;
use crate::workspace::{Dbt, Workspace};

/// Its one column is named after the snapshot.
fn publish(workspace: &Workspace, snapshot: u64) {
    Dbt::new("p").model("s.m", &[], &format!("select 1 as c{snapshot}")).write(workspace, "target");
    workspace.succeed("ingest target");
}

#[test]
fn a_taken_port_or_an_empty_store_says_what_to_do() {
    assert!(Workspace::new().refuse("serve --port 0").contains("Run `lineage ingest PATH` first"));
    let workspace = Workspace::of(&shop());
    let server = Server::start(&workspace, "");
    let port = server.address.rsplit(':').next().unwrap();
    assert!(
        workspace.refuse(&format!("serve --port {port}")).contains("choose a port with --port")
    );
}

#[test]
fn no_request_fails_or_mixes_snapshots_while_they_are_published_and_pruned() {
    let (workspace, is_done) = (Workspace::new(), AtomicBool::new(false));
    publish(&workspace, 1);
    let server = Server::start(&workspace, "");
    let keep_asking = || {
        while !is_done.load(Ordering::Relaxed) {
            let reply = server.get("/api/v1/nodes/model.p.m");
            let (name, node) = (format!("c{}", reply.header("lineage-snapshot")), reply.json());
            let sql = format!("select 1 as {name}");
            assert_eq!(
                [&node["columns"][0]["name"], &node["detail"]["code"]["text"]],
                [&name, &sql],
                "{node}"
            );
        }
    };
    std::thread::scope(|threads| {
        let askers = [(); 3].map(|()| threads.spawn(keep_asking));
        for snapshot in 2..=6 {
            publish(&workspace, snapshot);
            workspace.succeed("snapshots prune --keep 1");
        }
        is_done.store(true, Ordering::Relaxed);
        askers.into_iter().for_each(|it| it.join().unwrap());
    });
    server.status_once(|it| it["snapshot"] == 6);
    assert_eq!(server.json("search?q=c6")["hits"][0]["column"], "c6");
}

#[test]
fn a_snapshot_that_cannot_be_read_leaves_the_last_one_served() {
    let workspace = Workspace::new();
    publish(&workspace, 1);
    let server = Server::start(&workspace, "");
    workspace.write(".lineage/commits/000002.json", "{");
    let status = server.status_once(|it| it["store_problem"].is_string());
    assert!(status["store_problem"].as_str().unwrap().contains("000002.json is damaged"));
    assert_eq!(server.json("check")["models"], 1);
    assert!(server.get("/metrics").text().contains("lineage_store_unreadable 1"));
    std::fs::remove_file(workspace.path(".lineage/commits/000002.json")).unwrap();
    publish(&workspace, 2);
    server.status_once(|it| it["snapshot"] == 2 && it["store_problem"] == Value::Null);
}

/// A pipe in the place of a commit holds up the request that reads it, for as long as we like.
fn held_up(workspace: &Workspace, server: &Server) -> (std::net::TcpStream, impl FnOnce() + use<>) {
    let path = workspace.path(".lineage/commits/000001.json");
    let commit = std::fs::read(&path).unwrap();
    std::fs::remove_file(&path).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    let request = server.begin("GET /api/v1/snapshots HTTP/1.0");
    // This returns once the server has begun to read.
    let mut pipe = std::fs::File::create(path).unwrap();
    (request, move || std::io::Write::write_all(&mut pipe, &commit).unwrap())
}

fn with_two_snapshots() -> Workspace {
    let workspace = Workspace::new();
    (1..=2).for_each(|it| publish(&workspace, it));
    workspace
}

#[test]
fn a_request_that_takes_too_long_is_given_up() {
    let workspace = with_two_snapshots();
    let server = Server::start(&workspace, "--timeout 1");
    let (request, _release) = held_up(&workspace, &server);
    assert_eq!(Reply::of(request).code(), "504 timeout");
    assert_eq!(server.get("/healthz").status, 200);
}

#[test]
fn sigterm_lets_a_request_finish_and_exits_0() {
    let workspace = with_two_snapshots();
    let mut server = Server::start(&workspace, "");
    let (address, (request, release)) = (server.address.clone(), held_up(&workspace, &server));
    std::thread::scope(|threads| {
        let exit = threads.spawn(|| server.terminate());
        while std::net::TcpStream::connect(&address).is_ok() {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        release();
        assert_eq!(Reply::of(request).json()["snapshots"].as_array().unwrap().len(), 2);
        assert_eq!(exit.join().unwrap(), Some(0));
    });
}
