//! Tableau: workbooks and data sources, as XML or packed in a zip.

mod formula;
mod relations;
mod sheets;
mod source;
mod xml;

use std::path::Path;

use lineage_core::files::{Unreadable, has_ending};
use lineage_core::{BiTool, Project, ProjectKind};
use rayon::prelude::*;

use crate::documents::{Format, Lines, Outlined, file_text, outlined, stem, within};
use crate::outline::Outline;
use crate::settings::Settings;
use crate::tool::{Candidate, Files, ReadError, Tool};
use source::Sources;
use xml::Element;

const FORMAT: Format = Format { name: "Tableau file", remedy: "Save or download it again" };
const PLAIN: [&str; 2] = ["twb", "tds"];
const PACKED: [&str; 2] = ["twbx", "tdsx"];

pub struct Tableau;

impl Tool for Tableau {
    fn id(&self) -> BiTool {
        BiTool::Tableau
    }

    fn inputs(&self) -> &'static [&'static str] {
        &["a Tableau workbook or data source"]
    }

    fn recognises(&self, file: &Candidate) -> Result<bool, Unreadable> {
        let is_xml = file.is_named || has_ending(file.path, &["xml"]);
        let is_own = |start: &str| {
            start.contains("tableausoftware.com/xml") && start.trim_start().starts_with('<')
        };
        Ok(has_ending(file.path, &PLAIN)
            || has_ending(file.path, &PACKED)
            || (is_xml && is_own(file.opening()?)))
    }

    fn read(&self, files: Files, settings: &Settings) -> Result<Vec<Project>, ReadError> {
        outlined(files, ProjectKind::Tableau, settings, |root, paths| {
            paths.par_iter().map(|it| read_file(root, it)).collect()
        })
    }
}

fn read_file(root: &Path, path: &Path) -> Result<Outlined, ReadError> {
    let texts = match has_ending(path, &PACKED) {
        true => FORMAT.unzipped(path, &PLAIN)?,
        false => vec![(String::new(), file_text(path)?)],
    };
    // A packed workbook may hold the data sources that it was made from, in folders.
    let (entry, text) = texts
        .into_iter()
        .min_by_key(|it| it.0.matches('/').count())
        .ok_or_else(|| FORMAT.corrupt(path, "it holds no .twb or .tds"))?;
    let outline =
        outline(&text, &within(root, path), &stem(path)).map_err(|it| FORMAT.corrupt(path, it))?;
    Ok((path.into(), vec![Outline { entry, ..outline }]))
}

/// Every key starts with that of the file.
fn outline(text: &str, file_key: &str, file_name: &str) -> Result<Outline, String> {
    let (document, lines) = (xml::parse(text)?, Lines::new(text));
    let (root, mut outline) = (Element::new(document.root_element(), &lines), Outline::default());
    match root.tag() {
        "datasource" => {
            let mut published = Sources::new(file_key, [root]).read(root, file_name, &mut outline);
            let names = [
                root.child("repository-location").map_or("", |it| it.get("id")),
                root.get("formatted-name"),
                root.get("caption"),
                file_name,
            ];
            published
                .keys
                .extend(names.into_iter().filter(|it| !it.is_empty()).map(source::published_key));
            outline.datasets.push(published);
        }
        "workbook" => {
            let all = Vec::from_iter(
                root.within("datasources", "datasource")
                    .filter(|it| it.get("name") != "Parameters"),
            );
            let mut sources = Sources::new(file_key, all.iter().copied());
            sources.add_sheets(root);
            for source in all {
                let dataset = sources.read(source, file_name, &mut outline);
                outline.datasets.push(dataset);
            }
            outline.boards = sheets::read(root, &sources, file_name);
        }
        other => return Err(format!("its root is <{other}>, and not <workbook> or <datasource>")),
    }
    Ok(outline)
}
