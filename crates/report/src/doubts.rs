//! Each cause of doubt in words, with what clears it. Backticks mark names.

use itertools::Itertools;
use lineage_analysis::{Cause, Sighting, Undefined, Window};
use lineage_core::usage::How;
use lineage_core::{Lineage, NodeId, NodeKind, TableName, Tables};

use crate::document::code;
use crate::wording::{capitalised, first_few};
use crate::{counted, coverage};

const MOST_SUBJECTS: usize = 3;

/// "on 2026-03-01 by finance@example.com (tableau)"
pub(crate) fn sighting(Sighting { time, reader, how: _ }: &Sighting) -> String {
    let user = if reader.user.is_empty() { "an unnamed user" } else { &reader.user };
    let tool =
        [&*reader.tool, &reader.document, &reader.dbt_node].into_iter().filter(|it| !it.is_empty());
    match tool.collect::<Vec<_>>().join(" ") {
        tool if tool.is_empty() => format!("on {} by {user}", time.day()),
        tool => format!("on {} by {user} ({tool})", time.day()),
    }
}

/// A name whose schema the log does not give is shown as it was written.
fn shown(name: &TableName) -> String {
    let is_bare = name.parts().iter().any(|it| it == Tables::ANY_SCHEMA);
    if is_bare { name.table().into() } else { name.to_string() }
}

fn database(name: &str) -> String {
    if name.is_empty() { "the database".into() } else { format!("the database {}", code(name)) }
}

/// A clause, in which "it" is the place that is in doubt.
pub(crate) fn cause(lineage: &Lineage, window: Window, cause: &Cause) -> String {
    let label = |node: &NodeId| code(&lineage.node(*node).info.label);
    let undefined = |Undefined { name, jobs: _, last }: &Undefined, verb, guess| {
        let (name, when) = (code(&shown(name)), sighting(last));
        format!("no project defines {name}, which was {verb} {when} and {guess}")
    };
    match cause {
        Cause::OldLogs(day) => {
            format!("the logs end on {day}, too long ago to say what is read now")
        }
        Cause::Uncovered(name) => {
            format!("the logs show no consumer reading {} in the window", database(name))
        }
        Cause::ShortLogs(covered) => format!("the logs {}", coverage::short(covered)),
        Cause::MissingDays(name, covered) => {
            let missing = coverage::missing(covered).unwrap_or_default();
            format!("the logs of {} {missing}", database(name))
        }
        Cause::VagueRead(read) if read.how == How::Unknown => format!(
            "the table was read {}, and that entry is truncated or unreadable, or names no columns",
            sighting(read)
        ),
        Cause::VagueRead(read) => format!(
            "a job {} may have read it, by an ambiguous name or through a view",
            sighting(read)
        ),
        Cause::CutQuery(job) if job.how == How::Incomplete => {
            format!("a query {} is truncated, and the missing part may read it", sighting(job))
        }
        Cause::CutQuery(job) => {
            format!("a truncated or unreadable query {} contains its name", sighting(job))
        }
        Cause::HiddenJob(job) => format!("the log does not show what a job {} read", sighting(job)),
        Cause::UnplacedCopy(job) => {
            format!("the log does not show which table was copied {}", sighting(job))
        }
        Cause::LeftOut(path) => {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            format!("rows of {} could not be parsed, and may record a read of it", code(&name))
        }
        Cause::UndefinedRelation(it) => undefined(it, "read", "may be a view over it"),
        Cause::UndefinedRoutine(it) => undefined(it, "called", "may read it"),
        Cause::HiddenReads(node) => {
            format!("{} is in use, and its definition does not show all that it reads", label(node))
        }
        Cause::ReadInBuild(read) => format!(
            "a build read it {}, though that model's SQL in the manifest does not",
            sighting(read)
        ),
        Cause::Namesake(table) => {
            let table = code(&table.to_string());
            format!("{table} is read, and may be the same model in another schema")
        }
        Cause::New => {
            format!("it is newer than the window, which began on {}", window.from)
        }
        Cause::UnknownReader(id) => match lineage.node(*id) {
            node if node.info.kind == NodeKind::Exposure => {
                format!("the exposure {} depends on it, and names no columns", label(id))
            }
            node if node.info.kind == NodeKind::Test && node.unknown_reason().is_none() => {
                format!("something reads the stored failures of {}, which may have it", label(id))
            }
            node => format!(
                "{} is {} and may need it: {}",
                label(id),
                node.status,
                node.unknown_reason().unwrap_or_default()
            ),
        },
        Cause::NoHistory => {
            "no dashboard needs it, but Looker's query history does not cover the window".into()
        }
        Cause::InNoModel => "no model includes its view, but another project may import it".into(),
        Cause::UncertainName(node) => format!("a name in the SQL of {} could mean it", label(node)),
        Cause::UncompiledJinja(node) if lineage.node(*node).info.kind == NodeKind::Operation => {
            format!("dbt may run {}, which names it", label(node))
        }
        Cause::UncompiledJinja(node) => format!(
            "{} names it in Jinja that was not compiled, such as an is_incremental() branch",
            label(node)
        ),
    }
}

