//! Flags beat the environment, which beats `lineage.toml`.

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, anyhow, bail};
use lineage_change::Checkout;
use lineage_core::{Dialect, text};
use lineage_pipeline::LookerSettings;
use lineage_query::Options;
use lineage_store::Store;
use serde::Deserialize;

use crate::arguments::{self, Shared};
use crate::output::Output;
use crate::schedule::ScheduleSettings;

const SETTINGS_FILE: &str = "lineage.toml";
const DEFAULT_STORE: &str = ".lineage";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    store: Option<PathBuf>,
    inputs: Vec<PathBuf>,
    dialect: Option<String>,
    state: Option<PathBuf>,
    #[serde(alias = "window")]
    days: Option<NonZeroU16>,
    keep: Vec<String>,
    #[serde(alias = "ignored_users")]
    ignore_users: Vec<String>,
    anonymize_users: bool,
    looker: LookerSettings,
    schedule: Option<ScheduleSettings>,
}

pub struct Settings {
    /// The project's folder: this one, or the nearest around it that is a project.
    pub root: PathBuf,
    pub store: Store,
    pub at: Option<String>,
    pub output: Output,
    pub inputs: Vec<PathBuf>,
    pub dialect: Option<Dialect>,
    pub state: Option<PathBuf>,
    pub options: Options,
    pub schedule: Option<ScheduleSettings>,
    pub looker: LookerSettings,
}

impl Settings {
    pub fn load(shared: Shared) -> anyhow::Result<Self> {
        let root = project_root();
        let path = root.join(SETTINGS_FILE);
        let file: File = match fs::read(&path) {
            Ok(bytes) => toml::from_str(&text::decode(bytes))
                .with_context(|| format!("{} is not valid", path.display()))?,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => File::default(),
            Err(cause) => bail!("cannot read {}: {cause}. Check its permissions", path.display()),
        };
        let dialect = file.dialect.as_deref().map(arguments::dialect).transpose();
        Ok(Self {
            store: Store::new(
                shared
                    .store
                    .unwrap_or_else(|| root.join(file.store.unwrap_or(DEFAULT_STORE.into()))),
            ),
            at: shared.at,
            output: Output::new(shared.format, shared.output),
            inputs: file.inputs.iter().map(|input| root.join(input)).collect(),
            dialect: dialect
                .map_err(|cause| anyhow!("the dialect in {} is wrong: {cause}", path.display()))?,
            state: file.state.map(|state| root.join(state)),
            options: Options {
                days: file.days.map(|days| days.get().into()),
                keep: file.keep,
                ignore_users: file.ignore_users,
                anonymizes: shared.anonymize_users || file.anonymize_users,
                checkout: Checkout { chosen: Vec::new(), fallback: Some(openable(&root).into()) },
                bases: Vec::from_iter(std::env::current_dir()),
            },
            schedule: file.schedule,
            looker: file.looker,
            root,
        })
    }

    /// The project's folder, as a path that can be opened.
    pub fn folder(&self) -> &Path {
        openable(&self.root)
    }

    /// For `--project-dir`.
    pub fn look_in(&mut self, folders: Vec<PathBuf>) -> anyhow::Result<()> {
        if let Some(missing) = folders.iter().find(|it| !it.is_dir()) {
            bail!(
                "{} is not a folder; give --project-dir the folder of the project",
                missing.display()
            );
        }
        self.options.checkout.chosen = folders;
        Ok(())
    }

    /// For commands that make no query of the store.
    pub fn refuse_at(&self, command: &str) -> anyhow::Result<()> {
        if self.at.is_some() {
            bail!("`{command}` reads no snapshot, so --at does not apply to it");
        }
        Ok(())
    }
}

fn openable(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

/// Relative, so that messages stay short. Empty for the current folder.
fn project_root() -> PathBuf {
    let depth = std::env::current_dir().map_or(1, |folder| folder.components().count());
    let mut around =
        std::iter::successors(Some(PathBuf::new()), |folder| Some(folder.join(".."))).take(depth);
    let is_project = |folder: &PathBuf| {
        [SETTINGS_FILE, "dbt_project.yml"].iter().any(|file| folder.join(file).is_file())
    };
    if Path::new(DEFAULT_STORE).is_dir() {
        PathBuf::new()
    } else {
        around.find(is_project).unwrap_or_default()
    }
}
