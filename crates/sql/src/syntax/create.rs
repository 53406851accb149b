//! CREATE, and the definitions of tables and views.

use lineage_core::DiagnosticCode;
use sqlparser::ast::Ident;
use sqlparser::tokenizer::Token;

use super::parse::{Reader, expected, not_followed};
use super::procedural::subqueries;
use super::rewrite::stream::fill;
use super::rewrite::types::tokens_text;
use super::statement::{Parsed, count_words, unreadable};
use super::token::{Tok, TokenExt, TokensExt};
use super::{Action, ColumnDefinition, Subject};
use crate::capabilities::Capabilities;
use crate::{Scalar, SqlDiagnostic};

pub(super) const MODIFIERS: &str = "OR REPLACE REFRESH ALTER TEMP TEMPORARY VOLATILE LOCAL GLOBAL TRANSIENT \
    UNLOGGED EXTERNAL FOREIGN MATERIALIZED SECURE RECURSIVE DYNAMIC ICEBERG HYBRID STREAMING LIVE \
    PRIVATE SNAPSHOT AGGREGATE FORCE VIRTUAL INTERACTIVE EVENT SCOPED READ ONLY WINDOW";
/// These end a column's type.
const COLUMN_OPTIONS: &str = "NOT NULL DEFAULT PRIMARY UNIQUE REFERENCES CHECK CONSTRAINT COMMENT \
    OPTIONS COLLATE GENERATED AS ENCODE DISTKEY SORTKEY IDENTITY AUTOINCREMENT MASKING TAG MASK \
    MATERIALIZED ALIAS EPHEMERAL CODEC TTL SPARSE ROWGUIDCOL MASKED";

