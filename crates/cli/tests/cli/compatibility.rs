//! What each release stored and answered, in `fixtures/compatibility`, against what this build does.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::help::all_help;
use crate::looker::mock::{Mock, SECRET};
use crate::serve::Server;
use crate::workspace::{Workspace, finish};

/// Their values are of the machine or the moment, or are sentences for people, so only their types must stay.
const FREE: [&str; 14] = [
    "bytes",
    "created",
    "diff",
    "folder",
    "freed_bytes",
    "history_since",
    "message",
    "notes",
    "path",
    "reason",
    "reasons",
    "suggestion",
    "url",
    "verdict",
];
/// They print no JSON of their own. `checks.mcp_client` holds the names of the tools and of their arguments.
const WITHOUT_JSON: [&str; 2] = ["completions", "mcp"];

fn releases() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/compatibility");
    let mut releases = Vec::from_iter(
        fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).filter(|it| it.is_dir()),
    );
    releases.sort();
    releases
}

fn copy_of(release: &Path) -> Workspace {
    let workspace = Workspace::new();
    for (from, to) in [("project", ""), ("store", ".lineage")] {
        let root = release.join(from);
        for file in walkdir::WalkDir::new(&root)
            .into_iter()
            .map(Result::unwrap)
            .filter(|it| it.file_type().is_file())
        {
            let name = Path::new(to).join(file.path().strip_prefix(&root).unwrap());
            workspace.write(name.to_str().unwrap(), fs::read(file.path()).unwrap());
        }
    }
    workspace
}

/// Each is `{ask, code, answer}`, where `ask` is a route or the arguments of a command.
fn recordings(release: &Path) -> Vec<(PathBuf, Value)> {
    let paths = fs::read_dir(release.join("answers")).unwrap().map(|it| it.unwrap().path());
    paths.map(|it| (it.clone(), serde_json::from_slice(&fs::read(it).unwrap()).unwrap())).collect()
}

fn asked(workspace: &Workspace, ask: &str) -> (Value, Value) {
    if ask.starts_with('/') {
        let reply = Server::start(workspace, "").get(ask);
        return (reply.status.into(), reply.json());
    }
    if ask == "serve" {
        let server = Server::start(workspace, "--format json");
        return (0.into(), server.greeting.clone());
    }
    let mut command = workspace.command(".", &format!("{ask} --format json"));
    let looker = ask.starts_with("looker").then(|| Mock::start(Vec::new()));
    if let Some(Mock { address, .. }) = &looker {
        command.envs([
            ("LOOKERSDK_BASE_URL", &**address),
            ("LOOKERSDK_CLIENT_ID", "id"),
            ("LOOKERSDK_CLIENT_SECRET", SECRET),
        ]);
    }
    if ask.starts_with("metabase") {
        let address =
            crate::bi::serve_metabase(vec![("/database", json!([])), ("/collection", json!([]))]);
        command.envs([("METABASE_URL", &*address), ("METABASE_API_KEY", "right")]);
    }
    let run = finish(&mut command, "");
    (run.code.into(), serde_json::from_str(&run.out).unwrap_or_else(|_| panic!("{ask}: {run:?}")))
}

/// Where `now` lacks or changes something of `then`. It may have more keys.
fn losses(then: &Value, now: &Value, place: String) -> Vec<String> {
    match (then, now) {
        (Value::Object(then), Value::Object(now)) => {
            Vec::from_iter(then.iter().flat_map(|(key, then)| match now.get(key) {
                None => vec![format!("{place}.{key} is gone")],
                Some(now) if FREE.contains(&&**key) && is_free(then, now) => Vec::new(),
                Some(now) => losses(then, now, format!("{place}.{key}")),
            }))
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            let pairs = then.iter().zip(now).enumerate();
            pairs
                .flat_map(|(at, (then, now))| losses(then, now, format!("{place}[{at}]")))
                .collect()
        }
        _ if then == now => Vec::new(),
        _ => vec![format!("{place} was {then}, and is {now}")],
    }
}

