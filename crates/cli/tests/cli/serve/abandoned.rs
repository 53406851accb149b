//! Clients that leave, or that never finish.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{PATIENCE, Reply, Server};
use crate::logs::{job, shop};
use crate::workspace::Workspace;

fn pipe_at(path: &Path) {
    let _ = fs::remove_file(path);
    assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
}

/// Its Graphviz never finishes, and keeps the pipe `drawing` open for as long as it lives.
fn with_endless_graphviz<'w>(workspace: &'w Workspace, flags: &str) -> Server<'w> {
    workspace.write("bin/dot", "#!/bin/sh\nexec 3>drawing\necho >&3\nexec sleep 600\n");
    fs::set_permissions(workspace.path("bin/dot"), fs::Permissions::from_mode(0o755)).unwrap();
    pipe_at(&workspace.path("drawing"));
    let path = format!("{}:{}", workspace.path("bin").display(), std::env::var("PATH").unwrap());
    let mut command = workspace.command(".", &format!("serve --port 0 {flags}"));
    Server::of(workspace, command.env("PATH", path))
}

/// Returns once each of them has a slow turn.
fn drawings<const N: usize>(workspace: &Workspace, server: &Server) -> ([TcpStream; N], File) {
    let requests =
        [(); N].map(|()| server.begin("GET /api/v1/lineage?model=report&format=png HTTP/1.1"));
    let mut pipe = File::open(workspace.path("drawing")).unwrap();
    pipe.read_exact(&mut [0; N]).unwrap();
    (requests, pipe)
}

fn with_days_of_logs() -> Workspace {
    let workspace = Workspace::of(&shop());
    // A month's days are read as one, so each of these is in a month of its own.
    let read = |at: u32| {
        let time = format!("{}-{:02}-01T12:00:00Z", 2023 + at / 12, 1 + at % 12);
        job(&at.to_string(), &time, "select x from db.s.report")
    };
    workspace.log(&Vec::from_iter((0..36).map(read)));
    workspace
}

#[test]
fn abandoned_requests_free_their_turns_within_a_second() {
    let workspace = with_days_of_logs();
    let server = with_endless_graphviz(&workspace, "");
    let wait = |_| {
        let (requests, mut pipe) = drawings::<2>(&workspace, &server);
        let start = Instant::now();
        drop(requests);
        server.json("usage");
        assert_eq!(pipe.read(&mut [0]).unwrap(), 0);
        start.elapsed()
    };
    // A busy machine may slow some rounds. If the work went on, each would take half a minute.
    assert!((0..5).map(wait).any(|it| it < Duration::from_secs(1)));
}

#[test]
fn a_request_that_times_out_is_stopped() {
    let workspace = Workspace::of(&shop());
    let server = with_endless_graphviz(&workspace, "--timeout 2");
    let (_requests, mut pipe) = drawings::<2>(&workspace, &server);
    assert_eq!(pipe.read(&mut [0]).unwrap(), 0);
    assert!(server.get("/metrics").text().contains("lineage_http_requests_abandoned_total 2"));
    server.json("diff?before=1");
}

#[test]
fn abandoned_usage_reads_no_further_days() {
    let workspace = with_days_of_logs();
    let server = with_endless_graphviz(&workspace, "--timeout 20");
    let commit: Value =
        serde_json::from_slice(&fs::read(workspace.path(".lineage/commits/000002.json")).unwrap())
            .unwrap();
    let usage_of = |day: &str| {
        let files = commit["files"].as_array().unwrap();
        let file = files.iter().find(|it| it["table"] == "usage" && it["part"] == day).unwrap();
        workspace.path(&format!(".lineage/data/{}", file["name"].as_str().unwrap()))
    };
    let (first, last) = (usage_of("2023-01-01"), usage_of("2025-12-01"));
    let content = fs::read(&first).unwrap();
    // Nothing writes to the second, so work that got so far would keep its turn for ever.
    [&first, &last].into_iter().for_each(|it| pipe_at(it));
    let _other_turn = drawings::<1>(&workspace, &server);
    let request = server.begin("GET /api/v1/usage?days=1100 HTTP/1.1");
    let mut pipe = File::create(&first).unwrap();
    drop(request);
    let start = Instant::now();
    while !server.get("/metrics").text().contains("lineage_http_requests_abandoned_total 1") {
        assert!(start.elapsed() < PATIENCE);
    }
    pipe.write_all(&content).unwrap();
    drop(pipe);
    server.json("check?at=1");
    assert!(server.get("/metrics").text().contains("lineage_http_requests_abandoned_total 1"));
}

#[test]
fn slow_clients_shut_nobody_out() {
    let workspace = Workspace::of(&shop());
    let server = Server::start(&workspace, "");
    let begun = || {
        let mut stream = TcpStream::connect(&server.address).unwrap();
        stream.write_all(b"GET /healthz HTTP/1.0\r\nHost: localhost\r\n").unwrap();
        stream
    };
    let mut slow = Vec::from_iter(std::iter::repeat_with(begun).take(905));
    assert_eq!(server.get("/healthz").status, 200);
    // Had the answer waited for their time to run out, this one would be closed too.
    let mut patient = slow.swap_remove(100);
    patient.write_all(b"\r\n").unwrap();
    assert_eq!(Reply::of(patient).status, 200);
}
