//! Saves a render whose template, macros and vars are as they were in the last ingest, and to which
//! the warehouse gives the same replies.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use lineage_core::{
    Code, Definition, Dialect, Piece, Referable, RenderStatus, Rendering, Span, digest,
};
use lineage_sql::Schema;
use lineage_template::{Renderer, Warehouse};
use serde::{Deserialize, Serialize};

use super::judge::{Judged, judge};
use super::query::RenderedQuery;
use super::warehouse::BuiltTables;
use crate::cache::{ResolveCache, append};

/// All that a node's render can see beyond the node.
pub(crate) struct Surroundings<'a> {
    pub renderer: &'a Renderer,
    /// A digest of the renderer's macros, vars and relations.
    pub library: u128,
    pub dialect: Dialect,
    pub warehouse: &'a dyn Warehouse,
    pub built: &'a [BuiltTables<'a>],
}

/// Each is about the columns of the node with this id.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Question {
    Columns(String),
    BuiltColumns(String),
}

/// A [`Judged`], less what its definition has and where its text came from.
#[derive(Serialize, Deserialize)]
struct Memo {
    /// In the order in which they were first asked, each with a digest of the reply.
    questions: Vec<(Question, u128)>,
    /// It is absent if the definition has the same.
    sql: Option<Arc<String>>,
    pieces: Vec<Piece>,
    rendering: Box<Rendering>,
    /// These two have an entry for each branch.
    unknown_names: Vec<Option<(String, Span)>>,
    chances: Vec<Option<String>>,
    vars: Vec<u32>,
}

/// Notes each question, and passes it on.
struct Recorder<'a> {
    warehouse: &'a dyn Warehouse,
    turns: RefCell<BTreeMap<Question, usize>>,
    /// A query's text may hold a secret, so a render that asks about one is not kept.
    asks_about_query: Cell<bool>,
}

impl Surroundings<'_> {
    /// `frame` is the definition's code. The answer is kept only if it `is_final`.
    pub fn judge(
        &self,
        (definition, frame): (&Definition, &Code),
        cache: &ResolveCache,
        is_final: impl Fn() -> bool,
    ) -> Option<Judged> {
        let Self { renderer, library, dialect, warehouse, built } = *self;
        if cache.is_off() {
            return judge(definition, renderer, (warehouse, dialect), built);
        }
        let Definition { info, logic, parents, template, .. } = definition;
        let own = (&info.id, &info.package, &info.materialized, &info.file, logic, parents);
        let key = digest(&("render", library, dialect, own, template));
        // It stops where the render would first have got another reply.
        let holds = |it: &Memo| it.questions.iter().all(|(it, reply)| self.reply(it) == *reply);
        if let Some(memo) = cache.recall(key, holds) {
            return Some(memo.into_judged(frame));
        }
        let (turns, asks_about_query) = Default::default();
        let recorder = &Recorder { warehouse, turns, asks_about_query };
        let noting = Vec::from_iter(built.iter().map(|tables| {
            move |id: &str| {
                recorder.note(Question::BuiltColumns(id.into()));
                tables(id)
            }
        }));
        let judged = judge(definition, renderer, (recorder, dialect), &noting)?;
        if is_final()
            && !recorder.asks_about_query.get()
            && let Some(mut memo) = Memo::from_judged(&judged, frame)
        {
            let mut asked = Vec::from_iter(recorder.turns.take());
            asked.sort_unstable_by_key(|(_, turn)| *turn);
            memo.questions.extend(asked.into_iter().map(|(it, _)| (it.clone(), self.reply(&it))));
            cache.store(key, &memo);
        }
        Some(judged)
    }

    fn reply(&self, question: &Question) -> u128 {
        let schemas = match question {
            Question::Columns(id) => {
                let relation = self.renderer.templates().relation(id);
                Vec::from_iter(relation.map(|it| self.warehouse.columns(it)))
            }
            Question::BuiltColumns(id) => self.built.iter().map(|tables| tables(id)).collect(),
        };
        let mut bytes = Vec::new();
        append(&mut bytes, &schemas);
        digest(&bytes)
    }
}

impl Memo {
    /// The cache is in the store too, so it takes no branch that is masked there.
    fn from_judged(judged: &Judged, frame: &Code) -> Option<Self> {
        let code = judged.code.as_ref().filter(|_| judged.diagnostics.is_empty())?;
        let rendering = code.rendering.as_ref()?;
        let mut branches = rendering.branches.iter().zip(&judged.branches);
        branches.all(|(stored, own)| stored.sql == own.sql).then(|| Self {
            questions: Vec::new(),
            sql: (code.sql != frame.sql).then(|| code.sql.clone()),
            pieces: code.pieces.clone(),
            rendering: rendering.clone(),
            unknown_names: judged.branches.iter().map(|it| it.unknown_name.clone()).collect(),
            chances: judged.branches.iter().map(|it| it.chance.clone()).collect(),
            vars: judged.vars.clone(),
        })
    }

    fn into_judged(self, frame: &Code) -> Judged {
        let Self { questions: _, sql, pieces, rendering, unknown_names, chances, vars } = self;
        let branch = |(stored, (unknown_name, chance))| RenderedQuery {
            unknown_name,
            chance,
            ..RenderedQuery::from_stored(stored)
        };
        let unknowns = unknown_names.into_iter().zip(chances);
        let branches = Vec::from_iter(rendering.branches.iter().zip(unknowns).map(branch));
        let is_ours = matches!(rendering.status, RenderStatus::Uncompiled | RenderStatus::Unbuilt);
        let lacks_origins = is_ours || !branches.is_empty();
        let code = Code {
            sql: sql.unwrap_or_else(|| frame.sql.clone()),
            source: frame.source.clone(),
            pieces,
            bindings: frame.bindings.clone(),
            rendering: Some(rendering),
        };
        Judged { code: Some(code), branches, vars, lacks_origins, ..Judged::default() }
    }
}

impl Recorder<'_> {
    fn note(&self, question: Question) {
        let mut asked = self.turns.borrow_mut();
        let turn = asked.len();
        asked.entry(question).or_insert(turn);
    }
}

impl Warehouse for Recorder<'_> {
    fn columns(&self, relation: &Referable) -> Option<Arc<Schema>> {
        self.note(Question::Columns(relation.id.clone()));
        self.warehouse.columns(relation)
    }

    fn columns_of_query(&self, sql: &str) -> Option<Schema> {
        self.asks_about_query.set(true);
        self.warehouse.columns_of_query(sql)
    }
}