fn is_free(then: &Value, now: &Value) -> bool {
    let is_plain =
        |it: &Value| it.as_array().map_or(!it.is_object(), |all| all.iter().all(Value::is_string));
    std::mem::discriminant(then) == std::mem::discriminant(now) && is_plain(then) && is_plain(now)
}

#[test]
fn every_answer_is_still_given_from_the_store_of_its_release() {
    let mut lost = Vec::new();
    for release in releases() {
        for (path, then) in recordings(&release) {
            let ask = then["ask"].as_str().unwrap();
            let (code, answer) = asked(&copy_of(&release), ask);
            let now = json!({"ask": ask, "code": code, "answer": answer});
            if then["answer"].is_null() {
                fs::write(&path, format!("{now:#}\n")).unwrap();
                lost.push(format!(
                    "{} had no answer, and now has; read it and commit it",
                    path.display()
                ));
            }
            lost.extend(losses(&then, &now, format!("`{ask}`: ")));
        }
    }
    assert!(lost.is_empty(), "{}", lost.join("\n"));
}

#[test]
fn a_lost_key_or_a_changed_value_is_noticed() {
    let then = json!({"a": [{"b": 1, "reason": "x"}]});
    let count = |now| losses(&then, &now, String::new()).len();
    assert_eq!(count(json!({"a": [{"b": 1, "reason": "y", "c": 2}]})), 0);
    assert_eq!(count(json!({"a": [{"b": 2, "reason": 1}]})), 2);
    assert_eq!(count(json!({"a": [{}]})), 2);
}

#[test]
fn an_old_store_takes_new_ingests_and_counts_no_job_twice() {
    for release in releases() {
        let workspace = copy_of(&release);
        let before = (workspace.reads(), workspace.edges("-m * -c amount"));
        assert_eq!(workspace.json("ingest logs --reread")["logs"]["new_jobs"], 0);
        // This resolves the other projects again, from what was stored of them.
        workspace.succeed("ingest looker-pull");
        assert_eq!((workspace.reads(), workspace.edges("-m * -c amount")), before);
        workspace.succeed("snapshots verify");
    }
}

#[test]
fn every_command_and_route_has_a_recorded_answer() {
    let recorded = releases().into_iter().flat_map(|it| recordings(&it));
    let asks = Vec::from_iter(recorded.map(|(_, it)| it["ask"].as_str().unwrap().to_owned()));
    let api: Value = serde_json::from_str(include_str!("../../../../docs/openapi.json")).unwrap();
    let routes = api["paths"].as_object().unwrap().keys().filter(|it| it.starts_with("/api/v1/"));
    let commands = all_help(&Workspace::new()).into_iter().map(|(command, _)| command);
    for start in routes
        .map(|it| it.replace("{id}", ""))
        .chain(commands)
        .filter(|it| !WITHOUT_JSON.contains(&&**it))
    {
        assert!(asks.iter().any(|it| it.starts_with(&start)), "`{start}` has no recording");
    }
}

#[test]
fn every_flag_is_still_taken() {
    let mut offered = BTreeSet::new();
    for (command, help) in all_help(&Workspace::new()) {
        let lines = help
            .lines()
            .take_while(|it| !it.starts_with("Example"))
            .filter(|it| it.starts_with("  -") || it.starts_with("      --"));
        let flags =
            lines.flat_map(|it| it.split_whitespace().take_while(|word| word.starts_with('-')));
        offered.extend(flags.map(|it| {
            format!("{command} {}", it.split('[').next().unwrap().trim_end_matches([',', '.']))
                .trim()
                .to_owned()
        }));
    }
    for release in releases() {
        for line in fs::read_to_string(release.join("flags.txt")).unwrap().lines() {
            let (command, flags) = line.split_once(':').unwrap();
            let command = command.trim_start_matches("lineage");
            flags.split_whitespace().for_each(|it| {
                assert!(offered.contains(format!("{command} {it}").trim()), "{command} {it}")
            });
        }
    }
}
