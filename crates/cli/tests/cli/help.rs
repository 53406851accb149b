//! `--help` and completions.

use std::process::Command;

use crate::workspace::Workspace;

/// Each command, by the words that lead to it, with its `--help`. The first has no words.
pub fn all_help(workspace: &Workspace) -> Vec<(String, String)> {
    let (mut all, mut waiting) = (Vec::new(), vec![String::new()]);
    while let Some(command) = waiting.pop() {
        let help = workspace.succeed(&format!("{command} --help")).out;
        // The top level lists its commands under several headings, between its usage and its flags.
        let lists = |it: &&str| match &*command {
            "" => !it.contains(" -") && it.lines().next().is_some_and(|it| it.ends_with(':')),
            _ => it.starts_with("Commands:"),
        };
        let listed = help.split("\n\n").filter(lists).flat_map(str::lines);
        let names = listed.filter_map(|it| it.strip_prefix("  ")?.split(' ').next());
        let names = names.filter(|it| !matches!(*it, "" | "help"));
        waiting.extend(names.map(|it| format!("{command} {it}").trim().to_owned()));
        all.push((command, help));
    }
    all
}

#[test]
fn every_help_has_an_example_of_its_command() {
    let all = all_help(&Workspace::new());
    assert!(all.iter().any(|(command, _)| command == "snapshots prune"));
    for (command, help) in all {
        let (_, examples) = help.split_once("\nExample").unwrap_or_default();
        assert!(examples.contains(&format!("lineage {command}")), "{help}");
    }
}

#[test]
fn bash_completes_commands_and_their_flags() {
    let workspace = Workspace::new();
    let script = workspace.succeed("completions bash").out;
    workspace.write("script", script);
    let completed = |words: &str| {
        let ask = format!(
            r#"source ./script; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _lineage lineage "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"; echo "${{COMPREPLY[@]}}""#
        );
        let run = Command::new("bash").args(["-c", &ask]).current_dir(workspace.path(".")).output();
        String::from_utf8(run.unwrap().stdout).unwrap()
    };
    assert_eq!(completed("lineage imp"), "impact\n");
    assert_eq!(completed("lineage rename --prop"), "--propagate\n");
}

#[test]
fn the_other_shells_have_a_script_too() {
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        assert!(
            Workspace::new()
                .succeed(&format!("completions {shell}"))
                .out
                .contains("fail-on-untagged")
        );
    }
}

#[test]
fn the_top_level_help_lists_every_command_under_a_job() {
    let workspace = Workspace::new();
    let script = workspace.succeed("completions bash").out;
    let known =
        script.lines().filter_map(|it| it.trim().strip_prefix("lineage,")?.strip_suffix(')'));
    let listed = Vec::from_iter(all_help(&workspace).into_iter().map(|it| it.0));
    assert!(known.clone().count() > 20);
    known.filter(|it| *it != "help").for_each(|it| assert!(listed.contains(&it.into()), "{it}"));
}

#[test]
fn a_command_s_help_lists_the_formats_that_it_takes() {
    let workspace = Workspace::with_demo();
    let words = |text: &str| {
        let all =
            "text json csv markdown mermaid dot svg png html github diff sql parquet openlineage";
        let own = Vec::from_iter(text.split(|it: char| !it.is_alphabetic()));
        Vec::from_iter(all.split(' ').filter(|it| own.contains(it)))
    };
    for command in [
        "-m accounts",
        "check",
        "search a",
        "usage",
        "stale",
        "broken",
        "tags pii",
        "show -m a",
        "impact -m a",
        "rename -m a -c b --to c",
        "remove -m a",
        "diff 1 1",
        "migrate 1",
        "export",
        "snapshots list",
        "sql a.sql",
        "ingest",
        "looker pull",
    ] {
        let help = workspace.succeed(&format!("{command} --help")).out;
        let listed = help.split_once("The output format:").unwrap().1.split_once('[').unwrap().0;
        let wrong = if command == "export" { "dot" } else { "parquet" };
        let refusal = workspace.refuse(&format!("{command} --format {wrong}"));
        assert_eq!(words(listed), words(refusal.rsplit_once(" format").unwrap().1), "{command}");
    }
}
