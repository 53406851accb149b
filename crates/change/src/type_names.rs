//! Checks and compares types as they are written, whichever of an engine's names they use.

use lineage_core::{Dialect, Lineage, nearest};
use lineage_sql::{Scalar, Type};

use crate::ChangeError;
use crate::ddl::engine_of;

/// The words that may follow a type's first.
const QUALIFIERS: &str =
    "precision varying with without local time zone year month day hour minute second to not null";

/// Refuses a type that the engine does not have. One that a column already has is the project's own.
pub(crate) fn check(text: &str, lineage: &Lineage, dialect: Dialect) -> Result<(), ChangeError> {
    let count = |brackets: [char; 3]| text.matches(brackets).count();
    if text.trim().is_empty() || count(['(', '<', '[']) != count([')', '>', ']']) {
        return Err(ChangeError::BadType { text: text.into() });
    }
    let (known, mut waiting) =
        (engine_of(dialect).types.split_whitespace(), vec![Type::parse(text)]);
    let is_among =
        |word: &str, words: &str| words.split_whitespace().any(|it| it.eq_ignore_ascii_case(word));
    while let Some(ty) = waiting.pop() {
        let name = match ty {
            Type::Unknown => continue,
            Type::Scalar(name) => name,
            Type::Array(inner) => {
                waiting.push(Type::clone(&inner));
                continue;
            }
            Type::Map(key, value) => {
                waiting.extend([key, value].map(|it| Type::clone(&it)));
                continue;
            }
            Type::Struct(fields) => {
                waiting.extend(fields.iter().map(|it| it.ty.clone()));
                continue;
            }
        };
        let mut words = name.split(['(', '<']).next().unwrap_or_default().split_whitespace();
        let first = words.next().unwrap_or_default();
        let is_built_in =
            is_among(first, engine_of(dialect).types) && words.all(|it| is_among(it, QUALIFIERS));
        let mut columns = lineage.node_ids().flat_map(|it| lineage.columns_of(it));
        let has_it = |it| {
            lineage
                .column(it)
                .data_type
                .as_deref()
                .is_some_and(|own| own.eq_ignore_ascii_case(&name))
        };
        if !(is_built_in || first.contains('.') || columns.any(has_it)) {
            let hint = nearest(first, known)
                .first()
                .map_or(String::new(), |it| format!("; the nearest is `{it}`"));
            return Err(ChangeError::UnknownType {
                engine: engine_of(dialect).title,
                name: name.to_string(),
                hint,
            });
        }
    }
    Ok(())
}

/// False only if they surely differ.
pub(crate) fn may_be_same(first: &str, second: &str, dialect: Dialect) -> bool {
    types_may_be_same(&Type::parse(first), &Type::parse(second), dialect)
}

pub(crate) fn types_may_be_same(first: &Type, second: &Type, dialect: Dialect) -> bool {
    let alike = |a: Scalar, b: Scalar| {
        let has_same_kind = std::mem::discriminant(&a) == std::mem::discriminant(&b);
        a == b || (has_same_kind && (a.is_vague(dialect) || b.is_vague(dialect)))
    };
    agree(first, second, dialect, &alike)
}

/// Whether every value of `narrow` is surely one of `wide`.
pub(crate) fn holds(wide: &str, narrow: &str, dialect: Dialect) -> bool {
    agree(&Type::parse(wide), &Type::parse(narrow), dialect, &|a, b| a.holds(b, dialect))
}

fn agree(
    first: &Type,
    second: &Type,
    dialect: Dialect,
    scalars: &dyn Fn(Scalar, Scalar) -> bool,
) -> bool {
    let agree = |a: &Type, b: &Type| agree(a, b, dialect, scalars);
    match (first, second) {
        (Type::Unknown, _) | (_, Type::Unknown) => true,
        (Type::Array(a), Type::Array(b)) => agree(a, b),
        (Type::Map(key, value), Type::Map(other_key, other)) => {
            agree(key, other_key) && agree(value, other)
        }
        (Type::Struct(a), Type::Struct(b)) => {
            a.len() == b.len()
                && a.iter().zip(&**b).all(|(a, b)| a.name == b.name && agree(&a.ty, &b.ty))
        }
        // Some catalogs say no more of an array than this.
        (Type::Array(_), Type::Scalar(word)) | (Type::Scalar(word), Type::Array(_)) => {
            ["array", "super"].iter().any(|it| word.eq_ignore_ascii_case(it))
        }
        (Type::Scalar(a), Type::Scalar(b)) => {
            match Scalar::of(first, dialect).zip(Scalar::of(second, dialect)) {
                Some((a, b)) => scalars(a, b),
                None => plain(a) == plain(b),
            }
        }
        _ => false,
    }
}

fn plain(name: &str) -> String {
    let name = name.to_ascii_lowercase().replace([' ', '_'], "");
    name.replace("withtimezone", "tz")
}
