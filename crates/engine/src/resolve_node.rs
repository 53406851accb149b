//! Resolves one node, after rendering its template if it has one.

use std::cell::{LazyCell, RefCell};
use std::sync::Arc;

use lineage_core::{
    Bindings, BranchKind, Code, Diagnostic, DiagnosticCode, Logic, NodeKind, Project, ProjectKind,
    RenderStatus, TableName, digest, text,
};
use lineage_sql::{Field, Goal, ResolvedNode, Schema, SqlDiagnostic};
use lineage_template::Renderer;

use crate::ResolveCache;
use crate::catalog::{NodeCatalog, VisibleNodes, goal};
pub(crate) use crate::columns::declared;
use crate::columns::from_resolution;
use crate::registry::{NodeRegistry, Registered};
use crate::render::{self, BuiltTables, Inferred, Judged, Surroundings, listed_schema};

/// What all the nodes of one build share.
#[derive(Clone, Copy)]
pub(crate) struct Build<'a> {
    pub registry: &'a NodeRegistry<'a>,
    pub cache: &'a ResolveCache<'a>,
    pub renderers: &'a [ProjectRenderer<'a>],
    pub built: &'a [BuiltTables<'a>],
}

pub(crate) struct ProjectRenderer<'a> {
    project: &'a str,
    renderer: Renderer,
    library: u128,
    has_catalog: bool,
}

impl<'a> ProjectRenderer<'a> {
    pub fn new(project: &'a Project) -> Option<Self> {
        let loaded = project
            .definitions
            .iter()
            .filter(|it| matches!(it.info.kind, NodeKind::Source | NodeKind::Seed));
        let has_catalog = { loaded }.any(|it| it.catalog.is_some());
        let renderer = Renderer::new(project.templates.clone()?, project.dialect);
        let library = digest(renderer.templates());
        Some(Self { project: &project.name, renderer, library, has_catalog })
    }
}

#[derive(Default)]
pub(crate) struct Outcome {
    pub node: ResolvedNode,
    /// What rendering its template gave, with the vars that this read.
    pub rendered: Option<(Logic, Vec<u32>)>,
}

type Schemas = [Option<Arc<Schema>>];

/// Fails with the nodes that must be resolved first.
pub(crate) fn resolve_node(
    build: Build,
    node: usize,
    schemas: &Schemas,
) -> Result<Outcome, Vec<usize>> {
    render_and_resolve(build, node, schemas, build.cache)
}

/// `renders` is the cache for its template, and the build's is that for its SQL.
fn render_and_resolve(
    build: Build,
    node: usize,
    schemas: &Schemas,
    renders: &ResolveCache,
) -> Result<Outcome, Vec<usize>> {
    let entry = &build.registry.nodes[node];
    let listed = LazyCell::new(|| match entry.definition.catalog {
        Some(_) => declared(entry).schema,
        None => Arc::default(),
    });
    let Some(mut judged) =
        judge(Build { cache: renders, ..build }, node, schemas, &|| Arc::clone(&listed))?
    else {
        let Some(code) = entry.code() else {
            return Ok(Outcome { node: declared(entry), rendered: None });
        };
        // An export has a template's branches, and not the macros that gave them.
        let branches =
            code.branches().map(|(_, it)| render::RenderedQuery::from_stored(it)).collect();
        let judged = Judged { branches, ..Judged::default() };
        let (node, _) =
            resolve_code(build, node, schemas, (code, &judged), &|| Arc::clone(&listed))?;
        return Ok(Outcome { node, rendered: None });
    };
    let Some(mut code) = judged.code.take() else {
        let mut failed = ResolvedNode { status: lineage_core::Status::Opaque, ..declared(entry) };
        failed.diagnostics.retain(|it| it.code != DiagnosticCode::NotCompiled);
        failed.diagnostics.splice(0..0, judged.diagnostics);
        return Ok(Outcome { node: failed, rendered: Some((Logic::Opaque, judged.vars)) });
    };
    let (resolved, understood) =
        resolve_code(build, node, schemas, (&code, &judged), &|| Arc::clone(&listed))?;
    if judged.lacks_origins && !resolved.diagnostics.is_empty() {
        return render_and_resolve(build, node, schemas, &ResolveCache::default());
    }
    if let Some(rendering) = &mut code.rendering {
        rendering.is_whole &= understood.queries;
        rendering.has_all_hooks &= understood.hooks;
        rendering.may_name_any |= !understood.names;
        let gaps = resolved.diagnostics.iter().filter(|it| it.code == DiagnosticCode::UnknownValue);
        rendering.gaps = gaps.cloned().collect();
    }
    Ok(Outcome { node: resolved, rendered: Some((Logic::Sql(code), judged.vars)) })
}

