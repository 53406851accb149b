//! Conditions that compare columns with literals, and whether a row with known values may pass them.

use lineage_core::Dialect;
use sqlparser::ast::{self, BinaryOperator, Expr, Ident, InTarget, SetExpr, UnaryOperator};

use crate::Name;
use crate::dialects::capabilities;
use crate::name::is_among;
use crate::syntax::{Action, with_script};

/// Deeper brackets are not looked into.
const DEEPEST: usize = 64;
/// A predicate may stand for this many different rows.
const MOST_ROWS: usize = 1000;
/// Engines read these strings as values that other strings spell too.
const SYNONYMS: &str =
    "t f true false y n yes no on off now today tomorrow yesterday epoch nan infinity inf";
const MONTHS_AND_DAYS: &str =
    "jan feb mar apr may jun jul aug sep oct nov dec mon tue wed thu fri sat sun";

/// `C` is how it names a column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Predicate<C> {
    All(Vec<Self>),
    Any(Vec<Self>),
    Not(Box<Self>),
    In(C, Vec<Literal>),
    /// It may hold for any row.
    Other,
}

/// A string without its quotes, a number or a truth value. Engines turn each into the others.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Literal {
    pub text: String,
    pub is_string: bool,
}

impl Literal {
    pub(crate) fn from_value(value: &ast::Value) -> Option<Self> {
        match value {
            ast::Value::Number(digits, _) => Some(Self { text: digits.clone(), is_string: false }),
            ast::Value::Boolean(it) => Some(Self { text: it.to_string(), is_string: false }),
            other => Some(Self { text: other.clone().into_string()?, is_string: true }),
        }
    }

    fn from_expr(expr: &Expr) -> Option<Self> {
        match unbracketed(expr) {
            Expr::Value(literal) => Self::from_value(&literal.value),
            Expr::UnaryOp { op: UnaryOperator::Minus, expr }
                if let Expr::Value(literal) = &**expr =>
            {
                let own = Self::from_value(&literal.value).filter(|it| !it.is_string)?;
                Some(Self { text: format!("-{}", own.text), ..own })
            }
            _ => None,
        }
    }

    /// Whether the two are equal, if that is so in any type and under any collation.
    fn equals(&self, other: &Self) -> Option<bool> {
        if self == other {
            return Some(true);
        }
        let [ours, theirs] = [self, other].map(|it| it.text.trim().to_lowercase());
        let both = |holds: fn(&str) -> bool| holds(&ours) && holds(&theirs);
        let is_date = |it: &str| it.len() == 10 && it.split('-').map(str::len).eq([4, 2, 2]);
        let differ = match ours.parse::<f64>().ok().zip(theirs.parse::<f64>().ok()) {
            Some((ours, theirs)) => ours.partial_cmp(&theirs).is_some_and(|it| it.is_ne()),
            None if both(is_date) || both(|it| is_among(it, "true false")) => ours != theirs,
            // A UUID may be written with or without its hyphens.
            None => !both(may_be_respelled) && ours.replace('-', "") != theirs.replace('-', ""),
        };
        differ.then_some(false)
    }
}

/// Whether another string may spell the same date, number, interval or array. It is in lower case.
fn may_be_respelled(text: &str) -> bool {
    let names_time = text.get(..3).is_some_and(|it| is_among(it, MONTHS_AND_DAYS))
        || (text.starts_with('p')
            && text.trim_start_matches(['p', 't']).starts_with(|it: char| it.is_ascii_digit())
            && text.ends_with(['y', 'm', 'w', 'd', 'h', 's']));
    text.starts_with(|it: char| it.is_ascii_digit() || "{[(+-.@".contains(it))
        || is_among(text, SYNONYMS)
        || (names_time && text.contains(|it: char| it.is_ascii_digit()))
}

fn unbracketed(mut expr: &Expr) -> &Expr {
    while let Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

/// The operands of a chain such as `a AND b AND c`, which is as deep as it is long.
pub(crate) fn operands<'a>(mut chain: &'a Expr, operator: &BinaryOperator) -> Vec<&'a Expr> {
    let mut found = Vec::new();
    while let Expr::BinaryOp { left, op, right } = chain
        && op == operator
    {
        found.push(&**right);
        chain = left;
    }
    found.push(chain);
    found.reverse();
    found
}

impl<C> Predicate<C> {
    /// `column` gives the column that a path means, if it means a whole one.
    pub(crate) fn from_expr(expr: &Expr, column: &dyn Fn(&[Ident]) -> Option<C>) -> Self {
        Self::within(expr, column, DEEPEST).unwrap_or(Self::Other)
    }

