//! Records where a value is used as one of another kind, for a change of type.

use sqlparser::ast::{BinaryOperator, Expr};

use super::{Call, Resolver, Value};
use crate::derivation::{Mismatch, Term, TermId, UsedAs};
use crate::name::is_among;
use crate::{Family, Scalar, Type};

const TAKE_TEXT: &str = "lower upper initcap trim ltrim rtrim btrim length char_length substr substring \
    replace split split_part left right lpad rpad starts_with regexp_replace regexp_extract regexp_contains";
const TAKE_NUMBERS: &str = "sum avg round abs sqrt stddev variance";

/// A value's type, and its term.
type Operand<'a> = (&'a Type, Option<TermId>);

impl Resolver<'_> {
    fn family(&self, ty: &Type) -> Option<(Scalar, Family)> {
        self.typing().scalar(ty).map(|it| (it, it.family())).filter(|it| it.1 != Family::Other)
    }

    fn string(&mut self, term: Option<TermId>) -> Option<String> {
        match self.deriver()?.made.term(term?) {
            Term::Literal(literal) if literal.is_string => Some(literal.text.clone()),
            _ => None,
        }
    }

    fn mismatch(&mut self, own: Scalar, used: UsedAs) {
        let last = self.deriver().and_then(|it| it.references.last()).map(|(it, _)| it.start);
        let span = last.map_or(self.block.span(), |it| self.script.segments.around(it));
        self.deriver()
            .into_iter()
            .for_each(|it| it.made.mismatches.push(Mismatch { span, own, used: used.clone() }));
    }

    /// Two values that must be of one kind.
    fn paired(&mut self, sides: [Operand; 2], used: fn(Scalar) -> UsedAs) {
        let [Some(left), Some(right)] = sides.map(|(ty, _)| self.family(ty)) else { return };
        match sides.map(|(_, term)| self.string(term)) {
            _ if left.1 == right.1 => {}
            [Some(text), _] => self.mismatch(right.0, UsedAs::LikeString(text)),
            [_, Some(text)] => self.mismatch(left.0, UsedAs::LikeString(text)),
            _ => self.mismatch(left.0, used(right.0)),
        }
    }

    /// A string adapts to what takes it.
    fn taken(&mut self, (ty, term): Operand, fits: &[Family], used: UsedAs) {
        if let Some((own, _)) = self.family(ty).filter(|it| !fits.contains(&it.1))
            && self.string(term).is_none()
        {
            self.mismatch(own, used);
        }
    }

    pub fn derive_operator(&mut self, left: Operand, operator: &BinaryOperator, right: &Value) {
        use BinaryOperator::*;
        let sides = [left, (&right.ty, right.term)];
        match operator {
            _ if self.deriver().is_none() => {}
            Eq | NotEq | Lt | LtEq | Gt | GtEq => self.paired(sides, UsedAs::ComparedWith),
            Plus | Minus | Multiply | Divide | Modulo => {
                let fits = [Family::Number, Family::Time];
                let fits = &fits[..if matches!(operator, Plus | Minus) { 2 } else { 1 }];
                sides
                    .into_iter()
                    .for_each(|it| self.taken(it, fits, UsedAs::Number(operator.to_string())))
            }
            _ => {}
        }
    }

    pub fn derive_alternatives(&mut self, first: &Value, second: &Value) {
        self.paired([first, second].map(|it| (&it.ty, it.term)), UsedAs::AlternativeTo);
    }

    pub fn derive_syntax(&mut self, expr: &Expr, operands: &[Value]) {
        let (Some(_), [first, others @ ..]) = (self.deriver(), operands) else { return };
        let own = (&first.ty, first.term);
        let name = match expr {
            Expr::Like { .. } | Expr::ILike { .. } => "like",
            Expr::Substring { .. } => "substring",
            Expr::Trim { .. } => "trim",
            Expr::Between { .. } | Expr::IsDistinctFrom(..) | Expr::IsNotDistinctFrom(..) => {
                return others
                    .iter()
                    .for_each(|it| self.paired([own, (&it.ty, it.term)], UsedAs::ComparedWith));
            }
            _ => return,
        };
        self.taken(own, &[Family::Text], UsedAs::Text(name.into()));
    }

    pub fn derive_call(&mut self, call: &Call, given: &[Value]) {
        let (Some(_), [first, ..]) = (self.deriver(), given) else { return };
        let (own, is) = ((&first.ty, first.term), |names| is_among(&call.name, names));
        match () {
            _ if !call.is_builtin(self.dialect) => {}
            _ if is(TAKE_TEXT) => self.taken(own, &[Family::Text], UsedAs::Text(call.name.clone())),
            _ if is(TAKE_NUMBERS)
                && self.family(&first.ty).is_some_and(|it| it.1 == Family::Text) =>
            {
                self.taken(own, &[Family::Number], UsedAs::Number(call.name.clone()))
            }
            _ => {}
        }
    }
}