fn judge(
    build: Build,
    node: usize,
    schemas: &Schemas,
    own: &dyn Fn() -> Arc<Schema>,
) -> Result<Option<Judged>, Vec<usize>> {
    let (registry, entry) = (build.registry, &build.registry.nodes[node]);
    let renderer = build.renderers.iter().find(|it| it.project == entry.project.name);
    let Some((ProjectRenderer { renderer, library, has_catalog, .. }, (frame, _))) =
        renderer.zip(render::subject(&entry.definition))
    else {
        return Ok(None);
    };
    let nodes = InBuild { registry, node, schemas, own, awaited: Default::default() };
    let catalog = NodeCatalog { bindings: &Bindings::new(&frame.bindings), nodes: &nodes };
    let dialect = entry.dialect();
    let warehouse = &Inferred { catalog, dialect, has_catalog: *has_catalog };
    let in_catalog = |id: &str| {
        Some(listed_schema(
            registry.nodes[registry.find(entry.project, id)?].definition.catalog.as_ref()?,
        ))
    };
    let built = if build.built.is_empty() { &[&in_catalog as BuiltTables] } else { build.built };
    let surroundings = Surroundings { renderer, library: *library, dialect, warehouse, built };
    let is_final = || nodes.awaited.borrow().is_empty();
    let judged = surroundings.judge((&entry.definition, frame), build.cache, is_final);
    let awaited = nodes.awaited.take();
    if awaited.is_empty() { Ok(judged) } else { Err(awaited) }
}

/// Whether each kind of branch was resolved in full.
struct Understood {
    queries: bool,
    hooks: bool,
    /// No query that the template runs has an unknown value in the place of a node's column.
    names: bool,
}

fn resolve_code(
    Build { registry, cache, .. }: Build,
    node: usize,
    schemas: &Schemas,
    (code, judged): (&Code, &Judged),
    listed: &dyn Fn() -> Arc<Schema>,
) -> Result<(ResolvedNode, Understood), Vec<usize>> {
    let entry = &registry.nodes[node];
    let bindings = &Bindings::new(&code.bindings);
    let attempt = |own: &dyn Fn() -> Arc<Schema>, round: u8| {
        let nodes = InBuild { registry, node, schemas, own, awaited: Default::default() };
        let (info, catalog) = (&entry.definition.info, NodeCatalog { bindings, nodes: &nodes });
        let resolve = |sql: &str, kind, may_be_kept: bool| {
            let goal =
                if kind == BranchKind::Query { goal(entry.project.kind, info) } else { Goal::Last };
            let is_kept = || may_be_kept && nodes.awaited.borrow().is_empty();
            cache.resolve((&info.id, round), (sql, entry.dialect(), goal), &catalog, is_kept)
        };
        let mut resolution = resolve(&code.sql, BranchKind::Query, true);
        let mut understood = Understood { queries: true, hooks: true, names: true };
        let mut writes_elsewhere = false;
        for ((offset, stored), query) in code.branches().zip(&judged.branches) {
            // The cache is in the store too, so it must not have what is masked there.
            let branch = resolve(&query.sql, query.kind, stored.sql == query.sql);
            understood.names &= query.kind != BranchKind::SideQuery
                || query.unknown_name.is_none()
                || branch.tables.iter().all(|it| it.key.is_none());
            writes_elsewhere |=
                query.kind == BranchKind::Hook && render::writes_elsewhere(&branch, node);
            let flag = if query.kind == BranchKind::Hook {
                &mut understood.hooks
            } else {
                &mut understood.queries
            };
            *flag &= render::add_branch(&mut resolution, branch, (query, offset), node);
        }
        let rendering = code.rendering.as_deref();
        // What dbt compiled has the columns that the unknown value gave.
        if rendering.is_some_and(|it| it.status == RenderStatus::Same) {
            resolution.diagnostics.retain(|it| it.code != DiagnosticCode::UnknownValue);
        }
        let stored_gaps = rendering.map_or(&[][..], |it| &it.gaps);
        let has_hooks = understood.hooks && rendering.is_some_and(|it| it.has_all_hooks);
        let is_settled = |it: &&Diagnostic| {
            (it.code == DiagnosticCode::NotCompiled && rendering.is_some())
                || (it.code == DiagnosticCode::UnreadHook && has_hooks)
        };
        let known = entry.definition.diagnostics.iter().filter(|it| !is_settled(it));
        let known =
            Vec::from_iter(judged.diagnostics.iter().chain(stored_gaps).chain(known).cloned());
        if known.iter().any(|it| it.code == DiagnosticCode::UnknownValue) {
            resolution.diagnostics.retain(|it| it.code != DiagnosticCode::UnknownValue);
            render::without_unknown_names(&mut resolution);
        }
        let awaited = nodes.awaited.into_inner();
        let place = |found| placed(found, entry, code, judged);
        if awaited.is_empty() {
            let resolved = from_resolution(entry, &known, place, resolution);
            Ok((ResolvedNode { writes_elsewhere, ..resolved }, understood))
        } else {
            Err(awaited)
        }
    };
    let (mut resolved, mut understood) = attempt(listed, 0)?;
    // An incremental model reads its own table, whose columns are known only now.
    let names_itself = resolved.takes_rows_of(node)
        || (!judged.branches.is_empty() && resolved.tables.iter().any(|it| it.key == Some(node)));
    if names_itself && resolved.schema != listed() {
        let (listed, mut own) = (listed(), Schema::clone(&resolved.schema));
        let is_leftover = |column: &&Field| resolved.tree.find(None, &column.name).is_none();
        let leftovers = listed.columns.iter().filter(is_leftover);
        let is_named = |column: &&Field| {
            resolved.all_uses().any(|source| {
                resolved.tables[source.table].key == Some(node)
                    && source.path.first() == Some(&column.name)
            })
        };
        own.columns.extend(leftovers.filter(is_named).cloned());
        let own = Arc::new(own);
        (resolved, understood) = attempt(&|| Arc::clone(&own), 1)?;
    }
    use DiagnosticCode::*;
    let unread = [SyntaxError, UnrenderedJinja, UnsupportedSyntax, TooComplex, NotSql, HiddenReads];
    let is_unread = |it: &Diagnostic| unread.contains(&it.code);
    if resolved.diagnostics.iter().any(is_unread) && entry.project.kind == ProjectKind::Sql {
        resolved.guessed_parents = registry.tables_named_in(&code.sql);
        resolved.guessed_parents.retain(|&parent| parent != node);
    }
    Ok((resolved, understood))
}

