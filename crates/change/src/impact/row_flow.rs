//! Which rows of one query's result change, given which rows of its tables do.

use std::collections::{BTreeMap, BTreeSet};

use lineage_core::Span;
use lineage_sql::derivation::{Condition, Derivation, RowSet, RowSetId, Term, TermId};
use lineage_sql::predicate::Literal;

/// More kinds of row than this are not told apart.
const MOST_ROWS: usize = 1000;

/// The values that are known of a row. `None` is NULL.
type Row<C> = BTreeMap<C, Option<Literal>>;
/// Each row that comes, goes or changes has the values of one of these. If there are none, no row does.
pub(super) type Rows<C> = BTreeSet<Row<C>>;
/// The rows that change in a table, by its position in the query's resolution.
type OfTable<'a> = &'a dyn Fn(usize) -> Option<&'a Rows<String>>;

pub(super) fn any_rows<C: Ord>() -> Rows<C> {
    [Row::new()].into()
}

pub(super) struct Flow(Derivation);

/// One pass through the row sets.
struct Pass<'a> {
    query: &'a Derivation,
    sets: Vec<Rows<TermId>>,
    /// What the subqueries of filters are taken from, if not from `sets`.
    in_filters: Option<&'a [Rows<TermId>]>,
    is_about: &'a dyn Fn(Span) -> bool,
    /// Each filter that met those rows, in its row set, and whether any of them got through.
    met: Vec<(RowSetId, Span, bool)>,
}

impl Flow {
    /// A comparison with a doubtful literal excludes nothing.
    pub fn new(mut query: Derivation, is_doubtful: &dyn Fn(&Literal) -> bool) -> Self {
        for set in &mut query.row_sets {
            if let RowSet::Join { conditions, .. } | RowSet::Select { conditions, .. } = set {
                conditions.iter_mut().for_each(|it| it.predicate.doubt(is_doubtful));
            }
        }
        Self(query)
    }

    /// Gives the result's rows, the filters that let them in, and those that keep any out.
    /// `is_about` says whether a filter that is not understood names one of the known columns.
    ///
    /// What a filter reads of the model's `own` table, as in `where at > (select max(at) from this)`,
    /// only says where the last run stopped.
    pub fn run<'a>(
        &self,
        parents: OfTable<'a>,
        own: OfTable<'a>,
        is_about: &dyn Fn(Span) -> bool,
    ) -> (Rows<String>, [Vec<Span>; 2]) {
        let query = &self.0;
        let first = Pass { query, sets: Vec::new(), in_filters: None, is_about, met: Vec::new() }
            .run(&|it| parents(it).filter(|_| own(it).is_none()));
        let pass = Pass {
            query,
            sets: Vec::new(),
            in_filters: Some(&first.sets),
            is_about,
            met: Vec::new(),
        }
        .run(&|it| own(it).or(parents(it)));
        let names =
            Vec::from_iter(query.columns.iter().map(|(name, _)| name.as_str().to_lowercase()));
        let named = |row: &Row<TermId>| {
            let columns = names
                .iter()
                .zip(&query.columns)
                .filter(|(name, _)| names.iter().filter(|it| it == name).count() == 1);
            columns
                .filter_map(|(name, (_, term))| {
                    Some((name.clone(), pass.value(row, (*term)?)?.cloned()))
                })
                .collect()
        };
        let mut carries = vec![false; query.row_sets.len()];
        carries[query.rows as usize] = true;
        for (at, set) in query.row_sets.iter().enumerate().rev() {
            if carries[at] && !pass.sets[at].is_empty() {
                set.inputs().into_iter().for_each(|(input, _)| carries[input as usize] = true);
            }
        }
        let filters = [true, false].map(|wanted| {
            let met = pass.met.iter().filter(|&&(set, _, passes)| {
                passes == wanted
                    && (!passes || (carries[set as usize] && !pass.sets[set as usize].is_empty()))
            });
            met.map(|&(_, span, _)| span).collect()
        });
        (pass.sets[query.rows as usize].iter().map(named).collect(), filters)
    }
}

