//! A dashboard has a column for each tile and filter. A Look has one.

use lineage_core::usage::Time;
use lineage_core::{FaultCause, NodeId, Role, Span, Subtype, TableName, Visit};
use lineage_looker::{Board, Query, Tile};
use lineage_sql::{Name, Use};

use super::Linker;
use super::faults::{Line, Problem, Subject};
use super::sheet::{Sheet, weakened};

/// The one column of a Look.
const LOOK_COLUMN: &str = "query";

impl Linker<'_> {
    pub fn board(&self, number: usize) -> Sheet {
        let ((file, board), mut sheet) = (&self.looker.boards[number], Sheet::default());
        let line = Line { file: *file, number: board.line };
        sheet.declare(self.looker, None, &board.title, line);
        for parent in &board.extends {
            let reason = format!(
                "it extends the dashboard `{parent}`, which is not known or extends it in turn"
            );
            sheet.subjects.push(Subject {
                problem: Some(Problem::new(FaultCause::MissingInput, reason, line)),
                ..Subject::default()
            });
        }
        for tile in &board.tiles {
            let title = if board.is_look { LOOK_COLUMN.into() } else { column_name(&sheet, tile) };
            let (column, line) = (sheet.column(&title), Line { number: tile.line, ..line });
            sheet.declare(self.looker, Some(column), &title, line);
            let part = if board.is_look { &board.title } else { &title };
            let mut uses: Vec<Use> =
                tile.queries.iter().flat_map(|it| self.query(&mut sheet, it, part, line)).collect();
            let look = tile.look.as_ref().and_then(|id| self.numbers.looks.get(id));
            uses.extend(look.map(|&node| sheet.use_of(node, LOOK_COLUMN, Span::default())));
            sheet.draft.tree.columns[column].uses = uses;
            if tile.is_unknown {
                let reason = "its query is SQL of its own, or Looker did not give it".into();
                let problem = Some(Problem::new(FaultCause::MissingInput, reason, line));
                sheet.subjects.push(Subject {
                    part: Some(part.clone()),
                    problem,
                    ..Subject::default()
                });
            }
        }
        sheet.draft.publish_schema(true);
        sheet.visits.extend(self.visit(board));
        sheet
    }

    /// Adds a subject for each field that it uses.
    fn query(&self, sheet: &mut Sheet, query: &Query, part: &str, line: Line) -> Vec<Use> {
        let subject = || Subject { part: Some(part.into()), ..Subject::default() };
        let explores = match self.explores_of(query, line) {
            Ok(explores) => explores,
            Err(problem) => {
                self.guess(sheet, query, &problem);
                sheet.subjects.push(Subject { problem: Some(problem), ..subject() });
                return Vec::new();
            }
        };
        let (mut uses, first_subject) = (Vec::new(), sheet.subjects.len());
        explores.iter().for_each(|&it| sheet.take_rows(self.numbers.explores[it]));
        for used in &query.uses {
            let line = Line { number: used.line, ..line };
            let span = sheet.quote(self.looker, &format!("{}: {}", used.key, used.field), line);
            let (view, field) =
                used.field.split_once('.').map(|(view, field)| (view.into(), field.into())).unzip();
            let mut own = Subject { view, field, ..subject() };
            let (mut found, mut problems) = (Vec::new(), Vec::new());
            for &explore in &explores {
                found.extend(self.use_in_explore(
                    sheet,
                    &mut own,
                    explore,
                    &used.field,
                    line,
                    span,
                ));
                problems.extend(own.problem.take());
            }
            // It is enough that it works in one of the models that include the dashboard.
            if problems.len() == explores.len() && used.is_sure {
                problems.into_iter().for_each(|it| own.note(it));
            }
            own.problem.iter().for_each(|problem| self.guess(sheet, query, problem));
            let subtype = if used.key == "sorts" { Subtype::Sort } else { Subtype::Filter };
            uses.extend(
                found.into_iter().map(|it| weakened(it, used.role.min(Role::Indirect), subtype)),
            );
            if sheet.subjects[first_subject..]
                .iter()
                .all(|it| (&it.view, &it.field) != (&own.view, &own.field))
            {
                sheet.subjects.push(own);
            }
        }
        uses
    }

    /// A LookML dashboard that names no model runs in each that includes it.
    fn explores_of(&self, query: &Query, line: Line) -> Result<Vec<usize>, Problem> {
        let (models, including) = (&self.looker.models, &self.looker.files[line.file].models);
        let is_meant = |&model: &usize| match &*query.model {
            _ if models[model].name.is_empty() => false,
            "" => including.is_empty() || including.contains(&model),
            name => models[model].name == name,
        };
        let mut found =
            self.numbers.explores_called.get(&query.explore).cloned().unwrap_or_default();
        found.retain(|&it| is_meant(&self.looker.explores[it].model));
        match (0..models.len()).find(is_meant) {
            _ if !found.is_empty() => Ok(found),
            Some(model) => Err(self.missing_explore(&models[model], &query.explore, line)),
            None => {
                let name = [&*query.model, &query.explore].join("::");
                Err(Problem::new(
                    FaultCause::MissingInput,
                    format!(
                        "no LookML that was ingested has the explore `{}`",
                        name.trim_start_matches(':')
                    ),
                    line,
                ))
            }
        }
    }

    /// A field that is out of sight may read what an unparsed file names, or its view's namesake.
    fn guess(&self, sheet: &mut Sheet, query: &Query, problem: &Problem) {
        if !problem.cause.is_unknown() {
            return;
        }
        let models =
            self.looker.models.iter().filter(|it| query.model.is_empty() || it.name == query.model);
        let views: Vec<&str> = match &problem.field {
            Some(field) => vec![field],
            None => query.uses.iter().map(|it| &*it.field).chain([&*query.explore]).collect(),
        };
        let names = views.iter().filter_map(|it| it.split('.').next());
        let namesakes: Vec<usize> =
            names.flat_map(|it| self.universe.tables_called(&TableName::new([it]))).collect();
        if !namesakes.is_empty() || models.clone().any(|it| !it.unread_files.is_empty()) {
            self.leave_open(sheet, models, problem.line.file, problem.reason.clone());
            sheet.draft.guessed_parents.extend(namesakes);
        }
    }

    /// Looker's own counter covers all time, and query history only its span.
    fn visit(&self, board: &Board) -> Option<Visit> {
        let history = &self.looker.visits;
        let in_history = if board.is_look { &history.looks } else { &history.dashboards }
            .get(&board.id)
            .copied();
        let (since, until) = match (board.viewed, history.span) {
            (Some((_, counted)), Some((since, until))) if since <= counted => {
                (Time(0), until.max(counted))
            }
            (Some((_, counted)), _) => (Time(0), counted),
            (None, span) => span?,
        };
        let last = board.viewed.and_then(|(last, _)| last).max(in_history);
        Some(Visit { node: NodeId::default(), column: None, last, since, until })
    }
}

/// Its title, with a number if another tile has that too.
fn column_name(sheet: &Sheet, tile: &Tile) -> String {
    let title = match (tile.title.trim(), tile.is_filter) {
        ("", _) => "untitled".into(),
        (title, true) => format!("{title} (filter)"),
        (title, false) => title.to_owned(),
    };
    let mut names = (1..).map(|it| if it == 1 { title.clone() } else { format!("{title} ({it})") });
    names.find(|it| sheet.draft.tree.find(None, &Name::new(it)).is_none()).unwrap_or_default()
}
