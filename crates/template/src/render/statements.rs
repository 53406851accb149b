//! Runs statements, and records what they wrote and which bodies they entered.

use std::rc::Rc;

use lineage_core::Span;
use minijinja::machinery::ast::{self, Expr, Stmt};

use super::calls::Closure;
use super::evaluator::{Evaluator, Flow, Stop, Unit, fail, lack};
use super::text::Str;
use super::value::Value;
use super::{Origin, Rendered, Source, Write};

impl<'a> Evaluator<'a> {
    pub fn execute(&mut self, unit: Unit<'a>, body: &'a [Stmt<'a>]) -> Flow<'a, ()> {
        let outer = self.statement;
        for statement in body {
            if unit.source == Source::Node {
                self.statement = Some((unit, statement));
            }
            self.nested(|this| this.statement(unit, statement))
                .map_err(|stop| stop.at(|| (unit.source, unit.parsed.span(statement).start)))?;
        }
        self.statement = outer;
        Ok(())
    }

    fn statement(&mut self, unit: Unit<'a>, statement: &'a Stmt<'a>) -> Flow<'a, ()> {
        match statement {
            Stmt::EmitRaw(it) => {
                let start = unit.parsed.original(it.span().start_offset);
                let mut text = Str::Borrowed(it.raw, Origin::Text(unit.source, start));
                if unit.parsed.has_carriage_return {
                    text = self.with_plain_newlines(&text)?;
                }
                self.emit(unit, statement, &Value::Str(text))
            }
            Stmt::EmitExpr(it) => {
                let value = self.evaluate(unit, &it.expr)?;
                self.emit(unit, statement, &value)
            }
            Stmt::IfCond(it) => self.branch(unit, it),
            Stmt::ForLoop(it) => self.for_loop(unit, it),
            Stmt::Set(it) => {
                let value = self.evaluate(unit, &it.expr)?;
                self.assign(unit, &it.target, value)
            }
            Stmt::SetBlock(it) => {
                let value = self.filtered_block(unit, &it.body, it.filter.as_ref())?;
                self.assign(unit, &it.target, value)
            }
            Stmt::FilterBlock(it) => {
                let value = self.filtered_block(unit, &it.body, Some(&it.filter))?;
                self.emit(unit, statement, &value)
            }
            Stmt::WithBlock(it) => {
                let values = it.assignments.iter().map(|it| self.evaluate(unit, &it.1));
                let values = values.collect::<Flow<Vec<_>>>()?;
                self.inner_scope(|this| {
                    for ((target, _), value) in it.assignments.iter().zip(values) {
                        this.assign(unit, target, value)?;
                    }
                    this.execute(unit, &it.body)
                })
            }
            Stmt::Macro(it) => self.define(it.name, self.closure(unit, it)),
            Stmt::CallBlock(it) => {
                let caller = self.closure(unit, &it.macro_decl);
                let value = self.evaluate_call(unit, &it.call, Some(caller))?;
                self.emit(unit, statement, &value)
            }
            Stmt::Do(it) => self.evaluate_call(unit, &it.call, None).map(drop),
            Stmt::Template(it) => self.execute(unit, &it.children),
            Stmt::AutoEscape(it) => self.execute(unit, &it.body),
            Stmt::Continue(_) => Err(Stop::Continue),
            Stmt::Break(_) => Err(Stop::Break),
        }
    }

    fn closure(&self, unit: Unit<'a>, definition: &'a ast::Macro<'a>) -> Value<'a> {
        Value::Closure(Rc::new(Closure { unit, definition, scope: self.scopes.current() }))
    }

    /// Jinja writes every line break as `\n`.
    pub fn with_plain_newlines(&mut self, text: &Str<'a>) -> Flow<'a, Str<'a>> {
        let (mut result, mut copied) = (super::TracedText::default(), 0);
        for (position, _) in text.match_indices('\r') {
            self.append_part(&mut result, text, copied..position)?;
            copied = position + 1;
            if !text[copied..].starts_with('\n') {
                self.append(&mut result, &"\n".into())?;
            }
        }
        self.append_part(&mut result, text, copied..text.len())?;
        Ok(result.into())
    }

    fn emit(&mut self, unit: Unit<'a>, statement: &Stmt, value: &Value<'a>) -> Flow<'a, ()> {
        if self.captures == 0 {
            let span = unit.parsed.span(statement);
            self.spend(2 + span.end.saturating_sub(span.start) as usize / 64)?;
            let start = self.output.text.len() as u32;
            self.rendered.writes.push(Write { start, span, is_in_block: self.blocks > 0 });
        }
        let mut output = std::mem::take(&mut self.output);
        let result = self.write(&mut output, value);
        self.output = output;
        result
    }

    fn filtered_block(
        &mut self,
        unit: Unit<'a>,
        body: &'a [Stmt<'a>],
        filter: Option<&'a Expr<'a>>,
    ) -> Flow<'a> {
        let mut value = self.capture(|this| this.inner_scope(|this| this.execute(unit, body)))?;
        let (mut chain, mut next) = (Vec::new(), filter);
        while let Some(Expr::Filter(filter)) = next {
            chain.push(filter);
            next = filter.expr.as_ref();
        }
        for filter in chain.into_iter().rev() {
            let args = self.arguments(unit, &filter.args)?;
            value = self.filter(filter.name, value, &args)?;
        }
        Ok(value)
    }

    fn assign(&mut self, unit: Unit<'a>, target: &'a Expr<'a>, value: Value<'a>) -> Flow<'a, ()> {
        match target {
            Expr::Var(it) => self.define(it.id, value),
            Expr::GetAttr(it) => match self.evaluate(unit, &it.expr)? {
                Value::Namespace(id) => self.insert(id, Value::text(it.name), value),
                Value::Unknown(_) => Ok(()),
                other => fail(format!("an attribute of {} cannot be set", other.kind())),
            },
            Expr::List(targets) => {
                let count = targets.items.len();
                let items = match self.doubt(&value) {
                    Some(id) => vec![Value::Unknown(id); count],
                    None => self.items(&value)?,
                };
                if items.len() != count {
                    return fail(format!("{} values are unpacked into {count}", items.len()));
                }
                let mut pairs = targets.items.iter().zip(items);
                pairs.try_for_each(|(target, it)| self.nested(|this| this.assign(unit, target, it)))
            }
            _ => fail("only a name can be set"),
        }
    }