/// The names of what causes of one code are about, each once: objects, accounts, files or nodes.
pub(crate) fn subjects(lineage: &Lineage, causes: &[Cause]) -> Vec<String> {
    let subject = |cause: &Cause| match cause {
        Cause::Uncovered(database) | Cause::MissingDays(database, _) => database.clone(),
        Cause::VagueRead(job)
        | Cause::HiddenJob(job)
        | Cause::CutQuery(job)
        | Cause::UnplacedCopy(job) => job.reader.user.clone(),
        Cause::ReadInBuild(job) => job.reader.dbt_node.clone(),
        Cause::LeftOut(path) => path.file_name().unwrap_or_default().to_string_lossy().into(),
        Cause::UndefinedRelation(it) | Cause::UndefinedRoutine(it) => shown(&it.name),
        Cause::Namesake(table) => table.to_string(),
        Cause::HiddenReads(node)
        | Cause::UnknownReader(node)
        | Cause::UncertainName(node)
        | Cause::UncompiledJinja(node) => lineage.node(*node).info.label.clone(),
        Cause::OldLogs(_)
        | Cause::ShortLogs(_)
        | Cause::New
        | Cause::NoHistory
        | Cause::InNoModel => String::new(),
    };
    causes.iter().map(subject).filter(|it| !it.is_empty()).unique().collect()
}

