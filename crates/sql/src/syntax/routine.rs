//! The headers and bodies of functions and procedures.

use sqlparser::tokenizer::Token;

use super::parse::{Fallible, Reader};
use super::rewrite::stream::fill;
use super::statement::{count_words, first_schema};
use super::survey::{Clause, Survey};
use super::token::{Tok, TokenExt, TokensExt};
use super::{ColumnDefinition, FunctionBody, FunctionDefinition};
use crate::SqlDiagnostic;

impl Reader<'_> {
    pub fn parameters(&mut self, list: &[Tok]) -> Vec<ColumnDefinition> {
        let items = list.split_list().into_iter();
        let named = items.map(|item| item.rest(count_words(item, "IN OUT INOUT VARIADIC")));
        named.filter_map(|item| self.column_definition(item)).collect()
    }

    /// What follows a function's name.
    pub fn function(&mut self, tokens: &[Tok], is_table: bool) -> Fallible<FunctionDefinition> {
        let parameters = self.parameters(tokens.inside(0));
        let after = |words: &str| tokens.scan(0, |at| tokens[at].is(words)) + 1;
        let is_body = |at: usize| {
            tokens[at].is("AS RETURN ATOMIC") && !tokens[..at].back(1).is("EXEC EXECUTE")
        };
        let (returns, start) = (after("RETURNS"), tokens.scan(0, is_body) + 1);
        let returns_end = tokens.scan(returns, |at| {
            tokens[at].is(
                "AS RETURN BEGIN WITH LANGUAGE OPTIONS DETERMINISTIC NOT REMOTE IMMUTABLE STABLE",
            ) && !tokens.at(at + 1).is("TIME LOCAL")
        });
        let returns = tokens.get(returns..returns_end).unwrap_or_default();
        let is_table = is_table || returns.at(0).is("TABLE SETOF") || tokens.at(start).is("TABLE");
        let language = tokens.at(after("LANGUAGE"));
        let first = tokens.at(start);
        let body = if !(language.is("SQL") || *language == Token::EOF) || *first == Token::EOF {
            None
        } else if first.is_string() && self.dialect.statements.bodies_are_strings {
            // A body in a string may be in a procedural language of the same name.
            self.unquote(first).and_then(|body| self.function_body(&body, is_table).ok())
        } else if tokens.scan(0, |at| tokens[at].is("BEGIN") && !tokens.at(at + 1).is("ATOMIC"))
            <= start.min(tokens.len() - 1)
            || first.is("EXTERNAL")
        {
            None
        } else {
            let body = tokens.rest(start + usize::from(first.is("TABLE RETURN")));
            let end =
                body.scan(0, |at| body[at].is("OPTIONS") && *body.at(at + 1) == Token::LParen);
            Some(self.function_body(&body[..end], is_table)?)
        };
        // JavaScript and Python have no tables to read.
        let is_sql = language.is("SQL PLPGSQL") || *language == Token::EOF;
        if body.is_none() && is_sql && self.uses_tables(tokens.rest(start)) {
            let message = "the body of this function uses tables, and cannot be read";
            return Err(SqlDiagnostic::unsupported(message, first.bytes()));
        }
        let list = if returns.at(0).is("TABLE") && *returns.at(1) == Token::LParen {
            returns.inside(1)
        } else {
            &[]
        };
        let (columns, returns) =
            (self.column_definitions(list), self.type_text(returns).filter(|_| !is_table));
        let schema = first_schema(tokens.rest(after("search_path") + 1));
        Ok(FunctionDefinition { parameters, returns, columns, schema, body })
    }

    fn uses_tables(&self, body: &[Tok]) -> bool {
        let mut survey = Survey::default();
        match body.at(0).string() {
            Some(sql) => survey.add_string(sql, self.dialect),
            None => survey.add(body, Clause::Header, self.dialect),
        }
        survey.uses_tables || survey.is_dynamic
    }

    fn function_body(&mut self, body: &[Tok], is_table: bool) -> Fallible<FunctionBody> {
        if is_table {
            return self.query(body.to_vec()).map(FunctionBody::Table);
        }
        self.expr(&fill("( $ )", [body.to_vec()], body.bytes().start)).map(FunctionBody::Scalar)
    }
}