impl Reader<'_> {
    pub fn create(&mut self, mut tokens: Vec<Tok>) -> Parsed {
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
                let has_value = self.dialect.id.traits().has_stages
                    && tokens[..end].iter().any(|it| it.is("EXTERNAL"));
                let mut action = self.table(tokens.split_off(end), kind == "VIEW");
                if let Ok(Action::Create { columns, .. }) = action.as_mut().map_err(drop)
                    && has_value
                {
                    let name = Ident::with_span(tokens[0].span, "VALUE");
                    columns.insert(
                        0,
                        ColumnDefinition {
                            name,
                            data_type: Some("VARIANT".into()),
                            generated: None,
                        },
                    );
                }
                let guarded = |it: Action| Action::UnlessExists(it.into());
                let action = if has_guard && temporary { action.map(guarded) } else { action };
                (self.table_subject(name, temporary), action)
            }
            // No engine has a temporary one. A project writes it, to lead a view's writes on.
            "SYNONYM" if temporary => {
                let keyword = tokens.scan(end, |at| tokens[at].is("FOR"));
                let columns = tokens[end..keyword].iter().filter_map(TokenExt::ident).collect();
                let table = self.path(&tokens, keyword + 1).0;
                (self.table_subject(name, true), Ok(Action::Synonym { table, columns }))
            }
            "FUNCTION" | "MACRO" => {
                let function = self.function(tokens.rest(end), is_table_function);
                (Some(Subject::Function { name, temporary }), function.map(Action::DefineFunction))
            }
            "TYPE" if tokens.at(end).is("AS") && !tokens.at(end + 1).is("ENUM RANGE") => {
                let list = tokens.scan(end, |at| tokens[at] == Token::LParen);
                let columns = self.column_definitions(tokens.inside(list));
                let action = Action::Create { columns, query: None, is_view: false };
                (Some(Subject::Type(name)), Ok(action))
            }
            // A body that is one statement is read like a table function's.
            "PROCEDURE"
                if let Ok(function) = self.function(tokens.rest(end), true)
                    && function.body.is_some() =>
            {
                (Some(Subject::Function { name, temporary }), Ok(Action::DefineFunction(function)))
            }
            "SCHEMA" | "DATABASE"
                if self.dialect.statements.create_also_uses && !name.is_empty() =>
            {
                let mut path = name;
                path.extend((kind == "DATABASE").then(|| Ident::new("PUBLIC")));
                (None, Ok(Action::Use { schema: path.pop(), database: path.pop() }))
            }
            "MODEL" if self.is_in_block => self.inert(&tokens),
            "SEMANTIC" if self.follows_code => {
                (Some(Subject::Other), Err(not_followed(tokens.bytes())))
            }
            "PROCEDURE" | "PROC" | "TASK" | "TRIGGER" | "RULE" | "MODEL" | "PIPE" | "FLOW" => {
                let message = format!("the body of this {} cannot be read", kind.to_lowercase());
                let span = tokens[..end.min(tokens.len())].bytes();
                let error = SqlDiagnostic::unsupported(message, span);
                (Some(Subject::Function { name, temporary }), Err(error))
            }
            _ => self.inert(&tokens),
        }
    }

    /// What follows a table's or view's name.
    fn table(&mut self, mut tokens: Vec<Tok>, is_view: bool) -> Result<Action, SqlDiagnostic> {
        let has_list = *tokens.at(0) == Token::LParen && !starts_query(&tokens);
        let list = if has_list { tokens.inside(0) } else { &[] };
        if has_list && *tokens.at(list.len() + 1) != Token::RParen {
            return Err(expected(")", &tokens, list.len() + 1));
        }
        // An option that we do not know may have any of these words, so a query is looked for first.
        let follows_as = |at: usize| {
            let first = tokens.rest(at + 1).iter().find(|it| **it != Token::LParen);
            tokens[at].is("AS")
                && first
                    .is_some_and(|it| it.is("SELECT WITH VALUES TABLE FROM PIVOT UNPIVOT PYTHON"))
        };
        let mut start = tokens.scan(0, |at| follows_as(at) || starts_query(tokens.rest(at)));
        let has_query = start < tokens.len();
        if !has_query {
            start = tokens.scan(0, |at| {
                let (word, next) = (&tokens[at], tokens.at(at + 1));
                (word.is("AS")
                    && !tokens[..at].back(1).is("STORED EXECUTE DEFINED")
                    && !next.is("NODE EDGE FILETABLE"))
                    || (word.is("LIKE CLONE COPY")
                        && !next.is("GRANTS TAGS")
                        && next.ident().is_some())
            });
        }
        let origin = match tokens.rest(start) {
            _ if list.at(0).is("LIKE") && !has_query => list,
            rest if rest.starts_with_words(&["AS", "REPLICA CLONE", "OF"]) => rest.rest(2),
            rest => rest,
        };
        if origin.at(0).is("LIKE CLONE COPY OF") {
            let name = origin[1..origin.after_path(1)].to_vec();
            let query = fill("SELECT * FROM $", [name], origin.bytes().start);
            if !origin[0].is("LIKE") {
                return self.table_from(query);
            }
            let columns = self.column_definitions(list);
            return self.query(query).map(|like| Action::CreateLike { like, columns });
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
            return Err(SqlDiagnostic::new(DiagnosticCode::NotSql, message, tokens[start].bytes()));
        }
        if tokens.at(start).is("EXECUTE") {
            return Err(unreadable(&tokens[start]));
        }
        if start < tokens.len() {
            let mut query = tokens.split_off(start);
            query.truncate(query.len() - trailing_options(&query));
            return Ok(Action::Create { columns, query: Some(self.query(query)?), is_view });
        }
        if let Some(hidden) = subqueries(&tokens).first() {
            return Err(not_followed(hidden.bytes()));
        }
        // Spark's `CREATE TEMP VIEW v USING csv` stands for a file.
        if (is_view && tokens.scan(0, |at| tokens[at].is("USING")) == tokens.len())
            || tokens.back(1).is("AS")
        {
            return Err(expected("a query", &tokens, start));
        }
        Ok(Action::Create { columns, query: None, is_view })
    }

    pub fn column_definitions(&mut self, list: &[Tok]) -> Vec<ColumnDefinition> {
        list.split_list().into_iter().filter_map(|item| self.column_definition(item)).collect()
    }

    /// None for a constraint.
    pub fn column_definition(&mut self, tokens: &[Tok]) -> Option<ColumnDefinition> {
        let (first, second) = (tokens.first()?, tokens.at(1));
        let has_list = tokens.iter().skip(2).take(3).any(|it| *it == Token::LParen)
            && second.word().is_none_or(|it| Scalar::parse(it, self.dialect.id).is_none());
        let is_constraint = first.is("CONSTRAINT LIKE")
            || (first.is("INDEX PROJECTION")
                && (has_list
                    || tokens.iter().skip(2).any(|it| it.is("TYPE CLUSTERED NONCLUSTERED"))))
            || (first.is("PERIOD") && second.is("FOR"))
            || (first.is("UNIQUE") && second.is("CLUSTERED NONCLUSTERED"))
            || (first.is("PRIMARY FOREIGN") && second.is("KEY"))
            || (first.is("UNIQUE CHECK EXCLUDE")
                && (*second == Token::LParen || second.is("USING")));
        if is_constraint {
            return None;
        }
        let generated = formula(tokens, self.dialect).and_then(|it| self.expr(it).ok());
        Some(ColumnDefinition {
            name: first.ident()?,
            data_type: self.type_text(&tokens[1..end_of_type(tokens)]),
            generated,
        })
    }

    pub fn type_text(&self, tokens: &[Tok]) -> Option<String> {
        (!tokens.is_empty()).then(|| tokens_text(tokens, self.sql))
    }
}

