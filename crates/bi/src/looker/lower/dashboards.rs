//! Dashboards and Looks. Each tile is a chart, whose queries run in explores.

use lineage_core::BreakageCause::MissingInput;
use lineage_core::usage::Time;
use lineage_core::{EXTENDED_TAG, NodeInfo, NodeKind, Subtype};

use super::lowering::Lowering;
use super::names::Scope;
use super::nodes::named;
use crate::link_error::{Line, LinkError};
use crate::looker::content::stored;
use crate::model::{Chart, Dashboard, FieldUse, Node, Part, Query, Visits};

const NOT_INCLUDED: &str = "no model that was ingested includes its dashboard";
const UNKNOWN_QUERY: &str = "its query is custom SQL, or Looker's API did not return it";

impl Lowering<'_> {
    pub fn dashboard(&self, file: usize, own: &stored::Dashboard) -> Dashboard {
        let kind = if own.is_look { NodeKind::Chart } else { NodeKind::Dashboard };
        let is_titled = self.looker.files[file].is_export && !own.title.is_empty();
        let info = NodeInfo {
            name: if is_titled { &own.title } else { &own.id }.clone(),
            description: own.description.clone(),
            tags: Vec::from_iter(own.is_extended.then(|| EXTENDED_TAG.into())),
            ..named(kind, &own.id)
        };
        let mut node = Node::new(info, &own.title, Line { file, number: own.line });
        for parent in &own.extends {
            let reason = format!(
                "it extends the dashboard `{parent}`, which is not known or extends it in turn"
            );
            node.parts.push(Part::failing(None, node.line.error(MissingInput, reason)));
        }
        node.visits = self.visits(own);
        let chart = |tile: &stored::Tile| {
            let line = Line { file, number: tile.line };
            Chart {
                title: tile.title.clone(),
                is_filter: tile.is_filter,
                line,
                queries: tile.queries.iter().map(|it| self.query(it, line)).collect(),
                saved_chart: tile.look.as_ref().and_then(|id| self.numbers.looks.get(id)).copied(),
                error: tile.is_unknown.then(|| line.error(MissingInput, UNKNOWN_QUERY)),
                ..Chart::default()
            }
        };
        Dashboard { node, charts: own.tiles.iter().map(chart).collect() }
    }

    fn query(&self, query: &stored::Query, line: Line) -> Query {
        let ((explores, doubt), error) = match self.explores_of(query, line) {
            Ok(found) => (found, None),
            Err(error) => (Default::default(), Some(error)),
        };
        let field_use = |used: &stored::FieldUse| {
            let (name, line) = (&used.field, Line { number: used.line, ..line });
            let has_it = |&it: &usize| !self.fields_if_any(Scope::explore(it), name).is_empty();
            let meant =
                if used.is_sure || explores.iter().any(has_it) { &explores[..] } else { &[] };
            FieldUse {
                name: name.clone(),
                key: used.key.clone(),
                role: used.role,
                subtype: if used.key == "sorts" { Subtype::Sort } else { Subtype::Filter },
                line,
                is_sure: used.is_sure,
                targets: meant.iter().map(|&it| self.target(it, name, line)).collect(),
            }
        };
        let models = self.looker.models.iter();
        let models = models.filter(|it| query.model.is_empty() || it.name == query.model);
        Query {
            dataset_name: query.explore.clone(),
            datasets: explores.iter().map(|&it| self.dataset_of_explore(it)).collect(),
            error,
            doubt,
            unread_files: self.unread_nodes(models),
            fields: query.uses.iter().map(field_use).collect(),
        }
    }

    /// The explores that a query runs in, and why it may run in another.
    ///
    /// A tile that names no model runs in each model that includes its dashboard. If none does,
    /// it may run in any that has its explore, so it keeps those fields and is never broken.
    fn explores_of(
        &self,
        query: &stored::Query,
        line: Line,
    ) -> Result<(Vec<usize>, Option<String>), LinkError> {
        let (models, file) = (&self.looker.models, &self.looker.files[line.file]);
        let meant = match &*query.model {
            "" => file.models.clone(),
            name => (0..models.len()).filter(|&it| models[it].name == name).collect(),
        };
        let is_unbound = query.model.is_empty() && meant.is_empty();
        let model_of = |&explore: &usize| self.looker.explores[explore].model;
        let mut explores = self.explores_called(&query.explore).to_vec();
        explores.retain(|it| is_unbound || meant.contains(&model_of(it)));
        let mut lacking =
            meant.iter().filter(|&&it| !explores.iter().any(|own| model_of(own) == it));
        let doubt_in = |&model: &usize| self.doubt_of_name(&models[model], &query.explore);
        let doubtful = lacking.find(|it| doubt_in(it).is_some());
        // A dashboard that another project offers is no part of a model that does not include it.
        let is_foreign = !file.is_export
            && file.models.is_empty()
            && meant.iter().all(|&it| models[it].project != file.project);
        let doubt = if is_unbound || is_foreign {
            Some(NOT_INCLUDED.into())
        } else {
            doubtful.and_then(doubt_in)
        };
        let stored::Query { model, explore, .. } = query;
        let reason = match doubtful.or(meant.first()) {
            _ if !explores.is_empty() => return Ok((explores, doubt)),
            Some(&it) => {
                return Err(self.missing_explore(&models[it], explore, line).unless(doubt));
            }
            None if is_unbound => format!("it names no model, and {NOT_INCLUDED}"),
            None => format!("no LookML that was ingested has the explore `{model}::{explore}`"),
        };
        Err(line.error(MissingInput, reason))
    }

    /// Looker's own counter covers all time, and query history only its span.
    fn visits(&self, own: &stored::Dashboard) -> Option<Visits> {
        let history = &self.looker.history;
        let runs = if own.is_look { &history.looks } else { &history.dashboards };
        let last_run = runs.get(&own.id).copied();
        let span = match (own.viewed, history.span) {
            (Some((_, counted)), Some((since, until))) if since <= counted => {
                (Time(0), until.max(counted))
            }
            (_, Some(span)) => span,
            (Some((_, counted)), None) => (Time(0), counted),
            (None, None) => last_run.map(|_| (Time(0), Time(0)))?,
        };
        let last = own.viewed.and_then(|(last, _)| last).max(last_run);
        Some(Visits { last, fields: Vec::new(), span })
    }
}
