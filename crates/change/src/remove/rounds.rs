//! Plans every model, children first, and then proves the whole, parents first.

use std::sync::Arc;

use lineage_core::{ManualReason, NodeId, NodeKind};
use lineage_graph::Place;
use lineage_sql::Schema;
use rayon::prelude::*;

use super::job::{Job, Round, of_node};
use super::model::{Entries, Plan, meaning};
use crate::ChangeError;
use crate::shape::{Path, with_changed};

/// The columns that a node has lost, or else those that are to blame for a failed proof.
type Verdict = Result<Vec<Path>, Vec<Path>>;

impl<'a> Job<'a> {
    pub fn plan_models(&mut self) -> Result<Round<'a>, ChangeError> {
        let (mut round, levels) = (Round::default(), self.levels.clone());
        for level in levels.iter().rev() {
            let (dropped, others): (Vec<NodeId>, Vec<NodeId>) =
                level.iter().partition(|&&it| self.may_drop(it, &round));
            round.gone.extend(dropped.iter().flat_map(|&it| of_node(&self.scope.wanted, it)));
            round.what_if.dropped.extend(dropped);
            let involved = others.par_iter().filter(|&&it| self.is_involved(it));
            let plans = involved
                .map(|&it| Ok((it, self.plan_for(it, &round)?)))
                .collect::<Result<Vec<_>, ChangeError>>()?;
            for (node, plan) in plans {
                plan.needs.iter().for_each(|&it| _ = round.pins.entry(it).or_insert(node));
                for (&source, spans) in &plan.draft.entries {
                    round.entries.entry((self.project_of(node), source)).or_default().extend(spans);
                }
                self.plans.insert(node, Arc::clone(&plan));
                round.plans.insert(node, plan);
            }
        }
        // A node that reads itself, or is in a cycle, says what it needs only after that is planned.
        let is_planned = |place: &Place| {
            round.gone.contains(place)
                || round
                    .plans
                    .get(&place.node)
                    .is_some_and(|it| it.removed.contains(&self.path(*place)))
        };
        let late = Vec::from_iter(round.pins.iter().filter(|(it, _)| is_planned(it)));
        for &(&place, &node) in &late {
            let reason = format!("{} still names it", self.title(Place::whole(node)));
            self.block(place, ManualReason::Needed, reason, None);
        }
        if !late.is_empty() {
            return Ok(round);
        }
        for level in &levels {
            let staying = level.par_iter().filter(|&&it| !round.gone.contains(&Place::whole(it)));
            let verdicts = staying
                .map(|&it| Ok((it, self.prove(it, &round)?)))
                .collect::<Result<Vec<_>, ChangeError>>()?;
            verdicts.into_iter().for_each(|(node, verdict)| self.heed(node, verdict, &mut round));
        }
        self.find_tests(&mut round);
        Ok(round)
    }

    fn stays(&self, place: Place, round: &Round) -> bool {
        self.blocked.contains_key(&place) || round.pins.contains_key(&place)
    }

    fn may_drop(&self, node: NodeId, round: &Round) -> bool {
        let mut columns = of_node(&self.scope.wanted, node).filter(|it| it.column.is_some());
        self.scope.wanted.contains(&Place::whole(node))
            && !self.stays(Place::whole(node), round)
            && !columns.any(|it| round.pins.contains_key(&it))
    }

    fn wanted_in_parents(&self, node: NodeId) -> impl Iterator<Item = Place> {
        let parents = self.workspace.graph().parents(node).filter(move |it| it.parent != node);
        parents.flat_map(|it| of_node(&self.scope.wanted, it.parent))
    }

    fn is_involved(&self, node: NodeId) -> bool {
        of_node(&self.scope.wanted, node).chain(self.wanted_in_parents(node)).next().is_some()
    }

    fn plan_for(&self, node: NodeId, round: &Round) -> Result<Arc<Plan>, ChangeError> {
        let is_seed = self.info(node).kind == NodeKind::Seed;
        if self.frozen.contains(&node) || (self.workspace.code(node).is_none() && !is_seed) {
            return Ok(
                Plan { needs: self.wanted_in_parents(node).collect(), ..Plan::default() }.into()
            );
        }
        let own = of_node(&self.scope.wanted, node)
            .filter(|it| it.column.is_some() && !self.stays(*it, round));
        // A model that is to go whole is left whole, and a source has what its table has.
        let own = own.filter(|_| !self.scope.wanted.contains(&Place::whole(node)));
        let mut asked = Vec::from_iter(own.map(|it| self.path(it)));
        if self.info(node).kind == NodeKind::Source {
            let passed_on =
                self.wanted_in_parents(node).filter_map(|it| self.column(node, &self.path(it)));
            asked = passed_on.filter(|it| !self.is_needed(*it)).map(|it| self.path(it)).collect();
        }
        // A seed whose rows count needs a column.
        if is_seed && !asked.is_empty() && asked.len() == self.workspace.schema(node).columns.len()
        {
            asked.remove(0);
        }
        let is_current = |plan: &&Arc<Plan>| {
            plan.asked == asked
                && plan
                    .draft
                    .entries
                    .keys()
                    .all(|&it| !self.shared.contains(&(self.project_of(node), it)))
        };
        match self.plans.get(&node).filter(is_current) {
            Some(plan) => Ok(Arc::clone(plan)),
            None => self.plan(node, asked).map(Arc::new),
        }
    }

    /// Whether a source's column, which is never wanted itself, is used by anything but tests.
    fn is_needed(&self, place: Place) -> bool {
        let uses = place.column.map(|it| self.workspace.graph().uses_of(it)).unwrap_or_default();
        uses.iter().any(|it| !self.lineage().is_test(it.edge.to_node))
    }

    /// Renders and resolves a node as the patch leaves it and its parents.
    fn prove(&self, node: NodeId, round: &Round) -> Result<Verdict, ChangeError> {
        let entries = round.entries.iter().filter(|((project, source), _)| {
            *project == self.project_of(node) && self.uses(node, *source)
        });
        let entries =
            Entries::from_iter(entries.map(|((_, source), spans)| (*source, spans.clone())));
        let is_reshaped = self
            .workspace
            .graph()
            .parents(node)
            .any(|it| round.what_if.schemas.contains_key(&it.parent));
        let fresh;
        let plan = match round.plans.get(&node) {
            Some(plan) if !self.frozen.contains(&node) => plan,
            _ if entries.is_empty() => return Ok(Ok(Vec::new())),
            // It is not edited, but shares a macro or a var with a node that is.
            _ => {
                fresh = self.plan(node, Vec::new())?;
                &fresh
            }
        };
        let Some(before) = &plan.before else { return Ok(Ok(plan.removed.clone())) };
        let reads_itself = self.workspace.graph().parents(node).any(|it| it.parent == node);
        if !is_reshaped && !reads_itself && entries == plan.draft.entries {
            return Ok(Ok(plan
                .removed
                .iter()
                .filter(|it| !plan.passed_on.contains(it))
                .cloned()
                .collect()));
        }
        let lost_over = |own: Arc<Schema>| -> Result<Verdict, ChangeError> {
            let mut resolver = self.workspace.resolver(node, &round.what_if);
            resolver.own = own;
            let after = self.queries(node, &resolver, &plan.draft, &entries)?;
            // A template that we do not render may do anything with an edited macro or var.
            let after = after.filter(|_| plan.draft.template.is_some() || entries.is_empty());
            Ok(after.map_or(Err(Vec::new()), |it| {
                before.lost_in(&meaning(&resolver, &it), &plan.removed)
            }))
        };
        match lost_over(Arc::clone(self.workspace.schema(node)))? {
            // Its next run will find its own table without those columns.
            Ok(lost) if reads_itself && !lost.is_empty() => {
                lost_over(self.schema_without(node, &lost))
            }
            verdict => Ok(verdict),
        }
    }

    fn schema_without(&self, node: NodeId, lost: &[Path]) -> Arc<Schema> {
        let whole = Schema::clone(self.workspace.schema(node));
        lost.iter().fold(whole, |schema, path| with_changed(&schema, path, &|_| None)).into()
    }

    fn heed(&mut self, node: NodeId, verdict: Verdict, round: &mut Round<'a>) {
        let places =
            |names: &[Path]| Vec::from_iter(names.iter().filter_map(|it| self.column(node, it)));
        let changed = match verdict {
            Ok(lost) if lost.is_empty() => return,
            Ok(lost) => {
                round.gone.extend(places(&lost));
                round.what_if.schemas.insert(node, self.schema_without(node, &lost));
                return;
            }
            Err(changed) => places(&changed),
        };
        let project = self.project_of(node);
        let shared = Vec::from_iter(
            round.entries.keys().copied().filter(|it| it.0 == project && self.uses(node, it.1)),
        );
        let may_stay =
            |it: &Place| self.scope.wanted.contains(it) && !self.blocked.contains_key(it);
        if !shared.is_empty() {
            self.shared.extend(shared);
        } else if !changed.is_empty() && changed.iter().all(may_stay) {
            let reason = "it comes from several tables, and cannot be removed from all of them";
            changed
                .into_iter()
                .for_each(|it| self.block(it, ManualReason::Star, reason.into(), None));
        } else {
            self.frozen.insert(node);
        }
    }
}
