//! What a run of tokens calls, and whether it runs SQL that is not in plain sight.
//!
//! It needs no parse, so it also serves procedural code and statements that the parser rejects.

use lineage_core::{Span, TableName};
use rustc_hash::FxHashSet;
use sqlparser::keywords::Keyword as K;
use sqlparser::tokenizer::Token;

use super::batches::lex;
use super::token::{Tok, TokenExt, TokensExt};
use crate::Name;
use crate::capabilities::{Capabilities, Files};
use crate::function_kinds::Strings;

/// How often SQL may be within a string within a string.
const DEEPEST_STRING: usize = 4;
/// Outside an expression, a name with a bracket after any other word is a table or an alias.
const BEFORE_CALLS: &str = "AND ASSERT BETWEEN BY CASE DEFAULT ELSE ELSEIF ELSIF FROM IF IN JOIN \
    LATERAL LIKE LIMIT NEXT NOT OR OUTER PERFORM RETURN RETURNING THEN UNTIL WHEN WHERE WHILE";
const FILE_FORMATS: &str = "AVRO BINARYFILE CSV DELTA ICEBERG JSON ORC PARQUET TEXT XML";
const LONGEST_PATH: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct Survey {
    /// The functions, procedures and tasks that are not built in, with any repeats.
    pub calls: Vec<TableName>,
    /// It may read tables that it does not name.
    pub is_dynamic: bool,
    /// It may read columns that it does not name, but only of the tables that it names.
    pub is_vague: bool,
    /// It reads or writes some table, or may.
    pub uses_tables: bool,
    /// The tables after FROM and JOIN in its strings, other than those that the strings make.
    pub tables: Vec<TableName>,
    /// The constant strings that it runs as SQL, without their quotes and escapes.
    pub strings: Vec<String>,
}

/// Where a token stands within its brackets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clause {
    /// The start of a statement, or DDL.
    Header,
    Tables,
    /// After ON, where a comma leads back to the tables.
    JoinCondition,
    Values,
    Arguments,
}

impl Survey {
    pub(super) fn add(&mut self, tokens: &[Tok], first: Clause, dialect: &Capabilities) {
        self.surveyor(dialect).tokens(tokens, first);
    }

    pub(super) fn add_string(&mut self, sql: &str, dialect: &Capabilities) {
        self.surveyor(dialect).string(sql);
    }

    fn surveyor<'a>(&'a mut self, dialect: &'a Capabilities) -> Surveyor<'a> {
        Surveyor { survey: self, dialect, depth: 0, name: String::new(), is_after_from: false }
    }
}

/// The tables after FROM and JOIN in SQL that cannot be parsed.
pub(crate) fn tables_named(sql: &str, dialect: &Capabilities) -> Vec<TableName> {
    let mut survey = Survey::default();
    survey.add_string(sql, dialect);
    survey.tables
}

struct Surveyor<'a> {
    survey: &'a mut Survey,
    dialect: &'a Capabilities,
    depth: usize,
    /// The name before the bracket in hand. It is kept to save an allocation for each call.
    name: String,
    /// The tables in hand are read, and are not the variables of `SELECT … INTO a, b`.
    is_after_from: bool,
}

