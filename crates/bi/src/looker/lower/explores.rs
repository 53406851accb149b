//! An explore is a dataset that joins views. Its joins decide its rows.

use std::sync::Arc;

use lineage_core::BreakageCause::MissingField;
use lineage_core::usage::Time;
use lineage_core::{EXTENDED_TAG, NodeKind, Role, Subtype};
use lineage_sql::{Name, Use};

use super::lowering::Lowering;
use super::names::{FieldRef, Scope};
use super::nodes::named;
use crate::link_error::{Line, LinkError};
use crate::looker::placeholders::references;
use crate::looker::resolved::{Join, Named};
use crate::model::{self, Dataset, FieldName, Need, Node, Part, Target, Visits};

const MOST_FIELDS_FOLLOWED: usize = 32;

impl<'a> Lowering<'a> {
    /// Each join has the part at its own position. The first is the explore itself.
    pub fn explore(&self, number: usize) -> Dataset {
        let explore = &self.looker.explores[number];
        let (name, model) = (&explore.name, &self.looker.models[explore.model]);
        let mut info = named(NodeKind::Explore, name);
        info.id = format!("explore.{}.{name}", model.name);
        if self.explores_called(name).len() > 1 {
            info.label.clone_from(&info.id);
        }
        info.description.clone_from(&explore.description);
        info.tags.push(format!("model:{}", model.name));
        info.tags.extend(explore.is_extended.then(|| EXTENDED_TAG.into()));
        let mut node = Node::new(info, name, self.looker.line(explore.at));
        node.parts = (0..explore.joins.len()).map(|it| self.join(&mut node, number, it)).collect();
        node.visits = self.explore_visits(number);
        if let Some(trigger) = explore.datagroup.as_ref().and_then(|it| model.triggers.get(it)) {
            let scope = Scope { view: explore.joins[0].found, explore: Some(number) };
            self.add_trigger(&mut node, scope, trigger, Role::Mentioned);
        }
        for Named { name, .. } in &explore.mentions {
            let fields = self.fields_if_any(Scope::explore(number), name);
            self.add_mention(&mut node, name, &fields, Role::Mentioned);
        }
        if let Some(doubt) = self.doubt(None, model, &format!("+{name}")) {
            let message =
                format!("the explore may have a refinement that was not read, since {doubt}");
            node.leave_open(self.unread_nodes([model]), self.looker.file(explore.at).path, message);
        }
        let joins = explore.joins.iter().enumerate().map(|(part, join)| model::Join {
            alias: join.alias.clone(),
            dataset: join.found.map(|view| self.numbers.views[view] - self.context.first_node()),
            left_out: Arc::clone(&join.left_out),
            part,
        });
        let is_complete = explore.extends_error.is_none();
        Dataset { node, fields: Vec::new(), joins: joins.collect(), is_complete }
    }

    pub fn dataset_of_explore(&self, explore: usize) -> usize {
        self.numbers.explores[explore] - self.context.first_node()
    }

    /// Lets a node use the fields that a word outside its SQL may mean.
    pub fn add_mention(&self, node: &mut Node, word: &str, fields: &[FieldRef], role: Role) {
        for &field in fields {
            let span = node.quote(word);
            let uses = self.uses_of(node, &[field], span);
            node.add_uses(uses, role, Subtype::Filter);
        }
    }

    fn join(&self, node: &mut Node, number: usize, position: usize) -> Part {
        let explore = &self.looker.explores[number];
        let (join, model) = (&explore.joins[position], &self.looker.models[explore.model]);
        let (kind, name, subtype) = match position {
            0 => ("explore", &explore.name, Subtype::Filter),
            _ => ("join", &join.alias, Subtype::Join),
        };
        let Named { name: view, at } = &join.view;
        let error = match (&explore.extends_error, join.found) {
            (Some(error), _) if position == 0 => {
                Some(self.extends_error(model, error, Self::missing_explore))
            }
            (_, None) => Some(self.missing_view(model, view, self.looker.line(*at))),
            _ => None,
        };
        let (title, name) = (format!("the {kind} `{name}`"), Some(name.clone()));
        let mut part = Part { title, name, dataset: Some(view.clone()), error, ..Part::default() };
        let (scope, mut uses) = (Scope { view: join.found, explore: Some(number) }, Vec::new());
        for sql in &join.conditions {
            uses.extend(self.reader(node, &mut part, scope, sql).expression());
        }
        if let Some(sql) = &join.clause {
            uses.extend(self.reader(node, &mut part, scope, sql).fragment());
        }
        for Named { name, at } in &join.references {
            let (line, span) = (self.looker.line(*at), node.quote(name));
            let found = part.check(self.fields_called(Scope::explore(number), name, line));
            let fields = Vec::from_iter(found.into_iter().flatten().chain(self.key_of(join)));
            part.needs.extend(fields.iter().map(|&it| self.need_of_field(it, line, false)));
            uses.extend(self.uses_of(node, &fields, span));
        }
        node.add_uses(uses, Role::Auxiliary, subtype);
        // It also needs the joins that bring in the views of its keys.
        for need in part.needs.clone() {
            let brings = |it: &Join| it.found.is_some_and(|it| self.numbers.views[it] == need.node);
            let other = explore.joins.iter().position(brings).filter(|&it| it > 0 && !brings(join));
            let node = self.numbers.explores[number];
            part.needs.extend(other.map(|part| Need { node, part, is_pasted: false, ..need }));
        }
        part
    }