impl Pass<'_> {
    fn run<'t>(mut self, table_rows: &dyn Fn(usize) -> Option<&'t Rows<String>>) -> Self {
        for set in &self.query.row_sets {
            let rows = match set {
                RowSet::Table(table, columns) => self.of_table(table_rows(*table), columns),
                RowSet::Union(sides) => {
                    let renamed = |row, pairs: &[(TermId, TermId)]| {
                        pairs
                            .iter()
                            .filter_map(|&(from, to)| Some((to, self.value(row, from)?.cloned())))
                            .collect()
                    };
                    sides
                        .iter()
                        .flat_map(|(side, pairs)| {
                            self.sets[*side as usize].iter().map(move |it| renamed(it, pairs))
                        })
                        .collect()
                }
                RowSet::Join { sides, conditions, is_choosy } => {
                    self.joined(sides, conditions, *is_choosy)
                }
                RowSet::Select { from, conditions, subqueries, mixes_rows } => {
                    let is_open = self.any_changes(subqueries) || self.filters_change(conditions);
                    let rows = self.filtered(self.all(from), conditions);
                    if is_open || (*mixes_rows && !rows.is_empty()) { any_rows() } else { rows }
                }
                RowSet::Opaque(inputs) if self.any_changes(inputs) => any_rows(),
                RowSet::Opaque(_) => Rows::new(),
            };
            self.sets.push(if rows.len() > MOST_ROWS || rows.contains(&Row::new()) {
                any_rows()
            } else {
                rows
            });
        }
        self
    }

    fn of_table(&self, rows: Option<&Rows<String>>, columns: &[TermId]) -> Rows<TermId> {
        let value = |row: &Row<String>, term: TermId| match self.query.term(term) {
            Term::Column { name, .. } => {
                Some((term, row.get(&name.as_str().to_lowercase())?.clone()))
            }
            _ => None,
        };
        rows.into_iter()
            .flatten()
            .map(|row| columns.iter().filter_map(|&it| value(row, it)).collect())
            .collect()
    }

    fn joined(
        &mut self,
        sides: &[(Vec<RowSetId>, bool); 2],
        conditions: &[Condition],
        is_choosy: bool,
    ) -> Rows<TermId> {
        if self.filters_change(conditions) || (is_choosy && self.any_changes(&sides[1].0)) {
            return any_rows();
        }
        let mut found = Rows::new();
        for ((own, is_optional), (_, needs_no_partner)) in
            [(&sides[0], &sides[1]), (&sides[1], &sides[0])]
        {
            let rows = self.all(own);
            let matched = if *needs_no_partner && !is_optional {
                Rows::new()
            } else {
                self.filtered(rows.clone(), conditions)
            };
            // A row that loses its last partner comes back with NULLs in that partner's place.
            let unmatched = matched
                .iter()
                .filter(|_| *is_optional)
                .map(|row| row.keys().map(|&it| (it, None)).collect());
            found.extend(Vec::from_iter(unmatched));
            found.extend(if *needs_no_partner { rows } else { matched });
        }
        found
    }

    fn filtered(&mut self, mut rows: Rows<TermId>, conditions: &[Condition]) -> Rows<TermId> {
        for Condition { span, predicate, .. } in conditions {
            let is_compared =
                rows.iter().any(|row| predicate.compares(&|&it| self.value(row, it).is_some()));
            let is_met =
                is_compared || (rows.iter().any(|it| !it.is_empty()) && (self.is_about)(*span));
            rows.retain(|row| predicate.outcomes(&|&it| self.value(row, it)).0);
            self.met.extend(is_met.then_some((
                self.sets.len() as RowSetId,
                *span,
                !rows.is_empty(),
            )));
        }
        rows
    }

    /// A plain copy has the value of what it copies.
    fn value<'r>(&self, row: &'r Row<TermId>, mut term: TermId) -> Option<Option<&'r Literal>> {
        loop {
            match (row.get(&term), self.query.term(term)) {
                (Some(value), _) => return Some(value.as_ref()),
                (None, Term::Item(item)) if item.is_copy => term = item.references.first()?.1,
                _ => return None,
            }
        }
    }

    fn all(&self, sets: &[RowSetId]) -> Rows<TermId> {
        sets.iter().flat_map(|&it| &self.sets[it as usize]).cloned().collect()
    }

    fn any_changes(&self, sets: &[RowSetId]) -> bool {
        sets.iter().any(|&it| !self.sets[it as usize].is_empty())
    }

    fn filters_change(&self, conditions: &[Condition]) -> bool {
        let sets = self.in_filters.unwrap_or(&self.sets);
        conditions.iter().flat_map(|it| &it.subqueries).any(|&it| !sets[it as usize].is_empty())
    }
}
