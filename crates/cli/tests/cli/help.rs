//! `--help` and completions.

use std::process::Command;

use crate::workspace::Workspace;

/// Each command, by the words that lead to it, with its `--help`. The first has no words.
pub fn all_help(workspace: &Workspace) -> Vec<(String, String)> {
    let (mut all, mut waiting) = (Vec::new(), vec![String::new()]);
    while let Some(command) = waiting.pop() {
        let help = workspace.succeed(&format!("{command} --help")).out;
        let listed = help
            .lines()
            .skip_while(|it| *it != "Commands:")
            .skip(1)
            .take_while(|it| !it.is_empty());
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
