//! Flags beat the environment, which beats `lineage.toml`.

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, anyhow, bail};
use lineage_change::Checkout;
use lineage_core::cost::ByMeasure;
use lineage_core::usage::Day;
use lineage_core::{BiTool, Dialect, text};
use lineage_ingest::ReadOptions;
use lineage_ingest::RenderOptions;
use lineage_query::{LogSettings, Options, Prices};
use lineage_store::Store;
use serde::Deserialize;

use crate::arguments::{self, Shared};
use crate::output::Output;

const SETTINGS_FILE: &str = "lineage.toml";
const DEFAULT_STORE: &str = ".lineage";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    store: Option<PathBuf>,
    inputs: Vec<PathBuf>,
    dialect: Option<String>,
    state: Option<PathBuf>,
    target: Option<String>,
    vars: toml::Table,
    #[serde(alias = "window")]
    days: Option<NonZeroU16>,
    as_of: Option<Date>,
    quiet_days: Vec<Date>,
    logged_databases: Vec<String>,
    reads: BTreeMap<String, Vec<String>>,
    keep: Vec<String>,
    #[serde(alias = "ignored_users")]
    ignore_users: Vec<String>,
    anonymize_users: bool,
    prices: PriceList,
    looker: lineage_bi::Settings,
    superset: lineage_bi::Settings,
    metabase: lineage_bi::Settings,
    tableau: lineage_bi::Settings,
    power_bi: lineage_bi::Settings,
    schedule: Option<ScheduleSettings>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScheduleSettings {
    pub cron: String,
    pub timezone: Option<String>,
    pub report: Option<PathBuf>,
    pub patch: Option<PathBuf>,
    pub webhook: Option<String>,
    pub timeout_minutes: Option<NonZeroU16>,
    pub retention: Option<Retention>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "`retention` must be a number of days, true or false")]
pub enum Retention {
    Days(u16),
    IsOn(bool),
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PriceList {
    currency: Option<String>,
    credit: Option<Price>,
    tib_billed: Option<Price>,
    slot_hour: Option<Price>,
    run_hour: Option<Price>,
    gib_month: Option<Price>,
}

impl From<PriceList> for Prices {
    fn from(list: PriceList) -> Self {
        let PriceList { currency, credit, tib_billed, slot_hour, run_hour, gib_month } = list;
        let number = |price: Option<Price>| price.map(|it| it.0);
        let per_unit = ByMeasure([credit, tib_billed, slot_hour, run_hour].map(number));
        Self { currency, per_unit, per_gib_month: number(gib_month) }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "f64")]
struct Price(f64);

impl TryFrom<f64> for Price {
    type Error = &'static str;

    fn try_from(price: f64) -> Result<Self, Self::Error> {
        (0.0..1e12).contains(&price).then_some(Self(price)).ok_or("give a price such as 6.25")
    }
}

/// A date with quotes or, as TOML allows, without.
#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
struct Date(Day);

impl TryFrom<toml::Value> for Date {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let text = value.as_datetime().map(ToString::to_string).or(value.as_str().map(Into::into));
        lineage_query::day(&text.unwrap_or_default()).map(Self)
    }
}

impl File {
    fn in_folder(folder: &Path) -> anyhow::Result<Option<Self>> {
        let path = folder.join(SETTINGS_FILE);
        match fs::read(&path) {
            Ok(bytes) => Self::parse(&text::decode(bytes))
                .with_context(|| format!("{} is not valid", path.display())),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(cause) => bail!("cannot read {}: {cause}. Check its permissions", path.display()),
        }
    }

    /// Text that is not UTF-8 is refused outside comments, since there it is a name or a path.
    fn parse(toml: &str) -> anyhow::Result<Option<Self>> {
        let is_comment = |at: usize| {
            let before = toml[..at].rsplit('\n').next().unwrap_or_default();
            let is_unquoted = |start: &str| start.matches(['"', '\'']).count().is_multiple_of(2);
            before.match_indices('#').any(|(sign, _)| is_unquoted(&before[..sign]))
        };
        match text::garbled_places(toml).find(|&at| !is_comment(at)) {
            Some(at) => bail!(text::garbled_name_at(toml, at)),
            None => Ok(toml::from_str(toml)?),
        }
    }

