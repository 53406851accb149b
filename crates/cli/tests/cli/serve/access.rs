//! Who may ask, and what they may learn.

use super::Server;
use crate::logs::shop;
use crate::workspace::Workspace;

#[test]
fn another_host_s_name_is_refused() {
    let workspace = Workspace::of(&shop());
    let server = Server::start(&workspace, "--allow-host lineage.example.com");
    let status =
        |path: &str, host: &str| server.send(&format!("GET {path} HTTP/1.0\nHost: {host}")).status;
    assert_eq!(["/", "/api/v1/check", "/metrics"].map(|it| status(it, "example.com")), [403; 3]);
    assert_eq!(
        ["localhost:1", "lineage.example.com"].map(|it| status("/api/v1/check", it)),
        [200; 2]
    );
}

#[test]
fn any_other_address_needs_a_token() {
    let workspace = Workspace::of(&shop());
    assert!(workspace.refuse("serve --host 0.0.0.0").contains("Set LINEAGE_TOKEN"));
    assert!(workspace.refuse("serve --host 0.0.0.0 --token=").contains("Set LINEAGE_TOKEN"));
    assert!(workspace.refuse("serve --token=é").contains("ASCII"));
}

#[test]
fn a_token_guards_all_that_has_data() {
    let workspace = Workspace::of(&shop());
    let server = Server::start(&workspace, "--token 0123456789abcdef");
    let status = |path: &str, header: &str| {
        server.send(&format!("GET {path} HTTP/1.0\nAuthorization: {header}")).status
    };
    for path in [
        "/api/v1/check",
        "/api/v1/status",
        "/api/v1/nodes/model.shop.orders",
        "/api/openapi.json",
        "/metrics",
    ] {
        assert_eq!(server.get(path).code(), "401 unauthorized", "{path}");
        let given = [
            "Bearer 0123456789abcde",
            "Bearer 0123456789abcdef0",
            "Basic 0123456789abcdef",
            "bearer 0123456789abcdef",
        ];
        assert_eq!(given.map(|it| status(path, it)), [401, 401, 401, 200], "{path}");
    }
    assert_eq!(["/", "/healthz", "/assets/app.js"].map(|it| server.get(it).status), [200; 3]);
}

#[test]
fn requests_only_read_and_are_small() {
    let workspace = Workspace::of(&shop());
    let server = Server::start(&workspace, "");
    assert_eq!(server.send("DELETE /api/v1/snapshots HTTP/1.0").code(), "405 read-only");
    assert_eq!(
        server.send("GET /api/v1/check HTTP/1.0\nContent-Length: 999999").code(),
        "413 request-too-large"
    );
    assert_eq!(server.refusal(&format!("search?q={}", "x".repeat(9000))).0, "414 url-too-long");
    for path in ["/", "/api/v1/check", "/nowhere"] {
        let reply = server.get(path);
        let policy = reply.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
    }
}

#[test]
fn anonymized_users_are_counted_and_never_named() {
    let workspace = Workspace::with_demo();
    workspace.write("lineage.toml", "ignore_users = ['looker@*']");
    let server = Server::start(&workspace, "--anonymize-users");
    for (route, command) in [
        ("usage?model=accounts", "usage -m accounts"),
        ("stale?format=html", "stale --format html"),
        ("stale?at=1", "stale"),
        ("stale?why&model=accounts", "stale --why -m accounts"),
        ("impact?model=accounts&column=status", "impact -m accounts -c status"),
    ] {
        assert!(workspace.succeed(command).out.contains("@example.com"), "{command}");
        let (served, printed) = (
            server.get(&format!("/api/v1/{route}")),
            workspace.succeed(&format!("{command} --anonymize-users")),
        );
        for text in [served.text(), &printed.out] {
            assert!(text.contains("user-") && !text.contains("@example.com"), "{route}");
        }
    }
    let (hidden, named) = (server.json("usage"), workspace.json("usage"));
    assert_eq!(
        (&hidden["total"], &hidden["ignored_jobs"]),
        (&named["total"], &named["ignored_jobs"])
    );
    assert_eq!(server.refusal("usage?ignore_user=ann*").0, "400 bad-parameter");
}