impl Surveyor<'_> {
    fn string(&mut self, sql: &str) {
        let (tokens, error) = lex(sql, Span::new(0, sql.len()), self.dialect);
        self.survey.strings.push(sql.into());
        self.survey.is_dynamic |= error.is_some() || self.depth == DEEPEST_STRING;
        if self.depth < DEEPEST_STRING {
            self.depth += 1;
            self.tokens(&tokens, Clause::Header);
            self.depth -= 1;
            if !self.survey.tables.is_empty() {
                let own = local_names(&tokens);
                self.survey.tables.retain(|table| !own.contains(&Name::new(table.table())));
            }
        }
    }

    fn tokens(&mut self, tokens: &[Tok], mut clause: Clause) {
        let (mut outer, mut position) = (Vec::new(), 0);
        while let Some(token) = tokens.get(position) {
            let (before, after) = (&tokens[..position], &tokens[position + 1..]);
            if self.depth > 0 && *before.back(1) != Token::Period {
                self.note_table(tokens, position, clause);
            }
            match &token.token {
                // The groups of MATCH_RECOGNIZE's pattern look like calls.
                Token::LParen if before.back(1).keyword() == K::PATTERN => {
                    position = tokens.after_group(position) - 1;
                }
                Token::LParen => {
                    outer.push(clause);
                    clause = self.bracket(before, after, clause);
                }
                Token::RParen => clause = outer.pop().unwrap_or(clause),
                Token::LBracket | Token::LBrace => {
                    outer.push(std::mem::replace(&mut clause, Clause::Arguments));
                }
                Token::RBracket | Token::RBrace => clause = outer.pop().unwrap_or(clause),
                Token::Comma if clause == Clause::JoinCondition => clause = Clause::Tables,
                Token::SemiColon => clause = Clause::Header,
                Token::Word(word) => match word.keyword {
                    K::EXECUTE | K::EXEC | K::CALL if starts_statement(before, after, clause) => {
                        self.run(word.keyword, after);
                    }
                    K::NoKeyword if word.quote_style.is_some() => {
                        self.survey.is_dynamic |= self.dialect.statements.files == Files::ByFormat
                            && word.value.contains('/')
                            && *before.back(1) == Token::Period
                            && before.back(2).is(FILE_FORMATS);
                    }
                    _ if clause == Clause::Tables && token.is("LOOP DO") => clause = Clause::Header,
                    keyword => clause = clause_after(keyword, before.back(1), clause),
                },
                _ => {}
            }
            self.survey.uses_tables |= clause == Clause::Tables
                || matches!(token.keyword(), K::TABLE | K::COPY | K::TRUNCATE)
                || (*token == Token::Mod && after.at(0).is("TYPE ROWTYPE"));
            position += 1;
        }
    }

    /// Notes the table whose name starts here, if one does.
    fn note_table(&mut self, tokens: &[Tok], position: usize, clause: Clause) {
        let (previous, end) = (tokens[..position].back(1), tokens.after_path(position));
        if previous.is("FROM INTO UPDATE") {
            self.is_after_from = previous.is("FROM");
        }
        let is_table = clause == Clause::Tables
            && (previous.is("FROM JOIN") || (*previous == Token::Comma && self.is_after_from))
            && end > position
            && !(2..5).any(|back| tokens[..position].back(back).is("FETCH MOVE"))
            && *tokens.at(end) != Token::LParen
            && !(end == position + 1 && tokens[position].is("LATERAL ONLY PUBLIC ROWS STDIN"));
        let name = is_table.then(|| dotted_name(&tokens[position..end], self.dialect));
        self.survey.tables.extend(name.filter(|it| !it.table().starts_with(['@', '#'])));
    }

    /// What follows EXECUTE, EXEC or CALL.
    fn run(&mut self, verb: K, after: &[Tok]) {
        let target = after.rest(usize::from(after.at(0).is("IMMEDIATE")));
        let has_kind = verb == K::EXECUTE && after.at(0).is("TASK FUNCTION PROCEDURE");
        let name = after.rest(usize::from(has_kind));
        if target.is_empty() {
            // The statements that it runs follow.
        } else if verb != K::EXECUTE || has_kind {
            let path = &name[..name.after_path(0)];
            let is_computed = path.is_empty()
                || path[0].is("IDENTIFIER")
                || path.back(1).is("sp_executesql")
                || (path.back(1).is("sp_send_dbmail") && name.iter().any(|it| it.is("@query")))
                || path[0].word().is_some_and(|it| it.starts_with('@'));
            self.survey.is_dynamic |= is_computed;
            let dialect = self.dialect;
            if !is_computed && !is_built_in_procedure(self.spell(path), dialect) {
                self.call(path);
            }
        } else if let Some(sql) = target.at(0).string().filter(|_| ends_operand(target.at(1))) {
            self.survey.is_vague = true;
            self.string(sql);
        } else if !after.at(0).is("AS ON") {
            self.survey.is_dynamic = true;
        }
    }

    /// Notes the call that a bracket opens, if it opens one, and gives the clause within it.
    fn bracket(&mut self, before: &[Tok], inside: &[Tok], clause: Clause) -> Clause {
        let last = before.back(1);
        let Token::Word(word) = &last.token else { return clause };
        match word.keyword {
            K::FROM | K::JOIN | K::AS | K::LATERAL | K::USING => return clause,
            K::TABLE => {
                let is_variable =
                    matches!(inside.at(0).token, Token::Placeholder(_) | Token::Colon)
                        || inside.at(0).word().is_some_and(|it| it.starts_with('$'));
                self.survey.is_dynamic |= is_variable;
                return clause;
            }
            _ => {}
        }
        let mut start = before.len() - 1;
        while *before[..start].back(1) == Token::Period && before.len() - start < LONGEST_PATH {
            // Snowflake's `db..f` leaves the schema out.
            let step = 2 + usize::from(*before[..start].back(2) == Token::Period);
            if !matches!(before[..start].back(step).token, Token::Word(_)) {
                break;
            }
            start -= step;
        }
        let (before, path, dialect) = (&before[..start], &before[start..], self.dialect);
        if dialect.is_built_in(self.spell(path)) {
            let last = self.name.rsplit('.').next().unwrap_or_default();
            if let Some(strings) = (dialect.functions.strings)(last) {
                self.string_arguments(strings, inside, clause);
            }
        } else if is_call(before, inside, clause) && !word.value.starts_with('@') {
            self.call(path);
        } else {
            return clause;
        }
        Clause::Arguments
    }

    fn string_arguments(&mut self, strings: Strings, inside: &[Tok], clause: Clause) {
        let is_constant = |at: &usize| match inside[*at].token {
            Token::Comma | Token::Number(..) | Token::RArrow | Token::DoubleColon => true,
            Token::Word(_) => {
                inside[*at].is("TRUE FALSE NULL")
                    || *inside.at(at + 1) == Token::RArrow
                    || *inside[..*at].back(1) == Token::DoubleColon
            }
            // Some engines join strings that stand side by side.
            _ => inside[*at].string().is_some() && inside.at(at + 1).string().is_none(),
        };
        let constants = (0..inside.len()).take_while(is_constant).count();
        let (all_are, names_a_function) =
            (*inside.at(constants) == Token::RParen, *inside.at(constants + 1) == Token::LParen);
        // A second bracket makes `IDENTIFIER($name)` a function.
        let is_plain = !inside.iter().take(4).any(|it| *it == Token::LParen);
        match strings {
            Strings::Name if all_are && !names_a_function => {}
            Strings::Name if constants > 1 && inside[1] == Token::Comma => {}
            Strings::Name if matches!(clause, Clause::Values | Clause::Arguments) && is_plain => {
                self.survey.is_vague = true;
            }
            Strings::Sql if all_are => {
                self.survey.is_vague = true;
                inside[..constants].iter().filter_map(Tok::string).for_each(|it| self.string(it));
            }
            Strings::Name | Strings::Sql | Strings::Wider => self.survey.is_dynamic = true,
        }
    }

    fn spell(&mut self, path: &[Tok]) -> &str {
        self.name.clear();
        for token in path {
            match &token.token {
                Token::Word(word) => self.name.push_str(&word.value),
                _ => self.name.push('.'),
            }
        }
        self.name.make_ascii_lowercase();
        &self.name
    }

    fn call(&mut self, path: &[Tok]) {
        let name = dotted_name(path, self.dialect);
        if self.survey.calls.last() != Some(&name) {
            self.survey.calls.push(name);
        }
    }
}

