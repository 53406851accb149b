//! The parts of `--help` that clap does not write: commands by job, and each command's own formats.

use std::fmt::Write;

use clap::{Arg, Command, CommandFactory};
use lineage_change::migrate::Migration;
use lineage_query::questions::{
    Broken, Check, Diff, Impact, Search, Show, Stale, Tags, Trace, Usage,
};
use lineage_query::{Format, Question};
use lineage_report::Report;
use lineage_report::remove::RemovalReport;
use lineage_report::rename::RenameReport;
use lineage_report::rollback::RollbackReport;
use lineage_report::sql::SqlReport;

use crate::arguments::Arguments;
use crate::commands::export_formats;

const JOBS: [(&str, &[&str]); 6] = [
    ("Get started", &["demo", "ingest", "check"]),
    ("Explore", &["show", "search", "serve", "tags", "sql"]),
    ("Change a column or a model", &["impact", "rename", "diff", "migrate", "rollback"]),
    ("Clean up", &["usage", "stale", "remove", "broken"]),
    ("Connect other tools", &["looker", "metabase", "export", "mcp"]),
    ("Manage", &["snapshots", "completions"]),
];

/// The command line as help shows it. Making this takes time that other runs should not pay.
pub fn command() -> Command {
    let root = Arguments::command();
    let (heading, name) = (*root.get_styles().get_header(), *root.get_styles().get_literal());
    let mut jobs = String::new();
    for (job, names) in JOBS {
        let _ = writeln!(jobs, "{heading}{job}:{heading:#}");
        for command in names.iter().filter_map(|it| root.find_subcommand(it)) {
            let about = command.get_about().unwrap_or_default();
            let _ = writeln!(jobs, "  {name}{:13}{name:#}{about}", command.get_name());
        }
        jobs.push('\n');
    }
    let template =
        format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{jobs}{{all-args}}{{after-help}}");
    let format =
        root.get_arguments().find(|it| it.get_id() == "format").cloned().unwrap_or_default();
    root.help_template(template)
        .mut_arg("format", |it| listing(it, &formats::<Trace>()))
        .mut_subcommands(|it| with_formats(it, &format).hide(true))
}

fn with_formats(command: Command, format: &Arg) -> Command {
    let own = match command.get_name() {
        "check" => formats::<Check>(),
        "show" => formats::<Show>(),
        "search" => formats::<Search>(),
        "tags" => formats::<Tags>(),
        "sql" => SqlReport::formats(),
        "impact" => formats::<Impact>(),
        "rename" => RenameReport::formats(),
        "diff" => formats::<Diff>(),
        "migrate" => Migration::formats(),
        "rollback" => RollbackReport::formats(),
        "usage" => formats::<Usage>(),
        "stale" => formats::<Stale>(),
        "remove" => RemovalReport::formats(),
        "broken" => formats::<Broken>(),
        "export" => export_formats(),
        "mcp" | "completions" => {
            return command.arg(
                format.clone().help("It has no effect on this command").hide_possible_values(true),
            );
        }
        _ => vec![Format::Text, Format::Json],
    };
    command.arg(listing(format.clone(), &own))
}

fn formats<Q: Question>() -> Vec<Format> {
    Q::Report::formats()
}

fn listing(format: Arg, own: &[Format]) -> Arg {
    let names = Vec::from_iter(own.iter().map(Format::to_string)).join(", ");
    format.help(format!("The output format: {names} [default: text]")).hide_possible_values(true)
}
