use std::fs;
use std::path::Path;

use anyhow::{Context, bail};
use lineage_core::Project;
use lineage_ingest::{Mode, ReadOptions};
use lineage_report::{Format, Report, shell_word};
use lineage_store::Store;

use super::ingest::{ingest, report};
use crate::outcome::Outcome;
use crate::settings::Settings;
use crate::{arguments, terminal};

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/demo_files.rs"));
const PROJECT: &str = "bank";
const SUGGESTIONS: [(&str, &str); 13] = [
    ("-m accounts+ -c account_id", "everything this column feeds"),
    ("-m +customer_overview -c city", "where a column comes from, through a struct"),
    ("-m stg_users+ -c email -o email.svg", "a diagram"),
    ("usage -m customer_overview", "who reads each column"),
    ("impact -m account_balances -c balance", "what breaks if it is dropped"),
    ("rename -m users -c handle --to login", "the patch that renames it"),
    ("stale", "what can be deleted"),
    ("-m +dashboard:deposits", "what a dashboard is built on"),
    ("broken", "what is broken in the BI tools"),
    ("tags pii", "where personal data ends up"),
    ("check", "how much is resolved"),
    ("search account balance", "find a model, a column or a dashboard"),
    ("serve", "all of it in a browser"),
];

pub fn run(
    arguments::Demo { folder }: arguments::Demo,
    settings: &Settings,
) -> anyhow::Result<Outcome> {
    settings.refuse_at("demo")?;
    let wants_json = settings.output.wants_json("demo")?;
    unpack(&folder)?;
    // The demo stays out of a store that holds real work, or that a real project would fill.
    let is_in_use = match settings.store.latest()? {
        // A snapshot with no project has someone's logs.
        Some(snapshot) if snapshot.projects().is_empty() => true,
        Some(snapshot) => snapshot.projects().iter().any(|project| {
            !(project.kind.is_bi() || project.name.ends_with(PROJECT))
                || !is_within(project, &folder)
        }),
        None => {
            lineage_ingest::dbt_manifest(settings.folder()).is_some()
                && settings.store.dir().ends_with(".lineage")
        }
    };
    let own_store = Store::new(folder.join(".lineage"));
    let store = if is_in_use { &own_store } else { &settings.store };
    let ingested =
        ingest(store, std::slice::from_ref(&folder), &ReadOptions::default(), Mode::default())?;
    write_settings(store, &folder)?;
    settings.output.write(|out| {
        if wants_json {
            return Ok(report(&ingested).write_json(out)?);
        }
        report(&ingested).write(Format::Text, out).map_err(lineage_query::Error::from)?;
        writeln!(out, "\nTry:")?;
        if store.dir() != Path::new(".lineage") {
            writeln!(out, "  export LINEAGE_STORE={}", shell_word(&store.dir().to_string_lossy()))?;
        }
        for (arguments, purpose) in SUGGESTIONS {
            writeln!(out, "  lineage {arguments:38} # {purpose}")?;
        }
        Ok(())
    })?;
    Ok(Outcome::Done)
}

/// The demo's logs are of a fixed time, and commands should work inside its folder as beside it.
fn write_settings(store: &Store, folder: &Path) -> anyhow::Result<()> {
    let coverage = store.latest()?.map(|it| it.coverage()).transpose()?.unwrap_or_default();
    let file = folder.join("lineage.toml");
    let (folder, store) = (folder.canonicalize()?, store.dir().canonicalize()?);
    let beside = folder.parent().and_then(|it| store.strip_prefix(it).ok());
    let path = beside.map_or(store.clone(), |it| Path::new("..").join(it));
    let mut settings = match fs::read_to_string(&file) {
        Ok(earlier) => earlier,
        Err(_) if store == folder.join(".lineage") => String::new(),
        Err(_) => format!("store = {}\n", toml::Value::from(&*path.to_string_lossy())),
    };
    if let Some(newest) = coverage.last().filter(|_| !settings.contains("as_of")) {
        settings.insert_str(0, &format!("as_of = \"{}\"\n", newest.last.day()));
    }
    fs::write(&file, settings).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(())
}

fn is_within(project: &Project, folder: &Path) -> bool {
    let folder = std::path::absolute(folder).unwrap_or_default();
    project.inputs.iter().all(|input| input.path.starts_with(&folder) || !input.path.exists())
}

/// Files that are already there stay as they are, so that edits to the demo are not lost.
fn unpack(folder: &Path) -> anyhow::Result<()> {
    let is_demo = FILES.iter().any(|(name, bytes)| {
        name.ends_with(".sql") && fs::read(folder.join(name)).is_ok_and(|found| found == *bytes)
    });
    if !is_demo && folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        let folder = folder.display();
        bail!("{folder} holds other files. Name a new folder, as in `lineage demo bank-demo`");
    }
    for (name, bytes) in FILES.iter().filter(|(name, _)| !folder.join(name).exists()) {
        let path = folder.join(name);
        if let Err(cause) = fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, bytes))
        {
            bail!("cannot write {}: {cause}. Name another folder for the demo", path.display());
        }
    }
    terminal::note(&format!("The demo project is in {}.", folder.display()));
    Ok(())
}
