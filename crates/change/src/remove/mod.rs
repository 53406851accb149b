//! The edits that delete unused columns and models from people's own files.
//!
//! `scope` says what is to go. `rounds` plans each model, children first, so that whatever a child
//! still names stays in its parent, and then proves the result, parents first. Within one model,
//! `outline` and `liveness` find the items that go, `cuts` leads them to text, and `proof` compares
//! fingerprints. `data_tests`, `files`, `properties`, `tables` and `bi` edit all the rest. Whatever any step cannot
//! do is left to a person, and the round starts again without it.

mod bi;
mod blocks;
mod cuts;
mod data_tests;
mod entries;
mod files;
mod job;
mod left;
mod liveness;
mod model;
mod outline;
mod planner;
mod proof;
mod properties;
mod rounds;
mod scope;
mod shared;
mod stars;
mod statements;
mod tables;

use lineage_analysis::stale::Stale;
use lineage_analysis::usage::Selection;
use lineage_core::NodeId;
use lineage_edit::{FileChange, Patch};
use lineage_engine::Workspace;
use lineage_graph::Place;

use crate::{ChangeError, Checkout};
use job::Job;
pub use left::Left;
pub use scope::named;
pub use statements::Statement;

pub struct Request<'a> {
    /// The findings of the whole warehouse.
    pub stale: &'a Stale<'a>,
    pub selection: &'a Selection,
    /// The selection only narrows the findings. Otherwise it names what must go, with all that this feeds.
    pub is_sweep: bool,
    pub owner: Option<&'a str>,
    pub allows_data_loss: bool,
    pub checkout: &'a Checkout,
}

#[derive(Debug)]
pub struct Removal {
    /// Models, columns and BI fields. A model that goes is followed by its columns.
    pub removed: Vec<Place>,
    pub tests: Vec<NodeId>,
    /// Those of them that also check a column that stays.
    pub wider_tests: Vec<NodeId>,
    /// In order of path.
    pub files: Vec<FileChange>,
    pub manual: Vec<(Place, Left)>,
    /// In the order in which they are run.
    pub statements: Vec<Statement>,
    /// Each is a whole sentence.
    pub notes: Vec<String>,
}

/// It writes nothing.
pub fn remove(workspace: &Workspace, request: &Request) -> Result<Removal, ChangeError> {
    let mut job = Job::new(workspace, request)?;
    loop {
        let (mut patch, setbacks) = (Patch::default(), job.setbacks());
        let round = job.plan_models()?;
        if job.setbacks() == setbacks {
            job.edit_files(&round, &mut patch)?;
            job.edit_bi_files(&round, &mut patch)?;
        }
        if job.setbacks() == setbacks {
            let (statements, notes) = job.statements(&round, request.allows_data_loss);
            let (manual, tests) = (job.left(&round), round.tests.keys().copied().collect());
            let wider_tests =
                round.tests.keys().copied().filter(|&it| job.checks_more(it, &round)).collect();
            let removed =
                round.gone.iter().copied().chain(job.fields().map(|it| it.place)).collect();
            return Ok(Removal {
                removed,
                tests,
                wider_tests,
                files: patch.finish(),
                manual,
                statements,
                notes,
            });
        }
    }
}
