//! Which files a rename will touch, and how it prints and writes its patch.

use std::fs;

use super::base;
use crate::logs::{NOON, job};
use crate::workspace::Workspace;

const A_TO_Z: &str = "rename -m t -c a --to z";

#[test]
fn the_patch_is_a_unified_diff_and_nothing_is_written_unasked() {
    let workspace = base().and("m", "select\r\n\ta\r\nfrom db.s.t").checked_out(&[]);
    let expected = "--- a/models/m.sql\n+++ b/models/m.sql\n@@ -1,3 +1,3 @@\n select\r\n-\ta\r\n+\tz as a\r\n from db.s.t\n\
        \\ No newline at end of file\n--- a/models/t.sql\n";
    let diff = workspace.succeed(A_TO_Z).out;
    assert!(diff.starts_with(expected), "{diff:?}");
    workspace.succeed(&format!("{A_TO_Z} -o z.patch"));
    assert_eq!(workspace.read("z.patch"), diff);
    assert!(workspace.read("models/t.sql").contains("as a"));
}

#[test]
fn a_file_that_changed_since_it_was_compiled_is_refused() {
    let project = base().and("m", "select b from db.s.t").with(
        "t",
        "patch_path",
        "p://models/schema.yml".into(),
    );
    let files = [
        ("models/schema.yml", "models: [{name: t}]"),
        ("looker/m.model.lkml", "view: v { sql_table_name: s.t ;; dimension: a {} }"),
    ];
    for file in ["models/t.sql", "models/m.sql", "models/schema.yml", "looker/m.model.lkml"] {
        let workspace = project.checked_out(&files);
        workspace.write(file, workspace.read(file) + "\n# a");
        let message = workspace.refuse(A_TO_Z);
        assert!(message.contains(&format!("{file} has changed")), "{message}");
    }
}

#[test]
fn a_failed_write_leaves_every_file_as_it_was() {
    let workspace = base().and("m", "select a from db.s.t").checked_out(&[]);
    assert!(
        workspace.refuse(&format!("{A_TO_Z} --write -o no/such.patch")).contains("cannot write")
    );
    let mut permissions = workspace.path("models/t.sql").metadata().unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(workspace.path("models/t.sql"), permissions).unwrap();
    assert!(workspace.refuse(&format!("{A_TO_Z} --write")).contains("models/t.sql"));
    assert_eq!(workspace.read("models/m.sql"), "select a from db.s.t");
    assert_eq!(fs::read_dir(workspace.path("models")).unwrap().count(), 3);
}

#[test]
fn files_that_have_moved_are_found_with_project_dir() {
    let workspace = base().checked_out(&[]);
    fs::create_dir(workspace.path("moved")).unwrap();
    fs::rename(workspace.path("models"), workspace.path("moved/models")).unwrap();
    assert!(workspace.refuse(A_TO_Z).contains("--project-dir"));
    workspace.succeed(&format!("{A_TO_Z} --project-dir moved --write"));
    assert!(workspace.read("moved/models/t.sql").contains("as z"));
}

#[test]
fn what_is_not_the_projects_own_compiled_sql_is_manual() {
    let workspace = base()
        .and("theirs", "select a from db.s.t")
        .with("theirs", "package_name", "other".into())
        .and("python", "db.s.t")
        .with("python", "language", "python".into())
        .checked_out(&[("macros/newest.sql", "\nselect max(a) from {{ ref('t') }}")]);
    workspace.log(&[job("1", NOON, "select a from db.s.t")]);
    let expected = [
        "package dbt_packages/other/models/theirs.sql:1",
        "macro macros/newest.sql:2",
        "unresolved models/python.sql:null",
        "reader -:null",
    ];
    assert_eq!(workspace.rename("-m t -c a --to z"), expected);
}

#[test]
fn plain_sql_files_are_edited_too() {
    let workspace = Workspace::new();
    let [before, after] = super::sides(
        "create table t as select 1 as «a|z»;\n-- é\ncreate temp table x as select «a|z as a» from t; create table m as select a from x;\n\
        create index i on t (a);\n",
    );
    workspace.write("sql/all.sql", before).succeed("ingest sql --dialect postgres");
    assert_eq!(workspace.rename("-m t -c a --to z"), ["unresolved all.sql:4"]);
    assert_eq!(workspace.read("sql/all.sql"), after);
}

#[test]
fn a_file_is_not_taken_for_its_namesake_in_a_folder() {
    let workspace = Workspace::new();
    workspace
        .write("sql/t.sql", "create table t as select 1 as a;\n")
        .write("sql/more/t.sql", "create table other as select 2 as b;\n")
        .succeed("ingest sql --dialect postgres");
    workspace.rename("-m t -c a --to z");
    assert_eq!(workspace.read("sql/t.sql"), "create table t as select 1 as z;\n");
}
