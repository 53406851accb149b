//! Joins what lies in several files: dashboards that extend others, merged queries, and history.

use std::collections::{BTreeMap, BTreeSet};

use lineage_core::{Diagnostic, DiagnosticCode, Excerpt, Span, text};

use super::history::History;
use super::stored::{Content, Dashboard, Query, Tile};
use crate::looker::placeholders::substitute;
use crate::looker::resolved::{File, Resolved};

const LONGEST_CHAIN: usize = 64;

/// The names of all the fields that are used, without their views.
pub fn field_names(contents: &[(usize, Content)]) -> Vec<String> {
    let mut names: BTreeSet<&String> = BTreeSet::new();
    for (_, content) in contents {
        let tiles = || content.dashboards.iter().flat_map(|dashboard| &dashboard.tiles);
        let queries = tiles().flat_map(|tile| &tile.queries).chain(content.queries.values());
        let lists = queries.map(|it| &it.uses).chain(tiles().flat_map(|it| &it.listens));
        names.extend(lists.flatten().map(|it| &it.field));
        names.extend(content.visits.fields.values().flat_map(|it| it.keys()));
    }
    names.into_iter().filter_map(|name| name.rsplit('.').next()).map(Into::into).collect()
}

/// Each content comes with the position of its file.
pub fn add_dashboards(contents: Vec<(usize, Content)>, resolved: &mut Resolved) {
    let (mut dashboards, mut histories, mut shared) = (Vec::new(), Vec::new(), Content::default());
    for (number, mut content) in contents {
        add_diagnostics(&content, &mut resolved.files[number]);
        dashboards.extend(content.dashboards.into_iter().map(|it| (number, it)));
        shared.queries.append(&mut content.queries);
        shared.merges.append(&mut content.merges);
        histories.push(content.visits);
    }
    resolved.history = History::merged(histories);
    let all = || dashboards.iter().map(|(_, it)| it);
    let looks = BTreeMap::from_iter(all().filter(|it| it.is_look).map(|it| (&*it.id, it)));
    let parents: Vec<&String> = all().flat_map(|it| &it.extends).collect();
    let mut placed: BTreeMap<(bool, &str), usize> = BTreeMap::new();
    for (file, dashboard) in dashboards.iter().filter(|(_, it)| !it.is_template) {
        // An export may repeat a dashboard, or have one that LookML defines. It is one node.
        let (key, own) = ((dashboard.is_look, &*dashboard.id), &resolved.files[*file]);
        let is_same = |other: &File| {
            own.is_export != other.is_export || (own.is_export && own.project == other.project)
        };
        if let Some((other, first)) = placed.get(&key).map(|&it| &mut resolved.dashboards[it])
            && is_same(&resolved.files[*other])
        {
            first.viewed = first.viewed.max(dashboard.viewed);
            continue;
        }
        placed.insert(key, resolved.dashboards.len());
        let mut whole = extended(*file, dashboard, &dashboards, &resolved.files, &mut 0);
        whole.is_extended = parents.contains(&&whole.id);
        whole.tiles.iter_mut().for_each(|tile| tile.complete(own, &shared, &looks));
        whole.tiles.retain(|it| !it.queries.is_empty() || it.look.is_some() || it.is_unknown);
        resolved.dashboards.push((*file, whole));
    }
}

fn add_diagnostics(content: &Content, file: &mut File) {
    file.is_unread |= content.syntax_error.is_some();
    let mut add = |code, message, excerpt| {
        let (path, excerpt) = (Some(file.path.into()), Some(excerpt));
        file.diagnostics.push(Diagnostic { code, message, file: path, excerpt });
    };
    if let Some((message, excerpt)) = content.syntax_error.clone() {
        add(DiagnosticCode::SyntaxError, message, excerpt);
    }
    if let [line, ref others @ ..] = content.unread_lines[..] {
        let more = (!others.is_empty()).then(|| format!(", like {} more,", others.len()));
        let message = format!(
            "this record{} is not a dashboard, Look, query or history row, so the fields that it \
             uses are not known",
            more.unwrap_or_default()
        );
        let excerpt = Excerpt { line, ..text::excerpt("", Span::default()) };
        add(DiagnosticCode::UnknownField, message, excerpt);
    }
}

