//! Finds the largest edit to one node's template that can be proved.

use std::collections::BTreeSet;

use lineage_core::{BranchKind, ManualReason, NodeId, Span};
use lineage_edit::{applied, has_word, tidied};
use lineage_engine::NodeResolver;
use lineage_graph::Place;
use lineage_sql::{Name, Namer, Naming, Reference, Resolution};
use lineage_template::{Origin, Source};

use super::blocks::Blocks;
use super::cuts::{Cut, Cutter, Edits};
use super::entries::without_entries;
use super::job::Job;
use super::left::Left;
use super::liveness::Liveness;
use super::model::{Draft, Entries, meaning};
use super::outline::ListKind;
use super::proof::Meaning;
use super::stars::Narrowing;
use crate::ChangeError;
use crate::shape::Path;

pub(super) struct Query<'a> {
    pub kind: BranchKind,
    pub resolution: &'a Resolution,
    pub naming: &'a Naming,
    pub liveness: Liveness<'a>,
    pub cutter: Cutter<'a>,
    /// What would go with each item, worked out on first use.
    pub cuts: Vec<std::cell::OnceCell<Option<Cut>>>,
}

pub(super) struct Planner<'a> {
    pub job: &'a Job<'a>,
    pub node: NodeId,
    pub resolver: &'a NodeResolver<'a>,
    pub blocks: &'a Blocks<'a>,
    pub queries: Vec<Query<'a>>,
    pub is_rendered: bool,
    pub before: &'a Meaning,
    /// Whether a branch that we do not see has this word.
    pub is_in_doubt: &'a dyn Fn(&str) -> bool,
}

/// How far an edit goes beyond the columns' own items.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    /// To all that then serves nothing, in lists of macros and vars too.
    Everywhere,
    InTemplate,
    Nowhere,
}

/// The columns that can go, those that cannot, and the edits.
type Outcome = (Vec<Path>, Vec<(Place, Left)>, Draft);

impl Query<'_> {
    fn cut(&self, item: usize) -> Option<Cut> {
        *self.cuts[item].get_or_init(|| self.cutter.cut(item))
    }

    /// Where it names a column or a model that is to go.
    fn dead_ends(&self, job: &Job) -> Vec<u32> {
        let is_wanted =
            |place: Option<Place>| place.is_some_and(|it| job.scope.wanted.contains(&it));
        let references = self.naming.references.iter().filter(|it| {
            let Namer::Column { table, path } = &it.to else { return false };
            is_wanted(
                self.resolution.tables[*table]
                    .key
                    .and_then(|it| job.column(NodeId(it as u32), path)),
            )
        });
        let tables = self
            .resolution
            .tables
            .iter()
            .filter(|it| is_wanted(it.key.map(|key| Place::whole(NodeId(key as u32)))));
        let tables = Vec::from_iter(tables.map(|it| Name::new(it.name.table())));
        let tokens = self
            .cutter
            .outline
            .tokens
            .iter()
            .filter(|it| it.name.as_ref().is_some_and(|it| tables.contains(it)));
        references.map(|it| it.span.start).chain(tokens.map(|it| it.span.start)).collect()
    }
}

