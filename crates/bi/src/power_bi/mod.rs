//! Power BI: project folders, with a semantic model in TMDL or `model.bim`, and reports.
//!
//! `tmdl` reads a model into the JSON that `model.bim` has. `model` makes a dataset of each table,
//! with `query` following Power Query's steps and `dax` finding what formulas name. `report` makes
//! a dashboard of each report.

mod dax;
mod model;
mod query;
mod report;
mod tmdl;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lineage_core::files::{Unreadable, files_in, has_ending, unreadable};
use lineage_core::{BiTool, Project, ProjectKind};
use rayon::prelude::*;
use serde_json::Value;

use crate::documents::{Format, Outlined, file_text, openable, outlined, stem, within};
use crate::json::text;
use crate::outline::{Board, Formula, Outline, Term, Tile};
use crate::settings::Settings;
use crate::tool::{Candidate, Files, ReadError, Tool};

const FORMAT: Format =
    Format { name: "Power BI project file", remedy: "Save the project again in Power BI Desktop" };
const PACKED: [&str; 2] = ["pbix", "pbit"];
pub(crate) const NOT_A_PROJECT: &str = "is a packed Power BI file, which cannot be read. In Power BI Desktop, choose \
    File > Save as > Power BI project files (*.pbip), and ingest that folder";

pub struct PowerBi;

impl Tool for PowerBi {
    fn id(&self) -> BiTool {
        BiTool::PowerBi
    }

    fn inputs(&self) -> &'static [&'static str] {
        &["a Power BI project"]
    }

    fn recognises(&self, file: &Candidate) -> Result<bool, Unreadable> {
        let is_model = || {
            Ok(["compatibilityLevel", "model"]
                .iter()
                .all(|it| file.json_opening().is_ok_and(|start| crate::json::has_key(start, it))))
        };
        match has_ending(file.path, &["json"]) {
            true if report_of(file.path).is_some() => Ok(true),
            true => is_model(),
            false => Ok(has_ending(file.path, &["tmdl", "bim", "pbir", "pbism", "pbip"])
                || has_ending(file.path, &PACKED)),
        }
    }

    fn read(&self, mut files: Files, settings: &Settings) -> Result<Vec<Project>, ReadError> {
        for (root, paths) in &files.in_folders {
            if paths.iter().all(|it| has_ending(it, &PACKED))
                && files_in(root, |_| true)?.len() == paths.len()
            {
                return Err(ReadError::NotAProject { path: paths[0].clone() });
            }
        }
        // A model or a report is read whole, whichever of its files was named.
        for path in std::mem::take(&mut files.named) {
            let folder = match report_of(&path)
                .or(has_ending(&path, &["tmdl", "pbism"]).then(|| model_of(&path)))
            {
                _ if has_ending(&path, &PACKED) => return Err(ReadError::NotAProject { path }),
                Some(folder) => folder,
                None if has_ending(&path, &["pbip"]) => openable(path.parent()),
                None => {
                    files.named.push(path);
                    continue;
                }
            };
            let mut own = files_in(folder, |_| true)?;
            own.retain(|it| self.recognises(&Candidate::new(it, false)).is_ok_and(|it| it));
            files.in_folders.insert(folder.into(), own);
        }
        outlined(files, ProjectKind::PowerBi, settings, read_folder)
    }
}

/// The folder of the report that a file is in.
fn report_of(file: &Path) -> Option<&Path> {
    let may_be = has_ending(file, &["pbir"])
        || file.ends_with("report.json")
        || file.iter().any(|it| it == "definition" || it == "StaticResources");
    let is_report = |it: &&Path| {
        it.extension().is_some_and(|it| it == "Report") || it.join("definition.pbir").is_file()
    };
    file.ancestors().skip(1).take(7).map(|it| openable(Some(it))).filter(|_| may_be).find(is_report)
}

/// The folder of the model that a file of TMDL is in.
fn model_of(file: &Path) -> &Path {
    let is_part = |it: &&Path| {
        ["definition", "tables", "roles", "cultures", "perspectives"]
            .iter()
            .any(|name| it.ends_with(name))
    };
    openable(file.ancestors().skip(1).find(|it| !is_part(it)))
}

/// What the service calls the item in this folder.
fn item_name(folder: &Path) -> String {
    let platform = json(&folder.join(".platform")).unwrap_or_default();
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.into());
    platform["metadata"]["displayName"].as_str().map_or_else(|| stem(&folder), Into::into)
}

fn json(path: &Path) -> Result<Value, ReadError> {
    serde_json::from_str(&lineage_core::read_json(path).map_err(unreadable(path))?)
        .map_err(|it| FORMAT.corrupt(path, it))
}

