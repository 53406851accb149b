//! CREATE TABLE, VIEW, TYPE, FUNCTION and PROCEDURE.

use lineage_core::{DiagnosticCode, Dialect};
use sqlparser::tokenizer::Token;

use super::parse::{Reader, expected};
use super::rewrite::{fill, tokens_text};
use super::statement::{Parsed, count_words};
use super::token::{Tok, TokenExt, TokensExt};
use super::{Action, ColumnDefinition, FunctionBody, FunctionDefinition, Subject};
use crate::{Problem, words};

const MODIFIERS: &str = "OR REPLACE REFRESH ALTER TEMP TEMPORARY VOLATILE LOCAL GLOBAL TRANSIENT \
    UNLOGGED EXTERNAL FOREIGN MATERIALIZED SECURE RECURSIVE DYNAMIC ICEBERG HYBRID STREAMING LIVE \
    PRIVATE SNAPSHOT AGGREGATE";
/// A function's body that has none of these words uses no table.
const READS: [&str; 6] = ["select", "insert", "update", "delete", "merge", "execute"];
/// These end a column's type.
const COLUMN_OPTIONS: &str = "NOT NULL DEFAULT PRIMARY UNIQUE REFERENCES CHECK CONSTRAINT COMMENT \
    OPTIONS COLLATE GENERATED AS ENCODE DISTKEY SORTKEY IDENTITY AUTOINCREMENT MASKING TAG MASK";

