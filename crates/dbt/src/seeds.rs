//! The columns of a seed, from its file. A manifest does not list them.

use std::path::Path;

use lineage_core::{Definition, NodeKind, text};
use lineage_sql::spelled_words;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use crate::artifacts::package_folder;
use crate::hooks;
use crate::info::original_file;
use crate::json::scalar;
use crate::nodes::{Node, Nodes};

pub(crate) fn add_headers(
    definitions: &mut [Definition],
    nodes: &Nodes,
    project: &str,
    root: &Path,
) {
    definitions.par_iter_mut().filter(|it| it.info.kind == NodeKind::Seed).for_each(|seed| {
        let folder = package_folder(root, project, &seed.info.package);
        let node = nodes.get(&seed.info.id);
        seed.build.header = node.and_then(|it| header(it, &folder)).unwrap_or_default();
    });
}

/// It gives nothing for a file that has changed since dbt parsed it, or is too large for dbt to tell.
fn header(seed: &Node, root: &Path) -> Option<Vec<String>> {
    let raw = seed.raw;
    // A hook may add columns.
    (raw.checksum.method.as_deref() == Some("sha256") && hooks::of(seed).next().is_none())
        .then_some(())?;
    let content = std::fs::read(root.join(original_file(raw)?)).ok()?;
    let sum = Sha256::digest(content.trim_ascii());
    let sum: String = sum.iter().map(|byte| format!("{byte:02x}")).collect();
    (raw.checksum.sum == Some(sum)).then_some(())?;
    let delimiter = raw.config.others.iter().find(|(key, _)| key == "delimiter");
    let delimiter = delimiter.and_then(|(_, it)| scalar(it)).unwrap_or(",".into());
    let &[delimiter] = delimiter.as_bytes() else { return None };
    let content = text::decode(content);
    let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).from_reader(content.as_bytes());
    let names = Vec::from_iter(reader.headers().ok()?.iter().map(|it| it.trim().to_owned()));
    // dbt and the warehouse may change a name that is empty, repeated or in need of quotes.
    let is_own = |(at, name): (usize, &String)| {
        spelled_words(name).next() == Some(name) && !names[..at].contains(name)
    };
    names.iter().enumerate().all(is_own).then_some(names)
}
