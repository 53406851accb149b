//! `--fail-on` passes only what is shown to be safe.

use super::*;

fn gate(workspace: &Workspace, flags: &str) -> i32 {
    workspace.run(&format!("impact -m marts.t --fail-on breaks {flags}")).code
}

#[test]
fn a_reader_who_breaks_fails_the_gate_and_comes_first_in_the_verdict() {
    let workspace = Workspace::from_tables("postgres");
    workspace
        .write("sql/v.sql", "create view db.marts.v as select id from db.marts.t")
        .succeed("ingest sql");
    workspace.with_rows(&[usual(), once("select * from db.marts.t")]);
    assert_eq!(
        [gate(&workspace, "-c id"), gate(&workspace, "-c x"), gate(&workspace, "-c id --redefine")],
        [1, 0, 0]
    );
    let verdict = workspace.json("impact -m marts.t -c id")["verdict"].to_string();
    assert!(verdict.contains("id` breaks the queries of 1 reader; breaks 1 model."), "{verdict}");
}

#[test]
fn the_keep_list_fails_the_gate_even_downstream_and_without_logs() {
    let workspace = Workspace::from_tables("postgres");
    workspace
        .write("sql/v.sql", "create view db.marts.v as select * from db.marts.t")
        .succeed("ingest sql");
    workspace.configure("postgres", "keep = ['marts.v.x']");
    assert_eq!([gate(&workspace, "-c id"), gate(&workspace, "-c x")], [0, 1]);
    assert_eq!(
        strings(&workspace.json("impact -m marts.t -c x")["kept"], "id"),
        ["table.db.marts.v"]
    );
    assert!(workspace.succeed("impact -m marts.t -c id").out.contains("readers are unknown"));
}

#[test]
fn logs_with_a_gap_fail_the_gate_as_unknown() {
    for rows in [vec![usual()[..5].to_vec()], vec![usual(), once("call db.ops.month_end()")]] {
        let workspace = Workspace::from_tables("postgres");
        workspace.with_rows(&rows);
        assert_eq!([gate(&workspace, "-c x"), gate(&workspace, "-c x --allow-unknown")], [1, 0]);
        assert_eq!(
            workspace.json("impact -m marts.t -c x")["unknown_readers"][0],
            "table.db.marts.t"
        );
    }
}

#[test]
fn nothing_passes_or_is_written_on_inputs_that_have_changed_or_gained_a_file() {
    let log = format!("time,user,sql,status,error,application\n{}", usual().join("\n"));
    for (file, content) in [
        ("sql/tables.sql", &*format!("{TABLES} ")),
        ("sql/deep/new.sql", "select 1"),
        ("logs/b.csv", &log),
    ] {
        let workspace = Workspace::from_tables("postgres");
        workspace.write("logs/a.csv", &log).succeed("ingest logs");
        workspace.write("report.csv", "").write("sql/notes.txt", "");
        assert_eq!(gate(&workspace, "-c x"), 0);
        workspace.write(file, content);
        for command in [
            "impact -m marts.t -c x",
            "stale",
            "stale --why -m marts.t",
            "rename -m marts.t -c x --to z",
        ] {
            assert!(
                workspace.json(command)["notes"][0].to_string().contains("lineage ingest"),
                "{file} {command}"
            );
        }
        for command in [
            "impact -m marts.t --fail-on breaks",
            "stale --fail-on-new",
            "rename -m marts.t -c x --to z --write",
        ] {
            assert!(workspace.refuse(command).contains("--at latest"));
        }
        assert_eq!(gate(&workspace, "-c x --at latest"), 0);
        workspace.succeed("ingest sql logs");
        assert_eq!(gate(&workspace, "-c x"), 0);
    }
}

#[test]
fn an_input_whose_time_has_moved_is_judged_by_its_content() {
    let workspace = Workspace::from_tables("postgres");
    crate::workspace::Dbt::new("p").model("s.m", &[], "select 1 as a").write(&workspace, "target");
    workspace.succeed("ingest target");
    for name in ["sql/tables.sql", "target/manifest.json"] {
        let content = std::fs::read_to_string(workspace.path(name)).unwrap();
        let backdate = |content: &str| {
            let file = std::fs::File::options()
                .write(true)
                .open(workspace.write(name, content).path(name));
            file.unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        };
        backdate(&content.to_uppercase());
        let refusal = workspace.refuse("impact -m marts.t -c x --fail-on breaks");
        assert!(refusal.contains("has changed since the ingest"), "{refusal}");
        backdate(&content);
        assert_eq!(gate(&workspace, "-c x"), 0);
    }
}

#[test]
fn a_skipped_file_among_the_logs_is_named_until_it_is_gone() {
    let workspace = Workspace::from_tables("postgres");
    let log = format!("time,user,sql,status,error,application\n{}", usual().join("\n"));
    workspace.write("logs/a.csv", &log).write("logs/copy.csv", &log).write("logs/dbt.log", "x");
    workspace.write("logs/b.csv", "one,two\n1,2\n").write("logs/c.log", "x").succeed("ingest logs");
    let commands = ["stale", "impact -m marts.t -c x"];
    let notes = || commands.map(|it| workspace.json(it)["notes"].to_string());
    assert!(notes().iter().all(|it| it.contains("b.csv and 1 more")), "{:?}", notes());
    for name in ["logs/b.csv", "logs/c.log"] {
        std::fs::remove_file(workspace.path(name)).unwrap();
    }
    assert!(notes().iter().all(|it| !it.contains("Some log files")), "{:?}", notes());
}

#[test]
fn diff_names_the_readers_of_a_column_that_the_store_has_already_lost() {
    let workspace = Workspace::new();
    let table = |columns| format!("create table db.marts.t as select {columns}");
    workspace
        .configure("postgres", "")
        .write("sql/t.sql", table("1 as id, 2 as x"))
        .succeed("ingest sql");
    workspace.with_rows(&[usual(), once("select x from db.marts.t")]);
    for columns in ["1 as id, 2 as renamed", "1 as id"] {
        workspace.write("sql/t.sql", table(columns)).succeed("ingest sql");
        let first = &workspace.json("diff 1 latest")["users"][0];
        assert_eq!([&first["user"], &first["effect"]], ["ann", "breaks"]);
    }
}