impl Planner<'_> {
    /// Whether a star, or a macro that lists a table's columns, gives this one.
    pub fn is_passed_on(&self, path: &Path) -> bool {
        let query = &self.queries[0];
        query.liveness.maker(path).is_none_or(|it| query.cut(it) == Some(Cut::Listed))
    }

    pub fn best(&self, asked: &[Path], may_edit: bool) -> Result<Outcome, ChangeError> {
        use Reach::*;
        let mut removed = Vec::from_iter(asked.iter().filter(|it| self.is_passed_on(it)).cloned());
        let mut best = self.draft(&[], &[], Edits::default());
        if may_edit && !(self.is_in_doubt)("union") {
            match self.attempt(asked, &[Everywhere, InTemplate, Nowhere], None)? {
                Some(all) => (removed, best) = all,
                // One of them is to blame, so each is tried beside those that have passed.
                None => {
                    for path in asked.iter().filter(|it| !self.is_passed_on(it)) {
                        let more = [&removed[..], std::slice::from_ref(path)].concat();
                        (removed, best) = self
                            .attempt(&more, &[Everywhere, Nowhere], None)?
                            .unwrap_or((removed, best));
                    }
                }
            }
            let liveness = &self.queries[0].liveness;
            let live = liveness.live(asked, &[]);
            let is_used = |path: &&Path| {
                path.len() == 1
                    && !removed.contains(path)
                    && !(self.is_in_doubt)(path[0].as_str())
                    && liveness.maker(path).is_some_and(|it| live[it])
            };
            let used = Vec::from_iter(asked.iter().filter(is_used).cloned());
            let more = [&removed[..], &used].concat();
            for narrowing in self.narrowings(&used) {
                if let Some(all) = self.attempt(&more, &[Everywhere, Nowhere], Some(narrowing))? {
                    (removed, best) = all;
                    break;
                }
            }
        }
        let left = asked.iter().filter(|it| !removed.contains(it));
        let left = left
            .filter_map(|path| {
                Some((self.job.column(self.node, path)?, self.why_left(path, asked)))
            })
            .collect();
        Ok((removed, left, best))
    }

    fn why_left(&self, path: &Path, asked: &[Path]) -> Left {
        let query = &self.queries[0];
        let item = query.liveness.maker(path);
        let (kind, reason) = match item {
            _ if (self.is_in_doubt)("union")
                || path.iter().any(|it| (self.is_in_doubt)(it.as_str())) =>
            {
                (ManualReason::UncompiledBranch, "a Jinja branch that was not rendered may need it")
            }
            Some(item) if query.liveness.live(asked, &[])[item] => (
                ManualReason::Needed,
                "the model's own query uses it, so the expression that defines it has to stay",
            ),
            Some(item) if query.cut(item).is_none() => (
                ManualReason::Macro,
                "a macro or a loop generates it, and there is no list entry to delete for this \
                 column alone",
            ),
            _ => (
                ManualReason::NoSafeEdit,
                "lineage found no edit that is sure to leave the model's rows and other columns \
                 unchanged",
            ),
        };
        Left { kind, reason: reason.into(), location: None }
    }

    /// It gives the columns that go, and the first edit that is proved.
    fn attempt(
        &self,
        asked: &[Path],
        reaches: &[Reach],
        narrowing: Option<Narrowing>,
    ) -> Result<Option<(Vec<Path>, Draft)>, ChangeError> {
        for &reach in reaches {
            let Some((doomed, draft)) = self.settle(asked, reach, narrowing) else { continue };
            let goes = |path: &&Path| {
                narrowing.is_some_and(|it| it.columns.contains(path))
                    || self.queries[0].liveness.maker(path).is_none_or(|it| {
                        std::iter::successors(Some(it), |&it| {
                            self.queries[0].cutter.outline.owner(it)
                        })
                        .any(|it| doomed.contains(&it))
                    })
            };
            let removed = Vec::from_iter(asked.iter().filter(goes).cloned());
            let is_proved = (draft.edits.is_empty() && draft.entries.is_empty()) || {
                let after = self.job.queries(self.node, self.resolver, &draft, &draft.entries)?;
                after.is_some_and(|it| {
                    self.before.lost_in(&meaning(self.resolver, &it), &removed).is_ok_and(|lost| {
                        removed.iter().all(|it| lost.contains(it) || self.is_passed_on(it))
                    })
                })
            };
            if is_proved {
                return Ok(Some((removed, draft)));
            }
        }
        Ok(None)
    }

    /// An item that cannot be cut stays, and so does all that it needs. It gives the first query's
    /// items that go.
    fn settle(
        &self,
        asked: &[Path],
        reach: Reach,
        narrowing: Option<Narrowing>,
    ) -> Option<(Vec<usize>, Draft)> {
        let dead_ends = Vec::from_iter(
            self.queries.iter().map(|it| (reach != Reach::Nowhere).then(|| it.dead_ends(self.job))),
        );
        let mut kept = vec![Vec::new(); self.queries.len()];
        loop {
            let doomed =
                self.queries.iter().zip(&kept).zip(&dead_ends).map(|((query, kept), ends)| {
                    query.liveness.doomed(
                        if query.kind == BranchKind::Query { asked } else { &[] },
                        kept,
                        ends.as_deref(),
                    )
                });
            let (doomed, count) = (Vec::from_iter(doomed), kept.concat().len());
            let staying = self.staying_cuts(&doomed);
            let mut all_edits = Vec::new();
            for ((query, doomed), kept) in self.queries.iter().zip(&doomed).zip(&mut kept) {
                let (outline, mut edits) = (query.cutter.outline, Edits::default());
                let is_output =
                    |item| asked.iter().any(|it| query.liveness.maker(it) == Some(item));
                kept.extend(doomed.iter().filter(|&&item| {
                    let name = outline.name(item).and_then(|it| it.name.as_ref());
                    match query.cut(item) {
                        Some(Cut::Listed) => false,
                        Some(Cut::Entry(..)) if reach != Reach::Everywhere && !is_output(item) => {
                            true
                        }
                        cut => {
                            cut.is_none_or(|it| staying.contains(&it))
                                || name.is_some_and(|it| (self.is_in_doubt)(it.as_str()))
                        }
                    }
                }));
                let cut_of = |item| doomed.binary_search(&item).ok().and_then(|_| query.cut(item));
                kept.extend(
                    outline
                        .lists
                        .iter()
                        .filter_map(|it| query.cutter.delete(it, &cut_of, &mut edits).err()),
                );
                all_edits.push(edits);
            }
            if kept.concat().len() == count {
                if let Some(narrowing) = narrowing {
                    self.narrow(narrowing, &doomed[0], &mut all_edits[0])?;
                }
                let cuts = self
                    .queries
                    .iter()
                    .zip(&doomed)
                    .flat_map(|(query, items)| items.iter().filter_map(|&it| query.cut(it)));
                let in_template =
                    Vec::from_iter(all_edits.iter().flat_map(|it| it.in_template.clone()));
                let draft =
                    self.draft(&Vec::from_iter(cuts), &in_template, all_edits.swap_remove(0));
                return Some((doomed.into_iter().next().unwrap_or_default(), draft));
            }
        }
    }

    /// One text may make several items, in several queries. These make some that stay.
    fn staying_cuts(&self, doomed: &[Vec<usize>]) -> BTreeSet<Cut> {
        let has_entry = self.queries.iter().zip(doomed).any(|(query, items)| {
            items.iter().any(|&it| matches!(query.cut(it), Some(Cut::Entry(..))))
        });
        let queries = self
            .queries
            .iter()
            .zip(doomed)
            .filter(|_| has_entry || self.blocks.has_loop() || self.queries.len() > 1);
        let staying = queries.flat_map(|(query, doomed)| {
            let outline = query.cutter.outline;
            let goes = move |item| {
                std::iter::successors(Some(item), |&it| outline.owner(it))
                    .any(|it| doomed.binary_search(&it).is_ok())
            };
            (0..outline.items.len())
                .filter(move |&it| {
                    !goes(it) && outline.lists[outline.items[it].list].kind != ListKind::Ctes
                })
                .filter_map(|it| query.cut(it))
        });
        staying.collect()
    }

    fn draft(
        &self,
        cuts: &[Cut],
        in_template: &[(Span, String)],
        Edits { mut in_sql, .. }: Edits,
    ) -> Draft {
        let (template, mut entries) = (self.blocks.text, Entries::new());
        for cut in cuts {
            if let Cut::Entry(source, span) = cut {
                entries.entry(*source).or_default().insert(*span);
            }
        }
        let (deleted, mut edits): (Vec<_>, Vec<_>) =
            in_template.iter().cloned().partition(|(_, new)| new.is_empty());
        let mut deleted = Vec::from_iter(deleted.into_iter().map(|(span, _)| span));
        deleted
            .extend(without_entries(template, &entries.remove(&Source::Node).unwrap_or_default()));
        deleted.extend(self.blocks.emptied(&deleted));
        let deleted = tidied(template, deleted, "--");
        edits.retain(|(span, _)| deleted.iter().all(|it| it.to(*span) != *it));
        edits.extend(deleted.into_iter().map(|it| (it, String::new())));
        edits.sort();
        edits.dedup_by_key(|(span, _)| *span);
        let edited = |text: &str, edits: &[(Span, String)]| {
            applied(text, edits.iter().map(|(span, new)| (*span, &**new)))
        };
        if self.is_rendered {
            return Draft {
                template: Some(edited(template, &edits)),
                edits,
                entries,
                queries: Vec::new(),
            };
        }
        in_sql.sort_by_key(|(span, _)| (span.start, std::cmp::Reverse(span.end)));
        in_sql.dedup_by(|(inner, _), (outer, _)| inner.start < outer.end);
        let sql = |(at, query): (usize, &Query)| {
            (query.kind, edited(query.cutter.outline.sql, if at == 0 { &in_sql } else { &[] }))
        };
        Draft {
            edits,
            entries,
            template: None,
            queries: self.queries.iter().enumerate().map(sql).collect(),
        }
    }

    /// What the edited node needs of the models and columns that are to go.
    pub fn needs(&self, draft: &Draft, removed: &[Path]) -> Result<Vec<Place>, ChangeError> {
        let (job, mut found) = (self.job, Vec::new());
        let is_edited = !draft.edits.is_empty() || !draft.entries.is_empty();
        for (query, before) in job
            .queries(self.node, self.resolver, draft, &draft.entries)?
            .iter()
            .flat_map(|it| &it.queries)
            .zip(&self.queries)
        {
            let fresh = is_edited.then(|| self.resolver.resolve_branch(&query.sql, query.kind));
            let (resolution, naming) =
                fresh.as_ref().map_or((before.resolution, before.naming), |(a, b)| (a, b));
            let node = |table: usize| resolution.tables[table].key.map(|it| NodeId(it as u32));
            let columns = |table: usize, path: &[Name]| {
                Vec::from_iter(node(table).into_iter().flat_map(|it| job.along(it, path)))
            };
            // A macro that lists a table's columns will do without one, unless it looks for those in
            // the node's own table.
            let is_listed = |Reference { span, to, .. }: &Reference| {
                let is_own =
                    matches!(to, Namer::Column { table, .. } if node(*table) == Some(self.node));
                !is_own
                    && matches!(
                        query.origin_at(span.start + (span.end - span.start) / 2),
                        Origin::Column(_)
                    )
            };
            let written = naming.references.iter().filter(|it| !is_listed(it)).map(|it| &it.to);
            let namers =
                written.chain(naming.keys.iter().flat_map(|it| it.columns.iter().flatten()));
            found.extend(namers.flat_map(|it| {
                if let Namer::Column { table, path } = it {
                    columns(*table, path)
                } else {
                    Vec::new()
                }
            }));
            if let Some(output) = &resolution.output {
                let staying = output.columns.iter().filter(|it| {
                    query.kind != BranchKind::Query || !removed.contains(&vec![it.name.clone()])
                });
                let uses = staying
                    .flat_map(|it| it.all_uses())
                    .chain(&output.auxiliary)
                    .chain(&output.positional);
                found.extend(uses.flat_map(|it| columns(it.table, &it.path)));
            }
            found.extend(
                (0..resolution.tables.len())
                    .filter_map(node)
                    .filter(|&it| it != self.node)
                    .map(Place::whole),
            );
        }
        let template =
            applied(self.blocks.text, draft.edits.iter().map(|(span, new)| (*span, &**new)));
        let parents = job
            .workspace
            .graph()
            .parents(self.node)
            .map(|it| it.parent)
            .filter(|&it| it != self.node);
        // A `ref` in a comment, or in a branch that was not rendered, must lead somewhere too.
        found.extend(
            parents
                .filter(|&it| !is_edited || has_word(&template, &job.info(it).name))
                .map(Place::whole),
        );
        found.retain(|it| job.scope.wanted.contains(it));
        found.sort_unstable();
        found.dedup();
        Ok(found)
    }
}
