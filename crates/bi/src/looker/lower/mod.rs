//! Lowers resolved LookML to the model that all tools share.
//!
//! Views, derived tables and explores each become a dataset. The `derived` tables go first, since
//! other SQL reads their columns. `tables` finds what a table's name means, `names` does that for
//! fields, and `expression` puts SQL through the resolver. `doubts` says what may only be out of
//! sight.

mod dashboards;
mod derived;
mod doubts;
mod explores;
mod expression;
mod lowering;
mod names;
mod nodes;
mod tables;
mod unnest;
mod views;

use rayon::prelude::*;

use super::resolved::Resolved;
use crate::model::{Dataset, File, Model};
use crate::warehouse::Context;
use lowering::Lowering;

pub(super) fn lower<'a>(looker: Resolved<'a>, context: &Context) -> Model<'a> {
    let mut lowering = Lowering::new(&looker, context);
    let views = (0..looker.views.len()).into_par_iter();
    lowering.tables = views.clone().map(|view| lowering.view_table(view)).collect();
    lowering.lower_derived_tables();

    let views: Vec<Dataset> = views.map(|view| lowering.view(view)).collect();
    let explores = (0..looker.explores.len()).into_par_iter().map(|it| lowering.explore(it));
    let explores: Vec<Dataset> = explores.collect();
    let dashboards = looker.dashboards.par_iter().map(|(file, it)| lowering.dashboard(*file, it));
    let dashboards = dashboards.collect();
    let file_nodes = lowering.numbers.files.keys().map(|&file| lowering.file(file)).collect();

    let views = views.into_iter().zip(lowering.derived);
    let datasets = views.flat_map(|(view, derived)| [view].into_iter().chain(derived));
    let files = looker.files.into_iter();
    let files = files.map(|it| File {
        project: it.project,
        package: it.package,
        path: it.path.into(),
        text: it.text,
    });
    Model {
        files: files.collect(),
        datasets: datasets.chain(explores).collect(),
        dashboards,
        file_nodes,
    }
}