    /// The file around all of a store's projects, if it names that store. Its keep-list and window
    /// must hold wherever the store is asked from.
    fn from_store(store: &Store) -> anyhow::Result<Option<Self>> {
        let Ok(Some(snapshot)) = store.latest() else { return Ok(None) };
        let origins = Vec::from_iter(snapshot.projects().iter().filter_map(|it| it.inputs.first()));
        let around = origins.first().into_iter().flat_map(|it| it.path.ancestors());
        let mut around =
            around.filter(|folder| origins.iter().all(|it| it.path.starts_with(folder)));
        let Some(folder) = around.find(|it| it.join(SETTINGS_FILE).is_file()) else {
            return Ok(None);
        };
        let names_it = |file: &Self| {
            let named = folder.join(file.store.as_deref().unwrap_or(DEFAULT_STORE.as_ref()));
            named.canonicalize().ok() == store.dir().canonicalize().ok()
        };
        Ok(Self::in_folder(folder)?.filter(names_it))
    }

    fn options(self, anonymizes: bool, root: &Path) -> Options {
        let quiet_days = self.quiet_days.into_iter().map(|it| it.0).collect();
        Options {
            chosen_as_of: None,
            days: self.days.map(|days| days.get().into()),
            as_of: self.as_of.map(|it| it.0),
            logs: LogSettings {
                logged_databases: self.logged_databases,
                quiet_days,
                reads: self.reads,
                prices: self.prices.into(),
            },
            keep: self.keep,
            ignore_users: self.ignore_users,
            anonymizes: anonymizes || self.anonymize_users,
            checkout: Checkout { chosen: Vec::new(), fallback: Some(openable(root).into()) },
            bases: Vec::from_iter(std::env::current_dir()),
        }
    }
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
    pub render: RenderOptions,
    pub options: Options,
    pub schedule: Option<ScheduleSettings>,
    pub bi: BTreeMap<&'static str, lineage_bi::Settings>,
}

impl Settings {
    pub fn load(shared: Shared) -> anyhow::Result<Self> {
        let root = project_root();
        let path = root.join(SETTINGS_FILE);
        let found = File::in_folder(&root)?;
        let named = found.as_ref().and_then(|it| it.store.clone()).unwrap_or(DEFAULT_STORE.into());
        let store = Store::new(shared.store.unwrap_or_else(|| root.join(named)));
        let of_store = if found.is_none() { File::from_store(&store)? } else { None };
        let mut file = found.unwrap_or_default();
        let dialect = file.dialect.as_deref().map(arguments::dialect).transpose();
        Ok(Self {
            store,
            at: shared.at,
            output: Output::new(shared.format, shared.output),
            inputs: file.inputs.iter().map(|input| root.join(input)).collect(),
            dialect: dialect
                .map_err(|cause| anyhow!("the dialect in {} is wrong: {cause}", path.display()))?,
            state: file.state.as_ref().map(|state| root.join(state)),
            render: RenderOptions {
                target: file.target.take(),
                // JSON is YAML too.
                vars: (!file.vars.is_empty())
                    .then(|| serde_json::to_string(&file.vars))
                    .transpose()?,
            },
            schedule: file.schedule.take(),
            bi: [
                (BiTool::Looker, &mut file.looker),
                (BiTool::Superset, &mut file.superset),
                (BiTool::Metabase, &mut file.metabase),
                (BiTool::Tableau, &mut file.tableau),
                (BiTool::PowerBi, &mut file.power_bi),
            ]
            .map(|(tool, own)| (tool.key(), std::mem::take(own)))
            .into(),
            options: of_store.unwrap_or(file).options(shared.anonymize_users, &root),
            root,
        })
    }

    /// The project's folder, as a path that can be opened.
    pub fn folder(&self) -> &Path {
        openable(&self.root)
    }

    /// How to read projects. `dialect` is the flag's, which beats the file's.
    pub fn read_options(&self, dialect: Option<Dialect>) -> ReadOptions {
        let (dialect, bi) = (dialect.or(self.dialect), self.bi.clone());
        ReadOptions { dialect, bi, render: self.render.clone(), ..ReadOptions::default() }
    }

    /// Applies `--target` and `--vars`, which beat the file's.
    pub fn render_with(&mut self, flags: arguments::RenderFlags) {
        self.render.target = flags.target.or(self.render.target.take());
        self.render.vars = flags.vars.or(self.render.vars.take());
    }

    /// Applies `--project-dir`.
    pub fn look_in(&mut self, folders: Vec<PathBuf>) -> anyhow::Result<()> {
        if let Some(missing) = folders.iter().find(|it| !it.is_dir()) {
            let missing = missing.display();
            bail!("{missing} is not a folder; give --project-dir the folder of the project");
        }
        self.options.checkout.chosen = folders;
        Ok(())
    }

    /// Refuses `--at` for a command that makes no query of the store.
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

/// The path is relative, so that messages stay short. It is empty for the current folder.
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
