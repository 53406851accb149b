//! The types in which every dialect states its capabilities.

pub(super) use sqlparser::ast::Ident;

pub(super) use crate::Scalar::{self, *};
pub(super) use crate::built_ins::BuiltIns;
pub(super) use crate::capabilities::*;
pub(super) use crate::function_kinds::Special::*;
pub(super) use crate::function_kinds::{Behaviour, Generators, Strings, date_arithmetic};
pub(super) use crate::function_types::Rule;
pub(super) use crate::syntax::grammar::Grammar;
pub(super) use crate::syntax::rewrite::stream::{Place, Stream, ends_expression, fill, joined};
pub(super) use crate::syntax::token::{Tok, TokenExt, TokensExt, token_at};
pub(super) use crate::typing::*;
