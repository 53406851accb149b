//! Types, as far as they give a value fields or elements.

use std::sync::Arc;

use lineage_core::ArcStr;
use serde::{Deserialize, Serialize};

use crate::Name;

/// Deeper types are read as scalars. BigQuery stops at 15 levels.
const DEEPEST_TYPE: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Type {
    #[default]
    Unknown,
    /// Anything in which a path stops, JSON included. The text is empty if that is all we know.
    Scalar(ArcStr),
    Array(Arc<Type>),
    Map(Arc<Type>, Arc<Type>),
    Struct(Arc<[Field]>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    /// Empty for an anonymous field.
    pub name: Name,
    pub ty: Type,
}

impl Type {
    /// Reads a type as any of the dialects, or their catalogs, write it.
    pub fn parse(text: &str) -> Self {
        parse(text, 0)
    }

    pub fn some_scalar() -> Self {
        Self::Scalar(ArcStr::new())
    }

    pub fn array_of(self) -> Self {
        Self::Array(Arc::new(self))
    }

    pub(crate) fn element(&self) -> Self {
        match self {
            Self::Array(element) => Self::clone(element),
            Self::Scalar(_) => Self::some_scalar(),
            _ => Self::Unknown,
        }
    }

    /// The type inside any arrays, which add nothing to a path.
    pub fn innermost(&self) -> &Self {
        let mut ty = self;
        while let Self::Array(element) = ty {
            ty = element;
        }
        ty
    }

    pub fn array_depth(&self) -> usize {
        let inwards = std::iter::successors(Some(self), |ty| match ty {
            Self::Array(element) => Some(element),
            _ => None,
        });
        inwards.count() - 1
    }

    /// This type's arrays around another innermost type.
    pub fn with_innermost(&self, innermost: Self) -> Self {
        (0..self.array_depth()).fold(innermost, |ty, _| ty.array_of())
    }

    /// The fields of a struct, or of an array of structs.
    pub fn fields(&self) -> Option<&[Field]> {
        if let Self::Struct(fields) = self.innermost() { Some(fields) } else { None }
    }

    /// Whether a path could go on into a value of this type.
    pub fn may_have_fields(&self) -> bool {
        matches!(self.innermost(), Self::Struct(_) | Self::Unknown)
    }
}

fn parse(text: &str, depth: usize) -> Type {
    let text = text.trim();
    let scalar = || Type::Scalar(text.into());
    // A template writes this for the type of a column whose type is not known.
    if text.eq_ignore_ascii_case("__unknown__") {
        return Type::Unknown;
    }
    if depth > DEEPEST_TYPE {
        return scalar();
    }
    if let Some((element, size)) = text.strip_suffix(']').and_then(|text| text.rsplit_once('['))
        && size.bytes().all(|byte| byte.is_ascii_digit())
    {
        return parse(element, depth + 1).array_of();
    }
    let (word, rest) = text.split_at(text.find(['<', '(']).unwrap_or(text.len()));
    let is = |expected: &str| word.trim_end().eq_ignore_ascii_case(expected);
    if rest.is_empty() {
        // Catalogs say only this much of some types.
        let unknown = text.is_empty() || is("record") || is("struct") || is("any type");
        return if unknown { Type::Unknown } else { scalar() };
    }
    if !["array", "map", "struct", "row", "object", "tuple", "nested"].into_iter().any(is) {
        return scalar();
    }
    // Databricks cuts long types short with "... 3 more fields".
    let Some(parts) = bracketed_parts(rest).filter(|_| !rest.contains("...")) else {
        return if is("array") { Type::Unknown.array_of() } else { Type::Unknown };
    };
    match parts[..] {
        [element] if is("array") => parse(element, depth + 1).array_of(),
        [key, value] if is("map") => {
            Type::Map(parse(key, depth + 1).into(), parse(value, depth + 1).into())
        }
        _ if is("array") || is("map") => scalar(),
        _ => {
            let row = Type::Struct(parts.iter().map(|part| parse_field(part, depth + 1)).collect());
            if is("nested") { row.array_of() } else { row }
        }
    }
}

fn parse_field(text: &str, depth: usize) -> Field {
    let text = text.trim();
    let quoted = text.strip_prefix(['"', '`']).and_then(|rest| rest.split_once(&text[..1]));
    let bare = || {
        let (name, rest) = text.split_once([' ', ':', '\n', '\t'])?;
        (!name.contains(['<', '('])).then_some((name, rest))
    };
    let (name, ty) = quoted.or_else(bare).unwrap_or(("", text));
    Field { name: Name::new(name), ty: parse(ty.trim_start().trim_start_matches(':'), depth) }
}

/// What the commas divide within the bracket that `text` starts with, if that bracket closes.
fn bracketed_parts(text: &str) -> Option<Vec<&str>> {
    let (mut parts, mut start, mut depth, mut quote) = (Vec::new(), 1, 0_usize, None);
    for (at, letter) in text.char_indices() {
        match letter {
            _ if quote.is_some() => quote = quote.filter(|&open| open != letter),
            '"' | '`' | '\'' => quote = Some(letter),
            '<' | '(' | '[' => depth += 1,
            ',' if depth == 1 => parts.push(&text[std::mem::replace(&mut start, at + 1)..at]),
            '>' | ')' | ']' if depth == 1 => {
                parts.push(&text[start..at]);
                parts.retain(|part| !part.trim().is_empty());
                return Some(parts);
            }
            '>' | ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_type() {
        for text in [
            "ARRAY<STRUCT<`a b` NUMERIC(9, 2), c STRUCT<d TEXT>>>",
            "array<struct<`a b`:NUMERIC(9, 2),c:struct<d: TEXT>>>",
            "STRUCT(\"a b\" NUMERIC(9, 2), c STRUCT(d TEXT))[]",
            "array(row(\"a b\" NUMERIC(9, 2), c row(d TEXT)))",
        ] {
            let expected = "ARRAY<STRUCT<a b NUMERIC(9, 2), c STRUCT<d TEXT>>>";
            assert_eq!(Type::parse(text).text(lineage_core::Dialect::BigQuery).unwrap(), expected);
        }
    }

    #[test]
    fn a_type_that_was_cut_short_is_unknown() {
        assert_eq!(Type::parse("struct<a:int,... 3 more fields>"), Type::Unknown);
        assert_eq!(Type::parse("struct<a:int,b:struct<"), Type::Unknown);
        assert_eq!(Type::parse("RECORD"), Type::Unknown);
    }
}
