//! Which of dbt's data tests go with what is removed, and which keep it from going.

use std::collections::BTreeMap;

use lineage_core::{BranchKind, ManualReason, NodeId, Role};
use lineage_edit::has_word;
use lineage_engine::WhatIf;
use lineage_graph::Place;
use rayon::prelude::*;

use super::job::{Job, Round};
use super::proof::Meaning;

impl Job<'_> {
    /// A test goes with a model that it reads, and with a column that it checks. Any other test of
    /// such a model must find the same rows as before.
    pub fn find_tests(&mut self, round: &mut Round) {
        let (graph, lineage, mut others) =
            (self.workspace.graph(), self.lineage(), BTreeMap::<_, Vec<_>>::new());
        let mut stuck = Vec::new();
        for &place in round
            .gone
            .iter()
            .filter(|it| it.column.is_none() || !round.gone.contains(&Place::whole(it.node)))
        {
            let uses = place.column.map(|it| graph.uses_of(it)).unwrap_or_default();
            for test in
                graph.children(place.node).map(|it| it.child).filter(|&it| lineage.is_test(it))
            {
                if place.column.is_some() && self.names_aside(test, place) {
                    stuck.push((test, place));
                }
                // A unit test stays, and its rows lose the column when its YAML is edited.
                if place.column.is_some() && self.info(test).id.starts_with("unit_test.") {
                    continue;
                }
                let (is_unknown, own) = (
                    lineage.node(test).unknown_reason().is_some(),
                    uses.iter().filter(|it| it.edge.to_node == test),
                );
                let definition = self.workspace.definition(test).into_iter();
                let mut texts = definition
                    .flat_map(|it| {
                        [it.code().map(|it| it.sql.as_str()), it.build.test_arguments.as_deref()]
                    })
                    .flatten();
                let checks_it = texts.any(|it| has_word(it, self.name(place)))
                    && (is_unknown || (own.clone().count() > 0 && self.depends_on(test, place)));
                if place.column.is_none() || checks_it {
                    round.tests.entry(test).or_default().push(place);
                } else if is_unknown
                    || own.count() > 0
                    || self.workspace.code(test).is_some_and(|it| it.sql.contains('*'))
                {
                    others.entry(test).or_default().push(place);
                }
            }
        }
        for (test, place) in stuck.into_iter().filter(|(it, _)| !round.tests.contains_key(it)) {
            let test_name = self.title(Place::whole(test));
            let reason = format!(
                "the test {test_name} names it in a setting, or in a query that its Jinja runs"
            );
            self.block(place, ManualReason::Needed, reason, self.file_of(test));
        }
        others.retain(|test, _| !round.tests.contains_key(test));
        let failing =
            others.into_par_iter().filter(|(test, _)| !self.holds_up(*test, &round.what_if));
        for (test, places) in failing.collect::<Vec<_>>() {
            let reason = format!(
                "the test {} does not check it, but may not work without it",
                self.title(Place::whole(test))
            );
            let reaches = |it: &&Place| {
                it.column
                    .is_some_and(|it| graph.uses_of(it).iter().any(|it| it.edge.to_node == test))
            };
            let blamed = Vec::from_iter(places.iter().filter(reaches).copied());
            for place in if blamed.is_empty() { places } else { blamed } {
                self.block(place, ManualReason::Needed, reason.clone(), self.file_of(test));
            }
        }
    }

    /// Whether a test names a column anywhere but in its own query and its fixtures.
    fn names_aside(&self, test: NodeId, place: Place) -> bool {
        let (name, Some(definition)) = (self.name(place), self.workspace.definition(test)) else {
            return false;
        };
        let mut queries =
            definition.code().into_iter().flat_map(|it| it.branches_of(BranchKind::SideQuery));
        definition.mentions.iter().any(|it| it.is_test_setting() && it.may_name(name))
            || queries.any(|it| has_word(&it.sql, name))
    }

    /// A singular test may name a column in a CTE and then never look at it.
    fn depends_on(&self, test: NodeId, place: Place) -> bool {
        let is_generic =
            self.workspace.definition(test).is_some_and(|it| it.build.test_arguments.is_some());
        let Some(code) = self.workspace.code(test).filter(|_| !is_generic) else { return true };
        let unchanged = WhatIf::default();
        let resolver = self.workspace.resolver(test, &unchanged);
        resolver.resolve_branch(&code.sql, BranchKind::Query).0.output.is_some_and(|output| {
            let mut uses =
                output.columns.iter().flat_map(|it| it.all_uses()).chain(&output.auxiliary);
            uses.any(|it| {
                it.path.iter().any(|it| it.as_str().eq_ignore_ascii_case(self.name(place)))
            })
        })
    }

    fn holds_up(&self, test: NodeId, what_if: &WhatIf) -> bool {
        let code = self
            .workspace
            .code(test)
            .filter(|_| self.lineage().node(test).unknown_reason().is_none());
        code.is_some_and(|code| {
            let meaning = |what_if| {
                Meaning::new(
                    &self.workspace.resolver(test, what_if),
                    [(BranchKind::Query, code.sql.to_string())].into_iter(),
                )
            };
            meaning(&WhatIf::default()).has_rows_of(&meaning(what_if))
        })
    }

    /// Whether a test that goes also checks a column that stays.
    pub fn checks_more(&self, test: NodeId, round: &Round) -> bool {
        let (lineage, sql) = (self.lineage(), self.workspace.code(test).map_or("", |it| &it.sql));
        let places = lineage
            .edges_into(test)
            .iter()
            .filter(|it| it.role != Role::Mentioned)
            .map(|it| Place::of_column(lineage, it.from));
        // A relationship means nothing without one of its ends.
        let name = &lineage.node(test).info.name;
        let is_relationship = name.trim_start_matches("source_").starts_with("relationships_")
            && self.workspace.definition(test).is_some_and(|it| it.build.test_arguments.is_some());
        !is_relationship && { places }.any(|it| {
            !round.gone.contains(&it)
                && !round.gone.contains(&Place::whole(it.node))
                && has_word(sql, self.name(it))
        })
    }
}