fn end_of_type(column: &[Tok]) -> usize {
    let mut angles = 0;
    column.scan(1, |at| {
        angles += column[at].angle_nesting();
        angles == 0 && column[at].is(COLUMN_OPTIONS)
    })
}

/// The expression in the definition of a generated column.
pub(super) fn formula<'t>(column: &'t [Tok], dialect: &Capabilities) -> Option<&'t [Tok]> {
    let options = end_of_type(column);
    // Only ClickHouse lets a default be made of other columns.
    let has_formula =
        |at| dialect.names.aliases_reach_everywhere && names_a_column(column.rest(at + 1));
    let start = column.scan(options, |at| {
        (column[at].is("AS MATERIALIZED ALIAS") && !column.at(at + 1).is("IDENTITY ROW"))
            || (column[at].is("DEFAULT") && has_formula(at))
    });
    let end = match column.at(start + 1).token {
        Token::LParen if column[start].is("AS") && options > 1 => column.after_group(start + 1),
        _ => column.scan(start + 1, |at| {
            column[at].is("PERSISTED STORED VIRTUAL COMMENT CODEC TTL AFTER FIRST")
        }),
    };
    column.get(start + 1..end)
}

fn names_a_column(default: &[Tok]) -> bool {
    let end = default.scan(0, |at| default[at].is("COMMENT CODEC TTL AFTER FIRST"));
    (0..end).any(|at| {
        default[at].ident().is_some()
            && !default[at].is("NULL TRUE FALSE CURRENT_TIMESTAMP CURRENT_DATE")
            && *default.at(at + 1) != Token::LParen
            && !default[..at].back(1).is("AS")
            && *default[..at].back(1) != Token::DoubleColon
    })
}

fn starts_query(tokens: &[Tok]) -> bool {
    let tokens = tokens.rest(tokens.iter().take_while(|token| **token == Token::LParen).count());
    tokens.at(0).is_keyword("SELECT") || starts_ctes(tokens)
}

/// Whether a WITH starts a list of CTEs, and not an option such as `WITH SCHEMABINDING AS (…)`.
pub(crate) fn starts_ctes(tokens: &[Tok]) -> bool {
    if !tokens.at(0).is("WITH") || tokens.at(1).ident().is_none() {
        return false;
    }
    let keyword = if *tokens.at(2) == Token::LParen { tokens.after_group(2) } else { 2 };
    let open = keyword + 1 + count_words(tokens.rest(keyword + 1), "NOT MATERIALIZED");
    let after = tokens.at(tokens.after_group(open));
    let goes_on = matches!(after.token, Token::Comma | Token::LParen)
        || after.is("SELECT FROM VALUES TABLE INSERT UPDATE DELETE MERGE");
    tokens[1].is("RECURSIVE")
        || (tokens.at(keyword).is("AS") && *tokens.at(open) == Token::LParen && goes_on)
}

/// How many tokens at the end are WITH NO DATA or the like, and not part of the query.
fn trailing_options(query: &[Tok]) -> usize {
    let ends_well = query.back(1).is("DATA BINDING OPTION");
    let is_option = |token: &&Tok| token.is("NO DATA SCHEMA BINDING CHECK OPTION LOCAL CASCADED");
    let length = query.iter().rev().take_while(is_option).count() + 1;
    if ends_well && query.back(length).is("WITH") { length } else { 0 }
}