    fn note_body(
        &mut self,
        unit: Unit<'a>,
        body: &'a [Stmt<'a>],
        condition: Option<&Expr>,
        runs: bool,
    ) {
        let (Some(first), Some(last)) = (body.first(), body.last()) else { return };
        let span = || unit.parsed.span(first).to(unit.parsed.span(last));
        self.note_block(unit, (unit.parsed.span(first).start, span), condition, runs);
    }

    pub fn note_block(
        &mut self,
        unit: Unit<'a>,
        (start, span): (u32, impl FnOnce() -> Span),
        condition: Option<&Expr>,
        runs: bool,
    ) {
        let Rendered { bodies, conditions, .. } = &mut self.rendered;
        let position = *self.bodies.entry((unit.source, start)).or_insert_with(|| {
            conditions.extend(condition.map(|it| (bodies.len(), unit.span(it))));
            bodies.push((unit.source, span(), false));
            bodies.len() - 1
        });
        bodies[position].2 |= runs;
        let skip = (position, self.rendered.writes.len());
        self.rendered
            .skips
            .extend((!runs && self.rendered.skips.last() != Some(&skip)).then_some(skip));
    }

    fn block(&mut self, unit: Unit<'a>, body: &'a [Stmt<'a>]) -> Flow<'a, ()> {
        self.blocks += 1;
        let result = self.execute(unit, body);
        self.blocks -= 1;
        result
    }

    fn branch(&mut self, unit: Unit<'a>, branch: &'a ast::IfCond<'a>) -> Flow<'a, ()> {
        let adapter_reads = self.adapter_reads;
        let holds = self.condition(unit, &branch.expr)?;
        if self.adapter_reads == adapter_reads {
            self.note_body(unit, &branch.true_body, Some(&branch.expr), holds);
            self.note_body(unit, &branch.false_body, Some(&branch.expr), !holds);
        }
        self.block(unit, if holds { &branch.true_body } else { &branch.false_body })
    }

    fn for_loop(&mut self, unit: Unit<'a>, each: &'a ast::ForLoop<'a>) -> Flow<'a, ()> {
        if each.recursive {
            return lack("a recursive loop is not supported");
        }
        let iterable = self.evaluate(unit, &each.iter)?;
        let doubt = self.doubt(&iterable);
        let list = match (&iterable, &each.filter_expr) {
            // As in Python, the loop sees what its body appends.
            (Value::List(id), None) => *id,
            (_, filter) => {
                let mut kept = Vec::new();
                for item in self.items(&doubt.map_or(iterable.clone(), Value::Unknown))? {
                    let passes = filter.as_ref().map(|filter| {
                        self.inner_scope(|this| {
                            this.assign(unit, &each.target, item.clone())?;
                            this.condition(unit, filter)
                        })
                    });
                    if passes.unwrap_or(Ok(true))? {
                        kept.push(item);
                    }
                }
                self.new_list(kept)?
            }
        };
        let is_empty = self.lists[list].is_empty();
        self.note_body(unit, &each.body, None, !is_empty);
        self.note_body(unit, &each.else_body, None, is_empty);
        let mut index = 0;
        while let Some(item) = self.lists[list].get(index).cloned() {
            let result = self.inner_scope(|this| {
                this.define("loop", Value::Loop(list, doubt.is_none().then_some(index)))?;
                this.assign(unit, &each.target, item)?;
                this.block(unit, &each.body)
            });
            match result {
                Ok(()) | Err(Stop::Continue) => index += 1,
                Err(Stop::Break) => break,
                Err(stop) => return Err(stop),
            }
        }
        if is_empty { self.inner_scope(|this| this.block(unit, &each.else_body)) } else { Ok(()) }
    }
}