    fn within(expr: &Expr, column: &dyn Fn(&[Ident]) -> Option<C>, depth: usize) -> Option<Self> {
        use BinaryOperator::{And, Eq, NotEq, Or};
        let depth = depth.checked_sub(1)?;
        let inner = |it: &Expr| Self::within(it, column, depth).unwrap_or(Self::Other);
        let among = |expr: &Expr, values: &[Expr]| {
            let path = match unbracketed(expr) {
                Expr::Identifier(name) => std::slice::from_ref(name),
                Expr::CompoundIdentifier(path) => path,
                _ => return None,
            };
            Some(Self::In(
                column(path)?,
                values.iter().map(Literal::from_expr).collect::<Option<_>>()?,
            ))
        };
        let negated_if = |is_negated, own| if is_negated { Self::Not(Box::new(own)) } else { own };
        Some(match unbracketed(expr) {
            all @ Expr::BinaryOp { op: And, .. } => {
                Self::All(operands(all, &And).into_iter().map(inner).collect())
            }
            any @ Expr::BinaryOp { op: Or, .. } => {
                Self::Any(operands(any, &Or).into_iter().map(inner).collect())
            }
            Expr::BinaryOp { left, op: op @ (Eq | NotEq), right } => {
                let [left, right] = [&**left, right];
                let own = among(left, std::slice::from_ref(right))
                    .or_else(|| among(right, std::slice::from_ref(left)));
                negated_if(*op == NotEq, own?)
            }
            Expr::In { expr, target: InTarget::List(values), negated, .. } => {
                negated_if(*negated, among(expr, values)?)
            }
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => negated_if(true, inner(expr)),
            _ => return None,
        })
    }

    /// Whether it may be true and whether it may be false, for a row of which `known` gives some
    /// columns. The inner `None` is NULL.
    pub fn outcomes<'a>(&self, known: &dyn Fn(&C) -> Option<Option<&'a Literal>>) -> (bool, bool) {
        let each = |all: &[Self]| Vec::from_iter(all.iter().map(|it| it.outcomes(known)));
        match self {
            Self::All(all) => each(all).iter().fold((true, false), |a, b| (a.0 && b.0, a.1 || b.1)),
            Self::Any(any) => each(any).iter().fold((false, true), |a, b| (a.0 || b.0, a.1 && b.1)),
            Self::Not(inner) => {
                let (may_hold, may_fail) = inner.outcomes(known);
                (may_fail, may_hold)
            }
            Self::In(column, values) => match known(column) {
                None => (true, true),
                Some(None) => (false, false),
                Some(Some(own)) => {
                    let has = |is_equal| values.iter().map(|it| own.equals(it)).any(is_equal);
                    let tests: [fn(Option<bool>) -> bool; 2] =
                        [|it| it != Some(false), |it| it == Some(true)];
                    (has(tests[0]), !has(tests[1]))
                }
            },
            Self::Other => (true, true),
        }
    }

    /// Makes each comparison with such a literal one that may hold for any row.
    pub fn doubt(&mut self, is_doubtful: &dyn Fn(&Literal) -> bool) {
        match self {
            Self::All(all) | Self::Any(all) => all.iter_mut().for_each(|it| it.doubt(is_doubtful)),
            Self::Not(inner) => inner.doubt(is_doubtful),
            Self::In(_, values) if values.iter().any(is_doubtful) => *self = Self::Other,
            Self::In(..) | Self::Other => {}
        }
    }

    /// Whether it compares any column for which `is_wanted` holds.
    pub fn compares(&self, is_wanted: &dyn Fn(&C) -> bool) -> bool {
        match self {
            Self::All(all) | Self::Any(all) => all.iter().any(|it| it.compares(is_wanted)),
            Self::Not(inner) => inner.compares(is_wanted),
            Self::In(column, _) => is_wanted(column),
            Self::Other => false,
        }
    }
}

impl Predicate<Name> {
    /// Each row that passes, by the values of the columns that are named.
    fn rows(&self) -> Option<Vec<Vec<(Name, Literal)>>> {
        let rows = match self {
            Self::In(column, values) => {
                values.iter().map(|it| vec![(column.clone(), it.clone())]).collect()
            }
            Self::Any(any) => any.iter().map(Self::rows).collect::<Option<Vec<_>>>()?.concat(),
            Self::All(all) => all.iter().try_fold(vec![Vec::new()], |rows, next| {
                let next = next.rows().filter(|it| it.len() * rows.len() <= MOST_ROWS)?;
                Some(
                    rows.iter()
                        .flat_map(|row| next.iter().map(move |more| [&row[..], more].concat()))
                        .collect(),
                )
            })?,
            Self::Not(_) | Self::Other => return None,
        };
        Some(rows).filter(|it: &Vec<_>| (1..=MOST_ROWS).contains(&it.len()))
    }
}

/// The rows that a typed predicate picks. It can have `=` and IN, with AND and OR between them.
pub fn picked_rows(text: &str, dialect: Dialect) -> Option<Vec<Vec<(Name, Literal)>>> {
    let (sql, dialect) = (format!("select 1 from t where {text}"), capabilities(dialect));
    with_script(&sql, dialect, |script| {
        let [statement] = &script.statements[..] else { return None };
        let Ok(Action::Query(query)) = &statement.action else { return None };
        let SetExpr::Select(select) = &*query.body else { return None };
        let condition = select.selection.as_ref()?;
        // Nothing may follow the condition.
        query.to_string().ends_with(&condition.to_string()).then_some(())?;
        let column =
            |path: &[Ident]| if let [name] = path { Some(dialect.name(name)) } else { None };
        Predicate::from_expr(condition, &column).rows()
    })
}