/// `steps` bounds the work where dashboards extend each other.
fn extended(
    file: usize,
    dashboard: &Dashboard,
    all: &[(usize, Dashboard)],
    files: &[File],
    steps: &mut usize,
) -> Dashboard {
    let mut whole = Dashboard { tiles: Vec::new(), extends: Vec::new(), ..dashboard.clone() };
    for name in &dashboard.extends {
        *steps += 1;
        let called = all.iter().filter(|(_, it)| it.id == *name && !it.is_look);
        let nearest = called.min_by_key(|(it, _)| files[*it].package != files[file].package);
        match nearest.filter(|_| *steps < LONGEST_CHAIN) {
            Some((file, parent)) => {
                let mut parent = extended(*file, parent, all, files, steps);
                whole.extends.append(&mut parent.extends);
                // They lie in the parent's file, whose lines would mislead.
                parent.tiles.iter_mut().for_each(|tile| tile.move_to(dashboard.line));
                overlay(&mut whole.tiles, parent.tiles);
            }
            None => whole.extends.push(name.clone()),
        }
    }
    overlay(&mut whole.tiles, dashboard.tiles.clone());
    whole
}

impl Tile {
    /// Fills in the queries that it only points to, and the constants of its `file`.
    fn complete(&mut self, file: &File, shared: &Content, looks: &BTreeMap<&str, &Dashboard>) {
        if self.title.is_empty() {
            self.title.clone_from(&self.name);
        }
        let sources = self.merge_id.as_ref().map(|id| shared.merges.get(id));
        let ids = sources.flatten().into_iter().flatten().chain(&self.query_ids);
        let found: Vec<Option<&Query>> = ids.map(|id| shared.queries.get(id)).collect();
        self.is_unknown |= sources == Some(None) || found.iter().any(Option::is_none);
        self.queries.extend(found.into_iter().flatten().cloned());
        if let Some(id) = self.look.as_deref().filter(|_| self.queries.is_empty()) {
            let look = looks.get(id).and_then(|look| look.tiles.first());
            self.queries = look.map(|it| it.queries.clone()).unwrap_or_default();
            self.is_unknown |= self.queries.is_empty();
            self.move_to(self.line);
        }
        for (query, listens) in self.queries.iter_mut().zip(&mut self.listens) {
            query.uses.append(listens);
        }
        for name in self.queries.iter_mut().flat_map(|it| [&mut it.model, &mut it.explore]) {
            *name = substitute(name, "@{", |it| file.constants.get(it));
        }
        let is_astray = |it: &Query| it.explore.is_empty() && it.uses.iter().any(|it| it.is_sure);
        self.is_unknown |= !self.is_filter && self.queries.iter().any(is_astray);
        self.queries.retain(|it| !it.explore.is_empty() && !it.model.starts_with("system__"));
    }

    fn move_to(&mut self, line: u32) {
        self.line = line;
        self.uses_mut().for_each(|it| it.line = line);
    }
}

/// A later tile of the same name replaces only the parameters that it has.
fn overlay(tiles: &mut Vec<Tile>, later: Vec<Tile>) {
    let inherited = tiles.len();
    for mut tile in later {
        let is_same = |it: &&mut Tile| {
            (&it.name, it.is_filter) == (&tile.name, tile.is_filter) && !tile.name.is_empty()
        };
        let Some(earlier) = tiles[..inherited].iter_mut().find(is_same) else {
            tiles.push(tile);
            continue;
        };
        match (&mut tile.queries[..], &mut earlier.queries[..]) {
            ([new], [old]) => {
                old.uses.retain(|it| new.uses.iter().all(|own| own.key != it.key));
                new.uses.append(&mut old.uses);
                let inherit =
                    |own: &mut String, theirs: &str| own.extend(own.is_empty().then_some(theirs));
                inherit(&mut new.model, &old.model);
                inherit(&mut new.explore, &old.explore);
                inherit(&mut tile.title, &earlier.title);
            }
            ([new], _) if new.explore.is_empty() => continue,
            _ => {}
        }
        if tile.listens.iter().all(Vec::is_empty) {
            tile.listens = std::mem::take(&mut earlier.listens);
        }
        *earlier = tile;
    }
}