/// What is wrong, and what to do about it, as whole sentences. The causes are all of one code.
pub(crate) fn summary_and_remedy(
    lineage: &Lineage,
    window: Window,
    causes: &[Cause],
) -> [String; 2] {
    let Some(first) = causes.first() else { return Default::default() };
    let names = Vec::from_iter(subjects(lineage, causes).iter().map(|it| code(it)));
    let these = match first_few(&names, MOST_SUBJECTS) {
        none if none.is_empty() => "an unnamed user".into(),
        some => some,
    };
    let whole_days = causes.iter().filter_map(|it| match it {
        Cause::ShortLogs(covered) | Cause::MissingDays(_, covered) => {
            Some(coverage::whole_days(window, covered))
        }
        _ => None,
    });
    let shorter = match whole_days.min().unwrap_or_default() {
        0 => "an earlier `--as-of`".into(),
        days => format!("`--days {days}`"),
    };
    let as_is = || capitalised(&cause(lineage, window, first));
    let define = "Ingest the warehouse's definitions (ingest/export has the queries), or say what \
                  each reads under [reads] in lineage.toml";
    let by_user = "or say what such jobs read under [reads] in lineage.toml, as `\"user:NAME\" = [\"MODEL\"]`";
    let (summary, remedy): (String, String) = match first {
        Cause::OldLogs(day) => (as_is(), format!("Ingest newer logs, or ask about that time with `--as-of {day}`")),
        Cause::Uncovered(_) => (
            if names.len() > 1 { format!("The logs show no consumer reading the databases {these} in the window") } else { as_is() },
            "Ingest logs that have every account's queries. If they do, and only dbt reads there, \
             add the database to `logged_databases` in lineage.toml"
                .into(),
        ),
        Cause::ShortLogs(_) => (as_is(), format!("Ingest older logs, or use {shorter}")),
        Cause::MissingDays(..) => (
            match names.len() {
                ..=1 => as_is(),
                count => format!("{}, and so do those of {}", as_is(), counted(count - 1, "more database")),
            },
            format!(
                "Ingest those days, or use {shorter}. If nobody read it then, say so with \
                 `quiet_days` or `logged_databases` in lineage.toml"
            ),
        ),
        Cause::VagueRead(_) => (
            format!("Some queries by {these} do not show which columns of a table they read"),
            format!("Ingest their whole SQL and the definitions of the views that they use, {by_user}"),
        ),
        Cause::HiddenJob(_) => (
            format!("Some jobs by {these} have no SQL in the logs, or run dynamic SQL"),
            format!("Export the logs as a role that sees all query text, {by_user}"),
        ),
        Cause::CutQuery(_) => (
            format!("Some queries by {these} are truncated or cannot be read"),
            format!("Export their whole text, {by_user}"),
        ),
        Cause::UnplacedCopy(_) => (
            format!("The logs do not show which tables {these} copied or extracted"),
            format!("Ingest BigQuery's audit logs, which name the tables, {by_user}"),
        ),
        Cause::LeftOut(_) => (
            format!("Some rows of {these} could not be parsed"),
            "Fix those rows in place and ingest the file again; `lineage ingest --reread` names \
             their lines".into(),
        ),
        Cause::UndefinedRelation(_) => (format!("Jobs read {these}, which no project defines. A view could read any column"), define.into()),
        Cause::UndefinedRoutine(_) => (format!("Jobs call {these}, which no project defines"), define.into()),
        Cause::HiddenReads(_) => (
            format!("Jobs use {these}, whose definition is hidden, is out of date or uses dynamic SQL"),
            "Ingest a current definition, or say what each reads under [reads] in lineage.toml".into(),
        ),
        Cause::ReadInBuild(_) => (
            format!("The logged builds of {these} read more than the manifest's SQL does"),
            "Ingest the manifest that production builds from, and look at those models' hooks".into(),
        ),
        Cause::Namesake(_) => (
            format!("Consumers read {these}, which may be the same models in another schema"),
            "If the manifest is not production's, ingest it with `--state`. If those are other \
             tables, give each an empty list under [reads] in lineage.toml"
                .into(),
        ),
        Cause::New => (
            format!("They did not exist yet when the window began, on {}", window.from),
            "Wait, or use fewer `--days`".into(),
        ),
        Cause::UnknownReader(_) => (
            format!("It is not known which columns {these} may need"),
            match causes.iter().all(|it| matches!(it, Cause::UnknownReader(node) if lineage.node(*node).info.kind == NodeKind::Exposure)) {
                true => "An exposure never names its columns. Ingest the dashboard itself in its place".into(),
                false => "`lineage check` says what keeps a node from being resolved".into(),
            },
        ),
        Cause::UncertainName(_) => (
            format!("Some names in {these} could belong to more than one table"),
            "Ingest a catalog or DDL that lists those tables' columns".into(),
        ),
        Cause::UncompiledJinja(_) => (
            format!("Jinja that was not compiled names columns in {these}"),
            jinja_remedy(lineage, causes),
        ),
        Cause::NoHistory => ("Looker's query history does not cover the window".into(), "Fetch it with `lineage looker pull`".into()),
        Cause::InNoModel => ("No LookML model includes their views".into(), "Ingest the LookML projects that import this one".into()),
    };
    [summary + ".", remedy + "."]
}

/// A package's hook is not the user's to edit, and neither are the package's tables that it fills.
fn jinja_remedy(lineage: &Lineage, causes: &[Cause]) -> String {
    let remedy = |cause: &Cause| {
        let Cause::UncompiledJinja(node) = cause else { return None };
        let node = lineage.node(*node);
        Some(match (node.info.kind, &node.info.package) {
            (NodeKind::Operation, package) if **package != *node.project && !package.is_empty() => {
                format!(
                    "Add `package:{package}` to `keep` in lineage.toml, since that package's own hook needs its tables"
                )
            }
            (NodeKind::Operation, _) => "Delete any macro or hook that nobody runs".into(),
            _ => "Compile against production, where incremental tables exist, and add the columns \
                that the Jinja needs to the keep-list"
                .into(),
        })
    };
    causes.iter().filter_map(remedy).sorted().dedup().join(". ")
}
