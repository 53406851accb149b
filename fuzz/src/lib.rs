//! What must hold for any input at all. Each target panics if it does not.
//!
//! `tests/` tries them on seeded damage to our own samples, and `examples/fuzz.rs` under libFuzzer.

mod bi;
mod files;
mod selector;
mod sql;
mod template;

use std::fs;
use std::path::{Path, PathBuf};

pub use selector::with_demo;
pub use sql::{catalog, rules};

#[derive(Clone, Copy)]
pub struct Target {
    pub name: &'static str,
    pub run: fn(&[u8]),
    /// Sound inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const SELECTOR: Target =
    Target { name: "selector", run: selector::run, seeds: selector::seeds };
pub const SQL: Target = Target { name: "sql", run: sql::run, seeds: sql::seeds };
pub const LOOKML: Target =
    Target { name: "lookml", run: files::lookml, seeds: files::lookml_seeds };
pub const LOGS: Target = Target { name: "logs", run: files::logs, seeds: files::log_seeds };
pub const TEMPLATE: Target =
    Target { name: "template", run: template::run, seeds: template::seeds };
pub const BI: [Target; 7] = [
    Target {
        name: "power_query",
        run: bi::power_query,
        seeds: || contents("fuzz/seeds/power_query"),
    },
    Target { name: "dax", run: bi::dax, seeds: || contents("fuzz/seeds/dax") },
    Target {
        name: "tmdl",
        run: bi::tmdl,
        seeds: || contents("fixtures/bank/power_bi/Arrears.SemanticModel"),
    },
    Target {
        name: "tableau_formula",
        run: bi::tableau_formula,
        seeds: || contents("fuzz/seeds/tableau_formula"),
    },
    Target { name: "tableau", run: bi::tableau, seeds: || contents("fixtures/bank/tableau") },
    Target {
        name: "superset",
        run: bi::superset,
        seeds: || vec![contents("fixtures/bank/superset").join(&b'\x0c')],
    },
    Target {
        name: "metabase",
        run: bi::metabase,
        seeds: || contents("fixtures/bank/metabase-pull"),
    },
];

pub fn targets() -> impl Iterator<Item = Target> {
    [SELECTOR, SQL, LOOKML, LOGS, TEMPLATE].into_iter().chain(BI)
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The content of each file under a folder of the repository, in order of name.
fn contents(folder: &str) -> Vec<Vec<u8>> {
    let entries = walkdir::WalkDir::new(in_repository(folder)).sort_by_file_name().into_iter();
    let files = entries.map(Result::unwrap).filter(|it| it.file_type().is_file());
    files.map(|it| fs::read(it.path()).unwrap()).collect()
}

fn graph(projects: &[lineage_core::Project]) -> lineage_core::Lineage {
    let cache = lineage_engine::ResolveCache { earlier: None, keep: Some(&|_, _| ()) };
    lineage_engine::Workspace::resolve(projects.into(), &cache, &|_, _| ()).into_parts().0
}