/// A procedure may share its name with a built-in function, as in `CALL refresh()`.
fn is_built_in_procedure(name: &str, dialect: &Capabilities) -> bool {
    let may_be = name.contains('$') || dialect.functions.call_runs_functions;
    (name.contains('.') && dialect.is_built_in(name))
        || (may_be && dialect.functions.built_ins.has(name))
}

/// The dotted name in these tokens, as the warehouse stores it.
pub(super) fn dotted_name(path: &[Tok], dialect: &Capabilities) -> TableName {
    let mut parts = Vec::new();
    for (position, token) in path.iter().enumerate() {
        match &token.token {
            Token::Word(word) => {
                let stored = dialect.stored_name(&word.value, word.quote_style.is_some());
                parts.extend(dialect.id.parts_within(&stored).map(String::from));
            }
            _ if *path.at(position + 1) == Token::Period => parts.push("PUBLIC".into()),
            _ => {}
        }
    }
    TableName::new(parts)
}

/// The CTEs, cursors and tables that procedural code makes for itself.
fn local_names(tokens: &[Tok]) -> FxHashSet<Name> {
    let is_made = |&at: &usize| {
        let (before, next) = (&tokens[..at], tokens.at(at + 1));
        let lists_columns = *next == Token::LParen && lists_cte_columns(tokens.rest(at + 2));
        let has_query = next.is("AS")
            && (*tokens.at(at + 2) == Token::LParen || tokens.at(at + 2).is("MATERIALIZED NOT"));
        let is_temporary = before.back(1).is("TABLE VIEW EXISTS")
            && (2..7).any(|back| before.back(back).is("TEMP TEMPORARY"));
        lists_columns || has_query || is_temporary || next.is("CURSOR REFCURSOR")
    };
    let names = (0..tokens.len()).filter(is_made).filter_map(|at| tokens[at].ident());
    names.map(|name| Name::new(&name.value)).collect()
}