/// What we rendered is in no file, so a problem there is shown in the template.
fn placed(
    SqlDiagnostic { code: kind, mut message, span }: SqlDiagnostic,
    entry: &Registered,
    code: &Code,
    judged: &Judged,
) -> Diagnostic {
    let file = entry.definition.info.file.as_deref();
    let branch = code
        .branches()
        .zip(&judged.branches)
        .take_while(|((offset, _), _)| *offset <= span.start)
        .last();
    let Some(query) = branch.map(|(_, it)| it).or(judged.own.as_ref()) else {
        return code.diagnostic(kind, message, span, file);
    };
    let (_, condition, span) = code.locate(span);
    if let Some(condition) = condition {
        message = format!("under `{condition}`, {message}");
    }
    let template = code.source.as_deref().filter(|_| file.is_some_and(|it| it.ends_with(".sql")));
    let excerpt =
        template.zip(query.place(span)).map(|(template, span)| text::excerpt(template, span));
    Diagnostic { code: kind, message, file: file.map(Into::into), excerpt }
}

/// What a node's SQL can see in a build, where some nodes may not be resolved yet.
struct InBuild<'a> {
    registry: &'a NodeRegistry<'a>,
    node: usize,
    /// What each node's children see, once it is resolved.
    schemas: &'a [Option<Arc<Schema>>],
    /// What the node sees of its own table.
    own: &'a dyn Fn() -> Arc<Schema>,
    /// The nodes that the SQL reads but that are not resolved yet.
    awaited: RefCell<Vec<usize>>,
}

impl VisibleNodes for InBuild<'_> {
    fn with_id(&self, id: &str) -> Option<usize> {
        self.registry.find(self.registry.nodes[self.node].project, id)
    }

    fn with_table(&self, name: &TableName) -> Vec<usize> {
        self.registry.tables_called(name)
    }

    fn schema(&self, node: usize) -> Arc<Schema> {
        match &self.schemas[node] {
            _ if node == self.node => (self.own)(),
            Some(schema) => Arc::clone(schema),
            None => {
                self.awaited.borrow_mut().push(node);
                Arc::default()
            }
        }
    }
}