    /// The primary key that a `foreign_key` is matched with.
    fn key_of(&self, join: &Join) -> Option<FieldRef<'a>> {
        let view = join.found.filter(|_| join.has_foreign_key)?;
        let fields = &self.looker.views[view].fields;
        let field = fields.iter().position(|it| it.is_primary_key)?;
        Some(FieldRef { view, field, column: fields[field].columns.first()? })
    }

    /// The position of the join that offers a field, and the field.
    fn offered(
        &self,
        explore: usize,
        name: &str,
        line: Line,
    ) -> Result<(usize, FieldRef<'a>), LinkError> {
        let own = &self.looker.explores[explore];
        let field = self.fields_called(Scope::explore(explore), name, line)?[0];
        let alias = name.split_once('.').map(|(alias, _)| alias);
        let is_meant = |it: &Join| {
            it.found == Some(field.view)
                && alias.is_none_or(|own| it.alias.eq_ignore_ascii_case(own))
        };
        let position = own.joins.iter().position(is_meant).unwrap_or_default();
        if own.joins[position].left_out.contains(field.column) {
            let reason = format!("the explore `{}` leaves `{name}` out of its `fields`", own.name);
            return Err(line.error(MissingField, reason).unless(self.doubt_of_explore(explore)));
        }
        Ok((position, field))
    }

    fn column_name(&self, explore: usize, (join, field): (usize, FieldRef)) -> String {
        format!("{}.{}", self.looker.explores[explore].joins[join].alias, field.column)
    }

    /// What the name of a field means in a tile's query.
    pub fn target(&self, explore: usize, name: &str, line: Line) -> Target {
        let (join, field) = match self.offered(explore, name, line) {
            Ok((join, field)) => (Some(join), field),
            Err(error) => return Target { field: None, error: Some(error) },
        };
        let (dataset, error) =
            (self.dataset_of_explore(explore), self.unjoined(explore, field, name, line));
        Target { field: Some(FieldName { dataset, join, name: field.column.into() }), error }
    }

    /// A derived table's use of an explore's field, which needs the field, its join and the explore.
    pub fn use_in_explore(
        &self,
        node: &mut Node,
        part: &mut Part,
        explore: usize,
        named: &Named,
    ) -> Option<Use> {
        let (line, span) = (self.looker.line(named.at), node.quote(&named.name));
        let (join, field) = part.check(self.offered(explore, &named.name, line))?;
        part.note(self.unjoined(explore, field, &named.name, line));
        let (own, need) = (self.numbers.explores[explore], self.need_of_field(field, line, false));
        part.needs.extend([
            need,
            Need { node: own, part: join, ..need },
            Need { node: own, part: 0, ..need },
        ]);
        Some(node.use_of(own, Name::new(&self.column_name(explore, (join, field))), span))
    }

    /// The error for a field that needs a view which the explore does not join.
    fn unjoined(
        &self,
        explore: usize,
        field: FieldRef,
        name: &str,
        line: Line,
    ) -> Option<LinkError> {
        let scope = Scope { view: Some(field.view), explore: Some(explore) };
        let other = self.out_of_reach(scope, field.field, &mut Vec::new())?;
        let error = self.missing_alias(scope, other, line);
        Some(LinkError {
            reason: format!("`{name}` needs `{other}`, and {}", error.reason),
            ..error
        })
    }

    /// A field of a view that the explore does not join, which this field needs in every branch.
    fn out_of_reach(&self, scope: Scope, field: usize, seen: &mut Vec<usize>) -> Option<&'a str> {
        if seen.contains(&field) || seen.len() >= MOST_FIELDS_FOLLOWED {
            return None;
        }
        seen.push(field);
        let view = &self.looker.views[scope.view?];
        let sure = view.fields[field].expressions.iter().filter(|(_, sql)| sql.variants.len() == 1);
        let mut names = sure.flat_map(|(_, sql)| references(&sql.variants[0]));
        names.find_map(|name| match name.split_once('.') {
            _ if name.ends_with(".SQL_TABLE_NAME") => None,
            Some((alias, _)) => {
                let is_in_model = self.model_in(scope).views.contains_key(alias);
                (is_in_model && self.views_called(scope, alias).is_empty()).then_some(name)
            }
            None => self.out_of_reach(scope, view.field(name)?.0, seen),
        })
    }

    fn explore_visits(&self, number: usize) -> Option<Visits> {
        let (explore, history) = (&self.looker.explores[number], &self.looker.history);
        let runs = history.fields_of(&self.looker.models[explore.model].name, &explore.name);
        // Rows with no span show what was used, and nothing of what was not.
        let span = history.span.or((!runs.is_empty()).then_some((Time(0), Time(0))))?;
        let fields =
            runs.iter().filter(|(name, _)| !name.is_empty()).filter_map(|(name, &time)| {
                Some((
                    self.column_name(number, self.offered(number, name, Line::default()).ok()?),
                    time,
                ))
            });
        Some(Visits { last: runs.values().max().copied(), fields: fields.collect(), span })
    }
}