/// The key of a model, or of one of its tables.
fn key(model: &str, table: &str) -> String {
    format!("{model}\n{table}").to_lowercase()
}

fn read_folder(root: &Path, paths: &[PathBuf]) -> Result<Vec<Outlined>, ReadError> {
    let (mut models, mut reports, mut packed) =
        (BTreeMap::<&Path, Vec<&Path>>::new(), BTreeMap::<&Path, Vec<&Path>>::new(), Vec::new());
    for path in paths {
        match report_of(path) {
            Some(folder) => reports.entry(folder).or_default().push(path),
            None if has_ending(path, &["tmdl"]) => {
                models.entry(model_of(path)).or_default().push(path)
            }
            None if has_ending(path, &["bim", "json"]) => {
                let is_only = stem(path).eq_ignore_ascii_case("model");
                models
                    .entry(if is_only { openable(path.parent()) } else { path })
                    .or_default()
                    .push(path)
            }
            None if has_ending(path, &PACKED) && !path.with_extension("pbip").is_file() => {
                packed.push(unread(path))
            }
            None => {}
        }
    }
    // Two models may have one name, so those that are here are known by their paths too.
    let by_path: BTreeMap<PathBuf, String> = models
        .keys()
        .filter_map(|it| Some((it.canonicalize().ok()?, format!("./{}", within(root, it)))))
        .collect();
    let model = |(folder, files): (&&Path, &Vec<&Path>)| {
        let parse = |path: &&Path| {
            let text = file_text(path)?;
            let is_table = path.parent().is_some_and(|it| it.ends_with("tables"));
            let parsed = if is_table && text.trim().is_empty() {
                Err("it is empty".into())
            } else if has_ending(path, &["tmdl"]) {
                tmdl::parse(&text)
            } else {
                tmdl::from_bim(&text)
            };
            parsed.map_err(|it| FORMAT.corrupt(path, it))
        };
        let parts = files.iter().map(parse).collect::<Result<Vec<_>, ReadError>>()?;
        let outlines =
            model::read(&parts, [&format!("./{}", within(root, folder)), &item_name(folder)]);
        Ok(files.iter().zip(outlines).map(|(path, it)| (path.to_path_buf(), vec![it])).collect())
    };
    let report = |(folder, files): (&&Path, &Vec<&Path>)| {
        let is_read =
            |it: &&&Path| !it.iter().any(|it| it == "StaticResources" || it == "CustomVisuals");
        let parts = files
            .iter()
            .filter(is_read)
            .map(|it| Ok((within(folder, it), json(it)?)))
            .collect::<Result<Vec<_>, ReadError>>()?;
        let reference = parts
            .iter()
            .find(|it| it.0.ends_with(".pbir"))
            .map_or(&Value::Null, |it| &it.1["datasetReference"]);
        let outline = report::read(
            &parts,
            &model_key(folder, reference, &by_path),
            within(root, folder),
            item_name(folder),
        );
        // Its `report.json` holds it all. The others are inputs, so that a change to one is seen.
        let main = files.iter().position(|it| it.ends_with("report.json")).unwrap_or_default();
        let mut all = Vec::from_iter(files.iter().map(|it| (it.to_path_buf(), Vec::new())));
        all[main].1.push(outline);
        Ok(all)
    };
    let all: Result<Vec<Vec<Outlined>>, ReadError> =
        models.par_iter().map(model).chain(reports.par_iter().map(report)).collect();
    Ok(all?.into_iter().flatten().chain(packed).collect())
}

/// Only the model's name is taken from a connection string.
fn model_key(report: &Path, reference: &Value, by_path: &BTreeMap<PathBuf, String>) -> String {
    if let Some(path) = reference["byPath"]["path"].as_str() {
        let folder = report.join(path.replace('\\', "/"));
        return folder
            .canonicalize()
            .ok()
            .and_then(|it| by_path.get(&it).cloned())
            .unwrap_or_else(|| item_name(&folder));
    }
    let settings = text(&reference["byConnection"]["connectionString"]);
    model::setting(settings, "initial catalog").map_or_else(|| item_name(report), Into::into)
}

/// A packed report among other files is a dashboard of which nothing is known.
fn unread(path: &Path) -> Outlined {
    let formulas = vec![Formula::new("", 1, [Term::unknown(format!("it {NOT_A_PROJECT}"))])];
    let tiles = vec![Tile { line: 1, formulas, ..Tile::default() }];
    let board = Board {
        key: path.to_string_lossy().rsplit('/').next().unwrap_or_default().into(),
        name: stem(path),
        line: 1,
        tiles,
        ..Board::default()
    };
    (path.into(), vec![Outline { boards: vec![board], ..Outline::default() }])
}
