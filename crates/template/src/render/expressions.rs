//! Evaluates expressions.

use minijinja::machinery::ast::{self, BinOpKind, CompareOpKind, Expr, UnaryOpKind};
use minijinja::value::ValueKind;

use super::compare::Truth;
use super::evaluator::{Evaluator, Flow, Unit, lack};
use super::text::Str;
use super::value::Value;
use super::{Origin, Source, TracedText, condition_key};

impl<'a> Evaluator<'a> {
    pub fn evaluate(&mut self, unit: Unit<'a>, expr: &'a Expr<'a>) -> Flow<'a> {
        self.nested(|this| this.expression(unit, expr)).map_err(|it| it.at(|| unit.place(expr)))
    }

    pub fn condition(&mut self, unit: Unit<'a>, expr: &'a Expr<'a>) -> Flow<'a, bool> {
        let outer = std::mem::take(&mut self.has_tested_deployment);
        let value = self.evaluate(unit, expr)?;
        let may_differ = std::mem::replace(&mut self.has_tested_deployment, outer);
        let is_turned = self.scenario.turned.as_ref().is_some_and(|key| {
            let text = unit.span(expr).of(self.job.text(unit.source));
            *key == condition_key(text)
                && (unit.source != Source::Node || self.turned.insert(unit.place(expr)))
        });
        Ok(match self.truth(&value) {
            Ok(holds) if is_turned => !holds,
            Ok(holds) if may_differ => {
                let unknown = self.unknown_id("where it is deployed");
                holds == self.choose(unit.place(expr), unknown)
            }
            Ok(holds) => holds,
            Err(unknown) => self.choose(unit.place(expr), unknown),
        })
    }

    fn expression(&mut self, unit: Unit<'a>, expr: &'a Expr<'a>) -> Flow<'a> {
        match expr {
            Expr::Var(it) => self.variable(it.id),
            Expr::Const(it) => self.constant(unit, it),
            Expr::GetAttr(it) => {
                let owner = self.evaluate(unit, &it.expr)?;
                self.attribute(&owner, &it.name.into())
            }
            Expr::GetItem(it) => {
                let owner = self.evaluate(unit, &it.expr)?;
                let key = self.evaluate(unit, &it.subscript_expr)?;
                self.item(&owner, &key)
            }
            Expr::Slice(it) => {
                let owner = self.evaluate(unit, &it.expr)?;
                let mut bound = |it: &'a Option<Expr<'a>>| {
                    it.as_ref().map_or(Ok(Value::None), |it| self.evaluate(unit, it))
                };
                let bounds = [bound(&it.start)?, bound(&it.stop)?, bound(&it.step)?];
                self.slice(&owner, &bounds)
            }
            Expr::Call(it) => self.evaluate_call(unit, it, None),
            Expr::UnaryOp(it) => {
                let value = self.evaluate(unit, &it.expr)?;
                match it.op {
                    UnaryOpKind::Not => Ok(self.truth(&value).map(|it| !it).into()),
                    UnaryOpKind::Neg => self.binary(BinOpKind::Sub, &Value::Int(0), &value),
                }
            }
            Expr::BinOp(it) => self.operation(unit, it),
            Expr::Compare(it) => self.comparisons(unit, it).map(Value::from),
            Expr::IfExpr(it) => {
                let holds = self.condition(unit, &it.test_expr)?;
                let mut value = Value::undefined();
                for (side, runs) in [(Some(&it.true_expr), holds), (it.false_expr.as_ref(), !holds)]
                {
                    let Some(side) = side else { continue };
                    let span = unit.span(side);
                    self.note_block(unit, (span.start, || span), Some(&it.test_expr), runs);
                    if runs {
                        value = self.evaluate(unit, side)?;
                    }
                }
                Ok(value)
            }
            Expr::Filter(it) => {
                let value = it.expr.as_ref().map(|it| self.evaluate(unit, it)).transpose()?;
                let args = self.arguments(unit, &it.args)?;
                self.filter(it.name, value.unwrap_or(Value::None), &args)
            }
            Expr::Test(it) => {
                let value = self.evaluate(unit, &it.expr)?;
                let args = self.arguments(unit, &it.args)?;
                self.test(it.name, &value, &args).map(Value::from)
            }
            Expr::List(it) => self.evaluate_all(unit, &it.items).and_then(|it| self.list(it)),
            Expr::Tuple(it) => self.evaluate_all(unit, &it.items).and_then(|it| self.tuple(it)),
            Expr::Map(it) => {
                let dict = self.new_dict()?;
                for (key, value) in it.keys.iter().zip(&it.values) {
                    let (key, value) = (self.evaluate(unit, key)?, self.evaluate(unit, value)?);
                    self.insert(dict, key, value)?;
                }
                Ok(Value::Dict(dict))
            }
        }
    }

    fn evaluate_all(&mut self, unit: Unit<'a>, all: &'a [Expr<'a>]) -> Flow<'a, Vec<Value<'a>>> {
        all.iter().map(|it| self.evaluate(unit, it)).collect()
    }

    fn constant(&mut self, unit: Unit<'a>, constant: &'a ast::Spanned<ast::Const>) -> Flow<'a> {
        let value = &constant.value;
        if let Some(text) = value.as_str() {
            let (start, end) = (constant.span().start_offset + 1, constant.span().end_offset - 1);
            let written = unit.parsed.text().get(start as usize..end as usize).unwrap_or_default();
            let origin = Origin::String(unit.source, unit.parsed.original(start));
            // An escape that changes the text also makes it shorter.
            let text = match written.len() == text.len() {
                true => Str::Borrowed(text, origin),
                false => {
                    self.spend(16 + written.len())?;
                    trace_escaped(text, written, origin).into()
                }
            };
            let has_line_break = unit.parsed.has_carriage_return && written.contains('\r');
            return if has_line_break { self.with_plain_newlines(&text) } else { Ok(text) }
                .map(Value::Str);
        }
        match value.kind() {
            ValueKind::Bool => Ok(Value::Bool(value.is_true())),
            ValueKind::Number if value.is_integer() => match value.as_i64() {
                Some(number) => Ok(Value::Int(number)),
                None => lack("a number does not fit in 64 bits"),
            },
            ValueKind::Number => Ok(Value::Float(f64::try_from(value.clone()).unwrap_or(f64::NAN))),
            _ => Ok(Value::None),
        }
    }

    fn operation(&mut self, unit: Unit<'a>, operation: &'a ast::BinOp<'a>) -> Flow<'a> {
        let left = self.evaluate(unit, &operation.left)?;
        let decisive = match operation.op {
            BinOpKind::ScAnd => false,
            BinOpKind::ScOr => true,
            op => {
                let right = self.evaluate(unit, &operation.right)?;
                return self.binary(op, &left, &right);
            }
        };
        match self.truth(&left) {
            Ok(truth) if truth == decisive => Ok(left),
            Ok(_) => self.evaluate(unit, &operation.right),
            // `unknown and false` is false, and `unknown or true` is true.
            Err(unknown) => match self.evaluate(unit, &operation.right)? {
                right if !decisive && self.truth(&right) == Ok(false) => Ok(right),
                Value::Bool(true) if decisive => Ok(Value::Bool(true)),
                _ => Ok(Value::Unknown(unknown)),
            },
        }
    }

    /// Evaluates a chain such as `a < b <= c`.
    fn comparisons(&mut self, unit: Unit<'a>, chain: &'a ast::Compare<'a>) -> Flow<'a, Truth> {
        let (mut left, mut result) = (self.evaluate(unit, &chain.expr)?, Ok(true));
        for link in &chain.ops {
            let right = self.evaluate(unit, &link.expr)?;
            let op = match link.op {
                CompareOpKind::Eq => BinOpKind::Eq,
                CompareOpKind::Ne => BinOpKind::Ne,
                CompareOpKind::Lt => BinOpKind::Lt,
                CompareOpKind::Lte => BinOpKind::Lte,
                CompareOpKind::Gt => BinOpKind::Gt,
                CompareOpKind::Gte => BinOpKind::Gte,
                CompareOpKind::In | CompareOpKind::NotIn => BinOpKind::In,
            };
            let is_negated = matches!(link.op, CompareOpKind::NotIn);
            match self.compare(op, &left, &right)?.map(|it| it != is_negated) {
                Ok(false) => return Ok(Ok(false)),
                truth => result = result.and(truth),
            }
            left = right;
        }
        Ok(result)
    }
}

/// Traces a literal's value to what was written, as far as its escapes are of one letter.
fn trace_escaped(mut value: &str, mut written: &str, mut origin: Origin) -> TracedText {
    let mut result = TracedText::default();
    loop {
        let pairs = value.chars().zip(written.chars());
        let same = pairs.take_while(|(a, b)| a == b && *b != '\\').map(|it| it.0.len_utf8()).sum();
        result.push(&value[..same], origin);
        (value, written) = (&value[same..], &written[same..]);
        let is_short =
            matches!(written.as_bytes(), [b'\\', b'n' | b't' | b'\\' | b'\'' | b'"', ..]);
        let Some((escaped, rest)) = value.split_at_checked(1).filter(|_| is_short) else { break };
        result.push(escaped, Origin::Computed);
        (value, written, origin) = (rest, &written[2..], origin.advanced(same + 2));
    }
    result.push(value, Origin::Computed);
    result
}