/// Elsewhere, `call` and `execute` are columns or privileges.
fn starts_statement(before: &[Tok], after: &[Tok], clause: Clause) -> bool {
    let last = before.back(1);
    match last.token {
        _ if after.at(0).is("IMMEDIATE FUNCTION PROCEDURE") => true,
        Token::EOF | Token::SemiColon | Token::ShiftRight => true,
        Token::LParen => *before.back(2) == Token::Assignment || before.back(2).is("DEFAULT ASYNC"),
        Token::RParen => clause == Clause::Header,
        _ if last.is("AS") => clause == Clause::Header,
        _ if last.is("THEN ELSE") => !before.at(0).is("SELECT WITH INSERT UPDATE MERGE"),
        _ => last.is("ANALYZE ATOMIC BEGIN DO FOR IN LOOP QUERY REPEAT VERBOSE"),
    }
}

fn ends_operand(token: &Tok) -> bool {
    matches!(token.token, Token::EOF | Token::SemiColon | Token::RParen)
        || token.is("INTO USING LOOP")
}

fn clause_after(keyword: K, previous: &Tok, clause: Clause) -> Clause {
    let is_in_tables = matches!(clause, Clause::Tables | Clause::JoinCondition);
    match keyword {
        K::SELECT => Clause::Values,
        K::JOIN => Clause::Tables,
        K::FROM if *previous == Token::LParen => Clause::Tables,
        _ if clause == Clause::Arguments && !matches!(keyword, K::INTO | K::UPDATE) => clause,
        K::FROM | K::UPDATE if previous.is("DISTINCT ON") => clause,
        K::FROM | K::INTO | K::UPDATE | K::MERGE | K::LATERAL => Clause::Tables,
        K::CREATE | K::ALTER | K::DROP => Clause::Header,
        K::ON if is_in_tables => Clause::JoinCondition,
        K::WHERE | K::SET | K::BY | K::HAVING | K::QUALIFY | K::RETURNING if is_in_tables => {
            Clause::Values
        }
        _ => clause,
    }
}

/// Whether a name that is no keyword is called, going by what is before it and after its bracket.
fn is_call(before: &[Tok], inside: &[Tok], clause: Clause) -> bool {
    let previous = before.back(1);
    let is_outer_join_mark = *inside.at(0) == Token::Plus && *inside.at(1) == Token::RParen;
    if is_outer_join_mark || *previous == Token::DoubleColon || lists_cte_columns(inside) {
        return false;
    }
    match (clause, &previous.token) {
        (Clause::Arguments, _) => true,
        (Clause::Values | Clause::JoinCondition, _) => !previous.is("AS"),
        (_, Token::Word(_)) => {
            previous.is(BEFORE_CALLS)
                || (clause == Clause::Tables && previous.is("USING VIEW"))
                || *before.back(2) == Token::VerticalBarRightAngleBracket
        }
        (_, Token::RParen) => false,
        _ => !previous.is_string(),
    }
}

/// The `a, b) AS (SELECT` of `WITH t (a, b) AS (SELECT …)`.
fn lists_cte_columns(inside: &[Tok]) -> bool {
    let is_in_list = |token: &&Tok| matches!(token.token, Token::Word(_) | Token::Comma);
    let after = inside.rest(inside.iter().take_while(is_in_list).count());
    let opens_query = *after.at(2) == Token::LParen
        && (*after.at(3) == Token::LParen
            || after.at(3).is("SELECT WITH VALUES FROM TABLE INSERT UPDATE DELETE MERGE"));
    *after.at(0) == Token::RParen
        && (after.rest(1).starts_with_words(&["AS", "MATERIALIZED NOT"])
            || after.rest(1).starts_with_words(&["USING", "KEY"])
            || after.rest(1).starts_with_words(&["MAX", "RECURSION"])
            || (after.at(1).is("AS") && opens_query))
}