impl Reader<'_> {
    pub(super) fn create(&mut self, mut tokens: Vec<Tok>) -> Parsed {
        let mut kind = 1 + count_words(tokens.rest(1), MODIFIERS);
        let temporary = tokens[..kind].iter().any(|word| word.is("TEMP TEMPORARY VOLATILE"));
        let is_table_function = tokens.rest(kind).starts_with_words(&["TABLE", "FUNCTION"]);
        kind += usize::from(is_table_function);
        let has_guard = tokens.rest(kind + 1).starts_with_words(&["IF", "NOT", "EXISTS"]);
        let (name, end) = self.path(&tokens, kind + 1 + if has_guard { 3 } else { 0 });
        let kind = tokens.at(kind).word().unwrap_or_default().to_ascii_uppercase();
        match kind.as_str() {
            "TABLE" | "VIEW" | "FUNCTION" | "MACRO" if name.is_empty() => {
                (None, Err(expected("a name", &tokens, end)))
            }
            "TABLE" | "VIEW" => {
                let action = self.table(tokens.split_off(end), kind == "VIEW");
                (self.table_subject(name, temporary), action)
            }
            "FUNCTION" | "MACRO" => {
                let function = self.function(tokens.rest(end), is_table_function);
                (Some(Subject::Function { name, temporary }), function.map(Action::DefineFunction))
            }
            "TYPE" if tokens.at(end).is("AS") && !tokens.at(end + 1).is("ENUM RANGE") => {
                let list = tokens.scan(end, |at| tokens[at] == Token::LParen);
                let columns = self.column_definitions(tokens.inside(list));
                (
                    Some(Subject::Type(name)),
                    Ok(Action::Create { columns, query: None, is_view: false }),
                )
            }
            "PROCEDURE" | "TASK" | "TRIGGER" | "RULE" | "MODEL" | "PIPE" | "FLOW" => {
                let message = format!("the body of this {} cannot be read", kind.to_lowercase());
                let span = tokens[..end.min(tokens.len())].bytes();
                (
                    Some(Subject::Function { name, temporary }),
                    Err(Problem::new(DiagnosticCode::UnsupportedSyntax, message, span)),
                )
            }
            _ => (None, Ok(Action::Inert)),
        }
    }

    /// What follows a table's or view's name.
    fn table(&mut self, mut tokens: Vec<Tok>, is_view: bool) -> Result<Action, Problem> {
        let has_list = *tokens.at(0) == Token::LParen && !starts_query(&tokens);
        let list = if has_list { tokens.inside(0) } else { &[] };
        if has_list && *tokens.at(list.len() + 1) != Token::RParen {
            return Err(expected(")", &tokens, list.len() + 1));
        }
        let start = tokens.scan(0, |at| {
            let (word, next) = (&tokens[at], tokens.at(at + 1));
            starts_query(tokens.rest(at)) && !(word.is("WITH") && is_table_option(next))
                || (word.is("AS") && !tokens[..at].back(1).is("STORED"))
                || (word.is("LIKE CLONE COPY") && !next.is("GRANTS"))
        });
        let origin = if list.at(0).is("LIKE") { list } else { tokens.rest(start) };
        if origin.at(0).is("LIKE CLONE COPY") {
            let name = origin[1..origin.after_path(1)].to_vec();
            let query = fill("SELECT * FROM $", [name], origin.bytes().start);
            return match origin[0].is("LIKE") {
                true => {
                    let columns = self.column_definitions(list);
                    self.query(query).map(|like| Action::CreateLike { like, columns })
                }
                false => self.table_from(query),
            };
        }
        let mut columns = self.column_definitions(list);
        let inherits = tokens.scan(0, |at| at == start || tokens[at].is("INHERITS"));
        if inherits < start || tokens.starts_with_words(&["PARTITION", "OF"]) {
            let (parent, _) = self.path(&tokens, if inherits < start { inherits + 2 } else { 2 });
            return Ok(Action::CreateChild { parent, columns });
        }
        // Hive's partition columns are declared apart from the others.
        let partitioned = tokens.scan(0, |at| at == start || tokens[at].is("PARTITIONED"));
        if partitioned < start {
            let partitions = self.column_definitions(tokens.inside(partitioned + 2));
            columns.extend(partitions.into_iter().filter(|column| column.data_type.is_some()));
        }
        let start = start + usize::from(tokens.at(start).is("AS"));
        if tokens.at(start).is("PYTHON") {
            let message = "a Python model may read any column of its parents";
            return Err(Problem::new(DiagnosticCode::NotSql, message, tokens[start].bytes()));
        }
        if start < tokens.len() {
            let mut query = tokens.split_off(start);
            query.truncate(query.len() - trailing_options(&query));
            return Ok(Action::Create { columns, query: Some(self.query(query)?), is_view });
        }
        if is_view || tokens.back(1).is("AS") {
            return Err(expected("a query", &tokens, start));
        }
        Ok(Action::Create { columns, query: None, is_view })
    }

    fn column_definitions(&mut self, list: &[Tok]) -> Vec<ColumnDefinition> {
        list.split_list().into_iter().filter_map(|item| self.column_definition(item)).collect()
    }

    /// None for a constraint.
    pub(super) fn column_definition(&mut self, tokens: &[Tok]) -> Option<ColumnDefinition> {
        let (first, second) = (tokens.first()?, tokens.at(1));
        let is_constraint = first.is("CONSTRAINT LIKE")
            || (first.is("PRIMARY FOREIGN") && second.is("KEY"))
            || (first.is("UNIQUE CHECK EXCLUDE")
                && (*second == Token::LParen || second.is("USING")));
        if is_constraint {
            return None;
        }
        let mut angles = 0;
        let options = tokens.scan(1, |at| {
            angles += match tokens[at].token {
                Token::Lt => 1,
                Token::Gt => -1,
                Token::ShiftRight => -2,
                _ => 0,
            };
            angles == 0 && tokens[at].is(COLUMN_OPTIONS)
        });
        let formula =
            tokens.scan(options, |at| tokens[at].is("AS") && *tokens.at(at + 1) == Token::LParen);
        let generated =
            (formula < tokens.len()).then(|| self.expr(tokens.inside(formula + 1)).ok());
        Some(ColumnDefinition {
            name: first.ident()?,
            data_type: self.type_text(&tokens[1..options]),
            generated: generated.flatten(),
        })
    }

    pub(super) fn type_text(&self, tokens: &[Tok]) -> Option<String> {
        (!tokens.is_empty()).then(|| tokens_text(tokens, self.sql))
    }

    fn parameters(&mut self, list: &[Tok]) -> Vec<ColumnDefinition> {
        let items = list.split_list().into_iter();
        let named = items.map(|item| item.rest(count_words(item, "IN OUT INOUT VARIADIC")));
        named.filter_map(|item| self.column_definition(item)).collect()
    }

    /// What follows a function's name.
    fn function(&mut self, tokens: &[Tok], is_table: bool) -> Result<FunctionDefinition, Problem> {
        let parameters = self.parameters(tokens.inside(0));
        let after = |words: &str| tokens.scan(0, |at| tokens[at].is(words)) + 1;
        let (returns, start) = (after("RETURNS"), after("AS RETURN ATOMIC"));
        let returns_end = tokens.scan(returns, |at| {
            tokens[at]
                .is("AS RETURN BEGIN LANGUAGE OPTIONS DETERMINISTIC NOT REMOTE IMMUTABLE STABLE")
        });
        let returns = tokens.get(returns..returns_end).unwrap_or_default();
        let is_table = is_table || returns.at(0).is("TABLE SETOF") || tokens.at(start).is("TABLE");
        let language = tokens.at(after("LANGUAGE"));
        let first = tokens.at(start);
        let body = if !(language.is("SQL") || *language == Token::EOF) || *first == Token::EOF {
            None
        } else if first.is_string()
            && !matches!(self.dialect, Dialect::DuckDb | Dialect::Databricks)
        {
            // A body in a string may be in a procedural language of the same name.
            self.unquote(first).and_then(|body| self.function_body(&body, is_table).ok())
        } else {
            let body = tokens.rest(start + usize::from(first.is("TABLE")));
            let end =
                body.scan(0, |at| body[at].is("OPTIONS") && *body.at(at + 1) == Token::LParen);
            Some(self.function_body(&body[..end], is_table)?)
        };
        // JavaScript and Python have no tables to read.
        let is_sql = language.is("SQL PLPGSQL") || *language == Token::EOF;
        if body.is_none()
            && is_sql
            && words(first.bytes().of(self.sql))
                .any(|word| READS.iter().any(|verb| word.as_str().eq_ignore_ascii_case(verb)))
        {
            let message = "the body of this function uses tables, and cannot be read";
            return Err(Problem::new(DiagnosticCode::UnsupportedSyntax, message, first.bytes()));
        }
        let list = if returns.at(0).is("TABLE") && *returns.at(1) == Token::LParen {
            returns.inside(1)
        } else {
            &[]
        };
        let (columns, returns) =
            (self.column_definitions(list), self.type_text(returns).filter(|_| !is_table));
        Ok(FunctionDefinition { parameters, returns, columns, body })
    }

    fn function_body(&mut self, tokens: &[Tok], is_table: bool) -> Result<FunctionBody, Problem> {
        if is_table {
            return self.query(tokens.to_vec()).map(FunctionBody::Table);
        }
        self.expr(&fill("( $ )", [tokens.to_vec()], tokens.bytes().start)).map(FunctionBody::Scalar)
    }

    /// The parameters of a procedure whose body is a BEGIN block, and the header's length.
    pub(super) fn procedure_header(&mut self, tokens: &[Tok]) -> Option<(Action, usize)> {
        let kind = 1 + count_words(tokens.rest(1), MODIFIERS);
        if !tokens.at(kind).is("PROCEDURE") {
            return None;
        }
        let list = tokens.scan(kind, |at| tokens[at] == Token::LParen);
        let begin = tokens.scan(list, |at| tokens[at].is("BEGIN"));
        let parameters = Action::Parameters(self.parameters(tokens.inside(list)));
        (begin < tokens.len()).then_some((parameters, begin + 1))
    }
}

fn starts_query(tokens: &[Tok]) -> bool {
    let first = tokens.iter().find(|token| **token != Token::LParen);
    first.is_some_and(|first| first.is_keyword("SELECT WITH"))
}

/// Whether this word makes the WITH before it an option, not a list of CTEs.
fn is_table_option(word: &Tok) -> bool {
    word.ident().is_none()
        || word.is("CONNECTION PARTITION ROW TAG AGGREGATION SCHEMA SERDEPROPERTIES OIDS LOCATION")
}

/// How many tokens at the end are WITH NO DATA or the like, and not part of the query.
fn trailing_options(query: &[Tok]) -> usize {
    let ends_well = query.back(1).is("DATA BINDING OPTION");
    let is_option = |token: &&Tok| token.is("NO DATA SCHEMA BINDING CHECK OPTION LOCAL CASCADED");
    let length = query.iter().rev().take_while(is_option).count() + 1;
    if ends_well && query.back(length).is("WITH") { length } else { 0 }
}
